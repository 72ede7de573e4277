"""Chooses the model for each role, falls back when one fails, and shares out the token budget."""

import gc
import threading
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import TYPE_CHECKING

from fixsmith.config.settings import ModelSpec, Role, UserSettings
from fixsmith.contracts.control import Deadline
from fixsmith.contracts.errors import BadInput, ModelUnavailable
from fixsmith.contracts.journal import Journal
from fixsmith.models.names import split_name

if TYPE_CHECKING:
    from fixsmith.models.channel import Channel
    from fixsmith.models.endpoint import Endpoint

REPAIR_SHARE = 0.3
"""Of the token budget, split evenly among the rounds after the first."""

_LIBRARIES = {"anthropic": "anthropic", "openai": "openai", "google": "google", "google-cloud": "google"}
# Two threads importing one large package can each find it half made.
_importing = threading.Lock()


def check_names(settings: UserSettings) -> None:
    for specs in settings.models.values():
        for spec in specs:
            split_name(spec)


def preload(settings: UserSettings) -> None:
    """Imports what the first choice of each role needs. Call it early, from any thread."""
    providers = {split_name(specs[0])[0] for specs in settings.models.values() if specs}
    if not providers:
        return
    with _importing:
        # These imports make many objects and no garbage, so collecting meanwhile only costs time.
        collecting = gc.isenabled()
        gc.disable()
        try:
            import_module("fixsmith.models.providers")
            import_module("fixsmith.models.staged")
            for provider in providers & _LIBRARIES.keys():
                import_module(f"pydantic_ai.models.{_LIBRARIES[provider]}")
        finally:
            if collecting:
                gc.enable()


class Router:
    """Cheap to make: nothing is imported or contacted before the first call."""

    def __init__(
        self, settings: UserSettings, journal: Journal, redact: Callable[[str], str], deadline: Deadline
    ) -> None:
        check_names(settings)
        self.settings, self.journal, self.redact, self.deadline = settings, journal, redact, deadline
        self._endpoints: dict[ModelSpec, Endpoint] = {}
        self._dropped: dict[ModelSpec, str] = {}
        self._connecting = threading.Lock()
        self.allowances: Mapping[str, int] = {}
        """For a model's name, the run's tokens past which it pauses once."""
        self.promised: dict[object, int] = {}
        """The most that each call under way may cost."""
        self.promising = threading.Condition()

    def models(self, role: Role) -> tuple[ModelSpec, ...]:
        """The role's own, else the default, else another role's."""
        named = self.settings.models
        return named.get(role) or named.get("default") or next(filter(None, named.values()), ())

    def channel(self, role: Role, round: int, deadline: Deadline, scope: str = "") -> "Channel":
        """`scope` keeps the channel's recorded calls apart from others' with the same labels."""
        preload(self.settings)
        from fixsmith.models.staged import StagedChannel

        return StagedChannel(self, role, round, deadline, scope)

    def endpoint(self, role: Role, deadline: Deadline) -> "Endpoint":
        """The first of the role's models that has not failed in this run."""
        from fixsmith.models.providers import connect

        if not (specs := self.models(role)):
            raise BadInput(f"No model is named for the {role}: pass --model PROVIDER:NAME.")
        with self._connecting:
            for spec in specs:
                if spec not in self._endpoints and spec not in self._dropped:
                    try:
                        self._endpoints[spec] = connect(
                            spec, self.settings.operate.identity, deadline, self.deadline
                        )
                    except ModelUnavailable as error:
                        self.drop(spec, error)
                if spec not in self._dropped:
                    return self._endpoints[spec]
        raise ModelUnavailable(" Then ".join(self._dropped[spec] for spec in specs))

    def drop(self, spec: ModelSpec, error: ModelUnavailable) -> None:
        self._dropped[spec] = self.redact(str(error))

    def tokens_left(self, round: int | None) -> int:
        """What `round` may still spend; with None, what the run may."""
        rounds = self.settings.rounds
        later = 0 if round is None else max(0, rounds - round)
        kept = REPAIR_SHARE * later / (rounds - 1) if later else 0
        return int(self.settings.max_tokens * (1 - kept)) - self.journal.usage().tokens
