"""Five forum threads in which a launch failed in silence, and the answer that each should have had."""

from conftest import DATA, rules

LOGS = DATA / "logs"


def test_an_unroll_built_for_an_older_gpu(launchcheck):
    assert rules(launchcheck.verdict(LOGS / "thread_000.log", "--gpu", "GT 285", "--block", "32x32")) == ["block-size"]
    launch = ("--gpu", "GT 580", "--block", "32x32")
    native = launchcheck.verdict(*launch, "--regs", "22", "--compiled-for", "sm_20")
    assert (native["launches"], round(native["occupancy"], 2)) == (True, 0.67)
    for old_build in ([LOGS / "thread_000.log"], ["--regs", "22", "--compiled-for", "sm_13 compute_13"]):
        assert launchcheck.verdict(*launch, *old_build)["launches"] is None
        text = launchcheck("check", *launch, *old_build, status=0).stdout
        assert "the printed 22 registers are not the count that runs; more than 32 would fail" in text
        assert "code=sm_20" in text


def test_a_block_of_512_with_no_register_count(launchcheck):
    for gpu, most in (("9400", 16), ("9600", 16), ("GTX 260", 32)):
        verdict = launchcheck.verdict("--gpu", gpu, "--block", "512")
        assert (verdict["launches"], verdict["thresholds"]) == (True, [f"fits up to {most} registers per thread"])
        assert launchcheck.verdict("--gpu", gpu, "--block", "512", "--regs", "15")["launches"] is True
        assert rules(launchcheck.verdict("--gpu", gpu, "--block", "512", "--regs", most + 1)) == ["registers"]


def test_a_3d_grid_names_each_thing_that_it_lacks(launchcheck):
    def finding(gpu, compiled_for, toolkit):
        verdict = launchcheck.verdict(
            "--gpu", gpu, "--grid", "2x2x2", "--compiled-for", compiled_for, "--toolkit", toolkit
        )
        if verdict["launches"]:
            return None
        first = verdict["findings"][0]
        assert first["rule"] == "grid-size"
        assert "dropped without an error" in first["notes"][0]
        return [need for need in ("compute capability 2.0", "sm_20 or later", "CUDA 4.0") if need in first["message"]]

    assert finding("Tesla C1060", "sm_13", "3.2") == ["compute capability 2.0", "sm_20 or later", "CUDA 4.0"]
    assert finding("Tesla C2050", "sm_10 compute_10", "3.2") == ["sm_20 or later", "CUDA 4.0"]
    assert finding("Tesla C2050", "sm_20", "3.2") == ["CUDA 4.0"]
    assert finding("Tesla C2050", "sm_10 compute_10", "4.0") == ["sm_20 or later"]
    assert finding("Tesla C2050", "sm_20", "4.0") is None


def test_two_cards_with_the_same_register_budgets(launchcheck):
    for gpu in ("Tesla D870", "9800 GX2"):
        assert "16 registers at 512 threads, 32 at 256, 64 at 128" in launchcheck("check", "--gpu", gpu).stdout


def test_a_removed_condition(launchcheck):
    def check(log, block):
        return launchcheck.verdict(LOGS / f"thread_004_{log}.log", "--gpu", "GeForce 9500M GS", "--block", block)

    before, after = check("before", "32x16"), check("after", "32x16")
    assert (before["launches"], rules(before, "warning")) == (True, ["registers"])
    assert "8192 of 8192" in before["findings"][0]["notes"][0]
    assert (after["launches"], after["max_block"], after["findings"][0]["needed"]) == (False, 448, 9216)
    assert [fix["change"] for fix in after["findings"][0]["fixes"][:2]] == [
        {"block": "32x14"},
        {"launch_bounds": "512", "regs": "16"},
    ]
    assert "spill only when compiling" in after["findings"][0]["notes"][1]
    small = launchcheck("check", LOGS / "thread_004_after.log", "--gpu", "9500M GS", "--block", "16x16", status=0)
    assert "compute-sanitizer" in small.stdout
