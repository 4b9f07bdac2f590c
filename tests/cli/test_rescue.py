"""`run --rescue`, in dry runs and on the driver's double. tests/gpu checks the results on a GPU."""

import os
import shutil
import stat

import pytest
from conftest import DATA, rules
from doubles import HEAVY, failures, line_of, place
from dry_runs import PROGRAMS, Running
from rescue_table import as_numbers, expected_errors, measured_rows

pytest_plugins = ["dry_runs", "doubles"]

SOURCE = PROGRAMS / "rescue.cu"
HEAVY_PTX = f""".version 8.0
.target sm_75
.address_size 64
.global .align 4 .u32 visits;
.const .align 4 .u32 gain;
.visible .entry {HEAVY}(.param .u64 p, .param .u32 n) {{
  .reg .b32 %r<3>; // visits
  ld.const.u32 %r1, [gain];
  atom.global.add.u32 %r2, [visits], %r1;
  ret;
}}
"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "launchcheck" / "rescue"


@pytest.fixture
def program(build_once):
    return build_once("rescue", "-arch=sm_90", "-g", SOURCE)


@pytest.fixture
def rescue(play):
    return lambda *command, options=(), **more: play(
        *command, gpus=["H100 SXM"], options=["--rescue", *options], **more
    )


def errors(run):
    return [int(line.split()[1]) for line in run.stdout.splitlines() if line.startswith("error")]


def rescued(report):
    return [verdict for verdict in report["verdicts"] if verdict.get("rescued")]


def last_note(verdict):
    return verdict["findings"][0]["notes"][-1]


def test_each_cure_is_a_warning_with_its_cost_and_the_lasting_fix(rescue, program):
    run = rescue(program, "1024", "stateful", "talking", "tiled", "cluster", "captured", "node")
    assert (run.status, errors(run), run.failures) == (0, [0] * 6, [])
    stateful, talking, tiled, cluster, *_ = rescued(run.report)
    assert [rules(verdict, "warning") for verdict in (stateful, talking, tiled, cluster)] == [
        ["registers"],
        ["registers"],
        ["shared-memory", "registers"],
        ["cluster"],
    ]
    assert (stateful["launches"], stateful["runtime_error"]) == (True, 0)
    assert place(stateful) == (SOURCE.name, line_of(SOURCE, "// launches"))
    assert "with 64 registers a thread; it spills" in last_note(stateful)
    assert "__launch_bounds__(1024)" in stateful["findings"][0]["fixes"][0]["message"]
    assert run.report["rescued_launches"] == 7


def test_strict_fails_a_rescue_and_a_launch_that_fits_is_left_alone(rescue, program):
    run = rescue(program, "1024", "stateful", options=["--strict"], text=True)
    assert (run.status, run.stderr.count("warning[registers]: rescued:")) == (1, 1)
    assert "1 rescued, none failed" in run.stderr
    assert rescued(rescue(program, "256", "stateful").report) == []


def test_a_recorded_table_still_fails(rescue, program, launchcheck, tmp_path):
    rescue(program, "1024", "stateful", options=["--record", "table.csv"])
    assert rules(launchcheck.verdict("--launches", tmp_path / "table.csv", status=1)) == ["registers"]


def test_a_plain_run_mentions_it_only_where_it_works(play, program):
    curable, hopeless = play(program, "1024", "stateful", "too-much", gpus=["H100 SXM"]).failures
    assert "--rescue" in last_note(curable)
    assert "--rescue" not in str(hopeless)


@pytest.mark.parametrize(
    ("code", "reason"),
    [([], "holds no PTX"), (["-gencode=arch=compute_80,code=compute_80"], "is compute_80, which may hold other code")],
)
def test_only_the_ptx_of_the_failing_code_is_used(rescue, play, build_once, code, reason):
    program = build_once(
        f"stateful{len(code)}", "-gencode=arch=compute_90,code=sm_90", *code, DATA / "hopper" / "stateful.cu"
    )
    run = rescue(program, "1024")
    assert (run.status, errors(run)) == (1, [701])
    assert reason in last_note(run.failures[0])
    assert "--rescue" not in str(play(program, "1024", gpus=["H100 SXM"]).failures)


def test_older_ptx_serves_a_cubin_that_was_made_from_it(rescue, build_once):
    program = build_once(
        "stateful-80", "-gencode=arch=compute_80,code=[sm_90,compute_80]", DATA / "hopper" / "stateful.cu"
    )
    assert errors(rescue(program, "1024")) == [0]


@pytest.mark.parametrize(
    ("flags", "step", "reason"), [([], "pointing", "through a pointer"), (["-rdc=true"], "stateful", "linked")]
)
def test_a_plan_makes_the_next_run_succeed(rescue, build_once, flags, step, reason):
    program = build_once("rescue" + "".join(flags), "-arch=sm_90", "-g", *flags, SOURCE)
    unkept = rescue(program, "1024", step, env={"LAUNCHCHECK_NO_CACHE": "1"})
    assert "needs the cache" in last_note(unkept.failures[0])
    first = rescue(program, "1024", step)
    assert (first.status, errors(first)) == (1, [701])
    assert reason in last_note(first.failures[0]) and "next run" in last_note(first.failures[0])
    second = rescue(program, "1024", step)
    assert (second.status, errors(second), len(rescued(second.report))) == (0, [0], 1)


def ptxas_script(folder, text):
    (folder / "bin").mkdir()
    (folder / "bin" / "ptxas").write_text(f'#!/bin/sh\n{text}\nexec {shutil.which("ptxas")} "$@"\n')
    (folder / "bin" / "ptxas").chmod(0o755)
    return str(folder / "bin")


def test_it_compiles_once_and_trusts_no_damaged_entry(rescue, program, cache, tmp_path):
    env = {"PATH": ptxas_script(tmp_path, f"echo >> {tmp_path}/calls") + os.pathsep + os.environ["PATH"]}

    def compilations():
        assert errors(rescue(program, "1024", "stateful", env=env)) == [0]
        return (tmp_path / "calls").read_text().count("\n")

    assert [compilations(), compilations()] == [1, 1]
    assert stat.S_IMODE(cache.stat().st_mode) == 0o700
    (entry,) = cache.iterdir()
    entry.write_bytes(entry.read_bytes()[:-100] + b"x" * 100)
    assert compilations() == 2


def test_the_measured_launches(rescue, launchcheck, build_once, hopper_kernels, tmp_path):
    program = build_once("replay_table", "-arch=sm_90", PROGRAMS / "replay_table.cu", hopper_kernels)
    rows = [row for row in measured_rows() if int(row["kernel"].removeprefix("k1_")) < 12]
    (tmp_path / "rows").write_text("\n".join(map(as_numbers, rows)))
    with open(tmp_path / "rows") as lines:
        run = rescue(program, stdin=lines)
    assert [int(line.split()[1]) for line in run.stdout.splitlines()] == expected_errors(launchcheck, rows)
    assert {rule for verdict in rescued(run.report) for rule in rules(verdict, "warning")} >= {
        "registers",
        "shared-memory",
    }


@pytest.fixture
def live(watch, tmp_path):
    def run(*steps, ptx=HEAVY_PTX, **more):
        (tmp_path / "heavy.ptx").write_text(ptx)
        return watch("steps", *steps, options=["--rescue"], **more)

    return run


@pytest.mark.parametrize("call", ["plain", "per-thread", "ex", "cooperative", "graph", "node=0"])
def test_a_twin_gets_the_addresses_of_the_modules_variables(live, call):
    report = live("load=heavy.ptx", f"kernel={HEAVY}", "block=1024", "repeat=3", call, "block=256", call, status=0)
    assert report["printed"] == ["0", "0", "0"]
    assert [(verdict["block"], verdict["count"], "rescued" in verdict) for verdict in report["verdicts"]] == [
        ("1024", 3, True),
        ("256", 3, False),
    ]


@pytest.mark.parametrize("runtime", ["static", "shared"])
def test_through_the_runtime(watch, runtime):
    plain = failures(watch(f"with_ptx-{runtime}", status=1))
    report = watch(f"with_ptx-{runtime}", options=["--rescue"], status=1)
    assert [rules(verdict, "warning") for verdict in rescued(report)] == [["registers"], ["shared-memory"]]
    mentioned = [verdict for verdict in plain if "--rescue" in str(verdict["findings"])]
    assert list(map(place, rescued(report))) == list(map(place, mentioned))
    assert [(place(verdict), verdict["runtime_error"]) for verdict in failures(report)] == [
        (place(verdict), verdict["runtime_error"]) for verdict in plain if verdict not in mentioned
    ]


def test_many_threads_and_processes(live):
    report = live("load=heavy.ptx", f"kernel={HEAVY}", "block=1024", "fork", "threads=8", status=0)
    assert (report["rescued_launches"], report["failed_launches"]) == (16000, 0)


def test_two_runs_side_by_side_keep_both_plans(rescue, build_once, tmp_path):
    program = build_once("rescue-rdc=true", "-arch=sm_90", "-g", "-rdc=true", SOURCE)
    # Each run has read the plan when its ptxas starts, and that waits for the other's.
    wait = f"touch {tmp_path}/at.$PPID; for n in $(seq 200); do [ $(ls {tmp_path} | grep -c ^at) = 2 ] && break; sleep 0.1; done"
    (tmp_path / "ptxas").write_text(f'#!/bin/sh\n{wait}\nexec {shutil.which("ptxas")} "$@"\n')
    (tmp_path / "ptxas").chmod(0o755)
    both = {"gpus": ["H100 SXM"], "options": ["--rescue"], "env": {"PATH": f"{tmp_path}:{os.environ['PATH']}"}}
    steps = ["stateful", "pointing"]
    for step in steps:
        (tmp_path / step).mkdir()
    first, second = (Running(tmp_path / step, program, "1024", step, **both) for step in steps)
    with first, second:
        assert [errors(run.finish()) for run in (first, second)] == [[701], [701]]
    assert [errors(rescue(program, "1024", step)) for step in steps] == [[0], [0]]


def test_a_twin_that_the_driver_refuses_leaves_a_plan(live):
    steps = ["load=heavy.ptx", f"kernel={HEAVY}", "block=1024", "plain"]
    first = live(*steps, ptx=HEAVY_PTX.replace("gain", "unlisted"), status=1)
    assert first["printed"] == ["0", "701"]
    assert "next run" in last_note(failures(first)[0])
    assert live(*steps, ptx=HEAVY_PTX.replace("gain", "unlisted"), status=0)["printed"] == ["0", "0"]


def test_a_launch_that_has_repeated_is_rescued_once_it_no_longer_fits(live):
    report = live("opt-in=60000", "shared=60000", "repeat=5", "plain", "opt-in=100", "plain")
    assert (report["launches"], report["rescued_launches"], report["failed_launches"]) == (10, 5, 0)


def test_a_raised_attribute_hides_nothing(live):
    steps = ["kernel=_Z5lightPf", "shared=60000", "plain", "shared=50000", "plain", "shared=300000", "plain"]
    report = live(*steps, "opt-in=1000", "shared=60000", "plain", "opt-in=60000", "elsewhere", status=1)
    assert report["printed"] == ["0", "0", "1", "0", "0", "0", "0"]
    assert (report["launches"], report["rescued_launches"], report["failed_launches"]) == (5, 3, 1)
    assert "not cured by --rescue: it changes no grid" in last_note(failures(report)[0])
    assert all(verdict["model_agrees"] for verdict in report["verdicts"])


def test_a_raised_attribute_changes_no_error(live, watch):
    steps = [f"kernel={HEAVY}", "shared=60000", "plain", "block=1024", "plain"]
    assert watch.alone("steps", *steps).stdout.split() == ["1", "1"]
    assert live(*steps, status=1)["printed"] == ["0", "1"]


def test_ptx_that_is_too_new(live, watch, tmp_path):
    steps, ptx = ["load=heavy.ptx", f"kernel={HEAVY}", "plain"], HEAVY_PTX.replace("8.0", "9.2")
    (failure,) = failures(live(steps[0], ptx=ptx, status=1))
    assert 'pip install "nvidia-cuda-nvcc==13.2.*"' in last_note(failure)
    newer = ptxas_script(tmp_path, "sed -i 's/version 9.2/version 9.0/' code.ptx")
    report = live(*steps, ptx=ptx, env={"PATH": newer + os.pathsep + watch.env["PATH"]}, status=0)
    assert report["printed"] == ["0", "0"]
    assert [rules(verdict, "warning") for verdict in rescued(report)] == [["ptx-version"]]
