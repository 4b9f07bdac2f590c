"""`pytest --launchcheck-gpu T4` runs the suite dry, and fails each test that makes a failing launch.

pytest starts itself again under `launchcheck run --dry`, once for each GPU. There, each test asks the guest for news.
"""

from __future__ import annotations

import ctypes
import os
import sys
import tempfile
from collections.abc import Generator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pytest

from ._commands import LaunchcheckError, run

#: Within the dry run, a folder for the files of pytest's that each GPU needs for itself.
_FOLDER = "LAUNCHCHECK_PYTEST_FOLDER"
#: Options of pytest and of its common plugins that name a report.
_REPORT_OPTIONS = ("log_file", "debug", "basetemp", "report_log", "htmlpath", "json_report_file", "allure_report_dir")
#: The property of a test that passed, though what it compared was never computed.
_UNCHECKED = ("launchcheck", "results not checked")
_COVERAGE_REPORTS = {"html": "htmlcov", "xml": "coverage.xml", "json": "coverage.json", "lcov": "coverage.lcov"}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("launchcheck")
    group.addoption(
        "--launchcheck-gpu", action="append", metavar="NAME", help="run the tests dry as this GPU; repeatable"
    )
    group.addoption("--launchcheck-driver", metavar="VERSION", help="the driver of those GPUs")
    group.addoption(
        "--launchcheck-allow-write", action="append", default=[], metavar="PATH", help="let tests change files there"
    )


def _reports_of(config: pytest.Config) -> list[str]:
    """The files that pytest itself writes, which the dry run must let through."""
    paths = [config.getoption(name, None) for name in _REPORT_OPTIONS]
    if config.pluginmanager.has_plugin("logging"):
        paths.append(config.getini("log_file"))
    if config.pluginmanager.has_plugin("cacheprovider"):
        paths.append(config.rootpath / os.path.expandvars(os.path.expanduser(config.getini("cache_dir"))))
    if config.getoption("cov_source", None):
        kinds = config.getoption("cov_report")
        paths += [".coverage", *(kinds[kind] or path for kind, path in _COVERAGE_REPORTS.items() if kind in kinds)]
    return [str(path) for path in paths if path]


def _merge_junit(folder: Path, destination: Path) -> None:
    """Each GPU's results become one suite of the report."""
    parts = sorted(folder.glob("*-junit/*.xml"), key=lambda path: path.stat().st_mtime_ns)
    merged = ElementTree.Element("testsuites")
    for part in parts:
        for suite in ElementTree.parse(part).iter("testsuite"):
            merged.append(suite)
            for case in suite.iter("testcase") if len(parts) > 1 else ():
                case.set("name", f"{case.get('name')} on {part.stem}")
    destination.parent.mkdir(parents=True, exist_ok=True)
    ElementTree.ElementTree(merged).write(destination, "utf-8", xml_declaration=True)


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    gpus = config.getoption("launchcheck_gpu")
    runs_no_test = any(config.getoption(name, False) for name in ("help", "version", "collectonly", "showfixtures"))
    if not gpus or runs_no_test or _FOLDER in os.environ:
        return None
    started = config.invocation_params
    with tempfile.TemporaryDirectory() as folder:
        try:
            report = run(
                [sys.executable, "-m", "pytest", *started.args],
                dry=True,
                gpu=gpus,
                driver=config.getoption("launchcheck_driver"),
                allow_write=[folder, *_reports_of(config), *config.getoption("launchcheck_allow_write")],
                capture=False,
                cwd=started.dir,
                env={**os.environ, _FOLDER: folder},
            )
        except LaunchcheckError:
            return pytest.ExitCode.USAGE_ERROR
        except FileNotFoundError as error:
            raise pytest.UsageError(str(error)) from None
        if junit := config.getoption("xmlpath", None):
            _merge_junit(Path(folder), started.dir / os.path.expandvars(os.path.expanduser(junit)))
    for warning in report.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    for each in report.runs:
        print(f"launchcheck: {each}", file=sys.stderr)
    return report.status


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "launch_may_fail: with --launchcheck-gpu, this test's launches may fail")
    if not config.getoption("launchcheck_gpu") or _FOLDER not in os.environ:
        return
    config.pluginmanager.register(_Watcher())
    own_name = os.path.join(os.environ[_FOLDER], str(os.getpid()))
    config.option.basetemp = config.option.basetemp or f"{own_name}-tmp"
    if config.getoption("xmlpath", None):
        config.option.xmlpath = os.path.join(
            f"{own_name}-junit", os.environ["LAUNCHCHECK_GPU"].replace("/", " ") + ".xml"
        )


class _Watcher:
    def __init__(self) -> None:
        guest = ctypes.CDLL(None)
        self._ask = guest.launchcheck_new_failures
        self._ask.restype = ctypes.c_char_p
        self._reads = guest.launchcheck_uncomputed_reads
        self._reads.restype = ctypes.c_uint64
        self._reads_seen = self._reads()
        #: The modules, fixtures and tests that have read a value which was not computed.
        self._readers: set[object] = set()

    def _new_failures(self) -> str:
        reports = self._ask()
        return "launchcheck cannot be reached" if reports is None else str(reports.decode(errors="replace"))

    def _blame_reads_on(self, reader: object) -> None:
        before, self._reads_seen = self._reads_seen, self._reads()
        if self._reads_seen != before:
            self._readers.add(reader)

    def _was_reached(self, item: pytest.Item) -> bool:
        return not self._readers.isdisjoint([*item.listchain(), *getattr(item, "fixturenames", ())])

    def pytest_report_header(self) -> str:
        return f"launchcheck: a dry run as {os.environ['LAUNCHCHECK_GPU']}; kernels do not run"

    def pytest_runtest_logstart(self) -> None:
        if budget := sys.modules.get("_launchcheck_pytorch.budget"):
            budget.renew()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        report = (yield).get_result()
        self._blame_reads_on(collector)
        if failures := self._new_failures():
            report.outcome, report.longrepr = "failed", failures

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: pytest.FixtureRequest) -> Generator[None, Any, None]:
        yield
        # A wider fixture is set up once, and hands its values to later tests too.
        self._blame_reads_on(request.node if fixturedef.scope == "function" else fixturedef.argname)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        report = (yield).get_result()
        self._blame_reads_on(item)
        failures = self._new_failures()
        if failures and not item.get_closest_marker("launch_may_fail"):
            if not hasattr(report, "wasxfail") or report.passed:
                report.__dict__.pop("wasxfail", None)
                report.outcome, report.longrepr = "failed", failures
        elif report.failed and call.excinfo and call.excinfo.errisinstance(AssertionError) and self._was_reached(item):
            report.outcome, report.wasxfail = "skipped", "its launches fit, and it read a value that was not computed"
        elif report.passed and call.when == "call" and self._was_reached(item):
            # A report's properties also arrive from the workers of pytest-xdist.
            report.user_properties.append(_UNCHECKED)
            item.user_properties.append(_UNCHECKED)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        passed = terminalreporter.stats.get("passed", ())
        if unchecked := [each.nodeid for each in passed if _UNCHECKED in map(tuple, each.user_properties)]:
            terminalreporter.section("results not checked", yellow=True)
            terminalreporter.line("The launches of these tests fit, but they passed on values that were not computed:")
            shown = unchecked if terminalreporter.verbosity > 0 else unchecked[:10]
            for name in shown:
                terminalreporter.line(f"  {name}")
            if len(shown) < len(unchecked):
                terminalreporter.line(f"  and {len(unchecked) - len(shown)} more; -v lists them")
