#include "guest/device/contents.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <set>
#include <vector>

namespace launchcheck::dry {

/// As far as a kernel can reach from `pointer`: the pool's buffer if that is known, else the allocation.
std::string_view Contents::buffer_around(const char* pointer) {
  if (auto pooled = buffers_.upper_bound(pointer); pooled != buffers_.begin()) {
    if (const auto& [start, buffer] = *--pooled; pointer < start + buffer.bytes) return {start, buffer.bytes};
  }
  const Allocation* allocation = space_.holding(pointer);
  if (allocation == nullptr) return {};
  // A stale word in a kernel's arguments may point between the buffers of a pool.
  return allocation->is_subdivided ? std::string_view() : std::string_view(allocation->start, allocation->bytes);
}

/// The first span at or after `address`, once any that straddles it is cut in two.
Contents::Spans::iterator Contents::split_at(const char* address) {
  const auto next = spans_.lower_bound(address);
  if (next == spans_.begin()) return next;
  auto& [start, span] = *std::prev(next);
  const auto kept = static_cast<std::size_t>(address - start);
  if (kept >= span.bytes) return next;
  const auto rest = spans_.emplace_hint(next, address, span.from(kept));
  span.bytes = kept;
  return rest;
}

void Contents::forget(const char* start, std::size_t bytes) {
  if (bytes == 0) return;
  const auto first = split_at(start);
  spans_.erase(first, split_at(start + bytes));
}

/// What is known of a range, by distance from its start.
std::vector<std::pair<std::size_t, Contents::Span>> Contents::spans_within(const char* start, std::size_t bytes) {
  std::vector<std::pair<std::size_t, Span>> found;
  auto next = spans_.upper_bound(start);
  if (next != spans_.begin()) --next;
  for (; next != spans_.end() && next->first < start + bytes; ++next) {
    const char* first = std::max(start, next->first);
    const char* end = std::min(start + bytes, next->first + next->second.bytes);
    if (first >= end) continue;
    found.emplace_back(first - start, next->second.from(static_cast<std::size_t>(first - next->first)));
    found.back().second.bytes = static_cast<std::size_t>(end - first);
  }
  return found;
}

void Contents::store(const char* at, Span span) {
  const char* buffer = buffer_around(at).data();
  if (exposed_.contains(buffer)) exposed_written_.insert(buffer);
  spans_[at] = std::move(span);
}

void Contents::Span::write_to(char* to) const {
  const std::string& text = *pattern;
  if (text.size() == 1) {
    std::memset(to, text[0], bytes);
  } else if (offset + bytes <= text.size()) {
    std::memcpy(to, text.data() + offset, bytes);
  } else {
    const std::size_t period = std::min(bytes, text.size());
    for (std::size_t i = 0; i < period; ++i) to[i] = text[(offset + i) % text.size()];
    for (std::size_t done = period; done < bytes; done *= 2) std::memcpy(to + done, to, std::min(done, bytes - done));
  }
}

void Contents::clear_host_bytes(char* to, std::size_t bytes) {
  const Allocation* allocation = space_.holding(to);
  if (allocation != nullptr && allocation->origin != Origin::kRegistered) return Arena::clear(to, bytes);
  std::memset(to, 0, bytes);
}

void Contents::upload(const char* to, const char* from, std::size_t bytes) {
  forget(to, bytes);
  // A table of addresses lets a kernel write buffers that are not among its arguments.
  for (std::size_t at = 0; bytes <= kSmallCopy && at + sizeof to <= bytes; at += sizeof to) {
    const char* word = nullptr;
    std::memcpy(&word, from + at, sizeof word);
    if (space_.may_hold(word)) expose(word);
  }
  if (data_bytes_ + bytes >
      (bytes <= kSmallCopy ? result_budget_ + kSmallCopyBudget : std::max(kDataBudget, result_budget_ / 4 * 3))) {
    has_results_ = true;
    return;
  }
  store(to, data_span(bytes, {from, bytes}));
}

Contents::Span Contents::data_span(std::size_t bytes, std::string_view value) {
  const auto release = [this](const std::string* data) {
    data_bytes_ -= data->size();
    delete data;
  };
  data_bytes_ += value.size();
  return {bytes, {new std::string(value), release}};
}

void Contents::note_uncomputed_read() {
  reads_.any = true;
  (current_operation != nullptr ? current_operation->has_read_uncomputed : reads_.uncomputed) = true;
}

void Contents::download(char* to, const char* from, std::size_t bytes) {
  std::size_t done = 0;
  std::size_t known = 0;
  for (const auto& [distance, span] : spans_within(from, bytes)) {
    clear_host_bytes(to + done, distance - done);
    span.write_to(to + distance);
    done = distance + span.bytes;
    known += span.is_guess ? 0 : span.bytes;
  }
  clear_host_bytes(to + done, bytes - done);
  reads_.any = true;
  if (known == bytes || !has_results_) return;
  if (current_operation == nullptr || !current_operation->count || bytes > sizeof(std::int64_t))
    return note_uncomputed_read();
  std::memcpy(to, &*current_operation->count, bytes);
}

void Contents::copy(char* to, const char* from, std::size_t bytes) {
  if (bytes == 0) return;
  if (space_.is_device_only(from) && space_.is_device_only(to)) {
    const auto spans = spans_within(from, bytes);
    forget(to, bytes);
    for (const auto& [distance, span] : spans) store(to + distance, span);
  } else if (space_.is_device_only(from)) {
    download(to, from, bytes);
  } else if (space_.is_device_only(to)) {
    upload(to, from, bytes);
  } else {
    std::memmove(to, from, bytes);
  }
}

void Contents::fill(char* to, std::size_t bytes, unsigned value, unsigned value_bytes) {
  if (bytes == 0) return;
  const Span span{bytes,
                  std::make_shared<std::string>(reinterpret_cast<const char*>(&value), value == 0 ? 1 : value_bytes)};
  if (space_.is_device_only(to)) {
    forget(to, bytes);
    store(to, span);
  } else {
    value == 0 ? clear_host_bytes(to, bytes) : span.write_to(to);
  }
}

bool Contents::is_input_of_operation(const char* buffer) const {
  const auto found = current_operation != nullptr ? buffers_.find(buffer) : buffers_.end();
  return found != buffers_.end() && found->second.number < current_operation->first_own_buffer;
}

void Contents::overwrite(const void* pointer) {
  if (!holds_data() || !space_.may_hold(pointer)) return;
  if (const Allocation* allocation = space_.holding(pointer)) has_result_for_host_ |= allocation->is_host();
  const std::string_view buffer = buffer_around(static_cast<const char*>(pointer));
  if (!is_input_of_operation(buffer.data())) forget(buffer.data(), buffer.size());
}

void Contents::note_device_work() {
  if (current_operation != nullptr) current_operation->has_launched = true;
  has_results_ = true;
  has_result_for_host_ |= shares_memory_;
  if (exposed_written_.empty()) return;
  for (const char* buffer : std::exchange(exposed_written_, {})) overwrite(buffer);
}

void Contents::expose(const char* pointer) {
  if (const char* buffer = buffer_around(pointer).data()) {
    exposed_.insert(buffer);
    exposed_written_.insert(buffer);
  }
}

void Contents::begin_buffer(char* start, std::size_t bytes) {
  Allocation* allocation = space_.holding(start);
  if (allocation == nullptr) return;
  allocation->is_subdivided = true;
  end_buffers(start, bytes);
  buffers_[start] = {bytes, ++buffers_begun_};
}

void Contents::end_buffers(const char* start, std::size_t bytes) {
  forget(start, bytes);
  const auto erase_from = [&](auto& starts) {
    starts.erase(starts.lower_bound(start), starts.lower_bound(start + bytes));
  };
  erase_from(buffers_);
  erase_from(exposed_);
  erase_from(exposed_written_);
}

Contents::Truth Contents::Snapshot::truth() const {
  return is_true(0, bytes) ? Truth::kTrue : spans.empty() ? Truth::kUnknown : Truth::kGuessed;
}

bool Contents::Snapshot::is_true(std::size_t distance, std::size_t count) const {
  const std::size_t end = distance + count;
  auto next = std::ranges::partition_point(
      spans, [&](const auto& entry) { return entry.first + entry.second.bytes <= distance; });
  for (; distance < end && next != spans.end() && next->first <= distance && !next->second.is_guess; ++next)
    distance = next->first + next->second.bytes;
  return distance >= end;
}

bool Contents::Snapshot::repeats(std::size_t element_bytes) const {
  if (spans.empty() || bytes <= element_bytes) return true;
  const Span& first = spans.front().second;
  return first.bytes == bytes && element_bytes % first.pattern->size() == 0;
}

const char* Contents::Snapshot::data() const {
  if (spans.empty()) return nullptr;
  const Span& first = spans.front().second;
  return first.bytes == bytes && first.offset + bytes <= first.pattern->size() ? first.pattern->data() + first.offset
                                                                               : nullptr;
}

void Contents::Snapshot::write_to(char* to, std::size_t count) const {
  std::size_t done = 0;
  for (auto [distance, span] : spans) {
    if (distance >= count) break;
    span.bytes = std::min(span.bytes, count - distance);
    std::memset(to + done, 0, distance - done);
    span.write_to(to + distance);
    done = distance + span.bytes;
  }
  std::memset(to + done, 0, count - done);
}

std::size_t Contents::room_for_results() const {
  // Bookkeeping must go on when a model's weights and activations have taken all the rest.
  constexpr std::size_t kBookkeeping = 16 * kSmallCopy;
  if (data_bytes_ >= result_budget_ + kSmallCopyBudget) return 0;
  return std::max(result_budget_ - std::min(result_budget_, data_bytes_), kBookkeeping);
}

bool Contents::store_result(const char* start, std::size_t bytes, std::string_view value, Truth truth) {
  has_results_ = true;
  forget(start, bytes);
  if (truth == Truth::kUnknown || value.empty() || value.size() > room_for_results() || !space_.is_device_only(start))
    return false;
  Span span = data_span(bytes, value);
  span.is_guess = truth != Truth::kTrue;
  store(start, std::move(span));
  return true;
}

void Contents::doubt(const char* start, std::size_t bytes) {
  const auto first = split_at(start);
  std::for_each(first, split_at(start + bytes), [](auto& entry) { entry.second.is_guess = true; });
}

}  // namespace launchcheck::dry
