#include "judge/memory_log.hpp"

#include <algorithm>
#include <span>

#include "base/format.hpp"
#include "locate/python_frames.hpp"

namespace launchcheck {
namespace {

using protocol::GpuAccount, protocol::Holding, protocol::MemoryRole;

constexpr std::size_t kMostSites = 16384;
/// cuDNN's optional workspaces leave other segments in PyTorch's cache than a dry run has, and so move the limit.
constexpr std::int64_t kConvolutionDoubtPercent = 1;

bool has_frame(const protocol::CallSite& site, std::string_view role) {
  return std::ranges::any_of(site.stack,
                             [&](const protocol::FileAddress& frame) { return has_role(frame.file, role); });
}

std::span<const Holding> holdings_in(const protocol::MemoryLedger& ledger) {
  return std::span(ledger.holdings).first(std::min<std::size_t>(ledger.holdings_used, ledger.holdings.size()));
}

}  // namespace

std::uint16_t MemoryLog::add(const protocol::AllocationSite& site) {
  std::string key;
  protocol::encode(key, site);
  if (const auto known = number_by_site_.find(key); known != number_by_site_.end()) return known->second;
  if (sites_.size() == kMostSites) return 0;
  sites_.push_back(site.site);
  return number_by_site_[key] = static_cast<std::uint16_t>(sites_.size());
}

std::size_t MemoryLog::fullest_gpu() const {
  const auto& gpus = ledger_.memory.gpus;
  return static_cast<std::size_t>(std::ranges::max_element(gpus, {}, &GpuAccount::most_held) - gpus.begin());
}

std::map<std::uint16_t, std::int64_t> MemoryLog::bytes_by_site() const {
  const std::size_t gpu = fullest_gpu();
  std::map<std::uint16_t, std::int64_t> sums;
  for (const Holding& holding : holdings_in(ledger_.memory)) {
    const std::int64_t bytes = holding.bytes_at(ledger_.memory.gpus[gpu].peak_number);
    if (holding.gpu == gpu && holding.site > 0 && holding.site <= sites_.size() && bytes > 0)
      sums[holding.site] += bytes;
  }
  return sums;
}

/// A Python line is read from the stack's text, which spares every dry run the opening of PyTorch's libraries.
MemoryShare MemoryLog::share_of(const protocol::CallSite& site) {
  std::optional<SourceLocation> place = python_call_site(site.python);
  if (has_frame(site, "library") && (!place || passes_through(site.python, "runs_backward")) &&
      !users_python_frame(site.python))
    return {.name = "the backward pass"};
  if (!place) place = locator_.located({}, {.site = site}, false).location;
  if (!place) return {.name = "an unknown place"};
  if (place->line > 0) place = SourceLocation{place->file, place->line};  // a line may hold several functions
  const std::string file = place->file.substr(place->file.rfind('/') + 1);
  return {place,
          place->line > 0 ? formatted("{}:{}", file, place->line) : formatted("{} in {}", place->function, file)};
}

MemoryUse MemoryLog::use_of(const Gpu& gpu) {
  const std::size_t number = fullest_gpu();
  const GpuAccount& account = ledger_.memory.gpus[number];
  MemoryUse use{.total = gpu.sizes.front().memory_bytes.value_or(0),
                .peak = account.most_held,
                .needed = account.most_needed,
                .pinned = account.most_pinned};
  for (const Holding& holding : holdings_in(ledger_.memory)) {
    const std::int64_t bytes = holding.gpu == number ? holding.bytes_at(account.peak_number) : 0;
    if (holding.role == MemoryRole::kContext) use.context += bytes;
    if (holding.role == MemoryRole::kWorkspace) use.workspaces += bytes;
  }
  for (const auto& [site, bytes] : bytes_by_site()) {
    if (bytes > use.total / 2 && has_frame(sites_[site - 1], "preallocates")) use.preallocated += bytes;
    const MemoryShare share = share_of(sites_[site - 1]);
    const auto is_same = [&](const MemoryShare& other) {
      return other.location == share.location && other.name == share.name;
    };
    const auto known = std::ranges::find_if(use.shares, is_same);
    (known != use.shares.end() ? *known : use.shares.emplace_back(share)).bytes += bytes;
  }
  std::ranges::stable_sort(use.shares, std::greater(), &MemoryShare::bytes);

  for (const GpuAccount& each : ledger_.memory.gpus) {
    const std::int64_t tightest =
        each.tightest + (each.convolves != 0 ? each.tightest / 100 * kConvolutionDoubtPercent : 0);
    use.at_worst = std::max(use.at_worst, tightest);
    if (tightest > use.total) use.doubt = std::max(use.doubt, tightest - use.total);
  }
  for (const GpuAccount::Sample& sample : account.samples) {
    if (sample.held == 0) continue;
    use.held_history.push_back(sample.held);
    use.needed_history.push_back(sample.needed);
  }
  return use;
}

bool MemoryLog::is_in_attention(const protocol::CallSite& site) {
  return locator_.located({}, {.site = site}, false).operation.ends_with("scaled_dot_product_attention");
}

MemoryAdvice MemoryLog::settle_refusals(MemoryUse& use, const Gpu& gpu, bool ran_on) {
  const auto refusals = std::exchange(refusals_, {});
  const auto fatal = std::ranges::find_if(refusals, [&](const auto& each) {
    return ledger_.counters[each.first].handled < std::max<std::uint64_t>(ledger_.counters[each.first].count, 1);
  });
  if (fatal == refusals.end()) return {};
  const protocol::OutOfMemory& refusal = fatal->second;
  const auto as_signed = [](std::uint64_t bytes) {
    return static_cast<std::int64_t>(std::min<std::uint64_t>(bytes, 1ULL << 60));
  };
  const std::int64_t wanted =
      as_signed(refusal.bytes) + as_signed(refusal.bytes_in_use) - as_signed(refusal.bytes_cached);
  if (!ran_on) use.refused = std::max<std::int64_t>(wanted - use.needed, 0);
  using enum Shortage::Stage;
  Shortage shortage{.stage = passes_through(refusal.site.python, "optimizer")       ? kOptimizer
                             : passes_through(refusal.site.python, "loads_weights") ? kLoadingWeights
                                                                                    : kOther,
                    .is_pytorch = has_frame(refusal.site, "library"),
                    .ran_on = ran_on,
                    .fragments = ran_on ? use.pinned - use.needed : as_signed(refusal.bytes_cached),
                    .is_expandable = refusal.is_mapped};
  if (uses_bfloat16_ && gpu.arch.capability.sm < 80) {
    shortage.has_slow_attention = is_in_attention(refusal.site);
    for (const auto& [site, bytes] : bytes_by_site())
      shortage.has_slow_attention |= bytes > use.program() / 100 && is_in_attention(sites_[site - 1]);
  }
  return advice_for(shortage, use, gpu);
}

}  // namespace launchcheck
