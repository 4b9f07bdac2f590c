#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "check/kernel_set.hpp"
#include "check/triage.hpp"
#include "compat/code_survey.hpp"
#include "model/verdict.hpp"

namespace launchcheck {

/// Worst first.
enum class Support { kNone, kPartial, kJit, kNative };

constexpr std::string_view name_of(Support support) {
  constexpr std::string_view kNames[] = {"none", "partial", "jit", "native"};
  return kNames[static_cast<int>(support)];
}

/// The modules of one file that have no code for a GPU.
struct Gap {
  std::string file;
  std::int64_t modules = 0;
  std::int64_t of_modules = 0;
  std::vector<std::string> kernels;  ///< demangled; only if asked for
  std::string_view remark;
  /// Set where the modules do have code for it: the kernels which that code lacks, or in which it does no work.
  std::int64_t compiled_out = 0;
};

struct ArchSupport {
  Capability arch;
  Support status = Support::kNone;
  bool unpromised = false;  ///< rests on a cubin that NVIDIA does not promise for a Jetson part
  std::optional<Version> oldest_driver;
  std::vector<Gap> gaps;
  std::int64_t specialised = 0;   ///< modules without code for it, built so on purpose
  std::int64_t accepted = 0;      ///< modules without code for it, by the user's leave
  std::string damage;             ///< where and how the code that it would load is damaged; empty if none was found
  std::string unknown;            ///< why it is not known whether there is code for it; empty if that is known
  std::string newer_than_tables;  ///< what leaves the oldest driver unknown, as "CUDA 14.0"
  std::vector<SetAside> set_aside;
  bool has_machine_code = false;  ///< for a fair share of the code, whatever the rest needs
};

struct GpuSupport {
  GpuHandle gpu;
  ArchSupport support;
  bool supported = false;
  std::string answer;
  std::vector<Fix> fixes;
  std::string_view host_cpu;      ///< empty where any will do
  std::vector<Finding> findings;  ///< what the host CPU and the driver have against it
  std::optional<Finding> lack;    ///< that of a module with no code for it
};

struct DriverNeed {
  std::optional<Version> driver;  ///< empty if the reason is newer than the tables
  std::string reason;
};

struct Compatibility {
  std::vector<CodeTarget> targets;
  std::set<std::string> host_cpus;
  std::optional<DriverNeed> oldest_driver;
  std::optional<DriverNeed> oldest_driver_for_ptx;
  std::vector<ArchSupport> architectures;
  std::vector<GpuSupport> gpus;
  std::vector<SetAside> set_aside;  ///< for every GPU
  Standing standing = Standing::kPasses;
  bool verified = false;  ///< every image was unpacked; otherwise damage inside one does not show
};

struct CompatQuery {
  std::vector<GpuHandle> gpus;
  std::optional<Version> driver;
  /// Known gaps: a pattern for a file or a kernel, with `@sm_75` after it to accept it there alone.
  std::vector<std::string> accepted;
  bool names_kernels = false;
  std::string_view host_cpu;  ///< replaces the one that a product implies
  bool named_gpus_only = false;
};

/// Judges by the images' headers, and of a large input unpacks only the modules that leave a gap.
Compatibility compatibility_of(const std::vector<Input>& inputs, const CompatQuery& query, Warnings& warnings);

}  // namespace launchcheck
