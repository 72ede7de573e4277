"""A channel that knows its stage: it asks the model measured best for it, when its endpoint has room."""

import copy
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from pydantic_ai.messages import ModelResponse
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from fixsmith.config.settings import Role
from fixsmith.contracts.control import Deadline
from fixsmith.contracts.errors import BudgetSpent
from fixsmith.contracts.learning import Stage
from fixsmith.contracts.usage import Usage
from fixsmith.models.channel import Channel, Compose
from fixsmith.models.endpoint import Endpoint
from fixsmith.models.errors import OutOfTime
from fixsmith.models.places import limit_at, place_of

if TYPE_CHECKING:
    from fixsmith.models.router import Router

STAGES: Mapping[Role, Stage] = {
    "discovery": "requirements",
    "architect": "specification",
    "coder": "code",
    "reviewer": "review",
}
_POLL_SECONDS = 0.05
_PAUSED = "allowance/paused"
_slots: dict[tuple[str, int], threading.Semaphore] = {}


class StagedChannel(Channel):
    def __init__(self, router: "Router", role: Role, round: int, deadline: Deadline, scope: str) -> None:
        self._stage = "repair" if role == "coder" and round > 1 else STAGES.get(role)
        super().__init__(_routed(router, role, self._stage), role, round, deadline, scope)

    def _ask(
        self, endpoint: Endpoint, compose: Compose, settings: ModelSettings, tools: Sequence[ToolDefinition]
    ) -> tuple[ModelResponse, Usage]:
        self._check_allowance(endpoint.spec.name)
        with self._slot(endpoint):
            response, usage = super()._ask(endpoint, compose, settings, tools)
        # The journal keeps this with the reply, and learning reads it from there.
        return replace(response, metadata={"stage": self._stage, "model": endpoint.spec.name}), usage

    def _check_allowance(self, model: str) -> None:
        allowance, journal = self._router.allowances.get(model), self._router.journal
        if allowance and journal.usage().tokens >= allowance and not journal.recall(_PAUSED):
            journal.record(_PAUSED, "true", Usage())
            raise BudgetSpent(
                f"In this repository {model} has never found a fix after {allowance:,} tokens, "
                "so the run paused there. Resume it to go on."
            )

    @contextmanager
    def _slot(self, endpoint: Endpoint) -> Iterator[None]:
        place = place_of(endpoint.spec)
        if not (limit := limit_at(place, self._router.settings)):
            yield
            return
        slots = _slots.setdefault((place, limit), threading.Semaphore(limit))
        while not slots.acquire(timeout=_POLL_SECONDS):
            if self.deadline.expired or self._router.deadline.expired:
                raise OutOfTime
        try:
            yield
        finally:
            slots.release()


def _routed(router: "Router", role: Role, stage: Stage | None) -> "Router":
    """The same router, with the role's measured models in their measured order. Others keep their place."""
    learning = router.settings.learning
    if not (stage and learning.route_models and learning.recalled):
        return router
    order, listed = learning.recalled.routes.models.get(stage, ()), router.models(role)
    measured = iter(sorted((s for s in listed if s.name in order), key=lambda s: order.index(s.name)))
    chain = tuple(next(measured) if spec.name in order else spec for spec in listed)
    routed = copy.copy(router)
    routed.settings = router.settings.model_copy(update={"models": {**router.settings.models, role: chain}})
    return routed
