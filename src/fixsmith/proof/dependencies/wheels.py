"""Fetches wheels for the project's interpreter with Fixsmith's own pip. Nothing in them is run."""

import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from email.parser import BytesHeaderParser
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion

from fixsmith.contracts.control import Deadline
from fixsmith.proof.asking import ask_python, temporary_folder
from fixsmith.proof.dependencies.declared import Declared, name_in
from fixsmith.proof.dependencies.installer import (
    MAX_PACKAGES,
    NoSuchPackage,
    cannot_install,
    not_from_registry,
    run_installer,
)
from fixsmith.sandbox.isolation import Sandbox

_PIP = (sys.executable, "-P", "-m", "pip", "--quiet", "--no-input", "--disable-pip-version-check")
_OVERRIDES = {"PIP_USER": "0", "PIP_REQUIRE_VIRTUALENV": "0"}
_INDEX_FAILURE = re.compile(r"Could not fetch URL \S+ (?!404)(?:(?:.*too many )?([45]\d\d) )?")
_NOT_A_NAME = re.compile(r"^\s*[-.]|^[^;]*[/@:\\]|\s--")


@dataclass(frozen=True)
class _Package:
    version: str
    requires: list[str]
    wheel: Path | None = None


class Wheels:
    """Follows dependencies itself. Pip would judge markers by its own interpreter, fetch again what the
    environment has, and build a package that another one names by URL."""

    def __init__(self, sandbox: Sandbox, before: Declared, after: Declared, deadline: Deadline) -> None:
        self._facts = ask_python(sandbox, "platform", None, deadline)
        self._python = sandbox.environment.python
        self._deadline = deadline
        self._own = after.own_python
        self._packages = {
            name_in(name): _Package(version, requires)
            for name, version, requires in reversed(self._facts["installed"])
        }
        known = set(map(name_in, before.python))
        # The user has already fetched these from wherever they point.
        fetched = {line for line in after.python if "@" in line and name_in(line) not in known}
        new = after.python - before.python - {line for line in fetched if name_in(line) in self._packages}
        self._wanted = list(self._applying(sorted(new), [""]))
        self.lacking = sorted(self._unmet())

    @property
    def identity(self) -> list[str]:
        return sorted(map(str, self._wanted))

    def install(self, target: Path) -> list[str]:
        with temporary_folder() as folder:
            fetched: list[str] = []
            while unmet := self._unmet():
                if repeated := [line for line in unmet if line in fetched]:
                    raise cannot_install(repeated, "the versions asked for are in conflict")
                if len(fetched := fetched + unmet) > MAX_PACKAGES:
                    raise cannot_install(self.lacking, f"it needs over {MAX_PACKAGES} packages")
                self._download(unmet, folder / str(len(fetched)))
            added = {name: package for name, package in self._packages.items() if package.wheel}
            wheels = [str(package.wheel) for package in added.values()]
            options = ["install", "--no-index", "--no-compile", "--target", str(target)]
            self._pip([*options, *wheels], folder, self.lacking)
        for script in target.glob("bin/*"):
            first, newline, rest = script.read_bytes().partition(b"\n")
            if first.startswith(b"#!") and b"python" in first:
                script.write_bytes(f"#!{self._python}".encode() + newline + rest)
        return sorted(f"{name}=={package.version}" for name, package in added.items())

    def _unmet(self) -> list[str]:
        versions: dict[str, SpecifierSet] = {}
        followed: set[tuple[str, str]] = set()
        pending = list(self._wanted)
        for requirement in pending:
            name = name_in(requirement.name)
            versions[name] = versions.get(name, SpecifierSet()) & requirement.specifier
            if (package := self._packages.get(name)) and _fits(package, versions[name]):
                # What an installed package itself needs is the user's affair.
                extras = {*requirement.extras, *([""] if package.wheel else [])}
                extras = {extra for extra in extras if (name, extra) not in followed}
                followed |= {(name, extra) for extra in extras}
                pending += self._applying(package.requires, extras)
        return [
            f"{name}{wanted}"
            for name, wanted in versions.items()
            if name not in self._packages or not _fits(self._packages[name], wanted)
        ]

    def _applying(self, lines: Iterable[str], extras: Iterable[str]) -> Iterator[Requirement]:
        environments = [self._facts["markers"] | {"extra": extra} for extra in extras]
        for line in lines if environments else ():
            if name_in(line) in self._own:
                continue
            try:
                requirement = Requirement(line)
                if requirement.marker and not any(map(requirement.marker.evaluate, environments)):
                    continue
            except (InvalidRequirement, UndefinedComparison, UndefinedEnvironmentName) as error:
                if not _NOT_A_NAME.search(line):
                    raise cannot_install([line], "that is not a valid requirement") from error
            if _NOT_A_NAME.search(line):
                raise not_from_registry(line)
            yield requirement

    def _download(self, requirements: list[str], folder: Path) -> None:
        folder.mkdir()
        self._pip(["download", "--dest", ".", *requirements], folder, requirements)
        for wheel in folder.glob("*.whl"):
            try:
                with ZipFile(wheel) as archive:
                    path = next(
                        filter(re.compile(r"[^/]+\.dist-info/METADATA").fullmatch, archive.namelist())
                    )
                    metadata = BytesHeaderParser().parsebytes(archive.read(path))
            except (BadZipFile, StopIteration) as error:
                raise cannot_install([wheel.name], "the wheel is damaged") from error
            requires = metadata.get_all("Requires-Dist", [])
            self._packages[name_in(metadata["Name"])] = _Package(metadata["Version"], requires, wheel)

    def _pip(self, arguments: list[str], folder: Path, packages: list[str]) -> None:
        facts, markers = self._facts, self._facts["markers"]
        options = ["--no-deps", "--only-binary=:all:", f"--python-version={markers['python_full_version']}"]
        kind, version = facts["abi"].split("-")[:2]
        if kind == "cpython":
            options += ["--implementation=cp", f"--abi=cp{version}"]
        else:
            options += ["--implementation=pp", f"--abi={kind}_{version}"]
        # Left to itself, pip also knows which older C libraries and systems this one can stand for.
        if markers["platform_machine"] not in sysconfig.get_platform().replace("universal2", "arm64 x86_64"):
            options.append(f"--platform={re.sub('[-.]', '_', facts['platform'])}")
        log = folder / "pip.log"
        try:
            argv = [*_PIP, *arguments, *options, f"--log={log}"]
            run_installer(argv, folder, _OVERRIDES, packages, self._deadline)
        except NoSuchPackage as error:
            # Pip says "no matching distribution" also when the index failed, and tells that only to its log.
            if failure := _INDEX_FAILURE.search(log.read_text(errors="replace")):
                cause = f"answered with status {failure[1]}" if failure[1] else "did not answer"
                raise cannot_install(packages, f"the index {cause}") from error
            raise


def _fits(package: _Package, wanted: SpecifierSet) -> bool:
    try:
        return not wanted or wanted.contains(package.version, prereleases=True)
    except InvalidVersion:
        return False
