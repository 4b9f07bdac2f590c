#include "guest/dry/memory/contents.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "guest/dry/memory/arena.hpp"
#include "guest/dry/memory/heap.hpp"
#include "guest/dry/memory/read_back.hpp"
#include "guest/dry/stand_in.hpp"

namespace launchcheck::dry {
namespace {

/// Host data that one process keeps. Small copies have further room, as sizes and indices decide later launches.
constexpr std::size_t kDataBudget = std::size_t{256} << 20;
constexpr std::size_t kSmallCopy = std::size_t{64} << 10;
constexpr std::size_t kSmallCopyBudget = std::size_t{64} << 20;

/// Bytes that are known. A fill repeats its pattern; data is a pattern that is at least as long as the span.
struct Span {
  std::size_t bytes = 0;
  std::shared_ptr<const std::string> pattern;
  std::size_t offset = 0;

  Span from(std::size_t skipped) const { return {bytes - skipped, pattern, (offset + skipped) % pattern->size()}; }
};

struct Contents {
  std::map<const char*, Span> spans;
  std::map<const char*, std::size_t> pooled_buffers;
  std::set<const char*> exposed;          ///< the starts of buffers
  std::set<const char*> exposed_written;  ///< those of them that the host wrote since the last work
  std::size_t data_bytes = 0;
  bool has_results = false;
  bool has_pinned_memory = false;
  bool shares_memory = false;  ///< managed or registered
};

Contents& contents() { return lasting_state<Contents>(); }

bool is_device_only(const void* address) {
  const Allocation* allocation = allocation_holding(address);
  return allocation != nullptr && !allocation->is_host() && !allocation->is_managed();
}

/// As far as a kernel can reach from `pointer`: the pool's buffer if that is known, else the allocation.
std::string_view buffer_around(const char* pointer) {
  if (auto pooled = contents().pooled_buffers.upper_bound(pointer); pooled != contents().pooled_buffers.begin()) {
    if (const auto& [start, bytes] = *--pooled; pointer < start + bytes) return {start, bytes};
  }
  const Allocation* allocation = allocation_holding(pointer);
  if (allocation == nullptr) return {};
  // A stale word in a kernel's arguments may point between the buffers of a pool.
  return allocation->is_pooled ? std::string_view() : std::string_view(allocation->start, allocation->bytes);
}

/// The first span at or after `address`, once any that straddles it is cut in two.
auto split_at(const char* address) {
  auto& spans = contents().spans;
  const auto next = spans.lower_bound(address);
  if (next == spans.begin()) return next;
  auto& [start, span] = *std::prev(next);
  const auto kept = static_cast<std::size_t>(address - start);
  if (kept >= span.bytes) return next;
  const auto rest = spans.emplace_hint(next, address, span.from(kept));
  span.bytes = kept;
  return rest;
}

void forget(const char* start, std::size_t bytes) {
  if (bytes == 0) return;
  const auto first = split_at(start);
  contents().spans.erase(first, split_at(start + bytes));
}

/// What is known of a range, by distance from its start.
std::vector<std::pair<std::size_t, Span>> spans_within(const char* start, std::size_t bytes) {
  std::vector<std::pair<std::size_t, Span>> found;
  auto next = contents().spans.upper_bound(start);
  if (next != contents().spans.begin()) --next;
  for (; next != contents().spans.end() && next->first < start + bytes; ++next) {
    const char* first = std::max(start, next->first);
    const char* end = std::min(start + bytes, next->first + next->second.bytes);
    if (first >= end) continue;
    found.emplace_back(first - start, next->second.from(static_cast<std::size_t>(first - next->first)));
    found.back().second.bytes = static_cast<std::size_t>(end - first);
  }
  return found;
}

void store(const char* at, Span span) {
  const char* buffer = buffer_around(at).data();
  if (contents().exposed.contains(buffer)) contents().exposed_written.insert(buffer);
  contents().spans[at] = std::move(span);
}

void write_out(char* to, const Span& span) {
  const std::string& pattern = *span.pattern;
  if (pattern.size() == 1) {
    std::memset(to, pattern[0], span.bytes);
  } else if (span.offset + span.bytes <= pattern.size()) {
    std::memcpy(to, pattern.data() + span.offset, span.bytes);
  } else {
    for (std::size_t i = 0; i < span.bytes; ++i) to[i] = pattern[(span.offset + i) % pattern.size()];
  }
}

void clear_host_bytes(char* to, std::size_t bytes) {
  const Allocation* allocation = allocation_holding(to);
  if (allocation != nullptr && allocation->origin != Origin::kRegistered) return Arena::clear(to, bytes);
  std::memset(to, 0, bytes);
}

void upload(const char* to, const char* from, std::size_t bytes) {
  forget(to, bytes);
  // A table of addresses lets a kernel write buffers that are not among its arguments.
  for (std::size_t at = 0; bytes <= kSmallCopy && at + sizeof to <= bytes; at += sizeof to) {
    const char* word = nullptr;
    std::memcpy(&word, from + at, sizeof word);
    if (arena_may_hold(word)) expose(word);
  }
  if (contents().data_bytes + bytes > kDataBudget + (bytes <= kSmallCopy ? kSmallCopyBudget : 0)) {
    contents().has_results = true;
    return;
  }
  const auto release = [](const std::string* data) {
    contents().data_bytes -= data->size();
    delete data;
  };
  store(to, {bytes, {new std::string(from, bytes), release}});
  contents().data_bytes += bytes;
}

void download(char* to, const char* from, std::size_t bytes) {
  std::size_t done = 0;
  std::size_t known = 0;
  for (const auto& [distance, span] : spans_within(from, bytes)) {
    clear_host_bytes(to + done, distance - done);
    write_out(to + distance, span);
    done = distance + span.bytes;
    known += span.bytes;
  }
  clear_host_bytes(to + done, bytes - done);
  device_was_read();
  if (known < bytes && contents().has_results) result_was_read();
}

}  // namespace

void move_bytes(char* to, const char* from, std::size_t bytes) {
  if (bytes == 0) return;
  if (is_device_only(from) && is_device_only(to)) {
    const auto spans = spans_within(from, bytes);
    forget(to, bytes);
    for (const auto& [distance, span] : spans) store(to + distance, span);
  } else if (is_device_only(from)) {
    download(to, from, bytes);
  } else if (is_device_only(to)) {
    upload(to, from, bytes);
  } else {
    std::memmove(to, from, bytes);
  }
}

void fill_bytes(char* to, std::size_t bytes, unsigned value, unsigned value_bytes) {
  if (bytes == 0) return;
  const Span span{bytes,
                  std::make_shared<std::string>(reinterpret_cast<const char*>(&value), value == 0 ? 1 : value_bytes)};
  if (is_device_only(to)) {
    forget(to, bytes);
    store(to, span);
  } else {
    value == 0 ? clear_host_bytes(to, bytes) : write_out(to, span);
  }
}

void note_host_visible(bool is_pinned) { (is_pinned ? contents().has_pinned_memory : contents().shares_memory) = true; }

bool device_holds_data() { return !contents().spans.empty() || contents().has_pinned_memory; }

void may_have_written(const void* pointer) {
  if (!device_holds_data() || !arena_may_hold(pointer)) return;
  if (const Allocation* allocation = allocation_holding(pointer); allocation != nullptr && allocation->is_host())
    result_awaits_host();
  const std::string_view buffer = buffer_around(static_cast<const char*>(pointer));
  forget(buffer.data(), buffer.size());
}

void note_device_work() {
  Contents& all = contents();
  all.has_results = true;
  if (all.shares_memory) result_awaits_host();
  if (all.exposed_written.empty()) return;
  for (const char* buffer : std::exchange(all.exposed_written, {})) may_have_written(buffer);
}

void expose(const char* pointer) {
  if (const char* buffer = buffer_around(pointer).data()) {
    contents().exposed.insert(buffer);
    contents().exposed_written.insert(buffer);
  }
}

void begin_buffer(char* start, std::size_t bytes) {
  Allocation* allocation = allocation_holding(start);
  if (allocation == nullptr) return;
  allocation->is_pooled = true;
  end_buffers(start, bytes);
  contents().pooled_buffers[start] = bytes;
}

void end_buffers(const char* start, std::size_t bytes) {
  Contents& all = contents();
  forget(start, bytes);
  const auto erase_from = [&](auto& starts) {
    starts.erase(starts.lower_bound(start), starts.lower_bound(start + bytes));
  };
  erase_from(all.pooled_buffers);
  erase_from(all.exposed);
  erase_from(all.exposed_written);
}

}  // namespace launchcheck::dry
