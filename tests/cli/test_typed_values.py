"""Values in the forms that people have them in: from CMake, a wheel's name, a cloud's console or nvidia-smi."""

import csv

import pytest
from conftest import ROOT

LAUNCH = ["--regs", 32, "--block", 256]


@pytest.mark.parametrize(
    ("option", "typed", "plain"),
    [
        ("--block", "32*32", "32x32"),
        ("--grid", "8 * 8 * 70000", "8x8x70000"),
        ("--toolkit", "cu126", "12.6"),
        ("--toolkit", "cu92", "9.2"),
        ("--toolkit", "cu12", "12"),
        ("--toolkit", "CUDA 12.6", "12.6"),
        ("--toolkit", "2.7.0+cu118", "11.8"),
        ("--compiled-for", "80-real;90-virtual", "sm_80 compute_90"),
        ("--compiled-for", "80;90", "sm_80 compute_80 sm_90 compute_90"),
        ("--compiled-for", "90a", "sm_90a compute_90a"),
        ("--compiled-for", "100f-real", "sm_100f"),
    ],
)
def test_a_value_means_its_plain_form_as_an_option_and_as_a_cell(launchcheck, tmp_path, option, typed, plain):
    question = ["--gpu", "T4", "--gpu", "H100", "--regs", 72]
    expected = launchcheck.csv("check", *question, option, plain)
    assert launchcheck.csv("check", *question, option, typed) == expected
    table = tmp_path / "launches.csv"
    column = option[2:].replace("-", "_")
    table.write_text(f'kernel,{column}\nk,"{typed}"\n')
    rows = launchcheck.csv("check", *question, "--launches", table)
    assert [(row[column], row["message"]) for row in rows] == [(row[column], row["message"]) for row in expected]


@pytest.mark.parametrize(
    ("option", "typed"),
    [
        ("--block", "32**32"),
        ("--block", "32*"),
        ("--toolkit", "cu"),
        ("--toolkit", "cu1260"),
        ("--compiled-for", "80-real-virtual"),
        ("--compiled-for", "12"),
        ("--compiled-for", "native"),
    ],
)
def test_what_only_resembles_a_value_is_refused(launchcheck, option, typed):
    assert f"`{typed}`" in launchcheck("check", "--gpu", "T4", "--regs", 32, option, typed, status=2).stderr


@pytest.mark.parametrize(
    ("name", "arch"),
    [
        ("g5.xlarge", "sm_86"),
        ("g4dn.xlarge", "sm_75"),
        ("ml.p4d.24xlarge", "sm_80"),
        ("p6-b200.48xlarge", "sm_100"),
        ("a2-highgpu-1g", "sm_80"),
        ("g2-standard-4", "sm_89"),
        ("g7.2xlarge", "sm_120"),
        ("Standard_NC144lds_xl_RTXPRO6000BSE_v6", "sm_120"),
        ("nvidia-tesla-t4", "sm_75"),
        ("Standard_NC6s_v3", "sm_70"),
        ("Standard_NC4as_T4_v3", "sm_75"),
        ("NC24ads A100 v4", "sm_80"),
        ("GRID A100D-40C", "sm_80"),
        ("GRID A100-1-5C", "sm_80"),
        ("GPU 0: GRID A100DX-80C (UUID: GPU-1234)", "sm_80"),
        ("NVIDIA H100XM-1-10CME", "sm_90"),
        ("NVIDIA H200X-141C", "sm_90"),
        ("NVIDIA L40-8Q", "sm_89"),
        ("NVIDIA L40S-48C", "sm_89"),
        ("GRID RTX6000-24Q", "sm_75"),
    ],
)
def test_instances_and_profiles_name_a_gpu(launchcheck, name, arch):
    assert launchcheck.verdict("--gpu", name, *LAUNCH)["arch"] == arch


@pytest.mark.parametrize("table", ["cloud_instances.csv", "vgpu_boards.csv"])
def test_every_row_names_products_of_one_capability(launchcheck, table):
    rows = list(csv.DictReader((ROOT / "data" / table).read_text().splitlines()))
    assert rows and all(row["source"] and (row["gpu"] or row["note"]) for row in rows)
    for gpu in {row["gpu"] for row in rows} - {""}:
        launchcheck.verdict("--gpu", gpu, *LAUNCH)


@pytest.mark.parametrize(
    ("name", "why"), [("g4ad.xlarge", "AMD"), ("n1-standard-8", "several kinds"), ("m5.large", "not known to have")]
)
def test_an_instance_that_tells_no_nvidia_gpu_gets_no_guess(launchcheck, name, why):
    error = launchcheck("check", "--gpu", name, *LAUNCH, status=2).stderr
    assert why in error and "nearest" not in error


@pytest.mark.parametrize(("whole", "part"), [("g6.xlarge", "g6f.large"), ("p5.48xlarge", "NVIDIA H100-1-10C")])
def test_part_of_a_gpu_does_not_get_the_size_of_the_whole(launchcheck, whole, part):
    launch = [*LAUNCH, "--grid", 200, "--cooperative"]
    assert not any("SM" in text for text in launchcheck.verdict("--gpu", whole, *launch)["thresholds"])
    assert any("SM" in text for text in launchcheck.verdict("--gpu", part, *launch)["thresholds"])


def test_a_profile_that_is_a_mig_slice_has_the_clusters_of_that_slice(launchcheck):
    launch = [*LAUNCH, "--grid", 8, "--cluster", 8]
    profile, mig = (launchcheck.verdict("--gpu", gpu, *launch) for gpu in ("H100-1-10C", "H100 MIG 1g.10gb"))
    assert (profile["launches"], len(profile["findings"])) == (mig["launches"], len(mig["findings"]))
