"""Cuts plain text into items: a log into its crashes, a list into its lines, and one report not at all."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from fixsmith.contracts.feedback import Split
from fixsmith.repo.feedback.entries import Entry, Reading, bounded, tidy
from fixsmith.repo.feedback.logs import is_log, read_log
from fixsmith.repo.feedback.traces import find_traces

_RULE = re.compile(r"(-{3,40}|={3,40}|\*{3,40}|_{3,40})\s*")
_BULLET = re.compile(r"([-*•]|\d{1,6}[.)])\s+")
_HEADING = re.compile(r"(#{1,6}) +")
_REPORT_FORM = re.compile(
    r"""(?ix) ``` | [\W_]{0,6} (((steps|how)\ )?to\ reproduce | describe\ the\ bug
    | (expected|actual|observed)(\ (behaviou?r|results?|output))? | what\ happened | steps)
    [*_ ]{0,4} (:|\??$)
    | (hi|hello|hey|dear)\b.{0,30},$"""
)
_SENTENCE_END = tuple(".!?)\"'。！？")  # noqa: RUF001
_WRAPPED_WIDTHS = range(55, 101)
_LONGEST_TITLE = 120
_LONGEST_REPORT = 200
_MOST_LISTED_LINES = 200_000


def read_text(text: str, split: Split) -> Reading:
    lines = [line.rstrip() for line in text.split("\n")]
    if split == "auto" and _is_machine_output(lines):
        return read_log(lines)
    if split == "auto":
        unit, spans = _cut(lines)
    elif split == "none":
        unit, spans = "file", [range(len(lines))]
    else:
        unit, spans = split[:-1], _paragraphs(lines, range(len(lines)))
        spans = [range(n, n + 1) for span in spans for n in span] if split == "lines" else spans
    entries = (_entry(lines, span, titled=unit in ("file", "section")) for span in spans)
    return Reading(f"text, one item a {unit}", bounded(entry for entry in entries if entry.text))


def _is_machine_output(lines: list[str]) -> bool:
    if len(lines) > _MOST_LISTED_LINES:
        return True
    if any(map(_REPORT_FORM.match, lines[:_LONGEST_REPORT])):
        return False
    # Output without times or levels gives itself away by a trace among hundreds of unbroken lines.
    unbroken = len(lines) > _LONGEST_REPORT and lines.count("") < len(lines) / 10
    return is_log(lines) or (unbroken and any(find_traces(lines)))


def _cut(lines: list[str]) -> tuple[str, list[range]]:
    whole = range(len(lines))
    written = [n for n in whole if lines[n] and not _HEADING.match(lines[n])]
    forms = [line.lower() for line in lines if _REPORT_FORM.match(line) and not line.startswith("```")]
    # One report may have rules between its parts, but does not fill in its form twice.
    if len(sections := _sections(lines)) > 1 and (not forms or len(set(forms)) < len(forms)):
        return "section", sections
    if forms or any(line.startswith("```") for line in lines):
        return "file", [whole]
    if sum(bool(_BULLET.match(lines[n])) for n in written) >= max(2, len(written) - 1):
        listed = [n for n in written if _BULLET.match(lines[n]) or not lines[n].endswith(":")]
        return "line", [range(n, n + 1) for n in listed]
    traces = list(find_traces(lines))
    gaps = [range(a.stop, b.start) for a, b in pairwise([range(0), *traces, range(len(lines), len(lines))])]
    paragraphs = [span for gap in gaps for span in _paragraphs(lines, gap)]
    if len(traces) < 2 and _has_title(lines, paragraphs):
        return "file", [whole]
    if traces:
        return "paragraph or trace", _with_traces(lines, paragraphs, traces)
    longest = max(map(len, paragraphs), default=0)
    if len(paragraphs) == 1 or (longest > 2 and len(paragraphs) == 2) or len(written) > 8 * len(paragraphs):
        return "line", [span for paragraph in paragraphs for span in _unwrapped(lines, paragraph)]
    return "paragraph", [span for span in paragraphs if len(span) > 1 or not _HEADING.match(lines[span[0]])]


def _sections(lines: Sequence[str]) -> list[range]:
    """Between rules, or under the highest level of headings that occurs more than once."""
    starts, fenced = [], False
    headings: dict[str, list[int]] = {}
    for number, line in enumerate(lines):
        fenced ^= line.startswith("```")
        if not fenced and _RULE.fullmatch(line):
            starts.append(number)
        elif not fenced and (heading := _HEADING.match(line)):
            headings.setdefault(heading[1], []).append(number)
    if starts:
        spans = [range(a + 1, b) for a, b in pairwise([-1, *starts, len(lines)])]
    else:
        level = min(headings, default="")
        starts = headings.get(level, [])
        spans = [range(a, b) for a, b in pairwise([0, *starts, len(lines)])] if len(starts) > 1 else []
    return [span for span in spans if any(lines[n] for n in span)]


def _paragraphs(lines: Sequence[str], span: range) -> list[range]:
    runs = (list(run) for written, run in groupby(span, key=lambda n: bool(lines[n])) if written)
    return [range(run[0], run[-1] + 1) for run in runs]


def _has_title(lines: Sequence[str], paragraphs: list[range]) -> bool:
    """A short first line that is no sentence, above a few paragraphs that all are or are indented code."""
    paragraphs = [span for span in paragraphs if not lines[span[0]].startswith(("    ", "\t"))]
    if not 1 < len(paragraphs) < 5 or len(paragraphs[0]) > 1:
        return False
    title, *endings = (lines[span[-1]] for span in paragraphs)
    is_title = len(title) < _LONGEST_TITLE and not title.endswith((*_SENTENCE_END, ":"))
    return is_title and all(ending.endswith((*_SENTENCE_END, ":")) for ending in endings)


def _unwrapped(lines: Sequence[str], paragraph: range) -> Iterator[range]:
    start = paragraph.start
    for number in paragraph[1:]:
        above, line = lines[number - 1], lines[number]
        wrapped = len(above) in _WRAPPED_WIDTHS and not above.endswith(_SENTENCE_END) and line[0].islower()
        if not (wrapped and not lines[start][0].islower()) and not line[0].isspace():
            yield range(start, number)
            start = number
    yield range(start, paragraph.stop)


def _with_traces(lines: Sequence[str], paragraphs: list[range], traces: list[range]) -> list[range]:
    """Words that touch a trace, or lead up to it with a colon, are part of its item."""
    spans: list[range] = []
    is_trace, has_trace = set(traces), False
    for span in sorted([*paragraphs, *traces], key=lambda each: each.start):
        touches = bool(spans) and spans[-1].stop == span.start
        if span in is_trace:
            joins = bool(spans) and not has_trace and (touches or lines[spans[-1][-1]].endswith(":"))
        else:
            joins = touches
        has_trace = span in is_trace or joins
        spans.append(range(spans.pop().start, span.stop) if joins else span)
    return spans


def _entry(lines: Sequence[str], span: range, *, titled: bool) -> Entry:
    text = tidy("\n".join(lines[span.start : span.stop]))
    first, _, rest = text.partition("\n")
    place = f"line {next((n for n in span if lines[n]), span.start) + 1}"
    if marker := _HEADING.match(first) or (None if rest else _BULLET.match(first)):
        first = first[marker.end() :]
    if titled and rest and len(first) < _LONGEST_TITLE and not first.startswith(("Traceback", "```")):
        return Entry(rest.strip("\n"), place, title=first)
    return Entry(f"{first}\n{rest}".strip(), place)
