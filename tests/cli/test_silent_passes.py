"""Nothing that was left out, lost or assumed may look like a pass."""

import json
import struct

import pytest
from conftest import DATA, rules

SOURCE = DATA / "silent" / "kernels.cu"
COPIES = [("list", "json"), ("list", "csv"), ("check", "csv")]
JETSONS = {"sm_32", "sm_53", "sm_62", "sm_72", "sm_87", "sm_101", "sm_110"}
PACKED = ["-fatbin", "-Xfatbin=-compress-all"]


@pytest.fixture(scope="module")
def demands(build_once):
    return build_once("demands.o", "-c", "-gencode=arch=compute_90,code=sm_90", "-DDEMANDS", SOURCE)


@pytest.fixture(scope="module")
def guards(build_once):
    """Not linked, as one kernel calls another file."""
    targets = ["-gencode=arch=compute_75,code=[sm_75,compute_75]", "-gencode=arch=compute_90,code=sm_90"]
    return build_once("guards.o", "-dc", "-lineinfo", *targets, "-DGUARDS", SOURCE)


@pytest.fixture(scope="module")
def grown(build_once):
    return build_once("grown.fatbin", *PACKED, "-gencode=arch=compute_90,code=sm_90", "-DGROWN", SOURCE)


@pytest.fixture
def damaged(grown, tmp_path):
    data = bytearray(grown.read_bytes())
    header_size, _, packed_size = struct.unpack_from("<IQI", data, 20)
    assert packed_size > 0
    data[16 + header_size : 16 + header_size + packed_size] = bytes(packed_size)
    (tmp_path / "damaged.fatbin").write_bytes(data)
    return tmp_path / "damaged.fatbin"


def outcome(verdict):
    return verdict["arch"], verdict["launches"], verdict["runtime_error"], rules(verdict), rules(verdict, "warning")


def error_text(verdict):
    errors = [finding for finding in verdict["findings"] if finding["severity"] == "error"]
    return "\n".join(line for error in errors for line in [error["message"], *error["notes"]])


def fixes(verdict):
    return [fix for finding in verdict["findings"] for fix in finding["fixes"]]


@pytest.mark.parametrize(
    ("binary", "launch", "launches"),
    [
        ("demands", "--gpu H100 --kernel any_cluster --grid 8 --block 128", False),
        ("demands", "--gpu H100 --kernel small_cluster --grid 8 --block 128 --cluster 4", False),
        ("demands", "--gpu H100 --kernel fixed_block --grid 8 --block 256", False),
        ("demands", "--gpu H100 --kernel pair_cluster --grid 7 --block 128", False),
        ("demands", "--gpu H100 --kernel grid_of_clusters --grid 7 --block 128", True),
        ("demands", "--gpu H100 --kernel same --driver 535.104 --block 128", False),
        ("demands", "--gpu T4 --kernel same --block 128", False),
        ("guards", "--gpu H100 --kernel caller --block 1024", None),
        ("guards", "--gpu T4 --kernel not_on_turing --block 128", False),
        ("guards", "--gpu T4 --kernel skips --block 128", None),
    ],
)
def test_a_saved_copy_gives_the_verdict_of_its_binary(launchcheck, request, tmp_path, binary, launch, launches):
    binary, launch, saved = request.getfixturevalue(binary), launch.split(), tmp_path / "saved"
    original = launchcheck.verdict(binary, *launch)
    assert original["launches"] is launches
    for command, form in COPIES:
        launchcheck(command, binary, *(launch if command == "check" else []), "--format", form, "--output", saved)
        copy = launchcheck.verdict(*(["--launches", saved] if command == "check" else [saved, *launch]))
        assert outcome(copy) == outcome(original), (command, form)


def test_saved_numbers_do_not_stand_for_another_image(launchcheck, tmp_path):
    blur, saved = DATA.parents[1] / "examples" / "blur.fatbin", tmp_path / "saved.csv"
    launch = ["--kernel", "blur", "--block", "32x32"]
    assert launchcheck.verdict(blur, "--gpu", "Jetson TX2", *launch)["launches"] is False
    launchcheck("check", blur, "--gpu", "T4", *launch, "--format", "csv", "--output", saved, status=0)
    assert launchcheck.verdict("--launches", saved, "--gpu", "Jetson TX2")["launches"] is None
    launchcheck("list", blur, "--gpu", "T4", "--format", "csv", "--output", saved)
    assert launchcheck.verdict(saved, "--gpu", "Jetson TX2", *launch)["launches"] is None


