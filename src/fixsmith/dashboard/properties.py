"""A step's panel, made from its node's schema, so that a plug-in's node needs no code here."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from nicegui import ui

from fixsmith.contracts.flows import NodeCard, Schema
from fixsmith.dashboard.parts import box, choice, faint, field, fold
from fixsmith.flows.definition import END, Flow, Step

Field = TypeVar("Field", bound=ui.element)
Setter = Callable[[tuple[str, ...], Any], None]


def step_panel(flow: Flow, name: str, node: NodeCard, set_value: Setter) -> None:
    step = flow.steps[name]
    faint(node.description)
    schemas = node.input_schema.get("properties", {})
    required = {*node.input_schema.get("required", ())} - {*node.from_variables}
    usual = [each for each in schemas if each in node.from_variables and each not in step.given]

    def inputs(names: Iterable[str]) -> None:
        for each in names:
            label = f"{each} *" if each in required else each
            changed = partial(set_value, ("with", each))
            hinted(_input(label, schemas[each], step.given.get(each), changed), schemas[each])

    inputs(each for each in schemas if each not in usual)
    _edges(flow, step, node, set_value)
    visits = _input("Most visits", {"type": "integer"}, step.max_visits, partial(set_value, ("max_visits",)))
    hinted(visits, {"description": "A loop needs this on one of its steps."})
    if usual:
        with fold("Inputs taken from variables"), box("stack"):
            inputs(usual)
    if made := node.output_schema.get("properties"):
        faint(f"It sets {', '.join(step.save.get(each, each) for each in made)}.")


def hinted(element: Field, schema: Schema) -> Field:
    """Writes the description and the default below a field."""
    hints = [str(schema.get("description", "")).partition("\n")[0]]
    if schema.get("default") not in (None, "", [], {}):
        hints.append(f"Default: {json.dumps(schema['default'], ensure_ascii=False)[:80]}")
    if hint := " ".join(hints).strip():
        element.props("hide-bottom-space").props["hint"] = hint
    return element


def _edges(flow: Flow, step: Step, node: NodeCard, set_value: Setter) -> None:
    targets = [*flow.steps, END]
    edges: dict[tuple[str, ...], Any] = (
        {
            ("next", route): step.next.get(route) if isinstance(step.next, dict) else step.next
            for route in node.routes
        }
        if node.routes[1:]
        else {("next",): step.next}
    )
    for path, target in (edges | {("on_error",): step.on_error}).items():
        label = f"On {path[-1]}" if path[1:] else "Next" if path == ("next",) else "On an error"
        if isinstance(target, list | dict):
            faint(f"{label}: {', '.join(map(str, target))}. Change this in the YAML.")
            continue
        edge = choice(label, targets, target if target in targets else None, clearable=path == ("on_error",))
        edge.on_value_change(lambda event, path=path: set_value(path, event.value))


def _input(label: str, schema: Schema, value: Any, changed: Callable[..., None]) -> Any:
    kinds = [schema, *schema.get("anyOf", ())]
    options = [each for kind in kinds for each in kind.get("enum", ())]
    options += [True, False] if any(kind.get("type") == "boolean" for kind in kinds) else []
    closed = all("enum" in kind or kind.get("type") in ("boolean", "null", None) for kind in kinds)
    if options and closed and value in (None, *options):
        names = {
            json.dumps(each): str(each).lower() if isinstance(each, bool) else str(each) for each in options
        }
        element = choice(label, names, None if value is None else json.dumps(value), clearable=True)
        return element.on_value_change(lambda event: changed(json.loads(event.value or "null")))
    is_text = any(kind.get("type") == "string" for kind in kinds)

    def typed(text: str) -> Any:
        if not is_text:
            with suppress(ValueError, RecursionError):
                return json.loads(text, parse_constant=str)
        return text or None

    shown = (
        "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    )
    text = field(label, shown).props("autogrow" if is_text else "")
    return text.on_value_change(lambda event: changed(typed(event.value or "")))
