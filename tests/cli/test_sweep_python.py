"""`launchcheck.sweep`, above all for functions."""

import ctypes
import importlib
import os
import subprocess
import sys
import threading

import pytest
from conftest import FRAMEWORKS_PYTHON, PROGRAM, ROOT
from dry_runs import PATIENCE, PROGRAMS

pytest_plugins = ["dry_runs"]

H100 = "H100 SXM"
ENVIRONMENT = {"LAUNCHCHECK_PROGRAM": str(PROGRAM), "PYTHONPATH": str(ROOT / "python")}


@pytest.fixture(scope="module")
def api():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LAUNCHCHECK_PROGRAM", str(PROGRAM))
        patch.syspath_prepend(ROOT / "python")
        yield importlib.import_module("launchcheck")


@pytest.fixture
def launch(plugin):
    return lambda threads: ctypes.CDLL(str(plugin)).launch(threads)


def ranges(report):
    return [(each.from_, each.to, each.rule or each.outcome) for each in report.results[0].ranges]


def test_a_command(api, sizes):
    report = api.sweep([sizes, "heads", "{}"], gpu=H100, from_=0, to=9000)
    assert not report and ranges(report) == [(0, 0, "grid-size"), (1, 5461, "passes"), (5462, 9000, "grid-size")]
    assert report.failures[1].findings[0].fixes and "sizes.cu:" in repr(report)


def test_a_closure_on_two_gpus(api, launch):
    report = api.sweep(lambda size: launch(4 * size), gpu=[H100, "T4"])
    assert [each.largest for each in report.results] == [256, None]


def test_a_crash_or_an_exception_ends_only_its_trial(api, launch):
    def work(size):
        launch(32)
        if size == 1:
            ctypes.string_at(0)
        if size > 9:
            raise ValueError(f"{size} is too many")

    report = api.sweep(work, gpu=H100, to=20)
    assert ranges(report) == [(1, 1, "fails"), (2, 9, "passes"), (10, 20, "fails")]
    assert "Segmentation fault" in report.failures[0].reason
    assert report.failures[1].reason.endswith("ValueError: 10 is too many")


def test_trials_share_neither_values_nor_files(api, launch, tmp_path):
    seen = []

    def work(size):
        assert not seen
        seen.append(size)
        (tmp_path / "checkpoint").touch(exist_ok=False)
        launch(32)

    assert api.sweep(work, gpu=H100, to=2) and not list(tmp_path.iterdir())


def test_a_module_is_imported_once_until_it_is_edited(api, plugin, tmp_path, monkeypatch):
    source = f"import ctypes\nprint('x', file=open({str(tmp_path / 'imports')!r}, 'a'))\n"
    source += f"def work(size): ctypes.CDLL({str(plugin)!r}).launch(size * FACTOR)\n"
    (tmp_path / "swept.py").write_text(source + "FACTOR = 1")
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("swept")

    def largest():
        return api.sweep(module.work, gpu=H100, allow_write=tmp_path).results[0].largest

    assert (largest(), largest()) == (1024, 1024)
    assert len((tmp_path / "imports").read_text().split()) == 2  # here, and for the trials
    (tmp_path / "swept.py").write_text(source + "FACTOR = 16")
    assert largest() == 64


def test_what_cannot_reach_the_trials_is_named(api):
    lock = threading.Lock()
    with pytest.raises(api.LaunchcheckError, match="cannot be copied.*lock"):
        api.sweep(lambda size: lock, gpu=H100)
    with pytest.raises(api.LaunchcheckError, match="T5000000"):
        api.sweep(print, gpu="T5000000")


def run_script(python, path, *arguments, **environment):
    done = subprocess.run(
        [python, path, *arguments],
        env=os.environ | ENVIRONMENT | environment,
        capture_output=True,
        text=True,
        timeout=5 * PATIENCE,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


SCRIPT = """
import ctypes, dataclasses, enum, launchcheck, sys, xml.dom.minidom

class Base:
    def threads(self, size): return size

class Warps(enum.Enum):
    TWO = 2

@dataclasses.dataclass
class Layer(Base):
    width: int
    warps: Warps = Warps.TWO
    def __call__(self, size): ctypes.CDLL(library).launch(super().threads(size) * dataclasses.astuple(self)[0] * self.warps.value)

library = sys.argv[1]
print("started")
for width in (1, 4):
    print(launchcheck.sweep(lambda n: xml.dom.minidom and Layer(width)(n), gpu="H100 SXM").results[0].largest)
"""


def test_a_script_needs_no_main_guard_and_its_globals_are_current(plugin, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    assert run_script(sys.executable, tmp_path / "script.py", plugin) == ["started", "512", "128"]


def test_pytorch_and_triton(tmp_path):
    printed = run_script(FRAMEWORKS_PYTHON, PROGRAMS / "swept_operators.py", TRITON_CACHE_DIR=str(tmp_path))
    assert printed == [  # as an H100 has them
        "attention_heads 65535 grid-size",
        "reflect_pad 65535 grid-size",
        "max_pool3d 1048561 grid-size",
        "triton_rows 65535 grid-size",
    ]
