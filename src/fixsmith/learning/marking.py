"""Judges a patch for a task by tests that its author could not change, and scores the result."""

import ast
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from fixsmith.config.settings import UserSettings
from fixsmith.config.toml_files import load_toml
from fixsmith.contracts.bench import Task
from fixsmith.contracts.control import Deadline
from fixsmith.contracts.errors import BadInput, EnvironmentFailure
from fixsmith.contracts.testing import SuiteResult
from fixsmith.proof.dependencies.run import with_dependencies
from fixsmith.proof.static.change import Change, text_in
from fixsmith.proof.static.imports import check_imports
from fixsmith.proof.static.syntax import check_syntax
from fixsmith.proof.workbench import open_workbench
from fixsmith.repo.roles import is_source
from fixsmith.sandbox.snapshot import Snapshot

REFERENCE_TOKENS_PER_TEST = 2000
REFERENCE_SECONDS = 120
MARKING_SECONDS = 900
HIDDEN_TEST_SECONDS = 15


class Marks(NamedTuple):
    files: int
    syntax: int
    imports_resolved: bool
    passed: int
    total: int
    warnings: tuple[str, ...] = ()
    failures: tuple[str, ...] = ()
    """The output of the tests that failed."""


class Points(NamedTuple):
    files: float
    syntax: float
    tests: float
    rounds: float
    efficiency: float
    speed: float


def points(marks: Marks, rounds: int, max_rounds: int, tokens: int, seconds: float) -> Points:
    """A result that passes no test is neither efficient nor fast."""
    allowed_tokens = REFERENCE_TOKENS_PER_TEST * marks.passed
    return Points(
        files=15 * marks.files / 5,
        syntax=15 * marks.syntax / 4,
        tests=40 * marks.passed / marks.total,
        rounds=10 * max(0, 1 - rounds / max(1, max_rounds)),
        efficiency=10 * allowed_tokens / max(1, tokens, allowed_tokens),
        speed=10 * REFERENCE_SECONDS / max(seconds, REFERENCE_SECONDS) if marks.passed else 0,
    )


def open_task(task: Task, home: Path) -> Snapshot:
    return Snapshot.open(Path(task.root), home, task.snapshot)


def mark(task: Task, patch: str, home: Path, settings: UserSettings) -> Marks:
    base = open_task(task, home)
    patched = base.with_patch(patch) if patch else base
    counted = [
        p for p in base.changed(patched) if (p in task.files if task.kind == "build" else is_source(p))
    ]
    if not counted:
        return Marks(0, 0, False, 0, len(task.expected), ("The run wrote none of the task's files.",))
    solution = base.with_files({p: patched.read(p) if p in patched.paths() else None for p in counted})
    # A solution's pyproject.toml names its dependencies, but must not configure the runner.
    judged = solution.with_texts({**task.hidden, "pyproject.toml": None} if task.hidden else {})
    deadline = Deadline(MARKING_SECONDS)
    bench = open_workbench(base, settings, task.test, tests_from=judged)
    if task.hidden:
        bench.settings = bench.settings.model_copy(update={"test_seconds": HIDDEN_TEST_SECONDS})
    warnings = []
    try:
        bench = with_dependencies(bench, solution, home, deadline, lambda _: None)
    except (EnvironmentFailure, BadInput) as error:
        warnings.append(str(error))
    change = Change(bench, solution, deadline)
    unresolved = check_imports(change) or []
    warnings += [f"{problem.path}:{problem.line}: {problem.message}" for problem in unresolved]
    if task.kind == "build":
        parsed = [path for path in counted if _was_parsed(path, text_in(solution, path))]
        files, syntax = len(parsed), sum(_is_python(text_in(solution, p)) for p in parsed if p[-3:] == ".py")
        warnings += [f"{path} is missing, empty or unreadable." for path in task.files if path not in parsed]
    else:
        files, syntax = 5, 0 if check_syntax(change) else 4
    suite = bench.run(judged, deadline, total=MARKING_SECONDS / 2)
    passed, total = _tally(task, suite)
    failures = [case.output or case.message for case in suite.failing() if case.id not in task.excused]
    if suite.problem:
        warnings.append(suite.problem)
        failures.append(suite.output)
    return Marks(files, syntax, not unresolved, passed, total, tuple(warnings), tuple(failures))


def _tally(task: Task, suite: SuiteResult) -> tuple[int, int]:
    """A test that did not run has failed. One with parameters passes only if all its cases do."""
    expected = {*task.expected}
    results: dict[str, list[bool]] = defaultdict(list)
    for case in suite.cases.values():
        name = case.id if case.id in expected else case.id.partition("[")[0]
        if name in expected:
            results[name].append(case.outcome == "passed")
        elif case.failing and not task.hidden and case.id not in task.excused:
            results[case.id].append(False)
    return sum(map(all, results.values())), len(expected | results.keys())


def _was_parsed(path: str, text: str) -> bool:
    try:
        return bool(load_toml(text) if path.endswith(".toml") else text.strip())
    except ValueError:
        return False


def _is_python(text: str) -> bool:
    try:
        ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True
