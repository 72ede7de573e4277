"""Findings from any text: a reviewer's reply, or a transcript of many."""

import json
import re
from collections.abc import Iterator, Sequence

from fixsmith.agents.reviews.blocks import bare_findings, marked_findings, without_blocks
from fixsmith.agents.reviews.prose import prose_findings
from fixsmith.contracts.errors import BadInput
from fixsmith.contracts.review import GATE, Finding
from fixsmith.contracts.transcript import Record
from fixsmith.repo.textfile import unify_line_ends

_COLOURS = re.compile(r"\x1b\[[\d;?]{0,40}[A-Za-z]")
_JSON_START = re.compile(r'\s*(//.*\n\s*)?(\[\s*)?\{\s*["/]')
_REVIEW_TARGET = re.compile(r"review\b")


def structured_findings(text: str, agent: str) -> list[Finding] | None:
    text = _cleaned(text)
    marked = marked_findings(text, agent)
    return bare_findings(without_blocks(text), agent) if marked is None else marked


def findings_in_reply(text: str, agent: str) -> list[Finding]:
    """A valid block suppresses the prose, even when it is empty."""
    found = structured_findings(text, agent)
    return prose_findings(without_blocks(_cleaned(text)), agent) if found is None else found


def findings_in_file(text: str) -> list[Finding]:
    """JSON that cannot be read must not pass for a review that found nothing."""
    found = findings_in_reply(text, "reviewer")
    if found or not _JSON_START.match(text) or structured_findings(text, "reviewer") is not None:
        return found
    problem = 'has no list of findings. Give [{"severity": ..., "summary": ...}]'
    try:
        json.loads(_cleaned(text), strict=False)
    except json.JSONDecodeError as error:
        problem = f"is not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}"
    except (ValueError, RecursionError):
        problem = "is nested too deeply, or holds too long a number"
    raise BadInput(f"The review {problem}.")


def findings_in_transcript(records: Sequence[Record]) -> list[Finding]:
    """Prompts are never read for findings, since they may hold an example of the block."""
    for record in reversed(records):
        # The gate's result stands for its reviewers' replies, whose findings it has checked and merged.
        is_the_gates = (record.kind, record.agent) == ("output", f"{GATE} review")
        if is_the_gates and (found := marked_findings(record.text, GATE)) is not None:
            return found
    return list(_in_replies(records))


def _in_replies(records: Sequence[Record]) -> Iterator[Finding]:
    requests = [record for record in records if record.kind == "input"]
    is_addressed = any(map(_asks_for_a_review, requests))
    under_review = not requests
    for record in records:
        if record.kind == "input":
            mentions_one = not is_addressed and "review" in f"{record.agent} {record.text[:200]}".lower()
            under_review = _asks_for_a_review(record) or mentions_one
        elif record.kind == "output" and record.agent != GATE:
            if under_review:
                yield from findings_in_reply(record.text, record.agent)
            else:
                yield from marked_findings(_cleaned(record.text), record.agent) or ()


def _asks_for_a_review(request: Record) -> bool:
    return bool(_REVIEW_TARGET.match(request.agent)) or request.text.lstrip().startswith("/review")


def _cleaned(text: str) -> str:
    # Text copied from a web page has no-break spaces, which JSON does not allow.
    return _COLOURS.sub("", unify_line_ends(text)).replace("\xa0", " ").replace("\0", "")
