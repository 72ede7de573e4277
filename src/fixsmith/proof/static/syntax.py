"""Files that the patch leaves unparsable."""

import json
import re
import sys
import tomllib
from collections import Counter
from importlib import import_module
from pathlib import PurePosixPath
from typing import Any

from fixsmith.config.toml_files import load_toml
from fixsmith.proof.asking import ask_python, run_briefly, temporary_folder
from fixsmith.proof.static.change import (
    MAX_FILE_BYTES,
    PYTHON,
    SCRIPTS,
    TYPESCRIPT,
    Change,
    Problem,
    files_in,
    text_in,
)
from fixsmith.repo.syntax import language_of, parse, walk
from fixsmith.sandbox.snapshot import Snapshot

_STRING = r'("(?:[^"\\\n]|\\.)*")'
_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*(?s:.*?)\*/")
_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*[]}])")
_RELAXED_JSON = re.compile(
    r"(^|/)(\.|[tj]sconfig|deno|biome|turbo|nx\.|tslint|typedoc|devcontainer|wrangler)|(config\w*|settings)\b"
)
_TSC_ERROR = re.compile(r"\((\d+),\d+\): error TS\d+: (.*)")
_NODE_ERROR = re.compile(r"source\.[cm]js:(\d+)\n.*^SyntaxError: ([^\n]*)", re.DOTALL | re.MULTILINE)

Fault = tuple[int, str]


def check_syntax(change: Change) -> list[Problem] | None:
    paths = change.touched((*PYTHON, *SCRIPTS, ".json", ".toml"))
    if not paths:
        return None
    broken = _faults(change, change.patched, paths)
    if not broken:
        return []
    # A parser stops at its first error, so nothing can be said of a file that was broken already.
    already = _faults(change, change.base, paths)
    moved = Counter(message for path, (_, message) in already.items() if path not in change.patched.paths())
    problems = []
    for path in sorted(broken.keys() - already.keys()):
        line, message = broken[path]
        if path not in change.base.paths() and moved[message]:
            moved[message] -= 1
        else:
            problems.append(Problem(path, line, message))
    return problems


def read_relaxed_json(text: str) -> Any:
    """With comments and trailing commas, as in tsconfig.json."""
    text = _COMMENT.sub(lambda match: match[1] or "\n" * match[0].count("\n"), text)
    return json.loads(_TRAILING_COMMA.sub(lambda match: match[1] or "", text).strip(" ") or "{}")


def _faults(change: Change, tree: Snapshot, paths: list[str]) -> dict[str, Fault]:
    faults: dict[str, Fault] = {}
    python = {}
    for path in files_in(tree, paths):
        if path.endswith(PYTHON):
            if len(source := tree.read(path)) <= MAX_FILE_BYTES:
                python[path] = source
        elif (text := text_in(tree, path)).strip():
            fault = _script_fault(change, path, text) if path.endswith(SCRIPTS) else _data_fault(path, text)
            faults |= {path: fault} if fault else {}
    return faults | _python_faults(change, python) if python else faults


def _python_faults(change: Change, sources: dict[str, bytes]) -> dict[str, Fault]:
    sandbox = change.bench.sandbox
    python = sandbox.environment.python
    # Compiling runs nothing, so a Python of the same version saves starting the project's.
    if python and python.resolve().name == "python{}.{}".format(*sys.version_info):
        return dict(import_module("fixsmith.proof.inside.fixsmith_facts").syntax(sources))
    return dict(ask_python(sandbox, "syntax", sources, change.deadline, ["-I", "-S"]))


def _data_fault(path: str, text: str) -> Fault | None:
    try:
        if path.endswith(".toml"):
            load_toml(text)
        elif PurePosixPath(path).name != "package.json" and (
            _RELAXED_JSON.search(path) or any(not match[1] for match in _COMMENT.finditer(text))
        ):
            read_relaxed_json(text)
        else:
            json.loads(text)
    except json.JSONDecodeError as error:
        is_json_lines = error.msg == "Extra data" and text[error.pos] in "{["
        return None if is_json_lines else (error.lineno, f"not valid JSON: {error.msg}")
    except tomllib.TOMLDecodeError as error:
        message, _, place = str(error).rpartition(" (at ")
        line = re.match(r"line (\d+)", place)
        return int(line[1]) if line else text.rstrip().count("\n") + 1, f"not valid TOML: {message}"
    except (RecursionError, ValueError):  # Valid, perhaps, but past Python's own limits.
        return None
    return None


def _script_fault(change: Change, path: str, text: str) -> Fault | None:
    """Tree-sitter is quick but lags behind the languages, so what it refuses gets a second opinion."""
    root = parse(language_of(path) or "javascript", text)
    is_typed = path.endswith(TYPESCRIPT)
    if not root.has_error or (not is_typed and ("@flow" in text or not parse("tsx", text).has_error)):
        return None
    if tsc := change.program("tsc"):
        options = ["--listFilesOnly", "--noResolve", "--allowJs", "--jsx", "preserve", "--pretty", "false"]
        name = "source.d.ts" if path.endswith(".d.ts") else f"source{PurePosixPath(path).suffix}"
        return _second_opinion(change, [tsc, *options, "--target", "esnext"], name, text, _TSC_ERROR)
    if not is_typed and not re.search("</|/>", text) and (node := change.program("node")):
        check = [node, "--check"]
        fault = _second_opinion(change, check, "source.mjs", text, _NODE_ERROR)
        return fault and _second_opinion(change, check, "source.cjs", text, _NODE_ERROR) and fault
    nodes = list(walk(root))
    tokens = Counter(node.type for node in nodes if not node.is_missing)
    tokens["{"] += tokens["${"]
    if all(tokens[opening] == tokens[closing] for opening, closing in ("()", "[]", "{}")):
        return None
    first = next((node for node in nodes if node.is_error or node.is_missing), root)
    return first.start_point.row + 1, "brackets are not balanced"


def _second_opinion(
    change: Change, argv: list[str], name: str, text: str, error: re.Pattern[str]
) -> Fault | None:
    with temporary_folder() as folder:
        (folder / name).write_bytes(text.encode())
        match = error.search(run_briefly(change.bench.sandbox, [*argv, name], folder, change.deadline).output)
    return (int(match[1]), match[2]) if match else None
