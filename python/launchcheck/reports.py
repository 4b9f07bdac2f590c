"""What the commands return. A report prints as a table, in a terminal and in a notebook, and is true if it passes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from html import escape
from typing import Any

from .results import ArchSupport, Cause, Finding, Fix, GpuSupport, Package, Run, Sweep, Verdict

Row = Sequence[object]


def _cure(fixes: list[Fix]) -> str:
    return (fixes[0].command or fixes[0].message) if fixes else ""


def _first_finding(findings: list[Finding]) -> Row:
    return (f"{findings[0].rule}: {findings[0].message}", _cure(findings[0].fixes)) if findings else ("", "")


class Report(ABC):
    def __init__(self, data: dict[str, Any], status: int) -> None:
        self.data = data  #: the whole JSON document
        self.status = status  #: the command's exit status
        self.warnings: list[str] = data.get("warnings", [])

    @property
    def ok(self) -> bool:
        return self.status == 0

    def __bool__(self) -> bool:
        return self.ok

    @abstractmethod
    def _table(self) -> list[Row]:
        """The headings, then the rows."""

    def _cells(self) -> list[list[str]]:
        def printable(cell: object) -> str:
            text = "" if cell is None else str(cell)
            return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)

        return [list(map(printable, row)) for row in self._table()]

    def _remarks(self) -> list[str]:
        return [f"note: {note}" for note in self.data.get("notes", [])] + [f"warning: {each}" for each in self.warnings]

    def __repr__(self) -> str:
        rows = self._cells()
        widths = [max(len(row[i]) for row in rows) for i in range(len(rows[0]))]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join(lines + [repr(remark)[1:-1] for remark in self._remarks()])

    def _repr_html_(self) -> str:
        def line(tag: str, row: list[str]) -> str:
            return "<tr>" + "".join(f'<{tag} style="text-align: left">{escape(cell)}</{tag}>' for cell in row) + "</tr>"

        headings, *rows = self._cells()
        body = "".join(line("td", row) for row in rows)
        remarks = "".join(f"<p>{escape(remark)}</p>" for remark in self._remarks())
        return f"<table><thead>{line('th', headings)}</thead><tbody>{body}</tbody></table>{remarks}"


class CheckReport(Report):
    # A library has 100,000 verdicts, and most scripts look only at the failures.
    @cached_property
    def verdicts(self) -> list[Verdict]:
        return [Verdict.from_json(each) for each in self.data["verdicts"]]

    @cached_property
    def failures(self) -> list[Verdict]:
        return [Verdict.from_json(each) for each in self.data["verdicts"] if each.get("launches") is False]

    def _table(self) -> list[Row]:
        words = {False: "fails", None: "unknown", True: "fits"}
        rows: list[Row] = [("kernel", "GPU", "grid", "block", "outcome", "finding", "cure")]
        for each in sorted(self.verdicts, key=lambda verdict: list(words).index(verdict.launches)):
            kernel = each.kernel if len(each.kernel or "") <= 80 else f"{each.kernel:.77}..."
            rows.append((kernel, each.gpu, each.grid, each.block, words[each.launches], *_first_finding(each.findings)))
        return rows


class RunReport(CheckReport):
    """`status` is the program's own where that is not 0. `stdout` and `stderr` are None unless they were captured."""

    def __init__(self, data: dict[str, Any], status: int, stdout: str | None, stderr: str | None) -> None:
        super().__init__(data, status)
        self.stdout = stdout
        self.stderr = stderr
        self.outcome: str = data["outcome"]  #: "passes", "fails" or "unknown"; the worst of the runs
        self.runs = [Run.from_json(each) for each in data["runs"]]

    def _remarks(self) -> list[str]:
        return [*super()._remarks(), *map(str, self.runs)]


class SweepReport(Report):
    def __init__(self, data: dict[str, Any], status: int) -> None:
        super().__init__(data, status)
        self.results = [Sweep.from_json(each) for each in data["results"]]  #: one for each GPU
        self.failures = [sizes for each in self.results for sizes in each.ranges if sizes.outcome == "fails"]

    def _table(self) -> list[Row]:
        rows: list[Row] = [("GPU", "from", "to", "outcome", "where", "why", "cure")]
        for each in self.results:
            for sizes in each.ranges:
                place = sizes.location and f"{sizes.location.file}:{sizes.location.line or '?'}"
                why = _first_finding(sizes.findings) if sizes.findings else (sizes.reason, "")
                rows.append((each.gpu, sizes.from_, sizes.to, sizes.outcome, place, *why))
        return rows


class DoctorReport(Report):
    def __init__(self, data: dict[str, Any], status: int) -> None:
        super().__init__(data, status)
        self.packages = [Package.from_json(each) for each in data["packages"]]

    def _table(self) -> list[Row]:
        rows: list[Row] = [("package", "version", "GPU", "status", "why", "cure")]
        for each in self.packages:
            rows.append(
                (each.name, each.version, each.gpu, each.status, each.summary, _first_finding(each.findings)[1])
            )
        return rows


class CompatReport(Report):
    def __init__(self, data: dict[str, Any], status: int) -> None:
        super().__init__(data, status)
        self.support = [ArchSupport.from_json(each) for each in data["support"]]
        self.gpus = [GpuSupport.from_json(each) for each in data["gpus"]]

    def _table(self) -> list[Row]:
        if self.gpus:
            return [
                ("GPU", "answer", "cure"),
                *((each.gpu, each.answer, "".join(each.cures[:1])) for each in self.gpus),
            ]
        return [
            ("arch", "support", "from driver"),
            *((each.arch, each.status, each.oldest_driver) for each in self.support),
        ]


class Explanation(Report):
    def __init__(self, data: dict[str, Any], status: int) -> None:
        super().__init__(data, status)
        self.causes = [Cause.from_json(each) for each in data.get("causes", [])]

    def _table(self) -> list[Row]:
        rows = ((each.rule, "yes" if each.certain else "no", each.message, _cure(each.fixes)) for each in self.causes)
        return [("cause", "certain", "why", "cure"), *rows]
