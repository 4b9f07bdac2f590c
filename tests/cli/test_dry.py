"""Dry runs of programs that nvcc built."""

import csv
import json
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from conftest import DATA, ROOT, rules, tool
from dry_runs import PROGRAMS
from rescue_table import as_numbers
from test_measured import H100, LAUNCHES, rows_of
from test_recordings import replay

pytest_plugins = ["dry_runs"]

UNCHECKED = DATA / "hopper" / "unchecked.cu"
SM_OF = {"RTX 2080": 75, "RTX 4090": 89, "RTX 5090": 120}


@dataclass
class Run:
    output: str
    report: dict

    @property
    def said(self):
        return dict(line.split(" ", 1) for line in self.output.splitlines())

    @property
    def failures(self):
        return [verdict for verdict in self.report["verdicts"] if verdict["launches"] is False]


@pytest.fixture
def dry(launchcheck, tmp_path):
    def run(*command, gpus=("H200",), options=(), status=0, **process):
        named = [word for gpu in gpus for word in ("--gpu", gpu)]
        report = ("--format", "json", "--output", tmp_path / "report.json")
        result = launchcheck("run", "--dry", *named, *report, *options, "--", *command, status=status, **process)
        return Run(result.stdout, json.loads((tmp_path / "report.json").read_text()))

    return run


@pytest.fixture(scope="session")
def behaviours(build_once):
    return build_once("behaviours", "-arch=sm_75", PROGRAMS / "behaviours.cu")


@pytest.fixture(scope="session")
def unchecked(build_once):
    # With no PTX, as the recording holds none either, and so cannot tell that --rescue would help.
    compiled = build_once("unchecked.o", "-g", "-gencode=arch=compute_90,code=sm_90", "-c", UNCHECKED)
    return lambda runtime: build_once(f"unchecked-{runtime}", "-arch=sm_90", "-cudart", runtime, compiled, *rpath())


def rpath():
    """Lets a program find the shared runtime that nvcc links."""
    homes = {nvcc.parents[1] for nvcc in (tool("nvcc").path, tool("nvcc").path.resolve())}
    return [f"-Xlinker=-rpath={library.parent}" for home in homes for library in home.glob("lib*/libcudart.so")]


def essentials(verdict):
    errors = [finding for finding in verdict["findings"] if finding["severity"] == "error"]
    return [verdict[field] for field in ("symbol", "grid", "block", "dynamic_smem", "runtime_error")], errors


@pytest.mark.parametrize("runtime", ["static", "shared"])
def test_the_findings_are_those_of_a_live_run(launchcheck, dry, unchecked, runtime):
    run = dry(unchecked(runtime), status=1)
    assert run.output == "sync says 0\n"
    assert [run.report[field] for field in ("dry", "timed_out", "launches", "failed_launches")] == [True, False, 6, 5]
    assert list(map(essentials, run.failures)) == list(map(essentials, replay(launchcheck, "unchecked-13")))
    places = [(Path(verdict["location"]["file"]).name, verdict["location"]["line"]) for verdict in run.failures]
    assert places == [("unchecked.cu", line) for line in range(37, 42)]
    assert all("unchecked" in rules(verdict, "warning") and not verdict["observed"] for verdict in run.failures)


def test_a_program_gets_the_answers_measured_on_an_h100(dry, build_once, hopper_kernels):
    program = build_once("replay_table", "-arch=sm_90", PROGRAMS / "replay_table.cu", hopper_kernels)
    rows = rows_of(LAUNCHES)
    run = dry(program, gpus=[H100], input="\n".join(map(as_numbers, rows)), status=1)
    for row, line in zip(rows, run.output.splitlines(), strict=True):
        *answers, blocks = line.split()
        measured = [row["measured_opt_in_error"] or "-1", row["measured_runtime_error"], row["measured_max_block"]]
        assert answers == measured, row
        if row["measured_runtime_error"] == "0":
            assert blocks == row["measured_blocks_per_sm"], row
    assert (run.report["launches"], run.report["failed_launches"]) == (5718, 2390)


