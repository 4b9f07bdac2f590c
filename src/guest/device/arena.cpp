#include "guest/device/arena.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace launchcheck::dry {
namespace {

constexpr std::size_t kMappingUnit = std::size_t{64} << 20;
/// Below this, writing zeros is cheaper than a system call.
constexpr std::size_t kWorthReleasing = std::size_t{128} << 10;

}  // namespace

char* Arena::take(std::size_t bytes, std::size_t alignment) {
  if (bytes > PTRDIFF_MAX / 2 || alignment > PTRDIFF_MAX / 2) return nullptr;
  const std::size_t wanted = padded_to(kAlignment, bytes);
  bytes = wanted + alignment - kAlignment;
  if (gaps_by_size_.empty() || gaps_by_size_.rbegin()->first < bytes) {
    const std::size_t size = padded_to(kMappingUnit, bytes);
    void* mapping = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED) return nullptr;
    madvise(mapping, size, MADV_DONTDUMP);
    mappings_[static_cast<char*>(mapping)] = size;
    lowest_ = mappings_.begin()->first;
    highest_ = mappings_.rbegin()->first + mappings_.rbegin()->second;
    add_gap(static_cast<char*>(mapping), size);
  }
  const auto [size, start] = *gaps_by_size_.lower_bound({bytes, nullptr});
  remove_gap(gaps_.find(start));
  const auto address = reinterpret_cast<std::uintptr_t>(start);
  const std::size_t head = padded_to(alignment, address) - address;
  if (head > 0) add_gap(start, head);
  if (size > head + wanted) add_gap(start + head + wanted, size - head - wanted);
  return start + head;
}

void Arena::give_back(char* start, std::size_t bytes) { add_gap(start, padded_to(kAlignment, bytes)); }

bool Arena::holds(const char* address) const {
  auto mapping = mappings_.upper_bound(address);
  if (mapping == mappings_.begin()) return false;
  --mapping;
  return address < mapping->first + mapping->second;
}

void Arena::clear(char* start, std::size_t bytes) {
  static const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  if (bytes >= std::max(kWorthReleasing, 2 * page)) {
    const auto address = reinterpret_cast<std::uintptr_t>(start);
    const std::size_t head = padded_to(page, address) - address;
    const std::size_t tail = (address + bytes) % page;
    if (madvise(start + head, bytes - head - tail, MADV_DONTNEED) == 0) {
      std::memset(start, 0, head);
      std::memset(start + bytes - tail, 0, tail);
      return;
    }
  }
  std::memset(start, 0, bytes);
}

void Arena::add_gap(char* start, std::size_t bytes) {
  if (const auto next = gaps_.find(start + bytes); next != gaps_.end()) {
    bytes += next->second;
    remove_gap(next);
  }
  if (auto before = gaps_.lower_bound(start); before != gaps_.begin()) {
    --before;
    if (before->first + before->second == start) {
      start = before->first;
      bytes += before->second;
      remove_gap(before);
    }
  }
  gaps_[start] = bytes;
  gaps_by_size_.emplace(bytes, start);
}

void Arena::remove_gap(std::map<char*, std::size_t>::iterator gap) {
  gaps_by_size_.erase({gap->second, gap->first});
  gaps_.erase(gap);
}

}  // namespace launchcheck::dry
