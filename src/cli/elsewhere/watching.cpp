#include "base/error.hpp"
#include "base/platform.hpp"
#include "cli/command.hpp"

namespace launchcheck {

int run_program(const Arguments& /*arguments*/) {
  fail(
      "`run` watches Linux programs, and this is {}; use WSL (`wsl --install`), where it sees the same GPU. "
      "`launchcheck check PROGRAM --gpu NAME --block SIZE` works here",
      platform::kHere.name);
}

int sweep_program(const Arguments& /*arguments*/) {
  fail("`sweep` runs Linux programs, and this is {}; use WSL (`wsl --install`)", platform::kHere.name);
}

}  // namespace launchcheck
