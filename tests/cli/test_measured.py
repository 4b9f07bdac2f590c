"""Verdicts against what real GPUs answered, and against public bug reports."""

import csv

import pytest
from conftest import DATA, rules

LAUNCHES = DATA / "hopper" / "launches.csv"
H100 = "NVIDIA H100 80GB HBM3"


def rows_of(path):
    with open(path, newline="") as table:
        return list(csv.DictReader(table))


def assert_as_measured(launchcheck, *inputs):
    rows = rows_of(LAUNCHES)
    assert len(rows) == 5718
    for toolkit, column in (("13.0", "measured_runtime_error"), ("12.6", "measured_runtime_12_error")):
        verdicts = launchcheck.json("check", *inputs, "--launches", LAUNCHES, "--gpu", H100, "--toolkit", toolkit)
        for row, verdict in zip(rows, verdicts["verdicts"], strict=True):
            expected = {
                "symbol": row["kernel"],
                "launches": row[column] == "0",
                "runtime_error": int(row[column]),
                "driver_error": int(row["measured_driver_error"]),
                "max_block": int(row["measured_max_block"]),
                "blocks_per_sm": int(row["measured_blocks_per_sm"]) if row[column] == "0" else 0,
                "opt_in_error": int(row["measured_opt_in_error"]) if row["opt_in"] else None,
            }
            assert {field: verdict.get(field) for field in expected} == expected, row


def test_hopper_launches_from_numbers(launchcheck):
    assert_as_measured(launchcheck)


def test_hopper_launches_from_the_binary(launchcheck, hopper_kernels):
    assert_as_measured(launchcheck, hopper_kernels)


def test_public_reports(launchcheck):
    causes = {
        "registers": "registers",
        "registers_jetson": "registers",
        "block_limit": "block-size",
        "grid_limit": "grid-size",
        "smem_no_opt_in": "shared-memory",
        "smem_over_max": "shared-memory",
        "triton_smem": "shared-memory",
        "static_smem_compile": "shared-memory",
        "param_overflow": "parameters",
        "arch_mismatch": "no-image",
        "ptx_too_new": "ptx-version",
        "driver_too_old": "driver-version",
    }
    rows = rows_of(DATA / "reports.csv")
    assert len(rows) == 62
    for row, verdict in zip(
        rows, launchcheck.json("check", "--launches", DATA / "reports.csv")["verdicts"], strict=True
    ):
        assert verdict["arch"] == "sm_" + row["reported_cc"].replace(".", ""), row
        assert verdict["launches"] is (row["reported_launches"] == "1"), row
        if not verdict["launches"]:
            empty = "grid-size" if row["grid"] else "block-size"
            assert (empty if row["reported_kind"] == "zero_size" else causes[row["reported_kind"]]) in rules(verdict), (
                row
            )
            assert all(finding["fixes"] for finding in verdict["findings"][:1]), row


@pytest.mark.parametrize(
    ("compiled_for", "toolkit", "image", "error"),
    [
        ("sm_90", "13.2", "sm_90", 0),
        ("sm_90a", "13.0", "sm_90a", 0),
        ("compute_80", "13.0", "compute_80", 0),
        ("compute_90a", "13.0", "compute_90a", 0),
        ("compute_52", "12.6", "compute_52", 0),
        ("sm_86 compute_75 compute_86", "13.0", "compute_86", 0),
        ("sm_70", "12.6", None, 209),
        ("sm_80", "13.0", None, 209),
        ("sm_89", "13.0", None, 209),
        ("compute_100f", "13.0", None, 209),
        ("sm_100,compute_100", "13.0", None, 209),
        ("compute_80", "13.2", "compute_80", 222),
    ],
)
def test_which_builds_run_on_an_h100(launchcheck, compiled_for, toolkit, image, error):
    verdict = launchcheck.verdict(
        "--gpu", H100, "--driver", "580.178.04", "--compiled-for", compiled_for, "--toolkit", toolkit
    )
    assert (verdict["launches"], verdict["image"], verdict["runtime_error"]) == (error == 0, image, error)


