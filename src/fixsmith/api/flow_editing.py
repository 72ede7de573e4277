"""Changes a flow's YAML in place, keeping its comments and layout."""

import io
import os
import re
from collections.abc import Callable
from copy import copy
from itertools import count
from typing import Any

from pydantic import JsonValue
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.error import YAMLError

from fixsmith.api.flow_comments import with_headings, without_headings
from fixsmith.api.flows import library, list_nodes, validate_flow
from fixsmith.api.project import Folder
from fixsmith.config.home import find_home
from fixsmith.contracts.errors import BadInput, Conflict
from fixsmith.contracts.flows import InvalidFlow
from fixsmith.flows.definition import END, Flow, Target, parse_flow, steps_in
from fixsmith.flows.library import USER_FOLDER, read_flow_file


def add_step(text: str, node: str, after: str | None) -> tuple[str, str]:
    """Returns the new text and the step's name. It goes between `after` and what followed that.

    Where `after` has several routes, it goes on the first.
    """
    flow, stem = parse_flow(text), re.sub(r"[^A-Za-z0-9_-]", "_", node)[:58]
    names = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
    name = next(each for each in names if each not in (*flow.steps, END))
    [card] = list_nodes([node])

    def change(document: CommentedMap) -> None:
        steps, position = document["steps"], len(flow.steps)
        onward: Target = END
        if after in flow.steps:
            position = [*flow.steps].index(after) + 1
            path, onward = next(flow.steps[after].exits(), (("next",), END))
            _own(steps, after, *path[:-1])[path[-1]] = name
        routes = {route: copy(onward) for route in card.routes}
        steps.insert(position, name, {"uses": node, "next": routes if card.routes[1:] else onward})

    return _edited(text, change), name


def remove_step(text: str, name: str) -> str:
    """What led to it leads to the first step that followed it, or to the end."""
    flow = _having(text, name)
    if len(flow.steps) == 1:
        raise BadInput("A flow needs a step. Add another before you remove this one.")
    following = (target for path, target in flow.steps[name].exits() if path[0] == "next")
    onward = next((target for target in following if name not in steps_in(target)), END)

    def bypass(target: Target) -> Target:
        kept = [step for each in steps_in(target) for step in (steps_in(onward) if each == name else [each])]
        kept = [*dict.fromkeys(each for each in kept if each != END)]
        return kept if kept[1:] else kept[0] if kept else END

    def change(document: CommentedMap) -> None:
        steps = document["steps"]
        for other, step in flow.steps.items():
            for path, target in step.exits():
                if name in steps_in(target):
                    new = bypass(target)
                    _own(steps, other, *path[:-1])[path[-1]] = (
                        steps_in(new)[0] if "on_error" in path[:1] else new
                    )
        del steps[name]
        if name in steps_in(flow.start):
            first, start = next(iter(steps)), bypass(flow.start)
            if "start" in document or start not in (first, END):
                document.insert([*document].index("steps"), "start", first if start == END else start)

    return _edited(text, change)


def set_value(text: str, step: str, path: tuple[str, ...], value: JsonValue) -> str:
    """Sets a field of a step, such as `("with", "prompt")` or `("next", "pass")`. None removes it."""
    written = _having(text, step).steps[step]
    [card] = list_nodes([written.uses])

    def change(document: CommentedMap) -> None:
        holder = _own(document["steps"], step)
        if path[1:] and not isinstance(holder.get(path[0]), dict):
            routes = card.routes if path[0] == "next" else ()
            holder[path[0]] = CommentedMap({route: copy(written.next) for route in routes})
        inner = _own(holder, *path[:-1])
        if value is None:
            inner.pop(path[-1], None)
        else:
            inner[path[-1]] = value
        if not inner:
            del holder[path[0]]

    return _edited(text, change)


def save_flow(text: str, *, replacing: str | None = None, repo: Folder = ".") -> str:
    """Writes a valid flow among the user's own, under its `name`, and returns that.

    A file is overwritten only if it holds `replacing`, the text that the editing began from.
    """
    if problems := validate_flow(text, repo=repo).problems:
        raise InvalidFlow(problems)
    name = parse_flow(text).name
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]*", name):
        raise BadInput("To be saved, a flow's `name` must be letters, digits, - and _.")
    origin, path = next(((o, p) for o, p in library(repo).paths() if p.stem == name), ("user", None))
    if origin != "user":
        raise BadInput(f"A {origin} flow is named `{name}`. Give yours another `name`.")
    if path and read_flow_file(path).text not in (replacing, text):
        raise Conflict(
            f"The saved flow `{name}` is not the text that you began from, and would be lost. "
            "Give yours another `name`, or open that one."
        )
    path = path or find_home() / USER_FOLDER / f"{name}.yaml"
    path.parent.mkdir(exist_ok=True)
    draft = path.with_suffix(f".{os.urandom(4).hex()}.draft")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)
    return name


def _having(text: str, step: str) -> Flow:
    if step not in (flow := parse_flow(text)).steps:
        raise BadInput(f"The flow has no step `{step}`.")
    return flow


def _own(holder: Any, *path: str | int) -> Any:
    """The mapping at `path`, unless a change to it would reach other steps as well."""
    for key in path:
        inherited = key not in dict(holder.non_merged_items())
        holder = holder[key]
        if inherited or holder.anchor.value:
            raise BadInput(f"`{key}` is shared through a YAML anchor, so change it in the text.")
    return holder


def _edited(text: str, change: Callable[[CommentedMap], None]) -> str:
    yaml, written = YAML(), io.StringIO()
    yaml.preserve_quotes, yaml.width = True, 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    bare, headings = without_headings(text)
    try:
        document = yaml.load(bare)
        change(document)
    # A step named `1` or `true` is text to Fixsmith, and is not found by that name here.
    except (YAMLError, KeyError, ValueError) as error:
        raise BadInput("This flow can be changed only as text.") from error
    yaml.dump(document, written)
    return with_headings(written.getvalue(), headings)
