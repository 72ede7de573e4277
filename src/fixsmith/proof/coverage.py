"""What the tests ran on the unpatched source."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from fixsmith.contracts.repair import Problem
from fixsmith.contracts.testing import CaseResult, SuiteResult

Place = tuple[str, int]
Types = dict[str, set[str]]
"""Type names by access path: `xs`, its items `xs[]`, a mapping's keys `d{}`, `self.size`, `return`."""


@dataclass
class Trace:
    """One test, run alone."""

    lines: dict[str, set[int]]
    seconds: float
    """Processor time, tracing included."""
    hangs: bool = False
    spawns: bool = False
    """It started another process, which the trace could not follow."""
    stack: tuple[Place, ...] = ()
    """Where a hanging test was stopped, outermost first."""
    import_only: frozenset[Place] = frozenset()
    """The lines that ran only while a module was being imported."""

    def ran(self, path: str, first: int, last: int) -> bool:
        return not self.lines.get(path, set()).isdisjoint(range(first, last + 1))


@dataclass
class Coverage:
    failing: dict[str, Trace] = field(default_factory=dict)
    passing: dict[str, Trace] = field(default_factory=dict)
    """The passing tests nearest to the failing ones, as many as there was time for."""
    imported: set[Place] = field(default_factory=set)
    """The first line of each function that ran on import, and line 0 of each module."""
    types: dict[Place, Types] = field(default_factory=lambda: defaultdict(lambda: defaultdict(set)))
    """By the first line of each function."""

    def add(self, case: CaseResult, reported: dict[str, Any]) -> None:
        """Takes in what `inside/fixsmith_trace.py` reported for one test."""
        lines = {path: set(numbers) for path, numbers in reported["lines"].items()}
        on_import = ((path, line) for path, numbers in reported["on_import"].items() for line in numbers)
        import_only = frozenset((path, line) for path, line in on_import if line not in lines.get(path, ()))
        for path, line in import_only:
            lines.setdefault(path, set()).add(line)
        (self.failing if case.failing else self.passing)[case.id] = Trace(
            lines=lines,
            import_only=import_only,
            seconds=reported.get("seconds", 0.0),
            hangs=reported["outcome"] == "timeout",
            spawns=reported["spawns"],
            stack=tuple((path, line) for path, line in reported.get("stack", ())),
        )
        for path, line, types in reported["types"]:
            for name, kinds in types.items():
                self.types[path, line][name].update(kinds)


def file_of(case: CaseResult) -> str:
    return case.path or case.id.partition("::")[0]


def nearest_passing(problem: Problem, baseline: SuiteResult, files: int) -> list[CaseResult]:
    """The passing tests of the `files` test files nearest to the targets, nearest first."""
    position = {name: index for index, name in enumerate(baseline.cases)}
    targets = [position.get(case.id, 0) for case in problem.targets[:20]]
    homes = {file_of(case) for case in problem.targets}
    passing = [case for case in baseline.cases.values() if case.outcome == "passed"]
    ranked = sorted({file_of(case) for case in passing}, key=lambda path: (_distance(path, homes), path))
    rank = {path: 0 if path in homes else index + 1 for index, path in enumerate(ranked[:files])}

    def remoteness(case: CaseResult) -> tuple[int, int]:
        return rank[file_of(case)], min((abs(position[case.id] - at) for at in targets), default=0)

    return sorted((case for case in passing if file_of(case) in rank), key=remoteness)


def _distance(path: str, homes: Iterable[str]) -> int:
    def ancestry(name: str) -> set[PurePosixPath]:
        return {PurePosixPath(name), *PurePosixPath(name).parents}

    return min((len(ancestry(path) ^ ancestry(home)) for home in homes), default=0)
