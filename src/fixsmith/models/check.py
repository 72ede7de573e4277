"""Asks a model one short question, to see that it answers."""

import time

from fixsmith.config.settings import ModelSpec, UserSettings
from fixsmith.contracts.control import Deadline
from fixsmith.contracts.errors import ModelUnavailable
from fixsmith.contracts.usage import Usage
from fixsmith.models.errors import OutOfTime
from fixsmith.models.router import Router
from fixsmith.repo.secrets import Redactor


class _NoJournal:
    def recall(self, key: str) -> None:
        return None

    def record(self, key: str, reply: str, usage: Usage) -> None:
        pass

    def usage(self) -> Usage:
        return Usage()


def check_model(spec: ModelSpec, redact: Redactor, seconds: float) -> str:
    deadline = Deadline(seconds)
    router = Router(UserSettings(models={"default": (spec,)}), _NoJournal(), redact, deadline)
    channel = router.channel("coder", 1, deadline)
    from pydantic_ai.messages import ModelRequest
    from pydantic_ai.settings import ModelSettings

    started = time.monotonic()
    brief: ModelSettings = {"max_tokens": 16, "stop_sequences": ["\n"]}
    try:
        channel.ask("check", lambda _: [ModelRequest.user_text_prompt("Say OK.")], brief)
    except OutOfTime as error:
        raise ModelUnavailable(f"{spec.name} did not answer in {seconds:g} s.") from error
    return f"answered in {time.monotonic() - started:.1f} s; window of {channel.endpoint.window:,} tokens"
