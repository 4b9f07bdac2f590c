#pragma once

#include <string>
#include <vector>

#include "toolkit/nvcc.hpp"

namespace launchcheck {

/// What the compilers made of one CUDA file. It is all text and bytes, so that the cache holds it as it is.
struct CompiledSource {
  std::string fat_binary;
  std::string log;
  std::string host_code;  ///< of the project's own files, preprocessed
  std::string marks;      ///< for read_marks()
  std::string failure;    ///< why the launches could not be read
};

/// Compiles the device code as the build does, for `target_flags`, and with `reads_launches` the marked host code too.
/// The result is cached until the command or the content of a file that went into it changes. Throws Error.
CompiledSource compile_with_marks(const SourceBuild& build, const std::string& compiler,
                                  const std::vector<std::string>& target_flags, bool reads_launches);

struct SeparateModule {
  Module* module;
  bool has_main;
};

/// Gives the modules' -rdc cubins the numbers that they have once linked. One that does not link stays as it is.
void link_separate_code(const std::vector<SeparateModule>& modules);

}  // namespace launchcheck
