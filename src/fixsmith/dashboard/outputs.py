"""What a flow gave: its diagnosis, places, review, operation and anything else."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

from fixsmith.api.service.access import Access
from fixsmith.api.service.story import code_of
from fixsmith.contracts.base import Contract
from fixsmith.contracts.build import Requirements
from fixsmith.contracts.debate import Debate
from fixsmith.contracts.diagnosis import Diagnosis
from fixsmith.contracts.operation import Operation
from fixsmith.contracts.places import Places
from fixsmith.contracts.reproduction import Reproduction
from fixsmith.contracts.review import Review
from fixsmith.contracts.run import RunResult
from fixsmith.dashboard.findings import finding_details, finding_line
from fixsmith.dashboard.parts import box, empty, faint, fold, heading, panel, pill, table, tag, words
from fixsmith.dashboard.source import code, diff, excerpt
from fixsmith.flows.values import as_text

Kind = TypeVar("Kind", bound=Contract)
SHOWN_FINDINGS = 50
SHOWN_PLACES = 8
SHORT_OUTPUT = 200
# Outputs that have a view of their own, with those that only repeat a part of them.
_VIEWED: dict[str, tuple[type[Contract], tuple[str, ...]]] = {
    "diagnosis": (Diagnosis, ("root_cause", "affected_files", "proposed_changes", "assessment")),
    "places": (Places, ()),
    "reproduction": (Reproduction, ()),
    "requirements": (Requirements, ()),
    "review": (Review, ("decision", "scores", "findings")),
    "operation": (Operation, ("outcome",)),
    "debate": (Debate, ()),
}


def output(result: RunResult, name: str, kind: type[Kind]) -> Kind | None:
    # A user's flow may give the name to other data.
    with suppress(ValueError):
        return kind.model_validate(result.outputs.get(name))
    return None


def diagnosed_code(access: Access, result: RunResult) -> list[str]:
    diagnosis = output(result, "diagnosis", Diagnosis)
    return [code_of(access, result.run, place) for place in (diagnosis.affected_files if diagnosis else ())]


def show_groundwork(result: RunResult, excerpts: Sequence[str]) -> None:
    """What comes before a patch."""
    if diagnosis := output(result, "diagnosis", Diagnosis):
        _diagnosis(diagnosis, excerpts)
    elif places := output(result, "places", Places):
        _places(places)
    if reproduction := output(result, "reproduction", Reproduction):
        with panel("Reproduction"):
            words(f"A model's test shows the bug: {reproduction.failure}")
            with fold("The test"):
                diff(reproduction.patch)
    if requirements := output(result, "requirements", Requirements):
        with panel("Requirements"):
            words(requirements.summary)
            rows = [(f"AC{number}", each) for number, each in enumerate(requirements.criteria, 1)]
            table(["", "Criterion"], [*rows, *(("Assumed", each) for each in requirements.assumptions)])
    # The question that a run waits on has the plan, which a debate may have revised since.
    if (operation := output(result, "operation", Operation)) and (operation.outcome or operation.begun):
        _operation(operation)


def show_rest(result: RunResult) -> None:
    if review := output(result, "review", Review):
        _review(review)
    viewed = {
        each
        for name, (kind, parts) in _VIEWED.items()
        if output(result, name, kind)
        for each in (name, *parts)
    }
    if rest := {
        name: value
        for name, value in result.outputs.items()
        if name not in viewed and value not in (None, [])
    }:
        with panel("Outputs"):
            for name, value in rest.items():
                text = as_text(value)
                with fold(name, is_open=len(text) < SHORT_OUTPUT or not viewed):
                    code(text)


def _diagnosis(diagnosis: Diagnosis, excerpts: Sequence[str]) -> None:
    with panel("Diagnosis") as head:
        with head:
            faint(f"Complexity {diagnosis.assessment.complexity}", f"risk {diagnosis.assessment.risk}")
        words(diagnosis.root_cause)
        for place, lines in zip(diagnosis.affected_files, excerpts, strict=True):
            with box("file"):
                with box("line"):
                    tag("code", f"{place.path}:{place.start_line}-{place.end_line}")
                    faint(place.reason)
                excerpt(place.path, lines)
        if diagnosis.proposed_changes:
            heading("Proposed changes", level=3)
        for change in diagnosis.proposed_changes:
            words(f"{change.path}{' (new)' if change.new_file else ''}: {change.description}")


def _places(places: Places) -> None:
    found = {f"{each.path}:{each.start} {each.name}": each.reasons for each in places.functions}
    found = found or {each.path: each.reasons for each in places.files}
    rows = [(partial(tag, "code", name), "; ".join(reasons)) for name, reasons in found.items()]
    with panel("Where to look"):
        if rows:
            table(["Place", "Why"], rows[:SHOWN_PLACES])
        else:
            empty("Nothing in the project matches the report. Add a name, a message or a stack trace.")


def _review(review: Review) -> None:
    scores = review.scores
    with panel("Review") as head:
        with head:
            pill(review.decision)
        words(review.summary)
        faint(f"Score {scores.composite}", f"security {scores.security}", f"quality {scores.quality}")
        for finding in review.findings[:SHOWN_FINDINGS]:
            with box("entry"):
                finding_line(finding)
                finding_details(finding)
        if rest := review.findings[SHOWN_FINDINGS:]:
            faint(f"{len(rest):,} more are under Findings.")


def _operation(operation: Operation) -> None:
    with panel("Commands") as head:
        if operation.outcome:
            with head:
                pill(operation.outcome)
        for number, step in enumerate(operation.steps, 1):
            with box("entry"):
                with box("line top"):
                    words(f"{number}. {step.purpose}").classes("lead subject")
                    pill(step.state)
                code(step.command)
                place = f"Under the grant {step.grant}" if step.grant else "In the sandbox"
                faint(place, f"check: {step.check}", f"undo: {step.undo or '(none)'}")
                if step.output:
                    with fold("Its output"):
                        code(step.output)
