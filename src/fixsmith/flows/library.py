"""Finds flows by name: the built-in ones, then the user's, then the repository's."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from fixsmith.config.services import ServiceSettings
from fixsmith.contracts.errors import BadInput
from fixsmith.contracts.flows import FlowCard, FlowFile, InvalidFlow, Origin
from fixsmith.contracts.text import decoded
from fixsmith.flows.definition import BUILT_IN, parse_flow, suggestion
from fixsmith.flows.reading import MAX_CHARACTERS
from fixsmith.repo.textfile import unify_line_ends

if TYPE_CHECKING:
    from fixsmith.flows.validation import Validated

USER_FOLDER = "flows"
REPOSITORY_FOLDER = ".fixsmith/flows"
SUFFIXES = (".yaml", ".yml")
MAX_CALL_DEPTH = 5
TOO_DEEP = f"Flows may call flows at most {MAX_CALL_DEPTH} deep."


def read_flow_file(path: Path, origin: Origin = "file") -> FlowFile:
    try:
        if not path.is_file():
            raise BadInput(f"There is no file {path}.")
        with open(path, "rb") as stream:
            # No character takes more than four bytes, so a longer file is still refused as too long.
            data = stream.read(4 * MAX_CHARACTERS + 8)
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from error
    return FlowFile(name=path.stem, origin=origin, path=str(path), text=unify_line_ends(decoded(data)))


class Library:
    def __init__(self, home: Path, root: Path, services: ServiceSettings) -> None:
        self.services = services
        self._root = root
        self._folders: dict[Origin, Path] = {
            "built-in": Path(str(BUILT_IN)),
            "user": home / USER_FOLDER,
            "repository": root / REPOSITORY_FOLDER,
        }
        self._cards: dict[str, FlowCard | BadInput] = {}
        self._callers: list[FlowFile] = []

    def paths(self) -> Iterator[tuple[Origin, Path]]:
        """Of several with one name, the first counts."""
        for origin, folder in self._folders.items():
            yield from (
                (origin, path) for path in sorted(folder.glob("*")) if path.suffix.lower() in SUFFIXES
            )

    def read(self, origin: Origin, path: Path) -> FlowFile:
        try:
            inside = origin != "repository" or path.resolve().is_relative_to(self._root)
        except (RuntimeError, ValueError):
            inside = False
        if not inside:
            raise BadInput(f"{path} does not lead to a file in the repository.")
        return read_flow_file(path, origin)

    def find(self, name: str) -> FlowFile:
        """By name, or by the path of a file in the repository."""
        if name.lower().endswith(SUFFIXES):
            return self.read("repository", self._root / name)
        for origin, path in self.paths():
            if path.stem == name:
                return self.read(origin, path)
        hint = (
            suggestion(name, [path.stem for _, path in self.paths()]) or " `fixsmith flow list` lists them."
        )
        raise BadInput(f"There is no flow `{name}`.{hint}")

    def validated(self, file: FlowFile) -> "Validated":
        """Also checks the flows that it calls."""
        from fixsmith.flows.validation import validate

        self._callers.append(file)
        try:
            return validate(file.text, self)
        except InvalidFlow as error:
            raise InvalidFlow(error.problems, file.path or "The flow") from error
        finally:
            self._callers.pop()

    def card(self, flow: str) -> FlowCard:
        from fixsmith.flows.validation import card_of

        file = self.find(flow)
        if any(file.text == caller.text for caller in self._callers):
            return card_of(parse_flow(file.text), {})
        if len(self._callers) > MAX_CALL_DEPTH:
            raise BadInput(TOO_DEEP)
        if file.text not in self._cards:
            try:
                self._cards[file.text] = self.validated(file).card
            except BadInput as error:
                self._cards[file.text] = error
        if isinstance(found := self._cards[file.text], BadInput):
            raise found
        return found
