#include "registers/diff.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <unordered_map>

#include "base/text.hpp"
#include "check/binaries.hpp"
#include "check/request.hpp"
#include "read/demangle.hpp"

namespace launchcheck {
namespace {

/// Disassembling takes about a second a kernel.
constexpr std::size_t kMostKernelsTraced = 4;

/// A large library has some PTX for many of its targets, and assembling it all would take minutes.
constexpr std::size_t kMostKernelsAssembledUnasked = 200;

using Partners = std::unordered_map<const Kernel*, KernelHandle>;

/// A demangled name without the parts that differ from build to build: file hashes, and the versions and architectures
/// that CUB and Thrust put in their namespaces.
std::string stable_name(std::string name) {
  const auto is_name_part = [](char c) { return is_digit(c) || is_letter(c) || c == '_'; };
  for (const std::string_view marker : {"_INTERNAL_", "_GLOBAL__N_", "THRUST_", "CUB_", "_V_"}) {
    for (auto at = name.find(marker); at != name.npos; at = name.find(marker, at + 1)) {
      const auto start = name.begin() + static_cast<std::ptrdiff_t>(at + marker.size());
      const auto end = std::find_if_not(start, name.end(), is_name_part);
      if ((at == 0 || !is_name_part(name[at - 1])) && end != name.end() && *end == ':') name.erase(start, end);
    }
  }
  return name;
}

/// Pairs off, in order, the kernels that have the same key, and leaves the others in the two lists.
template <typename Key>
void pair_by(Key key, std::vector<KernelHandle>& olds, std::vector<KernelHandle>& news, Partners& partners) {
  std::unordered_map<std::string, std::deque<KernelHandle*>> waiting;
  for (KernelHandle& kernel : news) waiting[key(*kernel)].push_back(&kernel);
  for (KernelHandle& old_kernel : olds) {
    const auto candidates = waiting.find(key(*old_kernel));
    if (candidates == waiting.end() || candidates->second.empty()) continue;
    partners[old_kernel.get()] = std::move(*candidates->second.front());
    candidates->second.pop_front();
    old_kernel = nullptr;
  }
  std::erase(olds, nullptr);
  std::erase(news, nullptr);
}

/// "void blur<3>" for "void blur<3>(float*, int)".
std::string without_parameters(const std::string& name) {
  if (!name.ends_with(')')) return name;
  std::size_t at = name.size();
  for (int depth = 0; at > 0 && (depth > 0 || at == name.size());) {
    const char c = name[--at];
    depth += c == ')' ? 1 : c == '(' ? -1 : 0;
  }
  return name.substr(0, at);
}

/// Pairs off only where the key leaves no choice, for keys that several different kernels may share.
template <typename Key>
void pair_if_alone(Key key, std::vector<KernelHandle>& olds, std::vector<KernelHandle>& news, Partners& partners) {
  std::unordered_map<std::string, std::pair<int, int>> counts;
  for (const KernelHandle& kernel : olds) ++counts[key(*kernel)].first;
  for (const KernelHandle& kernel : news) ++counts[key(*kernel)].second;
  std::size_t others = 0;
  pair_by(
      [&](const Kernel& kernel) {
        return counts[key(kernel)] == std::pair(1, 1) ? key(kernel) : formatted(" {}", ++others);
      },
      olds, news, partners);
}

std::vector<KernelName> names_of_kernels(const std::vector<KernelHandle>& kernels) {
  std::vector<KernelName> names;
  names.reserve(kernels.size());
  for (const KernelHandle& kernel : kernels) names.push_back({kernel->symbol, kernel->name});
  return names;
}

std::set<CodeTarget> code_targets(const Input& input) {
  std::set<CodeTarget> targets;
  for (const Module& module : input.modules) {
    for (const Image& image : module.images) {
      if (image.info.target) targets.insert(*image.info.target);
    }
  }
  return targets;
}

bool same_figures(const Situation& a, const Situation& b) {
  const auto figures = [](const Situation& at) {
    const Resources& r = at.resources;
    return std::tuple(at.source == CodeSource::kNone, r.regs, r.static_smem, r.stack, r.spills, at.max_block());
  };
  const bool spills_differ =
      a.resources.spill_bytes && b.resources.spill_bytes && a.resources.spill_bytes != b.resources.spill_bytes;
  return figures(a) == figures(b) && !spills_differ;
}

BuildFigures figures_of(const Situation& at) {
  if (at.source == CodeSource::kNone) return {.max_block = 0, .occupancy = 0};
  BuildFigures figures{at.target, at.resources, at.source == CodeSource::kEstimatedPtx};
  if (!at.resources.regs) return figures;
  figures.max_block = at.max_block();
  figures.occupancy = 0;
  BlockDemand demand = at.demand();
  const auto last = std::min(at.max_block(), at.threads().value_or(INT64_MAX));
  for (demand.threads = at.threads().value_or(std::min(kWarpSize, last)); demand.threads <= last;
       demand.threads += kWarpSize) {
    figures.occupancy = std::max(*figures.occupancy, occupancy_of(at.arch, demand).fraction);
  }
  return figures;
}

auto harm(const KernelChange& change) {
  const auto gain = [&](auto member) {
    return (change.new_build.*member).value_or(0) - (change.old_build.*member).value_or(0);
  };
  return std::tuple(gain(&BuildFigures::max_block), gain(&BuildFigures::occupancy),
                    change.old_build.resources.regs.value_or(0) - change.new_build.resources.regs.value_or(0));
}

/// A change, with what is needed to name the lines behind it.
struct FoundChange {
  KernelChange change;
  const Image* old_image;
  const Image* new_image;
  std::string old_symbol;
};

class Comparison {
 public:
  Comparison(const Request& request, const std::vector<Capability>& gpus, Warnings& warnings)
      : old_inputs_{request.inputs[0]},
        new_inputs_{request.inputs[1]},
        olds_(old_inputs_, gpus),
        news_(new_inputs_, gpus),
        warnings_(warnings) {
    for (const KernelSet* set : {&olds_, &news_})
      warnings.insert(warnings.end(), set->warnings().begin(), set->warnings().end());
  }

