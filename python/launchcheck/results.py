"""The parts of reports. Each has the fields of its JSON object that scripts most need, and all of them in `data`."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from typing_extensions import Self


@dataclass(frozen=True)
class _Part:
    data: dict[str, Any] = field(repr=False, compare=False)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        values = {each.name: data.get(each.name.rstrip("_")) for each in fields(cls) if each.name != "data"}
        for name, kind in _LISTS.items():
            if name in values:
                values[name] = [kind.from_json(element) for element in data.get(name, [])]
        if values.get("location"):
            values["location"] = Location.from_json(data["location"])
        return cls(data, **values)


@dataclass(frozen=True)
class Location(_Part):
    file: str
    line: int | None


@dataclass(frozen=True)
class Fix(_Part):
    message: str
    change: dict[str, str]
    safe: bool
    command: str | None


@dataclass(frozen=True)
class Finding(_Part):
    rule: str
    severity: str
    message: str
    notes: list[str]
    fixes: list[Fix]


@dataclass(frozen=True)
class Verdict(_Part):
    """One launch on one GPU. `launches` is None where that cannot be told."""

    kernel: str | None
    symbol: str | None
    gpu: str
    arch: str
    grid: str | None
    block: str | None
    launches: bool | None
    runtime_error: int | None
    driver_error: int | None
    blocks_per_sm: int | None
    max_block: int | None
    count: int | None
    location: Location | None
    findings: list[Finding]


@dataclass(frozen=True)
class Package(_Part):
    """One package on one GPU. `status` is ok, jit, partial, fails or unknown."""

    name: str
    version: str
    gpu: str
    status: str
    summary: str
    findings: list[Finding]


@dataclass(frozen=True)
class ArchSupport(_Part):
    """`status` is native, jit, partial or none."""

    arch: str
    status: str
    oldest_driver: str | None


@dataclass(frozen=True)
class GpuSupport(ArchSupport):
    gpu: str
    supported: bool
    answer: str
    cures: list[str]


@dataclass(frozen=True)
class Cause(_Part):
    rule: str
    message: str
    certain: bool
    fixes: list[Fix]


@dataclass(frozen=True)
class Run(_Part):
    gpu: str | None  #: None in a live run
    outcome: str
    reason: str
    exit_status: int
    peak_memory: int | None

    def __str__(self) -> str:
        return (
            f"{self.outcome}: {self.reason}"
            if self.gpu is None
            else f"dry run as {self.gpu}: {self.outcome}: {self.reason}"
        )


@dataclass(frozen=True)
class Range(_Part):
    """Sizes with one outcome. Those in `tried` were run, and they include both ends."""

    from_: int
    to: int
    outcome: str
    reason: str | None
    tried: list[int]
    rule: str | None
    kernel: str | None
    location: Location | None
    findings: list[Finding]


@dataclass(frozen=True)
class Sweep(_Part):
    """The sizes on one GPU. `largest` ends the first range that passes."""

    gpu: str
    arch: str
    largest: int | None
    runs: int
    ranges: list[Range]


_LISTS: dict[str, type[_Part]] = {"fixes": Fix, "findings": Finding, "ranges": Range}
