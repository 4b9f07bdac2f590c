"""Each guest, linked into tests/double/storm.cpp under ASan with UBSan, and under TSan."""

import json
import os
from pathlib import Path

import pytest
from conftest import ROOT, tool
from doubles import SOURCES

pytest_plugins = ["doubles", "dry_runs"]

GUEST = ROOT / "src" / "guest"


@pytest.mark.parametrize("sanitizer", ["address,undefined", "thread"])
@pytest.mark.parametrize("guest", ["dry", "live"])
def test_threads_fork_dlopen_and_exit_handlers(
    launchcheck, nvcc, build_once, built, plugin, tmp_path, guest, sanitizer
):
    sources = [*(GUEST / "common").glob("*.cpp"), *(GUEST / "common" / os.uname().machine).glob("*.cpp")]
    for folder in ["dry", "device", "fronts"] if guest == "dry" else ["live"]:
        sources += (GUEST / folder).rglob("*.cpp")
    (tmp_path / "guest.cpp").write_text("".join(f'#include "{source}"\n' for source in sources))
    include = os.environ.get("LAUNCHCHECK_CUDA_INCLUDE", nvcc.path.resolve().parents[1] / "include")
    flags = ["-std=c++20", "-g1", f"-fsanitize={sanitizer}", "-fno-sanitize-recover=all", "-isystem", include]
    # A sanitizer calls dlsym before it is ready for instrumented code, so that one hook gets another name.
    renamed = ["-Ddlsym=hook_of_dlsym"] if guest == "live" else []
    folders = [f"-I{ROOT / 'src'}", f"-I{Path(launchcheck.path).parents[1] / 'generated'}"]
    tool("c++")(*flags, *folders, *renamed, "-c", "guest.cpp", cwd=tmp_path)
    if guest == "dry":
        kernels = build_once("storm_kernels.o", "-arch=sm_90", "-Dmain=unused", "-c", SOURCES / "checked.cu")
        runtime = next(Path(include).parent.glob("lib*/libcudart_static.a"))
        parts, options = ["-DDRY", kernels, runtime], ["--dry", "--gpu", "H200"]
    else:
        parts, options = ["-Wl,--no-as-needed", built / "libcuda.so.1", f"-Wl,-rpath={built}"], []
    tool("c++")(
        *flags, SOURCES / "storm.cpp", "guest.o", *parts, "-rdynamic", "-ldl", "-lcapstone", "-o", "storm", cwd=tmp_path
    )

    # TSan needs the addresses that older kernels hand out.
    command = ["env", "-u", "LD_PRELOAD", "setarch", "--addr-no-randomize", "./storm", plugin]
    result = launchcheck("run", *options, "--output", "report.json", "--", *command, cwd=tmp_path, status=1)
    report = json.loads((tmp_path / "report.json").read_text())
    # The driver's double lets a forked child launch; the emulated GPU refuses it, as a real one does.
    forked, counts = (1, (201, 100)) if guest == "dry" else (0, (241, 120))
    assert (result.stderr, ["was forked" in warning for warning in report["warnings"]]) == ("", [True] * forked)
    assert (report["exit_status"], report["launches"], report["failed_launches"]) == (0, *counts)
