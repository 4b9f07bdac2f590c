"""What `launchcheck run` sees and reports, on doubles of the driver and the runtime."""

import re
import sys

import pytest
from conftest import rules
from doubles import HEAVY, LIGHT, SOURCES, TOO_MANY_REGISTERS, UNCHECKED, failures, line_of, place

pytest_plugins = ["doubles"]

STEPS = SOURCES / "steps.cpp"
CHECKED = SOURCES / "checked.cu"
KINDS = ["plain", "per-thread", "ex", "cooperative", "graph"]


def step_line(step):
    return "steps.cpp", line_of(STEPS, f";  // {step}")


def is_unchecked(verdict):
    return "unchecked" in rules(verdict, "warning")


@pytest.mark.parametrize("via", ["linked", "dlsym", "default", "address", "address_v2"])
def test_each_kind_of_launch_by_each_way_to_the_driver(watch, via):
    report = watch("steps", f"via={via}", *KINDS, "block=2048", *KINDS, status=1)
    assert report["printed"] == ["0"] * 5 + ["1"] * 5
    assert (report["launches"], report["failed_launches"], report["exit_status"]) == (10, 5, 0)
    assert sorted(map(place, failures(report))) == sorted(map(step_line, KINDS))
    for verdict in failures(report):
        assert (verdict["symbol"], verdict["arch"], rules(verdict)[0]) == (LIGHT, "sm_90", "block-size")
        assert verdict["model_agrees"] is True
        assert not is_unchecked(verdict)


@pytest.mark.parametrize(
    ("steps", "rule", "error"),
    [
        (f"kernel={HEAVY} block=641 plain", "registers", 701),
        (f"library-kernel={HEAVY} block=641 plain", "registers", 701),
        (f"library-kernel={HEAVY} block=641 graph", "registers", 701),
        ("grid=0 plain", "grid-size", 1),
        ("kernel=bounded block=129 plain", "launch-bounds", 1),
        ("kernel=tiled shared=16384 plain shared=16385 plain", "shared-memory", 1),
        ("opt-in=100000 shared=100000 plain shared=100001 plain", "shared-memory", 1),
        ("shared=2000 plain opt-in=1000 plain", "shared-memory", 1),
        ("block=1024 grid=264 cooperative grid=265 cooperative", "cooperative", 720),
        ("grid=6 ex=2 ex=4", "cluster", 912),
        ("buffer=8 buffer=16", "parameters", 701),
        ("load-new-ptx", "ptx-version", 222),
    ],
)
def test_each_rule(watch, steps, rule, error):
    report = watch("steps", *steps.split(), status=1)
    (verdict,) = failures(report)
    assert report["printed"][-1] == str(error)
    assert (rules(verdict), verdict["driver_error"], verdict["count"]) == ([rule], error, 1)
    assert verdict["model_agrees"] is True


def test_a_refused_opt_in(watch):
    report = watch("steps", "opt-in=232449")
    (verdict,) = (verdict for verdict in report["verdicts"] if verdict.get("opt_in_error"))
    assert (verdict["symbol"], verdict["opt_in_error"], verdict["grid"]) == (LIGHT, 1, None)
    assert place(verdict) == step_line("opt-in")
    assert (report["launches"], report["printed"]) == (0, ["1"])


def test_null_arguments_reach_the_driver(watch):
    assert watch("steps", "null", status=1)["printed"] == ["400"]


@pytest.mark.parametrize(("runtime", "method"), [("shared", "auto"), ("static", "auto"), ("static", "preload")])
def test_unchecked_launches(watch, runtime, method):
    report = watch(f"unchecked-{runtime}", options=["--method", method], status=1)
    expected = {
        "heavy<<<": "registers",
        "2048>>>": "block-size",
        "70000": "grid-size",
        "<<<0": "grid-size",
        "65536>>>": "shared-memory",
    }
    assert sorted((place(verdict), rules(verdict)[0], is_unchecked(verdict)) for verdict in failures(report)) == [
        (("unchecked.cu", line_of(UNCHECKED, text)), rule, True) for text, rule in expected.items()
    ]
    assert {verdict["location"]["function"] for verdict in failures(report)} == {"main"}
    assert all(verdict["model_agrees"] for verdict in report["verdicts"])
    assert (report["launches"], report["failed_launches"], report["printed"]) == (6, 5, ["sync says 0"])


@pytest.mark.parametrize("runtime", ["shared", "static"])
def test_a_fetched_error_is_not_called_unchecked(watch, runtime):
    report = watch(f"checked-{runtime}", status=1)
    assert report["printed"] == ["1", "1", "1", "1", "1", "0"]
    ways = {"fetched at once": False, "peeked": False, "fetched late": False, "returned": False, "synchronised": True}
    assert {place(verdict): is_unchecked(verdict) for verdict in failures(report)} == {
        ("checked.cu", line_of(CHECKED, f"// {way}")): unchecked for way, unchecked in ways.items()
    }


@pytest.mark.parametrize("runtime", ["shared", "static"])
def test_a_build_for_another_architecture_names_the_kernel(watch, runtime):
    report = watch(f"ampere-{runtime}", status=1)
    assert report["printed"][0] == "209"
    assert {(verdict["symbol"], rules(verdict)[0]) for verdict in failures(report)} == {(LIGHT, "no-image")}


def test_without_debug_information_the_place_is_a_function_and_offset(watch):
    found = failures(watch("unchecked-no-lines", status=1))
    functions = {verdict["location"]["function"] for verdict in found}
    assert len(functions) == 5
    assert all(re.fullmatch(r"main\+0x[0-9a-f]+", function) for function in functions)


