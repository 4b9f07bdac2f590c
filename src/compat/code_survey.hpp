#pragma once

// The modules of some inputs, sorted by file and by the targets that they were built for.

#include <memory>
#include <string>
#include <vector>

#include "check/kernel_set.hpp"
#include "compat/special_files.hpp"

namespace launchcheck {

/// The modules of one file that have the same image headers, and so run on the same GPUs.
struct ModuleFamily {
  KernelHandle model;  ///< a kernel with those images and no needs, for the rules to judge
  std::vector<const Module*> modules;
  bool loaded_on_demand = false;
  /// Meant for some GPUs only, so that its absence elsewhere is no fault.
  bool specialised = false;
  bool general = false;  ///< it stands for the file's build settings
};

struct SurveyedFile {
  std::string name;
  std::vector<ModuleFamily> families;
  /// One of NVIDIA's libraries, whose general modules alone say which GPUs it supports.
  bool chooses_its_kernels = false;
  /// The other files do not depend on it.
  bool optional = false;
  std::string host_cpu;
  const SpecialFile* special = nullptr;
};

/// Files of which a program loads one, such as libfoo_cuda118.so and libfoo_cuda126.so. Most have no alternative.
using Alternatives = std::vector<SurveyedFile>;

/// "libfoo.so" for "a.whl(foo/libfoo.so)".
std::string base_name(std::string_view file);

/// The name without the CUDA version or architecture that tells alternatives apart.
std::string variant_stem(const std::string& file);

/// Modules whose lack of code is not held against an input.
struct SetAside {
  enum class Reason : char { kOtherGpus, kOptional, kTestData, kNoKernels };
  std::string file;
  std::int64_t modules = 0;
  Reason reason = Reason::kOtherGpus;
  bool has_alternative = false;  ///< another file is the same library, and works
};

constexpr std::string_view name_of(SetAside::Reason reason) {
  constexpr std::string_view kNames[] = {"written for other GPUs", "optional", "test data", "no kernels"};
  return kNames[static_cast<int>(reason)];
}

/// Beside other code, test data and files with no kernels go to `set_aside`.
std::vector<Alternatives> survey_code(const std::vector<Input>& inputs, std::vector<SetAside>& set_aside,
                                      Warnings& warnings);

/// For the modules of one file. Only a small one is unpacked to see.
bool has_no_kernels(const std::vector<const Module*>& modules);

/// CUB puts an empty kernel in every file that includes it.
inline bool is_boilerplate(const std::string& symbol) { return contains(symbol, "11EmptyKernel"); }

/// The symbols of a module's kernels, from its smallest readable image.
std::vector<std::string> kernel_symbols(const Module& module);

}  // namespace launchcheck