def test_a_saved_table_can_be_edited_and_may_not_be_cut(launchcheck, demands):
    launch = ["--gpu", "H100", "--kernel", "same", "--block", "1024"]
    (row,) = launchcheck.csv("check", demands, *launch, status=0)
    table = ",".join(row) + "\n" + ",".join(f'"{cell}"' for cell in (row | {"static_smem": "60000"}).values())
    assert rules(launchcheck.verdict("--launches", "-", input=table)) == ["shared-memory"]
    assert "cut off" in launchcheck("check", "--launches", "-", input=table[:-8], status=2).stderr


@pytest.mark.parametrize("kernel", ["wider", "tuned", "*tidy"])
def test_diff_follows_a_kernel_whose_name_changes(launchcheck, demands, grown, kernel):
    launch = ["--gpu", "H100", "--kernel", kernel, "--block"]
    (broken,) = launchcheck.json("diff", demands, grown, *launch, 1024, status=1)["broken"]
    assert rules(broken) == ["registers"]
    assert ("whether it fitted before is not known" in error_text(broken)) == (kernel == "*tidy")
    launchcheck("diff", demands, grown, *launch, 256, status=0)


def test_diff_names_a_new_kernel_that_fails(launchcheck, demands, grown):
    launch = ["--gpu", "H100", "--kernel", "fixed_block", "--block", 64]
    result = launchcheck("diff", grown, demands, *launch, "--format", "markdown", status=0)
    assert "**Warnings:** the new kernel" in result.stdout
    assert "the new kernel `fixed_block(float*)` fails" in result.stderr


def test_diff_does_not_pass_a_failing_build_against_a_baseline_of_ptx(launchcheck, guards, grown, tmp_path):
    launchcheck("list", guards, "--gpu", "A100", "--format", "json", "--output", tmp_path / "saved")
    table = "kernel,gpu,block\nsame,H100,1024\n"
    result = launchcheck("diff", tmp_path / "saved", grown, "--launches", "-", input=table, status=1)
    assert "whether it fitted before is not known" in result.stdout


@pytest.mark.parametrize(
    ("launch", "parts"),
    [
        ("--block 32 --grid 1x70000x80000", ["70000", "80000"]),
        ("--block 32 --grid 0x70000", ["is empty", "70000 blocks along y"]),
        ("--block 2048x2", ["4096", "along x"]),
        ("--block 4x4x128", ["2048", "limit is 64"]),
        ("--grid 30 --cluster 12 --max-cluster 4", ["own bound", "not a multiple", "portable limit"]),
        ("--static-smem 60000 --dynamic-smem 200K", ["compiler allows", "the most that this GPU gives"]),
        ("--params 40000 --argument-bytes 50000", ["compiler allows", "argument buffer"]),
    ],
)
def test_every_error_under_a_rule_is_named(launchcheck, launch, parts):
    verdict = launchcheck.verdict("--gpu", "H100", "--regs", 32, *launch.split(), status=1)
    assert len(rules(verdict)) == 1
    assert [part for part in parts if part not in error_text(verdict)] == []


