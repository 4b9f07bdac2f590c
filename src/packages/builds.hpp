#pragma once

// Choosing among the published builds of data/package_builds.csv.

#include <span>

#include "hardware/gpu.hpp"
#include "model/fix.hpp"
#include "packages/distributions.hpp"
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
  std::span<const Distribution> installed;  ///< the whole environment, where that is known
};

/// "2.16" for "2.16.0+cu132".
std::optional<Version> release_in(std::string_view version);
/// "2.16.0" for "2.16.0+cu132".
inline std::string without_build(const std::string& version) { return version.substr(0, version.find('+')); }

bool has_builds(std::string_view package);
/// The build that suits the GPU, the driver and the environment, and is nearest to the installed release; none if no
/// build does.
std::optional<Fix> nearest_build(const BuildQuery& query);
/// As nearest_build(), but failing that, a build and the newer driver that it needs.
std::optional<Fix> nearest_build_or_driver(BuildQuery query);
/// Where neither finds one: another system or Python that has a build, or else that there is none.
Fix without_a_build(BuildQuery query);

/// The query for the package that holds `binary`, with the release and the environment that its place tells.
BuildQuery query_for_binary(std::string_view package, const std::string& binary);

}  // namespace launchcheck
