"""Times each function of the Python API beside its command with `--format json`, on a small and a large input.

The floor is that command plus `json.loads` of what it prints. The API also makes an object of each failure.
Times are wall times, the best of five.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from growth import LAUNCHES, ROOT, write_inputs

COUNTS = 2000, 100_000


def best_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(5):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def output_of(program: str, words: str) -> bytes:
    command, *rest = words.split()
    options = ["--format=json", "--output=-"]
    return subprocess.run([program, command, *options, *rest], capture_output=True, check=False).stdout


def compare(program: str, count: int) -> None:
    import launchcheck

    paste = Path("paste.txt").read_text()
    calls: dict[str, Callable[[], object]] = {
        "check old.log --gpu T4 --block 1024": lambda: launchcheck.check("old.log", gpu="T4", block=1024).failures,
        "compat old.log": lambda: launchcheck.compat("old.log"),
        "explain paste.txt": lambda: launchcheck.explain(paste),
        "doctor site-packages --gpu T4": lambda: launchcheck.doctor("site-packages", gpu="T4"),
        f"run --dry --gpu T4 -- ../launches {count}": lambda: (
            launchcheck.run(["../launches", str(count)], dry=True, gpu="T4").failures
        ),
    }
    print(f"{f'{count:,} kernels, lines or launches':<44}{'command':>9}{'floor':>9}{'Python':>9}")
    for words, call in calls.items():
        command = best_seconds(partial(output_of, program, words))
        floor = command + best_seconds(partial(json.loads, output_of(program, words)))
        python = best_seconds(call)
        print(f"  {words:<42}{command:>7.3f} s{floor:>7.3f} s{python:>7.3f} s{python / floor:>6.2f}x", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--launchcheck", type=Path, default=ROOT / "build" / "bin" / "launchcheck")
    program = os.environ["LAUNCHCHECK_PROGRAM"] = str(parser.parse_args().launchcheck.resolve())
    sys.path.insert(0, str(ROOT / "python"))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "launches.cu").write_text(LAUNCHES)
        subprocess.run(["nvcc", "-arch=sm_75", "launches.cu", "-o", "launches"], cwd=folder, check=True)
        for count in COUNTS:
            write_inputs(Path(folder, str(count)), count)
            os.chdir(Path(folder, str(count)))
            compare(program, count)


if __name__ == "__main__":
    main()
