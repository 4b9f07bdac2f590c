"""Times a program alone and under `launchcheck run --dry`. Needs nvcc, and no GPU.

Start-up is the whole command's time for a program that makes five launches. The time per launch is the program's own
figure for a long loop. The two ways take turns, and the best time counts. Exits with 1 if a dry run is over a limit.
With --beside, another build of launchcheck takes turns too, and its times are printed.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
START_UP_LIMIT_MS = 30.0
LAUNCH_LIMIT_US = 0.3
LOOP_LAUNCHES = "200000"


def output_of(command: list[str]) -> str:
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    if result.returncode:
        sys.exit(f"{' '.join(command)} failed with status {result.returncode}\n{result.stdout}{result.stderr}")
    return result.stdout


def start_up_ms(command: list[str]) -> float:
    start = time.perf_counter()
    output_of([*command, "1"])
    return (time.perf_counter() - start) * 1000


def launch_us(command: list[str]) -> float:
    return float(output_of([*command, LOOP_LAUNCHES]).split()[0])


def print_row(name: str, alone: float, dry: float, judged: float, limit: float) -> bool:
    print(
        f"{name:<20}{alone:>10.3f}{dry:>10.3f}{dry - alone:>10.3f}  {limit:g} {'met' if judged < limit else 'MISSED'}"
    )
    return judged < limit


def compare(alone: list[str], dry: list[str], others: list[list[str]], rounds: int) -> bool:
    commands = [alone, dry, *others]
    starts_ms = map(min, zip(*([start_up_ms(each) for each in commands] for _ in range(10 * rounds)), strict=True))
    launches_us = map(min, zip(*([launch_us(each) for each in commands] for _ in range(rounds)), strict=True))
    (start_alone, launch_alone), (start_dry, launch_dry), *of_others = zip(starts_ms, launches_us, strict=True)
    print(f"{'best':<20}{'alone':>10}{'dry':>10}{'added':>10}  limit")
    starts = print_row("start-up, ms", start_alone, start_dry, start_dry - start_alone, START_UP_LIMIT_MS)
    # A dry run replaces the runtime's work, so all of its time counts.
    launches = print_row("a launch, us", launch_alone, launch_dry, launch_dry, LAUNCH_LIMIT_US)
    for other, (start, launch) in zip(others, of_others, strict=True):
        print(f"{other[0]}: start-up {start:.3f} ms, a launch {launch:.3f} us")
    print("With no GPU, the launches of the program alone fail at once.")
    return starts and launches


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--launchcheck", default=str(ROOT / "build" / "bin" / "launchcheck"))
    parser.add_argument("--rounds", type=int, choices=range(1, 100), default=7, metavar="N")
    parser.add_argument("--beside", action="append", default=[], metavar="PROGRAM")
    options = parser.parse_args()
    if not shutil.which("nvcc"):
        sys.exit("nvcc is not on PATH")

    with tempfile.TemporaryDirectory() as folder:
        program = str(Path(folder) / "unchecked")
        output_of(
            ["nvcc", "-O2", "-arch=sm_90", str(ROOT / "tests" / "data" / "hopper" / "unchecked.cu"), "-o", program]
        )
        dry, *others = (
            [each, "run", "--dry", "--gpu", "H200", "--", program] for each in [options.launchcheck, *options.beside]
        )
        return 0 if compare([program], dry, others, options.rounds) else 1


if __name__ == "__main__":
    sys.exit(main())
