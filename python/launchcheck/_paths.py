"""Where pip put launchcheck, which is a native program."""

import os
import sys
import sysconfig
from pathlib import Path


def _prefix() -> Path:
    if os.name == "nt":
        raise FileNotFoundError("the C++ headers and the CMake package come only with the wheels for Linux")
    # A wheel's data lies above the package in every scheme, --user and --target too. An editable install is apart.
    for folder in [*Path(__file__).absolute().parents, Path(sys.prefix)]:
        if (folder / "bin/launchcheck").is_file() and (folder / "libexec/launchcheck").is_dir():
            return folder
    raise FileNotFoundError(f"bin/launchcheck is not in a folder above {Path(__file__).parent}; install it again")


def _windows_program() -> Path:
    """Among the scripts of an environment, of --user, or of --target."""
    folders = [folder / name for folder in Path(__file__).absolute().parents for name in ("Scripts", "bin")]
    for folder in [*folders, Path(sysconfig.get_path("scripts"))]:
        if (folder / "launchcheck.exe").is_file():
            return folder / "launchcheck.exe"
    raise FileNotFoundError(f"launchcheck.exe is not in a folder above {Path(__file__).parent}; install it again")


def program() -> Path:
    """The program itself, or the one that LAUNCHCHECK_PROGRAM names."""
    if named := os.environ.get("LAUNCHCHECK_PROGRAM"):
        return Path(named)
    try:
        return _windows_program() if os.name == "nt" else _prefix() / "bin/launchcheck"
    except FileNotFoundError as error:
        raise FileNotFoundError(f"{error}, or set LAUNCHCHECK_PROGRAM to the program") from None


def cmake_dir() -> Path:
    """The value for launchcheck_DIR, or an entry for CMAKE_PREFIX_PATH."""
    return _prefix() / "share/cmake/launchcheck"


def include_dir() -> Path:
    """The folder that holds launchcheck/cuda.hpp and the other headers."""
    return _prefix() / "include"