@pytest.mark.parametrize(
    ("header", "directive", "launch", "error"),
    [
        ("sm_20", "", "--grid 65535 --block 1024", 0),
        ("sm_20", "", "--grid 65536 --block 32", 1),
        ("sm_90", ".reqntid 64,2", "--block 64x2", 0),
        ("sm_90", ".reqntid 64,2", "--block 128", 1),
        ("sm_90", ".reqntid 64,2", "--block 1", 0),
        ("sm_90", ".maxntid 64,2", "--block 128", 0),
        ("sm_90", ".maxntid 64,2", "--block 129", 1),
        ("sm_90", ".explicitcluster", "--grid 4 --block 32", 912),
        ("sm_90", ".explicitcluster", "--grid 4 --block 32 --cluster 2", 0),
        ("sm_90", ".maxclusterrank 4", "--grid 8 --block 32 --cluster 8", 912),
        ("sm_80", "", "--grid 4 --block 32 --cluster 2", 0),
        ("sm_90", "", "--grid 4 --block 32 --cluster 0x0x0", 0),
        ("sm_90", "", "--grid 4 --block 32 --cluster 0x1x1", 912),
        ("sm_90", "", "--grid 1056 --block 32 --cluster 2 --cooperative", 0),
        ("sm_90", "", "--grid 1058 --block 32 --cluster 2 --cooperative", 720),
        ("sm_90", "", "--grid 1000 --block 256 --cluster 8 --cooperative", None),
        ("sm_90", "", "--block 32 --stack 523716", 1),
        ("sm_90", "", "--block 32 --argument-bytes 4", 0),
        ("sm_90", "", "--block 32 --argument-bytes 9", 701),
        ("sm_90", "", "--block 32 --argument-bytes 0", 1),
    ],
)
def test_corners_of_an_h200(launchcheck, nvcc, header, directive, launch, error):
    ptx = f".version 8.5\n.target {header}\n.address_size 64\n.visible .entry k(.param .u64 p) {directive} {{ ret; }}\n"
    assert launchcheck.verdict("-", "--gpu", "H200", *launch.split(), input=ptx)["driver_error"] == error


def test_large_static_shared_memory_and_block_size_attribute(launchcheck, nvcc, tmp_path):
    (tmp_path / "k.cu").write_text("""
        __global__ void big(char* p) { __shared__ char s[60000]; s[p[0]] = p[1]; __syncthreads(); p[2] = s[p[3]]; }
        __global__ void __block_size__((64, 1, 1), (2, 1, 1)) sized(char* p) { *p = 1; }""")
    nvcc("-arch=sm_90a", "-cubin", "k.cu", cwd=tmp_path)
    table = "kernel,grid,block,dynamic_smem,cluster\nbig,1,32,0,\nbig,1,32,16,\nbig,1,32,172448,\nbig,1,32,172449,\n"
    table += "sized,3,1,,\nsized,3,64,,\nsized,3,32,,\nsized,4,64,,4\n"
    verdicts = launchcheck.json("check", tmp_path / "k.cubin", "--gpu", "H200", "--launches", "-", input=table)[
        "verdicts"
    ]
    assert [verdict["runtime_error"] for verdict in verdicts] == [0, 0, 0, 1, 0, 0, 1, 912]


def test_a_register_cap_makes_the_launch_fit(launchcheck):
    launch = ("--gpu", "H200", "--block", "1024")
    (fix,) = [f for f in launchcheck.verdict(*launch, "--regs", "96")["findings"][0]["fixes"] if "regs" in f["change"]]
    assert fix["change"] == {"launch_bounds": "1024", "regs": "64"}
    assert launchcheck.verdict(*launch, "--regs", "64", "--launch-bounds", "1024")["findings"] == []
