"""Dry runs of the real PyTorch, Triton and CuPy. FRAMEWORKS_PYTHON names an interpreter that has them."""

import pytest
from conftest import FRAMEWORKS_PYTHON, rules
from dry_runs import PROGRAMS

pytest_plugins = ["dry_runs"]

JOBS = PROGRAMS / "jobs.py"


def line_with(comment):
    (number,) = [number for number, line in enumerate(JOBS.read_text().splitlines(), 1) if line.endswith(comment)]
    return str(JOBS), number


def place(location):
    return location["file"], location["line"]


@pytest.fixture
def job(play, tmp_path):
    caches = {name: str(tmp_path / name) for name in ("TRITON_CACHE_DIR", "CUPY_CACHE_DIR")}
    return lambda name, **more: play(FRAMEWORKS_PYTHON, JOBS, name, env=caches, **more)


def test_training_runs_to_its_end_with_nothing_computed(job):
    result = job("train", options=["--compute", "0"])
    assert (result.status, result.stdout, result.warnings) == (0, "loss 0.0\n", "")
    (run,) = result.report["runs"]
    assert (place(run["first_read"]), run["unseen_libraries"][-1]) == (line_with("a result"), "cuDNN")
    assert result.report["launches"] > 50
    assert all(verdict["launches"] and verdict["regs"] for verdict in result.report["verdicts"])


def test_failures_name_their_line_and_operation(job):
    result = job("too_large")
    forward, backward, *_, magma, memory = result.failures
    assert (rules(magma), "preferred_linalg_library" in magma["findings"][0]["fixes"][0]["message"]) == (
        ["no-image"],
        True,
    )
    assert (rules(forward), place(forward["location"])) == (["grid-size"], line_with("fails forward"))
    assert forward["operation"] == "aten::fractional_max_pool2d"
    assert (place(backward["location"]), backward["python_call"]) == (line_with("fails backward"), "forward")
    assert (rules(memory), place(memory["location"])) == (["device-memory"], line_with("does not fit"))
    assert "OutOfMemoryError" in result.stderr


def test_triton_refuses_with_the_emulated_gpus_limit(job):
    result = job("tiles", gpus=["RTX 5090"])
    (failure,) = result.failures
    assert (rules(failure), failure["findings"][0]["limit"]) == (["shared-memory"], 101376)
    assert [verdict["launches"] for verdict in result.report["verdicts"] if verdict["kernel"] == "product"] == [
        True,
        False,
    ]


def test_cupy_gets_the_drivers_error(job):
    result = job("raw_kernel")
    (failure,) = result.failures
    assert (rules(failure), place(failure["location"])) == (["launch-bounds"], line_with("over its bound"))
    assert "CUDA_ERROR_INVALID_VALUE" in result.stderr


def test_two_ranks_train(play):
    command = [FRAMEWORKS_PYTHON, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node", "2", JOBS, "ranks"]
    result = play(*command, options=["--devices", "2"])
    assert (result.status, sorted(result.stdout.split())) == (0, ["cuda:0", "cuda:1"]), result.stderr
    assert "NCCL" in result.report["runs"][0]["unseen_libraries"]


def test_the_runtime_inside_cuda_bindings_is_emulated(play):
    script = """
from cuda.bindings import runtime
error, device = runtime.cudaGetDeviceProperties(0)
print(int(error), device.name.decode(), device.multiProcessorCount, int(runtime.cudaMalloc(1 << 20)[0]))
"""
    result = play(FRAMEWORKS_PYTHON, "-c", script, gpus=["T4"], text=True)
    assert result.stdout == "0 Tesla T4 40 0\n"
