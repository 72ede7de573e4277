"""Picks the failing tests that a report is about."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import PurePosixPath

from fixsmith.contracts.testing import CaseResult
from fixsmith.proof.tamper.definitions import Definition, definition_of, read_definitions
from fixsmith.repo.roles import is_source
from fixsmith.repo.syntax import language_of
from fixsmith.sandbox.snapshot import Snapshot

MAX_MODULES = 30
SHORT_REPORT_TERMS = 12
HEADLINE_SHARE = 0.34
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_VALUE = re.compile(r"""(?<!\w)('[^']{0,200}'|"[^"]{0,200}")""")
_ABOUT_THE_SUITE = re.compile(
    r"\b(failing|failed|broken|red) (unit )?tests?\b|\b(tests?|suite|pytest|CI) (\w+ )?(fail|pass|green|red)",
    re.I,
)
_COMMON = frozenset(
    """
    a about after all an and any are as assert assertion at be because before bug but by call can class code
    def did do does else equal error expect fail false fix for from function get give has have how i if import
    in instead is issue it its me my no none not of on or please py pytest raise result return self should so
    some src test than that the then there this to true use value was we what when which while why will with
    work wrong you
    """.split()  # noqa: SIM905
)


def terms(text: str) -> set[str]:
    """The stems of the telling words in prose or code."""
    words = {word.lower() for word in _WORD.findall(text)}
    stems = {re.sub(r"(?<=...)(ing|ed|es|e|s)$", "", word) for word in words - _COMMON if len(word) > 1}
    return stems - _COMMON


def related_tests(
    report: str, failing: Sequence[CaseResult], source: Snapshot, command: str = ""
) -> list[CaseResult]:
    """Those that the report or the caller's command names, else those with the report's subject and words."""
    named = [case for case in failing if _names(report, case)] or [c for c in failing if _names(command, c)]
    if named or not failing:
        return named
    wanted, project = terms(report), _Project(source)
    tests = {case.id: project.test(case) for case in failing}
    shared = {name: _shared(test, report, wanted, project) for name, test in tests.items()}
    sharers = Counter(term for found in shared.values() for term in found)
    scores = {name: sum(1 / sharers[term] for term in found) for name, found in shared.items()}
    quoted = {case.id for case in failing if _quotes(report, case)}
    if not (best := max(scores.values())) and not quoted:
        is_request = _ABOUT_THE_SUITE.search(report.partition("\n")[0])
        return list(failing) if is_request or not wanted else []
    chosen = quoted | {name for name, score in scores.items() if score > best / 2}
    # Tests that call the same functions and mention anything in the report are about the same bug,
    # and so are those that call only what the report's own example calls.
    subjects = {tests[name].calls for name in chosen if tests[name].calls}
    called = set(re.findall(r"(\w{1,100})\(", report)) & set().union(*subjects)
    chosen |= {
        name
        for name, test in tests.items()
        if (test.calls in subjects and terms(test.words) & wanted) or (test.calls and test.calls <= called)
    }
    return [case for case in failing if case.id in chosen]


@dataclass(frozen=True)
class _Test:
    case: CaseResult
    calls: frozenset[str]
    """The functions that it calls, or that its traceback names."""
    words: str


class _Project:
    def __init__(self, source: Snapshot) -> None:
        self._source = source
        self._definitions = cache(
            lambda path: read_definitions(source, path) if path in source.paths() else []
        )
        self._modules = cache(self._imported)
        self._terms = cache(terms)

    def test(self, case: CaseResult) -> _Test:
        own = definition_of(case, self._definitions(case.path))
        traced = frozenset(frame.function for frame in case.frames if is_source(frame.path))
        return _Test(case, traced | (own.subjects if own else set()), " ".join(own.tokens) if own else "")

    def is_about_other_code(self, test: _Test, wanted: set[str]) -> bool:
        """Whether the report fits a function beside the tested ones better than any that is reached."""
        paths = {*self._modules(test.case.path), *(frame.path for frame in test.case.frames)}
        functions = [each for path in filter(is_source, paths) for each in self._definitions(path)]
        reached = self._reached(test.calls, functions)
        if not reached & {each.name for each in functions}:
            return False

        def match(name: str) -> float:
            return _share(self._terms(name), wanted)

        best = max(match(each.name) for each in functions)
        return best >= 0.5 and max(map(match, reached)) < best

    def _imported(self, path: str) -> list[str]:
        """The source files whose names a test file mentions."""
        source = self._source
        text = source.read(path).decode(errors="replace") if path in source.paths() else ""
        words = set(re.findall(r"[\w-]+", f"{text} {path.replace('_', ' ')}"))
        named = (p for p in source.paths() if PurePosixPath(p.removesuffix("/__init__.py")).stem in words)
        modules = [p for p in named if is_source(p) and language_of(p)]
        return modules if len(modules) <= MAX_MODULES else []

    @staticmethod
    def _reached(calls: frozenset[str], functions: list[Definition]) -> set[str]:
        reached, news = set[str](), set(calls)
        while news:
            reached |= news
            called = (each for each in functions if news & {each.name, *each.scope})
            news = {name for each in called for name in (each.name, *each.subjects)} - reached
        return reached


def _shared(test: _Test, report: str, wanted: set[str], project: _Project) -> set[str]:
    """The report's terms that the test shares; none if they are too few to go by."""
    case = test.case
    title = terms(case.id.partition("[")[0].partition("::")[2] or case.id)
    subject = title | terms(" ".join(test.calls))
    places = " ".join([case.path, *(frame.path for frame in case.frames)])
    others = terms(f"{test.words} {case.message}")
    modules = terms(" ".join(re.findall(r"[\w-]{1,100}(?=\.[a-z]{1,4}\b)", report))) & terms(places)
    shared = (subject | others | terms(places)) & wanted
    if len(wanted) <= SHORT_REPORT_TERMS:
        fits = bool(subject & wanted or modules) or len(others & wanted) > 1 or shared == wanted
    else:
        # A long report shares a word or two with almost any test.
        headline = terms(re.split(r"\n|(?<=\w\w)\. ", report, maxsplit=1)[0])
        fits = max(_share(title, wanted), _share(subject, wanted)) >= 0.5
        fits |= _share(headline, shared) >= HEADLINE_SHARE
    if not fits or (len(title & wanted) < 2 and project.is_about_other_code(test, wanted)):
        return set()
    return shared


def _share(part: set[str], found: set[str]) -> float:
    return len(part & found) / max(1, len(part))


def _quotes(report: str, case: CaseResult) -> bool:
    """Whether the report holds the error that the project raised in this test, perhaps with other values."""
    error = _wording(case.message.partition("\n")[0])
    raised_by_source = bool(case.frames) and is_source(case.frames[-1].path)
    is_telling = raised_by_source and len(error.split()) > 3
    return is_telling and any(error in _wording(line) for line in report.splitlines())


def _wording(line: str) -> str:
    return " ".join(_WORD.findall(_VALUE.sub(" ", line)))


def _names(text: str, case: CaseResult) -> bool:
    name = re.escape(case.id.partition("[")[0].rpartition("::")[2])
    return bool(re.search(rf"(?<!\w){name}(?!\w)", text))
