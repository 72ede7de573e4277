"""Asks a model one question, for text or for data of a given shape."""

import json
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel, ValidationError

from fixsmith.agents.prompting import one_line, render
from fixsmith.contracts.base import first_problem
from fixsmith.contracts.errors import UnusableReply
from fixsmith.repo.excerpts import clip, estimate_tokens

if TYPE_CHECKING:
    from pydantic_ai.messages import ModelMessage
    from pydantic_ai.settings import ModelSettings

    from fixsmith.models.channel import Channel

Prompt = str | Callable[[int], str]
"""A function is given the tokens that there is room for. Text is never cut: it fits, or the call fails."""
Shape = TypeVar("Shape", bound=BaseModel)
Value = TypeVar("Value")

TRIES = 3
_FRAME_TOKENS = 32
_ECHOED_TOKENS = 400
_JSON_START = re.compile(r"[{\[]")
_MOST_STARTS = 200


def ask_text(
    channel: "Channel", label: str, prompt: Prompt, *, system: str = "", max_tokens: int | None = None
) -> str:
    return _ask(channel, label, prompt, system, "", {"max_tokens": max_tokens} if max_tokens else {})


def ask_typed(
    channel: "Channel",
    label: str,
    prompt: Prompt,
    shape: type[Shape],
    *,
    check: Callable[[Shape], Shape] = lambda answer: answer,
    system: str = "",
    max_tokens: int | None = None,
) -> Shape:
    """`check` returns the answer, corrected if need be, or raises `ValueError` to have it asked for again."""
    schema = shape.model_json_schema()
    return ask_json(
        channel,
        label,
        prompt,
        schema,
        lambda data: check(shape.model_validate(data)),
        system=system,
        max_tokens=max_tokens,
    )


def ask_json(
    channel: "Channel",
    label: str,
    prompt: Prompt,
    schema: dict[str, Any],
    accept: Callable[[Any], Value],
    *,
    system: str = "",
    max_tokens: int | None = None,
) -> Value:
    """Servers that can hold a reply to the schema do so; every model also reads it in the prompt."""
    from pydantic_ai.profiles import InlineDefsJsonSchemaTransformer

    # llama.cpp's server takes a `$ref` to mean any value.
    schema = InlineDefsJsonSchemaTransformer(schema).walk()
    wanted = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
    settings: ModelSettings = {"temperature": 0.2, "extra_body": {"response_format": wanted}}
    if max_tokens:
        settings["max_tokens"] = max_tokens
    shown = json.dumps(_without_titles(schema), separators=(",", ":"))
    reply = problem = ""
    for number in range(TRIES):
        closing = render("typed", schema=shown, reply=clip(reply, _ECHOED_TOKENS), problem=problem)
        reply = _ask(channel, f"{label}/{number}", prompt, system, closing, settings)
        try:
            return accept(json_in(reply))
        except ValueError as error:
            problem = first_problem(error) if isinstance(error, ValidationError) else str(error)
    channel.discard([f"{label}/{number}" for number in range(TRIES)])
    raise UnusableReply(
        f"{channel.endpoint.spec.name} gave no usable answer in {TRIES} tries "
        f"({one_line(problem).rstrip('.')}). Try a stronger model."
    )


def json_in(reply: str) -> Any:
    """The longest JSON object or array in a reply, which may have prose or a fence around it."""
    decoder, found, end = json.JSONDecoder(strict=False), [], 0
    for _ in range(_MOST_STARTS):
        if not (start := _JSON_START.search(reply, end)):
            break
        try:
            value, end = decoder.raw_decode(reply, start.start())
            found.append((end - start.start(), value))
        except json.JSONDecodeError as error:
            # What lies inside a broken object is a fragment, not the answer.
            end = max(error.pos, start.end())
        except RecursionError:
            break
    if not found:
        raise ValueError("the reply holds no complete JSON")
    return max(found, key=lambda each: each[0])[1]


def _ask(
    channel: "Channel", label: str, prompt: Prompt, system: str, closing: str, settings: "ModelSettings"
) -> str:
    from pydantic_ai.messages import ModelRequest, SystemPromptPart, UserPromptPart

    def compose(room: int) -> "list[ModelMessage]":
        room -= estimate_tokens(system + closing) + _FRAME_TOKENS
        question = UserPromptPart(
            f"{prompt if isinstance(prompt, str) else prompt(room)}\n\n{closing}".strip()
        )
        return [ModelRequest([SystemPromptPart(system), question] if system else [question])]

    return channel.ask(label, compose, settings).text or ""


def _without_titles(schema: Any) -> Any:
    if isinstance(schema, dict):
        kept = (key for key in schema if not (key == "title" and isinstance(schema[key], str)))
        return {key: _without_titles(schema[key]) for key in kept}
    return [*map(_without_titles, schema)] if isinstance(schema, list) else schema
