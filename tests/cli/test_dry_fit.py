"""Whether a job fits the emulated GPU's memory. The figures of an H100 are those in bench/memory."""

import csv
from pathlib import Path

import pytest
from conftest import FRAMEWORKS_PYTHON, ROOT
from dry_runs import HOPPER, PROGRAMS, TURING, library

pytest_plugins = ["dry_runs"]

MEASURED = ROOT / "bench" / "memory"
H100 = ["NVIDIA H100 80GB HBM3"]
MIB, GIB = 1 << 20, 1 << 30


@pytest.fixture
def fill(play, build_once):
    libraries = [library("cublas"), library("cufft")]
    linking = [f"-Xlinker={each},-rpath,{each.parent}" for each in libraries]
    program = build_once("dry_filling", "-g", TURING, HOPPER, PROGRAMS / "filling.cu", *linking)
    return lambda steps, **more: play(program, *steps.split(), **more)


@pytest.fixture
def job(play):
    def run(name, *options, **more):
        return play(FRAMEWORKS_PYTHON, PROGRAMS / "filling.py", name, options=["--compute", "0", *options], **more)

    return run


def outcome(result):
    return result.report["runs"][0]["outcome"], result.status


def shares(result):
    lines = {}
    for share in result.report["runs"][0]["memory_use"]["allocated_by"]:
        text = Path(share["location"]["file"]).read_text().splitlines()[share["location"]["line"] - 1]
        lines[text.split("// ")[-1].strip()] = share["bytes"]
    return lines


def advice(result):
    (failure,) = result.failures
    (finding,) = failure["findings"]
    return "\n".join(finding["notes"] + [fix["message"] for fix in finding["fixes"]])


@pytest.mark.parametrize(
    ("steps", "mib"),
    [
        ("", 526),
        ("cublas", 594),
        ("stack 16384", 4486),
        ("thousand 1048577", 526 + 2000),
        ("thousand 307200", 526 + 334),
        ("cublas mib 9000 stack 4096 reset", 526),
    ],
)
def test_what_is_in_use_is_what_an_h100_showed(fill, steps, mib):
    assert 81079 - int(fill(f"{steps} free", gpus=H100).stdout) == pytest.approx(mib, abs=2)


def test_a_modules_variables_count_from_its_first_launch(fill):
    assert fill("", gpus=H100).report["runs"][0]["peak_memory"] >> 20 == pytest.approx(526 + 4, abs=1)


@pytest.mark.parametrize(
    ("steps", "expected"),
    [("mib 14500", ("passes", 0)), ("all-but-mib 20", ("unknown", 2)), ("mib 14800", ("fails", 1))],
)
def test_a_job_passes_only_with_room_for_the_doubt(fill, steps, expected):
    assert outcome(fill(steps)) == expected


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ("holder 10000 0 mib 10000", ("fails", 1)),
        ("holder 10000 1 mib 10000", ("passes", 0)),
        ("holder 10000 0 kill mib 10000", ("passes", 0)),
    ],
)
def test_processes_share_a_gpu_while_they_live(fill, steps, expected):
    result = fill(steps, options=["--devices", "2"])
    assert outcome(result) == expected
    assert 10000 * MIB < result.report["runs"][0]["peak_memory"] < 10400 * MIB


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ("mib 60000 fft 1024 2000000", ("passes", 0)),  # one kernel, and so no workspace
        ("mib 70000 fft 1048576 2000", ("fails", 1)),
        ("mib 70000 fft 1500 1300000", ("unknown", 2)),  # none, or as much as the data
    ],
)
def test_a_plan_takes_its_workspace(fill, steps, expected):
    assert outcome(fill(steps, gpus=H100)) == expected


def test_keep_going_tells_the_whole_need_and_who_holds_it(fill):
    steps = "mib 10240 more-mib 8192 more-mib 12288"
    stopped = fill("mib 10240 more-mib 8192")
    use = stopped.report["runs"][0]["memory_use"]
    assert "at least 18.1 GiB" in advice(stopped)
    assert (round(use["needed"] / GIB, 1), round(use["refused"] / GIB, 1)) == (18.1, 8)
    assert use["needed"] == sum(use[part] for part in ("context", "workspaces", "program", "refused"))
    result = fill(steps, options=["--keep-going"])
    assert outcome(result) == ("fails", 1)
    assert "the whole job needs 30.1 GiB" in advice(result)
    assert "holds it: A100 PCIe 40 GB (39.5 GiB)" in advice(result)
    assert shares(result) == {"the other allocation": 20 * GIB, "the plain allocation": 10 * GIB}


@pytest.mark.parametrize("setting", ["", "expandable_segments:True"])
def test_pytorchs_cache_is_no_part_of_the_need(job, setting):
    result = job("grows", "--keep-going", env={"PYTORCH_CUDA_ALLOC_CONF": setting})
    use = result.report["runs"][0]["memory_use"]
    assert (outcome(result), "Error" in result.stderr) == (("fails", 1), False)
    assert use["program"] == pytest.approx(22 * GIB, abs=30 * MIB)
    assert "expandable_segments" not in advice(result)


@pytest.mark.parametrize(
    ("name", "given", "withheld"),
    [
        ("fragments", "expandable_segments:True", "float16"),
        ("weights", "load the weights in 16 bits", "batch"),
        ("attention", "use float16 in place of bfloat16", "expandable"),
    ],
)
def test_the_advice_fits_the_cause(job, name, given, withheld):
    words = advice(job(name))
    assert given in words
    assert withheld not in words


def test_a_recurrent_networks_peak_is_an_h100s(job):
    (real,) = [row for row in csv.DictReader((MEASURED / "jobs.csv").read_text().splitlines()) if row["job"] == "gru"]
    (run,) = job("libraries", gpus=H100).report["runs"]
    assert run["peak_memory"] == pytest.approx(int(real["reserved"]) + int(real["outside_torch"]), rel=0.02)
    assert run["memory_use"]["workspaces"] > GIB


def test_cusolver_and_cusparse_ask_for_what_they_do_on_an_h100(play, tmp_path):
    wanted = ("syevd ", "heevd ", "orgqr ", "ormqr ", "gebrd ", "syevBatched ", "SpSV", "SpSM", "sort")
    lines = (MEASURED / "workspaces.csv").read_text().splitlines()
    rows = [line for line in lines if any(routine in line for routine in wanted)]
    (tmp_path / "asked.csv").write_text("\n".join([lines[0], *rows]))
    answers = play(FRAMEWORKS_PYTHON, "-B", MEASURED / "queries.py", "asked.csv", gpus=H100).stdout.splitlines()
    assert len(answers) == len(rows) > 50
    for real, answer in zip(rows, answers, strict=True):
        assert int(answer.split(",")[2]) == pytest.approx(int(real.split(",")[2]), rel=0.04, abs=4 * MIB), real
