import json

import pytest
from conftest import DATA, ROOT, rules

LOGS = DATA / "logs"


def log(path, *kernels):
    entry = "ptxas info    : Compiling entry function '{}' for '{}'\nptxas info    : Used {} registers\n"
    path.write_text("".join(entry.format(*kernel) for kernel in kernels))
    return path


def test_two_more_registers_break_a_launch_on_an_old_card(launchcheck):
    logs = (LOGS / "thread_004_before.log", LOGS / "thread_004_after.log", "--gpu", "9500M GS")
    report = launchcheck.json("diff", *logs, "--block", "32x16", status=1)
    (change,) = report["changes"]
    assert [(change[side]["regs"], change[side]["max_block"]) for side in ("old", "new")] == [(16, 512), (18, 448)]
    assert [rules(verdict) for verdict in report["broken"]] == [["registers"]]
    assert launchcheck("diff", *logs, "--block", "32x16").stdout.startswith("1 launch that fitted no longer does")
    launchcheck("diff", *logs, "--block", "16x16", status=0)
    launchcheck("diff", logs[1], logs[0], *logs[2:], "--block", "32x16", status=0)


@pytest.mark.parametrize(
    ("example", "switch", "gpu", "responsible"),
    [
        ("unrolled_loop.cu", "UNROLL", "4090", "["),
        ("one_more_store.cu", "STORE_MASK", "4090", "mask"),
        ("removed_if.cu", "NO_BOUNDS_TEST", "RTX 2080", "pixel"),
    ],
)
def test_an_edit_breaks_a_launch_and_its_lines_are_named(launchcheck, example, switch, gpu, responsible):
    source = ROOT / "examples" / example
    report = launchcheck.json(
        "diff", source, source, f"--new-flags=-D{switch}", "--gpu", gpu, "--block", "1024", status=1
    )
    (change,) = report["changes"]
    assert change["old"]["regs"] <= 64 < change["new"]["regs"]
    text = source.read_text().splitlines()
    assert any(responsible in text[line["line"] - 1] for line in change["lines"] if line["file"].endswith(example))
    if switch == "STORE_MASK":
        assert any(line["new_code"] for line in change["lines"])


def test_kernels_are_matched_across_hashes_and_library_versions(launchcheck, tmp_path):
    def build(name, digest, version, regs, own):
        hidden = f"_ZN36_GLOBAL__N__{digest}_4_k_cu_{digest}4blurEv"
        return log(
            tmp_path / name,
            (hidden, "sm_80", regs),
            (f"_ZN3cub16_V_{version}_SM_8004scanEv", "sm_80", 20),
            (own, "sm_80", 8),
        )

    report = launchcheck.json("diff", build("a", "0" * 8, 300001, 30, "gone"), build("b", "f" * 8, 300100, 40, "fresh"))
    assert [change["kernel"] for change in report["changes"]] == ["(anonymous namespace)::blur()"]
    assert [[name["symbol"] for name in report[key]] for key in ("removed", "added")] == [["gone"], ["fresh"]]


@pytest.mark.parametrize("form", ["json", "csv"])
def test_a_baseline_stands_for_its_build(launchcheck, tmp_path, form):
    build = ROOT / "examples" / "blur.fatbin"
    launchcheck("list", build, "--format", form, "--output", tmp_path / "saved")
    report = launchcheck.json("diff", tmp_path / "saved", build, "--block", "1024", status=0)
    assert (report["changes"], report["added"], report["targets_dropped"]) == ([], [], [])
    table = "kernel,gpu,block\nblur,Jetson TX2,32x32\n"
    verdict = launchcheck.verdict(
        (tmp_path / "saved").rename(tmp_path / f"saved.{form}"), "--launches", "-", input=table
    )
    assert (verdict["regs"], rules(verdict)) == (40, ["registers"])


