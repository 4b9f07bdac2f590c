// scenarios_of() for a project: each copy of a launch meets its kernel, that kernel's attributes, and a GPU.

#include <algorithm>
#include <deque>
#include <filesystem>

#include "base/file.hpp"
#include "base/text.hpp"
#include "read/demangle.hpp"
#include "source/project.hpp"

namespace launchcheck {
namespace {

/// cudaFuncAttribute.
enum : std::int64_t { kOptInAttribute = 8, kFirstClusterAttribute = 11, kNonPortableClusterAttribute = 14 };

bool is_constant(const LaunchMark::Extent& extent) { return extent[0] && extent[1] && extent[2]; }

/// What is not constant counts as 1.
Dim3 least_of(const LaunchMark::Extent& extent) {
  return {extent[0].value_or(1), extent[1].value_or(1), extent[2].value_or(1)};
}

/// An extent of which a part is known counts only if that part already fails.
std::optional<Dim3> judged_extent(const LaunchMark::Extent& extent, const auto& axis_limits, std::int64_t most) {
  const Dim3 least = least_of(extent);
  bool fails = least.volume() == 0 || least.volume() > most;
  for (int axis = 0; axis < 3; ++axis) fails |= least[axis] > axis_limits[axis];
  return is_constant(extent) || fails ? std::optional(least) : std::nullopt;
}

/// Copies that differ only in their grids become one, with the largest of each axis. An empty grid or block in just
/// some copies is more likely a path that the compiler made than one that the program takes.
std::vector<LaunchMark> distinct_copies(std::vector<LaunchMark> copies) {
  const auto is_empty = [](const LaunchMark& copy) {
    return least_of(copy.grid).volume() == 0 || least_of(copy.block).volume() == 0;
  };
  if (!std::ranges::all_of(copies, is_empty)) std::erase_if(copies, is_empty);
  std::vector<LaunchMark> distinct;
  for (const LaunchMark& copy : copies) {
    const auto key = [](const LaunchMark& of) {
      return std::tie(of.kernel, of.block, of.cluster, of.dynamic_smem, of.cooperative, of.ptx_target);
    };
    const auto same = std::ranges::find(distinct, key(copy), key);
    if (same == distinct.end()) {
      distinct.push_back(copy);
      continue;
    }
    for (std::size_t axis = 0; axis < 3; ++axis) same->grid[axis] = std::max(same->grid[axis], copy.grid[axis]);
    for (std::size_t i = 0; i < copy.bounds.size(); ++i) same->bounds[i] = std::max(same->bounds[i], copy.bounds[i]);
  }
  return distinct;
}

class SiteJudge {
 public:
  SiteJudge(const Project& project, const Request& request, Warnings& warnings)
      : project_(project), request_(request), warnings_(warnings) {
    if (request.gpus.empty() && own_targets(request.inputs).empty()) fail("the source has no kernel to check");
    // A build is for the GPUs that it names, whichever this machine has.
    const bool has_build = std::ranges::all_of(project.files, [](const SourceFile& file) {
      return !file.input.compiled_with || !file.input.compiled_with->compile_commands.empty();
    });
    gpus_ = launches_of({.inputs = request.inputs,
                         .settings = request.settings,
                         .gpus = request.gpus,
                         .asks_this_machine = !has_build},
                        warnings)
                .at(0);
    for (const SourceFile& file : project.files) add_kernels_of(file);
    // A binary beside the source may hold kernels that it launches. The request has those first.
    for (std::size_t i = 0; i + project.files.size() < request.inputs.size(); ++i) add_kernels_of({request.inputs[i]});
    if (project.has_main_or_every_file || request.inputs.size() > project.files.size()) find_gpus_without_code();
    if (!request.kernel_patterns.empty()) choose_kernels();
  }

