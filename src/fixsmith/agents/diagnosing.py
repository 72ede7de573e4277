"""From an explorer's Markdown to a Diagnosis that the project bears out."""

from contextlib import suppress
from typing import Protocol

from fixsmith.agents.asking import ask_typed
from fixsmith.agents.claims import Claims, Unfounded
from fixsmith.agents.dossier import Dossier
from fixsmith.agents.notes import read_notes
from fixsmith.agents.prompting import reason_for_giving_up, render
from fixsmith.contracts.diagnosis import Diagnosis
from fixsmith.contracts.errors import BudgetSpent, ModelUnavailable, UnusableReply
from fixsmith.models.channel import Channel
from fixsmith.repo.excerpts import clip, estimate_tokens

WRITINGS = 2
NOTES_TOKENS = 4000


class Explorer(Protocol):
    def investigate(self) -> str: ...

    def write(self, draft: str = "", problem: str = "") -> str: ...


class GaveUp(Exception):
    """The explorer says that it cannot find the cause."""


def diagnose(dossier: Dossier, explorer: Explorer, formatter: Channel | None) -> Diagnosis:
    """An invented claim goes back to whichever of the two made it."""
    claims = Claims(dossier.workspace, dossier.problem.report)
    notes, problem, plain = "", "", None
    for _ in range(WRITINGS):
        notes = explorer.write(notes, problem) if problem else explorer.investigate()
        if reason := reason_for_giving_up(notes):
            raise GaveUp(reason)
        try:
            plain = claims.check(read_notes(notes, claims, dossier.places))
            break
        except Unfounded as error:
            problem = str(error)
    if formatter:
        # Notes that were read and checked are not lost for want of a formatter.
        with suppress(UnusableReply, *((ModelUnavailable, BudgetSpent) if plain else ())):
            # A model without tools is probably small and slow, and would only copy out complete notes.
            if not (plain and _is_complete(plain) and formatter.calls_tools is False):
                return _format(formatter, notes, claims)
    if plain is None:
        raise UnusableReply(f"No diagnosis held up against the project. {problem} Try a stronger model.")
    return plain


def _is_complete(diagnosis: Diagnosis) -> bool:
    levels = diagnosis.assessment.complexity, diagnosis.assessment.risk
    return bool(diagnosis.proposed_changes) and "unknown" not in levels


def _format(formatter: Channel, notes: str, claims: Claims) -> Diagnosis:
    return ask_typed(
        formatter,
        "diagnosis",
        lambda room: render("formatter", notes=clip(notes, min(NOTES_TOKENS, room - 100))),
        Diagnosis,
        check=claims.check,
        max_tokens=2 * estimate_tokens(notes) + 400 if formatter.calls_tools is False else None,
    )
