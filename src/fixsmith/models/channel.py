"""The one way to a model: every call is fitted, redacted, paid for and journalled here."""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pydantic_ai.messages import ModelMessage, ModelMessagesTypeAdapter, ModelResponse
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from fixsmith.config.settings import Role
from fixsmith.contracts.control import Deadline
from fixsmith.contracts.errors import BudgetSpent, ModelUnavailable
from fixsmith.contracts.transcript import RecordKind, Transcribing
from fixsmith.contracts.usage import Usage
from fixsmith.models.endpoint import Endpoint
from fixsmith.models.errors import FeatureRefused, OutOfTime, ShareSpent, WindowExceeded
from fixsmith.models.failures import explain_refusal
from fixsmith.models.replies import tidy
from fixsmith.models.waiting import run_until
from fixsmith.repo.excerpts import estimate_tokens

if TYPE_CHECKING:
    from fixsmith.models.router import Router

Compose = Callable[[int], list[ModelMessage]]
"""Builds a prompt within a number of tokens. Called again if the model or its window changes."""

_TOKENS_PER_PART = 8
_SHORTEST_USEFUL_REPLY = 256
_MOST_OVERFLOWS = 5
_AMPLE_SECONDS = 3600
_TEXT_FIELDS = ("content", "args", "provider_details")


def measure(messages: Sequence[ModelMessage], tools: Sequence[ToolDefinition] = ()) -> int:
    """An estimate in tokens."""
    texts = [f"{tool.name}{tool.description}{json.dumps(tool.parameters_json_schema)}" for tool in tools]
    texts += [_content(part) for message in messages for part in message.parts]
    return sum(estimate_tokens(text) + _TOKENS_PER_PART for text in texts)


def _content(part: object) -> str:
    return str(getattr(part, "content", None) or getattr(part, "args", ""))


def _news(messages: Sequence[ModelMessage]) -> Sequence[ModelMessage]:
    """What follows the model's last turn. A final response is only the start of an answer, written for it."""
    turns = [index for index, each in enumerate(messages[:-1]) if isinstance(each, ModelResponse)]
    return messages[turns[-1] + 1 :] if turns else messages


def _only_reasoned(response: ModelResponse) -> bool:
    return response.finish_reason == "length" and not (response.text or response.tool_calls)


