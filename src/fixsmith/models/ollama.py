"""Ollama's native API. Its OpenAI-compatible one cannot set the window, and cuts prompts silently."""

import httpx2
from pydantic_ai.messages import ToolCallPart

from fixsmith.config.settings import ModelSpec
from fixsmith.models.chat import ChatModel, Json
from fixsmith.models.compatible import post
from fixsmith.models.endpoint import Endpoint

# Ollama reserves memory for the whole window, so a model's full one is not asked for by default.
_USUAL_WINDOW = 16_384


class OllamaModel(ChatModel):
    def __init__(self, name: str, client: httpx2.AsyncClient, root: str, window: int) -> None:
        super().__init__(name)
        self._client, self._root, self._window = client, root, window

    async def complete(self, body: Json) -> Json:
        for message in body["messages"]:
            for call in message.get("tool_calls", ()):
                function = call["function"]
                function["arguments"] = ToolCallPart(function["name"], function["arguments"]).args_as_dict()
        options: Json = {name: body.pop(name) for name in ("temperature", "stop") if name in body}
        options |= {"num_ctx": self._window, "num_predict": body.pop("max_tokens")}
        body |= {"options": options, "stream": False, "truncate": False, "shift": False}
        if wanted := body.pop("response_format", None):
            body["format"] = wanted["json_schema"]["schema"]
        answer = await post(self._client, f"{self._root}/api/chat", body)
        return {
            "choices": [{"message": answer["message"], "finish_reason": answer.get("done_reason")}],
            "usage": {
                "prompt_tokens": answer.get("prompt_eval_count"),
                "prompt_tokens_details": {"cached_tokens": answer.get("prompt_eval_cached_count")},
                "completion_tokens": answer.get("eval_count"),
            },
        }


async def connect_ollama(spec: ModelSpec, name: str, client: httpx2.AsyncClient, root: str) -> Endpoint:
    shown = await post(client, f"{root}/api/show", {"model": name})
    trained = [
        size for key, size in (shown.get("model_info") or {}).items() if key.endswith(".context_length")
    ]
    window = min([spec.context_tokens or _USUAL_WINDOW, *trained])
    tools = "tools" in shown["capabilities"] if "capabilities" in shown else None
    return Endpoint(spec, OllamaModel(name, client, root, window), window, tools)