@pytest.mark.parametrize(
    ("example", "switch", "fails_on", "fits_on"),
    [
        ("unrolled_loop", "UNROLL", "RTX 4090", None),
        ("added_sine", "SINE", "RTX 5090", "RTX 4090"),
        ("one_more_store", "STORE_MASK", "RTX 4090", None),
        ("removed_if", "NO_BOUNDS_TEST", "RTX 2080", "RTX 4090"),
    ],
)
def test_one_small_change_breaks_each_example(dry, build_once, example, switch, fails_on, fits_on):
    source = ROOT / "examples" / f"{example}.cu"
    gpus = [fails_on, fits_on] if fits_on else [fails_on]
    targets = [f"-gencode=arch=compute_{SM_OF[gpu]},code=sm_{SM_OF[gpu]}" for gpu in gpus]
    before = dry(build_once(f"{example}-before", *targets, source), gpus=gpus)
    assert [verdict["launches"] for verdict in before.report["verdicts"]] == [True] * len(gpus)
    after = dry(build_once(f"{example}-after", *targets, f"-D{switch}", source), gpus=gpus, status=1)
    (failure,) = after.failures
    assert fails_on in failure["gpu"]
    assert (rules(failure), failure["runtime_error"]) == (["registers"], 701)
    assert "unchecked" in rules(failure, "warning")
    assert [run["exit_status"] for run in after.report["runs"]] == [0] * len(gpus)


def test_thrust_and_cub(dry, build_once):
    run = dry(build_once("thrust_and_cub", "-arch=sm_90", PROGRAMS / "thrust_and_cub.cu"))
    assert run.said == {"scan": "0"}
    assert all(verdict["launches"] for verdict in run.report["verdicts"])
    for kernel in ("DeviceReduceKernel", "DeviceScanInitKernel", "DeviceScanKernel"):
        assert any(kernel in verdict["kernel"] for verdict in run.report["verdicts"])


def test_a_library_that_is_loaded_late(dry, plugin):
    script = "import ctypes, sys; plugin = ctypes.CDLL(sys.argv[1]); print(plugin.launch(1024), plugin.launch(1025))"
    run = dry(sys.executable, "-c", script, plugin, status=1)
    assert run.output == "0 1\n"
    assert [(verdict["kernel"], rules(verdict)) for verdict in run.failures] == [("in_plugin()", ["block-size"])]


@pytest.mark.parametrize(
    ("gpu", "name", "gibibytes", "figures"),
    [
        ("H100 SXM5 80 GB", "NVIDIA H100 80GB HBM3", 79, [9, 0, 132, 64, 65535, 2048, 32, 65536, 232448, 1024, 1]),
        ("RTX 2080", "NVIDIA GeForce RTX 2080", 8, [7, 5, 46, 64, 65535, 1024, 16, 65536, 65536, 0, 0]),
    ],
)
def test_properties_and_attributes_describe_the_gpu(dry, behaviours, gpu, name, gibibytes, figures):
    said = dry(behaviours, "describe", gpus=[gpu], status=2).said
    assert said.pop("name") == name
    assert (said.pop("untouched"), int(said.pop("gibibytes"))) == ("1", gibibytes)
    assert list(said.values()) == [f"{figure} {figure}" for figure in figures]


def test_device_settings(dry, behaviours):
    expected = {"heap": "67108864", "heap_after_reset": "8388608", "second_device": "101", "device_on_bus": "0"}
    assert dry(behaviours, "settings", status=2).said == expected


def test_a_reset_keeps_opt_ins_and_destroys_streams(dry, behaviours):
    """An H200 gives the same, but 201 for the two destroyed handles, whose use is undefined."""
    run = dry(behaviours, "reset", gpus=["RTX 2080"])
    assert run.said == {
        "before": "0",
        "after": "0",
        "pooled": "0",
        "default_stream": "0",
        "stream": "400",
        "event": "400",
    }


def test_a_program_adapts_to_each_gpu(dry, behaviours):
    run = dry(behaviours, "adapt", gpus=["RTX 2080", "RTX 4090", H100])
    launches = [(v["arch"], v["grid"], v["block"], v["dynamic_smem"], v["launches"]) for v in run.report["verdicts"]]
    assert launches == [
        ("sm_75", "46", "1024", 65536, True),
        ("sm_89", "128", "1024", 101376, True),
        ("sm_90", "132", "1024", 232448, True),
    ]


def test_a_later_success_does_not_hide_a_failure_in_the_table_of_gpus(launchcheck, behaviours):
    text = launchcheck("run", "--dry", "--gpu", "T4", "--gpu", "RTX 2080", "--", behaviours, "retry", status=1).stderr
    (row,) = (line for line in text.splitlines() if line.startswith("tile(int*)"))
    assert row.count("fails (shared-memory)") == 2


def test_sarif_has_the_warnings_of_every_gpu(launchcheck):
    result = launchcheck("run", "--dry", "--gpu", "T4", "--gpu", "H100", "--format", "sarif", "--", "true", status=2)
    (invocation,) = json.loads(result.stderr)["runs"][0]["invocations"]
    texts = sorted(notice["message"]["text"] for notice in invocation["toolExecutionNotifications"])
    assert [text[:19] for text in texts] == ["H100 is emulated wi", "dry run as H100 (sm", "dry run as Tesla T4"]


