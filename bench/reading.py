"""Times `launchcheck list` and `compat` beside cuobjdump on large libraries, and compares what the two read.

Libraries are looked for beside nvcc and in Python packages, unless some are named. Exits with 1 if the answers differ
or a minimum is missed. Minimums are judged on registered code, which is all that cuobjdump reads.
With --beside, another build of launchcheck is timed in turns with this one, on wheels too, and may not be faster.
"""

import argparse
import csv
import ctypes
import mmap
import os
import re
import shutil
import struct
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, TypeVar

ROOT = Path(__file__).resolve().parents[1]
LIBRARIES = (
    "libcusparse.so",
    "libcusolver.so",
    "libcublasLt.so",
    "libcudnn_engines_precompiled.so",
    "libtorch_cuda.so",
    "libcufft.so",
)
CUFFT_KERNELS, CUFFT_BYTES = 3124, 286_542_352  # in CUDA 13.0
UNPACKING_ROUNDS = 2
DIFF_LIMIT = 1.3
LONG_RUN_SECONDS = 8
NOISE_RATIO, NOISE_SECONDS, NOISE_MEGABYTES = 1.1, 0.005, 2
REGISTERED = "--registered-only"
Result = TypeVar("Result")
Kernels = Counter[tuple[str, str, int, int, int]]


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cost_of(command: list[str], output: Path) -> Cost:
    with output.open("wb") as out, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=out, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in (0, 1):
            errors.seek(0)
            sys.exit(f"{' '.join(command)} failed\n{errors.read().decode(errors='replace')}")
    return Cost(seconds, usage.ru_maxrss / 1024)


def best_costs(commands: list[list[str]], folder: Path, rounds: int) -> list[Cost]:
    """The commands take turns. The output of each is left in a file named by its position."""
    costs = [[cost_of(command, folder / str(i))] for i, command in enumerate(commands)]
    for _ in range(rounds - 1):
        for i, command in enumerate(commands):
            if costs[i][0].seconds < LONG_RUN_SECONDS:
                costs[i].append(cost_of(command, folder / str(i)))
    return [Cost(min(cost.seconds for cost in each), max(cost.megabytes for cost in each)) for each in costs]


