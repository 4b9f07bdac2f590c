"""Times programs alone, under `launchcheck run` and under compute-sanitizer. Needs a GPU.

A machine's speed drifts by more than the cost that is measured. So a round starts the program once in each way, and
these take turns at short batches on one core; the round's ratio is the median over the turns. The median round counts.
A second plain process shows what that method can resolve. The noise is how far a plain run lies from their median.
Exits with 1 if `launchcheck run` is over its limit.
"""

import argparse
import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parents[1]
LOOP_LIMIT = 1.02
WITHIN_NOISE = 1.0
WARM_UP_TURNS = 3
TURNS = 40


@dataclass
class Way:
    """One way to run a program."""

    name: str
    prefix: list[str]
    limit: float | None = None
    times: list[float] = field(default_factory=list)
    ratios: list[float] = field(default_factory=list)


class Runner:
    """A process that times a batch whenever it is asked to."""

    def __init__(self, command: list[str], cleanup: ExitStack) -> None:
        self.command = command
        self.pid = 0  # the program's own, not that of a tool around it
        self.errors = cleanup.enter_context(tempfile.TemporaryFile("w+"))  # noqa: SIM115
        self.process = cleanup.enter_context(
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self.errors, text=True)
        )

    def time_batch(self) -> float:
        assert self.process.stdin and self.process.stdout
        print(file=self.process.stdin, flush=True)
        for line in self.process.stdout:
            if line.startswith("us "):
                _, microseconds, _, pid = line.split()
                self.pid = int(pid)
                return float(microseconds)
        self.errors.seek(0)
        sys.exit(f"{' '.join(self.command)} ended with status {self.process.wait()}\n{self.errors.read()}")


def time_round(ways: list[Way], command: list[str]) -> None:
    with ExitStack() as cleanup:
        runners = [Runner([*way.prefix, *command], cleanup) for way in ways]
        for runner in runners * WARM_UP_TURNS:
            runner.time_batch()
        for runner in runners:  # only the main thread, since the driver has started its own by now
            os.sched_setaffinity(runner.pid, {max(os.sched_getaffinity(0))})
        batches: list[list[float]] = [[] for _ in ways]
        for turn in range(TURNS):
            for place in range(len(ways)):
                index = (turn + place) % len(ways)
                batches[index].append(runners[index].time_batch())
    for way, times in zip(ways, batches, strict=True):
        way.times.append(median(times))
        way.ratios.append(median(time / plain for time, plain in zip(times, batches[0], strict=True)))


def compare(title: str, command: list[str], watched: list[Way], rounds: int) -> bool:
    """Prints each way's ratio to the plain program, and says whether all are within their limits."""
    ways = [Way("plain", []), Way("plain again", []), *watched]
    for _ in range(rounds):
        time_round(ways, command)
    if shutil.which("compute-sanitizer"):
        ways.append(Way("compute-sanitizer", ["compute-sanitizer"]))
        time_round([Way("plain", []), ways[-1]], command)

    plain_times = ways[0].times + ways[1].times
    noise = median(abs(time / median(plain_times) - 1) for time in plain_times)
    print(f"\n{title:<32}{'median':>9}{'ratio':>9}{'least':>8}{'most':>8}  noise {noise:.1%}")
    within = True
    for way in ways:
        most = 1 + noise if way.limit == WITHIN_NOISE else way.limit
        over = most is not None and median(way.ratios) > most
        within &= not over
        figures = f"{median(way.times):>9.3f}{median(way.ratios):>8.3f}x{min(way.ratios):>8.3f}{max(way.ratios):>8.3f}"
        limit = f"  {most:.3f}x {'MISSED' if over else 'met'}" if most else ""
        print(f"  {way.name:<30}{figures}{limit}", flush=True)
    return within


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--launchcheck", default=str(ROOT / "build" / "bin" / "launchcheck"))
    parser.add_argument("--programs", type=Path, default=ROOT / "build" / "gpu-programs")
    parser.add_argument("--rounds", type=int, choices=range(1, 100), default=9, metavar="N")
    parser.add_argument("--beside", metavar="PROGRAM", help="another build of launchcheck to time in the same rounds")
    options = parser.parse_args()

    def watched(*flags: str, limit: float | None = None) -> Way:
        return Way(" ".join(["launchcheck run", *flags]), [options.launchcheck, "run", *flags, "--"], limit)

    results = []
    if (loop := options.programs.resolve() / "launch-loop").exists():
        ways = [watched(limit=LOOP_LIMIT), watched("--rescue"), watched("--method", "cupti")]
        if options.beside:
            ways.append(Way("the other build", [options.beside, "run", "--"]))
        results.append(compare("empty launches, us each", [str(loop)], ways, options.rounds))
    else:
        print("skipped: launch_loop.cu is not built; run `make gpu-programs`")
    if importlib.util.find_spec("torch"):
        ways = [watched(limit=WITHIN_NOISE), watched("--rescue", limit=WITHIN_NOISE)]
        job = [sys.executable, str(ROOT / "bench" / "torch_loop.py")]
        results.append(compare("PyTorch, us a step", job, ways, options.rounds))
    else:
        print("skipped: PyTorch is not installed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
