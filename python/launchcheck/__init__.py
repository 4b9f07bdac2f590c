"""Will this CUDA kernel launch on that GPU? Each function runs the command of its name, and returns its report."""

from ._commands import LaunchcheckError, check, compat, doctor, explain, run
from ._paths import cmake_dir, include_dir, program
from ._sweep import sweep
from .reports import CheckReport, CompatReport, DoctorReport, Explanation, RunReport, SweepReport

__all__ = [
    "CheckReport",
    "CompatReport",
    "DoctorReport",
    "Explanation",
    "LaunchcheckError",
    "RunReport",
    "SweepReport",
    "check",
    "cmake_dir",
    "compat",
    "doctor",
    "explain",
    "include_dir",
    "program",
    "run",
    "sweep",
]
