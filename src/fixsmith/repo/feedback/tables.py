"""Reads CSV as stores, trackers and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from fixsmith.contracts.errors import BadInput
from fixsmith.repo.feedback.entries import Reading, check_count
from fixsmith.repo.feedback.records import Record, first_of, holds_text, read_records, role_of

_SEPARATORS = ",;\t|"
_HEADER_REACH = 30
_SAMPLE = 2**16
_LONGEST_NAME = 60
_TOTALS = re.compile(r"(?i)(grand )?(totals?|sum):?")

# The default would refuse a cell that holds a long log.
csv.field_size_limit(2**30)


@dataclass(frozen=True)
class _Header:
    separator: str
    line: int
    """Its last line, or 0 if the table has none."""
    names: list[str]


def read_table(text: str, *, expected: bool) -> Reading | None:
    """None for other text, unless the file's name says that it is a table."""
    sample = text[:_SAMPLE]
    header = _known_header(sample, expected) or (_guessed_header(sample) if expected else None)
    if header is None:
        return None
    width = max(index for index, name in enumerate(header.names) if name.strip()) + 1
    names = header.names[:width]
    bare_names = [name.strip() for name in names]
    records, overlong = [], []
    for line, cells in _rows(text, header):
        if any(cell.strip() for cell in cells[width:]):
            if width > 1 and not holds_text(names[-1]):
                overlong.append(f"line {line}")
                continue
            # Someone typed the separator in the last column, without quotes.
            cells = [*cells[: width - 1], f"{header.separator} ".join(filter(None, cells[width - 1 :]))]
        if [cell.strip() for cell in cells[:width]] != bare_names:
            records.append(Record(f"line {line}", list(zip(names, cells, strict=False))))
            check_count(len(records))
    if records and _TOTALS.fullmatch(next(cell.strip() for _, cell in records[-1].fields if cell.strip())):
        records.pop()
    reading = read_records("CSV", records)
    if overlong:
        reading.problem = (
            f"Left out for having more cells than the header: {first_of(overlong)}. "
            f"Put text that holds {header.separator!r} in double quotes."
        )
    return reading


def _rows(text: str, header: _Header) -> Iterator[tuple[int, list[str]]]:
    lines = io.StringIO(text).readlines()
    reader = csv.reader(lines[header.line :], delimiter=header.separator, skipinitialspace=True)
    start = header.line
    for cells in reader:
        end = header.line + reader.line_num
        if end - start > 1:
            _check_quotes(lines[start:end], header.separator, start + 1)
        if any(cell.strip() for cell in cells):
            yield start + 1, cells
        start = end


def _check_quotes(lines: list[str], separator: str, first: int) -> None:
    """A quote that is never closed would swallow the rows after it."""
    try:
        row = re.sub(rf'" +(?=[{separator}\n]|\Z)', '"', "".join(lines))
        next(csv.reader([row], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise BadInput(f'a quote on line {first} is not closed. Inside quotes, write " as "".') from error


def _first_rows(sample: str, separator: str) -> Iterator[_Header]:
    reader = csv.reader(io.StringIO(sample), delimiter=separator, skipinitialspace=True)
    for cells in islice(reader, _HEADER_REACH):
        if any(cell.strip() for cell in cells):
            yield _Header(separator, reader.line_num, cells)


def _known_header(sample: str, expected: bool) -> _Header | None:
    """The first of the rows that name most known columns. Titles and export details may stand above it."""

    def known(header: _Header) -> int:
        return len({role_of(name) for name in header.names if len(name) < _LONGEST_NAME} - {("", 0)})

    rows = [row for separator in _SEPARATORS for row in _first_rows(sample, separator)]
    best = max(rows, key=known, default=None)
    if best is None or not known(best):
        return None
    has_text = any(map(holds_text, best.names))
    if known(best) > 1:
        # A sentence may list "notes, comments, tags" too, but no row of its width follows it.
        below = next((row for row in rows if row.separator == best.separator and row.line > best.line), best)
        return best if expected or (has_text and len(below.names) >= len(best.names)) else None
    # One known word makes a header only if nothing above it could be a row of data.
    above = (row for row in rows if row.separator == best.separator and row.line < best.line)
    is_first = all(sum(map(bool, row.names)) < max(2, len(best.names)) for row in above)
    return best if expected and has_text and is_first else None


def _guessed_header(sample: str) -> _Header | None:
    """For columns of unknown names, or of none. A single column is plain text."""
    for separator in sorted(_SEPARATORS, key=sample.count, reverse=True):
        rows = list(_first_rows(sample, separator))
        width = len(rows[-1].names) if rows else 0
        table = [row for row in rows if len(row.names) == width]
        if width > 1 and len(table) > 0.7 * len(rows):
            first = table[0]
            if not any(_is_data(cell.strip()) for cell in first.names):
                return first
            return _Header(separator, 0, [f"column {number + 1}" for number in range(width)])
    return None


def _is_data(cell: str) -> bool:
    return cell[:1].isdigit() or (len(cell.split()) > 4 and not cell.endswith("?"))
