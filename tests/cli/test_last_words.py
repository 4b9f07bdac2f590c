"""A program that dies with no failing launch has its own error explained, and keeps its streams."""

import os
import pty
import subprocess
import sys

import pytest
from conftest import DATA, PROGRAM

pytest_plugins = ["dry_runs"]

ERROR = "OutOfResources: out of resource: shared memory, Required: 131072, Hardware limit: 101376."
DRIVER = "import ctypes\ncuda = ctypes.CDLL('libcuda.so.1')\ncuda.cuInit(0)\n"
HEADING = "No launch failed, but the program ended after an error."


def python(code):
    return sys.executable, "-c", "import sys\n" + code


@pytest.fixture(scope="module", params=["-O0", "-O1 -D_FORTIFY_SOURCE=2"])
def speaker(request, tmp_path_factory):
    program = tmp_path_factory.mktemp("last_words") / "speaker"
    subprocess.run(["g++", *request.param.split(), DATA / "dry" / "last_words.cpp", "-o", program], check=True)
    return program


@pytest.mark.parametrize("way", ["fprintf", "vfprintf", "cerr", "throw", "write"])
def test_each_way_of_printing_is_explained_and_unchanged(play, speaker, way):
    alone = subprocess.run([speaker, way, ERROR], capture_output=True, text=True, check=False)
    ended = play(speaker, way, ERROR, text=True)
    own, heading, explanation = ended.stderr.partition("\n" + HEADING)
    assert (own, heading.strip()) == (alone.stderr, HEADING)
    assert "[shared-memory] on Tesla T4" in explanation
    assert ended.status == (134 if way == "throw" else 3)


def test_the_error_is_found_after_much_output_and_in_a_child(play):
    code = f"for step in range(9000): print('step', step, file=sys.stderr)\nraise RuntimeError({ERROR!r})"
    notes = play("sh", "-c", '"$@" || exit 5', "sh", *python(code)).report["notes"]
    assert [note for note in notes if "cause [shared-memory]" in note and "num_stages" in note]


@pytest.mark.parametrize(
    "code",
    [
        f"print({ERROR!r}, file=sys.stderr)",
        "raise KeyError('label')",
        "print('Not enough SMs to use max_autotune_gemm mode', file=sys.stderr)\nraise KeyError('label')",
        "print('CUDA GPU is too old', file=sys.stderr)\nraise KeyError('label')",
        "print('warning: this CUDA arch is not supported by blur', file=sys.stderr)\nraise KeyError('label')",
        f"print({ERROR!r}, *range(300), sep='\\n', file=sys.stderr)\nraise KeyError('label')",
        DRIVER + "sys.exit(f'CUDA error {cuda.cuImportExternalMemory(None, None)}')",
        DRIVER + "cuda.cuGraphicsGLRegisterBuffer(0, 0, 0)",
    ],
    ids=[
        "survived",
        "not-cuda",
        "harmless",
        "warning",
        "guess",
        "long-before",
        "refused-by-the-dry-run",
        "missing-in-the-dry-run",
    ],
)
def test_what_did_not_end_the_program_is_not_blamed(play, code):
    assert HEADING not in play(*python(code), text=True).stderr


def test_a_live_run_explains_too_and_leaves_the_program_its_terminal(tmp_path):
    code = f"import os\nprint(os.ttyname(2))\nsys.exit({ERROR!r})"
    ours, theirs = pty.openpty()
    command = [PROGRAM, "run", "--output", tmp_path / "report", "--", *python(code)]
    ended = subprocess.run(command, stdout=subprocess.PIPE, stderr=theirs, text=True, check=False, timeout=60)
    assert (ended.returncode, ended.stdout.strip()) == (1, os.ttyname(theirs))
    assert os.read(ours, 4096).decode().strip() == ERROR
    assert "[shared-memory]" in (tmp_path / "report").read_text()
    os.close(ours)
    os.close(theirs)
