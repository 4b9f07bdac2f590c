#include "cli/request.hpp"
#include "cli/strict.hpp"

namespace launchcheck {

Command run_command() {
  return {"run",
          "Watch a program's launches; with --dry, on a machine with no GPU",
          {.name = "COMMAND", .help = "the program and its arguments, after --", .least = 1, .is_command = true},
          {{"gpu", "NAME", "Also check each launch against this GPU; with --dry, play it; repeatable", "Options", true},
           {"driver", "VERSION", "The driver of those GPUs"},
           {"record", "FILE.csv", "Write the launch table; %p is the process id, %r the rank, %h the host"},
           {"rescue", "", "Cure failing launches as the program runs, where that cannot change its results"},
           {"abort", "", "Abort the program at the first failure, for a debugger"},
           {"method", "METHOD", "How to watch the runtime: auto, preload or cupti"},
           {"timeout", "SECONDS", "End the program after this time, and still report"},
           {"launches-only", "", "Forgive a program that launches its kernels and then rejects their results"},
           {"min-coverage", "PERCENT", "Fail unless this share of the program's kernels is launched"},
           strict_option(),
           asker_option(),
           {"dry", "", "Run the host code against an emulated GPU; kernels do not run", "Dry run"},
           {"keep-going", "", "Tell the program that failing launches succeed, to find them all", "Dry run"},
           {"devices", "N", "Play a machine with this many such GPUs", "Dry run"},
           {"allow-write", "PATH", "Let the program change the real files there; repeatable", "Dry run", true}},
          {"text", "json", "sarif", "html"},
          {"run -- ./app", "run --rescue -- python train.py", "run --dry --gpu T4 -- python train.py",
           R"(run --gpu T4 --gpu "Jetson TX2" --record launches.csv -- ./app)"},
          run_program};
}

}  // namespace launchcheck
