"""Reads settings files, and lays the caller's options over them."""

from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from fixsmith.config.settings import ModelSpec, ProjectSettings, UserSettings
from fixsmith.config.toml_files import parse_toml, read_toml
from fixsmith.contracts.base import Contract, first_problem
from fixsmith.contracts.errors import BadInput
from fixsmith.contracts.source import SourceTree

USER_FILE = "config.toml"
PROJECT_FILE = "fixsmith.toml"

Settings = TypeVar("Settings", bound=Contract)


class Options(Contract):
    """What a caller may set for one run. Unset fields keep the configured value."""

    test: str | None = None
    model: str | None = None
    base_url: str | None = None
    max_tokens: int | None = None
    max_seconds: float | None = None


def read_user_settings(home: Path) -> UserSettings:
    path = home / USER_FILE
    fields = read_toml(path) if path.exists() else {}
    if isinstance(models := fields.get("models"), dict):
        fields["models"] = {role: _model_chain(chain) for role, chain in models.items()}
    return _validate(UserSettings, fields, str(path))


def read_project_settings(tree: SourceTree, test: str | None) -> ProjectSettings:
    fields = parse_toml(tree.read(PROJECT_FILE), PROJECT_FILE) if PROJECT_FILE in tree.paths() else {}
    if private := sorted(fields.keys() & UserSettings.model_fields.keys()):
        raise BadInput(
            f"{PROJECT_FILE}: a repository may not set `{private[0]}`. "
            f"Move it to {USER_FILE} in your Fixsmith home; `fixsmith init` shows where that is."
        )
    if test is not None and not test.strip():
        raise BadInput("--test is empty. Give the command that runs the tests, or leave it out.")
    return _validate(ProjectSettings, fields | ({"test": test} if test else {}), PROJECT_FILE)


def with_options(settings: UserSettings, options: Options) -> UserSettings:
    fields = settings.model_dump() | options.model_dump(
        include={"max_tokens", "max_seconds"}, exclude_none=True
    )
    if options.max_tokens is not None:
        fields["learning"]["allowances"] = False
    if options.model == "none":
        fields["models"] = {}
        fields["agents"] |= dict.fromkeys(("explorer", "tester", "coder"))
    elif options.model is not None:
        fields["models"] = {"default": [ModelSpec(name=options.model, base_url=options.base_url)]}
    elif options.base_url:
        raise BadInput("--base-url needs --model NAME to say which of the server's models to use.")
    return _validate(UserSettings, fields, "Options")


def _model_chain(chain: object) -> list[object]:
    """A role takes one model or a list, each as a name or a table."""
    models = chain if isinstance(chain, list) else [chain]
    return [{"name": model} if isinstance(model, str) else model for model in models]


def _validate(kind: type[Settings], fields: dict[str, Any], origin: str) -> Settings:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise BadInput(f"{origin}: {first_problem(error)}.") from error