@pytest.mark.parametrize(
    ("headings", "values", "rule"),
    [
        *[
            (name, "99999", "shared-memory")
            for name in [
                "dyn_shared",
                "dynsmem",
                "dynamic_shared_mem",
                "dynamic_smem_bytes",
                "sharedMemBytes",
                "smem_dynamic",
            ]
        ],
        ("static_shared_memory", "99999", "shared-memory"),
        ("dynamic_smem_kb", "64", "shared-memory"),
        ("static_smem,smem", "0,99999", "shared-memory"),
        *[
            (name, "2048", "block-size")
            for name in ["block_size", "size_block", "threadsPerBlock", "block_threads", "blok"]
        ],
        ("block_y,block_x", "64,32", "block-size"),
        ("gridDim.x,gridDim.y", "1,99999", "grid-size"),
        ("stack_size", "999999", "local-memory"),
        ("block,bounds_launch", "512,256", "launch-bounds"),
        ("block_size,num_regs", "1024,128", "registers"),
    ],
)
def test_a_column_that_is_plainly_meant_as_one_of_ours_is_read_so(launchcheck, headings, values, rule):
    table = f"{headings},owner,time_ms\n{values},team-a,3\n"
    report = launchcheck.json("check", "--gpu", "A100", "--launches", "-", input=table, status=1)
    assert report["verdicts"][0]["findings"][0]["rule"] == rule
    assert report["warnings"] and all("is read as" in warning for warning in report["warnings"])


@pytest.mark.parametrize("headings", ["regs,smem", "regs,max_threads_per_block", "threads,block_size", "block,block_y"])
def test_a_column_that_could_mean_two_things_is_refused(launchcheck, headings):
    said = launchcheck("check", "--gpu", "A100", "--launches", "-", input=f"{headings}\n32,32\n", status=2).stderr
    assert f"`{headings.split(',')[1]}`" in said


def test_other_columns_are_ignored(launchcheck):
    table = "block,clock,reps,kernel_size,num_gpus,gpu_memory,device,num_params\n32,1410,999,3,8,80,0,70000\n"
    assert launchcheck.json("check", "--gpu", "A100", "--launches", "-", input=table, status=0)["warnings"] == []


@pytest.mark.parametrize("command", ["check", "occupancy", "list", "diff"])
def test_damage_that_hides_the_deciding_code_is_no_pass(launchcheck, grown, damaged, command):
    launch = [] if command == "list" else ["--gpu", "H100", "--block", 32]
    before = [grown] if command == "diff" else []
    launchcheck(command, *before, grown, *launch, status=0)
    assert "damage in the input" in launchcheck(command, *before, damaged, *launch, status=2).stderr


def test_damage_counts_beside_a_kernel_that_is_found_and_in_a_saved_table(launchcheck, demands, damaged):
    launch = ["--gpu", "H100", "--kernel", "same", "--block", 32]
    verdicts = launchcheck.json("check", demands, damaged, *launch, status=2)["verdicts"]
    assert [verdict["launches"] for verdict in verdicts] == [True, None]
    table = launchcheck("check", demands, damaged, *launch, "--format", "csv", status=2).stdout
    launchcheck("check", "--launches", "-", input=table, status=2)


@pytest.mark.parametrize("command", ["check", "occupancy", "diff", "fit"])
def test_a_folder_with_a_file_that_is_cut_short_is_no_pass(launchcheck, demands, grown, tmp_path, command):
    (tmp_path / "whole.o").write_bytes(demands.read_bytes())
    arguments = [*[tmp_path] * (2 if command == "diff" else 1), "--gpu", "H100", "--kernel", "same", "--block", 32]
    launchcheck(command, *arguments, status=0)
    (tmp_path / "cut.fatbin").write_bytes(grown.read_bytes()[:-100])
    assert "cut.fatbin: truncated" in launchcheck(command, *arguments, status=2).stderr


def test_a_recording_whose_binary_is_damaged_is_no_pass(launchcheck, grown, damaged, tmp_path):
    (tmp_path / "cut").write_bytes(grown.read_bytes()[:-100])
    for binary, status in [(grown, 0), (damaged, 2), (tmp_path / "cut", 2)]:
        table = f"kernel,gpu,block,regs,recorded_arch,binary\n_Z4samePf,A100,32,16,sm_80,{binary}\n"
        launchcheck("check", "--launches", "-", "--gpu", "H100", input=table, status=status)


def test_damage_to_another_gpus_image_is_only_a_warning(launchcheck, guards, damaged):
    result = launchcheck("check", guards, damaged, "--gpu", "T4", "--kernel", "same", "--block", 32, status=0)
    assert "an image for sm_90 is not read" in result.stderr


