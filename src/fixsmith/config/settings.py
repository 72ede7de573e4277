"""The two kinds of settings. A repository is not trusted, so its own kind can grant nothing."""

from pathlib import Path
from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt, field_validator

from fixsmith.config.agents import AgentSettings
from fixsmith.config.debate import DebateSettings
from fixsmith.config.delivery import DeliverySettings
from fixsmith.config.learning import LearningSettings
from fixsmith.config.operate import OperateSettings
from fixsmith.config.patterns import Pattern
from fixsmith.config.review import ReviewSettings
from fixsmith.config.services import ServiceSettings
from fixsmith.config.serving import MemorySettings, ServeSettings
from fixsmith.contracts.base import Contract

MAX_PATTERNS = 100

Role = Literal[
    "coder",
    "sampler",
    "explorer",
    "formatter",
    "tester",
    "triager",
    "reviewer",
    "analyst",
    "solution",
    "critic",
    "security",
    "optimizer",
    "discovery",
    "architect",
    "planner",
    "teacher",
]
IsolationName = Literal["bubblewrap", "namespaces", "nono"]
CheckName = Literal["syntax", "imports", "patterns", "ruff", "eslint", "mypy", "pyright", "tsc"]


class ModelSpec(Contract):
    name: str
    """`provider:name`, or a bare name with `base_url`."""
    base_url: str | None = None
    api_key_env: str | None = None
    """The environment variable that holds the key, if not the provider's usual one."""
    context_tokens: PositiveInt | None = None
    reply_tokens: PositiveInt | None = None
    tools: bool | None = None
    """Whether the model can call tools; found out by trying when unset."""


class SandboxSettings(Contract):
    isolation: IsolationName | None = None
    """Use only this mechanism. By default, the first that works."""
    read: tuple[Path, ...] = ()
    """More paths that tests may read."""
    env: tuple[str, ...] = ()
    """Environment variables passed on to tests."""
    ports: tuple[int, ...] = ()
    """TCP ports on this machine's loopback that tests may reach."""
    install: bool = True
    """Whether to fetch the dependencies that a patch declares, into a disposable layer."""
    memory_mb: PositiveInt = 4096
    processes: PositiveInt = 1024
    output_mb: PositiveInt = 16
    file_mb: PositiveInt = 1024


class UserSettings(Contract):
    """From `config.toml` in the home folder, and from flags."""

    models: dict[Role | Literal["default"], tuple[ModelSpec, ...]] = Field(default_factory=dict)
    """For each role, the model and then its fallbacks."""
    max_tokens: PositiveInt = 100_000
    max_seconds: PositiveFloat = 900
    rounds: int = Field(default=3, ge=1, le=20)
    sandbox: SandboxSettings = SandboxSettings()
    agents: AgentSettings = Field(default_factory=AgentSettings)
    review: ReviewSettings = Field(default_factory=ReviewSettings)
    debate: DebateSettings = Field(default_factory=DebateSettings)
    services: ServiceSettings = Field(default_factory=ServiceSettings)
    operate: OperateSettings = Field(default_factory=OperateSettings)
    delivery: DeliverySettings = Field(default_factory=DeliverySettings)
    serve: ServeSettings = Field(default_factory=ServeSettings)
    memory: MemorySettings = Field(default_factory=MemorySettings)
    learning: LearningSettings = Field(default_factory=LearningSettings)


class ForbiddenPattern(Contract):
    pattern: Pattern = Field(min_length=1)
    """A regular expression, looked for in each line that a patch adds."""
    message: str = Field(min_length=1)
    files: tuple[str, ...] = ("**",)
    """Globs. One without a slash matches a file's name in any folder."""
    exclude: tuple[str, ...] = ()


class ProjectSettings(Contract):
    """From `fixsmith.toml` in the repository, before any patch."""

    test: str | None = None
    junit: str | None = None
    """A glob of the JUnit XML files that the command writes. When set, results come from these alone."""
    test_seconds: PositiveFloat = 120
    """A single test that takes longer counts as hung."""
    conventions: tuple[str, ...] | None = None
    """Globs of the files that state the project's conventions. Unset means the usual names."""
    context_tokens: PositiveInt = 4000
    checks: tuple[CheckName, ...] | None = None
    """Run only these static checks, and require each. Unset means all that the project configures."""
    presets: tuple[Literal["typescript"], ...] = ()
    forbidden: tuple[ForbiddenPattern, ...] = ()

    @field_validator("forbidden", mode="before")
    @classmethod
    def _are_few(cls, patterns: object) -> object:
        """`max_length` would count them only after compiling each."""
        if isinstance(patterns, list) and len(patterns) > MAX_PATTERNS:
            raise ValueError(f"there may be at most {MAX_PATTERNS} patterns")
        return patterns
