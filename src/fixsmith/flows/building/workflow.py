"""A GitHub Actions workflow that installs a project's dependencies and runs its tests."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import yaml

from fixsmith.config.toml_files import load_toml
from fixsmith.proof.runners.commands import npm_scripts
from fixsmith.proof.runners.python import import_roots
from fixsmith.proof.static.change import text_in
from fixsmith.sandbox.snapshot import Snapshot

PATH = ".github/workflows/ci.yml"
_PIPELINE = re.compile(
    r"""\.(github|gitea|forgejo)/workflows/[^/]+\.ya?ml | \.(circleci|buildkite|woodpecker)/.* | Jenkinsfile
    | (\.gitlab-ci|\.travis|\.drone|\.woodpecker|azure-pipelines|bitbucket-pipelines|cloudbuild)\.ya?ml""",
    re.VERBOSE,
)
_REQUIREMENTS = re.compile(r"(\w+[-_])?requirements([-_/](?!doc)\w+)?\.txt")
# Node no longer comes with corepack, as of version 25.
_COREPACK = "npm install --global corepack && corepack enable"
_INSTALLS = {
    "pnpm-lock.yaml": f"{_COREPACK} && pnpm install",
    "yarn.lock": f"{_COREPACK} && yarn install",
    "package-lock.json": "npm ci",
}

Step = dict[str, Any]


def has_pipeline(tree: Snapshot) -> bool:
    return any(map(_PIPELINE.fullmatch, tree.paths()))


def workflow_text(tree: Snapshot, command: str) -> str:
    """`command` must not hold `${{`, which GitHub would evaluate."""
    steps: list[Step] = [{"uses": "actions/checkout@v5", "with": {"persist-credentials": False}}]
    test: Step = {"run": command}
    if any(path.endswith(".py") for path in tree.paths()):
        steps += _python(tree, command)
        if roots := import_roots(tree.paths())[:-1]:
            test["env"] = {"PYTHONPATH": ":".join(roots)}
    if "package.json" in tree.paths():
        steps += _node(tree, command)
    workflow = {
        "name": "CI",
        "on": ["push", "pull_request"],
        "permissions": {"contents": "read"},
        "jobs": {"test": {"runs-on": "ubuntu-latest", "timeout-minutes": 30, "steps": [*steps, test]}},
    }
    return yaml.safe_dump(workflow, sort_keys=False, width=1000)


def _version(tree: Snapshot, language: str, usual: str, *files: str) -> dict[str, str]:
    pinned = [file for file in files if file in tree.paths()]
    return {f"{language}-version-file": pinned[0]} if pinned else {f"{language}-version": usual}


def _python(tree: Snapshot, command: str) -> Iterator[Step]:
    yield {"uses": "actions/setup-python@v6", "with": _version(tree, "python", "3.x", ".python-version")}
    settings: dict[str, Any] = {}
    with suppress(ValueError):
        settings = load_toml(text_in(tree, "pyproject.toml"))
    project = settings.get("project", {})
    wanted = [word for path in filter(_REQUIREMENTS.fullmatch, tree.paths()) for word in ("-r", path)]
    if "build-system" in settings or "setup.py" in tree.paths():
        wanted += ["-e", "."]
    # Unlike pip, uv installs the dependencies of a project that is not itself a package.
    wanted += ["-r", "pyproject.toml"] if project else []
    for option, names in (
        ("--extra", project.get("optional-dependencies", {})),
        ("--group", settings.get("dependency-groups", {})),
    ):
        wanted += [word for name in ("dev", "test", "tests") if name in names for word in (option, name)]
    wanted += ["pytest"] if "pytest" in command else []
    if wanted:
        yield {"run": "python -m pip install uv"}
        yield {"run": shlex.join(["uv", "pip", "install", "--system", *wanted])}


def _node(tree: Snapshot, command: str) -> Iterator[Step]:
    yield {
        "uses": "actions/setup-node@v6",
        "with": _version(tree, "node", "lts/*", ".nvmrc", ".node-version"),
    }
    yield {"run": next((line for lock, line in _INSTALLS.items() if lock in tree.paths()), "npm install")}
    yield from ({"run": f"npm run {script}"} for script in ("lint", "build") if script in npm_scripts(tree))
    if "npm " not in command:
        yield {"run": 'echo "$PWD/node_modules/.bin" >> "$GITHUB_PATH"'}
