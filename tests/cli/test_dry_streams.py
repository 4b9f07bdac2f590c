"""Streams, events, capture and graphs in a dry run."""

import json

import pytest
from conftest import DATA


@pytest.mark.parametrize("default_stream", ["legacy", "per-thread"])
def test_a_program_that_checks_its_own_streams_and_graphs(launchcheck, build_once, tmp_path, default_stream):
    options = ("-arch=sm_90", f"--default-stream={default_stream}")
    program = build_once(f"streams-{default_stream}", *options, DATA / "dry" / "streams.cu")
    output = tmp_path / "report.json"
    result = launchcheck("run", "--dry", "--gpu", "H200", "--format", "json", "--output", output, "--", program)
    assert (result.stdout, result.returncode) == ("", 0)
    report = json.loads(output.read_text())
    assert report["failed_launches"] == 0
    shapes = {(verdict["grid"], verdict["block"]) for verdict in report["verdicts"]}
    assert shapes == {("1", "32"), ("2", "32"), ("3", "64"), ("5", "64")}
