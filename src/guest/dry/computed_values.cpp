// What guest/pytorch/ calls, to read and store the values of tensors. Its guest.py declares the same functions.

#include <algorithm>
#include <array>
#include <vector>

#include "guest/common/channel.hpp"
#include "guest/fronts/shared/process.hpp"

namespace launchcheck::dry {
namespace {

struct ComputedOperation : Operation {
  std::vector<Contents::Snapshot> snapshots;
};

ComputedOperation& operation() { return *static_cast<ComputedOperation*>(current_operation); }

struct Reading {
  Contents::Truth truth;
  bool is_uniform;
  const void* data;
  std::size_t number;
  char element[16];
};

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

/// False while a graph is being captured. Otherwise launchcheck_leave_operator() must follow.
bool launchcheck_enter_operator() {
  const CallScope scope;
  if (streams().has_open_capture()) return false;
  current_operation = new ComputedOperation{{current_operation, memory().contents.next_buffer()}};
  return true;
}

/// For an operator whose schema could not be followed.
void launchcheck_unprotect_inputs() { operation().first_own_buffer = 0; }

void launchcheck_expect_count(std::int64_t count, bool is_true) {
  const CallScope scope;
  // An operator that was computed may size its result by a mask that was not.
  for (const Operation* outer = operation().outer; outer != nullptr && !is_true; outer = outer->outer) {
    is_true = outer->count_is_true && outer->count <= count;
    if (is_true) count = outer->count.value_or(count);
  }
  operation().count = count;
  operation().count_is_true = is_true;
  if (!is_true) report_guessed_shape();
}

bool launchcheck_operator_has_launched() { return operation().has_launched; }

void launchcheck_leave_operator(bool is_computed) {
  const CallScope scope;
  const std::unique_ptr<ComputedOperation> left(&operation());
  current_operation = left->outer;
  if (!left->has_read_uncomputed || is_computed) return;
  memory().contents.note_uncomputed_read();
  end_call("", kOk, 0);
}

void launchcheck_look(const char* start, std::size_t bytes, std::size_t element_bytes, Reading* reading) {
  const CallScope scope;
  const Contents::Snapshot& snapshot = operation().snapshots.emplace_back(memory().contents.snapshot(start, bytes));
  *reading = {snapshot.truth(), snapshot.repeats(element_bytes), snapshot.data(), operation().snapshots.size() - 1};
  if (reading->is_uniform)
    snapshot.write_to(reading->element, std::min({bytes, element_bytes, sizeof reading->element}));
}

/// For a view with gaps, whose pieces start at these distances.
bool launchcheck_pieces_are_true(std::size_t number, const std::size_t* distances, std::size_t count,
                                 std::size_t piece_bytes) {
  const Contents::Snapshot& snapshot = operation().snapshots.at(number);
  return std::all_of(distances, distances + count, [&](std::size_t at) { return snapshot.is_true(at, piece_bytes); });
}

void launchcheck_fetch(std::size_t number, char* to) {
  const Contents::Snapshot& snapshot = operation().snapshots.at(number);
  snapshot.write_to(to, snapshot.bytes);
}

/// The range repeats the `value_bytes` at `value`. False if there is no room for them, and the range is then unknown.
bool launchcheck_store(const char* start, std::size_t bytes, const char* value, std::size_t value_bytes,
                       Contents::Truth truth) {
  const CallScope scope;
  bool is_stored = false;
  guest::isolated([&] { is_stored = memory().contents.store_result(start, bytes, {value, value_bytes}, truth); });
  return is_stored;
}

/// Blocks of Philox4x32-10 (Salmon and others, 2011), with the counters that cuRAND gives the threads of a grid.
/// `words` is indexed by round, word and thread.
void launchcheck_philox(std::uint64_t seed, std::uint64_t first_block, std::size_t threads, std::size_t rounds,
                        std::uint32_t* words) {
  using Word = std::uint32_t;
  for (std::uint64_t block = first_block; block < first_block + rounds; ++block, words += 4 * threads) {
    for (std::size_t thread = 0; thread < threads; ++thread) {
      std::array<Word, 4> state{Word(block), Word(block >> 32), Word(thread), 0};
      for (Word step = 0; step < 10; ++step) {
        const std::uint64_t left = std::uint64_t{0xD2511F53} * state[0];
        const std::uint64_t right = std::uint64_t{0xCD9E8D57} * state[2];
        state = {Word(right >> 32) ^ state[1] ^ (Word(seed) + step * 0x9E3779B9), Word(right),
                 Word(left >> 32) ^ state[3] ^ (Word(seed >> 32) + step * 0xBB67AE85), Word(left)};
      }
      for (std::size_t word = 0; word < 4; ++word) words[word * threads + thread] = state[word];
    }
  }
}

std::size_t launchcheck_room_for_values() {
  const CallScope scope;
  return memory().contents.room_for_results();
}

void launchcheck_make_room_for_values(std::size_t bytes) {
  const CallScope scope;
  memory().contents.make_room(bytes);
}

/// It has the layout of a c10::WarningHandler.
void* launchcheck_deaf_warning_handler() {
  struct Handler {
    virtual ~Handler() = default;
    virtual void process(const void* /*warning*/) {}
  };
  return new Handler;
}

/// Reports a failure. True if the program is to be told of it.
bool launchcheck_device_assert(const char* message) {
  const CallScope scope;
  report_device_assert(message);
  return !guest::welcome().keeps_going;
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace launchcheck::dry
