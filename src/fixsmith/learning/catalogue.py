"""The build scenarios and bugs that ship with Fixsmith, and those that users add. Each is a TOML file."""

import ast
import re
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field, ValidationError, model_validator

from fixsmith.config.toml_files import read_toml
from fixsmith.contracts.base import Contract, first_problem
from fixsmith.contracts.errors import BadInput

DATA = Path(__file__).parent / "data"
USER_FOLDER = "tasks"
PROJECT_FILES = ("database.py", "models.py", "schemas.py", "main.py", "pyproject.toml")


def names_of_tests(source: str) -> list[str]:
    """As pytest writes them, without parameters."""

    def tests_in(body: list[ast.stmt]) -> list[str]:
        return [node.name for node in body if isinstance(node, ast.FunctionDef) and node.name[:4] == "test"]

    body = ast.parse(source).body
    classes = [node for node in body if isinstance(node, ast.ClassDef) and node.name.startswith("Test")]
    return [*tests_in(body), *(f"{node.name}::{name}" for node in classes for name in tests_in(node.body))]


def _holding_tests(source: str) -> str:
    try:
        if not names_of_tests(source):
            raise ValueError("it holds no test")
    except SyntaxError as error:
        raise ValueError(f"line {error.lineno} is not valid Python") from error
    except (RecursionError, MemoryError) as error:
        raise ValueError("it is nested too deeply for Python") from error
    return source


Tests = Annotated[str, AfterValidator(_holding_tests)]


class Scenario(Contract):
    level: int = Field(ge=1, le=4)
    title: str = ""
    task: str = Field(min_length=1)
    tests: Tests
    reference: dict[str, str]

    @model_validator(mode="after")
    def _has_a_whole_reference(self) -> "Scenario":
        if {*self.solution} != {*PROJECT_FILES}:
            raise ValueError(f"the reference must consist of {', '.join(PROJECT_FILES)}")
        return self

    @property
    def text(self) -> str:
        return f"{self.task}\n{_common()['task']}".strip()

    @property
    def solution(self) -> dict[str, str]:
        return {**_common()["reference"], **self.reference}

    @property
    def hidden(self) -> dict[str, str]:
        return {"test_hidden.py": self.tests, "conftest.py": _common()["conftest"]}


class Replacement(Contract):
    old: str
    new: str


class Bug(Contract):
    kind: str = ""
    fault: str = ""
    module: str = Field(pattern=r"^\w+\.py$")
    source: str
    tests: Tests
    withheld: Tests
    fix: Replacement

    @model_validator(mode="after")
    def _can_be_fixed(self) -> "Bug":
        if self.source.count(self.fix.old) != 1:
            raise ValueError("`fix.old` must occur exactly once in `source`")
        return self


def read_catalogue(home: Path, folder: Path | None = None) -> dict[str, Scenario | Bug]:
    """By id: scenarios from the lowest level up, then bugs. `folder` replaces all the usual ones."""
    if folder and not folder.is_dir():
        raise BadInput(f"{folder} is not a folder. --tasks names a folder of TOML files.")
    found: dict[str, Scenario | Bug] = {}
    for each in [folder] if folder else [DATA / "scenarios", DATA / "bugs", home / USER_FOLDER]:
        for path in sorted(each.glob("*.[tT][oO][mM][lL]")):
            if path.name.startswith("."):
                continue
            name = re.sub(r"\W", "_", path.stem.lower())
            if name in found:
                raise BadInput(f"{path}: there is already a task named `{name}`. Rename the file.")
            found[name] = _read(path)
    return dict(sorted(found.items(), key=lambda pair: getattr(pair[1], "level", 5)))


def _read(path: Path) -> Scenario | Bug:
    fields = read_toml(path)
    try:
        return Bug.model_validate(fields) if "module" in fields else Scenario.model_validate(fields)
    except ValidationError as error:
        raise BadInput(f"{path}: {first_problem(error)}.") from error


@cache
def _common() -> dict[str, Any]:
    return read_toml(DATA / "scenario_common.toml")
