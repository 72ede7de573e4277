"""A pytest plugin that selects tests and streams each result to the host."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Generator
from typing import Any

import fixsmith_report as report
import pytest

ONLY_FILES = report.ONLY_FILES

report.prefer_the_copy()


def case_id(config: Any, nodeid: str) -> str:
    """The node id with its file relative to the project, whatever pytest's root folder is."""
    file, separator, name = nodeid.partition("::")
    return (report.project_path(os.path.join(str(config.rootdir), file)) or file) + separator + name


def details(error: BaseException) -> dict[str, object]:
    # pytest wraps what goes wrong while it imports a file.
    while type(error).__name__ in ("CollectError", "ConftestImportFailure") and error.__context__:
        error = error.__context__
    if type(error).__name__ == "MultipleDoctestFailures":
        error = vars(error)["failures"][0]
    if type(error).__module__ == "doctest":
        found = vars(error)
        if "exc_info" in found:
            return report.details(found["exc_info"][1])
        example, got = found["example"], found["got"].strip()
        message = f"{example.source.strip()} gave {got or 'nothing'}, not {example.want.strip() or 'nothing'}"
        return {"message": message[:600]}
    return report.details(error)


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests() -> Generator[None, Any, None]:
    outcome = yield
    error = outcome.excinfo[1] if outcome.excinfo else None
    if error is not None and type(error).__name__ == "ConftestImportFailure":
        path = report.project_path(str(error.path)) or str(error.path)
        found = details(error)
        report.emit(event="begin", runner="pytest")
        report.emit(event="result", id=path, path=path, outcome="error", output=found["message"], **found)
        report.emit(event="end")


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_main(config: Any) -> Generator[None, Any, None]:
    options = vars(config.option)
    options.update(stepwise=False, stepwise_skip=False, stepwise_reset=False, usepdb=False)
    # In another order on each side, a test that depends on its neighbours could seem fixed or broken.
    for name, seed in (("randomly_seed", 1), ("random_order_seed", "default:1")):
        if str(options.get(name)).startswith("default"):
            options[name] = seed
    yield


@pytest.hookimpl(trylast=True)
def pytest_configure(config: Any) -> None:
    config.option.maxfail = 0
    config.option.continue_on_collection_errors = True
    config.option.tbstyle = "short"
    config.option.showlocals = False
    config.option.color = "no"
    if hasattr(config, "cache"):
        # pytest would make this folder with chmod, which the weakest sandbox denies.
        with contextlib.suppress(OSError):
            os.makedirs(os.path.join(str(config.rootdir), config.getini("cache_dir")), exist_ok=True)
    config.pluginmanager.register(Selection(config), "fixsmith-selection")
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Results(config), "fixsmith-results")


class Selection:
    """The part that works beside the tests, also in each xdist worker."""

    def __init__(self, config: Any) -> None:
        self.config = config
        self.watch = report.SpinWatch()
        self.impatient = False
        self.named: dict[str, list[str]] = {}

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> None:
        # A pytest that the tests themselves start must not report to the host.
        os.environ.pop(report.REQUEST_VARIABLE, None)
        os.environ.pop("PYTEST_ADDOPTS", None)
        if not self.config.option.pyargs:
            self._forgive_missing_tests()

    def _forgive_missing_tests(self) -> None:
        """pytest runs nothing if one named test is missing, so it gets files, and names are matched here."""
        places = {}
        whole = []
        for argument in self.config.args:
            file, separator, name = str(argument).partition("::")
            path = report.project_path(os.path.abspath(file)) or ""
            if os.path.exists(file) and not self._ignores(os.path.abspath(file)):
                places[file] = path
                if separator:
                    self.named.setdefault(path, []).append(path + separator + name)
                else:
                    whole.append(path)
        self.named = {p: n for p, n in self.named.items() if not any(report.covers(w, p) for w in whole)}
        self.config.args = list(places)

    def _ignores(self, candidate: str) -> bool | None:
        path = report.project_path(candidate)
        if path is None or not os.path.isfile(candidate) or path.endswith("__init__.py"):
            return None
        return None if report.is_wanted_file(path) else True

    if int(pytest.__version__.split(".")[0]) >= 7:

        def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
            return self._ignores(str(collection_path))

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        self.impatient = report.is_impatient(len(items))
        items[:] = [item for item in items if self._is_selected(case_id(self.config, item.nodeid))]

    def _is_selected(self, case: str) -> bool:
        names = self.named.get(case.partition("::")[0])
        named = names is None or (case + "::").startswith(
            tuple(n + end for n in names for end in ("::", "["))
        )
        return named and report.is_wanted(case)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self) -> Generator[None, Any, None]:
        if self.impatient:
            self.watch.start()
        yield
        if self.impatient:
            self.watch.stop()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
        result = (yield).get_result()
        if call.excinfo is not None:
            result.fixsmith = details(call.excinfo.value)

    def pytest_exception_interact(self, call: Any, report: Any) -> None:
        if report.when == "collect":
            report.fixsmith = details(call.excinfo.value)


class Results:
    """The part that sees every result."""

    def __init__(self, config: Any) -> None:
        self.config = config
        self.pending: dict[str, dict[str, Any]] = {}
        self.interrupted = False

    def pytest_sessionstart(self) -> None:
        report.emit(event="begin", runner="pytest")

    def _start(self, nodeid: str) -> None:
        case = case_id(self.config, nodeid)
        report.emit(event="start", id=case, path=case.partition("::")[0])

    def _finish(self, nodeid: str, **result: object) -> None:
        case = case_id(self.config, nodeid)
        report.emit(event="result", id=case, path=case.partition("::")[0], **result)

    def pytest_collectstart(self, collector: Any) -> None:
        if isinstance(collector, pytest.Module) and collector.nodeid.endswith(".py"):
            self._start(collector.nodeid)

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._finish(report.nodeid, outcome="error", **failure(report))
        elif report.skipped:
            self._finish(report.nodeid, outcome="skipped", message=skip_reason(report))
        elif report.nodeid.endswith(".py"):
            self._finish(report.nodeid, outcome="collected")

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._start(nodeid)

    def pytest_runtest_logreport(self, report: Any) -> None:
        result = self.pending.setdefault(report.nodeid, {"outcome": "skipped", "seconds": 0.0})
        result["seconds"] += report.duration
        if result["outcome"] in ("failed", "error"):
            return
        is_subtest = hasattr(report, "context")
        if report.failed:
            result.update(outcome="failed" if report.when == "call" else "error", **failure(report))
        elif report.skipped and not is_subtest:
            expected = hasattr(report, "wasxfail")
            result.update(outcome="xfailed" if expected else "skipped", message=skip_reason(report))
        elif report.passed and report.when == "call" and not is_subtest:
            result["outcome"] = "passed"

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self._finish(nodeid, **self.pending.pop(nodeid, {"outcome": "skipped"}))

    def pytest_keyboard_interrupt(self) -> None:
        # Also called for pytest.exit(), which can name any status.
        self.interrupted = True

    def pytest_sessionfinish(self, exitstatus: int) -> None:
        report.report_imports()
        if not self.interrupted and exitstatus not in (2, 3, 4):
            report.emit(event="end")


def failure(result: Any) -> dict[str, object]:
    text = result.longreprtext
    found = {"message": text.strip().rpartition("\n")[2][:600], **getattr(result, "fixsmith", {})}
    return {**found, "output": report.shorten(text)}


def skip_reason(result: Any) -> str:
    return str(result.longrepr[2])[:600] if isinstance(result.longrepr, tuple) else ""