  /// Returns the old kernels that the new build has too.
  std::vector<KernelHandle> match(const Request& request, BuildDiff& diff) {
    const auto& patterns = request.kernel_patterns;
    auto olds = olds_.find_if_present("");
    auto news = news_.find_if_present("");
    pair_by([](const Kernel& kernel) { return kernel.symbol; }, olds, news, partners_);
    pair_by([](const Kernel& kernel) { return stable_name(kernel.name); }, olds, news, partners_);
    pair_if_alone([](const Kernel& kernel) { return without_parameters(stable_name(kernel.name)); }, olds, news,
                  partners_);
    pair_if_alone([](const Kernel& kernel) { return function_name(stable_name(kernel.name)); }, olds, news, partners_);
    std::set<KernelHandle> selected;
    for (const auto& pattern : patterns.empty() ? std::vector<std::string>{""} : patterns) {
      const auto in_old = olds_.find_if_present(pattern);
      const auto in_new = in_old.empty() && !pattern.empty() ? news_.find(pattern) : news_.find_if_present(pattern);
      selected.insert(in_old.begin(), in_old.end());
      selected.insert(in_new.begin(), in_new.end());
    }
    for (auto* kernels : {&olds, &news})
      std::erase_if(*kernels, [&](const KernelHandle& kernel) { return !selected.contains(kernel); });
    for (const KernelSet* set : {&olds_, &news_}) {
      std::ranges::copy(set->nameless(), std::inserter(concerned_, concerned_.end()));
    }
    concerned_.insert(selected.begin(), selected.end());
    diff.removed = names_of_kernels(olds);
    diff.added = names_of_kernels(news);

    std::vector<KernelHandle> kept, kept_new;
    for (const KernelHandle& kernel : olds_.find_if_present("")) {
      if (!partners_.contains(kernel.get()) ||
          (!selected.contains(kernel) && !selected.contains(partners_[kernel.get()])))
        continue;
      kept.push_back(kernel);
      kept_new.push_back(partners_[kernel.get()]);
    }
    if (!request.gpus.empty() || kept.size() <= kMostKernelsAssembledUnasked) {
      olds_.estimate(kept);
      kept_new.insert(kept_new.end(), news.begin(),
                      news.size() <= kMostKernelsAssembledUnasked ? news.end() : news.begin());
      news_.estimate(kept_new);
    }
    return kept;
  }

