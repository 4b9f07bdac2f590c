"""How closely dry runs follow real ones, for the jobs in tests/data/values, whose work depends on their own results.

A job is followed if it prints what it printed on an H100, and makes 95% of that run's kernels and distinct launches
outside NVIDIA's libraries; of PyTorch's operator table, 99%. `--record` makes the recording, on that GPU. Python needs
the packages that the jobs import. Exits with 1 if a job is not followed.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
FOLDER = ROOT / "tests" / "data" / "values"
DRY = ["--dry", "--gpu", "NVIDIA H100 80GB HBM3", "--driver", "580.178.04"]
#: Their shapes depend on the GPU's random numbers, so only their kernels count.
SIZES_VARY = {"detector_training"}
#: cuBLAS, cuDNN and cuFFT load these kernels from memory, so no file tells whose they are.
OF_LIBRARIES = re.compile(r"(Kernel2|(regular|vector)_fft\w*)#")
COMMANDS: dict[str, list[str]] = {
    "operator_table": ["operator_table.py"],
    "asserts": ["asserts.py"],
    "randoms": ["randoms.py"],
    **{name: ["jobs.py", name] for name in re.findall(r"@job\ndef (\w+)", (FOLDER / "jobs.py").read_text())},
}


def launch_in_brief(verdict: dict[str, Any]) -> str:
    """A kernel's name can have thousands of characters, so it is cut to the function and a checksum."""
    function = re.split(r"[<(]", verdict["kernel"].replace("(anonymous namespace)", ""))[0].split("::")[-1]
    sizes = " ".join(str(verdict[key]) for key in ("grid", "block", "dynamic_smem"))
    return f"{function.split()[-1]}#{zlib.crc32(verdict['kernel'].encode()):08x} {sizes}"


def run(name: str, options: argparse.Namespace) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        script, *arguments = COMMANDS[name]
        command = [options.launchcheck, "run", *([] if options.record else DRY), "--output", report, "--"]
        done = subprocess.run(
            [*command, options.python, FOLDER / script, *arguments], capture_output=True, text=True, check=False
        )
        found = json.loads(report.read_text())
    if found["exit_status"]:
        print(done.stderr[-2000:], file=sys.stderr)
    own = [each for each in found["verdicts"] if each.get("grid") and not re.search("/libcu[^/]*$", each["file"] or "")]
    prints = sorted({line for line in done.stdout.splitlines() if line.startswith("> ")})
    launches = {each for each in map(launch_in_brief, own) if not OF_LIBRARIES.match(each) and name != "asserts"}
    return {"prints": prints, "launches": sorted(launches)}


def is_followed(name: str, real: dict[str, Any], dry: dict[str, Any]) -> bool:
    def share(words: int) -> tuple[int, int]:
        wanted, made = ({" ".join(each.split()[:words]) for each in side["launches"]} for side in (real, dry))
        return len(wanted & made), len(wanted)

    kernels, launches = share(1), share(4)
    print(f"{name}: {kernels[0]} of {kernels[1]} kernels, {launches[0]} of {launches[1]} launches", flush=True)
    for line in sorted(set(real["prints"]) ^ set(dry["prints"])):
        print("  only the", "real" if line in real["prints"] else "dry", "run prints", line)
    if missed := {each.partition("#")[0] for each in set(real["launches"]) - set(dry["launches"])}:
        print("  missed:", *sorted(missed))
    goal = 0.99 if name == "operator_table" else 0.95
    counted = [kernels] if name in SIZES_VARY else [kernels, launches]
    return bool(real["prints"] == dry["prints"]) and all(same >= goal * whole for same, whole in counted)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(COMMANDS))
    parser.add_argument("--launchcheck", default=str(ROOT / "build" / "bin" / "launchcheck"))
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--recording", type=Path, default=FOLDER / "h100.json")
    parser.add_argument("--record", action="store_true")
    parser.add_argument("--parallel", type=int, default=1, metavar="N")
    options = parser.parse_args()
    with ThreadPoolExecutor(options.parallel) as pool:
        runs = zip(options.jobs, pool.map(lambda name: run(name, options), options.jobs), strict=True)
        if options.record:
            options.recording.write_text(json.dumps(dict(runs), indent=0) + "\n")
            return 0
        recording = json.loads(options.recording.read_text())
        followed = [is_followed(name, recording[name], dry) for name, dry in runs]
    print(f"{sum(followed)} of {len(followed)} followed")
    return int(not all(followed))


if __name__ == "__main__":
    sys.exit(main())
