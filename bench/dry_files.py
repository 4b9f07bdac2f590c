"""Times what protecting the user's files adds to a dry run, beside the same run with `--allow-write /`.

The two take turns, and the best time counts. Exits with 1 if either figure is over its limit.
"""

import subprocess
import sys
import tempfile
import time

from dry_import import parse_options

IMPORT_LIMIT = 1.10
FILES_LIMIT_SECONDS = 1.0
WRITES = "for n in range(10_000): open(f'{n}.txt', 'w').write('x' * 100)"


def seconds(command: list[str]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300, check=False)
        elapsed = time.perf_counter() - start
    if "no kernel launch was seen; nothing was checked" not in done.stderr:
        sys.exit(done.stderr)
    return elapsed


def main() -> int:
    options = parse_options(__doc__)

    def best(script: str) -> tuple[float, float]:
        dry, job = [options.launchcheck, "run", "--dry", "--gpu", "T4"], ["--", options.python, "-c", script]
        times = [(seconds([*dry, "--allow-write=/", *job]), seconds([*dry, *job])) for _ in range(options.rounds)]
        return min(bare for bare, _ in times), min(protected for _, protected in times)

    bare, protected = best("import torch")
    ratio = protected / bare
    print(f"import torch: {bare:.2f} s bare, {protected:.2f} s protected: {ratio:.2f}x (limit {IMPORT_LIMIT})")
    bare, protected = best(WRITES)
    added = protected - bare
    print(f"10,000 files: {bare:.2f} s bare, {protected:.2f} s protected: {added:+.2f} s (limit {FILES_LIMIT_SECONDS})")
    return 0 if ratio <= IMPORT_LIMIT and added <= FILES_LIMIT_SECONDS else 1


if __name__ == "__main__":
    sys.exit(main())
