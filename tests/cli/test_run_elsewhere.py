"""Launches seen on one GPU, checked against others: `run --gpu`, and `run --record` with `check --launches`."""

import pytest
from conftest import rules
from doubles import HEAVY, LIGHT, TOO_MANY_REGISTERS, UNCHECKED, failures

pytest_plugins = ["doubles"]

UNCHECKED_RULES = ["block-size", "grid-size", "grid-size", "registers", "shared-memory"]


def first_rules(verdicts):
    return sorted(rules(verdict)[0] for verdict in verdicts if verdict["launches"] is False)


def on(arch, report):
    return [verdict for verdict in report["verdicts"] if verdict["arch"] == arch]


@pytest.fixture
def table(watch):
    watch("unchecked-shared", options=["--record", "launches.csv"], status=1)
    return watch.folder / "launches.csv"


def test_a_table_gives_the_same_verdicts_later(launchcheck, table):
    report = launchcheck.json("check", "--launches", table, status=1)
    assert (len(on("sm_90", report)), first_rules(report["verdicts"])) == (6, UNCHECKED_RULES)


def test_another_gpu_takes_its_own_image_from_the_binary(watch, launchcheck, built, table):
    listed = launchcheck.json("list", built / "unchecked-shared", "--gpu", "T4")["kernels"]
    later = launchcheck.json("check", "--launches", table, "--gpu", "T4", status=1)
    at_once = watch("unchecked-shared", options=["--gpu", "T4"], status=1)
    for report in [later, at_once]:
        assert first_rules(on("sm_75", report)) == UNCHECKED_RULES
        assert {(verdict["symbol"], verdict["image"], verdict["regs"]) for verdict in on("sm_75", report)} == {
            (kernel["symbol"], "sm_75", kernel["regs"]) for kernel in listed
        }
    assert (at_once["launches"], at_once["failed_launches"]) == (6, 5)


def test_a_gpu_that_the_binary_has_no_code_for(launchcheck, table):
    report = launchcheck.json("check", "--launches", table, "--gpu", "A100", status=1)
    assert first_rules(report["verdicts"]) == ["no-image"] * 6


def test_a_newer_build_replaces_the_recorded_numbers(launchcheck, nvcc, table):
    newer = table.with_name("newer.cubin")
    nvcc("-cubin", "-arch=sm_90", "-maxrregcount=64", UNCHECKED, "-o", newer)
    report = launchcheck.json("check", newer, "--launches", table, status=1)
    assert [(v["regs"], v["launches"]) for v in report["verdicts"] if v["symbol"] == HEAVY] == [(64, True)]


def test_many_tables(watch, launchcheck):
    watch("steps", *TOO_MANY_REGISTERS, "plain", options=["--record", "a.csv"], status=1)
    watch("steps", "opt-in=100000", "shared=100000", "plain", "grid=0", "plain", options=["--record", "b.csv"])
    report = launchcheck.json("check", "--launches", "a.csv", "--launches", "b.csv", cwd=watch.folder, status=1)
    assert sorted((verdict["symbol"], rules(verdict)) for verdict in failures(report)) == [
        (HEAVY, ["registers"]),
        (LIGHT, ["grid-size"]),
    ]


def test_a_kernel_compiled_at_run_time_is_unknown_on_other_gpus(watch, launchcheck):
    at_once = watch("steps", "kernel=tiled", "plain", options=["--gpu", "A100", "--record", "jit.csv"], status=0)
    later = launchcheck.json("check", "--launches", "jit.csv", "--gpu", "A100", cwd=watch.folder, status=0)
    for report in [at_once, later]:
        (verdict,) = on("sm_80", report)
        assert verdict["launches"] is None
        assert "run time" in str(verdict["findings"])


def test_a_launch_that_works_here_and_fails_there(watch):
    steps = ["steps", "opt-in=100000", "shared=100000", "plain"]
    report = watch(*steps, options=["--gpu", "T4"], status=1)
    assert [(verdict["arch"], rules(verdict)) for verdict in failures(report)] == [("sm_75", ["shared-memory"])]


def test_check_uses_this_machines_gpus_and_driver(watch, launchcheck):
    report = launchcheck.json("check", "--regs", 96, "--block", 640, env=watch.env, status=0)
    assert [verdict["gpu"] for verdict in report["verdicts"]] == ["NVIDIA H100 80GB HBM3", "Tesla T4"]
    report = launchcheck.json("check", "--compiled-for", "compute_75", "--toolkit", "13.2", env=watch.env, status=1)
    assert first_rules(report["verdicts"]) == ["ptx-version"] * 2
    assert "580.65" in str(report["verdicts"][0]["findings"])
