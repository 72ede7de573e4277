"""Finds how a project runs its tests."""

import os
import posixpath
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field

from fixsmith.config.settings import ProjectSettings
from fixsmith.contracts.errors import BadInput
from fixsmith.proof.runners.commands import MAKEFILES, npm_scripts, read_package
from fixsmith.proof.runners.python import in_folder, python_command
from fixsmith.proof.runners.suite import Suite
from fixsmith.repo.roles import is_test, is_test_file
from fixsmith.sandbox.environment import ProjectEnvironment
from fixsmith.sandbox.snapshot import Snapshot

_SAMPLES = re.compile(r"(^|/)(examples?|fixtures?|templates?|vendor|third_party|docs?)/")
_PROGRAMS = {
    "go test": "go",
    "cargo test": "cargo",
    "node:test": "node",
    "vitest": "vitest",
    "jest": "jest",
    "mocha": "mocha",
}


@dataclass
class Runner:
    """All the suites that a verdict runs."""

    suites: list[Suite]
    not_run: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return " + ".join(dict.fromkeys(suite.name for suite in self.suites))

    @property
    def command(self) -> str:
        commands = [suite.command for suite in self.suites]
        return "; ".join(f"({c})" if c.startswith("cd ") and len(commands) > 1 else c for c in commands)


def find_runner(trees: list[Snapshot], settings: ProjectSettings, environment: ProjectEnvironment) -> Runner:
    """A later tree adds only the suites of languages and folders that the first has none for."""
    if settings.test:
        given = [Suite(tree, settings.test, settings.junit) for tree in trees]
        return Runner([next((suite for suite in given if suite.expected), given[0])])
    found: dict[str, Suite] = {}
    for tree in trees:
        for key, command in _commands(tree):
            if key not in found:
                found[key] = Suite(tree, command, settings.junit)
    suites = list(found.values()) or list(_last_resort(trees[0], settings.junit))
    if not suites:
        raise BadInput("No tests were found. Add a test that fails because of the bug, or pass --test CMD.")
    obstacles = {suite: _obstacle(suite, environment) for suite in suites}
    chosen = [suite for suite in suites if not obstacles[suite]] or suites[:1]
    return Runner(chosen, [f"`{s.command}`: {obstacles[s]}" for s in suites if s not in chosen])


def _commands(tree: Snapshot) -> Iterator[tuple[str, str]]:
    paths = tree.paths()
    manifests = [
        posixpath.split(path)
        for path in paths
        if path.endswith(("package.json", "go.mod", "Cargo.toml"))
        and not is_test(path)
        and not _SAMPLES.search(path)
    ]
    has_python_tests = any(path.endswith(".py") and is_test_file(path) for path in paths)
    if (has_python_tests or not manifests) and (command := python_command(tree, tree.root)):
        yield "python", command
    packages = [
        folder for folder, name in manifests if name == "package.json" and _has_test_script(tree, folder)
    ]
    if "" in packages and "workspaces" in read_package(tree):
        packages = [""]
    for folder in packages:
        yield f"{folder}/package.json", in_folder(folder, "npm test")
    if "" not in packages and (command := _javascript_command(tree, packages)):
        yield "/package.json", command
    for folder, name in manifests:
        inside = (path for path in paths if path.startswith(posixpath.join(folder, "")))
        if name == "go.mod" and any(path.endswith("_test.go") for path in inside):
            yield f"{folder}/{name}", in_folder(folder, "go test ./...")
        elif name == "Cargo.toml" and not _is_member(tree, folder):
            yield f"{folder}/{name}", in_folder(folder, "cargo test --workspace")


def _has_test_script(tree: Snapshot, folder: str) -> bool:
    return "no test specified" not in npm_scripts(tree, folder).get("test", "no test specified")


def _javascript_command(tree: Snapshot, packages: list[str]) -> str | None:
    """For the tests that lie outside every package with a test script."""
    taken = tuple(f"{folder}/" for folder in packages)
    tests = [
        p for p in tree.paths() if re.search(r"\.[cm]?[jt]sx?$", p) and is_test(p) and not p.startswith(taken)
    ]
    package = read_package(tree)
    declared = str([package.get("devDependencies"), package.get("dependencies")])
    for tool, command in (("vitest", "vitest run"), ("jest", "jest"), ("mocha", "mocha")):
        if tests and f"'{tool}'" in declared:
            return command
    return "node --test" if any(b"node:test" in tree.read(path) for path in tests) else None


def _is_member(tree: Snapshot, folder: str) -> bool:
    while folder:
        folder = posixpath.dirname(folder)
        manifest = posixpath.join(folder, "Cargo.toml")
        if manifest in tree.paths() and b"[workspace" in tree.read(manifest):
            return True
    return False


def _last_resort(tree: Snapshot, junit: str | None) -> Iterator[Suite]:
    for name in filter(tree.paths().__contains__, MAKEFILES):
        if match := re.search(rb"(?m)^(test):", tree.read(name)) or re.search(
            rb"(?m)^(check):", tree.read(name)
        ):
            yield Suite(tree, f"make {match[1].decode()}", junit)


def _obstacle(suite: Suite, environment: ProjectEnvironment) -> str:
    """Why a suite should not be run beside others."""
    if not suite.expected:
        return "its runner is not one that reports each test"
    path = os.pathsep.join(map(str, environment.path_entries))
    programs = [_PROGRAMS[runner] for runner in suite.expected if runner in _PROGRAMS]
    return next((f"`{name}` is not installed" for name in programs if not shutil.which(name, path=path)), "")
