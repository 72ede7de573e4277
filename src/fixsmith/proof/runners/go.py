"""Selects tests for `go test`, and reads its events."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from fixsmith.contracts.testing import CaseResult, Frame, Outcome
from fixsmith.proof.runners.base import Report, Request, failure_text, file_of
from fixsmith.proof.runners.stream import Tail

_TEST_FUNCTION = re.compile(r"^func ((?:Test|Example|Fuzz)\w*)\(", re.MULTILINE)
_OUTCOMES: dict[str, Outcome] = {"pass": "passed", "fail": "failed", "skip": "skipped"}


def go_variables(request: Request) -> dict[str, str]:
    """What `inside/go.sh` reads, and what keeps Go offline."""
    variables = {"GOPROXY": "off", "GOTOOLCHAIN": "local", "GOCACHE": str(request.scratch / "build/go")}
    if stuck := _pattern(request.stuck):
        variables["FIXSMITH_GO_SKIP"] = stuck
    only = request.only or ()
    if only and all(".go::" in name for name in only):
        variables["FIXSMITH_GO_RUN"] = _pattern(only)
    paths = request.snapshot.paths()
    files = set(map(file_of, only))
    one_module = [path for path in paths if posixpath.basename(path) == "go.mod"] == ["go.mod"]
    if one_module and all(re.fullmatch(r"[\w./-]+\.go", file) for file in files):
        packages = {f"./{posixpath.dirname(file)}" for file in files if file in paths}
        variables |= {"FIXSMITH_GO_PACKAGES": " ".join(packages), "FIXSMITH_GO_MODULE": str(request.workdir)}
    return variables


def _pattern(ids: Iterable[str]) -> str:
    names = {match[1] for name in ids if (match := re.search(r"\.go::(\w+)", name))}
    return f"^({'|'.join(sorted(names))})$" if names else ""


class GoLog(Tail):
    def __init__(self, request: Request, report: Report) -> None:
        super().__init__(request.scratch / "go.log", report)
        self._snapshot = request.snapshot
        self._workdir = request.workdir
        self._output: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._failed: set[str] = set()
        self._files: dict[str, dict[str, str]] = {}

    def take(self, line: str) -> None:
        if not line.startswith("{"):
            # Before 1.24, Go has no event for a package that does not build.
            if match := re.match(r"FAIL\t(\S+) \[\w+ failed\]", line):
                self._end_package(match[1], "fail", line)
            return
        event = json.loads(line)
        action, test = event["Action"], event.get("Test", "")
        package = event.get("Package") or event.get("ImportPath", "")
        if action in ("output", "build-output"):
            self._output[package, test].append(event["Output"])
        elif test.startswith("Benchmark") and action != "fail":
            return  # One that works is begun, and never ended.
        elif test:
            self._step(package, test, action, event.get("Elapsed", 0.0))
        elif action in _OUTCOMES:
            build = self._output.get((event.get("FailedBuild", ""), ""), [])
            self._end_package(package, action, "".join(build or self._output[package, ""]))

    def _step(self, package: str, test: str, action: str, seconds: float) -> None:
        name, path = self._identify(package, test)
        if action in ("run", "cont"):
            self.report.start(name, path)
        elif action == "pause":
            self.report.running.pop(name, None)
        elif action in _OUTCOMES:
            output = "".join(self._output.pop((package, test), []))
            case = CaseResult(id=name, path=path, outcome=_OUTCOMES[action], seconds=seconds)
            if case.failing:
                self._failed.add(package)
                case = self._explained(case, output)
                if re.search(r"^panic: ", output, re.MULTILINE):
                    self.report.fatal[name] = case
            self.report.add(case)

    def _end_package(self, package: str, action: str, output: str) -> None:
        folder = self._folder(package)
        died_in_a_test = any(
            (posixpath.dirname(c.path) or ".") == folder for c in self.report.running.values()
        )
        if action == "skip" or package in self._failed or died_in_a_test:
            return
        if action == "pass":
            # With -cover, a package that has no tests passes instead of being skipped.
            if re.search(r"^(PASS$|\t\S+\t+coverage: )", output, re.MULTILINE):
                return
            output = "the test process ended early with exit status 0"
        self.report.add(self._explained(CaseResult(id=folder, path=folder, outcome="error"), output))

    def _explained(self, case: CaseResult, output: str) -> CaseResult:
        lines = [line for line in output.splitlines() if not re.match(r"\s*(===|---|#|$)", line)]
        places = re.findall(rf"^\t{re.escape(str(self._workdir))}/(\S+\.go):(\d+)", output, re.MULTILINE)
        frames = tuple(Frame(path=path, line=int(line), function="") for path, line in reversed(places))
        return case.model_copy(update={**failure_text("".join(lines[:1]), output), "frames": frames})

    def _identify(self, package: str, test: str) -> tuple[str, str]:
        folder = self._folder(package)
        if folder not in self._files:
            self._files[folder] = {
                name: path
                for path in self._snapshot.paths()
                if path.endswith("_test.go") and (posixpath.dirname(path) or ".") == folder
                for name in _TEST_FUNCTION.findall(self._snapshot.read(path).decode(errors="replace"))
            }
        function, _, subtest = test.partition("/")
        path = self._files[folder].get(function, folder)
        return f"{path}::{function}" + (f"[{subtest}]" if subtest else ""), path

    def _folder(self, package: str) -> str:
        for module, folder in self._modules:
            if f"{package}/".startswith(f"{module}/"):
                return posixpath.normpath(posixpath.join(folder, package[len(module) + 1 :]))
        return posixpath.normpath(package)

    @cached_property
    def _modules(self) -> list[tuple[str, str]]:
        """Each module's name and folder, inner modules first."""
        found = [
            (match[1].decode(errors="replace"), posixpath.dirname(path))
            for path in self._snapshot.paths()
            if posixpath.basename(path) == "go.mod"
            and (match := re.search(rb'(?m)^module\s+"?([^\s"]+)', self._snapshot.read(path)))
        ]
        return sorted(found, reverse=True)
