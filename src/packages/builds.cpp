#include "packages/builds.hpp"

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <utility>

#include "base/format.hpp"
#include "hardware/releases.hpp"
#include "model/check.hpp"
#include "model/rules/rules.hpp"

namespace launchcheck {
namespace {

Scenario scenario_of(const PackageBuild& build, const BuildQuery& wish) {
  Scenario scenario{.gpu = wish.gpu, .driver = wish.driver, .toolkit = build.cuda};
  if (!build.targets.empty()) scenario.compiled_for = parse_code_targets(build.targets);
  return scenario;
}

bool suits(const PackageBuild& build, const BuildQuery& wish) {
  const std::string_view cpu = wish.host_cpu.empty() ? "x86_64" : wish.host_cpu;
  if (build.package != wish.package || build.is_conda != (wish.into.installer == Installer::kConda) ||
      (!build.host_cpu.empty() && build.host_cpu != cpu) ||
      wish.required_cuda.value_or(build.cuda.major_part()) != build.cuda.major_part())
    return false;
  if (build.targets.empty() && !toolkit_builds_for(build.cuda, wish.gpu->arch)) return false;
  const Scenario scenario = scenario_of(build, wish);
  const Situation at(scenario);
  return at.suits != Suitability::kUnpromised && apply_rules(at, false).errors.none();
}

/// The release of `build` that is nearest to the installed one, or its newest; none if it has no last.
std::optional<Version> nearest_release(const PackageBuild& build, const std::optional<Version>& installed) {
  if (!installed) return build.to;
  return std::clamp(*installed, build.from, build.to.value_or(std::max(*installed, build.from)));
}

auto rank_of(const PackageBuild& build, const BuildQuery& wish) {
  const auto number = [](const Version& release) { return release.major_part() * 1000 + release.minor_part(); };
  const auto installed = release_in(wish.version);
  const auto release = nearest_release(build, installed);
  const int distance = installed ? std::abs(number(*release) - number(*installed)) : 0;
  const int newness = release ? number(*release) : INT_MAX;
  const Scenario scenario = scenario_of(build, wish);
  // A driver runs a later CUDA of its major version, but cannot compile its PTX.
  const DriverBranch* branch = wish.driver ? find_driver_branch(*wish.driver) : nullptr;
  const bool is_ahead = branch != nullptr && build.cuda > branch->max_cuda;
  return std::tuple(Situation(scenario).compiled_by_driver(), distance, build.cuda.major_part() != wish.preferred_cuda,
                    is_ahead, is_ahead ? number(build.cuda) : -number(build.cuda), -newness);
}

Installation installation_of(const PackageBuild& build, const BuildQuery& wish) {
  const auto installed = release_in(wish.version);
  const auto release = nearest_release(build, installed);
  // A nightly or a vendor's build has no twin in the index.
  const std::string exact = wish.version.substr(0, wish.version.find('+'));
  const bool stays = installed && release == installed;
  const std::string sign = build.is_conda ? "=" : "==";
  const std::string pin = stays && Version::parse(exact) ? sign + exact
                          : !release                     ? (build.is_conda ? "=*" : "")
                          : build.to || stays            ? sign + release->text() + ".*"
                                                         : ">=" + release->text();
  Installation installation{
      .package = std::string(build.package),
      .release = stays || !installed ? "" : release->text(),
      .cuda = build.targets.empty() ? Version::parse(std::to_string(build.cuda.major_part())) : build.cuda,
      .index = std::string(build.index),
      // The builds of one index and another share their version.
      .replaces = !build.is_conda && !build.index.empty(),
      .into = wish.into};
  constexpr std::string_view kPin = "{pin}";
  for (const std::string_view word : words(build.requirement)) {
    std::string& requirement = installation.requirements.emplace_back(word);
    if (contains(word, kPin)) requirement.replace(word.find(kPin), kPin.size(), pin);
  }
  return installation;
}

const PackageBuild* best_build(const BuildQuery& wish) {
  const PackageBuild* best = nullptr;
  for (const PackageBuild& build : package_builds()) {
    if (suits(build, wish) && (best == nullptr || rank_of(build, wish) < rank_of(*best, wish))) best = &build;
  }
  return best;
}

}  // namespace

std::optional<Version> release_in(std::string_view version) {
  const auto parts = words(version, ".+");
  if (parts.size() < 2) return std::nullopt;
  return Version::parse(formatted("{}.{}", parts[0], parts[1].substr(0, parts[1].find_first_not_of("0123456789"))));
}

std::optional<Fix> nearest_build(const BuildQuery& wish) {
  const PackageBuild* build = best_build(wish);
  if (build == nullptr) return std::nullopt;
  return Fix{
      .remedy = Remedy::kOtherBuild, .change = {.toolkit = build->cuda}, .installation = installation_of(*build, wish)};
}

std::optional<Fix> nearest_build_or_driver(BuildQuery wish) {
  if (auto fix = nearest_build(wish); fix || !wish.driver) return fix;
  const auto driver = std::exchange(wish.driver, std::nullopt);
  auto fix = nearest_build(wish);
  if (!fix) return fix;
  const Scenario scenario = scenario_of(*best_build(wish), wish);
  // Where the driver has dropped the GPU, a finding of its own names the older one.
  if (const auto needed = oldest_working_driver(Situation(scenario)); needed > driver) fix->change.driver = needed;
  return fix;
}

}  // namespace launchcheck
