"""Which dependencies a project's files declare. Reads them as data: `setup.py` is never run."""

import ast
import configparser
import json
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from fixsmith.config.toml_files import load_toml
from fixsmith.contracts.errors import BadInput
from fixsmith.sandbox.snapshot import Snapshot

_MANIFEST = re.compile(
    r"(^|/)(pyproject\.toml|setup\.(cfg|py)|package\.json|[^/]*requirements[^/]*\.txt|requirements/[^/]*\.txt)$"
)
_NOT_FOR_TESTS = re.compile(
    r"(^|[/_-])(docs?|examples?|samples?|templates?|fixtures?|(test)?data|benchmarks?|vendor)[/_.-]"
)
_TEST_GROUP = re.compile("test|dev", re.IGNORECASE)
_NAME = re.compile(r"\s*([A-Za-z0-9][\w.-]*)\s*(?:\[([^\]]*)\])?")
_INCLUDE = re.compile(r"(?:-r|-c|--requirement|--constraint)[\s=]*(\S+)")
_ITSELF = re.compile(r"((-e|--editable)[\s=]*)?\./?(\[.*\])?|--(require-hashes|prefer-binary|only-binary.*)")


@dataclass
class Declared:
    python: set[str] = field(default_factory=set)
    """Requirement lines, as written: any of them may be a URL, a path or an option."""
    node: set[tuple[str, str]] = field(default_factory=set)
    own_python: set[str] = field(default_factory=set)
    """The project's own packages, which no registry's may replace."""
    own_node: set[str] = field(default_factory=set)
    optional: set[str] = field(default_factory=set)
    """Python requirements in groups that tests do not need."""
    shipped: set[str] = field(default_factory=set)
    """The names that the product itself needs, and not only its tests and tools."""


def is_manifest(path: str) -> bool:
    return bool(_MANIFEST.search(path)) and not _NOT_FOR_TESTS.search(path)


def name_in(requirement: str) -> str:
    """Normalised. Empty for an option or a path."""
    match = _NAME.match(requirement)
    return re.sub(r"[-_.]+", "-", match[1]).lower() if match else ""


def read_declared(tree: Snapshot) -> Declared:
    declared = Declared()
    readers = {"pyproject.toml": _pyproject, "setup.cfg": _setup_cfg, "setup.py": _setup_py}
    for path in filter(is_manifest, tree.paths()):
        name = posixpath.basename(path)
        # A file of the wrong shape declares nothing; the syntax check speaks for it.
        with suppress(
            BadInput, ValueError, TypeError, AttributeError, SyntaxError, RecursionError, configparser.Error
        ):
            if name == "package.json":
                _package_json(json.loads(tree.text(path)), declared)
            elif name in readers:
                _add_groups(*readers[name](tree.text(path)), declared)
            else:
                lines = list(_requirements(tree, path, {path}))
                declared.python.update(lines)
                declared.shipped.update(() if _TEST_GROUP.search(path) else map(name_in, lines))
    return declared


Groups = dict[str, list[str]]
"""Requirements by optional group. The empty name stands for those always needed."""


def _add_groups(project: str, groups: Groups, declared: Declared) -> None:
    own = name_in(project)
    declared.own_python |= {own} - {""}
    declared.shipped.update(map(name_in, groups.get("", ())))
    needed = [name for name in groups if not name or _TEST_GROUP.search(name)]
    for name in needed:
        for line in groups.get(name, ()):
            match = _NAME.match(line)
            if match and name_in(line) == own:
                needed += {extra.strip() for extra in (match[2] or "").split(",")} - set(needed)
            else:
                declared.python.add(line.strip())
    declared.optional.update(line.strip() for name in groups.keys() - needed for line in groups[name])


def _pyproject(text: str) -> tuple[str, Groups]:
    data = load_toml(text)
    project, tools = data.get("project", {}), data.get("tool", {})
    poetry, uv = tools.get("poetry", {}), tools.get("uv", {})
    poetry_groups = {name: group.get("dependencies", {}) for name, group in poetry.get("group", {}).items()}
    poetry_groups[""] = poetry.get("dependencies", {}) | poetry.get("dev-dependencies", {})
    elsewhere = {name_in(name): source for name, source in uv.get("sources", {}).items()}
    groups: Groups = {}
    for name, lines in (
        ("", [*project.get("dependencies", ()), *uv.get("dev-dependencies", ())]),
        *project.get("optional-dependencies", {}).items(),
        *data.get("dependency-groups", {}).items(),
        *((name, _poetry(table)) for name, table in poetry_groups.items()),
    ):
        for line in lines:
            if not isinstance(line, str):
                line = f"{project.get('name', 'project')}[{line.get('include-group')}]"
            elif (package := name_in(line)) in elsewhere:
                line = f"{package} @ {elsewhere[package]}"
            groups.setdefault(name, []).append(line)
    return project.get("name") or poetry.get("name") or "project", groups