  Scenarios judge(SiteCount& count) && {
    for (std::size_t file = 0; file < project_.files.size(); ++file) {
      for (const SourceSite& site : project_.files[file].sites) add_site(file, site);
    }
    for (const auto& [place, tally] : places_) {
      ++count.sites;
      count.with_known_block += tally.has_known_block ? 1 : 0;
      if (!tally.is_judged) count.unjudged.push_back(tally.unjudged);
    }
    for (std::size_t file = 0; file < kernels_.size(); ++file) {
      for (const auto& [symbol, kernel] : kernels_[file]) {
        if (!is_chosen(symbol) || !launched_.insert(symbol).second) continue;
        scenarios_.start_family();
        for (Scenario scenario : gpus_) {
          scenario.kernel = kernel;
          if (applies(scenario, file)) scenarios_.add(scenarios_.keep(std::move(scenario)));
        }
      }
    }
    return std::move(scenarios_);
  }

 private:
  struct PlaceTally {
    SiteCount::Unjudged unjudged;
    bool is_judged = false;
    bool has_known_block = false;
  };

  void add_kernels_of(const SourceFile& file) {
    const std::vector<Input> inputs{file.input};
    targets_.push_back(own_targets(inputs));
    KernelSet set(inputs, gpus_.front().gpu_is_own_target ? targets_.back() : capabilities_in({gpus_}));
    const auto found = set.find_if_present("");
    set.estimate(found);
    warnings_.insert(warnings_.end(), set.warnings().begin(), set.warnings().end());
    const auto is_open = [](const LaunchMark& copy) {
      return copy.place && (copy.kernel.empty() || copy.bounds != InputBounds{});
    };
    const auto is_seen = [&](const SourceSite& site) { return std::ranges::none_of(site.copies, is_open); };
    auto& kernels = kernels_.emplace_back();
    for (const KernelHandle& kernel : found) {
      auto copy = std::make_shared<Kernel>(*kernel);
      if (std::ranges::all_of(file.sites, is_seen) && copy->calls.linked_functions.empty())
        copy->calls.launches = false;
      kernels[kernel->symbol] = std::move(copy);
    }
  }

  /// A test of the device may choose among a program's kernels, but it cannot help a GPU for which there are none.
  void find_gpus_without_code() {
    for (const Scenario& scenario : gpus_) {
      const auto has_code = [&](const Module& module) {
        return image_for(module, scenario.gpu->arch.capability) != nullptr;
      };
      const auto may_have_code = [&](const Input& input) {
        return input.incomplete || std::ranges::any_of(input.modules, has_code);
      };
      if (std::ranges::none_of(request_.inputs, may_have_code)) without_code_.insert(scenario.gpu.get());
    }
  }

  void choose_kernels() {
    const KernelSet all(request_.inputs, capabilities_in({gpus_}), request_.kernel_patterns);
    for (const std::string& pattern : request_.kernel_patterns) {
      for (const KernelHandle& kernel : all.find(pattern)) chosen_.insert(kernel->symbol);
    }
  }
  bool is_chosen(const std::string& symbol) const { return chosen_.empty() || chosen_.contains(symbol); }

  /// The file that holds the kernel: the launch's own, or else the only other source file, or else a binary.
  std::optional<std::size_t> home_of(const std::string& symbol, std::size_t file) const {
    if (symbol.empty()) return std::nullopt;
    if (kernels_[file].contains(symbol)) return file;
    const auto holds = [&](const auto& kernels) { return kernels.contains(symbol); };
    const auto sources_end = kernels_.begin() + std::ssize(project_.files);
    const auto first = std::count_if(kernels_.begin(), sources_end, holds) == 1 ? kernels_.begin() : sources_end;
    const auto home = std::find_if(first, kernels_.end(), holds);
    return home != kernels_.end() ? std::optional<std::size_t>(home - kernels_.begin()) : std::nullopt;
  }

  /// With no GPU named, a file is judged on its own targets. A kernel that `#if __CUDA_ARCH__` leaves out of a GPU's
  /// code is no fault until it is launched.
  bool applies(const Scenario& scenario, std::size_t file) const {
    const auto& own = targets_[file];
    if (scenario.gpu_is_own_target && !own.empty() && std::ranges::count(own, scenario.gpu->arch.capability) == 0)
      return false;
    const Build* build = Situation(scenario).build;
    return scenario.site || build == nullptr || !build->lacks_kernel;
  }

