#include "check/kernel_set.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <set>
#include <unordered_map>

#include "base/limits.hpp"
#include "base/parallel.hpp"
#include "base/progress.hpp"
#include "base/text.hpp"
#include "model/image_choice.hpp"
#include "read/binary/cubin.hpp"
#include "read/demangle.hpp"

namespace launchcheck {
namespace {

/// Inputs up to this size are read whole, so that a report can name the other GPUs on which a launch fits.
constexpr std::uint64_t kReadWholeBytes = 4 << 20;

/// For more, an index of the names costs less than a search for each.
constexpr std::size_t kFewPatterns = 4;

/// Among equals the choice falls on the first, which should be one that can be read.
std::vector<const Image*> readable_first(const Module& module) {
  std::vector<const Image*> images;
  images.reserve(module.images.size());
  for (const Image& image : module.images) images.push_back(&image);
  std::stable_partition(images.begin(), images.end(),
                        [](const Image* image) { return image->info.unreadable.empty(); });
  return images;
}

std::set<const Image*> images_to_read(const Module& module, const std::vector<Capability>& gpus, bool forces_jit) {
  std::set<const Image*> wanted;
  for (const Capability gpu : gpus) {
    wanted.insert(image_for(module, gpu));
    if (forces_jit) wanted.insert(image_for(module, gpu, true));
  }
  wanted.erase(nullptr);
  // One readable image is needed in any case, for the names of the kernels.
  const auto readable = [](const Image* image) { return image->info.unreadable.empty(); };
  if (std::ranges::none_of(wanted, readable) && !module.images.empty()) {
    wanted.insert(std::ranges::min(readable_first(module), {},
                                   [&](const Image* image) { return std::pair(!readable(image), image->size); }));
  }
  return wanted;
}

/// A bare cubin or PTX file is loaded through the driver API, so no runtime has to start.
std::optional<Version> runtime_of(const Module& module, const std::vector<Build>& builds) {
  if (!module.is_program) return std::nullopt;
  for (const Build& build : builds) {
    const auto& toolkit = build.info.toolkit;
    if (toolkit && (!module.runtime || module.runtime->major_part() == toolkit->major_part())) return toolkit;
  }
  return module.runtime;
}

/// CUB puts a kernel that is empty on purpose into every module, and that must not make all their images worth reading.
bool may_be_compiled_out(const KernelEntry& entry) {
  return entry.resources.empty_body && !contains(entry.symbol, "EmptyKernel");
}

/// True if `other` is known to have code for a kernel whose body is empty in `empty`.
bool shows_a_body(const Build& other, const Build& empty) {
  const auto& target = other.info.target;
  if (!other.resources || other.resources->empty_body || !target || !empty.info.target || other.info.debug)
    return false;
  // ptxas may find that PTX does nothing, so the PTX that a cubin can have come from proves nothing.
  return target->ptx ? empty.info.target->ptx || target->capability > empty.info.target->capability
                     : target->capability >= kOldestWithKnownBodies;
}

void mark_compiled_out(Kernel& kernel) {
  for (Build& build : kernel.builds) {
    if (!build.resources || !build.resources->empty_body) continue;
    build.resources->compiled_out =
        std::ranges::any_of(kernel.builds, [&](const Build& other) { return shows_a_body(other, build); });
  }
}

std::vector<Kernel> kernels_of(const Input& input, const Module& module, const std::vector<const Image*>& images,
                               const std::function<bool(const Image*)>& wanted, std::atomic<std::uint64_t>& builds,
                               Warnings& warnings) {
  std::vector<Build> blank(images.size());
  std::vector<std::vector<KernelEntry>> found(images.size());
  const auto load = [&](std::size_t i) {
    ImageContent content = images[i]->load();
    blank[i].info = content.info;
    blank[i].lacks_kernel = content.info.unreadable.empty();
    found[i] = std::move(content.kernels);
    if (!content.info.unreadable.empty()) warnings.push_back(unreadable_warning(module, content.info));
  };
  std::set<std::string_view> without_body;
  std::vector<std::size_t> unread;
  for (std::size_t i = 0; i < images.size(); ++i) {
    blank[i].info = images[i]->info;
    wanted(images[i]) ? load(i) : unread.push_back(i);
    for (const KernelEntry& entry : found[i]) {
      if (may_be_compiled_out(entry)) without_body.insert(entry.symbol);
    }
  }
  // The newest machine code is the likeliest to have the bodies.
  std::ranges::sort(unread, std::greater(), [&](std::size_t i) {
    return std::pair(!blank[i].info.target.value_or(CodeTarget{}).ptx, blank[i].info.target);
  });
  for (auto i = unread.begin(); i != unread.end() && !without_body.empty(); ++i) {
    load(*i);
    for (const KernelEntry& entry : found[*i]) {
      if (!entry.resources.empty_body) without_body.erase(entry.symbol);
    }
  }
  const Kernel shared = blank_kernel(input, module, blank);
  std::unordered_map<std::string_view, std::size_t> positions;
  for (const auto& entries : found) {
    for (const KernelEntry& entry : entries) positions.try_emplace(entry.symbol, positions.size());
  }
  in_context(module.file, [&] { limit::kHeldBuilds.require(builds += positions.size() * images.size()); });
  std::vector<Kernel> kernels(positions.size(), shared);
  for (const auto& [symbol, position] : positions) {
    kernels[position].symbol = symbol;
    kernels[position].name = demangle(symbol);
    if (const auto place = module.definitions.find(kernels[position].symbol); place != module.definitions.end())
      kernels[position].defined_at = place->second;
  }
  for (std::size_t i = 0; i < images.size(); ++i) {
    for (const KernelEntry& entry : found[i]) {
      Kernel& kernel = kernels[positions[entry.symbol]];
      if (kernel.calls.linked_functions.empty()) kernel.calls.linked_functions = entry.calls.linked_functions;
      kernel.calls.launches |= entry.calls.launches;
      Build& build = kernel.builds[i];
      build.resources = entry.resources;
      build.lacks_kernel = false;
    }
  }
  // Code that cannot be read must not look like code with nothing wrong. If it has lost its target, any GPU may need
  // it.
  const auto lost =
      std::ranges::find_if(blank, [](const Build& build) { return build.info.damaged && !build.info.target; });
  if (lost != blank.end() || (kernels.empty() && std::ranges::any_of(blank, [](const Build& build) {
                                return !build.info.unreadable.empty();
                              }))) {
    kernels.push_back(shared);
    kernels.back().name = "(unreadable code in " + module.file + ")";
    if (lost != blank.end()) kernels.back().builds = {*lost};
  }
  return kernels;
}

bool same_builds(const Kernel& a, const Kernel& b) {
  return std::ranges::equal(a.builds, b.builds, [](const Build& x, const Build& y) {
    return x.info.target == y.info.target && x.resources == y.resources && x.info.damaged == y.info.damaged;
  });
}

bool shares_a_target(const Kernel& a, const Kernel& b) {
  return std::ranges::any_of(a.builds, [&](const Build& x) {
    return std::ranges::any_of(b.builds, [&](const Build& y) { return x.info.target == y.info.target; });
  });
}

}  // namespace

Kernel blank_kernel(const Input& input, const Module& module, std::vector<Build> builds) {
  const auto runtime = runtime_of(module, builds);
  return {.file = module.file,
          .builds = std::move(builds),
          .lists_all_images = module.lists_all_images,
          .compiled = !input.is_log,
          .runtime = runtime,
          .triton_launch = module.triton_launch,
          .answers_for = module.answers_for};
}

std::string unreadable_warning(const Module& module, const ImageInfo& info) {
  return formatted("{}: an image{} is not read: {}", module.file, info.target ? " for " + info.target->name() : "",
                   info.unreadable);
}

const Image* image_for(const Module& module, Capability gpu, bool ptx_only) {
  const auto images = readable_first(module);
  std::vector<std::optional<CodeTarget>> targets;
  targets.reserve(images.size());
  for (const Image* image : images) targets.push_back(image->info.target);
  const ImageChoice choice = choose_image(targets, gpu, ptx_only);
  return choice.suitability == Suitability::kUnusable ? nullptr : images[choice.index];
}

std::vector<Capability> own_targets(const std::vector<Input>& inputs) {
  std::set<Capability> found;
  for (const Input& input : inputs) {
    for (const Module& module : input.modules) {
      for (const Image& image : module.images) {
        if (image.info.target) found.insert(image.info.target->capability);
      }
    }
  }
  return {found.begin(), found.end()};
}

KernelSet::KernelSet(const std::vector<Input>& inputs, std::vector<Capability> gpus,
                     const std::vector<std::string>& patterns, bool forces_jit)
    : inputs_(inputs), gpus_(std::move(gpus)), forces_jit_(forces_jit) {
  std::uint64_t bytes = 0;
  for (const Input& input : inputs) {
    for (const Module& module : input.modules) {
      for (const Image& image : module.images) bytes += image.size;
    }
  }
  const bool small = bytes <= kReadWholeBytes;
  read(small);
  expect(patterns);
  if (small || std::ranges::none_of(patterns, [&](const std::string& each) { return find_if_present(each).empty(); }))
    return;
  read(true);
  expect(patterns);
}

void KernelSet::read(bool every_image) {
  by_symbol_.clear();
  by_symbol_and_file_.clear();
  by_address_.clear();
  entries_.clear();
  warnings_.clear();
  for (const Input& input : inputs_) {
    std::atomic<std::uint64_t> builds = 0;
    Progress progress("reading kernels", input.modules.size());
    parallel_in_order(input.modules.size(), [&](std::size_t index) {
      const Module& module = input.modules[index];
      const auto needed = images_to_read(module, gpus_, forces_jit_);
      const auto images = readable_first(module);
      const auto wanted = [&](const Image* image) { return every_image || input.is_log || needed.contains(image); };
      Warnings warnings;
      auto kernels = kernels_of(input, module, images, wanted, builds, warnings);
      progress.advance();
      return [this, images, warnings = std::move(warnings), kernels = std::move(kernels)]() mutable {
        warnings_.insert(warnings_.end(), warnings.begin(), warnings.end());
        for (Kernel& kernel : kernels) add({std::make_shared<Kernel>(std::move(kernel)), images});
      };
    });
  }
  for (const Entry& entry : entries_) mark_compiled_out(*entry.kernel);
}

void KernelSet::expect(std::vector<std::string> patterns) {
  std::erase_if(patterns, [&](const std::string& pattern) { return has_symbol(pattern); });
  if (patterns.size() <= kFewPatterns) patterns.clear();
  index_ = PatternIndex(patterns);
  if (patterns.empty()) return;
  for (const Entry& entry : entries_) index_.add_kernel(entry.kernel->symbol, entry.kernel->name);
}

/// A template is instantiated in many modules, and some libraries have a module for each target. Both are one kernel.
void KernelSet::add(Entry entry) {
  const std::pair<std::string_view, std::string_view> key(entry.kernel->symbol, entry.kernel->file);
  const auto [first, last] = by_symbol_and_file_.equal_range(key);
  std::uint64_t builds = 0;
  for (auto known = first; known != last; ++known) {
    Entry& other = entries_[known->second];
    in_context(other.kernel->file, [&] { limit::kBuildsOfKernel.require(++builds); });
    if (same_builds(*other.kernel, *entry.kernel)) return;
    if (entry.kernel->symbol.empty() || shares_a_target(*other.kernel, *entry.kernel)) continue;
    std::ranges::move(entry.kernel->builds, std::back_inserter(other.kernel->builds));
    other.images.insert(other.images.end(), entry.images.begin(), entry.images.end());
    return;
  }
  by_symbol_and_file_.emplace(key, entries_.size());
  by_address_.emplace(entry.kernel.get(), entries_.size());
  by_symbol_.emplace(entry.kernel->symbol, entries_.size());
  entries_.push_back(std::move(entry));
}

std::vector<KernelHandle> KernelSet::find_if_present(const std::string& pattern) const {
  std::vector<KernelHandle> found;
  if (!pattern.empty()) {
    const auto [first, last] = by_symbol_.equal_range(pattern);
    for (auto known = first; known != last; ++known) found.push_back(entries_[known->second].kernel);
    if (!found.empty()) return found;
  }
  auto positions = index_.candidates(pattern);
  if (!positions) {
    positions.emplace(entries_.size());
    std::iota(positions->begin(), positions->end(), 0);
  }
  NameFit least = NameFit::kPart;
  for (const std::size_t position : *positions) {
    const auto& kernel = entries_[position].kernel;
    const NameFit fit = pattern.empty() ? NameFit::kWhole : name_fit(pattern, kernel->symbol, kernel->name);
    if (fit > least) found.clear();
    if (fit >= least) found.push_back(kernel);
    least = std::max(least, fit);
  }
  return found;
}

std::vector<KernelHandle> KernelSet::find(const std::string& pattern) const {
  auto found = find_if_present(pattern);
  if (!found.empty()) return found;
  if (const Input& first = inputs_.front(); entries_.empty()) {
    fail("{}: there are no kernels, only device functions or data", !first.modules.empty() ? first.modules.front().file
                                                                    : first.compiled_with  ? first.compiled_with->file
                                                                                           : "the input");
  }
  std::set<std::string> names;
  for (const Entry& entry : entries_) names.insert(function_name(entry.kernel->name));
  fail("{}", no_match_message(pattern, {names.begin(), names.end()}));
}

std::vector<KernelHandle> KernelSet::nameless() const {
  std::vector<KernelHandle> found;
  const auto [first, last] = by_symbol_.equal_range("");
  for (auto known = first; known != last; ++known) found.push_back(entries_[known->second].kernel);
  return found;
}

const KernelSet::Entry& KernelSet::entry_of(const Kernel& kernel) const { return entries_[by_address_.at(&kernel)]; }

const Image& KernelSet::image_of(const Kernel& kernel, const Build& build) const {
  return *entry_of(kernel).images[static_cast<std::size_t>(&build - kernel.builds.data())];
}

}  // namespace launchcheck
