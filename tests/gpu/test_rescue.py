"""`run --rescue` gives the results of the same work in blocks that fit."""

import json
import subprocess
import sys

import pytest
from conftest import PROGRAM, ROOT, rules
from test_frameworks import needs
from watching import SOURCES, TOOLKITS, built, execute, line_of, place, watch

sys.path.append(str(ROOT / "tests" / "cli"))
from rescue_table import as_numbers, expected_errors, measured_rows

SOURCE = ROOT / "tests" / "data" / "dry" / "rescue.cu"


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


def rescue(*command, status=0):
    return watch(*command, options=["--rescue"], status=[status])


def cured(run):
    return [rules(verdict, "warning") for verdict in run.verdicts if verdict.get("rescued")]


@pytest.mark.parametrize(
    ("name", "cures"), [("stateful", {"registers"}), ("stateful-too-new", {"ptx-version", "registers"})]
)
def test_module_variables_keep_their_meaning(name, cures):
    run = rescue(built(name), 1024)
    assert run.process.stdout == "error 0 sum 10023.446645 visits 93184\n"
    assert set(cured(run)[-1]) == cures


def test_the_unrolled_loop():
    run = rescue(built("unrolled"))
    assert run.process.stdout == execute(built("unrolled-small")).stdout != execute(built("unrolled")).stdout


@pytest.mark.parametrize(
    "name", [f"rescue-{n}-{kind}" for n in TOOLKITS for kind in ("static", "shared")] + ["rescue-ptx"]
)
def test_every_kind_of_launch_on_the_first_run(name):
    steps = ["threads", "stateful", "talking", "tiled", "captured", "node", "cluster", "reset"]
    run = rescue(built(name), 1024, *steps)
    assert run.errors == [0] * len(steps)
    assert ["cluster"] in cured(run)
    assert place(next(verdict for verdict in run.verdicts if "talking" in verdict["kernel"])) == line_of(
        SOURCE, "// launches"
    )
    # Each step sets its gains by its position, so the author's calls take the places of two that change nothing.
    fitting = execute(built(name), 256, "opt-in", "allow-cluster", *steps).stdout.splitlines()
    rescued = rescue(built(name), 1024, "none", "none", *steps).process.stdout.splitlines()
    assert rescued == fitting


def test_a_capture_is_rescued_as_it_records():
    run = rescue(built("rescue-13-static"), 1024, "none", "captured")
    assert run.process.stdout == execute(built("rescue-13-static"), 256, "opt-in", "captured").stdout


@pytest.mark.parametrize(("name", "step"), [("rescue-13-static", "pointing"), ("rescue-linked", "stateful")])
def test_a_plan_makes_the_next_run_succeed(name, step):
    first = rescue(built(name), 1024, step, status=1)
    assert first.errors == [701]
    assert "the next run with --rescue will succeed" in first.failures[0]["findings"][0]["notes"][-1]
    second = rescue(built(name), 1024, step)
    assert second.process.stdout == execute(built(name), 256, step).stdout
    assert cured(second) == [["registers"]]


def test_a_cupy_kernel():
    needs("cupy")
    job = (sys.executable, SOURCES / "cupy_wide.py")
    expected = execute(*job, 256).stdout
    for _ in ("compiled", "from CuPy's cache"):
        run = rescue(*job, 1024)
        assert (run.process.stdout, cured(run)) == (expected, [["registers"]])


def test_the_measured_launches(launchcheck, tmp_path):
    rows = measured_rows()
    if "H100" not in execute("nvidia-smi", "--list-gpus").stdout:
        rows = [row for row in rows if row["measured_runtime_error"] != "2"]  # these ran out of an H100's memory
    command = [
        PROGRAM,
        "run",
        "--rescue",
        "--format",
        "json",
        "--output",
        tmp_path / "report",
        "--",
        built("replay-table"),
    ]
    lines = "\n".join(map(as_numbers, rows))
    printed = subprocess.run(command, input=lines, capture_output=True, text=True, timeout=300, check=False).stdout
    errors = [int(line.split()[1]) for line in printed.splitlines()]
    wrong = [
        (got, wanted, row)
        for got, wanted, row in zip(errors, expected_errors(launchcheck, rows), rows, strict=True)
        if got != wanted
    ]
    report = json.loads((tmp_path / "report").read_text())
    print(report["rescued_launches"], "rescued;", report["failed_launches"], "failed;", len(wrong), "wrong")
    assert wrong[:5] == []
    assert [verdict for verdict in report["verdicts"] if verdict["model_agrees"] is False][:3] == []
