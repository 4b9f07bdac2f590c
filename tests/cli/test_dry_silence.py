"""What a dry run refuses to the program, or never gets to check, is in its report and its exit status."""

import os
import re
import shutil
import signal

import pytest
from conftest import rules
from dry_runs import AMPERE, HOPPER, PROGRAMS, TURING

pytest_plugins = ["dry_runs"]

FIRST, SECOND = "_Z5firstPf", "_Z6secondPf"
ONLY = ["--launches-only"]


@pytest.mark.parametrize(("gpu", "rule", "error"), [("H100", "cluster", 912), ("T4", "no-image", 209)])
def test_static_kernels_of_one_name_are_judged_apart(play, build_once, gpu, rule, error):
    second = build_once("second_twin.o", HOPPER, "-DSECOND", "-c", PROGRAMS / "twin.cu")
    run = play(build_once("twins", "--no-device-link", TURING, HOPPER, PROGRAMS / "twin.cu", second), gpus=[gpu])
    assert (run.status, run.stdout) == (1, f"0\n{error}\n")
    assert [(rules(verdict)[0], verdict["runtime_error"]) for verdict in run.failures] == [(rule, error)]
    assert run.report["coverage"] == {"kernels": 2, "launched": 2, "never_launched": []}


def test_a_recorded_launch_is_checked_with_each_kernel_of_its_name(launchcheck, play, build_once, tmp_path):
    first = build_once("first_twin.o", HOPPER, "-c", PROGRAMS / "twin.cu")
    second = build_once("second_twin.o", HOPPER, "-DSECOND", "-c", PROGRAMS / "twin.cu")
    app = build_once("hopper_twins", "--no-device-link", first, second)
    play(app, gpus=["H100"], options=["--record", "launches.csv"])
    report = launchcheck.json("check", app, "--launches", tmp_path / "launches.csv", status=1)
    assert "several kernels have this name" in report["warnings"][0]


@pytest.mark.parametrize(("step", "error"), [("no-kernel", 400), ("dead-stream", 400)])
def test_a_launch_that_is_refused_for_no_size_is_reported(play, steps, step, error):
    run = play(steps, "first", step)
    assert (run.status, run.stdout) == (1, f"error {error}\n")
    assert [verdict["runtime_error"] for verdict in run.failures] == [error]


def test_a_script_does_not_hide_the_crash_of_its_child(play, steps):
    assert play("sh", "-c", '"$0" first crash; exit $?', steps, options=ONLY).status == 139


@pytest.mark.parametrize(
    ("plan", "missed"), [("exit first", [FIRST, SECOND]), ("first exit second", [SECOND]), ("first second", [])]
)
def test_coverage_names_the_kernels_that_were_never_launched(play, steps, plan, missed):
    coverage = play(steps, *plan.split(), options=ONLY).report["coverage"]
    assert (coverage["kernels"], coverage["launched"]) == (2, 2 - len(missed))
    assert sorted(coverage["never_launched"]) == missed


def test_coverage_adds_up_over_processes(play, steps):
    run = play("sh", "-c", '"$0" first; "$0" second', steps, options=["--min-coverage", "100%"])
    assert (run.status, run.report["coverage"]["kernels"]) == (0, 2)


def test_the_summary_gives_the_coverage(play, steps):
    run = play(steps, "first", options=["--min-coverage", "75"], text=True)
    assert run.status == 1
    assert "1 of 2 kernels launched" in run.stderr.splitlines()[-1]
    assert "`second(float*)`" in run.stderr


@pytest.mark.parametrize("value", ["101", "-1", "most", "nan", ""])
def test_a_minimum_that_is_no_percentage(launchcheck, value):
    assert "--min-coverage" in launchcheck("run", "--min-coverage", value, "--", "true", status=2).stderr


def test_with_no_free_descriptor_the_loss_is_reported(play, steps):
    run = play(steps, "first", "use-all-descriptors", "first", "too-wide")
    assert (run.status, run.report["launches"]) == (2, 2)
    assert "never reached launchcheck" in run.warnings


@pytest.mark.parametrize("trouble", ["no-room", "close-all", "exec", "daemon"])
def test_a_failure_is_seen_after(play, steps, trouble):
    run = play(steps, "first", trouble, "too-wide")
    assert (run.status, run.report["launches"], len(run.failures), run.warnings) == (1, 2, 1, "")


def test_a_forked_child_is_counted_once(play, steps):
    report = play(steps, "fork", "first", "too-wide", "second").report
    assert (report["launches"], report["failed_launches"]) == (6, 2)


def test_a_child_that_is_forked_after_cuda_has_started_cannot_launch(play, steps):
    run = play(steps, "first", "fork", "first")
    (failure,) = run.failures
    assert (run.status, run.report["launches"], failure["runtime_error"], failure["count"]) == (1, 3, 3, 1)
    assert "forked after its parent had started CUDA" in failure["remark"]


def test_a_failure_is_seen_after_the_temporary_folder_is_emptied(start, steps, tmp_path):
    with start(steps, "first", "await-go", "too-wide") as running:
        running.wait_for("ready")
        shutil.rmtree(running.temporary)
        (tmp_path / "go").touch()
        assert running.finish().status == 1