  void add_changes(const std::vector<KernelHandle>& kept, const Request& request, const std::vector<Capability>& gpus,
                   BuildDiff& diff) {
    std::vector<FoundChange> changes;
    std::int64_t unassembled = 0;
    const auto gpu_of = [&](Capability capability) {
      const auto named =
          std::ranges::find(request.gpus, capability, [](const GpuHandle& gpu) { return gpu->arch.capability; });
      return named != request.gpus.end() ? *named : generic_gpu(capability);
    };
    for (const KernelHandle& kernel : kept) {
      for (const Capability gpu : gpus) {
        const Scenario before{.gpu = gpu_of(gpu), .launch = request.settings.launch, .kernel = kernel};
        const Scenario after{.gpu = before.gpu, .launch = before.launch, .kernel = partners_[kernel.get()]};
        const Situation was(before), is(after);
        unassembled += was.source == CodeSource::kUnreadPtx || is.source == CodeSource::kUnreadPtx ? 1 : 0;
        if (same_figures(was, is)) continue;
        changes.push_back({KernelChange{after.kernel->symbol, after.kernel->name, gpu, figures_of(was), figures_of(is)},
                           was.build != nullptr ? &olds_.image_of(*kernel, *was.build) : nullptr,
                           is.build != nullptr ? &news_.image_of(*after.kernel, *is.build) : nullptr, kernel->symbol});
      }
    }
    if (unassembled > 0) {
      warnings_.push_back(
          formatted("registers are not compared in {} where a GPU has only PTX; that needs ptxas, and in a large "
                    "library --gpu and --kernel",
                    counted(unassembled, "case")));
    }
    std::ranges::stable_sort(changes, {}, [](const FoundChange& found) { return harm(found.change); });
    std::set<std::string> traced;
    for (auto& [change, old_image, new_image, old_symbol] : changes) {
      const bool rose =
          change.old_build.resources.regs && change.new_build.resources.regs > change.old_build.resources.regs;
      if (rose && traced.size() < kMostKernelsTraced && traced.insert(change.symbol).second)
        trace(*old_image, old_symbol, *new_image, change);
      diff.changes.push_back(std::move(change));
    }
  }

  /// `launch` is on each of its GPUs. Returns false if no kernel of the new build was judged.
  bool check_launch(const std::vector<Scenario>& launch, BuildDiff& diff) {
    const Scenario& asked = launch.front();
    const auto kernels_in = [&](const KernelSet& set) {
      auto found = asked.recorded ? std::vector{same_kernel_in(set, asked.named.symbol)}
                                  : set.find_if_present(asked.named.symbol);
      std::erase(found, nullptr);
      return found;
    };
    const auto olds = kernels_in(olds_);
    const auto news = kernels_in(news_);
    if (olds.empty() && !asked.recorded) at_origin(asked, [&] { return news_.find(asked.named.symbol); });
    std::vector<KernelHandle> removed;
    std::set<const Kernel*> compared;
    for (const KernelHandle& kernel : olds) {
      const auto partner = partners_.find(kernel.get());
      if (partner == partners_.end() || is_one_of_several_entries(*kernel)) {
        removed.push_back(kernel);
        continue;
      }
      compared.insert(partner->second.get());
      for (const Scenario& on_gpu : launch)
        compare_launch(with_kernel(on_gpu, kernel), with_kernel(on_gpu, partner->second), diff);
    }
    std::vector<KernelHandle> unpaired;
    std::ranges::copy_if(news, std::back_inserter(unpaired),
                         [&](const KernelHandle& kernel) { return !compared.contains(kernel.get()); });
    for (const KernelHandle& kernel : unpaired) {
      if (is_one_of_several_entries(*kernel)) {
        warnings_.push_back(formatted(
            "the launches of `{}` are not compared, as nothing pairs its several Triton entries; `check` judges each",
            kernel->name));
      }
    }
    for (const Scenario& on_gpu : launch) check_unpaired(on_gpu, removed, unpaired, diff);
    if (compared.empty() && unpaired.empty())
      warnings_.push_back(
          formatted("the new build has no kernel `{}`, so its launch is not compared", asked.named.kernel));
    return !compared.empty() || !unpaired.empty();
  }

  bool is_hidden_by_damage(const std::vector<Capability>& gpus) const {
    return std::ranges::any_of(concerned_, [&](const KernelHandle& kernel) {
      return std::ranges::any_of(gpus, [&](Capability gpu) {
        const Scenario scenario{.gpu = generic_gpu(gpu), .kernel = kernel};
        return scenario.gpu && Situation(scenario).hidden_by_damage();
      });
    });
  }

 private:
  bool is_one_of_several_entries(const Kernel& kernel) const {
    return kernel.triton_launch &&
           (olds_.find_if_present(kernel.symbol).size() > 1 || news_.find_if_present(kernel.symbol).size() > 1);
  }

