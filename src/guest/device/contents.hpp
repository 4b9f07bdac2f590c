#pragma once

// The record of what device memory holds.
//
// A dry run may allocate 80 GB on a laptop, so device addresses are backed by no bytes. Instead this keeps spans of
// known bytes: data that the host copied in, up to a budget, and fills, which cost nothing at any size. A copy within
// the device shares its source's spans. A byte outside every span stands for a result that nobody computed. It reads as
// zero, and the read is reported, since what the program does next may differ from a real run.
//
// No kernel runs, so work on the device only removes spans: those of each buffer that it may have written. A buffer is
// an allocation, or a piece of one where the program's own allocator tells the bounds, as PyTorch's does. Whatever can
// compute a result puts it here, in place of overwrite().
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

namespace launchcheck::dry {

class Contents {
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
  void note_uncomputed_read() { reads_ = {true, true}; }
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

 private:
  /// A fill repeats its pattern; data is a pattern that is at least as long as the span.
  struct Span {
    std::size_t bytes = 0;
    std::shared_ptr<const std::string> pattern;
    std::size_t offset = 0;

    Span from(std::size_t skipped) const { return {bytes - skipped, pattern, (offset + skipped) % pattern->size()}; }
    void write_to(char* to) const;
  };
  using Spans = std::map<const char*, Span>;

  std::string_view buffer_around(const char* pointer);
  Spans::iterator split_at(const char* address);
  void forget(const char* start, std::size_t bytes);
  std::vector<std::pair<std::size_t, Span>> spans_within(const char* start, std::size_t bytes);
  void store(const char* at, Span span);
  void clear_host_bytes(char* to, std::size_t bytes);
  void upload(const char* to, const char* from, std::size_t bytes);
  void download(char* to, const char* from, std::size_t bytes);

  AddressSpace& space_;
  std::size_t data_bytes_ = 0;
  Spans spans_;
  std::map<const char*, std::size_t> buffers_;  ///< the pieces of subdivided allocations
  std::set<const char*> exposed_;               ///< the starts of buffers
  std::set<const char*> exposed_written_;       ///< those of them that the host wrote since the last work
  bool has_results_ = false;
  bool has_pinned_memory_ = false;
  bool shares_memory_ = false;
  bool has_result_for_host_ = false;
  Reads reads_;
};

}  // namespace launchcheck::dry
