"""Sends chat requests over HTTP, and allows for the ways in which servers differ from OpenAI's."""

import re

import httpx2
from pydantic_ai.exceptions import ModelConnectionError, ModelHTTPError, ModelTimeoutError

from fixsmith.models.chat import ChatModel, Json

_UNSUPPORTED = re.compile(r"unsupported|not support|not allowed|deprecated|only", re.IGNORECASE)
_NO_SCHEMAS = re.compile("response_format|schema|grammar", re.IGNORECASE)


class CompatibleModel(ChatModel):
    def __init__(self, name: str, client: httpx2.AsyncClient, url: str, *, is_vllm: bool) -> None:
        super().__init__(name)
        self._client, self._url, self._is_vllm = client, url, is_vllm
        self._refused: set[str] = set()

    async def complete(self, body: Json) -> Json:
        if self._is_vllm and body["messages"][-1]["role"] == "assistant":
            # Otherwise it closes the answer that was begun, and starts another.
            body |= {"continue_final_message": True, "add_generation_prompt": False}
        while True:
            sent = {name: value for name, value in body.items() if name not in self._refused}
            if "max_tokens" in self._refused:
                sent["max_completion_tokens"] = body["max_tokens"]
            try:
                return await post(self._client, f"{self._url}/chat/completions", sent)
            except ModelHTTPError as error:
                named = _refused_in(str(error.body)) & sent.keys()
                if error.status_code not in (400, 422) or not named:
                    raise
                self._refused |= named


def _refused_in(said: str) -> set[str]:
    """Reasoning models refuse parameters one at a time, by name."""
    named = {"response_format"} if _NO_SCHEMAS.search(said) else set()
    if _UNSUPPORTED.search(said):
        named |= {name for name in ("temperature", "stop") if name in said}
        named |= {"max_tokens"} if "max_completion_tokens" in said else set()
    return named


async def post(client: httpx2.AsyncClient, url: str, body: Json) -> Json:
    model = body["model"]
    try:
        response = await client.post(url, json=body)
    except httpx2.RequestError as error:
        kind = ModelTimeoutError if isinstance(error, httpx2.TimeoutException) else ModelConnectionError
        reached = isinstance(error, httpx2.ReadError | httpx2.ReadTimeout | httpx2.RemoteProtocolError)
        raise kind(model, str(error) or type(error).__name__, phase="read" if reached else None) from error
    try:
        answer = response.json()
    except ValueError:
        answer = response.text
    if not response.is_success:
        raise ModelHTTPError(response.status_code, model, answer, headers=response.headers)
    answer = dict(answer)
    # A gateway that has begun to answer reports a failure with status 200, and so does LM Studio.
    for part in (answer, *(answer.get("choices") or ())):
        if failure := part.get("error") or (part.get("finish_reason") == "error" and "the reply broke off"):
            raise ModelHTTPError(_status_meant(failure), model, {"error": failure}, headers=response.headers)
    return answer


def _status_meant(failure: object) -> int:
    code = str(failure.get("code")) if isinstance(failure, dict) else ""
    if re.fullmatch(r"[45]\d\d", code):
        return int(code)
    return 404 if "Unexpected endpoint" in str(failure) else 502
