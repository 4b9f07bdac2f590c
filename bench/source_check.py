"""Times `check --compile-commands` beside the project's own compile of the same files, and then a second check."""

import argparse
import json
import os
import resource
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

FIRST_LIMIT = 1.3
SECOND_LIMIT = 0.05
EXAMPLES = Path(__file__).resolve().parents[1] / "examples"


def seconds(command: list[str], folder: str, cache: str, statuses: tuple[int, ...]) -> float:
    """Processor time, which neither other work nor the number of cores changes much."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    environment = {**os.environ, "XDG_CACHE_HOME": cache}
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    if result.returncode not in statuses:
        sys.exit(f"{shlex.join(command)}: {result.stderr}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def database_of_examples(folder: Path) -> Path:
    entries = [
        {"directory": str(folder), "file": str(file), "arguments": ["nvcc", "-O3", "-arch=sm_80", "-c", str(file)]}
        for file in sorted(EXAMPLES.glob("*.cu"))
    ]
    database = folder / "compile_commands.json"
    database.write_text(json.dumps(entries))
    return database


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--launchcheck", type=Path, required=True)
    parser.add_argument("database", type=Path, nargs="?", help="a compile_commands.json; its objects are written anew")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        database = (options.database or database_of_examples(Path(scratch))).resolve()
        entries = [entry for entry in json.loads(database.read_text()) if entry["file"].endswith(".cu")]
        own = sum(
            seconds(entry.get("arguments") or shlex.split(entry["command"]), entry["directory"], scratch, (0,))
            for entry in entries
        )
        check = [str(options.launchcheck.resolve()), "check", "--compile-commands", str(database)]
        first, second = (seconds(check, scratch, scratch, (0, 1)) for _ in range(2))
    print(f"the project's compile of {len(entries)} files: {own:.2f} s")
    print(f"first check: {first:.2f} s, {first / own:.2f}x against a limit of {FIRST_LIMIT}x")
    print(f"second check: {second:.2f} s, {second / first:.1%} of the first against a limit of {SECOND_LIMIT:.0%}")
    return int(first > FIRST_LIMIT * own or second > SECOND_LIMIT * first)


if __name__ == "__main__":
    sys.exit(main())
