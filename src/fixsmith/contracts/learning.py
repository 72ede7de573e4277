"""What runs leave behind, and what is learned from it."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from fixsmith.contracts.base import Contract
from fixsmith.contracts.repair import Source

Kind = Literal["fix", "build"]
Stage = Literal["requirements", "specification", "code", "repair", "review"]
RULES_HEADING = "## Rules learned from earlier runs"


class Topic(Contract):
    """What a task is about. The terms are compared, and never shown to a model."""

    kind: Kind
    terms: tuple[str, ...] = ()


class Rule(Contract):
    text: str
    kind: Kind | None = None
    """The tasks that it is for; None for all."""
    origin: str
    """The failure class that it is against, or `user`."""

    @property
    def name(self) -> str:
        """A class's rule is the same rule in any wording."""
        return self.text if self.origin == "user" else f"{self.origin}/{self.kind}"

    def is_for(self, kind: Kind) -> bool:
        return self.kind in (None, kind)


class Example(Contract):
    """A change that passed every test."""

    id: str
    topic: Topic
    task: str = ""
    """The benchmark task that it answers, if any."""
    paths: tuple[str, ...]
    patch: str


class Routes(Contract):
    models: dict[Stage, tuple[str, ...]] = Field(default_factory=dict)
    """Best first."""
    sources: tuple[Source, ...] = ()
    head_start: float = 0
    """The seconds for which the search works alone before a model is asked."""
    allowances: dict[str, int] = Field(default_factory=dict)
    """For a model's name, the tokens past which it has never fixed failing tests."""


class Lessons(Contract):
    rules: tuple[Rule, ...] = ()
    proposed: tuple[Rule, ...] = ()
    """Written by a model. They reach no prompt until a person accepts them or they win in evolution."""
    examples: tuple[Example, ...] = ()
    routes: Routes = Field(default_factory=Routes)
    declined: tuple[str, ...] = ()
    """The rules and examples that were removed, and so are not learned again."""
    tasks: tuple[str, ...] = ()
    """The benchmark tasks that all this was learned from."""


class Version(Contract):
    """Never changed once stored. Version 0 is the empty one."""

    number: int = 0
    parent: int = 0
    created: datetime | None = None
    note: str = "Nothing learned"
    lessons: Lessons = Field(default_factory=Lessons)


class Recalled(Contract):
    """The lessons of one run. They are fixed when it starts, so that it resumes as it began."""

    repo: str
    version: int
    rules: tuple[Rule, ...]
    examples: tuple[str, ...]
    """The ids of those examples of the version that the run may see."""
    routes: Routes
    task: str = ""
    """The benchmark task that the run is for, if any."""


class RoundEnd(Contract):
    """Where a run stood after a round."""

    fixed: int
    """Target tests that its best patch passes."""
    tokens: int
    """Spent so far."""


class Failure(Contract):
    name: str
    excerpt: str = ""
    """Kept only if no class fits, for a model to name."""


class ModelUse(Contract):
    stage: Stage
    model: str
    tokens: int


class Observation(Contract):
    """All that learning keeps of a run."""

    run: str
    kind: Kind
    task: str = ""
    reported: bool = False
    """Whether it began with a report, which makes a fix dearer than failing tests alone."""
    solved: bool
    source: Source | None = None
    seconds: float
    rounds: tuple[RoundEnd, ...]
    uses: tuple[ModelUse, ...] = ()
    failures: tuple[Failure, ...] = ()
    example: Example | None = None


def learned_rules(conventions: str) -> list[str]:
    """The rules that head a run's conventions, for a prompt that has no room for the rest."""
    heading, *lines = conventions.partition("\n\n")[0].split("\n")
    return [line.removeprefix("- ") for line in lines] if heading == RULES_HEADING else []
