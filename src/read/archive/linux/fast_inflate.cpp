#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <atomic>
#include <future>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/platform.hpp"
#include "read/archive/zip_directory.hpp"

namespace launchcheck {
namespace {

/// Distributions have no static ISA-L, so an installation holds a copy of the shared one.
template <typename Function>
Function* isal_function(const char* name) {
  static void* const library = [] {
    void* own = platform::load_library("$ORIGIN/../libexec/launchcheck/libisal.so.2");
    return own != nullptr ? own : platform::load_library("libisal.so.2");
  }();
  return library != nullptr ? reinterpret_cast<Function*>(platform::find_function(library, name)) : nullptr;
}

class Inflater {
 public:
  explicit Inflater(DeflatedMember member) : member_(std::move(member)) {
    isal_function<decltype(isal_inflate_init)>("isal_inflate_init")(&state_);
    state_.crc_flag = ISAL_GZIP_NO_HDR;  // which only computes the CRC
    ++at_work_;
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { --at_work_; }

  /// Where a core is idle, another thread inflates the next piece while the caller writes this one.
  std::string_view next() {
    const std::string_view piece = ahead_.valid() ? ahead_.get() : inflate_piece();
    if (!piece.empty() && at_work_ < thread_count())
      ahead_ = std::async(std::launch::async, [this] { return inflate_piece(); });
    return piece;
  }

 private:
  std::string_view inflate_piece() {
    constexpr std::uint32_t kPiece = 4 << 20;
    constexpr std::uint64_t kBlock = 256 << 10;
    char* const piece = outputs_[++pieces_ % 2].reserve(kPiece);
    state_.next_out = reinterpret_cast<std::uint8_t*>(piece);
    state_.avail_out = kPiece;
    while (state_.avail_out > 0 && state_.block_state != ISAL_BLOCK_FINISH) {
      if (state_.avail_in == 0) {
        const auto block =
            member_.stream.read(read_, std::min(kBlock, member_.stream.size() - read_), "a block", input_);
        read_ += block.size();
        state_.next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(block.text().data()));
        state_.avail_in = static_cast<std::uint32_t>(block.size());
      }
      const auto before = std::pair(state_.avail_in, state_.avail_out);
      const bool is_sound = inflate_(&state_) == ISAL_DECOMP_OK;
      const bool is_finished = state_.block_state == ISAL_BLOCK_FINISH;
      if (!is_sound || (!is_finished && before == std::pair(state_.avail_in, state_.avail_out)))
        fail("damaged: its deflated data cannot be unpacked");
      if (is_finished && state_.crc != member_.crc) fail("damaged: it unpacks to bytes with a bad crc");
    }
    return {piece, kPiece - state_.avail_out};
  }

  static inline std::atomic<std::size_t> at_work_ = 0;
  decltype(isal_inflate)* inflate_ = isal_function<decltype(isal_inflate)>("isal_inflate");
  DeflatedMember member_;
  inflate_state state_{};
  std::uint64_t read_ = 0;
  std::uint64_t pieces_ = 0;
  Buffer input_;
  Buffer outputs_[2];
  std::future<std::string_view> ahead_;  ///< last, so that it has ended before the rest goes
};

}  // namespace

bool has_fast_inflater() { return isal_function<decltype(isal_inflate)>("isal_inflate") != nullptr; }

Pieces fast_inflater(const DeflatedMember& member) {
  return [inflater = std::make_shared<Inflater>(member)] { return inflater->next(); };
}

}  // namespace launchcheck
