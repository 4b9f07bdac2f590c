#pragma once

// Choosing among the published builds of data/package_builds.csv. It needs no environment.

#include "hardware/gpu.hpp"
#include "model/fix.hpp"
#include "packages/tables.hpp"

namespace launchcheck {

struct BuildQuery {
  std::string_view package;  ///< its name in the table
  std::string version;       ///< the installed one; empty if it is not known
  Destination into;
  GpuHandle gpu;
  std::optional<Version> driver;
  std::string_view host_cpu;
  std::optional<int> preferred_cuda;  ///< a major version
  std::optional<int> required_cuda;
};

/// "2.16" for "2.16.0+cu132".
std::optional<Version> release_in(std::string_view version);

/// The build that suits GPU and driver and is nearest to the installed release; none if no build does.
std::optional<Fix> nearest_build(const BuildQuery& wish);
/// As nearest_build(), but failing that, a build and the newer driver that it needs.
std::optional<Fix> nearest_build_or_driver(BuildQuery wish);

}  // namespace launchcheck
