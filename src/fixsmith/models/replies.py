"""Makes a reply ready to parse: reasoning is taken out, and tool calls written as text become real ones."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic_ai.messages import ModelResponse, ModelResponsePart, TextPart, ToolCallPart
from pydantic_ai.tools import ToolDefinition

# Only at the start, or closed on a line of its own when the template opened it: code may hold such tags too.
_REASONING = re.compile(
    r"""\A(?:
        \s* <(think|thinking|thought|reasoning)> .*? (?:</\1>\s*|\Z)
        | \s* \[THINK\] .*? (?:\[/THINK\]\s*|\Z)
        | (?:(?!<think>).)*? ^</think>$ \s*
    )""",
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
_JSON_CALL = re.compile(r'\{\s*"(?:name|tool|type|function|arguments|parameters)"')
# An unclosed tag takes the rest of the text, or each one would search it again.
_XML_CALL = re.compile(r"<function=(\w+)>(.*?)(</function>|\Z)", re.DOTALL)
_XML_ARGUMENT = re.compile(r"<parameter=(\w+)>\n?(.*?)\n?(</parameter>|\Z)", re.DOTALL)
_CALL_WRAPPERS = re.compile(r"</?tool_call>|\[TOOL_CALLS\]|```(?:json)?\s*```")


def without_reasoning(text: str) -> str:
    return _REASONING.sub("", text)


def tidy(response: ModelResponse, tools: Sequence[ToolDefinition]) -> ModelResponse:
    parts: list[ModelResponsePart] = []
    for part in response.parts:
        if not isinstance(part, TextPart):
            parts.append(part)
            continue
        text = without_reasoning(part.content)
        calls = [] if response.tool_calls or not tools else list(_written_calls(text, tools))
        for written, _ in calls:
            text = text.replace(written, "")
        if calls:
            text = _CALL_WRAPPERS.sub("", text).strip()
        parts += [replace(part, content=text)] if text else []
        parts += [call for _, call in calls]
    return replace(response, parts=parts)


def _written_calls(text: str, tools: Sequence[ToolDefinition]) -> Iterator[tuple[str, ToolCallPart]]:
    """Each call to a tool on offer, with the text that it was written as."""
    schemas = {tool.name: tool.parameters_json_schema.get("properties", {}) for tool in tools}
    if tagged := [match for match in _XML_CALL.finditer(text) if match[3] and match[1] in schemas]:
        for match in tagged:
            arguments: dict[str, Any] = {
                name: value for name, value, closed in _XML_ARGUMENT.findall(match[2]) if closed
            }
            for name, value in arguments.items():
                if schemas[match[1]].get(name, {}).get("type") != "string":
                    with suppress(ValueError, RecursionError):
                        arguments[name] = json.loads(value)
            yield match[0], ToolCallPart(match[1], arguments)
        return
    end = 0
    for match in _JSON_CALL.finditer(text):
        if match.start() < end:
            continue
        try:
            value, end = json.JSONDecoder(strict=False).raw_decode(text, match.start())
        except (ValueError, RecursionError):
            continue
        call = value["function"] if isinstance(value.get("function"), dict) else value
        name = str(call.get("name") or call.get("tool"))
        given = call.get("arguments") or call.get("parameters") or call.get("args") or {}
        if name in schemas and isinstance(given, dict | str):
            yield text[match.start() : end], ToolCallPart(name, given)
