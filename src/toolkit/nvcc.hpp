#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "read/input.hpp"
#include "toolkit/source_files.hpp"

namespace launchcheck {

/// How to compile one CUDA source file.
struct SourceBuild {
  std::string path;                        ///< as the user gave it
  std::string directory;                   ///< where nvcc runs; empty for the current one
  std::vector<std::string> flags;          ///< with no output or target among them
  std::vector<CodeTarget> targets;         ///< those that the flags named
  std::string compile_commands;            ///< the file that gave flags; empty if none did
  std::vector<std::string> ambient_flags;  ///< those that nvcc takes from the environment
  std::vector<std::string> target_flags;   ///< as they were spelled
  std::string compiler;                    ///< the build's own nvcc; empty to look for one
  std::string missing_compiler;            ///< the build's, if it is not at hand or is no nvcc
};

struct SourceOptions {
  std::vector<std::string> flags;
  std::string compile_commands;  ///< empty to look for one beside and above the source, and in build/ there
  std::vector<Capability> gpus;
};

/// True for a .cu file, and for a C++ file that its build compiles as CUDA.
bool is_cuda_source(const std::string& path, const SourceOptions& options);

/// The flags for `path`: those of compile_commands.json, then the command line's. Options files are read.
SourceBuild source_build(const std::string& path, const SourceOptions& options);

struct ProjectBuilds {
  std::vector<SourceBuild> cuda;
  std::vector<std::string> other_files;  ///< of the compilation database, if the options name one
};

ProjectBuilds source_builds(const std::vector<std::string>& paths, const SourceOptions& options);
/// All the files of the compilation database that `options` names. Throws Error if none is CUDA.
ProjectBuilds project_builds(const SourceOptions& options);
SourceFlags flags_used(const SourceBuild& build);

struct CompilerChoice {
  std::string compiler;
  std::vector<std::string> target_flags;
  std::vector<Capability> out_of_reach;  ///< GPUs that this compiler does not know
};

/// A file of a build keeps that build's targets. Any other is compiled for `gpus`, or else for its flags' targets.
CompilerChoice choose_compiler(const SourceBuild& build, const std::vector<Capability>& gpus);

/// Runs nvcc with the build's flags between the two lists, and gives its output. Throws an Error that holds its
/// complaint.
std::string run_nvcc(const std::string& compiler, const SourceBuild& build, const std::vector<std::string>& arguments,
                     const std::vector<std::string>& last_flags);
/// A cubin or fat binary, with the spill bytes that only nvcc's output states.
Module compiled_module(const std::string& path, std::string product, const std::string& log);

/// Compiles the device code for each GPU, with line information. Throws an Error that holds nvcc's complaint, or says
/// what to install.
Input compile_source(const SourceBuild& build, const std::vector<Capability>& gpus);

/// The source and the headers that it includes for any of these GPUs.
SourceFiles files_of(const SourceBuild& build, const std::set<Capability>& gpus);

/// compile_source() with other texts in place of some files' own, which are not touched.
Input compile_variant(const SourceBuild& build, const SourceFiles& files, const ChangedTexts& changed, Capability gpu,
                      const std::vector<std::string>& more_flags = {});

// nvcc pastes its arguments into command lines for a shell: paths and macros within double quotes, and what it passes
// on to other programs bare. It cannot be made to escape them, so what that shell would run is refused with an Error.

/// `cure` ends the message.
void require_inert_path(const std::string& path, std::string_view cure);
/// Options files must have been replaced by their content.
void require_inert_flags(const std::vector<std::string>& flags);

}  // namespace launchcheck
