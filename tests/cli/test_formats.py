"""Files as people save them, GPUs described by deviceQuery, SARIF, and text that must stay text."""

import json

import pytest
from conftest import ROOT, rules

TABLE = 'kernel,gpu,block,regs,dynamic_smem\nblur,T4,"32,32",72,\nscan,A100,256,32,65536\n'
QUERY = """./deviceQuery Starting...

Device 0: "{name}"
  CUDA Driver Version / Runtime Version          13.0 / 13.0
  CUDA Capability Major/Minor version number:    {capability}
  Total amount of global memory:                 4864 MBytes (5100273664 bytes)
  (014) Multiprocessors, (064) CUDA Cores/MP:    896 CUDA Cores
  Total amount of shared memory per block:       49,152 bytes
  Total shared memory per multiprocessor:        {smem} bytes
  Total number of registers available per block: 65536
  Maximum number of threads per multiprocessor:  2048
  Maximum number of threads per block:           1024
  Max dimension size of a thread block (x,y,z): (1024, 1024, 64)
  Max dimension size of a grid size    (x,y,z): (2147483647, 65535, 65535)
"""


@pytest.mark.parametrize(
    "saved",
    [
        TABLE.replace("\n", "\r\n").encode("utf-8-sig"),
        TABLE.encode("utf-16"),
        b"Launches, week 3\n\nKernel;GPU;Block;Regs;Dynamic Smem\nblur;T4;32,32;72;\n;;;;\nscan;A100;256;32;65.536\n",
        b'kernel\tgpu\tblock\tregs\tdynamic-smem\nblur\tT4\t32x32\t7.2E+01\t\nscan\tA100\t256\t32.0\t"65,536"\n',
        TABLE.replace('"32,32"', "“32,32”").encode(),
        TABLE.replace('"32,32"', "“32,32”").encode("cp1252"),
        ("\ufeff" + TABLE).encode("utf-16-be"),
        f"```csv\n{TABLE}```\n".encode(),
    ],
)
def test_a_table_as_people_save_it(launchcheck, saved):
    clean = launchcheck("check", "--launches", "-", "--format", "csv", input=TABLE.encode(), status=1)
    assert launchcheck("check", "--launches", "-", "--format", "csv", input=saved).stdout == clean.stdout


def test_doubtful_tables_are_named(launchcheck):
    options = ("check", "--gpu", "T4", "--launches", "-")
    assert "is read as `dynamic_smem`" in launchcheck(*options, input="block,dynamic_smen\n32,99999\n").stderr
    assert "needs quotation marks" in launchcheck(*options, input="block,regs\n32,32,72\n", status=2).stderr
    assert "`4.92E+04` is not a whole" in launchcheck(*options, input="dynamic_smem\n4.92E+04\n", status=2).stderr


def test_a_mig_slice_is_described_by_device_query(launchcheck, tmp_path):
    (tmp_path / "q.txt").write_text(QUERY.format(name="A100 MIG 1g.5gb", capability="8.0", smem=167936), "utf-16")
    launch = ("--gpu", tmp_path / "q.txt", "--regs", "32", "--block", "1024", "--cooperative", "--grid")
    assert launchcheck.verdict(*launch, "28")["launches"] is True
    verdict = launchcheck.verdict(*launch, "29")
    assert (verdict["gpu"], verdict["arch"], rules(verdict)) == ("A100 MIG 1g.5gb", "sm_80", ["cooperative"])


def test_an_unknown_capability_says_what_was_assumed(launchcheck, tmp_path):
    (tmp_path / "q.txt").write_text(QUERY.format(name="Future", capability="13.0", smem=262144))
    gpu = ("--gpu", tmp_path / "q.txt")
    result = launchcheck("check", *gpu, "--block", "256", "--dynamic-smem", "261120", "--opt-in", "max", status=0)
    assert "sm_130 is not in the tables; these are assumed from sm_121" in result.stderr
    assert rules(launchcheck.verdict(*gpu, "--compiled-for", "sm_120")) == ["no-image"]
    blur = ROOT / "examples" / "blur.fatbin"
    assert launchcheck.verdict(blur, *gpu, "--block", "256")["launches"] is None
    launchcheck("diff", blur, blur, *gpu, status=0)
    assert "not the output of deviceQuery" in launchcheck("check", "--gpu", ROOT / "LICENSE", status=2).stderr


def test_an_old_device_query(launchcheck):
    old = 'Device 0: "GeForce 9500M GS"\n CUDA Capability Major revision number: 1\n'
    old += " CUDA Capability Minor revision number: 1\n Number of multiprocessors: 4\n"
    verdict = launchcheck.verdict("--gpu", "-", "--regs", "18", "--block", "32x16", input=old)
    assert (verdict["arch"], verdict["max_block"]) == ("sm_11", 448)


def test_strict_fails_warnings_and_unknowns(launchcheck):
    for options, strictly in [
        ("--regs 32 --block 1024", 0),
        ("--regs 64 --block 1024", 1),
        ("--cluster 16 --non-portable-cluster", 1),
    ]:
        launchcheck("check", "--gpu", "5090", *options.split(), status=0)
        launchcheck("check", "--gpu", "5090", *options.split(), "--strict", status=strictly)


def test_sarif_places_each_finding(launchcheck, tmp_path):
    (tmp_path / "my launches.csv").write_text(TABLE)
    text = launchcheck("check", "--launches", tmp_path / "my launches.csv", "--format", "sarif", cwd=tmp_path, status=1)
    log = json.loads(text.stdout)
    (run,) = log["runs"]
    assert log["version"] == "2.1.0"
    places = [result["locations"][0]["physicalLocation"] for result in run["results"]]
    assert [(place["artifactLocation"]["uri"], place["region"]["startLine"]) for place in places] == [
        ("my%20launches.csv", 2),
        ("my%20launches.csv", 3),
    ]
    listed = run["tool"]["driver"]["rules"]
    assert [(listed[result["ruleIndex"]]["id"], result["ruleId"], result["level"]) for result in run["results"]] == [
        ("registers", "registers", "error"),
        ("shared-memory", "shared-memory", "error"),
    ]


@pytest.mark.parametrize("form", ["text", "json", "csv", "sarif"])
def test_a_name_stays_text(launchcheck, form):
    table = "kernel,block\n=cmd[x](y)\x07\u009b2J,2048\n"
    text = launchcheck("check", "--gpu", "T4", "--launches", "-", "--format", form, input=table).stdout
    assert not {"\x07", "\u009b"} & set(text)
    if form == "csv":
        assert text.splitlines()[1].startswith("'=cmd")
    if form == "sarif":
        assert "=cmd\\[x\\](y)" in json.loads(text)["runs"][0]["results"][0]["message"]["text"]
