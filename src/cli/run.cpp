#include <set>

#include "cli/request.hpp"

namespace launchcheck {

Command run_command() {
  return {
      "run",
      "Watch a program's launches; with --dry, on a machine with no GPU",
      {.name = "COMMAND", .help = "the program and its arguments, after --", .least = 1, .is_command = true},
      {{"gpu", "NAME", "Also check each launch against this GPU; with --dry, emulate it; repeatable", "Options", true},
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
       {"keep-going", "", "Run on past failures, to find them all and the memory that the job needs", "Dry run"},
       {"devices", "N", "Emulate a machine with this many such GPUs", "Dry run"},
       {"compute", "SECONDS", "Compute this much of PyTorch's values on the CPU (20); 0 for none", "Dry run"},
       {"allow-write", "PATH", "Let the program change the real files there; repeatable", "Dry run", true}},
      {"text", "json", "sarif", "html"},
      {"run -- ./app", "run --rescue -- python train.py", "run --dry --gpu T4 -- python train.py",
       R"(run --gpu T4 --gpu "Jetson TX2" --record launches.csv -- ./app)"},
      run_program};
}

Command sweep_command() {
  std::vector<Option> options{
      {"gpu", "NAME", "The GPU to emulate; repeatable", "Options", true},
      {"from", "N", "The smallest size; 1 by default"},
      {"to", "N", "The largest size, and fail if any up to it does; by default, go on until failures only grow"},
      {"step", "N", "Try only the multiples of this"},
      {"timeout", "SECONDS", "End a trial after this time; by default 10 times that of the first, and at least 30"},
      {"host-memory", "MIB", "End a trial that takes more of this machine's memory; by default half of what is free"},
      {"compute", "SECONDS", "Compute this much of PyTorch's values on the CPU in each trial (1)", "Dry run"}};
  // A trial is a dry run, and takes the options of one.
  const std::set<std::string> others{"gpu", "timeout", "compute", "record", "abort", "method", "strict", "dry"};
  for (Option option : run_command().options) {
    option.group = "Dry run";
    if (!others.contains(option.name)) options.push_back(std::move(option));
  }
  return {
      "sweep",
      "Find the input sizes for which a program works on a GPU, with no GPU",
      {.name = "COMMAND",
       .help = "the program and its arguments, with {} for the size",
       .least = 1,
       .is_command = true},
      options,
      {"text", "json", "html"},
      {"sweep --gpu T4 --gpu A100 -- python train.py --batch {}", "sweep --gpu H100 --from 0 --to 100000 -- ./app {}",
       "sweep --gpu L4 --step 8 -- env BATCH={} torchrun train.py"},
      sweep_program};
}

}  // namespace launchcheck
