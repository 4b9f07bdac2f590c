"""`doctor` on this machine's own environment, beside what really runs in it."""

import importlib.util
import subprocess
import sys

import pytest

PROBES = {
    "torch": "import torch; assert (torch.ones(9, 9).cuda() @ torch.ones(9).cuda()).sum() == 81",
    "torchvision": "import torch, torchvision; torchvision.ops.nms(torch.ones(1, 4).cuda(), torch.ones(1).cuda(), 0.5)",
    "triton": "import torch; assert torch.compile(lambda x: x * 2 + 1)(torch.ones(1).cuda()) == 3",
    "cupy": "import cupy; assert (cupy.ones(9) * 2).sum() == 18",
    "jax": "import jax; assert (jax.numpy.ones(9) * 2).sum() == 18; assert jax.default_backend() == 'gpu'",
    "numba_cuda": "from numba import cuda; cuda.jit(lambda: None)[1, 1](); cuda.synchronize()",
}


@pytest.mark.parametrize("module", PROBES)
def test_a_package_works_unless_doctor_fails_it(launchcheck, monkeypatch, module):
    if not importlib.util.find_spec(module):
        pytest.skip(f"{module} is not installed")
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    packages = launchcheck.json("doctor", sys.executable)["packages"]
    (entry,) = [each for each in packages if each["name"].split("-cuda1")[0] == module.replace("_", "-")]
    probe = subprocess.run([sys.executable, "-c", PROBES[module]], capture_output=True, timeout=200, check=False)
    assert (probe.returncode == 0) == (entry["status"] != "fails"), (entry, probe.stderr)