def apart(function: Callable[..., Result], *arguments: Path) -> Result:
    """Keeps this process small, since Linux counts its peak memory in that of each program that it starts."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


def containers_in(data: mmap.mmap) -> list[range]:
    found, at = [], 0
    while (at := data.find(b"\x50\xed\x55\xba\x01\x00\x10\x00", at)) >= 0:
        size, version = struct.unpack_from("<Q2xH", data, at + 8)
        if version == 0x101 and at + 16 + size <= len(data):
            found.append(range(at, at + 16 + size))
            at += size
        at += 16
    return found


def unpacking_seconds(library: Path) -> float:
    """The time that libzstd and liblz4 alone take for every cubin and piece of PTX, on all cores."""
    zstd, lz4 = ctypes.CDLL("libzstd.so.1"), ctypes.CDLL("liblz4.so.1")
    zstd.ZSTD_createDCtx.restype = ctypes.c_void_p
    zstd.ZSTD_decompressDCtx.argtypes = [ctypes.c_void_p] + [ctypes.c_void_p, ctypes.c_size_t] * 2
    lz4.LZ4_decompress_safe.argtypes = [ctypes.c_void_p] * 2 + [ctypes.c_int] * 2
    with library.open("rb") as file:
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    base = ctypes.addressof(ctypes.c_char.from_buffer(data))
    images = []
    for container in containers_in(data):
        at = container.start + 16
        while at < container.stop:
            kind, header, padded, packed, flags, size = struct.unpack_from("<H2xIQI20xQ8xQ", data, at)
            if kind in (1, 2) and flags & 0xA000 and not flags & 0x10000:
                images.append((size, base + at + header, packed, flags & 0x8000))
            at += max(header, 1) + padded
    images.sort(reverse=True)
    cores = len(os.sched_getaffinity(0))
    outputs = [ctypes.create_string_buffer(images[0][0] if images else 1) for _ in range(cores)]

    def unpack(core: int) -> None:
        context = zstd.ZSTD_createDCtx()
        for size, address, packed, is_zstd in images[core::cores]:
            if is_zstd:
                zstd.ZSTD_decompressDCtx(context, outputs[core], size, address, packed)
            else:
                lz4.LZ4_decompress_safe(address, outputs[core], packed, size)

    def timed() -> float:
        start = time.perf_counter()
        with ThreadPoolExecutor(cores) as pool:
            list(pool.map(unpack, range(cores)))
        return time.perf_counter() - start

    return min(timed() for _ in range(UNPACKING_ROUNDS))


def our_kernels(listing: Path) -> Kernels:
    csv.field_size_limit(1 << 20)
    with listing.open(newline="") as file:
        return Counter(
            (row["symbol"], row["target"].rstrip("af"), int(row["regs"]), int(row["stack"]), int(row["static_smem"]))
            for row in csv.DictReader(file)
            if row["target"].startswith("sm_")
        )


def peer_kernels(listing: Path) -> Kernels:
    kernels: Kernels = Counter()
    for image in listing.read_text().split("Fatbin elf code:")[1:]:
        sm = int(re.findall(r"arch = sm_(\d+)", image)[0])
        # Only a kernel has bank 0 of constant memory. From sm_90 on, cuobjdump counts the driver's 1 KiB too.
        usage = r"Function (\S+):\s+REG:(\d+) STACK:(\d+) SHARED:(\d+) .*CONSTANT\[0\]"
        for symbol, regs, stack, shared in re.findall(usage, image):
            reserved = 1024 if sm >= 90 and int(shared) >= 1024 else 0
            kernels[symbol, f"sm_{sm}", int(regs), int(stack), int(shared) - reserved] += 1
    return kernels


def agreement(peer: Path, ours: Path) -> tuple[int, int, int]:
    """Kernels that cuobjdump lists, those of them that we lack or read differently, and those that we list."""
    expected, found = peer_kernels(peer), our_kernels(ours)
    return expected.total(), (expected - found).total(), found.total()


def lists_the_same(ours: Path, theirs: Path) -> bool:
    return our_kernels(ours) == our_kernels(theirs)


def write_copies(library: Path, once: Path, tenfold: Path) -> None:
    with library.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        code = b"".join(data[container.start : container.stop] for container in containers_in(data))
    once.write_bytes(code)
    with tenfold.open("wb") as copies:
        copies.writelines([code] * 10)


def print_row(work: str, peer: float, registered: float, everything: float, least: float, goal: float) -> bool:
    ratio = peer / registered
    verdict = "goal met" if ratio >= goal else "minimum met" if ratio >= least else "MISSED"
    ours = "".join(f"{each:>9.3f}{peer / each:>7.1f}x" for each in (everything, registered))
    print(f"  {work:<22}{peer:>9.3f}{ours}  {least:g}x, {goal:g}x: {verdict}", flush=True)
    return ratio >= least


def print_floor(library: Path, seconds: float) -> None:
    try:
        floor = apart(unpacking_seconds, library)
        print(f"  unpacking all code alone: {floor:.3f} s; CSV takes {seconds / floor:.2f}x that (goal 1.1x)")
    except OSError as error:
        print(f"  unpacking alone is not timed: {error}")


def compare(program: str, cuobjdump: str, library: Path, folder: Path, rounds: int) -> bool:
    def measure(peer_options: str, *commands: str) -> list[Cost]:
        ours = [[program, *each.split(), *scope, str(library)] for each in commands for scope in ([REGISTERED], [])]
        return best_costs([[cuobjdump, *peer_options.split(), str(library)], *ours], folder, rounds)

    print(f"{library.name}\n{'cuobjdump':>33}{'all code':>17}{'registered':>17}  minimum, goal")
    peer, csv_registered, csv_all, text_registered, text_all = measure("-res-usage", "list --format csv", "list")
    expected, differing, listed = apart(agreement, folder / "0", folder / "2")
    met = [
        print_row("list, s", peer.seconds, text_registered.seconds, text_all.seconds, 4, 7),
        print_row("list as CSV, s", peer.seconds, csv_registered.seconds, csv_all.seconds, 5, 7),
        print_row("memory for CSV, MB", peer.megabytes, csv_registered.megabytes, csv_all.megabytes, 5, 20),
    ]
    peer, registered, everything = measure("-res-usage -arch sm_90", "list --gpu sm_90")
    met.append(print_row("list --gpu sm_90, s", peer.seconds, registered.seconds, everything.seconds, 2.5, 6))
    peer, registered, everything = measure("-lelf", "compat")
    met.append(print_row("compat, s", peer.seconds, registered.seconds, everything.seconds, 20, 200))
    print_floor(library, csv_all.seconds)
    print(f"  {differing} of cuobjdump's {expected} kernels differ; {listed} are listed")
    return all(met) and differing == 0 and expected > 0


def count_hidden_kernels(program: str, cuobjdump: str, library: Path, folder: Path) -> bool:
    cost_of([cuobjdump, "-res-usage", str(library)], folder / "0")
    ours = min(cost_of([program, "list", "--format", "csv", str(library)], folder / "1") for _ in range(3))
    expected, differing, listed = apart(agreement, folder / "0", folder / "1")
    print(f"{library.name}\n  {listed} kernels listed (CUDA 13.0 has {CUFFT_KERNELS}); cuobjdump lists {expected}")
    print_floor(library, ours.seconds)
    return differing == 0 and (listed == CUFFT_KERNELS if library.stat().st_size == CUFFT_BYTES else listed > 0)


def check_scaling(program: str, library: Path, folder: Path, rounds: int) -> bool:
    """One long run is set against ten short ones in a row, so that both meet as much of the machine's noise."""
    small, large = folder / "once.fatbin", folder / "tenfold.fatbin"
    apart(write_copies, library, small, large)
    os.sync()
    tens, tenfolds = [], []
    for _ in range(rounds):
        runs = [cost_of([program, "list", str(small)], folder / "0") for _ in range(10)]
        tens.append(Cost(sum(run.seconds for run in runs) / 10, max(run.megabytes for run in runs)))
        tenfolds.append(cost_of([program, "list", str(large)], folder / "0"))
    once, tenfold = min(tens), min(tenfolds)
    met = tenfold.seconds < 12 * once.seconds and tenfold.megabytes < 1.5 * once.megabytes
    print(
        f"The code of {library.name} once and ten times over\n  list: {once.seconds:.2f} and {tenfold.seconds:.2f} s, "
        f"{once.megabytes:.0f} and {tenfold.megabytes:.0f} MB; under 12x and 1.5x: {'met' if met else 'MISSED'}"
    )
    return met


