"""What the test results and the static checks hold against a patch."""

from collections.abc import Iterator, Sequence

from fixsmith.contracts.proof import Objection
from fixsmith.contracts.static import StaticCheck
from fixsmith.contracts.testing import CaseResult, SuiteResult
from fixsmith.proof.causes import environment_cause
from fixsmith.proof.compare import MIN_PATIENCE
from fixsmith.proof.evidence import Evidence
from fixsmith.proof.output import last_error_line
from fixsmith.proof.wording import count, some
from fixsmith.proof.workbench import Workbench


def unmet(evidence: Evidence, targets: Sequence[CaseResult] | None) -> list[CaseResult]:
    """The failing tests that had to pass: the targets, and those that the patch brings."""
    names = {target.id for target in targets or ()}
    files = [target for target in targets or () if target.id == target.path]
    old_files = [case for case in evidence.before.failing() if case.id == case.path]

    def is_due(case: CaseResult) -> bool:
        if case.id in names or any(file.stands_for(case.path) for file in files):
            return True
        earlier = evidence.before.cases.get(case.id)
        was_hidden = any(file.stands_for(case.path) for file in old_files)
        return not (earlier and earlier.ran) and (not was_hidden or case.path in evidence.changes.paths)

    explained = evidence.flaky.union(evidence.broken)
    results = evidence.regressions.new.values()
    return [case for case in results if case.failing and case.id not in explained and is_due(case)]


def result_objections(evidence: Evidence, due: list[CaseResult], bench: Workbench) -> Iterator[Objection]:
    before, after, results = evidence.before, evidence.after, evidence.regressions.new
    if before.problem and after.problem:
        advice = "Repair the project's environment, or give the right command with --test."
        yield Objection(
            verdict="inconclusive", reason=f"With and without the patch, {before.problem}. {advice}"
        )
        return
    if before.problem:
        yield Objection(
            verdict="unproven", reason=f"There is nothing to compare with: before, {before.problem}."
        )
    elif after.problem:
        yield Objection(verdict="rejected", reason=f"With the patch, {after.problem}.")
    elif before.exit_code == 0 and (failure := failure_beside_tests(after)):
        reason = f"`{bench.runner.command}` succeeds without the patch. With it, {failure}"
        yield Objection(verdict="rejected", reason=reason)
    if evidence.old_form_problem:
        reason = f"With the old tests on the new source, {evidence.old_form_problem}."
        yield Objection(verdict="unproven", reason=reason)
    if broken := evidence.broken:
        first = results[broken[0]].message.partition("\n")[0]
        reason = f"The patch breaks {count(len(broken), 'test')}: {some(broken)}"
        yield Objection(verdict="rejected", reason=f"{reason} ({first})." if first else f"{reason}.")
    if worse := [name for name, case in results.items() if _is_newly_fatal(before.cases.get(name), case)]:
        yield Objection(
            verdict="rejected", reason=f"The patch makes failing tests crash or hang: {some(worse)}."
        )
    blocking = due or ([] if evidence.fixed else [c for c in after.failing() if c.id not in broken])
    for case in blocking:
        if cause := environment_cause(case, bench):
            yield Objection(verdict="inconclusive", reason=f"{case.id} cannot run: {cause}.")
            break
    if due:
        reason = (
            f"{count(len(due), 'test')} that should pass still failed: {some([case.id for case in due])}."
        )
        yield Objection(verdict="unproven", reason=reason)
    elif not evidence.fixed and not (broken or after.problem or before.problem):
        steady = "reliably " if evidence.flaky else ""
        reason = f"No test {steady}fails on the old source and passes on the new. Add one that shows the fix."
        yield Objection(verdict="unproven", reason=reason)
    changes = evidence.changes
    if stale := [path for path in changes.base.changed(changes.patched) if path in after.foreign_modules]:
        reason = (
            f"The tests imported an installed release instead of {some(stale)}. "
            "Install the project in editable mode (pip install -e .)."
        )
        yield Objection(verdict="inconclusive", reason=reason)


def failure_beside_tests(suite: SuiteResult) -> str:
    """Such as that of a type check, a linter or a coverage threshold in the test command."""
    if not suite.exit_code or suite.problem or not suite.cases or suite.failing():
        return ""
    return f"no test fails, but it exits with status {suite.exit_code}: {last_error_line(suite.output)}"


def _is_newly_fatal(before: CaseResult | None, after: CaseResult) -> bool:
    hung = after.outcome == "timeout" and after.seconds >= MIN_PATIENCE
    return (
        before is not None and before.outcome in ("failed", "error") and (hung or after.outcome == "crashed")
    )


def check_objections(checks: Sequence[StaticCheck]) -> Iterator[Objection]:
    for check in checks:
        if check.problem:
            yield Objection(verdict="inconclusive", reason=f"{check.name} could not run: {check.problem}")
        elif not check.passed:
            errors = [f"{error.path}:{error.line}: {error.message}" for error in check.errors]
            yield Objection(
                verdict="rejected", reason=f"New {check.name} problems: {some(errors) or check.summary}"
            )
