"""A dry run's program sees its own writes, and the user's files stay as they were."""

import ctypes
import os
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest
from conftest import FRAMEWORKS_PYTHON, tool
from dry_runs import PATIENCE, PROGRAMS

pytest_plugins = ["dry_runs"]

WEIGHTS = b"a week of training"
START = """
import ctypes, mmap, os, shutil, signal, socket, sqlite3, subprocess, sys, time
from pathlib import Path
cuda = ctypes.CDLL(sys.argv[1])
cuda.launch(32)
def result(): return b"result %d" % cuda.result()
model = Path("work/model.bin")
"""
WAITS = """
print("ready", flush=True)
while not os.path.exists("go"): time.sleep(0.01)
"""


def snapshot(folder):
    def facts(path):
        status = path.lstat()
        content = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
        return status.st_mode, status.st_ino, path.is_dir() or status.st_mtime_ns, content

    return {str(path.relative_to(folder)): facts(path) for path in folder.rglob("*")}


@pytest.fixture
def work(tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "work/model.bin").write_bytes(WEIGHTS)
    return tmp_path / "work"


@pytest.fixture
def script(reads_library):
    return lambda text: (sys.executable, "-BS", "-c", START + text, reads_library)


def kept_back(run, kind):
    return sorted(Path(path).name for path in run.report["runs"][0]["kept_back"][kind]["paths"])


def test_random_calls_give_what_they_give_on_real_files_and_change_none(play, work, tmp_path):
    seeds = [str(seed) for seed in range(40)]
    for folder in (work / seed for seed in seeds):
        (folder / "d/d").mkdir(parents=True)
        for name in ("a", "d/a", "d/b", "d/d/a"):
            (folder / name).write_text(f"old {name}")
        (folder / "e").symlink_to("d")
    shutil.copytree(work, tmp_path / "real", symlinks=True)
    before = snapshot(work)
    command = [sys.executable, "-BS", PROGRAMS / "file_calls.py", *seeds]
    real = subprocess.run(command, cwd=tmp_path / "real", capture_output=True, text=True, check=True)
    dry = play("env", "-C", work, *command)
    assert dry.stdout.splitlines() == real.stdout.splitlines(), dry.stderr
    after = snapshot(work)
    assert {name: after.get(name) for name in before} == before


@pytest.mark.parametrize(
    "change",
    [
        "model.write_bytes(result())",
        "out = open(model, 'wb'); out.write(result()); out.close()",
        "Path('work/new').write_bytes(result()); os.replace('work/new', model)",
        "data = result(); shutil.rmtree('work'); os.mkdir('work'); model.write_bytes(data)",
        "os.link(model, 'alias'); Path('alias').write_bytes(result())",
        "os.symlink(model.resolve(), 'alias'); Path('alias').write_bytes(result())",
        "subprocess.run(['/bin/sh', '-c', 'printf \"result 0\" > work/model.bin'], env={})",
        "early = open(model, 'rb'); model.write_bytes(result()); assert early.read() == b'result 0'",
    ],
)
def test_a_checkpoint_changes_only_for_the_program(play, script, work, change):
    before = snapshot(work)
    run = play(*script(f"{change}\nprint(model.read_text())"))
    assert (run.status, run.stdout, snapshot(work)) == (0, "result 0\n", before), run.stderr
    folder = run.report["runs"][0]["kept_back"]["folder"]
    assert (kept_back(run, "changed"), Path(f"{folder}{work}/model.bin").read_text()) == (["model.bin"], "result 0")


def test_a_static_program_is_guarded_too(play, work, make_once):
    writer = make_once("static_writer", lambda path: tool("cc")("-static", PROGRAMS / "static_writer.c", "-o", path))
    run = play("sh", "-c", f"{writer} work/model.bin; cat work/model.bin")
    assert (run.stdout, (work / "model.bin").read_bytes()) == ("static\nstatic", WEIGHTS)


def test_only_what_was_finished_before_the_first_read_stays(play, script, work):
    text = """
Path("work/download").write_text("data")
os.makedirs("work/logs/early")
for name in ("reopened", "renamed"): Path("work", name).write_text("data")
log = open("work/log", "w", buffering=1)
with open("work/mapped", "w+b") as file:
    file.truncate(4)
    memory = mmap.mmap(file.fileno(), 0)
memory[0] = 1
data = result()
log.write("loss 0\\n"); log.close()
memory[0] = 2
os.makedirs("work/checkpoint-2")
Path("work/checkpoint-2/weights").write_bytes(data)
open("work/reopened", "ab").write(data)
os.rename("work/renamed", "work/final")
Path("work/__pycache__").mkdir(); Path("work/__pycache__/late.pyc").write_text("code")
"""
    run = play(*script(text))
    assert sorted(snapshot(work)) == [
        "__pycache__",
        "__pycache__/late.pyc",
        "download",
        "logs",
        "logs/early",
        "model.bin",
    ]
    assert kept_back(run, "made") == ["final", "log", "mapped", "reopened", "weights"]
    assert run.report["runs"][0]["new_files"] == {"count": 1, "paths": [str(work / "download")]}
    assert "before any read from the GPU: 1 new (download); your files did not get" in run.report["notes"][-1]


