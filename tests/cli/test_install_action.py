"""scripts/github-action, run as action.yml runs it."""

import json
import os
import re
import shutil

import pytest
from conftest import PROGRAM, ROOT
from package.installed import EXAMPLES, UNROLLED, finished

SCRIPT = ROOT / "scripts/github-action"


@pytest.fixture
def step(tmp_path):
    """Gives the finished step, with what it wrote to GITHUB_OUTPUT as `outputs`."""

    def run(name="check", path=f"{PROGRAM.parent}:{os.environ['PATH']}", **inputs):
        outputs = tmp_path / "outputs"
        outputs.write_text("")
        runner = {"PATH": path, "RUNNER_TEMP": tmp_path, "GITHUB_OUTPUT": outputs, "GITHUB_PATH": tmp_path / "path"}
        given = {f"INPUT_{name.upper()}": value for name, value in inputs.items()}
        result = finished(SCRIPT, name, env={**os.environ, **runner, **given}, cwd=tmp_path)
        result.outputs = dict(line.split("=", 1) for line in outputs.read_text().splitlines())
        return result

    return run


def sarif_rules(path):
    with open(path) as file:
        return [result["ruleId"] for result in json.load(file)["runs"][0]["results"]]


def test_every_input_reaches_the_script_through_the_environment():
    action = (ROOT / "action.yml").read_text()
    assert not re.search(r"run:.*(\$\{\{|[|>]$)", action, re.MULTILINE)
    assert set(re.findall(r"(INPUT_[A-Z_]+):", action)) == set(re.findall(r"INPUT_[A-Z_]+(?=:-)", SCRIPT.read_text()))


def test_files_and_tables(step, tmp_path):
    (tmp_path / "my build/deep").mkdir(parents=True)
    shutil.copy(EXAMPLES / "blur.fatbin", tmp_path / "my build/deep")
    (tmp_path / "a.csv").write_text("kernel,block\nblur,32x32\n")
    inputs = {"files": "my build/**/*.fatbin\r\n\n", "launches": "*.csv"}

    fits = step(gpus="RTX 2080", **inputs)
    assert (fits.returncode, fits.outputs) == (0, {}), fits.stdout
    fails = step(gpus="RTX 2080, T4\nJetson TX2", sarif_file="out/a b.sarif", **inputs)
    assert fails.returncode == 1 and "3 checked: 1 fail, 2 fit" in fails.stdout
    assert fails.outputs == {"sarif-file": str(tmp_path / "out/a b.sarif")}
    assert sarif_rules(fails.outputs["sarif-file"]) == ["registers"]


def test_a_dry_run(step, build_once):
    result = step(gpus="T4", dry_run=f"'{build_once(*UNROLLED)}'", upload_sarif="true")
    assert result.returncode == 1 and "error[registers]" in result.stdout
    assert "registers" in sarif_rules(result.outputs["sarif-file"])


def test_inputs_are_never_shell_code(step, tmp_path):
    result = step(gpus="T4", dry_run="printf '<%s>' \"a b\" '' $(touch made) `id` ; * $HOME")
    assert "<a b><><$(touch><made)><`id`><;><*><$HOME>" in result.stdout
    assert step(gpus="$(touch made)", files="$(touch made)*\n`touch made`").returncode == 2
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"gpus": "T4"}, "give files, launches or dry-run"),
        ({"files": "app"}, "give gpus"),
        ({"gpus": "T4", "files": "app", "dry_run": "./app"}, "dry-run needs a step of its own"),
        ({"gpus": "T4", "files": "build/*.so"}, "build/*.so"),
        ({"gpus": "T4", "files": "app", "options": "--kernel 'blur"}, "options has a quote that is not closed"),
        ({"gpus": "T4", "dry_run": "true"}, "nothing was checked"),
        ({"gpus": "T4", "files": "app", "min_coverage": "50"}, "min-coverage needs dry-run"),
        ({"gpus": "T4", "dry_run": "true", "min_coverage": "half"}, "--min-coverage: `half`"),
    ],
)
def test_bad_inputs(step, inputs, message):
    result = step(upload_sarif="true", **inputs)
    assert (result.returncode, result.outputs) == (2, {}) and message in result.stdout + result.stderr


def test_builds_nothing_if_the_job_or_the_cache_has_the_program(step, tmp_path):
    assert step("locate").outputs == {}

    tools = tmp_path / "tools"
    tools.mkdir()
    for name in ["bash", "realpath", "dirname", "uname", "cat", "find", "sort", "xargs", "sha256sum"]:
        (tools / name).symlink_to(shutil.which(name))
    located = step("locate", path=tools).outputs
    assert re.fullmatch("launchcheck-[0-9a-f]{64}", located["key"])
    assert "needs cmake and g++" in step("install", path=tools).stderr

    os.makedirs(f"{located['prefix']}/bin")
    os.symlink(PROGRAM, f"{located['prefix']}/bin/launchcheck")
    assert step("install", path=tools).returncode == 0
    assert (tmp_path / "path").read_text() == f"{located['prefix']}/bin\n"
