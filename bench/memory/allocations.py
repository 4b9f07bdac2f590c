"""Times a million allocations and frees in a dry run, beside another build of launchcheck. Needs nvcc, and no GPU.

usage: allocations.py LAUNCHCHECK...
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = """
#include <cstdlib>
int main(int, char** words) {
  void* held[64] = {};
  for (long turn = 0; turn < atol(words[1]); ++turn) {
    cudaFree(held[turn % 64]);
    if (cudaMalloc(&held[turn % 64], turn % 2 ? 1000 + turn % 5000 : (3 << 20) + turn)) return 3;
  }
}
"""


def cost_of(launchcheck: str, program: Path, count: int) -> str:
    command = [launchcheck, "run", "--dry", "--gpu", "T4", "--", str(program), str(count)]
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) in (0, 2), f"{launchcheck} failed"  # 2 says that nothing was launched
    return f"{count:>9} allocations: {usage.ru_utime + usage.ru_stime:.2f} s of CPU, {usage.ru_maxrss // 1024} MiB"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "allocations")
        program.with_suffix(".cu").write_text(SOURCE)
        subprocess.run(["nvcc", "-O2", "-o", program, program.with_suffix(".cu")], check=True)
        for launchcheck in sys.argv[1:]:
            for count in 10_000, 1_000_000:
                print(launchcheck, cost_of(launchcheck, program, count))


if __name__ == "__main__":
    main()
