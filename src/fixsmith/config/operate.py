"""Grants, guards and the identity lock of `operate`."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from fixsmith.config.patterns import Pattern
from fixsmith.contracts.base import Contract

IdentityKind = Literal["gcp_projects", "kubernetes_contexts", "mongodb_databases"]

_NOUNS: dict[IdentityKind, str] = {
    "gcp_projects": "GCP project",
    "kubernetes_contexts": "Kubernetes context",
    "mongodb_databases": "MongoDB database",
}


class Grant(Contract):
    """Lets approved commands run outside the sandbox, on the network."""

    description: str = ""
    """Tells the planner what the grant is for."""
    env: tuple[str, ...] = ()
    """The environment variables that its commands get."""
    paths: tuple[Path, ...] = ()
    """Those under the user's home appear at the same place in the commands' own, otherwise empty, home."""
    allow_unreadable: bool = False
    """Whether a command may run although the guards cannot read all that it would do."""


class Rule(Contract):
    """Forbids a program, a pattern, or a pattern in one program's calls."""

    program: str = ""
    pattern: Pattern = ""
    """Looked for in each call's unquoted words, joined by spaces, and in the text and files it is given."""
    message: str = Field(min_length=1)

    @model_validator(mode="after")
    def _forbids_something(self) -> Self:
        if not (self.program or self.pattern):
            raise ValueError("a rule needs a program or a pattern")
        return self


class IdentityLock(Contract):
    gcp_projects: tuple[str, ...] = ()
    kubernetes_contexts: tuple[str, ...] = ()
    mongodb_databases: tuple[str, ...] = ()

    @property
    def is_set(self) -> bool:
        return any(getattr(self, kind) for kind in _NOUNS)

    def objection(self, kind: IdentityKind, name: str | None) -> str | None:
        """Why a command may not use `name`, which is None if it cannot be told."""
        if not name:
            return f"the identity lock cannot tell which {_NOUNS[kind]} is meant"
        if name not in getattr(self, kind):
            return f"the {_NOUNS[kind]} `{name}` is not in operate.identity.{kind}"
        return None

    def own_objection(self, kind: IdentityKind, name: str | None) -> str | None:
        """The same for Fixsmith's own calls, which are free until something is put in the lock."""
        return self.objection(kind, name) if self.is_set else None


class OperateSettings(Contract):
    grants: dict[str, Grant] = Field(default_factory=dict)
    rules: tuple[Rule, ...] = ()
    identity: IdentityLock = Field(default_factory=IdentityLock)
    command_seconds: PositiveFloat = 300
    heals: int = Field(default=2, ge=0, le=5)
    """How often a failed step may be changed and tried again."""
