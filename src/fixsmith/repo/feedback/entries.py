"""One piece of feedback as a file gave it, and what makes it the same piece in another file."""

import datetime
import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from fixsmith.contracts.errors import BadInput
from fixsmith.repo.excerpts import clip

MAX_ENTRIES = 200_000
MAX_LINES = 2_000_000
MAX_ENTRY_TOKENS = 20_000
MAX_TITLE_LENGTH = 160

_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_SPREADSHEET_DAY = re.compile(r"(\d{5})(?:[.,]\d+)?")
_SPREADSHEET_EPOCH = datetime.date(1899, 12, 30)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATE_PART = re.compile(rf"\d{{1,20}}|{'|'.join(_MONTHS)}")
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d[\d:.]*( ?[+-]\d\d:?\d\d)?")


@dataclass(frozen=True, slots=True)
class Entry:
    body: str
    place: str
    """Where it stands in its file."""
    title: str = ""
    id: str = ""
    url: str = ""
    author: str = ""
    date: str = ""
    rating: int | None = None
    labels: tuple[str, ...] = ()
    """Also its type, priority and log level."""
    closed: bool = False
    machine: bool = False
    """A program wrote it, so its words are not a person's."""

    @property
    def text(self) -> str:
        return f"{self.title}\n{self.body}".strip()


@dataclass
class Reading:
    format: str
    entries: list[Entry]
    notes: list[str] = field(default_factory=list)
    problem: str = ""
    """Names a part that could not be read."""


def bounded(entries: Iterable[Entry]) -> list[Entry]:
    kept = []
    for entry in entries:
        kept.append(entry)
        check_count(len(kept))
    return kept


def check_count(entries: int) -> None:
    if entries > MAX_ENTRIES:
        raise BadInput(f"it holds more than {MAX_ENTRIES:,} items. Split it into smaller files.")


def check_lines(lines: int) -> None:
    if lines > MAX_LINES:
        raise BadInput(f"it has more than {MAX_LINES:,} lines. Split it into smaller files.")


def without_noise(text: str) -> str:
    """What terminals, web pages and fixed-width exports leave behind."""
    for unseen in "\0\u200b\ufeff":
        text = text.replace(unseen, "")
    return _COLOUR.sub("", text).replace("\xa0", " ")


def tidy(text: str) -> str:
    """The same text, however it was saved, and of a bounded length."""
    text = without_noise(clip(text, MAX_ENTRY_TOKENS)).encode(errors="replace").decode()
    return "\n".join(line.rstrip() for line in unicodedata.normalize("NFC", text).splitlines()).strip()


def headline(text: str) -> str:
    line = " ".join(text[: 4 * MAX_TITLE_LENGTH].split())
    return line if len(line) <= MAX_TITLE_LENGTH else line[: MAX_TITLE_LENGTH - 3].rstrip() + "..."


def fingerprint(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode(errors="replace")).hexdigest()[:16]


def identities(entries: Iterable[Entry]) -> Iterator[str]:
    """Do not depend on the file's name, format or order, so a later export repeats them.

    An id alone would not do, since every spreadsheet has a row 1. Rows that have no id and are alike are
    different people who say the same.
    """
    repeats: Counter[str] = Counter()
    texts: dict[str, str] = {}
    for entry in entries:
        if not entry.id:
            alike = fingerprint(entry.author, _day(entry.date), entry.rating, *entry.text.split())
            repeats[alike] += 1
            yield fingerprint(alike, repeats[alike])
        elif _can_be_edited(entry) and entry.text == texts.setdefault(entry.id, entry.text):
            yield fingerprint(entry.id, *entry.title.split())
        else:
            yield fingerprint(entry.id, *entry.text.split())


def _can_be_edited(entry: Entry) -> bool:
    """Whether its id and title are particular enough to stand for it when its text changes."""
    return bool(entry.title) and (
        not entry.id.isdigit() or (entry.rating is None and entry.title.count(" ") > 1)
    )


def revision(entry: Entry) -> str:
    """Changes when an entry is edited, labelled or closed."""
    return fingerprint(entry.rating, sorted(entry.labels), entry.closed, *entry.text.split())


def _day(date: str) -> list[int]:
    """Sorted, so that nobody has to guess whether the day or the month came first."""
    if serial := _SPREADSHEET_DAY.fullmatch(date):
        date = str(_SPREADSHEET_EPOCH + datetime.timedelta(int(serial[1])))
    parts = _DATE_PART.findall(_TIME_OF_DAY.sub(" ", date.lower()))[:3]
    numbers = (_MONTHS.index(part) + 1 if part in _MONTHS else int(part) for part in parts)
    return sorted(number - 2000 if 2000 <= number < 2100 else number for number in numbers)
