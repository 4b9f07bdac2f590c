// What NVIDIA's container runtime makes of an image.

#include <algorithm>

#include "base/glob.hpp"
#include "doctor/package_check.hpp"
#include "hardware/releases.hpp"

namespace launchcheck {
namespace {

/// NVML's brands are not in the catalogue, but images only tell those for consumers from the rest.
bool may_have_brand(const Gpu& gpu, std::string_view brand) {
  const bool is_for_consumers = any_glob_matches("*geforce*|*titan*", lower(gpu.name));
  return gpu.sizes.empty() || is_for_consumers == any_glob_matches("geforce*|titan*", lower(brand));
}

/// One comparison, as `cuda>=12.8`, `driver<536` or `brand=tesla`. One that cannot be judged holds.
bool holds(std::string_view comparison, const Gpu& gpu, const Version& driver) {
  const auto sign = std::min(comparison.find_first_of("<>=!"), comparison.size());
  const auto value = std::min(comparison.find_first_not_of("<>=!", sign), comparison.size());
  const std::string_view key = comparison.substr(0, sign);
  const std::string_view relation = comparison.substr(sign, value - sign);
  if (key == "brand") return relation != "=" || may_have_brand(gpu, comparison.substr(value));
  std::optional<Version> own;
  if (key == "driver") own = driver;
  if (key == "arch") own = Version::parse(gpu.arch.capability.dotted());
  if (const DriverBranch* branch = find_driver_branch(driver); key == "cuda" && !driver_is_newer_than_tables(driver))
    own = branch != nullptr ? branch->max_cuda : Version();
  const auto wanted = Version::parse(comparison.substr(value));
  if (!own || !wanted) return true;
  const bool is_less = own->certainly_before(*wanted);
  const bool is_more = *own > *wanted;
  if (relation == "!=") return is_less || is_more;
  return contains(relation, is_less ? "<" : is_more ? ">" : "=");
}

/// Spaces separate alternatives, and commas the comparisons that must all hold.
bool is_met(std::string_view requirement, const Gpu& gpu, const Version& driver) {
  const auto alternatives = words(requirement);
  return alternatives.empty() || std::ranges::any_of(alternatives, [&](std::string_view alternative) {
           return std::ranges::all_of(words(alternative, ","),
                                      [&](std::string_view comparison) { return holds(comparison, gpu, driver); });
         });
}

}  // namespace

std::optional<Version> driver_in_image(const Environment& environment) {
  constexpr std::string_view kLibrary = "libcuda.so.";
  std::optional<Version> newest;
  if (!environment.image) return newest;
  for (const char* folder : {"/usr/local/cuda/compat", "/usr/local/cuda/compat/lib.real"}) {
    for (const std::string& name : environment.tree->names_in(folder)) {
      if (name.starts_with(kLibrary)) newest = std::max(newest, Version::parse(name.substr(kLibrary.size())));
    }
  }
  return newest;
}

std::optional<PackageReport> check_container(const Environment& environment, const Gpu& gpu,
                                             const std::optional<Version>& driver) {
  const std::string requirement = environment.variable("NVIDIA_REQUIRE_CUDA");
  if (!environment.image || !driver || gpu.arch.tegra || is_met(requirement, gpu, *driver) ||
      any_glob_matches("1|t|true", lower(environment.variable("NVIDIA_DISABLE_REQUIRE"))))
    return std::nullopt;
  const std::string_view first = words(requirement).front();
  PackageReport image{.name = "(the image)"};
  Finding& finding =
      image.add(PackageStatus::kFails, Rule::kDriverVersion,
                formatted("the container does not start with driver {}, as its NVIDIA_REQUIRE_CUDA asks for `{}`",
                          driver->text(), shortened(first, 60)));
  finding.notes = {"the container runtime says \"requirement error: unsatisfied condition\""};
  if (constexpr std::string_view kCuda = "cuda>="; first.starts_with(kCuda))
    image.cuda = Version::parse(first.substr(kCuda.size()));
  if (image.cuda) image.oldest_driver = oldest_driver_for_cuda(*image.cuda);
  if (image.oldest_driver) finding.fixes.push_back({Remedy::kNewerDriver, {.driver = image.oldest_driver}});
  if (const DriverBranch* branch = find_driver_branch(*driver))
    finding.fixes.push_back({Remedy::kOlderImage, {.toolkit = branch->max_cuda}});
  finding.fixes.push_back({Remedy::kSkipImageCheck});
  return image;
}

}  // namespace launchcheck