def test_a_stored_baseline_opens_and_a_dropped_target_breaks(launchcheck, tmp_path):
    stored = json.loads((DATA / "baseline_format_1.json").read_text())
    stored["kernels"] = [row for row in stored["kernels"] if row["target"] != "sm_62"]
    (tmp_path / "new.json").write_text(json.dumps(stored))
    report = launchcheck.json(
        "diff", DATA / "baseline_format_1.json", tmp_path / "new.json", "--gpu", "Jetson TX2", status=1
    )
    assert (report["targets_dropped"], rules(report["broken"][0])) == (["sm_62"], ["no-image"])
    (tmp_path / "new.json").write_text(json.dumps(stored | {"format": 2}))
    assert "newer than this launchcheck" in launchcheck("list", tmp_path / "new.json", status=2).stderr


def test_markdown_keeps_names_as_text(launchcheck, tmp_path):
    builds = [log(tmp_path / str(regs), ("_Z1kIiEvPT_", "sm_80", regs)) for regs in (60, 70)]
    text = launchcheck("diff", *builds, "--block", "1024", "--format", "markdown", status=1).stdout
    assert "| k&#60;int&#62;(int&#42;) | sm&#95;80 | **60 -&#62; 70** |" in text


def test_source_takes_its_flags_from_a_compilation_database(launchcheck, nvcc, tmp_path):
    (tmp_path / "build" / "my include").mkdir(parents=True)
    (tmp_path / "build" / "my include" / "bound.h").write_text("#define BOUND (BASE * 2)\n")
    (tmp_path / "k.cu").write_text('#include "bound.h"\n__global__ void __launch_bounds__(BOUND) k() {}\n')
    assert "bound.h" in launchcheck("list", tmp_path / "k.cu", status=2).stderr
    command = 'nvcc -I"my include" -DBASE=64 "--generate-code=arch=compute_86,code=[sm_86]" -x cu -c ../k.cu -o k.o'
    entry = {"directory": str(tmp_path / "build"), "file": "../k.cu", "command": command}
    (tmp_path / "build" / "compile_commands.json").write_text(json.dumps([entry]))
    assert [(row["target"], row["max_block"]) for row in launchcheck.csv("list", tmp_path / "k.cu")] == [
        ("sm_86", "128")
    ]
    database = tmp_path / "build" / "compile_commands.json"
    refusal = launchcheck("list", tmp_path / "k.cu", "--compile-commands", database, "--output", database, status=2)
    assert "is also an input" in refusal.stderr
    question = ["--gpu", "H100", "--gpu", "GTX 1080", "--block", "256"]
    verdicts = launchcheck.json("check", tmp_path / "k.cu", *question)["verdicts"]
    assert [verdict["findings"][0]["rule"] for verdict in verdicts] == ["no-image", "no-image"]
    database.unlink()
    flags = f"--flags=-DBASE=64 -I'{tmp_path}/build/my include'"
    verdicts = launchcheck.json("check", tmp_path / "k.cu", flags, *question)["verdicts"]
    assert [verdict["launches"] for verdict in verdicts] == [False, None]
    assert "install CUDA 8.0 to 12.9" in verdicts[1]["findings"][0]["message"]


def test_include_paths_are_relative_to_the_user_in_each_spelling(launchcheck, tmp_path):
    for name in ["a", "b", "c", "d", "e", "build"]:
        (tmp_path / name).mkdir()
        (tmp_path / name / f"{name}.h").touch()
    (tmp_path / "k.cu").write_text("".join(f"#include <{name}.h>\n" for name in "abcde") + "__global__ void k() {}\n")
    entry = {"directory": str(tmp_path / "build"), "file": "../k.cu", "command": "nvcc -c ../k.cu"}
    (tmp_path / "build" / "compile_commands.json").write_text(json.dumps([entry]))
    rows = launchcheck.csv("list", "k.cu", "--flags=-I=a -Ib,c --include-path d -isystem=e", cwd=tmp_path)
    assert [row["kernel"] for row in rows] == ["k()"]
