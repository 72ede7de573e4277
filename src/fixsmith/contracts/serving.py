"""Who calls the server, and what it says of runs."""

from datetime import datetime
from typing import Literal, get_args

from pydantic import Field, JsonValue

from fixsmith.contracts.base import Contract
from fixsmith.contracts.errors import BadInput, BudgetSpent
from fixsmith.contracts.proof import Verdict
from fixsmith.contracts.run import Event, Status

CallerRole = Literal["viewer", "operator", "admin"]
MemoryKind = Literal["run", "debate", "conflict"]


class Forbidden(BadInput):
    """The caller's role does not allow it."""


class DayUsedUp(BudgetSpent):
    """The caller has no tokens left today."""


class Caller(Contract):
    name: str
    role: CallerRole
    daily_tokens: int | None = None
    """In place of the server's default."""
    revoked: bool = False

    def has(self, role: CallerRole) -> bool:
        ranks = get_args(CallerRole)
        return ranks.index(self.role) >= ranks.index(role)

    def require(self, role: CallerRole) -> None:
        if not self.has(role):
            raise Forbidden(f"This needs the role {role}, and `{self.name}` is a {self.role}.")


class IssuedToken(Caller):
    token: str
    """Shown this once."""


class Budget(Contract):
    max_tokens: int | None = Field(default=None, ge=1, le=10**9)
    """For the whole run."""
    max_seconds: float | None = Field(default=None, gt=0, le=86_400)


class Submission(Budget):
    flow: str = Field(default="fix", max_length=200)
    inputs: dict[str, JsonValue] = Field(default_factory=dict)
    repo: str | None = Field(default=None, max_length=200)
    """A registered name. Not needed where there is only one."""
    commit: str | None = Field(default=None, pattern=r"^\w[\w./-]{0,200}$")
    """For a repository registered by URL: a branch, a tag or a whole commit id. HEAD unless given."""
    test: str | None = Field(default=None, min_length=1, max_length=2000)


class RunSummary(Contract):
    run: str
    flow: str
    repo: str
    title: str
    status: Status
    verdict: Verdict | None
    blocked: bool
    applied: bool
    started: datetime
    tokens: int
    seconds: float


class RunPage(Contract):
    runs: tuple[RunSummary, ...]
    next: float | None = None
    """Pass it as `before` for the next page."""


class StoredEvent(Event):
    id: int
    time: float


class Memory(Contract):
    run: str
    repo: str
    kind: MemoryKind
    text: str
    likeness: float = 0.0
    """From 0 to 1."""
