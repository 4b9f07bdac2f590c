#pragma once

// The record of what device memory holds.
//
// A dry run may allocate 80 GB on a laptop, so device addresses are backed by no bytes. Instead this keeps spans of
// known bytes: data that the host copied in, up to a budget, and fills, which cost nothing at any size. A copy within
// the device shares its source's spans. A byte outside every span stands for a result that nobody computed. It reads as
// zero, and the read is reported, since what the program does next may differ from a real run.
//
// No kernel runs, so work on the device only removes spans: those of each buffer that it may have written. A buffer is
// an allocation, or a piece of one where the program's own allocator tells the bounds, as PyTorch's does. The glue to a
// framework may then compute the result and store it. One that it computes from bytes that are not all true is a guess.
// A guess reads as it stands, and that read is reported too.
//
// Managed and page-locked memory are real host memory, and have no spans.

#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "guest/device/address_space.hpp"
#include "guest/device/operation.hpp"

namespace launchcheck::dry {

class Contents {
  struct Span;

 public:
  explicit Contents(AddressSpace& space) : space_(space) {}

  /// Either end may be device or host memory.
  void copy(char* to, const char* from, std::size_t bytes);
  /// `value` has 1, 2 or 4 bytes.
  void fill(char* to, std::size_t bytes, unsigned value, unsigned value_bytes = 1);

  /// What the host has read from the device.
  struct Reads {
    bool any = false;
    bool uncomputed = false;  ///< a made-up value: zeros for a result, or a time
  };
  /// Those since the last call.
  Reads take_reads() { return std::exchange(reads_, {}); }
  void note_uncomputed_read();
  /// The host reads what work wrote to managed or page-locked memory with no call, once it has waited for the device.
  void host_has_waited() {
    if (std::exchange(has_result_for_host_, false)) note_uncomputed_read();
  }
  /// Page-locked memory counts as written when it is an argument. Managed and registered memory often hold pointers to
  /// more of themselves, so they count as written by any work.
  void note_host_visible(bool is_pinned) { (is_pinned ? has_pinned_memory_ : shares_memory_) = true; }

  /// Forgets what the buffer around `pointer` held. Harmless for a value that is no device address.
  void overwrite(const void* pointer);
  /// A kernel or a library has worked, and may have written through any address that is stored on the device.
  void note_device_work();
  /// True while there is anything that those two could change.
  bool holds_data() const { return !spans_.empty() || has_pinned_memory_; }
  /// Any later work may write this buffer, although it is no argument.
  void expose(const char* pointer);

  /// The program's own allocator has cut this buffer from a larger allocation.
  void begin_buffer(char* start, std::size_t bytes);
  /// The range is freed, to CUDA or to such an allocator.
  void end_buffers(const char* start, std::size_t bytes);

  enum class Truth : int { kUnknown, kGuessed, kTrue };
  /// A range as it was. It shares the bytes, so it costs nothing to take.
  struct Snapshot {
    std::size_t bytes = 0;
    std::vector<std::pair<std::size_t, Span>> spans;  ///< by their distance from its start

    Truth truth() const;
    bool is_true(std::size_t distance, std::size_t count) const;
    /// Whether all of its elements of that size are the same, as far as that is plain.
    bool repeats(std::size_t element_bytes) const;
    /// Null unless its bytes lie in one piece.
    const char* data() const;
    /// The first `count` bytes.
    void write_to(char* to, std::size_t count) const;
  };
  Snapshot snapshot(const char* start, std::size_t bytes) { return {bytes, spans_within(start, bytes)}; }
  /// The range repeats `value`. False if there is no room for it, and the range is then unknown.
  bool store_result(const char* start, std::size_t bytes, std::string_view value, Truth truth);
  /// What the range holds is at best a guess, as when other ranks would have added to it.
  void doubt(const char* start, std::size_t bytes);
  /// Raises the budget for data, of which results may use all and the host's copies three quarters.
  void make_room(std::size_t bytes) { result_budget_ = std::max(result_budget_, bytes); }
  std::size_t room_for_results() const;
  std::uint64_t next_buffer() const { return buffers_begun_ + 1; }

 private:
  struct Buffer {
    std::size_t bytes;
    std::uint64_t number;
  };
  /// A fill repeats its pattern; data is a pattern that is at least as long as the span.
  struct Span {
    std::size_t bytes = 0;
    std::shared_ptr<const std::string> pattern;
    std::size_t offset = 0;
    bool is_guess = false;

    Span from(std::size_t skipped) const {
      return {bytes - skipped, pattern, (offset + skipped) % pattern->size(), is_guess};
    }
    void write_to(char* to) const;
  };
  using Spans = std::map<const char*, Span>;

  std::string_view buffer_around(const char* pointer);
  Spans::iterator split_at(const char* address);
  void forget(const char* start, std::size_t bytes);
  std::vector<std::pair<std::size_t, Span>> spans_within(const char* start, std::size_t bytes);
  void store(const char* at, Span span);
  Span data_span(std::size_t bytes, std::string_view value);
  bool is_input_of_operation(const char* buffer) const;
  void clear_host_bytes(char* to, std::size_t bytes);
  void upload(const char* to, const char* from, std::size_t bytes);
  void download(char* to, const char* from, std::size_t bytes);

  /// Host data that one process keeps. Small copies have further room, as sizes and indices decide later launches.
  static constexpr std::size_t kDataBudget = std::size_t{256} << 20;
  static constexpr std::size_t kSmallCopy = std::size_t{64} << 10;
  static constexpr std::size_t kSmallCopyBudget = std::size_t{64} << 20;

  AddressSpace& space_;
  std::size_t data_bytes_ = 0;
  Spans spans_;
  std::size_t result_budget_ = kDataBudget;
  std::uint64_t buffers_begun_ = 0;
  std::map<const char*, Buffer> buffers_;  ///< the pieces of subdivided allocations
  std::set<const char*> exposed_;          ///< the starts of buffers
  std::set<const char*> exposed_written_;  ///< those of them that the host wrote since the last work
  bool has_results_ = false;
  bool has_pinned_memory_ = false;
  bool shares_memory_ = false;
  bool has_result_for_host_ = false;
  Reads reads_;
};

}  // namespace launchcheck::dry