  /// A launch that fails now is no pass merely because its past is unknown.
  static void add_doubtful(const Scenario& failing, std::string_view why, BuildDiff& diff) {
    diff.broken.push_back(check(failing));
    diff.broken.back().findings.front().notes.push_back(formatted("whether it fitted before is not known: {}", why));
    diff.may_not_have_fitted = true;
  }

  void compare_launch(const Scenario& was, const Scenario& is, BuildDiff& diff) {
    const Tally before = apply_rules(Situation(was), false);
    const Tally after = apply_rules(Situation(is), false);
    ++diff.launches_checked;
    if (before.errors.any()) return;
    if (after.errors.any() && before.open.none()) {
      diff.broken.push_back(check(is));
    } else if (after.errors.any()) {
      add_doubtful(is, "the old build has no final numbers for it", diff);
    } else if (after.open.any()) {
      warnings_.push_back(formatted(
          "`{}` on {}: whether a launch broke is unknown, as the new build has no numbers for it; `check` says why",
          was.kernel->name, was.gpu->label()));
    }
  }

  /// A new kernel that fails may be one that fitted under another name, unless as many of those failed.
  void check_unpaired(const Scenario& launch, const std::vector<KernelHandle>& olds,
                      const std::vector<KernelHandle>& news, BuildDiff& diff) {
    const auto fails = [&](const KernelHandle& kernel) {
      return apply_rules(Situation(with_kernel(launch, kernel)), false).errors.any();
    };
    const auto failed = std::ranges::count_if(olds, fails);
    if (std::ranges::count_if(news, fails) <= failed) return;
    for (const KernelHandle& kernel : news) {
      if (!fails(kernel)) continue;
      if (failed < std::ssize(olds)) {
        add_doubtful(with_kernel(launch, kernel), "it may be one of the old kernels that have no match", diff);
      } else {
        warnings_.push_back(
            formatted("the new kernel `{}` fails on {}; `check` says why", kernel->name, launch.gpu->label()));
      }
    }
  }

  void trace(const Image& old_image, const std::string& old_symbol, const Image& new_image, KernelChange& change) {
    if (!has_line_information(old_image) || !has_line_information(new_image)) return;
    try {
      change.lines = changed_lines(old_image, old_symbol, new_image, change.symbol, change.arch);
    } catch (const Error& error) {
      warnings_.push_back(formatted("the lines behind the change are not named: {}", error.what()));
    }
  }

  static bool has_line_information(const Image& image) {
    try {
      return contains(image.source->code(), image.info.target && image.info.target->ptx ? ".loc" : ".debug_line");
    } catch (const Error&) {  // a log or a baseline has no code
      return false;
    }
  }

  std::vector<Input> old_inputs_, new_inputs_;
  KernelSet olds_, news_;
  Partners partners_;
  std::set<KernelHandle> concerned_;  ///< those of both builds that were asked about, or may hide one that was
  Warnings& warnings_;
};

}  // namespace

BuildDiff diff_builds(const Request& request, Warnings& warnings) {
  const auto launches = launches_of(request, warnings);
  const auto gpus = capabilities_in(launches);
  BuildDiff diff;
  const auto old_targets = code_targets(request.inputs[0]);
  const auto new_targets = code_targets(request.inputs[1]);
  std::ranges::set_difference(old_targets, new_targets, std::back_inserter(diff.targets_dropped));
  std::ranges::set_difference(new_targets, old_targets, std::back_inserter(diff.targets_added));

  Comparison comparison(request, gpus, warnings);
  const auto kept = comparison.match(request, diff);
  diff.kernels_in_both = std::ssize(kept);
  comparison.add_changes(kept, request, gpus, diff);
  diff.launches_given =
      !request.tables.empty() || request.settings.launch != Launch{} || !request.gpus.empty() ||
      std::ranges::any_of(kept, [](const KernelHandle& kernel) { return kernel->triton_launch.has_value(); });
  if (comparison.is_hidden_by_damage(gpus) || std::ranges::any_of(request.inputs, &Input::incomplete))
    diff.standing = Standing::kDamaged;
  if (!diff.launches_given) return diff;
  bool judged = false;
  for (const auto& launch : launches) judged |= comparison.check_launch(launch, diff);
  if (!judged) diff.standing = std::max(diff.standing, Standing::kNothingChecked);
  if (!diff.broken.empty()) diff.standing = Standing::kFails;
  return diff;
}

}  // namespace launchcheck
