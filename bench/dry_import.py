"""Times `import torch` alone, and with one tensor on the GPU under `launchcheck run --dry`. Needs PyTorch, and no GPU.

The two take turns, and the best time counts. Memory is the peak of the proportional set sizes of all processes
together, sampled in runs of their own. Exits with 1 if the dry run is over a limit.
"""

import argparse
import contextlib
import re
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TIME_LIMIT = 1.25
MEMORY_LIMIT_MB = 200


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, capture_output=True, timeout=300, check=True)
    return time.perf_counter() - start


def megabytes_of_tree(process: int) -> float:
    with contextlib.suppress(OSError):
        folder = Path("/proc", str(process))
        own = sum(map(int, re.findall(r"^Pss: +(\d+)", (folder / "smaps_rollup").read_text(), re.MULTILINE))) / 1024
        children = [int(child) for task in folder.glob("task/*/children") for child in task.read_text().split()]
        return own + sum(map(megabytes_of_tree, children))
    return 0


def peak_megabytes(command: list[str]) -> float:
    peak = 0.0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, megabytes_of_tree(process.pid))
    return peak


def parse_options(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--launchcheck", default=str(ROOT / "build" / "bin" / "launchcheck"))
    parser.add_argument("--python", default=str(ROOT / ".tools" / "frameworks" / "bin" / "python"))
    parser.add_argument("--rounds", type=int, choices=range(1, 100), default=5, metavar="N")
    return parser.parse_args()


def main() -> int:
    options = parse_options(__doc__)
    alone = [options.python, "-c", "import torch"]
    job = [options.python, "-c", "import torch; torch.ones(1, device='cuda')"]
    dry = [options.launchcheck, "run", "--dry", "--gpu", "T4", "--", *job]

    times = [(seconds(alone), seconds(dry)) for _ in range(options.rounds)]
    time_alone, time_dry = map(min, zip(*times, strict=True))
    memory_alone, memory_dry = peak_megabytes(alone), peak_megabytes(dry)
    ratio, added = time_dry / time_alone, memory_dry - memory_alone
    print(f"time: {time_alone:.2f} s alone, {time_dry:.2f} s dry: {ratio:.2f}x (limit {TIME_LIMIT})")
    print(f"memory: {memory_alone:.0f} MB alone, {memory_dry:.0f} MB dry: {added:+.0f} MB (limit {MEMORY_LIMIT_MB})")
    return 0 if ratio <= TIME_LIMIT and added <= MEMORY_LIMIT_MB else 1


if __name__ == "__main__":
    sys.exit(main())
