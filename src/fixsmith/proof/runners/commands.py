"""Reads a test command without running it: what it starts, through npm, make and shell scripts."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from fixsmith.contracts.source import SourceTree

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_WRAPPERS = re.compile(r"\w+=.*|env|exec|time|npx|cross-env|uv|poetry|pipenv|run")
_INTERPRETERS = re.compile(r"python[\d.]*|coverage|node|tsx|ts-node|(ba|z|da)?sh|source|\.")
_COVERAGE_TOOLS = ("c8", "nyc")
# Their options take values, so the command that they wrap is known only by its name.
_COVERED = re.compile(r"(\S*/)?(npm|pnpm|yarn|npx|node|tsx|_?mocha|jest|vitest)")
_JOINED_STREAMS = re.compile(r"\d?>&[\d-]|&(?=>)")
_LOADING_OPTIONS = {"-r", "--require", "--import", "--loader", "--test-reporter", "-c", "--config"}


class Step(NamedTuple):
    words: list[str]
    """From the program's name on."""
    then: str
    """The operator that follows, or a line end."""


def simple_commands(text: str) -> Iterator[list[str]]:
    return (step.words for step in steps(text))


def steps(text: str) -> Iterator[Step]:
    """Each command in a piece of shell."""
    for line in _JOINED_STREAMS.sub(" ", text.replace("\\\n", " ")).splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=";&|")
        lexer.whitespace_split = True
        words: list[str] = []
        with suppress(ValueError):
            for word in lexer:
                if word and not word.strip(";&|"):
                    yield from [Step(words, word)] if words else []
                    words = []
                elif words or not _WRAPPERS.fullmatch(word):
                    words.append(word)
        yield from [Step(words, "\n")] if words else []


def read_package(tree: SourceTree, path: str = "package.json") -> dict[str, Any]:
    with suppress(ValueError):
        if path in tree.paths() and isinstance(package := json.loads(tree.read(path)), dict):
            return package
    return {}


def npm_scripts(tree: SourceTree, folder: str = "") -> dict[str, str]:
    scripts = read_package(tree, posixpath.join(folder, "package.json")).get("scripts")
    return {name: str(text) for name, text in scripts.items()} if isinstance(scripts, dict) else {}


def reached_commands(tree: SourceTree, command: str) -> list[tuple[str, list[str]]]:
    """Each command that `command` may lead to, with the folder it runs in."""
    return _follow(tree, command)[0]


def reached_texts(tree: SourceTree, command: str) -> list[str]:
    """Each script or recipe that `command` may lead to."""
    return [text for _, text in _follow(tree, command)[1]]


def reached_text(tree: SourceTree, command: str) -> str:
    return "\n".join(reached_texts(tree, command))


def _follow(tree: SourceTree, command: str) -> tuple[list[tuple[str, list[str]]], list[tuple[str, str]]]:
    reached = []
    pending = [("", command)]
    for folder, text in pending:
        for words in simple_commands(text):
            if words[0] == "cd" and words[1:]:
                folder = _inside(folder, words[1])
            reached.append((folder, words))
            more = [(folder, inner) for inner in _inner_texts(tree, folder, words)]
            pending += [item for item in more if item not in pending and len(pending) < 200]
    return reached, pending


def _inner_texts(tree: SourceTree, folder: str, words: list[str]) -> list[str]:
    program = posixpath.basename(words[0])
    names = [word for word in words[1:] if not word.startswith("-")]
    if program in ("npm", "pnpm", "yarn"):
        name = next((name for name in names if name not in ("run", "run-script")), "")
        name = "test" if name == "t" else name
        scripts = npm_scripts(tree, folder)
        return [scripts[key] for key in (f"pre{name}", name, f"post{name}") if key in scripts]
    if program in ("make", "$(MAKE)"):
        files = [path for name in MAKEFILES if (path := _inside(folder, name)) in tree.paths()]
        return _recipes(tree.read(files[0]).decode(errors="replace"), names) if files else []
    if program in _COVERAGE_TOOLS:
        start = next((i for i, word in enumerate(words) if _COVERED.fullmatch(word)), None)
        return [shlex.join(words[start:])] if start else []
    if program.endswith("sh") and words[1:2] == ["-c"]:
        return words[2:3]
    texts = [tree.read(path) for path in scripts_in(folder, words) if path in tree.paths()]
    shell = program.endswith("sh")
    return [text.decode(errors="replace") for text in texts if shell or re.match(rb"#!.*sh\b", text)]


def _recipes(makefile: str, targets: list[str]) -> list[str]:
    """The recipes of the targets and their prerequisites, with plain variables filled in."""
    values = dict(re.findall(r"^(\w+)[ \t]*[:?]?=[ \t]*(.*)", makefile, re.MULTILINE))
    rules = re.findall(r"^([^\s:=#.][^:=\n]*):(?!=)(.*)\n((?:\t.*\n?|\n)*)", makefile, re.MULTILINE)
    wanted = [target for target in targets if "=" not in target] or [name for name, _, _ in rules[:1]]
    recipes = []
    for target in wanted:
        for names, prerequisites, recipe in rules:
            if target in names.split():
                wanted += [name for name in prerequisites.split() if name not in wanted]
                filled = re.sub(r"\$[({](\w+)[)}]", lambda use: values.get(use[1], use[0]), recipe)
                unchecked = re.sub(r"(?m)^\t[@+]*-(.*)", r"\1 || true", filled)
                recipes.append(re.sub(r"(?m)^\t[@+]*", "", unchecked))
    return recipes


def scripts_in(folder: str, words: list[str]) -> list[str]:
    """The paths that one command would run or load as code. Not all of them exist."""
    program, *arguments = words
    arguments = [part for word in arguments for part in (word.split("=", 1) if word[:2] == "--" else [word])]
    found = [program] if "/" in program else []
    seeking = bool(_INTERPRETERS.fullmatch(posixpath.basename(program))) and "--test" not in arguments
    for before, word in zip(["", *arguments], arguments, strict=False):
        if before in _LOADING_OPTIONS:
            found += [word, f"{word}.js"]
        elif before == "-p" or (seeking and before == "-m"):
            module = word.replace(".", "/")
            found += [f"{module}.py", f"{module}/__main__.py"]
            seeking = False
        elif seeking and not word.startswith("-") and word != "run":
            found.append(word)
            seeking = False
    return [_inside(folder, path) for path in found]


def _inside(folder: str, path: str) -> str:
    joined = posixpath.normpath(posixpath.join(folder, path))
    return "" if joined == "." else joined
