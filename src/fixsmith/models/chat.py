"""A PydanticAI model for servers that speak OpenAI's chat format.

OpenAI's own client takes half a second to import, a third of the time to a run's first
request, and Ollama's native API and in-process models need this mapping anyway.
"""

from abc import abstractmethod
from typing import Any, cast

from pydantic_ai.exceptions import ModelAPIError, ModelEmptyResponseError
from pydantic_ai.messages import (
    FinishReason,
    ModelMessage,
    ModelResponse,
    ModelResponsePart,
    SystemPromptPart,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.usage import RequestUsage

Json = dict[str, Any]
# Reasoning that some servers want back with the tool calls it led to.
_ECHOED = ("reasoning_content", "reasoning", "reasoning_details", "thinking", "extra_content")
_ENDINGS: dict[str, FinishReason] = {"length": "length", "content_filter": "content_filter"}


class ChatModel(Model):
    """Maps messages to and from the chat format. Subclasses say where they go."""

    def __init__(self, name: str) -> None:
        # With this, control tokens such as <|im_start|> in a file reach the model as plain text.
        super().__init__(profile={"may_tokenize_special_tokens_in_content": True, "context_window": None})
        self._name = name

    @property
    def model_name(self) -> str:
        return self._name

    @property
    def system(self) -> str:
        return "chat"

    @abstractmethod
    async def complete(self, body: Json) -> Json:
        """Answers a chat-completions request in the same format."""

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        settings = model_settings or {}
        optional = {
            "max_tokens": settings.get("max_tokens"),
            "temperature": settings.get("temperature"),
            "stop": settings.get("stop_sequences"),
            "response_format": cast(Json, settings.get("extra_body") or {}).get("response_format"),
            "tools": [
                {
                    "type": "function",
                    "function": {
                        "name": tool.name,
                        "description": tool.description,
                        "parameters": tool.parameters_json_schema,
                    },
                }
                for tool in model_request_parameters.function_tools
            ],
        }
        body: Json = {
            "model": self._name,
            "messages": [entry for each in messages for entry in _to_chat(each)],
        }
        body |= {name: value for name, value in optional.items() if value not in (None, [])}
        try:
            return _from_chat(await self.complete(body), self._name)
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise ModelAPIError(self._name, "the reply is not a chat completion") from error


def _to_chat(message: ModelMessage) -> list[Json]:
    if isinstance(message, ModelResponse):
        entry: Json = {"role": "assistant", "content": message.text or ""}
        if message.tool_calls:
            entry |= _echoed(message.provider_details or {})
            entry["tool_calls"] = [
                {
                    "id": call.tool_call_id,
                    "type": "function",
                    "function": {"name": call.tool_name, "arguments": call.args_as_json_str()},
                    **_echoed(call.provider_details or {}),
                }
                for call in message.tool_calls
            ]
        return [entry]
    entries: list[Json] = []
    for part in message.parts:
        if isinstance(part, ToolReturnPart):
            entries.append(
                {"role": "tool", "tool_call_id": part.tool_call_id, "content": part.model_response_str()}
            )
        elif isinstance(part, SystemPromptPart | UserPromptPart):
            entries.append(
                {"role": "user" if isinstance(part, UserPromptPart) else "system", "content": part.content}
            )
    return entries


def _echoed(entry: Json) -> Json:
    return {name: entry[name] for name in _ECHOED if entry.get(name)}


def _from_chat(completion: Json, model_name: str) -> ModelResponse:
    if not completion["choices"]:
        raise ModelEmptyResponseError(model_name, "the reply is empty")
    choice = completion["choices"][0]
    message = choice.get("message") or {}
    content = message.get("content") or ""
    if not isinstance(content, str):
        content = "".join(piece.get("text", "") for piece in content)
    parts: list[ModelResponsePart] = [TextPart(content)] if content else []
    for entry in message.get("tool_calls") or ():
        function = entry["function"]
        call = ToolCallPart(
            str(function["name"]), function.get("arguments"), provider_details=_echoed(entry) or None
        )
        call.tool_call_id = entry.get("id") or call.tool_call_id
        parts.append(call)
    refusal = {"refusal": message["refusal"]} if message.get("refusal") else {}
    return ModelResponse(
        parts,
        model_name=model_name,
        finish_reason="content_filter" if refusal else _ENDINGS.get(choice.get("finish_reason"), "stop"),
        provider_details=_echoed(message) | refusal or None,
        usage=_usage(completion),
    )


def _usage(completion: Json) -> RequestUsage:
    usage = completion.get("usage") or {}
    read, written, total = (
        int(usage.get(f"{kind}_tokens") or 0) for kind in ("prompt", "completion", "total")
    )
    cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
    return RequestUsage(
        input_tokens=read,
        # Gemini and xAI count reasoning in the total alone.
        output_tokens=max(written, total - read) if read else written,
        # llama.cpp reports its cache among its timings.
        cache_read_tokens=int(cached or (completion.get("timings") or {}).get("cache_n") or 0),
    )
