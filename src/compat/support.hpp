#pragma once

// How much of some files' code runs on one GPU.

#include "compat/compat.hpp"
#include "compat/damage.hpp"
#include "compat/gaps.hpp"

namespace launchcheck {

/// One file on one GPU.
struct FileSupport {
  ArchSupport support;
  std::vector<KernelHandle> relied_on;  ///< the families that the status rests on
  std::vector<const ModuleFamily*> lacking;
};

struct SupportContext {
  const CompatQuery& query;
  GapJudge judge;
  Damage damage;
};

FileSupport support_of(SupportContext& context, const std::vector<Alternatives>& code, const GpuHandle& gpu);

/// The first error that the code would meet with `driver`; else the first doubt whether it loads.
std::optional<Finding> loading_trouble(const FileSupport& file, const GpuHandle& gpu,
                                       const std::optional<Version>& driver);

}  // namespace launchcheck
