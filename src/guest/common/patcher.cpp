#include "guest/common/patcher.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

namespace launchcheck::guest {
namespace {

constexpr std::size_t kAreaBytes = 1 << 18;
constexpr int kPatchable = PROT_READ | PROT_WRITE | PROT_EXEC;

unsigned char* map_area(void* wanted) {
  void* got = mmap(wanted, kAreaBytes, kPatchable, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return got != MAP_FAILED ? static_cast<unsigned char*>(got) : nullptr;
}

/// Searches downward, so as not to stand in the way of the heap, which grows up from an executable. Where a large
/// reservation leaves no gap, the area lies anywhere and the jumps to it are longer.
unsigned char* map_below(std::uintptr_t start) {
  constexpr std::uintptr_t kStep = 1 << 20;
  constexpr std::uintptr_t kFurthest = 1 << 30;
  for (std::uintptr_t distance = kStep; distance < std::min(start, kFurthest); distance += kStep) {
    unsigned char* got = map_area(reinterpret_cast<void*>((start - distance) / kAreaBytes * kAreaBytes));
    if (got == nullptr || start - reinterpret_cast<std::uintptr_t>(got) < kFurthest) return got;
    munmap(got, kAreaBytes);
  }
  return map_area(nullptr);
}

struct Patch {
  unsigned char* at;
  cpu::Code code;
};

/// ThreadSanitizer keeps no writable shadow of code. Through a volatile, this cannot become a call of memcpy.
__attribute__((no_sanitize("thread"))) void write_code(unsigned char* at, const unsigned char* code, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i) static_cast<volatile unsigned char*>(at)[i] = code[i];
  __builtin___clear_cache(reinterpret_cast<char*>(at), reinterpret_cast<char*>(at + size));
}

cpu::Code shortest_jump(const void* from, const void* to) {
  cpu::Code code = cpu::jump(from, to);
  return code.empty() ? cpu::far_jump(to) : code;
}

/// Empty if `to` is null, or the jump is longer than the function.
cpu::Code jump_from(cpu::CodeView function, const void* to) {
  cpu::Code code = to != nullptr ? shortest_jump(function.data(), to) : cpu::Code();
  if (code.size() > cpu::room_in(function)) code.clear();
  return code;
}

}  // namespace

Patcher::~Patcher() {
  if (area_ != nullptr) mprotect(area_, kAreaBytes, PROT_READ | PROT_EXEC);
  for (auto run = writable_.begin(); run != writable_.end();) {
    auto [start, end] = *run;
    for (; run != writable_.end() && run->first <= end; ++run) end = std::max(end, run->second);
    mprotect(start, static_cast<std::size_t>(end - start), PROT_READ | PROT_EXEC);
  }
}

bool Patcher::make_writable(unsigned char* start, unsigned char* end) {
  const auto page = static_cast<std::uintptr_t>(getpagesize());
  start -= reinterpret_cast<std::uintptr_t>(start) % page;
  end += -reinterpret_cast<std::uintptr_t>(end) % page;
  if (const auto next = writable_.upper_bound(start); next != writable_.begin() && std::prev(next)->second >= end)
    return true;
  if (mprotect(start, static_cast<std::size_t>(end - start), kPatchable) != 0) return false;
  writable_[start] = end;
  return true;
}

bool Patcher::is_redirected(std::span<const unsigned char> function) { return cpu::starts_with_jump(function); }

unsigned char* Patcher::next_free() {
  if (area_ == nullptr) area_ = map_below(object_.start);
  return area_ != nullptr ? area_ + used_ : nullptr;
}

unsigned char* Patcher::emit(cpu::Code code, const void* next) {
  unsigned char* start = next_free();
  if (start == nullptr) return nullptr;
  std::ranges::copy(shortest_jump(start + code.size(), next), std::back_inserter(code));
  if (used_ + code.size() > kAreaBytes) return nullptr;
  used_ += code.size();
  write_code(start, code.data(), code.size());
  return start;
}

void* Patcher::keep_original(std::span<const unsigned char> function) {
  if (next_free() == nullptr) return nullptr;
  // No later jump into the area is longer than one to its further end.
  const std::size_t overwritten = jump_from(function, area_ < function.data() ? area_ : area_ + kAreaBytes).size();
  cpu::Code moved;
  const std::size_t taken = cpu::move_start(function, overwritten, moved);
  if (taken == 0) return nullptr;
  kept_.insert(function.data());
  return emit(moved, function.data() + taken);
}

bool Patcher::redirect(std::span<unsigned char> function, const void* replacement, const void* first_argument) {
  const cpu::Code before = first_argument != nullptr ? cpu::set_first_argument(first_argument) : cpu::Code();
  const cpu::Code jump = jump_from(function, emit(before, replacement));
  if (jump.empty() || !make_writable(function.data(), function.data() + jump.size())) return false;
  write_code(function.data(), jump.data(), jump.size());
  return true;
}

bool Patcher::redirect_all(std::span<const Tagged> functions, const void* replacement) {
  if (functions.empty()) return true;
  // A function that is too short for a long jump takes a short one into a body that will never run again.
  constexpr std::size_t kLongestJump = 16;
  const auto unused_bytes = [&](const Tagged& each) {
    return kept_.contains(each.function.data()) ? 0 : each.function.size();
  };
  const Tagged& longest = *std::ranges::max_element(functions, {}, unused_bytes);
  std::span<unsigned char> spare = longest.function.first(unused_bytes(longest));

  std::vector<Patch> patches;
  for (const auto& [function, tag] : functions) {
    const unsigned char* relay = emit(cpu::set_eighth_real_argument(tag), replacement);
    cpu::Code jump = jump_from(function, relay);
    if (jump.empty() && relay != nullptr && spare.size() >= 2 * kLongestJump) {
      spare = spare.subspan(kLongestJump);
      patches.push_back({spare.data(), jump_from(spare, relay)});
      if (!patches.back().code.empty()) jump = jump_from(function, spare.data());
    }
    if (jump.empty()) return false;
    patches.push_back({function.data(), std::move(jump)});
  }
  // Of all these pages, only those that are written get copied.
  const auto [first, last] = std::ranges::minmax_element(patches, {}, &Patch::at);
  if (!make_writable(first->at, last->at + last->code.size())) return false;
  for (const auto& [at, code] : patches) write_code(at, code.data(), code.size());
  return true;
}

}  // namespace launchcheck::guest
