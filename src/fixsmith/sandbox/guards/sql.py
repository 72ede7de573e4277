"""No condition that is true of every row, such as `OR 1=1`."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache

from fixsmith.sandbox.guards.calls import UNKNOWN, Call, Objection
from fixsmith.sandbox.guards.files import Files, Source

_CLIENTS = (
    "psql pgcli mysql mariadb mycli sqlite3 duckdb sqlcmd sqlplus bq clickhouse-client cockroach snowsql"
)
CLIENTS = frozenset(_CLIENTS.split())

_MOST_TOKENS = 60
_COMMENT = re.compile(r"""('[^']*'|"[^"]*")|--[^\n]*|/\*!\d*|/\*.*?(?:\*/|\Z)|\*/""", re.DOTALL)
_OPENING = re.compile(r"(?i)(?<![a-z_-])(or|where|having)(?![a-z_])")
# An injected condition leaves its last quote to the query that it lands in.
_TOKEN = re.compile(
    r"""\s*('[^']{0,200}(?:'|\Z)|"[^"]{0,200}(?:"|\Z)|\d+\.?\d*|[a-z_][\w.]{0,200}|<>|[!<>=]=|\|\||--|\S)""",
    re.IGNORECASE,
)
_CONSTANT = re.compile(r"""(?is)['"\d].*|true|false|null""")
_COMPARISONS = {"=", "==", "<>", "!=", "<", ">", "<=", ">=", "like", "ilike", "in", "is", "between"}
_OPERATORS = _COMPARISONS | {"not", "and", "select", "(", ")", ",", "+", "-", "*", "/", "%", "||"}
_ENDINGS = {"", ";", ")", "--", "#", "or", "and", "order", "group", "limit", "union", "returning"}
_INCLUDE = re.compile(r"(?im)^[ \t]*(?:\\ir?[ \t]|\\\.|\.read[ \t]|source[ \t])[ \t]*([^\s;]+)")


def check(call: Call, files: Files) -> Iterator[Objection]:
    if call.program not in CLIENTS:
        return
    given = [Source(f"an argument of `{call.program}`", word.lstrip("-")) for word in call.words[1:]]
    scripts = [each for name in call.values("-f", "--file") for each in files.need(call, name)]
    scripts += files.need(call, "-")
    named = [each for each in files.named_by(call) if each.text != UNKNOWN or each.name.endswith(".sql")]
    for source in (*given, *scripts, *named):
        scripts += [each for name in _INCLUDE.findall(source.text)[:50] for each in files.need(call, name)]
    for source in (*given, *scripts, *named):
        yield from in_query(source)
    queries = [*call.values("-c", "--command", "-e", "--execute"), *filter(_OPENING.search, call.words)]
    if any(UNKNOWN in text for text in (*queries, *(each.text for each in (*scripts, *named)))):
        yield Objection(f"`{call.program}` is given SQL that cannot be read beforehand", certain=False)


def in_query(source: Source, *, is_sql: bool = True) -> Iterator[Objection]:
    if condition := tautology(source.text, is_sql=is_sql):
        yield Objection(f"{source.name} has the SQL tautology `{condition}`")


def tautology(text: str, *, is_sql: bool = True) -> str | None:
    """In text that may be other code, where `x or 1` is common, only comparisons count."""
    if is_sql:
        text = _COMMENT.sub(lambda match: match[1] or " ", text)
    else:
        text = text.replace("/**/", " ").replace('\\"', '"').replace("\\'", "'")
    for opening in _OPENING.finditer(text):
        tokens, after = _condition(text, opening.end())
        lowered = [token.lower() for token in tokens]
        if opening[1].lower() != "or" and after == "and":
            continue  # `WHERE 1=1 AND ...` is how programs begin a list of real conditions.
        compares = not _COMPARISONS.isdisjoint(lowered)
        if (compares or (is_sql and after in _ENDINGS)) and _always_true(tuple(tokens)):
            return f"{opening[1]} {' '.join(tokens)}"
    return None


def _condition(text: str, start: int) -> tuple[list[str], str]:
    """The tokens of the one condition that starts here, and the token after them."""
    tokens: list[str] = []
    depth, complete, in_between = 0, False, False
    while len(tokens) < _MOST_TOKENS and (match := _TOKEN.match(text, start)):
        token, word, start = match[1], match[1].lower(), match.end()
        ends = (
            word in _ENDINGS and not (word == ")" and depth) and not (word == "and" and (in_between or depth))
        )
        if ends or (complete and word not in _OPERATORS):
            return tokens + [")"] * depth, word
        tokens.append(token)
        depth += (word == "(") - (word == ")")
        complete = word == ")" or word not in _OPERATORS
        in_between = word == "between" or (in_between and word != "and")
    return tokens, ""


@lru_cache(maxsize=1024)
def _always_true(tokens: tuple[str, ...]) -> bool:
    match [token.lower() for token in tokens if token not in "()"]:
        case [left, "=" | "<=" | ">=" | "like", right] if left == right and re.match(r"\w", left):
            return True
        case [_, "like" | "ilike", pattern] if re.fullmatch("""['"]%+['"]?""", pattern):
            return True
    if not all(_CONSTANT.fullmatch(token) or token.lower() in _OPERATORS for token in tokens):
        return False
    # Only constants are left, so SQLite can work the condition out. Strings go in as parameters.
    strings = [token[1:].removesuffix(token[0]) for token in tokens if token[0] in "'\""]
    marked = ("?" if token[0] in "'\"" else token.lower().replace("ilike", "like") for token in tokens)
    with closing(sqlite3.connect(":memory:")) as database:
        try:
            return bool(database.execute(f"SELECT 1 WHERE {' '.join(marked)}", strings).fetchone())
        except (sqlite3.Error, UnicodeError):
            return False
