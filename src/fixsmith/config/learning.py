"""What runs learn, and how they use it."""

from pathlib import Path

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from fixsmith.contracts.base import Contract
from fixsmith.contracts.learning import Recalled


class LearningSettings(Contract):
    enabled: bool = True
    """Whether ordinary runs are recorded and get the lessons."""
    route_models: bool = False
    """Whether measured results may reorder a role's models. Off, since a fallback may be remote or dear."""
    allowances: bool = True
    """Whether a fix pauses where its model has never won. Naming `max_tokens` for a run turns this off."""
    prices: dict[str, NonNegativeFloat] = Field(default_factory=dict)
    """For each model's name, the price of a million tokens. Others count as free."""
    concurrency: dict[str, PositiveInt] = Field(default_factory=dict)
    """For each base URL or provider, the most requests that one process has open there."""
    example_tokens: NonNegativeInt = 2000
    """For the examples in one prompt."""
    environment: Path | None = None
    """A virtual environment for the benchmark's own tasks, in place of the one that `bench` installs."""
    on_workers: bool = False
    """Whether `bench` and `evolve` hand their trials to the workers."""
    recalled: Recalled | None = None
    """Set by Fixsmith when a run starts."""
