import os
import pty
import subprocess

import pytest
from conftest import DATA, ROOT, rules

BLUR = ROOT / "examples" / "blur.fatbin"
SOURCE = """
template <int N> __global__ void heavy(float* p, int n) {
  float a[N];
  for (int j = 0; j < N; ++j) a[j] = p[threadIdx.x + j * 1024];
#pragma unroll 1
  for (int r = 0; r < n; ++r)
#pragma unroll
    for (int j = 0; j < N; ++j) a[j] = a[j] * a[(j + 1) % N] + 1;
  for (int j = 0; j < N; ++j) p[threadIdx.x + j * 1024] = a[j];
}
template __global__ void heavy<80>(float*, int);
__global__ void light(float* p) { *p = 1; }
__global__ void light_too(float* p) { *p = 2; }
"""


@pytest.fixture(scope="module")
def build(build_once, make_once):
    source = make_once("check.cu", lambda path: path.write_text(SOURCE))

    def run(*options):
        return build_once("check" + "".join(options), *options, source)

    return run


@pytest.fixture(scope="module")
def default_build(build):
    return build("-c")


def test_one_binary_fits_one_gpu_and_not_another(launchcheck):
    launch = (
        BLUR,
        "--gpu",
        "RTX 2080",
        "--gpu",
        "Jetson TX2",
        "--kernel",
        "blur",
        "--block",
        "32x32",
        "--grid",
        "60x34",
    )
    desktop, jetson = launchcheck.json("check", *launch, status=1)["verdicts"]
    assert (desktop["launches"], desktop["runtime_error"]) == (True, 0)
    assert (jetson["launches"], jetson["runtime_error"], jetson["blocks_per_sm"], rules(jetson)) == (
        False,
        701,
        0,
        ["registers"],
    )
    smaller = jetson["findings"][0]["fixes"][0]["change"]
    assert int(smaller["block"].split("x")[1]) * int(smaller["grid"].split("x")[1]) >= 32 * 34
    assert launchcheck.verdict(BLUR, "--gpu", "Jetson TX2", "--block", smaller["block"], "--grid", smaller["grid"])[
        "launches"
    ]


def test_ptx_is_estimated_with_ptxas_and_unknown_without(launchcheck, default_build, without_ptxas):
    launch = (default_build, "--gpu", "4090", "--kernel", "heavy", "--block", "1024")
    for _ in ("assembled", "cached"):
        estimated = launchcheck.verdict(*launch, status=1)
        assert (estimated["estimated"], rules(estimated), rules(estimated, "warning")) == (True, ["registers"], ["jit"])
    unknown = launchcheck.verdict(*launch, env=without_ptxas, status=2)
    assert (unknown["launches"], unknown["runtime_error"], unknown["max_block"]) == (None, None, None)
    assert "no ptxas" in unknown["findings"][0]["notes"][-1]
    assert rules(launchcheck.verdict(*launch[:-1], "2048", env=without_ptxas)) == ["block-size"]


def test_an_estimate_keeps_the_register_cap_of_the_build(launchcheck, build):
    verdict = launchcheck.verdict(
        build("-fatbin", "-maxrregcount=40"), "--gpu", "H100", "--kernel", "heavy", "--block", "1024"
    )
    assert (verdict["launches"], verdict["regs"], rules(verdict, "warning")) == (True, 40, ["jit", "local-memory"])


def test_a_program_needs_a_driver_for_its_runtime_and_bare_ptx_only_for_its_version(launchcheck, build, default_build):
    old = ("--gpu", "4090", "--driver", "550.54", "--kernel", "light")
    assert launchcheck.verdict(default_build, *old)["runtime_error"] == 35
    bare = launchcheck.verdict(build("-ptx"), *old)
    assert (bare["driver_error"], bare["findings"][0]["fixes"][0]["change"]) == (222, {"driver": "580"})


def test_debug_and_unlinked_builds_are_named(launchcheck, build):
    debug = launchcheck.verdict(build("-cubin", "-G"), "--gpu", "T4", "--kernel", "light", "--block", "32")
    assert debug["launches"] is True
    assert "-G" in debug["findings"][0]["message"]
    unlinked = launchcheck.verdict(build("-dc"), "--gpu", "T4", "--kernel", "light", "--block", "32")
    assert unlinked["launches"] is None
    assert "lower bounds" in unlinked["findings"][0]["message"]


