#include "packages/builds.hpp"

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "base/format.hpp"
#include "base/glob.hpp"
#include "hardware/releases.hpp"
#include "model/check.hpp"
#include "model/rules/rules.hpp"

namespace launchcheck {
namespace {

Scenario scenario_of(const PackageBuild& build, const BuildQuery& query) {
  Scenario scenario{.gpu = query.gpu, .driver = query.driver, .toolkit = build.cuda};
  if (!build.targets.empty()) scenario.compiled_for = parse_code_targets(build.targets);
  return scenario;
}

bool suits(const PackageBuild& build, const BuildQuery& query) {
  const std::string platform = formatted("{}-{}", query.into.is_windows ? "windows" : "linux",
                                         query.host_cpu.empty() ? "x86_64" : query.host_cpu);
  if (build.package != query.package || build.is_conda != (query.into.installer == Installer::kConda) ||
      !any_glob_matches(build.platforms, platform) ||
      query.required_cuda.value_or(build.cuda.major_part()) != build.cuda.major_part())
    return false;
  if (build.targets.empty() && !toolkit_builds_for(build.cuda, query.gpu->arch)) return false;
  const Scenario scenario = scenario_of(build, query);
  const Situation at(scenario);
  return at.suits != Suitability::kUnpromised && apply_rules(at, false).errors.none();
}

/// Cuts the build's releases down to those for this Python. False if none is left.
bool narrow_to_python(PackageBuild& build, const BuildQuery& query) {
  if (!query.into.python) return true;
  const PackagePython* row = nullptr;
  for (const PackagePython& each : package_pythons()) {
    if (each.package == build.package && each.python <= *query.into.python) row = &each;
  }
  if (row == nullptr) return false;
  // The installed release runs on this Python, whatever the table says.
  const auto installed = release_in(query.version);
  build.from = std::max(build.from, std::min(row->from, installed.value_or(row->from)));
  if (const auto last = row->to ? std::max(row->to, installed) : std::nullopt; last && (!build.to || last < build.to))
    build.to = last;
  return !build.to || build.from <= *build.to;
}

/// The release of `build` that is nearest to the installed one, or its newest; none if it has no last.
std::optional<Version> nearest_release(const PackageBuild& build, const std::optional<Version>& installed) {
  if (!installed) return build.to;
  return std::clamp(*installed, build.from, build.to.value_or(std::max(*installed, build.from)));
}

auto rank_of(const PackageBuild& build, const BuildQuery& query) {
  const auto number = [](const Version& release) { return release.major_part() * 1000 + release.minor_part(); };
  const auto installed = release_in(query.version);
  const auto release = nearest_release(build, installed);
  const int distance = installed ? std::abs(number(*release) - number(*installed)) : 0;
  const int newness = release ? number(*release) : INT_MAX;
  const Scenario scenario = scenario_of(build, query);
  // A driver runs a later CUDA of its major version, but cannot compile its PTX.
  const DriverBranch* branch = query.driver ? find_driver_branch(*query.driver) : nullptr;
  const bool is_ahead = branch != nullptr && build.cuda > branch->max_cuda;
  return std::tuple(Situation(scenario).compiled_by_driver(), distance, build.cuda.major_part() != query.preferred_cuda,
                    is_ahead, is_ahead ? number(build.cuda) : -number(build.cuda), -newness);
}

std::optional<PackageBuild> best_build(const BuildQuery& query) {
  std::optional<PackageBuild> best;
  for (PackageBuild build : package_builds()) {
    if (suits(build, query) && narrow_to_python(build, query) &&
        (!best || rank_of(build, query) < rank_of(*best, query)))
      best = build;
  }
  return best;
}

Installation installation_of(const PackageBuild& build, const BuildQuery& query) {
  const auto installed = release_in(query.version);
  const auto release = nearest_release(build, installed);
  const std::string exact = without_build(query.version);
  const bool stays = installed && release == installed;
  // A nightly or a vendor's build is not in the index.
  const bool is_published = Version::parse(exact) && std::ranges::count(words(build.skipped), exact) == 0;
  const std::string sign = build.is_conda ? "=" : "==";
  const std::string pin = stays && is_published ? sign + exact
                          : !release            ? (build.is_conda ? "=*" : "")
                          : build.to || stays   ? sign + release->text() + ".*"
                                                : ">=" + release->text();
  Installation installation{
      .package = std::string(build.package),
      .release = stays || !installed ? "" : release->text(),
      .cuda = build.targets.empty() ? Version::parse(std::to_string(build.cuda.major_part())) : build.cuda,
      .index = std::string(build.index),
      // The builds of one index and another share their version.
      .replaces = !build.is_conda && !build.index.empty(),
      .into = query.into};
  constexpr std::string_view kPin = "{pin}";
  for (const std::string_view word : words(build.requirement)) {
    std::string& requirement = installation.requirements.emplace_back(word);
    if (contains(word, kPin)) requirement.replace(word.find(kPin), kPin.size(), pin);
  }
  return installation;
}

/// torchvision and torchaudio are built for one release of PyTorch and one CUDA, and so change with it.
void add_companions(const BuildQuery& query, Installation& installation) {
  for (const Distribution& other : query.installed) {
    const PackageFacts* facts = other.name.starts_with(query.package) ? facts_of(other.name) : nullptr;
    if (facts == nullptr || facts->comes_with != query.package) continue;
    const bool is_left_behind = facts->same_cuda_until && facts->same_cuda_until->release() < release_in(query.version);
    const bool stays = installation.release.empty() && query.into.installer != Installer::kConda && !is_left_behind;
    installation.requirements.push_back(other.name + (stays ? "==" + without_build(other.version) : ""));
  }
}

/// The package's CPU edition and its parts for another CUDA would stay in the way.
void add_removals(const BuildQuery& query, Installation& installation) {
  const std::string& requirement = installation.requirements.front();
  const std::string wanted = requirement.substr(0, requirement.find_first_of("[=>"));
  const std::string variant = formatted("cuda{}", installation.cuda.value().major_part());
  const bool is_project = query.into.tool != ProjectTool::kNone;
  const Distribution* kept = nullptr;
  bool takes_it_along = false;
  for (const Distribution* member : members_of(query.package, query.installed)) {
    const bool is_other_variant = contains(member->name, "-cuda1") && !contains(member->name, variant);
    const bool is_cpu_edition = wanted == member->name + "-gpu";
    if (member->name == wanted) kept = member;
    if (!is_other_variant && !is_cpu_edition) continue;
    if (!is_project || member->is_declared) installation.removals.push_back(member->name);
    // Removing one of two that share a folder damages the other, and a project would keep the old extra beside the new.
    takes_it_along |= is_project || is_cpu_edition || contains(wanted, variant);
  }
  if (takes_it_along && kept != nullptr && (!is_project || kept->is_declared)) installation.removals.push_back(wanted);
}

Fix fix_of(const PackageBuild& build, const BuildQuery& query) {
  Installation installation = installation_of(build, query);
  add_companions(query, installation);
  if (!build.is_conda) add_removals(query, installation);
  const PackageFacts& facts = *facts_of(build.package);
  // A package takes any later release of the libraries that it opens itself.
  for (const std::string_view stem : words(facts.opens)) {
    const CudaLibrary& library = *find_cuda_library(stem);
    if (library.has_dropped(query.gpu->arch.capability))
      installation.requirements.push_back(library.before_dropping(build.cuda.major_part(), build.is_conda));
  }
  return {.remedy = Remedy::kOtherBuild,
          .change = {.toolkit = build.cuda},
          .installation = std::move(installation),
          .subject = std::string(facts.preload_call)};
}

/// Read once, since a run asks for each failing launch. None where the folder cannot be read.
const std::vector<Distribution>& distributions_around(const std::string& binary) {
  static std::mutex lock;
  static std::map<std::string, std::vector<Distribution>> known;
  const std::lock_guard held(lock);
  constexpr std::string_view kSite = "-packages/";
  const auto site = binary.rfind(kSite);
  // conda keeps libraries in the prefix's own lib folder.
  const std::string place =
      site != binary.npos ? binary.substr(0, site + kSite.size() - 1) : parent_of(parent_of(binary));
  const auto [entry, is_new] = known.try_emplace(place);
  if (!is_new || !FileTree().has(site != binary.npos ? place : place + "/conda-meta")) return entry->second;
  try {
    entry->second = distributions_in(find_environments({place}).front());
  } catch (const Error&) {
    entry->second.clear();
  }
  return entry->second;
}

}  // namespace

std::optional<Version> release_in(std::string_view version) {
  const auto parts = words(version, ".+");
  if (parts.size() < 2) return std::nullopt;
  return Version::parse(formatted("{}.{}", parts[0], parts[1].substr(0, parts[1].find_first_not_of("0123456789"))));
}

bool has_builds(std::string_view package) {
  return std::ranges::count(package_builds(), package, &PackageBuild::package) > 0;
}

std::optional<Fix> nearest_build(const BuildQuery& query) {
  const auto build = best_build(query);
  return build ? std::optional(fix_of(*build, query)) : std::nullopt;
}

std::optional<Fix> nearest_build_or_driver(BuildQuery query) {
  if (auto fix = nearest_build(query); fix || !query.driver) return fix;
  const auto driver = std::exchange(query.driver, std::nullopt);
  const auto build = best_build(query);
  if (!build) return std::nullopt;
  Fix fix = fix_of(*build, query);
  const Scenario scenario = scenario_of(*build, query);
  // Where the driver has dropped the GPU, a finding of its own names the older one.
  if (const auto needed = oldest_working_driver(Situation(scenario)); needed > driver) fix.change.driver = needed;
  return fix;
}

Fix without_a_build(BuildQuery query) {
  const auto with = [&](Remedy remedy) {
    return Fix{.remedy = remedy,
               .installation = Installation{.package = std::string(query.package), .into = query.into}};
  };
  query.driver.reset();
  query.version.clear();
  const auto own_python = query.into.python;
  for (const int step : {1, -1, 2, -2, 3, -3, 4}) {
    if (own_python) query.into.python = Version(3, own_python->minor_part() + step);
    if (own_python && best_build(query)) return with(Remedy::kOtherPython);
  }
  query.into.python.reset();
  const bool is_windows = std::exchange(query.into.is_windows, false);
  return with(is_windows && best_build(query) ? Remedy::kWsl : Remedy::kNoBuild);
}

BuildQuery query_for_binary(std::string_view package, const std::string& binary) {
  BuildQuery query{.package = package};
  if (const auto wheel = binary.find(".whl("); wheel != binary.npos) {
    const std::string name = name_in(binary.substr(0, wheel));
    const auto parts = split(name, '-');
    if (parts.size() > 1 && Version::parse(without_build(std::string(parts[1])))) query.version = parts[1];
    query.into.is_windows = name.ends_with("win_amd64");
    return query;
  }
  query.installed = distributions_around(binary);
  if (const auto members = members_of(package, query.installed); !members.empty()) {
    query.version = members.front()->version;
    query.into = members.front()->into;
  }
  return query;
}

}  // namespace launchcheck
