#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <utility>

namespace launchcheck::dry {

/// Address space that reads as zeros and costs nothing until written. It comes in large pieces, since a process may
/// have only so many mappings, and is never unmapped, so a graph that outlives its memory does no harm.
class Arena {
 public:
  /// cudaMalloc promises 256; textures need 512.
  static constexpr std::size_t kAlignment = 512;

  /// Null if the address space is used up.
  char* take(std::size_t bytes, std::size_t alignment);
  void give_back(char* start, std::size_t bytes);
  bool holds(const char* address) const;
  bool may_hold(const void* address) const { return address >= lowest_ && address < highest_; }
  /// Zeroes a range of the arena, handing its whole pages back to the system.
  static void clear(char* start, std::size_t bytes);

 private:
  void add_gap(char* start, std::size_t bytes);
  void remove_gap(std::map<char*, std::size_t>::iterator gap);

  const void* lowest_ = nullptr;
  const void* highest_ = nullptr;
  std::map<const char*, std::size_t> mappings_;
  std::map<char*, std::size_t> gaps_;
  std::set<std::pair<std::size_t, char*>> gaps_by_size_;
};

constexpr std::size_t padded_to(std::size_t unit, std::size_t bytes) { return (bytes + unit - 1) / unit * unit; }

}  // namespace launchcheck::dry
