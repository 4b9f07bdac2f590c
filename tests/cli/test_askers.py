"""Advice in the asker's own terms. The cases are model-labelled, and rebuilt from the public reports that they name."""

import json

import pytest
from conftest import DATA, FRAMEWORKS_PYTHON, ROOT

pytest_plugins = ["dry_runs"]

CASES = [json.loads(line) for line in (DATA / "explain_cases.jsonl").read_text().splitlines()]
TOO_MANY_REGISTERS = ["--gpu", "T4", "--regs", "72", "--block", "1024"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_a_real_paste_gets_its_cause_and_advice_that_can_be_followed(launchcheck, case):
    first = launchcheck.json("explain", *case["args"], input=case["paste"])["causes"][0]
    assert first["rule"] in ([case["expect"]] if isinstance(case["expect"], str) else case["expect"])
    text = " ".join(launchcheck("explain", *case["args"], input=case["paste"]).stdout.lower().split())
    assert [words for words in case["must_mention"] if not any(word in text for word in words)] == []
    assert [word for word in case["must_not_mention"] if word in text] == []


@pytest.mark.parametrize(
    ("asker", "words"),
    [
        ("numba", "max_registers=64"),
        ("triton", "`num_warps` to 16"),
        ("cupy", "--maxrregcount=64"),
        ("julia", "maxregs=64"),
        ("openacc", "vector_length"),
        ("kokkos", "LaunchBounds<1024>"),
        ("torch", "PyTorch chooses this block"),
        ("torchscript", "_jit_set_texpr_fuser_enabled(False)"),
    ],
)
def test_each_asker_gets_their_own_words_and_no_others(launchcheck, asker, words):
    message = "too many resources requested for launch"
    for command in (["check"], ["explain", message]):
        text = launchcheck(*command, *TOO_MANY_REGISTERS, "--for", asker, status=1).stdout
        assert words in text
        assert not [
            foreign for foreign in ("__launch_bounds__", "dim3", "launchcheck fit", "use a GPU") if foreign in text
        ]


def test_an_unknown_asker_is_refused(launchcheck):
    assert "numba, openacc" in launchcheck("check", *TOO_MANY_REGISTERS, "--for", "me", status=2).stderr


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("build/app", "-DCMAKE_CUDA_ARCHITECTURES=90"),
        ("torch/lib/libtorch_cuda.so", "pip install"),
        ("app", "-gencode"),
    ],
)
def test_a_binary_tells_who_asks(launchcheck, tmp_path, path, words):
    for name, content in {path: (ROOT / "examples" / "blur.fatbin").read_bytes(), "build/CMakeCache.txt": b""}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    assert words in launchcheck("check", tmp_path / path, "--gpu", "H100", "--compiled-for", "sm_75", status=1).stdout


@pytest.mark.parametrize(("gpu", "is_offered"), [("RTX 4090", False), ("L40S", True), ("Jetson AGX Orin", False)])
def test_no_other_class_of_gpu_is_offered(launchcheck, gpu, is_offered):
    text = launchcheck("check", "--gpu", gpu, "--block", "64", "--dynamic-smem", "200K", "--opt-in", "max").stdout
    assert ("use a GPU" in text) == is_offered


def test_the_installed_release_and_the_driver_choose_the_wheel(launchcheck):
    paste = "torch==2.9.1\nDriver Version: 570.1\nRTX 5090\nRuntimeError: CUDA error: no kernel image is available"
    command = launchcheck.json("explain", input=paste)["causes"][0]["fixes"][0]["command"]
    assert "torch==2.9.1" in command and command.endswith("cu128")
    has_code = paste.replace("2.9.1", "2.9.1+cu128")
    assert "another package lacks it" in launchcheck("explain", input=has_code).stdout


def test_a_run_tells_a_pytorch_caller_the_limit_on_shapes(play):
    (failure,) = play(FRAMEWORKS_PYTHON, ROOT / "examples" / "pool.py").failures
    (fix,) = failure["findings"][0]["fixes"]
    assert "pass at most 65535 at a time" in fix["message"]
