"""A launch that works here and asks for more shared memory than a T4 has."""

from conftest import rules
from watching import built, watch


def test_another_gpu_is_checked_during_the_run():
    run = watch(built("runtime-13-static"), "opt-in", options=["--gpu", "T4"])
    (here,) = [verdict for verdict in run.verdicts if verdict.get("observed")]
    (there,) = [verdict for verdict in run.verdicts if not verdict.get("observed")]
    assert here["launches"] is True
    assert (there["gpu"], there["image"], rules(there)) == ("Tesla T4", "sm_75", ["shared-memory"])


def test_a_recording_is_checked_later(launchcheck, tmp_path):
    program, table = built("runtime-13-static"), tmp_path / "launches.csv"
    watch(program, "opt-in", options=["--record", table], status=[0])
    print(table.read_text())
    assert launchcheck.verdict("--launches", table)["launches"] is True
    for inputs in [[], [program]]:
        verdict = launchcheck.verdict(*inputs, "--launches", table, "--gpu", "T4")
        print(verdict)
        assert (verdict["gpu"], verdict["launches"], rules(verdict)) == ("Tesla T4", False, ["shared-memory"])