def test_a_child_that_runs_on_is_named_and_does_not_hang(start, steps, tmp_path):
    with start(steps, "first", "daemon", "await-go", "too-wide", "done") as running:
        run = running.finish()
        (tmp_path / "go").touch()
        running.wait_for("done")
    assert run.status == 2
    assert "left dry_steps running" in run.warnings


def test_a_killed_launchcheck_hangs_no_program(start, steps, tmp_path):
    with start("sh", "-c", '"$0" first await-go second opt-in done; true', steps) as running:
        running.wait_for("ready")
        os.kill(running.pid, signal.SIGKILL)
        running.process.wait()
        (tmp_path / "go").touch()
        running.wait_for("done")


@pytest.mark.parametrize("source", ["file", "pipe"])
def test_the_run_of_each_gpu_gets_standard_input(play, steps, tmp_path, source):
    sizes = b"1024\n" * 3000 + b"98304\n"
    if source == "file":
        (tmp_path / "sizes").write_bytes(sizes)
        stdin = os.open(tmp_path / "sizes", os.O_RDONLY)
    else:
        stdin, writer = os.pipe()
        os.write(writer, sizes)
        os.close(writer)
    run = play(steps, "read-sizes", gpus=["A100", "T4"], stdin=stdin)
    os.close(stdin)
    assert (run.status, [each["launches"] for each in run.report["runs"]]) == (1, [3001, 3001])
    assert {verdict["arch"] for verdict in run.failures} == {"sm_75"}


def test_input_that_never_ends_holds_up_no_run(play, steps):
    stdin, writer = os.pipe()
    assert play(steps, "first", gpus=["T4", "RTX 2080"], stdin=stdin).status == 0
    os.close(stdin)
    os.close(writer)


@pytest.mark.parametrize(
    ("plan", "severity"),
    [
        ("plain first", "error"),
        ("plain", "error"),
        ("pitched first", "error"),
        ("async first", "error"),
        ("another first", "error"),
        ("wrapped first", "error"),
        ("halved first", "warning"),
        ("managed first", "warning"),
        ("noticed first", "warning"),
    ],
)
def test_an_allocation_that_the_gpu_has_no_room_for(play, steps, plan, severity):
    run = play(steps, "allocate", *plan.split())
    (verdict,) = (verdict for verdict in run.report["verdicts"] if verdict["findings"])
    assert (rules(verdict, severity), run.status) == (["device-memory"], int(severity == "error"))
    assert "20480 MiB" in verdict["findings"][0]["message"]
    assert verdict["location"]["file"].endswith("steps.cu")


def test_the_same_allocation_fits_a_larger_gpu(play, steps):
    assert "error[device-memory]" in play(steps, "allocate", "plain", text=True).stderr
    run = play(steps, "allocate", "plain", gpus=["A10"])
    assert (run.status, run.report["verdicts"], run.report["runs"][0]["memory_use"]["program"]) == (2, [], 20 << 30)


def test_a_kernel_whose_body_is_compiled_out_gets_a_warning(play, build_once):
    app = build_once("guarded", "--no-device-link", TURING, AMPERE, PROGRAMS / "guarded.cu")
    for gpu, expected in [("A10", [[], [], []]), ("T4", [["compiled-out"], ["compiled-out"], []])]:
        assert [rules(verdict, "warning") for verdict in play(app, gpus=[gpu]).report["verdicts"]] == expected
    assert "warning[compiled-out]" in play(app, text=True).stderr


@pytest.mark.parametrize("gpu", ["RTX 2060", "sm_75"])
def test_the_size_that_is_emulated_is_no_fault(play, steps, gpu):
    run = play(steps, "first", "second", gpus=[gpu], options=["--strict"])
    assert (run.status, run.report["launches"]) == (0, 2)
    assert "is emulated with" in run.report["notes"][0]


def test_one_bad_line_with_many_sizes_gives_one_diagnostic(play, steps):
    assert len(play(steps, "200-sizes").failures) == 200
    text = play(steps, "200-sizes", text=True).stderr
    assert text.count("error[block-size]") == 1
    assert re.search(r"^ *200 +block-size .*block 1100 to 1299", text, re.MULTILINE)


def test_a_refused_opt_in_is_no_launch(play, steps):
    run = play(steps, "opt-in", text=True)
    assert run.status == 0
    assert "1 launch (1 distinct)" in run.stderr
    report = play(steps, "opt-in", gpus=["GTX 1080"], options=["--driver", "580.65"]).report
    assert (report["launches"], report["failed_launches"]) == (1, 1)


def test_an_option_after_the_program_is_its_own(launchcheck, tmp_path):
    (tmp_path / "data.txt").write_text("a week of results\n")
    result = launchcheck("run", "--dry", "--gpu", "T4", "echo", "x", "-o", "data.txt", cwd=tmp_path, status=2)
    assert (result.stdout, (tmp_path / "data.txt").read_text()) == ("x -o data.txt\n", "a week of results\n")