class Channel:
    """One role's calls in one round. For one thread at a time."""

    def __init__(self, router: "Router", role: Role, round: int, deadline: Deadline, scope: str) -> None:
        self.redact = router.redact
        self.deadline = deadline
        self._router, self._role, self._round, self._scope = router, role, round, scope
        self._answered = False
        self._cached = 0
        self.last_reply = ""

    @property
    def endpoint(self) -> Endpoint:
        return self._router.endpoint(self._role, self.deadline)

    @property
    def tokens_left(self) -> int:
        """For this round. Its first call may draw on the share of later rounds."""
        return self._router.tokens_left(self._round if self._answered else None)

    @property
    def caching(self) -> bool:
        """Whether the server has said that it caches this conversation."""
        return self._cached > 0

    @property
    def calls_tools(self) -> bool | None:
        """None until it is known. A round does not see its own note, so that it replays as it first went."""
        endpoint = self.endpoint
        if endpoint.tools is None:
            notes = (self._router.journal.recall(self._tools_note(past)) for past in range(1, self._round))
            endpoint.tools = next((json.loads(note) for note in notes if note), None)
        return endpoint.tools

    def note_tools(self, called: bool) -> None:
        self.endpoint.tools = called
        self._router.journal.record(self._tools_note(self._round), json.dumps(called), Usage())

    def affordable(self, share: float, least: int) -> int:
        """The tokens that the model gets through in a `share` of the time left, at the pace seen so far."""
        seconds = min(self.deadline.remaining, self._router.deadline.remaining, _AMPLE_SECONDS)
        pace = self.endpoint.tokens_per_second
        return max(least, int(pace * seconds * share)) if pace else self.endpoint.window

    def _tools_note(self, round: int) -> str:
        return f"{round}/tools/{self.endpoint.spec.name}"

    def ask(
        self,
        label: str,
        compose: Compose,
        settings: ModelSettings | None = None,
        tools: Sequence[ToolDefinition] = (),
    ) -> ModelResponse:
        """`label` names the call within the round; a resumed run gets the same reply for it, unpaid."""
        if self.deadline.expired or self._router.deadline.expired:
            raise OutOfTime
        key = self._key(label)
        if recorded := self._router.journal.recall(key):
            [response] = ModelMessagesTypeAdapter.validate_json(recorded)
            assert isinstance(response, ModelResponse)
        else:
            try:
                response, usage = self._ask_any_model(compose, settings or {}, tools)
                reply = ModelMessagesTypeAdapter.dump_json([response]).decode()
                self._router.journal.record(key, reply, usage)
            finally:
                self._release()
        self._answered, self.last_reply = True, response.text or ""
        cached = response.usage.cache_read_tokens + response.usage.cache_write_tokens
        self._cached = response.usage.input_tokens if cached else 0
        return response

    def discard(self, labels: Sequence[str]) -> None:
        """These replies were of no use, so a resumed run asks anew. They stay paid for."""
        for label in labels:
            self._router.journal.record(self._key(label), "", Usage())

    def _key(self, label: str) -> str:
        return f"{self._scope}{self._round}/{label}"

    def _ask_any_model(
        self, compose: Compose, settings: ModelSettings, tools: Sequence[ToolDefinition]
    ) -> tuple[ModelResponse, Usage]:
        overflows = 0
        while True:
            endpoint = self.endpoint
            window = endpoint.window
            try:
                cap = endpoint.cap(settings)
                response, usage = self._ask(endpoint, compose, settings, tools)
                endpoint.reasons |= _only_reasoned(response)
                declined = response.finish_reason == "content_filter"
                if not declined and not (_only_reasoned(response) and endpoint.cap(settings) > cap):
                    return response, usage
                self._router.journal.record(self._key("unused"), "", usage)
                if declined:
                    raise ModelUnavailable(explain_refusal(endpoint.spec, response))
            except FeatureRefused:
                raise
            except WindowExceeded:
                overflows += 1
                if endpoint.window == window or overflows == _MOST_OVERFLOWS:
                    raise
            except ModelUnavailable as error:
                self._router.drop(endpoint.spec, error)

    def _ask(
        self, endpoint: Endpoint, compose: Compose, settings: ModelSettings, tools: Sequence[ToolDefinition]
    ) -> tuple[ModelResponse, Usage]:
        cap = endpoint.cap(settings)
        messages = [self._redacted(each) for each in compose(endpoint.window - cap - measure([], tools))]
        size = measure(messages, tools)
        if size + cap > endpoint.window:
            raise endpoint.too_small()
        settings = {**settings, "max_tokens": self._set_aside(max(0, size - self._cached), cap)}

        self._transcribe("input", _news(messages))
        started = time.monotonic()
        request = endpoint.request(messages, tools, settings, size)
        response = run_until(request, self.deadline, self._router.deadline)
        seconds = time.monotonic() - started

        reported = response.usage
        cached = min(reported.cache_read_tokens, reported.input_tokens)
        tokens = (reported.input_tokens or size) - cached + (reported.output_tokens or measure([response]))
        endpoint.tokens_per_second = max(endpoint.tokens_per_second, tokens / seconds)
        response = self._redacted(tidy(response, tools))
        self._transcribe("output", [response])
        return response, Usage(tokens=tokens, cached_tokens=cached, requests=1, seconds=seconds)

    def _transcribe(self, kind: RecordKind, messages: Sequence[ModelMessage]) -> None:
        if isinstance(journal := self._router.journal, Transcribing):
            texts = (
                f"{part.tool_name}: {_content(part)}" if hasattr(part, "tool_name") else _content(part)
                for message in messages
                for part in message.parts
            )
            journal.transcribe(kind, f"{self._role} ({self.endpoint.spec.name})", "\n\n".join(texts))

    def _set_aside(self, prompt: int, cap: int) -> int:
        """Like `_afford`, but waits while calls of other threads might use up what this one needs."""
        router = self._router
        self._release()
        with router.promising:
            while router.promised and router.tokens_left(None) - sum(router.promised.values()) < prompt + cap:
                if self.deadline.expired or router.deadline.expired:
                    raise OutOfTime
                router.promising.wait(0.2)
            reply = self._afford(prompt, cap)
            router.promised[self] = prompt + reply
        return reply

    def _release(self) -> None:
        with self._router.promising:
            self._router.promised.pop(self, None)
            self._router.promising.notify_all()

    def _afford(self, prompt: int, cap: int) -> int:
        """The longest reply that the budget covers after `prompt`."""
        least = prompt + min(cap, _SHORTEST_USEFUL_REPLY)
        if (left := self._router.tokens_left(None)) < least:
            raise BudgetSpent(
                f"The next model call needs about {least} tokens and {max(0, left)} are left: "
                "resume with a larger --max-tokens."
            )
        if self.tokens_left < least:
            raise ShareSpent
        # A reply cut short is wasted, so the last one of a round may run into the next round's share.
        return min(cap, left - prompt)

    def _redacted(self, value: Any) -> Any:
        if isinstance(value, str):
            # Lone surrogates, from bytes that were not text, cannot be sent.
            return self.redact(value).encode(errors="replace").decode()
        if isinstance(value, list):
            return [self._redacted(each) for each in value]
        if isinstance(value, dict):
            return {name: self._redacted(each) for name, each in value.items()}
        fields = {name: getattr(value, name) for name in ("parts", *_TEXT_FIELDS) if hasattr(value, name)}
        return replace(value, **self._redacted(fields)) if fields else value
