"""Splits a patch into its tests and its source, so that each can be run with the other side's."""

import configparser
import json
import posixpath
import re
import sys
from collections.abc import Iterable

from fixsmith.config.toml_files import load_toml
from fixsmith.proof.runners.commands import (
    MAKEFILES,
    reached_commands,
    reached_text,
    scripts_in,
    simple_commands,
)
from fixsmith.proof.rust_tests import inline_tests, with_inline_tests
from fixsmith.repo.roles import is_runner_config, is_test, is_test_file
from fixsmith.sandbox.snapshot import Snapshot

_RUNNER_MODULES = {"pytest", "_pytest", "pluggy", "py", "iniconfig", "xdist", "execnet", "django"}
# Of a file that also serves other ends, the keys that bear on the tests.
_RUNNER_KEYS = {
    "pyproject.toml": r"tool\.(pytest|tox|django)|project\.entry-points\.pytest11",
    "setup.cfg": r"tool:pytest|pytest|tox|testenv|options\.entry_points\.pytest11",
    "tox.ini": r"pytest",
    "package.json": r"jest|vitest|mocha|ava|workspaces|config",
    "Cargo.toml": r"test\.|profile\.(test|dev)|package\.autotests|features\.default"
    r"|workspace\.(members|default-members|exclude)|(lib|bin|example)\..*\b(test|doctest|harness)$",
}


def test_side(base: Snapshot, patched: Snapshot, command: str) -> list[str]:
    """The changed paths that belong to the tests or their runner."""
    reached = [reached_commands(snapshot, command) for snapshot in (base, patched)]
    texts = [reached_text(snapshot, command).split() for snapshot in (base, patched)]
    scripts = {path for side in reached for folder, words in side for path in scripts_in(folder, words)}

    def belongs(path: str) -> bool:
        if is_test(path) or path in scripts:
            return True
        name = posixpath.basename(path)
        old, new = _text(base, path), _text(patched, path)
        if name in MAKEFILES:
            return texts[0] != texts[1] or (
                any(words[0] == "make" for _, words in reached[0]) and _directives(old) != _directives(new)
            )
        if name == "package.json" and texts[0] != texts[1]:
            return True
        if name in _RUNNER_KEYS:
            keys = "(?!flake8|isort)" if name == "tox.ini" and "tox" in command else _RUNNER_KEYS[name]
            return _settings(name, old, keys) != _settings(name, new, keys)
        if path.endswith(".rs"):
            return inline_tests(old) != inline_tests(new)
        return is_runner_config(path) or _is_new_shadow(path, base, scripts)

    return [path for path in base.changed(patched) if belongs(path)]


def with_tests_of(source: Snapshot, tests: Snapshot, paths: Iterable[str]) -> Snapshot:
    """`source` with `paths` as they are in `tests`. Of a Rust source file, only the tests move."""
    paths = set(paths)
    inline = set(filter(_holds_inline_tests, paths))
    moved = source._with({path: tests.layout.source.get(path) for path in paths - inline})
    return moved.with_files(
        {
            path: with_inline_tests(_text(source, path), _text(tests, path)).encode()
            for path in inline
            if path in source.paths()
        }
    )


def is_runner_change(path: str, command: str) -> bool:
    """Whether a member of `test_side` is configuration or runner code, not tests, fixtures or data."""
    if is_runner_config(path) or not (is_test(path) or _holds_inline_tests(path)):
        return True
    scripts = {script for words in simple_commands(command) for script in scripts_in("", words)}
    return not is_test_file(path) and (path in scripts or _shadowed_module(path, scripts) is not None)


def _holds_inline_tests(path: str) -> bool:
    return path.endswith(".rs") and not is_test(path)


def _text(snapshot: Snapshot, path: str) -> str:
    return snapshot.read(path).decode(errors="replace") if path in snapshot.paths() else ""


def _directives(makefile: str) -> list[str]:
    """The lines that act on every recipe."""
    return re.findall(r"(?m)^(?:export|-?include|override|ifn?(?:eq|def)|\.?SHELL|\.IGNORE)\b.*", makefile)


def _settings(name: str, text: str, keys: str) -> object:
    try:
        if name.endswith(".toml"):
            document = load_toml(text)
        elif name.endswith(".json"):
            document = json.loads(text or "{}")
        else:
            parser = configparser.RawConfigParser()
            parser.read_string(text)
            document = {section: dict(parser[section]) for section in parser.sections()}
    except (ValueError, configparser.Error):
        return text
    return {key: value for key, value in _flatten(document, "").items() if re.match(keys, key)}


def _flatten(value: object, key: str) -> dict[str, object]:
    if isinstance(value, list):
        value = dict(enumerate(value))
    if not isinstance(value, dict) or not value:
        return {key: value}
    inner = (_flatten(child, f"{key}.{name}".removeprefix(".")) for name, child in value.items())
    return {name: leaf for leaves in inner for name, leaf in leaves.items()}


def _shadowed_module(path: str, scripts: set[str]) -> str | None:
    """The file or package that `path` is part of, if Python would take it for one that a runner imports."""
    first_on_path = {"", *(posixpath.dirname(script) for script in scripts if script.endswith(".py"))}
    for folder in first_on_path | {"src", "lib"}:
        prefix = posixpath.join(folder, "")
        match = re.fullmatch(rf"{re.escape(prefix)}(\w+)(\.pyc?|\.[\w.-]*so|/.*\.py)", path)
        names = _RUNNER_MODULES | (sys.stdlib_module_names - {"test"} if folder in first_on_path else set())
        if match and (match[1] in names or match[1].startswith("fixsmith_")):
            return prefix + match[1]
    return None


def _is_new_shadow(path: str, base: Snapshot, scripts: set[str]) -> bool:
    if path in base.paths():
        return False
    if path.endswith("-info/entry_points.txt"):
        # pytest loads the plugins of any distribution that it finds on the import path.
        return True
    module = _shadowed_module(path, scripts)
    return module is not None and f"{module}/__init__.py" not in base.paths()