def test_one_line_says_what_was_kept_back_for_all_gpus(play, script, work, tmp_path):
    text = "os.mkdir('fresh'); os.remove(model); Path('work/new').write_bytes(result())"
    run = play(*script(text), gpus=["T4", "RTX 2080"], text=True)
    (folder,) = (tmp_path / "tmp").iterdir()
    kept, *outcomes = run.stderr.splitlines()
    assert (
        kept
        == f"note: your files did not get the program's changes: 1 removed (model.bin), 1 new (new); see or delete {folder}"
    )
    assert (run.status, [": passes: " in line for line in outcomes], (tmp_path / "fresh").is_dir()) == (
        0,
        [True] * 2,
        True,
    )


def test_a_run_that_keeps_nothing_back_leaves_no_folder(play, script, work, tmp_path):
    run = play(*script("open(model, 'r+b').read(); result(); Path('scratch').touch(); os.remove('scratch')"))
    assert (run.status, run.report["runs"][0]["kept_back"]["folder"], os.listdir(tmp_path / "tmp")) == (0, None, [])


def test_allow_write_exempts_a_path_and_no_link_leads_out_of_it(play, script, work, tmp_path):
    text = """
data = result()
os.makedirs("out/logs")
Path("best.tmp").write_bytes(data); os.replace("best.tmp", "out/logs/best")
os.symlink(model.resolve(), "out/logs/soft"); os.link(model, "out/logs/hard"); os.rename(model, "out/logs/moved")
for name in ("hard", "moved", "soft"): Path("out/logs", name).write_bytes(data)
print(os.listdir("out"))
"""
    run = play(*script(text), options=["--allow-write", "out/logs"])
    assert (run.stdout, (work / "model.bin").read_bytes()) == ("['logs']\n", WEIGHTS), run.stderr
    assert [(tmp_path / "out/logs" / name).read_text() for name in ("best", "hard", "moved")] == ["result 0"] * 3


def test_inherited_descriptors_devices_and_pipes_are_exempt(play, script, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    run = play(*script("for name in ('/dev/stdout', '/dev/null', 'pipe'): Path(name).write_bytes(result())"))
    assert (run.stdout, os.read(reader, 100), kept_back(run, "changed")) == ("result 0", b"result 0", [])


def test_the_program_can_run_import_and_connect_to_what_it_made(play, script, work):
    text = """
result()
sys.path.insert(0, "work")
try: import made
except ImportError: time.sleep(0.02)
Path("work/made.py").write_text("print('imported')"); import made
shutil.copy(shutil.which("echo"), "work/say")
Path("work/run").write_text('#!/bin/sh\\n"$(dirname "$0")/say" ran'); os.chmod("work/run", 0o755)
print(subprocess.check_output("work/run", text=True), end="")
server = socket.socket(socket.AF_UNIX); server.bind("work/" + "s" * 60); server.listen()
for name in ("work/" + "s" * 60, server.getsockname()): socket.socket(socket.AF_UNIX).connect(name)
shutil.copy(sys.argv[1], "work/copy.so"); ctypes.CDLL("work/copy.so").launch(2048)
"""
    run = play(*script(text))
    assert (run.stdout, run.report["exit_status"], os.listdir(work)) == ("imported\nran\n", 0, ["model.bin"]), (
        run.stderr
    )
    assert run.failures[0]["location"]["file"].endswith("reads.cu")


LARGE = 64 << 20
OPENS_LARGE = """
file = open(model, "r+b", buffering=0)
memory = mmap.mmap(file.fileno(), 0)
database = sqlite3.connect("work/data.db")
print(file.read(4), memory[:4], database.execute("select count(*) from rows").fetchone())
"""


@pytest.fixture
def large_files(work):
    os.truncate(work / "model.bin", LARGE)
    with sqlite3.connect(work / "data.db") as database:
        database.execute("create table rows as select zeroblob(2000000) as data")
    database.close()
    return snapshot(work)


def test_a_large_file_that_is_only_read_is_not_copied(start, script, large_files, tmp_path):
    with start(*script(OPENS_LARGE + WAITS)) as running:
        running.wait_for("ready")
        copies = [path for path in (tmp_path / "tmp").rglob("*") if path.name in large_files]
        (tmp_path / "go").touch()
        assert (copies, running.finish().stdout) == ([], "b'a we' b'a we' (1,)\nready\n")


@pytest.mark.parametrize(
    "change", ["memory[0] = 65", "os.pwrite(file.fileno(), b'A', 0)", "open(model, 'r+b', 0).write(b'A')"]
)
def test_a_large_file_is_copied_when_it_is_first_written(play, script, work, large_files, change):
    text = f"""{OPENS_LARGE}{change}
for _ in range(2): database.execute("insert into rows values (1)"); database.commit()
print(file.read(2), os.pread(file.fileno(), 4, 0), memory[:4], model.read_bytes()[:4])
print(sqlite3.connect("work/data.db").execute("select count(*) from rows").fetchone())
"""
    run = play(*script(text))
    assert run.stdout.splitlines()[1:] == ["b'ek' b'A we' b'A we' b'A we'", "(3,)"], run.stderr
    assert snapshot(work) == large_files


def test_a_copy_that_finds_no_room_gives_no_verdict(play, script, work):
    os.truncate(work / "model.bin", 2 * LARGE + 4096)
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2 * LARGE,) * 2)
    run = play(*script("open(model, 'ab')"), prepare=limit)
    assert (run.report["outcome"], (work / "model.bin").read_bytes()[:18]) == ("unknown", WEIGHTS)
    assert "model.bin could not be copied" in run.report["runs"][0]["reason"]