@pytest.mark.parametrize(
    ("pattern", "count"),
    [("light", 1), ("ligh", 2), ("_Z5lightPf", 1), ("light(float *)", 1), ("heavy<80>", 1), ("*too", 1), ("l*", 2)],
)
def test_kernel_patterns(launchcheck, default_build, pattern, count):
    assert len(launchcheck.csv("check", default_build, "--gpu", "T4", "--kernel", pattern)) == count
    assert len(launchcheck.csv("list", default_build, "--gpu", "T4", "--kernel", pattern)) == count


def test_no_launch_gives_the_largest_blocks_worst_first(launchcheck, default_build):
    lines = launchcheck("check", default_build, "--gpu", "T4", "--gpu", "V100", status=1).stdout.splitlines()
    assert lines[2].split()[-3:] == ["640", "never", "(no-image)"]
    assert lines[3].split()[-3:] == ["1024", "never", "(no-image)"]


@pytest.mark.parametrize(
    ("options", "launches", "error", "rule"),
    [
        ("--gpu 10.3 --compiled-for sm_100f", True, 0, None),
        ("--gpu 10.3 --compiled-for sm_100a", False, 209, "no-image"),
        ("--gpu 12.0 --compiled-for compute_100f", False, 209, "no-image"),
        ("--gpu 8.7 --compiled-for sm_80", True, 0, "no-image"),
        ("--gpu V100 --toolkit 13.0", False, 209, "no-image"),
        ("--gpu V100 --block 2048", False, 9, "block-size"),
        ("--gpu T4 --block 2048", False, 1, "block-size"),
        ("--gpu V100 --driver 590.44", False, 100, "driver-version"),
        ("--gpu 5090 --driver 550.54", False, 100, "driver-version"),
        ("--gpu T4 --toolkit 12.6 --driver 525 --compiled-for sm_75", True, 0, None),
        ("--gpu K80 --toolkit 11.8 --compiled-for compute_35", False, 222, "ptx-version"),
        ("--gpu A100 --params 8000 --toolkit 12.1", True, 0, None),
        ("--gpu A100 --params 8000 --toolkit 12.1 --compiled-for compute_52", False, None, "parameters"),
        ("--gpu A100 --grid 4 --cluster 2", False, 912, "cluster"),
        ("--gpu 5090 --grid 16 --cluster 16 --non-portable-cluster", None, None, "cluster"),
        ("--gpu H100 --block 1024 --regs 32 --cooperative --grid 228", True, 0, None),
        ("--gpu H100 --block 1024 --regs 32 --cooperative --grid 250", None, None, "cooperative"),
        ("--gpu H100 --block 1024 --regs 32 --cooperative --grid 265", False, 720, "cooperative"),
        ("--gpu T4 --stack 500000", False, 2, "local-memory"),
    ],
)
def test_rules_from_numbers(launchcheck, options, launches, error, rule):
    verdict = launchcheck.verdict(*options.split(), status=int(launches is False))
    first_rule = verdict["findings"][0]["rule"] if verdict["findings"] else None
    assert (verdict["launches"], verdict["runtime_error"], first_rule) == (launches, error, rule)


def test_swapped_grid_and_block(launchcheck):
    warning = launchcheck.verdict("--gpu", "T4", "--grid", "256", "--block", "4000")["findings"][1]
    assert warning["fixes"][0]["change"] == {"grid": "4000", "block": "256"}


def test_a_name_gets_a_verdict_for_each_capability(launchcheck):
    assert {row["arch"] for row in launchcheck.csv("check", "--gpu", "GT 730", "--block", "32")} == {
        "sm_21",
        "sm_30",
        "sm_35",
    }
    assert len(launchcheck.csv("check", "--gpu", "all", "--block", "32")) == 32


def test_a_mig_slice_does_not_borrow_its_parents_size(launchcheck):
    verdict = launchcheck.verdict(
        "--gpu", "NVIDIA A100-SXM4-40GB MIG 1g.5gb", "--regs", "32", "--block", "1024", "--grid", "100", "--cooperative"
    )
    assert verdict["thresholds"] == ["fits on a GPU with at least 50 SMs"]


def test_table_cells_override_options_but_not_the_gpu(launchcheck):
    table = "gpu,block,regs,owner\nT4,,72,me\nA100,256,,you\n"
    options = ("check", "--launches", "-", "--block", "1024", "--regs", "32")
    rows = launchcheck.csv(*options, input=table)
    assert [(row["arch"], row["block"], row["regs"], row["launches"]) for row in rows] == [
        ("sm_75", "1024", "72", "0"),
        ("sm_80", "256", "32", "1"),
    ]
    assert [row["arch"] for row in launchcheck.csv(*options, "--gpu", "8.9", input=table)] == ["sm_89", "sm_89"]