def check_diff(program: str, library: Path, folder: Path, rounds: int) -> bool:
    """Every kernel of both sides is read, paired and compared, so one library serves as both builds."""
    both = [str(library), str(library)]
    listing, diff = best_costs([[program, "list", *both], [program, "diff", *both, "--block", "256"]], folder, rounds)
    ratio = diff.seconds / listing.seconds
    print(f"diff of two {library.name}: {diff.seconds:.2f} s, {ratio:.2f}x listing both (at most {DIFF_LIMIT}x)")
    return ratio <= DIFF_LIMIT


def compare_builds(program: str, other: str, library: Path, folder: Path, rounds: int) -> bool:
    print(f"{library.name}\n{'this build':>41}{'the other':>19}")
    met = []
    for work in ("list --format csv", "list", "list --gpu sm_90", "compat"):
        ours, theirs = best_costs([[each, *work.split(), str(library)] for each in (program, other)], folder, rounds)
        met.append(
            ours.seconds <= theirs.seconds * NOISE_RATIO + NOISE_SECONDS
            and ours.megabytes <= theirs.megabytes * NOISE_RATIO + NOISE_MEGABYTES
        )
        costs = "".join(f"{cost.seconds:>10.3f} s{cost.megabytes:>4.0f} MB" for cost in (ours, theirs))
        print(
            f"  {work:<20}{costs}{ours.seconds / theirs.seconds:>7.2f}x: {'met' if met[-1] else 'MISSED'}", flush=True
        )
        if work.endswith("csv"):
            met.append(apart(lists_the_same, folder / "0", folder / "1"))
            print(f"  the kernels' numbers {'agree' if met[-1] else 'DIFFER'}")
    return all(met)


def find_libraries() -> list[Path]:
    nvcc = shutil.which("nvcc")
    folders = list(Path(nvcc).resolve().parents[1].glob("lib*")) if nvcc else []
    folders += [each for entry in sys.path for name in ("nvidia/*/lib", "torch/lib") for each in Path(entry).glob(name)]
    libraries = []
    for name in LIBRARIES:
        found = [path for folder in folders for path in sorted(folder.glob(f"{name}*"))]
        libraries += found[:1]
        if not found:
            print(f"{name} is skipped: it is neither beside nvcc nor in a Python package")
    return libraries


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", nargs="*", type=Path)
    parser.add_argument("--launchcheck", default=str(ROOT / "build" / "bin" / "launchcheck"))
    parser.add_argument("--beside", metavar="PROGRAM", help="another build of launchcheck, such as the last release")
    parser.add_argument("--cuobjdump", default="cuobjdump")
    parser.add_argument("--rounds", type=int, choices=range(1, 100), default=3, metavar="N")
    options = parser.parse_args()
    has_peer = shutil.which(options.cuobjdump)
    if not has_peer and not options.beside:
        print("The reading benchmark is skipped: put cuobjdump on PATH, or name it with --cuobjdump")
        return 0
    met = []
    with tempfile.TemporaryDirectory() as folder:
        for library in options.libraries or find_libraries():
            if not library.is_file():
                sys.exit(f"{library} is not a file")
            if options.beside:
                met.append(compare_builds(options.launchcheck, options.beside, library, Path(folder), options.rounds))
            if not has_peer or library.suffix == ".whl":
                continue
            if library.name.startswith("libcufft"):
                met.append(count_hidden_kernels(options.launchcheck, options.cuobjdump, library, Path(folder)))
            else:
                met.append(compare(options.launchcheck, options.cuobjdump, library, Path(folder), options.rounds))
            if library.name.startswith("libcusparse.so"):
                met.append(check_scaling(options.launchcheck, library, Path(folder), options.rounds))
                met.append(check_diff(options.launchcheck, library, Path(folder), options.rounds))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
