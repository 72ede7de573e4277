"""Findings that a reviewer gave as JSON."""

import json
import re
from collections.abc import Iterator
from typing import Any, get_args

from fixsmith.agents.reviews.wording import category_of, place_of, severity_of
from fixsmith.contracts.errors import BadInput
from fixsmith.contracts.review import Category, Edit, Finding

START, END = "AGENT_DECK_FINDINGS_JSON", "END_AGENT_DECK_FINDINGS_JSON"

_MARKER = re.compile(rf"(?m)^[ \t>*#`]*(?:({END})|{START})[ \t*:`]*$")
_FENCE = re.compile(r"(?m)^[ \t]*(`{3,}|~{3,})(.*)$")
_TAG = re.compile(r"(?i)\s*(json\s+)?agent-deck-findings\b")
MAX_FINDINGS = 10_000
_LONGEST_TEXT = 4000
_MOST_EDITS = 10


def marked_findings(text: str, agent: str) -> list[Finding] | None:
    """From the marker blocks, else the tagged fences. None if none is valid, which an empty one is."""
    for spans in (_between_markers(text), _fenced(text, _TAG)):
        blocks = [found for start, end in spans if (found := _read(text[start:end], agent)) is not None]
        if blocks:
            return _joined(blocks)
    return None


def bare_findings(text: str, agent: str) -> list[Finding] | None:
    """From a text that is all JSON, or from plain `json` fences that hold findings."""
    if (whole := _read(text, agent)) is not None:
        return whole
    bodies = (text[start:end] for start, end in _fenced(text, re.compile(r"(?i)\s*json\s*$")))
    return (
        _joined([found for body in bodies if '"severity"' in body and (found := _read(body, agent))]) or None
    )


def without_blocks(text: str) -> str:
    """The prose around the marker blocks."""
    kept, done = [], 0
    for start, end in _between_markers(text):
        kept.append(text[done:start])
        done = end
    return _MARKER.sub("", "\n".join([*kept, text[done:]])).strip()


def findings_in(data: Any, agent: str) -> list[Finding] | None:
    """None unless `data` is a list of findings, or an object that has one."""
    rows = _lowered(data).get("findings") if isinstance(data, dict) else data
    if not isinstance(rows, list):
        return None
    if len(rows) > MAX_FINDINGS:
        raise BadInput(f"The review lists more than {MAX_FINDINGS:,} findings. Split it.")
    found = [each for row in rows if isinstance(row, dict) and (each := _finding(_lowered(row), agent))]
    return found if found or not rows else None


def _joined(blocks: list[list[Finding]]) -> list[Finding]:
    """A terminal that redraws its screen writes the same block more than once."""
    return [finding for block in dict.fromkeys(map(tuple, blocks)) for finding in block]


def _between_markers(text: str) -> Iterator[tuple[int, int]]:
    start = None
    for marker in _MARKER.finditer(text):
        if marker[1] and start is not None:
            yield start, marker.start()
        start = None if marker[1] else marker.end()


def _fenced(text: str, tag: re.Pattern[str]) -> Iterator[tuple[int, int]]:
    opening = None
    for fence in _FENCE.finditer(text):
        if opening and fence[1].startswith(opening[1]) and not fence[2].strip():
            yield opening.end(), fence.start()
            opening = None
        elif tag.match(fence[2]):
            opening = fence


def _read(body: str, agent: str) -> list[Finding] | None:
    try:
        return findings_in(json.loads(_FENCE.sub("", body), strict=False), agent)
    except (ValueError, RecursionError):
        return None


def _finding(row: dict[str, Any], agent: str) -> Finding | None:
    if not (summary := _text(row, "summary", "title", "message", "description").strip()):
        return None
    location, level = _text(row, "location").strip(), _text(row, "severity").strip().lower()
    file, line = place_of(location or _text(row, "file", "path").strip())
    if number := re.match(r"\s*L?(\d{1,9})(?!\d)", _text(row, "line")):
        line = line or int(number[1]) or None
        location = location if re.search(r"\d$", location) or not location else f"{location}:{number[1]}"
    category: Category = next(
        (name for name in get_args(Category) if name == _text(row, "category").strip().lower()),
        category_of(summary),
    )
    evidence = _text(row, "evidence", "quote", "reason", "details")
    return Finding(
        severity=severity_of(level),
        critical=level == "critical" or row.get("critical") is True,
        category=category,
        location=location,
        file=file,
        line=line,
        summary=summary,
        evidence=evidence,
        fix=_text(row, "fix", "suggestion", "recommendation"),
        edits=tuple(_edits(row, evidence)),
        agent=_text(row, "agent").strip() or agent,
    )


def _edits(row: dict[str, Any], evidence: str) -> Iterator[Edit]:
    listed = row["edits"] if isinstance(row.get("edits"), list) else []
    for edit in (listed or [{"old": evidence, "new": row.get("replacement") or None}])[:_MOST_EDITS]:
        if isinstance(edit, dict) and isinstance(edit.get("old"), str) and isinstance(edit.get("new"), str):
            yield Edit(old=_unicode(edit["old"]), new=_unicode(edit["new"]))


def _lowered(row: dict[str, Any]) -> dict[str, Any]:
    return {key.lower(): value for key, value in row.items()}


def _text(row: dict[str, Any], *keys: str) -> str:
    value = next((row[key] for key in keys if row.get(key) not in (None, "", [])), "")
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        value = "\n".join(value)
    if isinstance(value, dict) and keys == ("location",):
        value = ":".join(filter(None, (_text(value, "file", "path"), _text(value, "line"))))
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return _unicode(text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}...")


def _unicode(text: str) -> str:
    """JSON can spell half of a surrogate pair, which cannot be stored or printed."""
    return text.encode(errors="replace").decode()
