"""Ranks the lines that may hold the fault."""

import ast
import math
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath

from fixsmith.contracts.errors import BadInput
from fixsmith.contracts.repair import Suspect
from fixsmith.proof.coverage import Coverage, Place, file_of
from fixsmith.proof.judge import Judge
from fixsmith.proof.line_edit import Function, SourceFile, first_line, last_line
from fixsmith.repo.roles import is_source

MAX_SUSPECTS = 400
MAX_FILES = 12
INNERMOST_FRAME = 1.5
OUTER_FRAME = 1.2
NAMED = 1.25
"""For a function that the report or a failing test's name mentions, and a file named like the test's."""
DEFINITION = 0.7
"""For a constant or a default value, against the best line that uses it."""
IMPORT_ONLY = 0.1
"""A test that is the first to import a module runs all of it, whatever the bug."""


def rank_suspects(judge: Judge) -> list[Suspect]:
    """Most suspect first."""
    scores = _spectrum(judge.coverage())
    frames = _frames(judge)
    for place in _import_only(judge.coverage()) - frames.keys():
        scores[place] *= IMPORT_ONLY
    for place, boost in frames.items():
        scores[place] = scores.get(place, 0.3) * boost
    problem = judge.problem
    subjects = {_subject(file_of(case)) for case in problem.targets}
    namesakes = {path for path in {path for path, _ in scores} if _subject(path) in subjects}
    scores = {place: score * (NAMED if place[0] in namesakes else 1) for place, score in scores.items()}
    best_first = sorted(scores, key=lambda place: (-scores[place], place))
    names = (case.id.rpartition("::")[2].removeprefix("test_") for case in problem.targets)
    words = set(re.findall(r"\w+", " ".join([problem.report, *names])))
    # As in test_Parser_read_line.
    words |= {case.id.partition("[")[0].rpartition("::")[2].split("_", 2)[-1] for case in problem.targets}
    ranked: dict[Place, float] = {}
    for path in list(dict.fromkeys(path for path, _ in best_first))[:MAX_FILES]:
        try:
            source = judge.source(path)
        except (SyntaxError, BadInput):
            continue
        ran = {line: score for (name, line), score in scores.items() if name == path}
        for line, score in _widen(source, ran if judge.coverage().failing else _functions(source, ran)):
            function = source.function_at(line)
            boost = NAMED if function and function.name in words else 1
            ranked[path, line] = max(ranked.get((path, line), 0), score * boost)
    top = sorted(ranked, key=lambda place: (-ranked[place], place))[:MAX_SUSPECTS]
    return [Suspect(path=path, line=line, score=ranked[path, line] / ranked[top[0]]) for path, line in top]


def _subject(path: str) -> str:
    return PurePosixPath(path).stem.removeprefix("test_").removesuffix("_test").lstrip("_")


def _spectrum(coverage: Coverage) -> dict[Place, float]:
    """Ochiai's measure, lowered for lines that some failing test missed: one edit must fix them all."""
    failing, passing = (
        Counter(
            (path, line) for trace in traces.values() for path, lines in trace.lines.items() for line in lines
        )
        for traces in (coverage.failing, coverage.passing)
    )
    total = len(coverage.failing)
    return {
        place: count / math.sqrt(total * (count + passing[place])) * (1 if count == total else 0.5)
        for place, count in failing.items()
        if place[1]
    }


def _import_only(coverage: Coverage) -> set[Place]:
    traces = coverage.failing.values()
    return {
        (path, line)
        for path, line in set().union(*(trace.import_only for trace in traces))
        if line and all((path, line) in t.import_only or line not in t.lines.get(path, ()) for t in traces)
    }


def _frames(judge: Judge) -> dict[Place, float]:
    boosts: dict[Place, float] = {}
    paths = judge.workbench.base.paths()
    for case in judge.problem.targets:
        trace = judge.coverage().failing.get(case.id)
        places = [(frame.path, frame.line) for frame in case.frames] or (trace.stack if trace else ())
        own = [place for place in places if place[0] in paths and is_source(place[0])]
        for place in own:
            # A hang is cut at an arbitrary line.
            innermost = place == own[-1] and case.outcome != "timeout"
            boosts[place] = max(boosts.get(place, 1), INNERMOST_FRAME if innermost else OUTER_FRAME)
    return boosts


def _functions(source: SourceFile, frames: dict[int, float]) -> dict[int, float]:
    """Without coverage, the whole of each function in a traceback is suspect."""
    scores: dict[int, float] = {}
    for line, score in sorted(frames.items(), key=lambda item: item[1]):
        if function := source.function_at(line):
            scores |= {n.lineno: score / 2 for n in ast.walk(function) if isinstance(n, ast.stmt)}
    return scores | frames


def _widen(source: SourceFile, ran: dict[int, float]) -> Iterator[tuple[int, float]]:
    """Adds what tracing cannot see: the rest of each statement, and the definitions that it relies on."""
    uses: dict[str, float] = {}
    for line, score in ran.items():
        around = source.statements_at(line)
        if not around or isinstance(around[-1], Function | ast.ClassDef):
            continue
        yield line, score
        for node in _own_expressions(around[-1]):
            if node.lineno not in ran:
                yield node.lineno, score
            if isinstance(node, ast.Name | ast.Attribute):
                name = node.id if isinstance(node, ast.Name) else node.attr
                uses[name] = max(uses.get(name, 0), score)
        if function := source.function_at(line):
            for default in filter(None, [*function.args.defaults, *function.args.kw_defaults]):
                yield default.lineno, score * DEFINITION
            if function.decorator_list:
                yield first_line(function), score * DEFINITION / 2
    classes = [node for node in source.tree.body if isinstance(node, ast.ClassDef)]
    for statement in [*source.tree.body, *(member for node in classes for member in node.body)]:
        match statement:
            case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(ast.Name(name), value=ast.expr()):
                lines = range(statement.lineno, last_line(statement) + 1)
                if name in uses:
                    yield from ((line, uses[name] * DEFINITION / len(lines) ** 0.25) for line in lines)


def _own_expressions(statement: ast.stmt) -> Iterator[ast.expr]:
    for child in ast.iter_child_nodes(statement):
        if isinstance(child, ast.expr | ast.withitem):
            yield from (node for node in ast.walk(child) if isinstance(node, ast.expr))
