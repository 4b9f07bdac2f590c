#include "base/progress.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "base/format.hpp"
#include "base/platform.hpp"
#include "base/text.hpp"

namespace launchcheck {
namespace {

constexpr std::chrono::milliseconds kProgressDelay{500};
constexpr std::chrono::milliseconds kProgressInterval{100};
constexpr std::string_view kEraseProgress = "\r\033[K";

std::atomic<bool> progress_line_taken = false;

bool may_draw_progress(Progress::Results results) {
  // A thread counts the seconds.
  if (!platform::kHere.has_threads || !platform::terminal_columns(STDERR_FILENO)) return false;
  if (results == Progress::Results::kStreamed && platform::terminal_columns(STDOUT_FILENO)) return false;
  const char* terminal = std::getenv("TERM");
  return terminal == nullptr || std::string_view(terminal) != "dumb";
}

/// A line that wraps could not be erased.
std::size_t room_beside(std::string_view figures) {
  const std::size_t taken = std::max<std::size_t>(8, figures.size() + 3);
  const std::size_t columns = platform::terminal_columns(STDERR_FILENO).value_or(0);
  return (columns > taken + 8 ? columns : 80) - taken;
}

void replace_progress_line(std::string_view text) {
  std::fputs(formatted("{}{}", kEraseProgress, text).c_str(), stderr);
}

}  // namespace

Progress::Progress(std::string activity, std::uint64_t total, Results results)
    : activity_(std::move(activity)),
      total_(std::max<std::uint64_t>(total, 1)),
      enabled_(may_draw_progress(results) && !progress_line_taken.exchange(true)),
      start_(std::chrono::steady_clock::now()),
      next_drawing_(start_ + kProgressDelay) {
  if (enabled_) clock_ = std::thread([this] { count_seconds(); });
}

Progress::~Progress() {
  if (!enabled_) return;
  {
    const std::lock_guard held(lock_);
    ended_ = true;
  }
  ending_.notify_one();
  clock_.join();
  if (drawn_) replace_progress_line("");
  progress_line_taken = false;
}

void Progress::advance(std::uint64_t amount) {
  if (!enabled_) return;
  const std::lock_guard held(lock_);
  done_ = std::min(done_ + amount, total_);
  if (total_ > 1 && std::chrono::steady_clock::now() >= next_drawing_) draw();
}

void Progress::count_seconds() {
  std::unique_lock held(lock_);
  while (!ending_.wait_for(held, std::chrono::seconds(1), [this] { return ended_; })) draw();
}

void Progress::draw() {
  const auto now = std::chrono::steady_clock::now();
  const auto seconds = (now - start_) / std::chrono::seconds(1);
  next_drawing_ = now + kProgressInterval;
  drawn_ = true;
  std::vector<std::string> parts;
  if (total_ > 1) parts.push_back(formatted("{}%", done_ * 100 / total_));
  if (seconds > 0) parts.push_back(formatted("{} s", seconds));
  const std::string figures = join(parts, ", ");
  replace_progress_line(formatted("{}: {}", shortened(printable(activity_), room_beside(figures)), figures));
}

}  // namespace launchcheck