@pytest.mark.parametrize("victim", ["program", "launchcheck", "tracer"])
def test_nobody_else_sees_a_change_and_a_kill_loses_nothing(start, script, work, victim):
    before = snapshot(work)
    text = f"model.write_text('zeros'); partial = open('work/partial', 'w'); print(os.getpid()){WAITS}"
    with start(*script(text)) as running:
        running.wait_for("ready")
        assert snapshot(work) == before
        program = int(running.text("stdout").split()[0])
        tracer = int(Path(f"/proc/{program}/status").read_text().split("TracerPid:")[1].split()[0])
        os.kill({"program": program, "launchcheck": running.pid, "tracer": tracer}[victim], signal.SIGKILL)
        assert running.finish().status != 0
    assert snapshot(work) == before


def test_a_child_that_outlives_the_run_keeps_its_view(start, work, reads):
    child = "until [ -e go ]; do sleep 0.05; done; echo late >> work/model.bin; cat work/early work/model.bin"
    with start("sh", "-c", f"{reads} fill; echo early | tee work/early > work/model.bin; ({child}) &") as running:
        assert running.finish().status == 0
        (work.parent / "go").touch()
        running.wait_for("early\nearly\nlate\n")
    assert ((work / "model.bin").read_bytes(), (work / "early").read_text()) == (WEIGHTS, "early\n")


def without_privilege():
    drop_capability = 24
    for capability in range(64):
        ctypes.CDLL(None).prctl(drop_capability, capability, 0, 0, 0)


def test_it_needs_no_privilege_and_grants_none(play, script, work):
    (work / "locked").write_text("old")
    (work / "locked").chmod(0o444)
    run = play(*script("model.write_bytes(result()); open('work/locked', 'w')"), prepare=without_privilege)
    assert ("PermissionError" in run.stderr, kept_back(run, "changed")) == (True, ["model.bin"])


def test_it_refuses_to_run_where_files_cannot_be_protected(launchcheck, work):
    command = [launchcheck.path, "run", "--dry", "--gpu", "T4", "--", "rm", work / "model.bin"]
    quiet = os.environ | {"LSAN_OPTIONS": "detect_leaks=0"}
    traced = subprocess.run(
        ["strace", "-fo/dev/null", *command], capture_output=True, text=True, env=quiet, timeout=PATIENCE, check=False
    )
    assert (traced.returncode, "cannot be protected" in traced.stderr, os.listdir(work)) == (2, True, ["model.bin"])


def test_a_program_may_not_leave_for_another_root(play, reads):
    run = play("sh", "-c", f"{reads} fill && unshare --user --map-root-user --mount true")
    assert (run.report["outcome"], "inside the container" in run.warnings) == ("unknown", True)


def test_a_dry_run_within_a_dry_run_is_guarded(play, launchcheck, work, reads):
    inner = [launchcheck.path, "run", "--dry", "--gpu", "T4", "--", "sh", "-c", f"rm work/model.bin; {reads} fill"]
    run = play(*inner)
    assert (run.report["exit_status"], os.listdir(work)) == (0, ["model.bin"]), run.stderr


def test_a_stopped_program_stays_stopped_until_it_is_continued(start, script):
    with start(*script("print(os.getpid(), flush=True); os.kill(os.getpid(), signal.SIGSTOP); print('on')")) as running:
        running.wait_for("\n")
        time.sleep(0.3)
        os.kill(int(running.text("stdout")), signal.SIGCONT)
        assert running.finish().stdout.endswith("on\n")


AUTOTUNES = """
import torch, triton, triton.language as tl
@triton.autotune([triton.Config({"B": 1}), triton.Config({"B": 1024})], key=["n"], cache_results=True)
@triton.jit
def fill(x, n, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    tl.store(x + i, 1.0, i < n)
x = torch.empty(1 << 24, device="cuda")
fill[lambda config: (x.numel() // config["B"],)](x, x.numel())
"""


def test_an_autotuners_timings_go_to_our_cache_and_its_code_to_its_own(play, tmp_path):
    (tmp_path / "job.py").write_text(AUTOTUNES)
    env = {"TRITON_CACHE_DIR": str(tmp_path / "triton"), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    assert play(FRAMEWORKS_PYTHON, "job.py", gpus=["H100"], env=env).status == 0
    found = [
        len(list(tmp_path.glob(files)))
        for files in ("triton/*/*.autotune.json", "triton/*/*.cubin", "cache/*/timings/*")
    ]
    assert found == [0, 2, 1]