def _poetry(table: dict[str, Any]) -> Iterator[str]:
    for name, value in table.items():
        for choice in value if isinstance(value, list) else [value]:
            entry = choice if isinstance(choice, dict) else {"version": choice}
            if name == "python" or entry.get("optional"):
                continue
            if places := [entry[key] for key in ("git", "path", "url", "file", "source") if key in entry]:
                yield f"{name} @ {places[0]}"
                continue
            markers = [
                f"python_full_version {operator} '{version}'"
                for operator, version in _poetry_range(entry.get("python", "*"))
            ]
            markers += [f"({entry['markers']})"] if "markers" in entry else []
            markers += [f"sys_platform == '{entry['platform']}'"] if "platform" in entry else []
            extras = f"[{','.join(entry['extras'])}]" if entry.get("extras") else ""
            versions = ",".join(map("".join, _poetry_range(entry.get("version", "*"))))
            yield f"{name}{extras}{versions}; {' and '.join(markers)}".removesuffix("; ")


def _poetry_range(constraint: str) -> Iterator[tuple[str, str]]:
    """Of alternatives, the last: the standard syntax has no `or`."""
    for operator, version in re.findall(r"([\^~<>=!]*)\s*(\d[\w.*+!-]*)", constraint.rpartition("|")[2]):
        if operator not in ("^", "~"):
            yield "==" if operator in ("", "=") else operator, version
            continue
        parts = [int(part) for part in re.findall(r"(?:^|(?<=\d\.))\d+", version)]
        first_nonzero = next((index for index, part in enumerate(parts) if part), len(parts) - 1)
        bumped = first_nonzero if operator == "^" else min(1, len(parts) - 1)
        yield ">=", version
        yield "<", ".".join(map(str, [*parts[:bumped], parts[bumped] + 1]))


def _setup_cfg(text: str) -> tuple[str, Groups]:
    config = configparser.ConfigParser(interpolation=None)
    config.read_string(text)
    extras = "options.extras_require"
    values = dict(config[extras]) if extras in config else {}
    values[""] = "\n".join(
        config.get("options", key, fallback="") for key in ("install_requires", "tests_require")
    )
    groups = {name: _lines(value) for name, value in values.items() if not value.startswith("file:")}
    return config.get("metadata", "name", fallback=""), groups


def _setup_py(text: str) -> tuple[str, Groups]:
    tree = ast.parse(text)
    constants = {
        ast.unparse(node.targets[0]): node.value for node in tree.body if isinstance(node, ast.Assign)
    }
    given: dict[str | None, Any] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("setup"):
            for keyword in node.keywords:
                with suppress(ValueError):
                    value = constants.get(ast.unparse(keyword.value), keyword.value)
                    given[keyword.arg] = ast.literal_eval(value)
    groups: Groups = {}
    always = [("", given.get(key) or ()) for key in ("install_requires", "tests_require")]
    for name, lines in (*always, *given.get("extras_require", {}).items()):
        groups.setdefault(name, []).extend(_lines(lines if isinstance(lines, str) else "\n".join(lines)))
    return given.get("name", ""), groups


def _requirements(tree: Snapshot, path: str, seen: set[str]) -> Iterator[str]:
    for line in _lines(tree.text(path)):
        include = _INCLUDE.fullmatch(line)
        target = posixpath.normpath(posixpath.join(posixpath.dirname(path), include[1])) if include else ""
        if target not in tree.paths():
            yield from [] if _ITSELF.fullmatch(line) else [line]
        elif target not in seen and line.startswith(("-r", "--r")):
            seen.add(target)
            yield from _requirements(tree, target, seen)


def _lines(text: str) -> list[str]:
    text = re.sub(r"(?m)(^|\s)#.*|\s--hash[= ]\S+", "", text.replace("\\\n", " "))
    return [line.strip() for line in text.splitlines() if line.strip()]


def _package_json(data: dict[str, Any], declared: Declared) -> None:
    declared.own_node.add(str(data.get("name")))
    declared.shipped.update(data.get("dependencies", {}))
    for key in ("dependencies", "devDependencies"):
        declared.node.update((name, str(versions)) for name, versions in data.get(key, {}).items())
