"""Reads YAML that is not trusted into JSON data, and remembers the line of each value."""

import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from fixsmith.contracts.flows import FlowProblem, InvalidFlow, Place

MAX_CHARACTERS = 500_000
MAX_VALUES = 50_000
MAX_DEPTH = 32

# YAML 1.2's scalars. In PyYAML's 1.1, `no`, `010`, `12:30` and `2030-01-01` would not stay as they are typed.
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,17})")
_DECIMAL = re.compile(r"[-+]?((0|[1-9][0-9]{0,17})?\.[0-9]+([eE][-+]?[0-9]{1,2})?|[1-9][eE][-+]?[0-9]{1,2})")
_QUOTE_IT = 'A value that starts with `{{` needs quotes, as in "{{ name }}".'


@dataclass
class Document:
    data: Any = None
    lines: dict[Place, int] = field(default_factory=dict)
    blocks: set[Place] = field(default_factory=set)
    """The texts written after `|`, whose lines are the file's."""

    def line_of(self, place: Place, within: int = 1) -> int:
        """Of the value or, if it is missing, of what should hold it. `within` is a line of its text."""
        if place in self.blocks:
            return self.lines[place] + within
        while place and place not in self.lines:
            place = place[:-1]
        return self.lines.get(place, 1)


def read_yaml(text: str, *, typed: bool = True) -> Document:
    """Unless `typed`, `true` and `1` are text too."""
    if len(text) > MAX_CHARACTERS:
        raise _refusal(f"It is longer than {MAX_CHARACTERS:,} characters.", 1)
    text = text.encode(errors="replace").decode()
    try:
        _check_events(text)
        root = yaml.compose(text, yaml.CBaseLoader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        raise _bad_syntax(text, error, mark.line + 1 if mark else 1) from error
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise _refusal("It holds a control character, which YAML does not allow.", line) from error
    reader = _Reader(typed)
    reader.document.data = reader.convert(root, ()) if root else None
    return reader.document


def _bad_syntax(text: str, error: yaml.MarkedYAMLError, line: int) -> InvalidFlow:
    source = "".join(text.split("\n")[line - 1 : line])
    if re.match(r" *\t", source):
        return _refusal("YAML is indented with spaces, not tabs.", line)
    if unseen := re.search(r"(?m)^ *(-|[\w-]+:)?\xa0", text):
        return _refusal("Type a plain space for the no-break one.", text.count("\n", 0, unseen.start()) + 1)
    if re.search(r"[:-] +\{\{", source):
        return _refusal(_QUOTE_IT, line)
    cause = ", ".join(filter(None, [error.context, error.problem]))
    return _refusal(f"This is not valid YAML: {cause}.", line)


def _check_events(text: str) -> None:
    """Ahead of composing, which recurses in C."""
    depth = 0
    for event in yaml.parse(text, yaml.CBaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise _refusal(f"It is nested more than {MAX_DEPTH} deep.", _line(event))
        if getattr(event, "tag", None):
            raise _refusal("There may be no YAML tags. Quote text that starts with `!`.", _line(event))


class _Reader:
    def __init__(self, typed: bool) -> None:
        self._typed = typed
        self.document = Document()
        self._values = self._characters = 0

    def convert(self, node: yaml.Node, place: Place, depth: int = 0) -> Any:
        self._count(node, depth)
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, place, depth + 1)
        if isinstance(node, yaml.SequenceNode):
            for index, item in enumerate(node.value):
                self.document.lines[(*place, index)] = _line(item)
            return [self.convert(item, (*place, index), depth + 1) for index, item in enumerate(node.value)]
        assert isinstance(node, yaml.ScalarNode)
        if node.style == "|":
            self.document.blocks.add(place)
        return _plain(node.value) if self._typed and not node.style else node.value

    def _mapping(self, node: yaml.MappingNode, place: Place, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _refusal(_QUOTE_IT, _line(key))
            self._count(key, depth)
            if key.value == "<<" and not key.style:
                for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    if not isinstance(source, yaml.MappingNode):
                        raise _refusal("`<<` takes a mapping.", _line(key))
                    merged = self.convert(source, place, depth) | merged
            elif key.value in own:
                raise _refusal(f"`{key.value}` is given twice.", _line(key))
            else:
                self.document.lines[(*place, key.value)] = _line(key)
                own[key.value] = self.convert(value, (*place, key.value), depth)
        return merged | own

    def _count(self, node: yaml.Node, depth: int) -> None:
        self._values += 1
        self._characters += len(node.value) if isinstance(node, yaml.ScalarNode) else 0
        if depth > MAX_DEPTH:
            raise _refusal(f"Its aliases nest it more than {MAX_DEPTH} deep.", _line(node))
        if self._values > MAX_VALUES or self._characters > MAX_CHARACTERS:
            limits = f"{MAX_VALUES:,} values or {MAX_CHARACTERS:,} characters"
            raise _refusal(f"With its aliases written out, it holds more than {limits}.", _line(node))


def _plain(text: str) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _DECIMAL.fullmatch(text) else text


def _line(part: yaml.Node | yaml.Event) -> int:
    return part.start_mark.line + 1 if part.start_mark else 1


def _refusal(message: str, line: int) -> InvalidFlow:
    return InvalidFlow([FlowProblem(kind="syntax", message=message, line=line)])
