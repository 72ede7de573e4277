"""Keeps the comments that stand above a flow's steps with those steps, while the flow is edited."""

import re
from collections.abc import Iterator

from fixsmith.contracts.flows import Place
from fixsmith.flows.reading import read_yaml


def _keys(text: str) -> Iterator[tuple[Place, int, int]]:
    """The flow's own keys, its steps and its end, each with the index and the indentation of its line."""
    lines, seen = text.split("\n"), set[int]()
    for place, number in sorted(read_yaml(text).lines.items(), key=lambda each: (each[1], len(each[0]))):
        if (len(place) == 1 or (len(place), place[0]) == (2, "steps")) and number not in seen:
            seen.add(number)
            yield place, number - 1, _depth(lines[number - 1])
    yield (), len(lines) - 1, 0


def without_headings(text: str) -> tuple[str, dict[Place, list[str]]]:
    """Takes out the comments and blank lines above each key.

    The YAML library ties them to the value before, with which they would move or be deleted.
    """
    text = text.replace("\r\n", "\n").removesuffix("\n") + "\n"
    lines, keys = text.split("\n"), [*_keys(text)]
    deepest = max(depth for _, _, depth in keys)
    headings: dict[Place, list[str]] = {}
    for at, (place, end, depth) in reversed([*enumerate(keys)]):
        # A deeper `#` may be a line of a text.
        limit = deepest if at and keys[at - 1][0][:1] == ("steps",) else depth
        start = end
        while start and re.fullmatch(rf"\s*| {{0,{limit}}}#.*", lines[start - 1]):
            start -= 1
        headings = {place: [line[min(depth, _depth(line)) :] for line in lines[start:end]]} | headings
        del lines[start:end]
    return "\n".join(lines), headings


def with_headings(text: str, headings: dict[Place, list[str]]) -> str:
    """That of a key which is gone goes to the next, since it may head several."""
    lines, keys = text.split("\n"), {place: (at, depth) for place, at, depth in _keys(text)}
    carried: list[str] = []
    for place, heading in headings.items():
        carried += heading if place in keys or any(heading) else []
        if place in keys:
            at, depth = keys[place]
            lines[at] = "".join(f"{' ' * depth}{line}".rstrip() + "\n" for line in carried) + lines[at]
            carried = []
    return "\n".join(lines)


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip(" "))