def test_occupancy_names_the_limit_the_best_blocks_and_the_cliffs(launchcheck):
    options = ("occupancy", "--gpu", "A100", "--regs", "40", "--block", "256")
    (result,) = launchcheck.json(*options)["results"]
    assert (result["arch"], result["blocks_per_sm"], result["occupancy"], result["limited_by"]) == (
        "sm_80",
        6,
        0.75,
        ["registers"],
    )
    assert result["best_blocks"] == [64, 96, 128, 192, 256, 384, 512, 768]
    assert [result["cliffs"]["regs"][side]["value"] for side in ("below", "above")] == [32, 41]
    assert result["cliffs"]["smem"]["above"] == {"value": 26881, "blocks_per_sm": 5, "occupancy": 0.625}
    assert launchcheck(*options).stdout.count("100% |") == 3


@pytest.mark.parametrize(("block", "side", "threads"), [(100, "above", 101), (200, "below", 100)])
def test_a_cliff_at_launch_bounds_within_a_warp(launchcheck, block, side, threads):
    (result,) = launchcheck.json("occupancy", "--gpu", "T4", "--launch-bounds", 100, "--block", block)["results"]
    assert result["cliffs"]["block"][side]["value"] == threads


def test_gpus_gives_limits(launchcheck):
    (gpu,) = launchcheck.json("gpus", "rtx", "2080ti")["gpus"]
    assert (gpu["arch"], gpu["sm_counts"], gpu["smem_per_block_optin"]) == ("sm_75", [68], 65536)
    assert len(launchcheck.csv("gpus")) == len((ROOT / "data" / "gpus.csv").read_text().splitlines()) - 1


def test_colour_appears_only_on_a_terminal(launchcheck):
    options = ("check", "--gpu", "T4", "--block", "2048")
    assert "\033" not in launchcheck(*options).stdout
    ours, theirs = pty.openpty()
    subprocess.run([launchcheck.path, *options], stdout=theirs, env={"TERM": "xterm"}, check=False)
    assert os.read(ours, 1000).startswith(b"\033[1;31merror[block-size]")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--gpu T4 --block 32x", "--block: `32x` is not a size"),
        ("--gpu T4 --regs -5", "--regs: `-5` is negative"),
        ("--gpu T4 --grid 99999999999999999999", "too large"),
        ("--gpu T4 --carveout 101", "the most is 100"),
        ("--gpu RTX4095", "nearest: GeForce RTX 4090"),
        ("--gpu sm_130", "13.0 are not known"),
        ("--gpu T4 --blok 3", "was `--block` meant"),
        ("--gpu T4 --format xml", "not `xml`"),
        ("--gpu T4 --compiled-for ampere", "`ampere` is not a target"),
        (f"{BLUR} --gpu T4 --kernel blurr", "no kernel matches `blurr` (nearest: blur)"),
        ("missing.so", "missing.so: "),
        (f"--gpu T4 --launches {BLUR}", "blur.fatbin: not a launch table"),
        (f"{DATA}/reports.csv", "reports.csv: is text, but"),
    ],
)
def test_bad_usage_names_its_cause(launchcheck, options, cause):
    result = launchcheck("check", *options.split(), status=2)
    assert cause in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize("command", ["check", "list", "occupancy"])
@pytest.mark.parametrize(("keep", "cause"), [(0, "is empty"), (0.5, "truncated")])
def test_a_damaged_file_is_refused_and_the_old_report_kept(launchcheck, default_build, tmp_path, command, keep, cause):
    whole = default_build.read_bytes()
    (tmp_path / "cut.o").write_bytes(whole[: int(len(whole) * keep)])
    (tmp_path / "report").write_text("earlier")
    error = launchcheck(command, tmp_path / "cut.o", "--output", tmp_path / "report", status=2).stderr
    assert "cut.o" in error
    assert cause in error
    assert (tmp_path / "report").read_text() == "earlier"


def test_a_report_never_replaces_its_input(launchcheck, tmp_path):
    copy = tmp_path / "blur.fatbin"
    copy.write_bytes(BLUR.read_bytes())
    assert "also an input" in launchcheck("list", copy, "--output", copy, status=2).stderr
    assert copy.read_bytes() == BLUR.read_bytes()