@pytest.mark.parametrize("command", ["check", "occupancy", "diff"])
def test_a_table_with_no_rows_is_no_pass(launchcheck, demands, command):
    inputs = [demands, demands] if command == "diff" else []
    result = launchcheck(command, *inputs, "--launches", "-", input="kernel,gpu,block\n", status=2)
    assert "nothing was checked" in result.stderr


def test_a_kernel_that_is_left_out_is_named(launchcheck, guards):
    assert "`not_on_turing` on sm_75" in launchcheck("check", guards, "--gpu", "T4", status=0).stderr


@pytest.mark.parametrize(
    ("launch", "condition"),
    [
        ("--block 1024", "up to 64 registers per thread"),
        ("--block 256 --regs 32 --dynamic-smem 40K", "up to 8192 bytes of static shared memory"),
    ],
)
def test_the_headline_carries_what_was_assumed(launchcheck, launch, condition):
    text = launchcheck("check", "--gpu", "A100", *launch.split(), status=0).stdout
    assert text.splitlines()[0] == f"ok: the launch fits {condition}"


def test_a_bare_number_is_a_compute_capability_where_there_is_one(launchcheck):
    typed = ["90", "120", "4090"]
    assert [launchcheck.verdict("--gpu", name, "--block", 32)["arch"] for name in typed] == ["sm_90", "sm_120", "sm_89"]
    assert "sm_12 or sm_120" in launchcheck("check", "--gpu", 12, "--block", 32, status=2).stderr


def test_advice_for_all_gpus_includes_the_cure_for_current_ones(launchcheck):
    text = launchcheck("check", "--gpu", "all", "--regs", 32, "--block", 256, "--dynamic-smem", "64K", status=1).stdout
    assert "before the launch, call `cudaFuncSetAttribute" in text


def test_no_one_is_sent_to_another_class_of_gpu(launchcheck):
    def moves(gpu):
        advice = fixes(launchcheck.verdict("--gpu", gpu, "--dynamic-smem", "120K", "--opt-in", "max"))
        assert advice
        return [fix for fix in advice if "gpu" in fix["change"]]

    assert moves("RTX 3090") == []
    (move,) = moves("A10")
    assert move["change"]["gpu"] not in JETSONS
    assert "Jetson" not in move["message"]


@pytest.mark.parametrize(
    ("launch", "column", "safe"),
    [
        ("--regs 128 --block 1024", "block", False),
        ("--regs 32 --block 256 --grid 1x70000", "grid", False),
        ("--regs 32 --block 256 --dynamic-smem 300K", "dynamic_smem", False),
        ("--regs 32 --block 256 --launch-bounds 128", "launch_bounds", False),
        ("--regs 32 --block 256 --compiled-for compute_75", "compiled_for", False),
        ("--regs 32 --block 256 --dynamic-smem 64K", "opt_in", True),
        ("--regs 128 --block 1024", "regs", True),
        ("--regs 32 --block 256 --compiled-for sm_75", "compiled_for", True),
        ("--regs 32 --grid 32 --cluster 16", "non_portable_cluster", True),
    ],
)
def test_a_fix_says_whether_it_can_change_results(launchcheck, launch, column, safe):
    arguments = ["--gpu", "H100", *launch.split()]
    advice = fixes(launchcheck.verdict(*arguments))
    assert {fix["safe"] for fix in advice if column in fix["change"]} == {safe}
    (run,) = json.loads(launchcheck("check", *arguments, "--format", "sarif").stdout)["runs"]
    assert [fix for result in run["results"] for fix in result["properties"]["fixes"]] == advice


@pytest.mark.parametrize(
    ("gpu", "compiled_out"), [("T4", {"skips", "traps"}), ("A100", {"skips", "traps"}), ("H100", set())]
)
def test_a_body_that_is_compiled_out_gets_a_warning(launchcheck, guards, gpu, compiled_out):
    verdicts = launchcheck.json("check", guards, "--gpu", gpu, "--block", 32)["verdicts"]
    warned = {verdict["kernel"].split("(")[0] for verdict in verdicts if "compiled-out" in rules(verdict, "warning")}
    assert warned == compiled_out
    assert any(verdict["kernel"].startswith("always_empty") for verdict in verdicts)