  /// Of several opt-ins, as for several GPUs, the least that suffices.
  void apply_settings(const LaunchMark& copy, std::size_t home, const Kernel& kernel, Launch& launch,
                      LaunchSite& site) const {
    const auto is_better = [&](std::int64_t a, std::int64_t b) {
      const std::int64_t needed = copy.dynamic_smem.value_or(kUnbounded);
      return a == kOptInMax || (b != kOptInMax && (a >= needed && b >= needed ? a < b : a > b));
    };
    const auto opt_in = [&](std::int64_t bytes) {
      if (!launch.opt_in || is_better(bytes, *launch.opt_in)) launch.opt_in = bytes;
    };
    const bool is_template = contains(kernel.name.substr(0, kernel.name.rfind('(')), "<");
    site.may_be_set_elsewhere = !project_.is_whole && !copy.is_private;
    for (std::size_t file = 0; file < project_.files.size(); ++file) {
      for (const SettingMark& setting : project_.files[file].settings) {
        const bool is_namesake = file != home && !is_template && kernels_[file].contains(kernel.symbol);
        // One whose kernel is chosen at run time may be for any.
        site.may_be_set_elsewhere |= setting.kernel.empty() || (setting.kernel == kernel.symbol && !setting.attribute);
        if (setting.kernel != kernel.symbol || is_namesake) continue;
        if (setting.attribute == kOptInAttribute) opt_in(setting.value.value_or(kOptInMax));
        launch.non_portable_cluster |= setting.attribute == kNonPortableClusterAttribute && setting.value != 0;
        site.has_unread_attributes |=
            setting.attribute >= kFirstClusterAttribute && setting.attribute < kNonPortableClusterAttribute;
      }
    }
    const std::string name = function_name(kernel.name);
    site.may_be_set_elsewhere |= !project_.named_in_unread_settings.empty();
    if (project_.named_in_unread_settings.contains(name.substr(name.rfind(':') + 1))) {
      opt_in(kOptInMax);
      launch.non_portable_cluster = true;
    }
  }

  /// A comment counts on any line of the launch, and on a line of its own above it.
  void read_source_line(LaunchSite& site) {
    constexpr std::size_t kMostLines = 12;
    const std::string& file = site.location.file;
    const auto [entry, is_new] = lines_.try_emplace(file);
    if (std::error_code ignored; is_new && std::filesystem::is_regular_file(file, ignored))
      entry->second = split(texts_.emplace_back(read_file(file)), '\n');
    const auto& lines = entry->second;
    const auto first = static_cast<std::size_t>(site.location.line - 1);
    if (first >= lines.size()) return;
    site.source_line = trim(lines[first]);
    if (first > 0 && trim(lines[first - 1]).starts_with('/')) site.accepted = accepted_in(lines[first - 1]);
    for (std::size_t line = first; line < std::min(lines.size(), first + kMostLines); ++line) {
      site.accepted |= accepted_in(lines[line]);
      if (contains(lines[line], ";")) break;
    }
  }

  void add_site(std::size_t file, const SourceSite& site) {
    if (!chosen_.empty() &&
        std::ranges::none_of(site.copies, [&](const LaunchMark& copy) { return is_chosen(copy.kernel); }))
      return;
    PlaceTally& tally = places_[{site.location.file, site.location.line, site.ordinal}];
    if (tally.unjudged.reason.empty()) tally.unjudged = {site.location, site.why_unread};
    for (const LaunchMark& copy : distinct_copies(site.copies)) {
      const auto home = home_of(copy.kernel, file);
      tally.has_known_block |= is_constant(copy.block);
      tally.is_judged |= home.has_value();
      tally.unjudged.reason =
          copy.kernel.empty() ? "its kernel is chosen at run time" : "its kernel is in a file that was not read";
      if (is_chosen(copy.kernel)) add_copy(file, site, copy, home);
    }
  }

