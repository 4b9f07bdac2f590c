"""Reports made from what the guest recorded on an H100 or H200 (driver 580.178.04). The programs are not kept."""

import json

import pytest
from channel import replaying
from conftest import DATA, rules


def replay(launchcheck, name, gpu="NVIDIA H200"):
    copy = replaying(DATA / "recordings" / f"{name}.jsonl")
    report = json.loads(launchcheck("run", "--format", "json", "--", *copy, status=1).stderr)
    assert all(verdict["model_agrees"] and verdict["gpu"] == gpu for verdict in report["verdicts"])
    return [verdict for verdict in report["verdicts"] if not verdict["launches"]]


@pytest.mark.parametrize(("name", "bad_shape"), [("unchecked-12", 9), ("unchecked-13", 1)])
def test_five_silent_failures(launchcheck, name, bad_shape):
    assert [(rules(verdict), verdict["runtime_error"]) for verdict in replay(launchcheck, name)] == [
        (["registers"], 701),
        (["block-size"], bad_shape),
        (["grid-size"], bad_shape),
        (["grid-size"], bad_shape),
        (["shared-memory"], 1),
    ]


def test_a_captured_launch_fails_when_its_graph_is_instantiated(launchcheck):
    (failure,) = replay(launchcheck, "graph")
    assert (failure["kernel"], rules(failure), failure["runtime_error"]) == ("hungry", ["registers"], 701)


@pytest.mark.parametrize(
    ("name", "rule", "error"),
    [("full-memory", "local-memory", 2), ("forced-jit", "no-image", 209), ("host-function", "no-image", 400)],
)
def test_a_setting_of_the_process_is_named_as_the_cause(launchcheck, name, rule, error):
    (failure,) = replay(launchcheck, name, "NVIDIA H100 80GB HBM3")
    assert (rules(failure)[0], failure["runtime_error"]) == (rule, error)


def test_a_rescue(launchcheck, nvcc, tmp_path):
    command = replaying(DATA / "recordings" / "rescue.jsonl")
    ended = launchcheck(
        "run", "--rescue", "--format", "json", "--", *command, env={"XDG_CACHE_HOME": tmp_path}, status=0
    )
    (verdict,) = [verdict for verdict in json.loads(ended.stderr)["verdicts"] if verdict.get("rescued")]
    assert (verdict["kernel"], verdict["regs"], rules(verdict, "warning")) == ("mix(float*, int)", 96, ["registers"])
    assert "64 registers a thread" in str(verdict["findings"][0]["notes"])


def test_a_python_line(launchcheck):
    (failure,) = replay(launchcheck, "cupy")
    assert (failure["location"]["file"], failure["location"]["line"]) == ("./cupy_job.py", 9)


def test_a_missing_image_is_named_even_without_the_binary(launchcheck):
    assert [rules(verdict)[0] for verdict in replay(launchcheck, "wrong-arch")] == ["no-image"] * 6


def test_a_vendor_librarys_kernels_are_not_blamed_on_another_gpu(launchcheck):
    table = "kernel,gpu,block,dynamic_smem,opt_in,regs,recorded_arch,binary\ngemm,H200,128,200000,max,168,sm_90,/lib/libcublasLt.so.13\n"
    report = launchcheck.json("check", "--launches", "-", "--gpu", "T4", input=table, status=2)
    assert report["verdicts"] == []
    assert "libcublasLt.so.13 are not checked" in report["warnings"][0]


@pytest.mark.parametrize(("cell", "column"), [("17", 17), ("", None)])
def test_a_location_has_its_column_where_that_is_known(launchcheck, cell, column):
    table = f"kernel,gpu,block,regs,recorded_arch,file,line,column\nblur,T4,2048,32,sm_75,blur.cu,41,{cell}\n"
    assert launchcheck.verdict("--launches", "-", input=table)["location"].get("column") == column
    (run,) = json.loads(launchcheck("check", "--launches", "-", "--format", "sarif", input=table).stdout)["runs"]
    assert run["results"][0]["locations"][0]["physicalLocation"]["region"].get("startColumn") == column
