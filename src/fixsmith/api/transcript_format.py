"""A transcript as Markdown, and back. Agent Deck's transcripts have the same form."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from fixsmith.api.markdown import block
from fixsmith.contracts.errors import BadInput
from fixsmith.contracts.transcript import Record, RecordKind
from fixsmith.repo.textfile import unify_line_ends

MAX_RECORDS = 100_000

_SOURCES: dict[RecordKind, str] = {"input": "input -> ", "output": "output <- ", "test": "test ", "note": ""}
_OPENING = re.compile(r"(?m)^## (\d{4}-\d\d-\d\dT\S{2,40}) (.*)\n(?:[ \t]*\n){0,20}(`{3,})(?:text)?[ \t]*\n")
_FENCE = re.compile(r"(?m)^(`{3,})(.*)$")


def render_transcript(records: Sequence[Record], title: str = "Fixsmith transcript") -> str:
    return "\n\n".join([f"# {title}", *(f"{heading(each)}\n\n{block(each.text)}" for each in records)]) + "\n"


def heading(record: Record) -> str:
    time = record.time.astimezone(UTC)
    written = time.isoformat(timespec="microseconds" if time.microsecond % 1000 else "milliseconds")
    return f"## {written.replace('+00:00', 'Z')} {source_of(record)}"


def source_of(record: Record) -> str:
    return " ".join(f"{_SOURCES[record.kind]}{record.agent}".split())


def parse_transcript(text: str) -> list[Record]:
    """Empty if the text holds no record. A record that is cut off runs to the end."""
    # Our own first line never has one, so a carriage return there means that an editor added them all.
    if text.partition("\n")[0].endswith("\r"):
        text = unify_line_ends(text)
    if text.count("\n## 2") > MAX_RECORDS:
        raise BadInput(f"The transcript has more than {MAX_RECORDS:,} records. Split it.")
    return list(_records(text))


def _records(text: str) -> Iterator[Record]:
    position = 0
    while opening := _OPENING.search(text, position):
        end, position = _closing(text, opening.end(), opening[3])
        try:
            time = datetime.fromisoformat(opening[1])
            time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
        except (ValueError, OverflowError):
            continue
        source = f"{opening[2].strip()} "
        kind = next(kind for kind, start in _SOURCES.items() if source.startswith(start))
        agent = source.removeprefix(_SOURCES[kind]).strip()
        yield Record(time=time, kind=kind, agent=agent, text=text[opening.end() : end].removesuffix("\n"))


def _closing(text: str, start: int, fence: str) -> tuple[int, int]:
    """Where the text ends, and where its fence does. A person may have nested one of equal length."""
    depth = 0
    for line in _FENCE.finditer(text, start):
        if line[1] == fence:
            depth += 1 if line[2].strip() else -1
            if depth < 0:
                return line.start(), line.end()
    return len(text), len(text)
