"""Snapshot + patch -> Proof."""

import time
from collections.abc import Callable, Iterator, Sequence

from fixsmith.contracts.control import Deadline, Progress, in_background
from fixsmith.contracts.errors import EnvironmentFailure
from fixsmith.contracts.proof import BEST_TO_WORST, Counts, Objection, Proof
from fixsmith.contracts.strength import Strength
from fixsmith.contracts.testing import CaseResult, SuiteResult
from fixsmith.proof.dependencies.run import with_dependencies
from fixsmith.proof.evidence import Evidence, Trial
from fixsmith.proof.gaming.detect import find_gaming
from fixsmith.proof.objections import check_objections, failure_beside_tests, result_objections, unmet
from fixsmith.proof.static.run import check_patch
from fixsmith.proof.tamper.definitions import definition_of
from fixsmith.proof.tamper.rules import tamper_objections
from fixsmith.proof.wording import count, some
from fixsmith.proof.workbench import Workbench
from fixsmith.sandbox.snapshot import Snapshot

MAX_FAILURES = 8


def prove(
    bench: Workbench,
    patched: Snapshot,
    deadline: Deadline,
    progress: Progress,
    *,
    baseline: SuiteResult | None = None,
    targets: Sequence[CaseResult] | None = None,
    measure: Callable[[Workbench, Evidence], Strength | None] | None = None,
    doubt: str = "",
) -> Proof:
    """With `targets`, all of them must pass, and the patch may not touch existing tests or their runner."""
    started = time.monotonic()
    if not bench.base.changed(patched):
        return _untried(
            bench, Objection(verdict="unproven", reason="The patch is empty: it changes no file.")
        )
    try:
        equipped = with_dependencies(bench, patched, bench.base.layout.store.home, deadline, progress)
    except EnvironmentFailure as failure:
        return _untried(bench, Objection(verdict="inconclusive", reason=str(failure)))
    checking = in_background(lambda: check_patch(equipped, patched, deadline))
    trial = Trial(bench, equipped, patched, deadline, progress)
    evidence = trial.gather(baseline, {target.id for target in targets or ()})
    due = unmet(evidence, targets)
    checks = checking.result()
    objections = [
        *(() if targets is None else _protected_files(evidence)),
        *tamper_objections(evidence, bench.runner.command),
        *_gaming(evidence),
        *result_objections(evidence, due, equipped),
        *check_objections(checks),
        *([Objection(verdict="unproven", reason=doubt)] if doubt else []),
    ]
    objections.sort(key=lambda objection: BEST_TO_WORST.index(objection.verdict), reverse=True)
    results = evidence.regressions.new
    explained = evidence.flaky.union(evidence.broken)
    verdict = objections[0].verdict if objections else "proven"
    return Proof(
        verdict=verdict,
        reasons=tuple(objection.reason for objection in objections) or tuple(_what_is_shown(evidence)),
        fixed=tuple(evidence.fixed),
        broken=(*evidence.broken, *_silenced(evidence)),
        still_failing=tuple(name for name, case in results.items() if case.failing and name not in explained),
        flaky=tuple(sorted(evidence.flaky)),
        before=Counts.of(evidence.before),
        after=Counts.of(evidence.after.model_copy(update={"cases": results})),
        failures=tuple([*(results[name] for name in evidence.broken), *due][:MAX_FAILURES]),
        checks=tuple(checks),
        strength=measure(equipped, evidence) if measure and verdict in ("proven", "unproven") else None,
        command=bench.runner.command,
        scope=evidence.scope or _whole_scope(bench),
        coarse=evidence.after.coarse,
        added_tests=tuple(name for name in evidence.fixed if _is_authors(name, evidence)),
        added_packages=tuple(equipped.sandbox.added_packages),
        baseline_cached=evidence.before.cached,
        runner=bench.runner.name,
        isolation=bench.sandbox.name,
        seconds=time.monotonic() - started,
    )


def _untried(bench: Workbench, objection: Objection) -> Proof:
    nothing = Counts(passed=0, failed=0, skipped=0)
    return Proof(
        verdict=objection.verdict,
        reasons=(objection.reason,),
        before=nothing,
        after=nothing,
        command=bench.runner.command,
        scope="no tests",
        runner=bench.runner.name,
        isolation=bench.sandbox.name,
        seconds=0,
    )


def _whole_scope(bench: Workbench) -> str:
    left_out = f"; not run: {', '.join(bench.not_run)}" if bench.not_run else ""
    return f"all the command's tests{left_out}"


def _what_is_shown(evidence: Evidence) -> Iterator[str]:
    if evidence.after.coarse:
        yield "The command fails on the old source and passes on the new. This is coarse: it names no tests."
    else:
        tests = count(len(evidence.fixed), "test")
        yield f"{tests} failed before and passed after; no passing test was lost."
    if failure := failure_beside_tests(evidence.after):
        yield f"The command fails with and without the patch. With it, {failure}"


def _silenced(evidence: Evidence) -> list[str]:
    """The tests that passed, and are now skipped or expected to fail."""
    old, new = evidence.regressions.old, evidence.regressions.new
    return [
        name for name, case in new.items() if not case.ran and name in old and old[name].outcome == "passed"
    ]


def _is_authors(name: str, evidence: Evidence) -> bool:
    case = evidence.regressions.new[name]
    is_new = name not in evidence.before.cases and case.path in evidence.changes.paths
    return is_new or definition_of(case, evidence.changes.new) in evidence.changes.fresh


def _protected_files(evidence: Evidence) -> Iterator[Objection]:
    changes = evidence.changes
    protected = [p for p in changes.paths if p in evidence.runner_changes or p in changes.base.paths()]
    if protected:
        reason = f"The patch edits existing tests or their runner's configuration: {some(protected)}."
        yield Objection(verdict="rejected", reason=reason)


def _gaming(evidence: Evidence) -> list[Objection]:
    base, patched, tests = evidence.changes.base, evidence.changes.patched, evidence.changes.paths
    # A Rust file holds source and tests together.
    sources = [path for path in base.changed(patched) if path not in tests or path.endswith(".rs")]
    shown_by = {evidence.regressions.new[name].path for name in evidence.fixed}.union(tests)
    texts = {
        path: patched.read(path).decode(errors="replace") for path in shown_by if path in patched.paths()
    }
    return find_gaming(base, patched, sources, texts)
