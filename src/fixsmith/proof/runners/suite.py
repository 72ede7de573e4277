"""One test command, started so that whichever runners it leads to will report."""

import json
import os
import posixpath
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from fixsmith.contracts.source import SourceTree
from fixsmith.proof.runners.base import Launch, Report, Request, file_of
from fixsmith.proof.runners.cargo import CargoLog, cargo_variables
from fixsmith.proof.runners.commands import reached_commands, reached_text, scripts_in
from fixsmith.proof.runners.go import GoLog, go_variables
from fixsmith.proof.runners.python import import_roots, narrowed
from fixsmith.proof.runners.stream import INSIDE, EventStream, Tail, write_request

_PRELOAD = INSIDE / "fixsmith_preload.cjs"
_JAVASCRIPT = r"\.[cm]?[jt]sx?$"
# For each runner: how a command that starts it reads, and how the files of its tests end.
_RUNNERS = {
    "pytest": (r"(.* -m ?)?py\.?test\b(?!-)", r"\.py$"),
    "unittest": (r".* -m ?unittest\b", r"\.py$"),
    "django": (r"(.*\bmanage\.py|django-admin|.* -m django) test\b", r"\.py$"),
    "node:test": (r"(node|tsx) (.* )?--test( |$)", _JAVASCRIPT),
    "vitest": (r"((node|yarn|pnpm) (\S*/)?)?vitest\b", _JAVASCRIPT),
    "jest": (r"((node|yarn|pnpm) (.*[ /])?)?jest\b", _JAVASCRIPT),
    "mocha": (r"((node|yarn|pnpm) (.*[ /])?)?_?mocha(\.js)?( |$)", _JAVASCRIPT),
    "go test": (r"go test\b", r"\.go$"),
    "cargo test": (r"cargo (\+\S+ )?t(est)?\b", r"\.rs$"),
}
_PASSES_ON = re.compile(r"(npm|pnpm|yarn|make|c8|nyc|cd|set|export|echo|\S*sh)\b")
_SCRIPT_MARKS = {
    "pytest": rb"pytest\.main\(",
    "django": rb"\b(get_runner|DiscoverRunner)\b",
    "unittest": rb"unittest\.main\(|TextTestRunner",
    "node:test": rb"""["']node:test["']""",
}
# A command that sets one of these variables would drop our part of it, which these programs get back.
_RESTORED = {
    "PYTHONPATH": (":", ("python", "python3", "pytest", "coverage", "django-admin")),
    "PYTEST_ADDOPTS": (" ", ("python", "python3", "pytest", "coverage")),
    "NODE_OPTIONS": (" ", ("node",)),
}


class Suite:
    def __init__(self, tree: SourceTree, command: str, junit: str | None = None) -> None:
        self.command = command
        self.junit = junit
        self.text = reached_text(tree, command)
        self.scripts: list[str] = []
        """Files that run tests when started as programs."""
        self.prepares = False
        """Whether other steps, such as a build or a linter, run with each start."""
        self.expected = ["junit"] if junit else list(dict.fromkeys(self._recognise(tree)))
        """The runners that the command reads as starting."""
        self.seen: list[str] = []
        """The runners that have reported."""

    def _recognise(self, tree: SourceTree) -> Iterator[str]:
        for folder, words in reached_commands(tree, self.command):
            line = " ".join([posixpath.basename(words[0]), *words[1:]])
            runners = [name for name, (start, _) in _RUNNERS.items() if re.match(start, line)]
            for script in filter(tree.paths().__contains__, scripts_in(folder, words)):
                text = tree.read(script)
                marked = [name for name, mark in _SCRIPT_MARKS.items() if re.search(mark, text)][:1]
                if runners == ["django"] or (not runners and marked):
                    runners = runners or marked
                    if runners != ["pytest"] and not (runners == ["node:test"] and b"run(" in text):
                        self.scripts.append(script)
            self.prepares |= not runners and not _PASSES_ON.match(line)
            yield from runners

    @property
    def name(self) -> str:
        return " + ".join(self.seen or self.expected) or "exit status"

    def may_hold(self, names: Sequence[str]) -> bool:
        """Whether any of these tests or files could be this suite's."""
        files = set(map(file_of, names))
        own = [_RUNNERS[runner][1] for runner in self.expected if runner in _RUNNERS]
        known = "|".join(ending for _, ending in _RUNNERS.values())
        return not own or any(re.search("|".join(own), file) or not re.search(known, file) for file in files)

    def launch(self, request: Request, path: Sequence[Path]) -> Launch:
        paths = request.snapshot.paths()
        env = go_variables(request) | cargo_variables(request) | {"npm_config_update_notifier": "false"}
        if self.junit:
            return Launch(["sh", "-c", self.command], env, [])
        env |= write_request(request, import_roots=import_roots(paths)) | {
            "FIXSMITH_SCRIPTS": os.pathsep.join(str(request.workdir / script) for script in self.scripts),
            "PYTHONPATH": os.pathsep.join([str(INSIDE / "startup"), str(INSIDE)]),
            "PYTEST_ADDOPTS": "-p fixsmith_probe",
            "NODE_OPTIONS": f"--require {json.dumps(str(_PRELOAD), ensure_ascii=False)}",
        }
        env["PATH"] = self._write_stand_ins(request.scratch / "bin", os.pathsep.join(map(str, path)), env)
        return Launch(["sh", "-c", narrowed(self.command, request.only, paths)], env, [INSIDE])

    def _write_stand_ins(self, folder: Path, path: str, env: dict[str, str]) -> str:
        """Returns a PATH on which they come before the real programs."""
        starts = {tool: f"exec sh {shlex.quote(str(INSIDE / f'{tool}.sh'))}" for tool in ("go", "cargo")}
        for variable, (separator, programs) in _RESTORED.items():
            if f"{variable}=" in self.text:
                ours = shlex.quote(env[variable])
                restore = (
                    f'[ -z "$FIXSMITH_REQUEST" ] || case ${variable} in *{ours}*) ;; '
                    f'*) export {variable}={ours}"{separator}${variable}" ;; esac\n'
                )
                starts |= {program: restore + starts.get(program, "exec") for program in programs}
        folder.mkdir(exist_ok=True)
        for program, start in starts.items():
            if real := shutil.which(program, path=path):
                (folder / program).write_text(f'#!/bin/sh\n{start} {shlex.quote(real)} "$@"\n')
                (folder / program).chmod(0o755)
        return os.pathsep.join([str(folder), path])


def readers(request: Request, report: Report) -> list[Tail]:
    return [reader(request, report) for reader in (EventStream, GoLog, CargoLog)]
