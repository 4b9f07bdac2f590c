#include "guest/device/budget.hpp"

#include <algorithm>

#include "guest/device/arena.hpp"

namespace launchcheck::dry {
namespace {

/// More than any address space holds, and small enough to be summed.
constexpr std::size_t kMostBytes = std::size_t{1} << 56;
/// Smaller allocations share pages, and are too many to be traced to their lines.
constexpr std::size_t kLargestPacked = Budget::kPage / 2;
constexpr std::size_t kPoolChunk = std::size_t{32} << 20;

std::int64_t as_count(std::size_t bytes) { return static_cast<std::int64_t>(std::min(bytes, kMostBytes)); }
std::int64_t whole_pages(std::int64_t bytes, std::int64_t page) { return (bytes + page - 1) / page * page; }

/// The device-side assert, printf and malloc take 92 of the 619 MiB on an H100, once a loaded kernel uses one.
std::size_t runtime_code_bytes(const protocol::EmulatedGpu& kind) { return kind.context * 92 / 619; }

}  // namespace

Budget::Budget(const protocol::EmulatedGpu& kind, Contexts& contexts, Judge& judge)
    : kind_(kind), contexts_(contexts), judge_(judge), accounts_(judge.memory_ledger()) {}

std::size_t Budget::held_on(std::size_t machine_gpu) {
  accounts_.release_ended(machine_gpu);
  return std::min(static_cast<std::size_t>(accounts_.gpu(machine_gpu).held()), kind_.memory);
}

Status Budget::open(const Context& context) {
  // A green context lives in the primary one.
  const Context* owner = context.sms != 0 ? &contexts_.primary(context.gpu) : &context;
  if (!footprints_.contains(owner)) {
    const std::size_t code = runtime_code_bytes(kind_);
    if (const Status error = keep(owner, {kind_.context - code, kind_.memory_doubt + code})) return error;
  }
  last_opened_ = &context;
  return kOk;
}

void Budget::close(const Context* context) {
  const std::size_t gpu = contexts_.machine_number(contexts_.gpu_number());
  for (auto next = footprints_.begin(); next != footprints_.end();) {
    const auto& [owner, footprint] = *next++;
    if (context != nullptr ? footprint.context == context : footprint.charge.holding->gpu == gpu) let_go(owner);
  }
  last_opened_ = nullptr;
}

void Budget::add_doubt(std::size_t machine_gpu, std::int64_t bytes) {
  if (bytes != 0) accounts_.add(accounts_.holding(machine_gpu, MemoryRole::kDoubt), bytes);
}

/// Adds the bytes first, so that two processes cannot both take the last ones.
bool Budget::has_room(Holding& holding, std::int64_t bytes, const void* destination, std::size_t asked, bool quietly) {
  protocol::GpuAccount& account = accounts_.gpu(holding.gpu);
  const auto excess = [&] { return account.held() - as_count(kind_.memory); };
  accounts_.add(holding, bytes);
  if (bytes > 0 && excess() > 0) accounts_.release_ended(holding.gpu);
  const std::int64_t missing = excess();
  if (bytes <= 0 || missing <= 0) return true;
  accounts_.add(holding, -bytes);
  if (quietly) return false;

  const std::int64_t idle = accounts_.holding(holding.gpu, MemoryRole::kIdle).bytes;
  const bool is_retry = std::exchange(refused_bytes_, asked) == asked;
  const auto may_be_smaller = [&](const Estimate& size) { return as_count(size.less) >= missing; };
  const protocol::OutOfMemory shortage{.bytes = asked,
                                       .bytes_in_use = static_cast<std::uint64_t>(account.held()),
                                       .bytes_cached = static_cast<std::uint64_t>(account.held() - account.needed()),
                                       .is_retry = is_retry,
                                       .is_mapped = maps_tensors_,
                                       .is_within_doubt = std::ranges::any_of(expected_, may_be_smaller)};
  if (judge_.memory_refused(destination, shortage) && bytes < as_count(kMostBytes)) {
    accounts_.add(holding, bytes);
    return true;
  }
  // A program that survives this would have survived a refusal a little earlier too.
  if (idle == 0 || is_retry) account.tightest = 0;
  return false;
}

std::optional<Estimate> Budget::take_expected(std::size_t bytes) {
  const auto found = std::ranges::find_if(expected_, [&](const Estimate& size) {
    return size.bytes >= kLargestPacked && bytes >= size.bytes && bytes - size.bytes < kPage;
  });
  if (found == expected_.end()) return std::nullopt;
  const Estimate size = *found;
  expected_.erase(found);
  add_doubt(expected_on_, -as_count(size.more));
  return size;
}

Holding& Budget::holding_for(std::size_t machine_gpu, std::size_t bytes) {
  largest_buffer_ = std::max(largest_buffer_, std::min(bytes, kind_.memory));
  return accounts_.holding(machine_gpu, MemoryRole::kProgram, bytes > kLargestPacked ? judge_.call_site(bytes) : 0);
}

Status Budget::take(Charge& charge, int gpu, std::size_t bytes, Layout layout, const void* destination) {
  if (const Status error = open_context()) return error;
  const std::size_t number = contexts_.machine_number(gpu);
  const std::size_t rounded = padded_to(Arena::kAlignment, std::min(bytes, kMostBytes));
  Charge wanted{.bytes = as_count(padded_to(kPage, rounded))};
  std::int64_t growth = wanted.bytes;
  if (layout == Layout::kPool || bytes <= kLargestPacked) {
    // An allocation never lies across two pages, so it also costs its share of what is left at a page's end.
    wanted.bytes = as_count(layout == Layout::kPool ? rounded : kPage / (kPage / rounded));
    wanted.page = as_count(layout == Layout::kPool ? kPoolChunk : kPage);
    wanted.packed = &packed_[{gpu, layout}];
  }
  const bool has_site = wanted.packed == nullptr && !(layout == Layout::kMapped && maps_tensors_);
  Holding& holding = has_site ? holding_for(number, bytes) : accounts_.holding(number, MemoryRole::kProgram);
  if (wanted.packed != nullptr)
    growth = whole_pages(*wanted.packed + wanted.bytes, wanted.page) - whole_pages(*wanted.packed, wanted.page);
  const bool was_refused_before = refused_bytes_ > bytes;
  if (!has_room(holding, growth, destination, bytes, false)) return kNoMemory;
  if (wanted.packed != nullptr) {
    // Other threads may have changed the sum while the judge heard of a refusal.
    const std::int64_t before = whole_pages(*wanted.packed, wanted.page);
    accounts_.add(holding, whole_pages(*wanted.packed += wanted.bytes, wanted.page) - before - growth);
  }
  wanted.holding = &holding;
  if (const auto workspace = wanted.packed == nullptr ? take_expected(bytes) : std::nullopt) {
    wanted.holding = &accounts_.holding(number, MemoryRole::kWorkspace);
    accounts_.move(holding, *wanted.holding, wanted.bytes);
    add_doubt(number, wanted.doubt = as_count(workspace->more));
  }
  charge = wanted;
  // One tensor may need many pages, and its request lasts until it has them all.
  if (layout == Layout::kMapped) fresh_pages_.insert(&charge);
  if (layout != Layout::kMapped) refused_bytes_ = 0;
  accounts_.note_change(number);
  // A program that asks for less until it gets it would get a little less on a GPU that has less.
  if (was_refused_before) accounts_.gpu(number).tightest = 0;
  judge_.memory_granted(destination, bytes);
  return kOk;
}

void Budget::give_back(Charge& charge) {
  if (charge.holding == nullptr) return;
  std::int64_t bytes = charge.bytes;
  if (charge.packed != nullptr) {
    const std::int64_t before = whole_pages(*charge.packed, charge.page);
    bytes = before - whole_pages(*charge.packed -= charge.bytes, charge.page);
  }
  accounts_.add(*charge.holding, -bytes);
  add_doubt(charge.holding->gpu, -charge.doubt);
  fresh_pages_.erase(&charge);
  if (bytes != 0) accounts_.note_sample(charge.holding->gpu);
  charge = {};
}

Status Budget::keep(const void* owner, Estimate size, MemoryRole role, bool quietly) {
  Holding& holding = accounts_.holding(contexts_.machine_number(contexts_.gpu_number()), role);
  Charge old;
  if (const auto known = footprints_.find(owner); known != footprints_.end()) old = known->second.charge;
  if (old.holding != nullptr && old.holding != &holding) {
    let_go(owner);
    old = {};
  }
  const std::int64_t bytes = as_count(size.bytes);
  if (!has_room(holding, bytes - old.bytes, owner, size.bytes, quietly)) return kNoMemory;
  // Another thread may have set it while the judge heard of a refusal.
  Footprint& footprint = footprints_[owner];
  accounts_.add(holding, old.bytes - footprint.charge.bytes);
  add_doubt(holding.gpu, as_count(size.more) - footprint.charge.doubt);
  footprint = {{&holding, bytes, as_count(size.more)}, contexts_.current()};
  accounts_.note_change(holding.gpu);
  if (!quietly) judge_.memory_granted(owner, size.bytes);
  return kOk;
}

Status Budget::keep(const void* owner, std::string_view part) {
  if (const Status error = open_context()) return error;
  const auto found = std::ranges::find(kind_.footprints, part, &protocol::Footprint::part);
  return found != kind_.footprints.end() ? keep(owner, {found->bytes, found->doubt}) : kOk;
}

void Budget::let_go(const void* owner) {
  if (auto entry = footprints_.extract(owner)) give_back(entry.mapped().charge);
}

void Budget::expect(std::initializer_list<Estimate> workspaces) {
  forget_expected();
  expected_ = workspaces;
  expected_on_ = contexts_.machine_number(contexts_.gpu_number());
  for (const Estimate& size : expected_) add_doubt(expected_on_, as_count(size.more));
  accounts_.note_change(expected_on_);
}

void Budget::forget_expected() {
  for (const Estimate& size : expected_) add_doubt(expected_on_, -as_count(size.more));
  expected_.clear();
}

void Budget::begin_tensor(Charge* segment, int gpu, const char* start, std::size_t bytes) {
  if (segment != nullptr && (segment->holding == nullptr || segment->packed != nullptr)) return;
  const std::size_t number = contexts_.machine_number(gpu);
  // Nearly every file of PyTorch's kernels has an assert.
  if (gpu == contexts_.gpu_number() && gpus_with_tensors_.insert(gpu).second)
    keep(&contexts_.primary(gpu), {kind_.context, kind_.memory_doubt}, MemoryRole::kContext, true);

  Holding& idle = accounts_.holding(number, MemoryRole::kIdle);
  Holding& cached = segment != nullptr ? accounts_.holding(number, MemoryRole::kCached) : idle;
  const bool is_fresh = segment != nullptr && segment->holding != &idle && segment->holding != &cached;
  Charge tensor{.bytes = as_count(bytes)};
  if (const auto workspace = take_expected(bytes)) {
    tensor.holding = &accounts_.holding(number, MemoryRole::kWorkspace);
    add_doubt(number, tensor.doubt = as_count(workspace->more));
  } else if (is_fresh) {
    tensor.holding = segment->holding;
    tensor.doubt = std::exchange(segment->doubt, 0);
  } else {
    tensor.holding = &holding_for(number, bytes);
  }
  maps_tensors_ |= segment == nullptr;
  refused_bytes_ = 0;
  for (Charge* pages : segment == nullptr ? std::exchange(fresh_pages_, {}) : std::set{segment}) {
    if (pages->holding->gpu == idle.gpu) accounts_.move(*std::exchange(pages->holding, &cached), cached, pages->bytes);
  }
  if (segment != nullptr) segment->tensor_bytes += tensor.bytes;
  accounts_.move(cached, *tensor.holding, tensor.bytes);
  tensors_[start] = tensor;
  accounts_.note_change(number);
}

void Budget::end_tensors(Charge* segment, const char* start, std::size_t bytes) {
  for (auto next = tensors_.lower_bound(start); next != tensors_.end() && next->first < start + bytes;) {
    const Charge tensor = next->second;
    next = tensors_.erase(next);
    const std::size_t number = tensor.holding->gpu;
    Holding& idle = accounts_.holding(number, MemoryRole::kIdle);
    accounts_.move(*tensor.holding, segment != nullptr ? *segment->holding : idle, tensor.bytes);
    add_doubt(number, -tensor.doubt);
    if (segment != nullptr && (segment->tensor_bytes -= tensor.bytes) == 0)
      accounts_.move(*std::exchange(segment->holding, &idle), idle, segment->bytes);
    accounts_.note_sample(number);
  }
}

}  // namespace launchcheck::dry
