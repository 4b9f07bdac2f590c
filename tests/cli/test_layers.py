"""The build keeps the layers of src/layers.txt."""

import shutil

import pytest
from conftest import ROOT, tool
from package.installed import finished


def test_the_build_fails_on_an_include_from_above(tmp_path):
    for name in ("cmake", "data", "docs", "include", "src"):
        shutil.copytree(ROOT / name, tmp_path / name)
    for name in ("CMakeLists.txt", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    tool("cmake")("-S", tmp_path, "-B", tmp_path / "build")
    tool("cmake")("--build", tmp_path / "build", "--target", "launchcheck_layers")
    with open(tmp_path / "src" / "base" / "csv.cpp", "a") as source:
        source.write('#include "read/input.hpp"\n')
    result = finished("cmake", "--build", tmp_path / "build", "--target", "launchcheck_base")
    assert result.returncode != 0
    assert "src/base/csv.cpp: includes read/input.hpp, but base/ may not use read/" in result.stderr + result.stdout


@pytest.mark.parametrize(
    ("file", "line", "complaint"),
    [
        ("model/rules/a.cpp", "#  include <cli/command.hpp>", "model/ may not use cli/"),
        ("report/a.hpp", '#include "./cli/command.hpp"', "report/ may not use cli/"),
        ("protocol/a.hpp", '#include "base/text.hpp"', "protocol/ may not use base/"),
        ("guest/dry/a.cpp", '#include "report/run.hpp"', "guest/dry/ may not use report/"),
        ("guest/device/a.cpp", '#include "guest/common/channel.hpp"', "guest/device/ may not use guest/common/"),
        ("guest/fronts/driver/a.cpp", '#include "guest/fronts/runtime/a.hpp"', "may not use guest/fronts/runtime/"),
        ("base/a.cpp", '#include "base/../read/input.hpp"', "by its path from src/"),
        ("shortcut/a.cpp", "", "shortcut/ has no row"),
    ],
)
def test_each_way_round_the_layers_is_named(tmp_path, file, line, complaint):
    shutil.copy(ROOT / "src" / "layers.txt", tmp_path)
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(f'#include <sys/stat.h>\n#include "schema/dim3.hpp"\n{line}\n')
    result = finished("cmake", f"-DSOURCE={tmp_path}", "-P", ROOT / "cmake" / "check_layers.cmake")
    assert result.returncode != 0
    (fault,) = (each for each in result.stderr.splitlines() if f"src/{file}" in each)
    assert complaint in fault