def test_the_text_report(watch):
    result = watch.text("unchecked-shared", status=1)
    assert result.stdout == "sync says 0\n"
    for text in ["heavy", f"unchecked.cu:{line_of(UNCHECKED, 'heavy<<<')}", "98304", "__launch_bounds__(1024)"]:
        assert text in result.stderr
    assert "[unchecked]" in result.stderr


def test_the_summary_is_one_line_when_all_is_well(watch):
    (line,) = watch.text("steps", "repeat=123", "plain", status=0).stderr.splitlines()
    assert "123" in line


def test_failures_are_counted_by_call_site(watch):
    steps = ["steps", *TOO_MANY_REGISTERS, "repeat=700", "plain", "repeat=3", "elsewhere", "plain"]
    report = watch(*steps, status=1)
    counts = {place(verdict): verdict["count"] for verdict in failures(report)}
    assert counts == {step_line("plain"): 703, step_line("elsewhere"): 3}
    assert report["failed_launches"] == 706
    text = watch.text(*steps, status=1).stderr
    assert text.count("error[registers]") == 2
    assert "703" in text


def test_threads(watch):
    report = watch("steps", "threads=8", *TOO_MANY_REGISTERS, "threads=8", status=1)
    assert (report["launches"], report["failed_launches"]) == (16000, 8000)
    assert [verdict["count"] for verdict in failures(report)] == [8000]


def test_each_device_has_its_own_limits(watch):
    launch = [f"kernel={LIGHT}", "block=1024", "grid=100", "cooperative"]
    report = watch("steps", *launch, "device=1", *launch, status=1)
    (verdict,) = failures(report)
    assert (verdict["arch"], rules(verdict), verdict["model_agrees"]) == ("sm_75", ["cooperative"], True)
    assert "T4" in verdict["gpu"]


def test_one_library_kernel_on_two_devices(watch):
    report = watch("steps", f"library-kernel={HEAVY}", "block=1024", "plain", "device=1", "plain", status=1)
    assert sorted(verdict["arch"] for verdict in failures(report)) == ["sm_75", "sm_90"]


def test_a_handle_that_is_used_again_names_its_new_kernel(watch):
    report = watch("steps", "block=1024", "plain", "unload", "device=0", f"kernel={HEAVY}", "plain", status=1)
    assert [(verdict["symbol"], verdict["regs"]) for verdict in failures(report)] == [(HEAVY, 96)]


@pytest.mark.parametrize(
    ("before", "change", "outcomes"),
    [
        ([], ["block=64"], [(LIGHT, "sm_90", True, 5)] * 2),
        ([], ["shared=16"], [(LIGHT, "sm_90", True, 5)] * 2),
        ([f"library-kernel={LIGHT}"], ["device=1"], [(LIGHT, "sm_75", True, 5), (LIGHT, "sm_90", True, 5)]),
        ([], ["unload", "device=0", f"kernel={HEAVY}"], [(HEAVY, "sm_90", True, 5), (LIGHT, "sm_90", True, 5)]),
        (["opt-in=60000", "shared=60000"], ["opt-in=100"], [(LIGHT, "sm_90", False, 5), (LIGHT, "sm_90", True, 5)]),
    ],
)
def test_a_launch_that_has_repeated_is_not_taken_for_the_next(watch, before, change, outcomes):
    report = watch("steps", *before, "repeat=5", "plain", *change, "plain")
    assert sorted((v["symbol"], v["arch"], v["launches"], v["count"]) for v in report["verdicts"]) == outcomes


def test_python_gives_its_own_line(watch):
    script = SOURCES / "through_ctypes.py"
    report = watch(sys.executable, script, status=1)
    assert report["printed"] == ["0", "701", "701"]
    assert sorted(place(verdict, "python_location") for verdict in failures(report)) == [
        (script.name, line_of(script, f"# {mark}")) for mark in ["first", "second"]
    ]


def test_a_launch_into_a_broken_capture_names_the_call_that_broke_it(watch):
    script = SOURCES / "through_ctypes.py"
    report = watch(sys.executable, script, "allocate", status=1)
    assert report["printed"] == ["901"] * 3
    for verdict in failures(report):
        assert verdict["findings"] == []
        assert verdict["remark"].startswith(
            f"`cuMemAlloc` at {script}:{line_of(script, '# allocation')} gave error 900"
        )
    assert len(failures(report)) == 3


def test_past_the_cap_launches_are_counted_and_failures_explained(watch):
    report = watch("steps", "sweep=70000", *TOO_MANY_REGISTERS, "plain", status=1)
    assert (report["launches"], report["failed_launches"]) == (70001, 1)
    assert [rules(verdict) for verdict in failures(report)] == [["registers"]]
    assert len(report["verdicts"]) <= 65537
    assert any("65536" in warning for warning in report["warnings"])


@pytest.mark.parametrize(("kernel", "status"), [("fails_unexpectedly", 1), ("runs_unexpectedly", 0)])
def test_a_gpu_that_disagrees_with_the_model_has_the_last_word(watch, kernel, status):
    steps = ["steps", f"kernel={kernel}", "block=1024", "plain"]
    report = watch(*steps, status=status)
    (verdict,) = report["verdicts"]
    assert (verdict["model_agrees"], verdict["launches"], report["failed_launches"]) == (False, status == 0, status)
    assert re.search(r"bug|please report", watch.text(*steps, status=status).stderr)


def test_a_launcher_on_several_nodes_is_named(watch, tmp_path):
    (tmp_path / "srun").symlink_to("/bin/true")
    assert watch("./srun", env={"SLURM_JOB_NUM_NODES": "1"})["warnings"] == []
    assert "ranks on the others are not watched" in watch("./srun", env={"SLURM_JOB_NUM_NODES": "2"})["warnings"][0]
