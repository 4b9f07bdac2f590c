"""Counts a sweep's runs beside those of doubling and bisecting, and times a trial of a function. Needs no GPU.

Run it with a Python that has PyTorch. Exits with 1 if the median is over 12 runs, or a trial adds over 0.3 s.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import launchcheck
import torch
from dry_import import ROOT, parse_options

GPU = "H100 SXM"
CASES = ("rows", "heads", "tile", "opted_in", "small_inputs", "two_limits", "cooperative", "clamped")
MOST_RUNS = 12
MOST_SECONDS = 0.3


def runs_of_bisecting(passes: Callable[[int], bool]) -> int:
    runs, low, high = 1, 0, 1
    while passes(high) and high < 2**31 - 1:
        runs, low, high = runs + 1, high, min(2 * high, 2**31 - 1)
    if passes(high):
        return runs
    while high - low > 1:
        middle = (low + high) // 2
        runs, low, high = (runs + 1, middle, high) if passes(middle) else (runs + 1, low, middle)
    return runs


def both_counts(program: Path, case: str) -> tuple[int, int]:
    (result,) = launchcheck.sweep([program, case, "{}"], gpu=GPU).results
    passing = [each for each in result.ranges if each.outcome == "passes"]
    bisecting = runs_of_bisecting(lambda size: any(each.from_ <= size <= each.to for each in passing))
    print(f"{case}: {result.runs} runs, bisecting {bisecting}")
    return result.runs, bisecting


def seconds_of_a_trial() -> float:
    """The function's own work is one launch. All of the second sweep's time counts, as the first has imported."""
    for _ in range(2):
        started = time.perf_counter()
        (result,) = launchcheck.sweep(lambda size: torch.ones(size, device="cuda"), gpu=GPU).results
    return (time.perf_counter() - started) / result.runs


def main() -> int:
    os.environ["LAUNCHCHECK_PROGRAM"] = parse_options(__doc__).launchcheck
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "sizes")
        subprocess.run(["nvcc", "-arch=sm_90", ROOT / "tests/data/dry/sizes.cu", "-o", program], check=True)
        ours, bisecting = map(statistics.median, zip(*(both_counts(program, case) for case in CASES), strict=True))
    print(f"median: {ours} runs (limit {MOST_RUNS}), bisecting {bisecting}")
    seconds = seconds_of_a_trial()
    print(f"a trial of a function: {seconds:.3f} s (limit {MOST_SECONDS})")
    return 0 if ours <= MOST_RUNS and seconds <= MOST_SECONDS else 1


if __name__ == "__main__":
    sys.exit(main())
