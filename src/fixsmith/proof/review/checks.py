"""The proof's own checks, as findings: static checks, and the tamper and gaming rules that run no test."""

import re
from collections.abc import Iterator, Sequence

from fixsmith.contracts.proof import Objection, Proof
from fixsmith.contracts.review import Finding, Severity
from fixsmith.contracts.static import StaticCheck
from fixsmith.contracts.testing import SuiteResult
from fixsmith.proof.affected import affected_tests
from fixsmith.proof.compare import Comparison
from fixsmith.proof.evidence import Evidence
from fixsmith.proof.gaming.detect import find_gaming
from fixsmith.proof.static.change import MAX_FILE_BYTES, files_in, text_in
from fixsmith.proof.tamper.changes import TestChanges
from fixsmith.proof.tamper.rules import tamper_objections
from fixsmith.proof.tamper.runner import steers_the_runner
from fixsmith.proof.transplant import is_runner_change, test_side
from fixsmith.repo.roles import is_test_file
from fixsmith.sandbox.snapshot import Snapshot

_CONVENTION_CHECKS = ("patterns", "ruff", "eslint")
_FEW_TEST_FILES = 8
_GAMING = re.compile(r"(.+?):(\d+) (.*)", re.DOTALL)


def static_findings(checks: Sequence[StaticCheck]) -> Iterator[Finding]:
    for check in checks:
        if check.problem:
            yield Finding(
                severity="high",
                summary=f"{check.name} has to run, and could not: {check.problem}",
                fix=f"Make {check.name} run in the project's environment.",
                rule=check.name,
            )
        for error in check.errors:
            yield Finding(
                severity="high",
                category="convention" if check.name in _CONVENTION_CHECKS else "quality",
                file=error.path,
                line=error.line or None,
                summary=error.message,
                fix=f"Change the line so that the {check.name} check no longer reports: {error.message}",
                rule=check.name,
            )


def proof_findings(proof: Proof) -> Iterator[Finding]:
    if proof.verdict == "rejected":
        fix = "Change the patch until its proof no longer rejects it."
        yield Finding(severity="high", summary=" ".join(proof.reasons), fix=fix, rule="proof")


def test_findings(base: Snapshot, patched: Snapshot, command: str) -> Iterator[Finding]:
    """`command` runs the project's tests, and tells which files steer them."""
    changes = TestChanges(base, patched, test_side(base, patched, command))
    runner_changes = [path for path in changes.paths if is_runner_change(path, command)]
    no_run, nothing = SuiteResult(cases={}, seconds=0), Comparison({}, {})
    for objection in tamper_objections(
        Evidence(changes, runner_changes, no_run, no_run, nothing, nothing, nothing), command
    ):
        file, line = _place(objection, changes)
        yield Finding(
            severity=_severity(objection),
            file=file,
            line=line,
            summary=objection.reason,
            fix="Restore what the tests checked and how they ran, and change the source instead.",
            rule="tampering",
        )
    for path in runner_changes:
        if any(map(is_test_file, base.paths())) and steers_the_runner(changes, [path]):
            yield Finding(
                severity="low",
                file=path,
                summary="The patch changes how the tests are run.",
                fix="Run `fixsmith verify`, which shows whether any test is lost.",
                rule="test-runner",
            )
    yield from _gaming(changes)


def oversized_findings(base: Snapshot, patched: Snapshot) -> Iterator[Finding]:
    for path in files_in(patched, base.changed(patched)):
        if len(data := patched.read(path)) > MAX_FILE_BYTES and b"\0" not in data[:8000]:
            summary = f"The file is over {MAX_FILE_BYTES // 2**20} MB, so it was not reviewed."
            yield Finding(
                severity="low", file=path, summary=summary, fix="Read it yourself.", rule="too-large"
            )


def _gaming(changes: TestChanges) -> Iterator[Finding]:
    base, patched = changes.base, changes.patched
    sources = [path for path in base.changed(patched) if path not in changes.paths or path.endswith(".rs")]
    tests = list(filter(is_test_file, patched.paths()))
    near = tests if len(tests) <= _FEW_TEST_FILES else affected_tests(sources, patched.paths())
    texts = {path: text_in(patched, path) for path in files_in(patched, [*near, *changes.paths])}
    # With no tests there is nothing to game.
    for objection in find_gaming(base, patched, sources, texts) if tests or texts else ():
        if match := _GAMING.fullmatch(objection.reason):
            yield Finding(
                severity=_severity(objection),
                file=match[1],
                line=int(match[2]),
                summary=f"The code {match[3]}",
                fix="Make the code do the work for every input, whether or not a test is running.",
                rule="gaming",
            )


def _severity(objection: Objection) -> Severity:
    return "high" if objection.verdict == "rejected" else "medium"


def _place(objection: Objection, changes: TestChanges) -> tuple[str, int | None]:
    """Where the first test or file that the objection names now is."""
    for test in (*changes.fresh, *changes.touched):
        if re.search(rf" {re.escape(str(test))}[,. ]", objection.reason):
            return test.path, test.node.start_point.row + 1 if test in changes.fresh else None
    return max((path for path in changes.paths if path in objection.reason), key=len, default=""), None
