#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <string>
#include <thread>

namespace launchcheck {

/// A line on standard error that tells how far long work has come. It appears only on a terminal, after half a
/// second, and is erased at the end. From the first second on it counts them too, whether or not the work advances.
/// While one exists, later ones stay silent.
class Progress {
 public:
  /// Work that prints its results as it goes shows no line where they reach a terminal too.
  enum class Results : char { kAtTheEnd, kStreamed };

  /// Work of one step shows no percentage.
  explicit Progress(std::string activity, std::uint64_t total = 1, Results results = Results::kAtTheEnd);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// Safe to call from several threads.
  void advance(std::uint64_t amount = 1);

 private:
  void draw();
  void count_seconds();

  std::string activity_;
  std::uint64_t total_;
  bool enabled_;
  std::mutex lock_;
  std::uint64_t done_ = 0;
  bool drawn_ = false;
  bool ended_ = false;
  std::chrono::steady_clock::time_point start_, next_drawing_;
  std::condition_variable ending_;
  std::thread clock_;
};

}  // namespace launchcheck