  void add_copy(std::size_t file, const SourceSite& source, const LaunchMark& copy, std::optional<std::size_t> home) {
    LaunchSite site{.location = source.location,
                    .bounds = copy.bounds,
                    .tests = source.tests,
                    .from_device = copy.place.has_value(),
                    .has_unread_attributes = !is_constant(copy.cluster)};
    Launch launch{.dynamic_smem = copy.dynamic_smem.value_or(0), .cooperative = copy.cooperative.value_or(0) != 0};
    if (is_constant(copy.cluster) && least_of(copy.cluster) != Dim3{0, 0, 0}) launch.cluster = least_of(copy.cluster);
    const KernelHandle kernel = home ? kernels_[*home].at(copy.kernel) : nullptr;
    if (kernel) {
      apply_settings(copy, *home, *kernel, launch, site);
    } else {
      launch.opt_in = kOptInMax;  // not known, so it must not be blamed
      launch.non_portable_cluster = true;
    }
    read_source_line(site);
    launched_.insert(copy.kernel);
    const auto shared = std::make_shared<const LaunchSite>(site);
    site.tests = {};
    const auto untested = without_code_.empty() ? nullptr : std::make_shared<const LaunchSite>(std::move(site));
    scenarios_.start_family();
    for (Scenario scenario : gpus_) {
      const Architecture& arch = scenario.gpu->arch;
      scenario.launch = launch;
      scenario.launch.grid = judged_extent(copy.grid, arch.max_grid, kUnbounded);
      scenario.launch.block = judged_extent(copy.block, arch.max_block, arch.max_threads_per_block);
      scenario.kernel = kernel;
      scenario.named = {copy.kernel, demangle(copy.kernel)};
      scenario.site = without_code_.contains(scenario.gpu.get()) ? untested : shared;
      const auto& ptx = project_.files[file].ptx_targets;
      const auto newer = ptx.upper_bound(arch.capability);
      const bool is_other_code = copy.place && copy.ptx_target != (newer == ptx.begin() ? *newer : *std::prev(newer));
      if (!is_other_code && applies(scenario, home.value_or(file)) && is_new(scenario, source.ordinal))
        scenarios_.add(scenarios_.keep(std::move(scenario)));
    }
  }

  /// A launch in a header is compiled with each file that includes it.
  bool is_new(const Scenario& scenario, std::size_t ordinal) {
    const LaunchSite& site = *scenario.site;
    const Situation at(scenario);
    auto& known =
        seen_[{site.location, ordinal, scenario.named.symbol, scenario.gpu.get(), scenario.launch, site.bounds}];
    const std::tuple facts(at.source, at.resources, site.tests);
    if (std::ranges::count(known, facts) > 0) return false;
    known.push_back(facts);
    return true;
  }

  const Project& project_;
  const Request& request_;
  Warnings& warnings_;
  std::vector<Scenario> gpus_;
  std::set<const Gpu*> without_code_;
  // For each file.
  std::vector<std::map<std::string, KernelHandle>> kernels_;
  std::vector<std::vector<Capability>> targets_;

  std::set<std::string> chosen_, launched_;
  std::deque<std::string> texts_;
  std::map<std::string, std::vector<std::string_view>> lines_;
  std::map<std::tuple<std::string, int, std::size_t>, PlaceTally> places_;
  std::map<std::tuple<SourceLocation, std::size_t, std::string, const Gpu*, Launch, InputBounds>,
           std::vector<std::tuple<CodeSource, Resources, TestsBefore>>>
      seen_;
  Scenarios scenarios_;
};

}  // namespace

RuleSet accepted_in(std::string_view line) {
  RuleSet rules;
  const std::size_t start = line.find("launchcheck:");
  const std::string comment = lower(line.substr(std::min(start, line.size())));
  const auto parts = words(comment, " \t\r,:;.()[]*/");
  if (parts.size() < 2 || parts[1] != "accept") return rules;
  for (auto word = parts.begin() + 2; word != parts.end(); ++word) {
    const auto* rule = std::ranges::find(kRuleNames, *word);
    if (rule == std::end(kRuleNames)) break;
    rules.set(static_cast<std::size_t>(rule - kRuleNames));
  }
  return rules.none() ? ~rules : rules;
}

Scenarios scenarios_of(const Project& project, const Request& request, SiteCount& count, Warnings& warnings) {
  return SiteJudge(project, request, warnings).judge(count);
}

}  // namespace launchcheck
