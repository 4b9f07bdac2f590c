"""The x86-64 wheel beside PyTorch and transformers, far from the checkout."""

import json
import shutil
import sys

import pytest
from artefacts import WHEELS
from conftest import FRAMEWORKS_PYTHON, ROOT
from package.installed import finished, new_venv

GENERATE = """
import torch
from transformers import GPT2Config, GPT2LMHeadModel

torch.manual_seed(0)
model = GPT2LMHeadModel(GPT2Config(n_layer=2, n_embd=64, n_head=2, initializer_range=0.5)).eval()
prompt = torch.tensor([[5, 6, 7]])
expected = model.generate(prompt, max_new_tokens=8).tolist()
assert model.cuda().generate(prompt.cuda(), max_new_tokens=8).tolist() == expected
"""
SWEEP = """
import launchcheck, torch

def pool(batch):
    torch.nn.functional.fractional_max_pool2d(torch.ones(batch, 1, 5, 5, device="cuda"), 2, output_size=2)

print(launchcheck.sweep(pool, gpu="T4", to=100_000).results[0].largest)
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs a program of an environment that has the wheel, and shares the tests' PyTorch."""
    folder = tmp_path_factory.mktemp("environment")
    _, pip = new_venv(sys.executable, folder)
    (site,) = folder.glob("lib/python*/site-packages")
    (frameworks,) = FRAMEWORKS_PYTHON.parents[1].glob("lib/python*/site-packages")
    (site / "frameworks.pth").write_text(str(frameworks))
    pip("install", WHEELS["x86_64"], "transformers==5.17.0")
    shutil.copy(ROOT / "examples" / "one_step.py", folder)
    environment = {"PATH": f"{folder}/bin:/usr/bin:/bin", "HOME": str(folder)}
    return lambda *command: finished(*command, cwd=folder, env=environment)


def test_a_dry_generate_gives_the_tokens_of_the_cpu(run):
    result = run("launchcheck", "run", "--dry", "--gpu", "T4", "--", "python", "-c", GENERATE)
    assert result.returncode == 0, result.stderr


def test_a_sweep_of_a_command(run):
    result = run("launchcheck", "sweep", "--gpu", "T4", "--format", "json", "--", "python", "one_step.py", "{}")
    assert json.loads(result.stdout)["results"][0]["largest"] == 18, result.stderr


def test_a_sweep_of_a_function(run):
    result = run("python", "-c", SWEEP)
    assert result.stdout == "65535\n", result.stderr
