#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>

namespace launchcheck {

/// A line on standard error that tells how far long work has come. It appears only on a terminal, after half a
/// second, and is erased at the end. While one exists, later ones stay silent.
class Progress {
 public:
  /// Work that prints its results as it goes shows no line where they reach a terminal too.
  enum class Results : char { kAtTheEnd, kStreamed };

  Progress(std::string activity, std::uint64_t total, Results results = Results::kAtTheEnd);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// Safe to call from several threads.
  void advance(std::uint64_t amount = 1);

 private:
  std::string activity_;
  std::uint64_t total_;
  bool enabled_;
  std::mutex lock_;
  std::uint64_t done_ = 0;
  bool drawn_ = false;
  std::chrono::steady_clock::time_point next_drawing_;
};

}  // namespace launchcheck
