"""Keys, tokens and passwords written into a file."""

import re
from collections.abc import Callable, Iterator

from fixsmith.proof.review.source import Hit, Source
from fixsmith.proof.static.change import is_data
from fixsmith.repo.roles import is_test
from fixsmith.repo.secrets import REDACTED, Redactor
from fixsmith.repo.textfile import shared_start

_ASSIGNED = re.compile(
    r"""(?i)(?:passw(?:or)?d|secret|token|(?:api|access|secret|private|auth|signing)[_-]?key)["']?\]?
    [ \t]{0,40}(?::[ \t]?\w{1,10}[ \t]?)?(?:=>?|:=?)[ \t]{0,40}[bu]?(["'])(?P<value>[!#-&(-~]{8,200})\1""",
    re.VERBOSE,
)
_NOT_A_VALUE = re.compile(
    r"^[/.~#$%@<\[(]|://|[{}<>\\]|^[A-Z]+(_[A-Z\d]+)+$|^[A-Za-z]+\d?([._:/-][A-Za-z]+\d?)+$"
)
_FILLER = re.compile(
    r"(?i)x{5}|\*{3}|\.{3}|0{8}|your|placeholder|redacted|change.?me|x-oauth|^(pass(word)?|pwd)\d*$"
)
_SAMPLE = re.compile(r"(?i)example|sample|dummy|fake|test")
_DOCUMENT = re.compile(
    r"(?i)\.(md|rst|txt|adoc|po)$|(^|/)(docs?|examples?)/|[._-](example|sample|template)\b"
)
_LOCAL_ADDRESS = re.compile(r"@(localhost|127\.0\.0\.1|[\w-]+(?![\w.-])|[\w.-]*example\b)")
_LONGEST_LINE = 2000


def credentials(source: Source, redact: Callable[[str], str]) -> Iterator[Hit]:
    """`redact` knows the user's own secrets, and the shapes of well-known keys."""
    is_aside = is_test(source.path) or is_data(source.path) or bool(_DOCUMENT.search(source.path))
    hidden = redact(source.text)
    pairs = zip(source.lines, hidden.split("\n"), strict=False) if hidden != source.text else ()
    for number, (line, shown) in enumerate(pairs, 1):
        if shown.count(REDACTED) > line.count(REDACTED):
            start = shared_start(line, shown)
            end = len(line) - shared_start(line[start:][::-1], shown[::-1])
            value = line[start:end]
            is_key = value.startswith("-----BEGIN")
            if is_key or _is_real(value, line[end : end + 100], is_aside):
                # Tests do need keys of their own.
                is_fixture = is_aside and (is_key or is_test(source.path))
                yield Hit("secret", "medium" if is_fixture else "high", number, value)
    for number, line in enumerate(source.lines, 1) if not is_aside and _ASSIGNED.search(hidden) else ():
        for match in _ASSIGNED.finditer(line[:_LONGEST_LINE]):
            value = match["value"]
            is_plain = _NOT_A_VALUE.search(value) or _FILLER.search(value) or _SAMPLE.search(value)
            if _is_mixed(value) and not is_plain:
                yield Hit("secret", "high", number, value)


def _is_real(value: str, after: str, is_aside: bool) -> bool:
    if _FILLER.search(value) or (is_aside and _SAMPLE.search(value)):
        return False
    if after.startswith("@"):
        return not _LOCAL_ADDRESS.match(after) and not is_aside
    # A secret file also holds addresses and plain settings, and all of them are redacted.
    return Redactor(())(value) != value or (len(value) >= 12 and _is_mixed(value) and "://" not in value)


def _is_mixed(value: str) -> bool:
    return bool(re.search(r"\d", value) and re.search("[A-Za-z]", value)) and " " not in value