def test_a_bad_table_cell_is_placed(launchcheck):
    error = launchcheck("check", "--gpu", "T4", "--launches", "-", input="block\n32\n\n32x\n", status=2).stderr
    assert "standard input:4: block: `32x`" in error


@pytest.mark.parametrize(
    ("table", "warning"),
    [
        ('block\n"1,280"\n', "standard input:2: the block `1,280` is read as a shape"),
        ('grid,dynamic_smem\n8,"32,768"\n"16,384",0\n', "standard input:3: the grid `16,384` is read as a shape"),
        ('block,grid\n"4,256","1,024"\n', "the block `4,256` is read as a shape"),
        ('block,grid\n"4,256","1,16"\n', ""),
        ("block,Dyn Shared Mem\n32,65536\n", "`dyn_shared_mem` is read as `dynamic_smem`"),
        ("regs,block_x,block_y\n72,32,32\n", "`block_x` is read as an axis of `block`"),
    ],
)
def test_a_table_that_may_mean_something_else_gets_a_warning(launchcheck, table, warning):
    said = launchcheck("check", "--gpu", "T4", "--launches", "-", input=table).stderr
    assert warning in said if warning else said == ""


def test_a_verdict_from_a_log_says_that_it_cannot_see_launch_bounds(launchcheck):
    options = [DATA / "logs" / "two_targets.log", "--gpu", "A100", "--kernel", "plain", "--block", "256"]
    assert launchcheck.verdict(*options)["thresholds"] == [
        "fits unless the kernel has `__launch_bounds__` below 256, which a log does not show"
    ]
    assert launchcheck.verdict(*options, "--launch-bounds", "256")["thresholds"] == []


def test_no_gpu_that_refuses_the_opt_in_is_offered(launchcheck):
    verdict = launchcheck.verdict("--gpu", "Tesla P40", "--compiled-for", "sm_75 sm_80", "--opt-in", "80K")
    assert verdict["findings"][0]["fixes"][-1]["change"] == {"gpu": "sm_80"}


def test_a_name_cut_at_a_space_gets_a_hint(launchcheck):
    assert "needs quotation marks" in launchcheck("check", "--gpu", "RTX", "4090", status=2).stderr


def test_many_rows_find_the_kernels_that_each_finds_alone(launchcheck, tmp_path):
    symbols = ["_Z4blurPf", "_Z4blurPi", "_ZN1a4blurEv", "_ZN1a1b1c4blurILi3EEEvv", "_ZN1x1c4blurEv", "_Z9blur_fastv"]
    entry = "ptxas info    : Compiling entry function '{}' for 'sm_75'\nptxas info    : Used 9 registers\n"
    (tmp_path / "k.log").write_text("".join(map(entry.format, symbols)))
    patterns = ["blur", "a::blur", "c::blur", "b::c::blur", "blur(int *)", "a::b::c::blur<3>()", "_fast", "*r_f*"]
    (tmp_path / "t.csv").write_text("kernel\n" + "\n".join(patterns))

    def found(*options):
        verdicts = launchcheck.json("check", "k.log", "--gpu", "T4", *options, cwd=tmp_path)["verdicts"]
        return [verdict["symbol"] for verdict in verdicts]

    alone = [found("--kernel", pattern) for pattern in patterns]
    assert list(map(len, alone)) == [5, 1, 2, 1, 1, 1, 1, 1]
    assert found("--launches", "t.csv") == [symbol for each in alone for symbol in each]


def test_a_verdict_among_those_of_all_gpus_is_the_one_that_it_is_alone(launchcheck):
    launch = [ROOT / "examples" / "blur.fatbin", "--block", "32x32"]
    together = {verdict["arch"]: verdict for verdict in launchcheck.json("check", *launch, "--gpu", "all")["verdicts"]}
    for arch in ("sm_30", "sm_62", "sm_75", "sm_101", "sm_107"):
        assert launchcheck.verdict(*launch, "--gpu", arch, status=...) == together[arch]


@pytest.mark.parametrize(("block", "doubtful"), [("1,280", True), ("4,256", False), ("1,16", False)])
def test_an_option_that_may_be_one_number_gets_a_warning_that_strict_names(launchcheck, block, doubtful):
    said = launchcheck("check", "--gpu", "T4", "--regs", 16, "--block", block, "--strict", status=int(doubtful)).stderr
    assert ("is read as a shape" in said, "--strict fails" in said) == (doubtful, doubtful)
