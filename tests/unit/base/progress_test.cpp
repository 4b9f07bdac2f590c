#include "base/progress.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>
#include <functional>
#include <thread>

namespace launchcheck {
namespace {

/// What `work` writes to standard error while that is `writing_end`, which this closes.
std::string standard_error_of(const std::function<void()>& work, int reading_end, int writing_end) {
  const int original = dup(STDERR_FILENO);
  dup2(writing_end, STDERR_FILENO);
  close(writing_end);
  work();
  dup2(original, STDERR_FILENO);
  close(original);
  std::string text;
  for (char c = 0; read(reading_end, &c, 1) == 1;) text += c;
  close(reading_end);
  return text;
}

std::string shown_on_terminal(const char* kind, const std::function<void()>& work) {
  setenv("TERM", kind, 1);
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
  EXPECT_EQ(grantpt(terminal), 0);
  EXPECT_EQ(unlockpt(terminal), 0);
  const winsize window{.ws_row = 24, .ws_col = 28};
  ioctl(terminal, TIOCSWINSZ, &window);
  return standard_error_of(work, terminal, open(ptsname(terminal), O_WRONLY | O_NOCTTY));
}

void do_slow_work() {
  Progress outer("reading \x1b[2J and a long name", 4);
  Progress inner("a part of it", 1);
  std::this_thread::sleep_for(std::chrono::milliseconds(550));
  inner.advance();
  outer.advance(3);
}

TEST(Progress, DrawsOnePrintableLineThatFitsAndErasesIt) {
  EXPECT_EQ(shown_on_terminal("xterm", do_slow_work), "\r\033[Kreading \\x1b[2J a...: 75%\r\033[K");
}

TEST(Progress, CountsTheSecondsOfOneLongStep) {
  const std::string shown = shown_on_terminal("xterm", [] {
    const Progress progress("compiling a.cu");
    std::this_thread::sleep_for(std::chrono::milliseconds(1500));
  });
  EXPECT_TRUE(shown.starts_with("\r\033[Kcompiling a.cu: ") && shown.ends_with(" s\r\033[K")) << shown;
}

TEST(Progress, IsSilentOnADumbTerminal) { EXPECT_EQ(shown_on_terminal("dumb", do_slow_work), ""); }

TEST(Progress, IsSilentInAPipe) {
  setenv("TERM", "xterm", 1);
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  EXPECT_EQ(standard_error_of(do_slow_work, ends[0], ends[1]), "");
}

}  // namespace
}  // namespace launchcheck
