"""Holds dry runs of jobs.py against what an H100 showed. Exits with 1 if a size passes that failed there.

usage: compare.py LAUNCHCHECK PYTHON [JOB...]
"""

import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent


def dry_run(job: str, size: int) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        options = ["--gpu", "NVIDIA H100 80GB HBM3", "--output", str(report)]
        command = [sys.argv[1], "run", "--dry", *options, "--", sys.argv[2], str(HERE / "jobs.py"), job, str(size)]
        subprocess.run(command, capture_output=True, check=False)
        return json.loads(report.read_text())["runs"][0]


def main() -> int:
    false_passes = 0
    for row in csv.DictReader((HERE / "jobs.csv").read_text().splitlines()):
        if sys.argv[3:] and row["job"] not in sys.argv[3:]:
            continue
        peak = dry_run(row["job"], int(row["size"]))["peak_memory"]
        words = f"{row['job']}: peak {peak / (int(row['reserved']) + int(row['outside_torch'])) - 1:+.1%}"
        if row["fails"]:
            below, above = (dry_run(row["job"], size) for size in (int(int(row["runs"]) * 0.98), int(row["fails"])))
            words += f"; 2% below the limit {below['outcome']}; just above it {above['outcome']}"
            false_passes += above["outcome"] == "passes"
        print(words, flush=True)
    return int(false_passes > 0)


if __name__ == "__main__":
    sys.exit(main())
