"""Runs each command on an input and on one ten times as large, and `check --gpu all` beside `list` on cuBLASLt.

Times are processor time, which other work on the machine changes least. Exits with 1 if a limit is missed.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
USUAL = 10_000
# What has to be compiled or installed comes in smaller numbers.
ROWS_TO_A_COMPILED_KERNEL, ROWS_TO_A_PACKAGE = 2000, 50
GROWTH_LIMIT = 15
ALL_GPUS_LIMIT, ALL_GPUS_MEGABYTES = 3, 300
WORK = [
    "list old.log",
    "check old.log --gpu T4 --block 1024",
    "check old.log --gpu T4 --launches named.csv",
    "check old.log --gpu T4 --launches parts.csv",
    "check old.log --gpu T4 --launches globs.csv",
    "check --launches numbers.csv",
    "occupancy old.log --gpu T4",
    "diff old.log new.log --block 1024",
    "compat old.log",
    "explain paste.txt",
    "run --dry --gpu T4 -- ../launches {count}",
    "pressure kernels.cubin",
    "fit kernels.cu --kernel heavy0 --gpu T4 --block 1024",
    "doctor site-packages --gpu T4",
    "doctor environments.tar --gpu T4",
]
LAUNCHES = """#include <cstdlib>
__global__ void kernel() {}
int main(int, char** words) { for (int grid = std::atoi(words[1]); grid > 0; --grid) kernel<<<grid, 32>>>(); }
"""
HEAVY_KERNEL = """__global__ void heavy{}(float* p, int n) {{
  float a[70];
  for (int j = 0; j < 70; ++j) a[j] = p[threadIdx.x + j * 1024];
  _Pragma("unroll 1") for (int r = 0; r < n; ++r) for (int j = 0; j < 70; ++j) a[j] = a[j] * a[(j + 1) % 70] + 1;
  for (int j = 0; j < 70; ++j) p[threadIdx.x + j * 1024] = a[j];
}}
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cost_of(command: list[str], folder: Path) -> Cost:
    environment = {**os.environ, "LAUNCHCHECK_NO_CACHE": "1"}
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(command, cwd=folder, env=environment, stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        sys.exit(f"{' '.join(command)} ended with status {process.returncode}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def best_cost(command: list[str], folder: Path) -> Cost:
    """A virtual machine charges the first run for memory that it has never touched."""
    return min(cost_of(command, folder) for _ in range(3))


def write_package(site: Path, name: str) -> None:
    info = site / f"{name}-1.0.dist-info"
    info.mkdir(parents=True)
    (site / name).mkdir()
    shutil.copy(ROOT / "examples" / "blur.fatbin", site / name)
    (info / "METADATA").write_text(f"Name: {name}\nVersion: 1.0\n")
    (info / "RECORD").write_text(f"{name}/blur.fatbin,,\n")


def write_inputs(folder: Path, count: int) -> None:
    entry = "ptxas info    : Compiling entry function '_Z7k{:06}Pf' for 'sm_75'\nptxas info    : Used {} registers\n"
    lines = {
        "old.log": ("", (entry.format(i, 20 + i % 60) for i in range(count))),
        "new.log": ("", (entry.format(i, 22 + i % 60) for i in range(count))),
        "named.csv": ("kernel,block\n", (f"k{i:06},256\n" for i in range(count))),
        "parts.csv": ("kernel,block\n", (f"{i:06}(float,256\n" for i in range(count))),
        "globs.csv": ("kernel,block\n", (f"k*{i:06}?float*,256\n" for i in range(count))),
        "numbers.csv": ("gpu,regs,block\n", (f"T4,{20 + i % 60},{32 + i % 992}\n" for i in range(count))),
        "kernels.cu": ("", map(HEAVY_KERNEL.format, range(count // ROWS_TO_A_COMPILED_KERNEL))),
        "paste.txt": ("cudaErrorLaunchOutOfResources\n", (f"step {i}: cuda memory 12 MB\n" for i in range(count))),
    }
    folder.mkdir()
    for name, (first, rest) in lines.items():
        with (folder / name).open("w") as file:
            file.write(first)
            file.writelines(rest)
    subprocess.run(["nvcc", "-arch=sm_75", "-cubin", "-lineinfo", "kernels.cu"], cwd=folder, check=True)
    for number in range(count // ROWS_TO_A_PACKAGE):
        write_package(folder / "site-packages", f"package{number}")
    with tarfile.open(folder / "environments.tar", "w") as image:
        for number in range(count // ROWS_TO_A_PACKAGE):
            for name in (f"package{number}", f"package{number}-1.0.dist-info"):
                image.add(folder / "site-packages" / name, f"venv{number}/lib/python3.12/site-packages/{name}")


def check_growth(program: str, folder: Path) -> bool:
    (folder / "launches.cu").write_text(LAUNCHES)
    subprocess.run(["nvcc", "-arch=sm_75", "launches.cu", "-o", "launches"], cwd=folder, check=True)
    counts = USUAL, 10 * USUAL
    for count in counts:
        write_inputs(folder / str(count), count)
    print(f"{'kernels, rows, lines or launches':<46}{counts[0]:>9,}{counts[1]:>9,}")
    met = True
    for work in WORK:
        small, large = (best_cost([program, *work.format(count=n).split()], folder / str(n)) for n in counts)
        ratio = large.seconds / small.seconds
        met &= ratio <= GROWTH_LIMIT
        print(f"  {work:<44}{small.seconds:>7.2f} s{large.seconds:>7.2f} s{ratio:>6.1f}x{large.megabytes:>6.0f} MB")
    return met


def check_all_gpus(program: str, library: Path, folder: Path) -> bool:
    listing = best_cost([program, "list", str(library)], folder)
    checking = best_cost([program, "check", str(library), "--gpu", "all"], folder)
    ratio = checking.seconds / listing.seconds
    print(
        f"check --gpu all on {library.name}: {checking.seconds:.1f} s, {ratio:.1f}x list, {checking.megabytes:.0f} MB"
    )
    return ratio <= ALL_GPUS_LIMIT and checking.megabytes <= ALL_GPUS_MEGABYTES


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--launchcheck", type=Path, default=ROOT / "build" / "bin" / "launchcheck")
    program = str(parser.parse_args().launchcheck.resolve())
    nvcc = shutil.which("nvcc") or sys.exit("nvcc is not on PATH")
    with tempfile.TemporaryDirectory() as folder:
        met = check_growth(program, Path(folder))
        for library in sorted(Path(nvcc).resolve().parents[1].glob("lib*/libcublasLt.so*"))[:1]:
            met &= check_all_gpus(program, library, Path(folder))
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
