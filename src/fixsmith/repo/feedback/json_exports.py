"""Reads JSON and JSON Lines, in the envelopes that stores and trackers put around their rows."""

import json
import re
from collections.abc import Iterator
from typing import Any

from fixsmith.contracts.errors import BadInput
from fixsmith.repo.feedback.apple import is_ips_header, is_ips_report, read_ips
from fixsmith.repo.feedback.entries import Entry, Reading, check_count
from fixsmith.repo.feedback.records import Record, first_of, holds_text, read_records, role_of
from fixsmith.repo.feedback.sentry import is_event, read_event

MAX_DEPTH = 40

_OPENING = re.compile(r'\s*(\{\s*["}]|\[\s*([{\]]|\[\s*\{|"))')
_SKIPPED = re.compile(r"(?:[\s,]+|//[^\n]*)*+")
_ENVELOPES = ("issues", "reviews", "items", "events", "results", "data", "feed", "entry", "nodes", "edges")
_WRAPPERS = ("attributes", "fields", "node")
_PARTS = ("labels", "tags", "comments", "replies", "attachments", "errors", "steps", "breadcrumbs")
_DECODER = json.JSONDecoder(strict=False)


def read_json(text: str, *, expected: bool) -> Reading | None:
    """None for other text, unless the file's name says that it is JSON."""
    if not expected and not _OPENING.match(text):
        return None
    try:
        values, broken = _values(text)
    except json.JSONDecodeError as error:
        raise BadInput(
            f"line {error.lineno}, column {error.colno} is not valid JSON: {error.msg}."
        ) from error
    except RecursionError as error:
        raise _too_deep() from error
    except ValueError as error:
        raise BadInput("it holds a number that is too long to read.") from error
    if not expected and len(broken) > len(values):
        return None
    rows: list[Record | Entry] = []
    for value in values:
        for row in _rows(value, 0):
            rows.append(_read_row(row, f"item {len(rows) + 1}"))
            check_count(len(rows))
    reading = read_records("JSON", rows)
    if broken:
        reading.problem = f"Left out for not being valid JSON: {first_of(broken)}."
    return reading


def _values(text: str) -> tuple[list[Any], list[str]]:
    """One value after another, as in JSON Lines, pages of an API or an .ips file, and the broken lines."""
    lines = text.split("\n")
    starts = [line[:1] for line in lines if line.strip() and not line.startswith("//")]
    if len(starts) > 1 and starts.count("{") > len(starts) / 2 and not any(s in "[]} \t" for s in starts[:3]):
        return _one_a_line(lines)
    values, position = [], 0
    while (skipped := _SKIPPED.match(text, position)) and skipped.end() < len(text):
        value, position = _DECODER.raw_decode(text, skipped.end())
        values.append(value)
        check_count(len(values) // 2)
    return values, []


def _one_a_line(lines: list[str]) -> tuple[list[Any], list[str]]:
    check_count(len(lines) // 2)
    values, broken = [], []
    for number, line in enumerate(lines, 1):
        if line.strip() and not line.startswith("//"):
            try:
                values.append(_DECODER.decode(line.rstrip(", \t")))
            except ValueError:
                broken.append(f"line {number}")
    return values, broken


def _too_deep() -> BadInput:
    return BadInput(f"it is nested more than {MAX_DEPTH} levels deep, which no export is.")


def _rows(value: Any, depth: int) -> Iterator[dict[str, Any]]:
    if depth > MAX_DEPTH:
        raise _too_deep()
    if isinstance(value, list):
        for each in value:
            yield from _rows(each, depth + 1)
    elif isinstance(value, dict):
        if (inner := _content(value)) is not None:
            yield from _rows(inner, depth + 1)
        elif not is_ips_header(value):
            yield value
    elif isinstance(value, str):
        yield {"text": value}


def _content(value: dict[str, Any]) -> Any:
    """What an envelope holds, or None if `value` is itself a row."""
    if is_event(value) or is_ips_report(value) or _user_comment(value):
        return None
    if any(isinstance(value.get(name), dict) for name in _WRAPPERS):
        return None
    nested = {name: each for name, each in value.items() if isinstance(each, list | dict)}
    if any(holds_text(name) and isinstance(each, str) for name, each in value.items()):
        # An export may have a title of its own.
        lists = [each for name, each in nested.items() if _is_list_of_rows(each) and name not in _PARTS]
        roles = {role_of(name)[0] for name in value.keys() - nested.keys()}
        return lists if lists and "id" not in roles else None
    if (listed := next((nested[name] for name in _ENVELOPES if name in nested), None)) is not None:
        return listed
    if lists := [each for name, each in nested.items() if _is_list_of_rows(each) or _is_texts(name, each)]:
        return lists
    single = next((nested[name] for name in ("issue", "event", "review") if name in nested), None)
    return single if single is not None or len(value) != 1 else next(iter(nested.values()), None)


def _is_list_of_rows(value: Any) -> bool:
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, dict) and any(holds_text(name) or name in _WRAPPERS for name in first)


def _is_texts(name: str, value: Any) -> bool:
    return isinstance(value, list) and holds_text(name.removesuffix("s"))


def _user_comment(row: dict[str, Any]) -> dict[str, Any]:
    """Google Play's API keeps a review beside the developer's reply."""
    comments = row.get("comments")
    found = (
        (each.get("userComment") for each in comments if isinstance(each, dict))
        if type(comments) is list
        else ()
    )
    return next((each for each in found if isinstance(each, dict)), {})


def _read_row(row: dict[str, Any], place: str) -> Record | Entry:
    if is_event(row):
        return read_event(row, place)
    if is_ips_report(row):
        return read_ips(row, place)
    merged = row | _user_comment(row)
    for name in _WRAPPERS:
        if isinstance(inner := merged.get(name), dict):
            merged |= inner
    fields = [
        (name, _text(value, 0))
        for name, value in merged.items()
        if isinstance(value, str) or (role_of(name)[0] and name != "comments")
    ]
    # GitHub's REST API lists pull requests among the issues.
    return Record(place, [*fields, ("type", "pull request")] if row.get("pull_request") else fields)


def _text(value: Any, depth: int) -> str:
    """Also of a label, a user, a feed's field, an error, or a document in Atlassian's format."""
    if depth > MAX_DEPTH:
        raise _too_deep()
    if isinstance(value, list):
        inline = any(isinstance(each, dict) and each.get("type") == "text" for each in value)
        return ("" if inline else "\n").join(_text(each, depth + 1) for each in value)
    if isinstance(value, dict):
        names = ("stack", "text", "message", "label", "login", "name", "displayName", "content", "nodes")
        inner = next((value[name] for name in names if value.get(name)), None)
        return "\n" if value.get("type") == "hardBreak" else _text(inner, depth + 1)
    return "" if value is None else str(value)