def test_the_last_error_rules(dry, behaviours):
    run = dry(behaviours, "last-error", status=1)
    assert run.said == {"synchronize": "0", "other_thread": "0", "peek": "1", "get": "1", "get_again": "0"}
    assert ["unchecked" in rules(verdict, "warning") for verdict in run.failures] == [False]


def test_the_driver_decides_whether_cuda_starts(dry, behaviours):
    new = dry(behaviours, "versions", options=["--driver", "580.178.04"])
    assert new.said == {"start": "0", "driver": "13000", "runtime": "13000"}
    old = dry(behaviours, "versions", options=["--driver", "550.54"], status=1)
    assert old.said == {"start": "35", "driver": "12040", "runtime": "13000"}
    assert {(rules(verdict)[0], verdict["runtime_error"]) for verdict in old.failures} == {("driver-version", 35)}
    assert old.failures[-1]["kernel"] == "tile(int*)"


def test_ptx_without_ptxas_is_unknown(dry, behaviours, without_ptxas, tmp_path):
    run = dry(behaviours, "versions", env={**without_ptxas, "XDG_CACHE_HOME": tmp_path}, status=2)
    assert [verdict["launches"] for verdict in run.report["verdicts"]] == [None]


def test_keep_going_finds_every_failure(dry, behaviours):
    stopped = dry(behaviours, "stop-at-first-error", status=3)
    assert list(map(rules, stopped.failures)) == [["block-size"]]
    whole = dry(behaviours, "stop-at-first-error", options=["--keep-going"], status=1)
    assert list(map(rules, whole.failures)) == [["block-size"], ["shared-memory"]]


def test_a_rejected_result_is_not_a_failed_launch(launchcheck, dry, behaviours):
    assert dry(behaviours, "check-result", status=7).report["failed_launches"] == 0
    judged = dry(behaviours, "check-result", options=["--launches-only"])
    assert [run["exit_status"] for run in judged.report["runs"]] == [7]
    dry(behaviours, "stop-at-first-error", options=["--launches-only"], status=1)
    text = launchcheck("run", "--dry", "--gpu", "H200", "--", behaviours, "check-result", status=7).stderr
    assert "did not run" in text


def test_a_timeout_still_reports(dry, behaviours):
    run = dry(behaviours, "wait", gpus=["RTX 2080"], options=["--timeout", "2"], status=124)
    assert (run.report["timed_out"], run.report["launches"]) == (True, 1)


def test_a_recorded_dry_run_can_be_checked_again(launchcheck, dry, unchecked, tmp_path):
    run = dry(unchecked("static"), options=["--record", tmp_path / "launches.csv"], status=1)
    with open(tmp_path / "launches.csv", newline="") as table:
        assert len(list(csv.DictReader(table))) == 6
    again = launchcheck.json("check", "--launches", tmp_path / "launches.csv", status=1)
    assert list(map(rules, again["verdicts"])) == list(map(rules, run.report["verdicts"]))


def test_what_the_stand_in_lacks_is_named(dry, behaviours):
    run = dry(behaviours, "share-memory", status=2)
    assert run.said == {"open": "801"}
    assert any("cudaIpcOpenMemHandle" in warning for warning in run.report["warnings"])


def test_a_stripped_static_program_is_told_what_to_change(launchcheck, unchecked, tmp_path):
    tool("strip")(unchecked("static"), "-o", tmp_path / "stripped")
    result = launchcheck("run", "--dry", "--gpu", "H200", "--", tmp_path / "stripped", status=2)
    assert "strip" in result.stderr.replace(str(tmp_path / "stripped"), "")
    assert "cudart shared" in result.stderr.replace("=", " ")


@pytest.mark.parametrize(("runtime", "call"), [("shared", "cudaFree(0)"), ("none", "0")])
def test_a_program_with_no_kernels_is_not_taken_for_a_stripped_one(launchcheck, nvcc, tmp_path, runtime, call):
    (tmp_path / "host.cpp").write_text(f"#include <cuda_runtime.h>\nint main() {{ return {call}; }}")
    folder = next(nvcc.path.resolve().parents[1].glob("lib*/libcudart.so.*")).parent
    nvcc("-cudart", runtime, f"-Xlinker=-rpath,{folder}", tmp_path / "host.cpp", "-o", tmp_path / "host")
    assert "strip" not in launchcheck("run", "--dry", "--gpu", "T4", "--", "./host", cwd=tmp_path, status=2).stderr
