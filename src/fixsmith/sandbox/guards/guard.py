"""Puts every call that a command would make before each guard."""

import re
from collections.abc import Mapping
from dataclasses import replace

from fixsmith.config.operate import OperateSettings
from fixsmith.sandbox.guards import containers, identity, kubernetes, sql
from fixsmith.sandbox.guards.calls import UNKNOWN, Call, Objection, TooMuch
from fixsmith.sandbox.guards.effects import printed_by, written_by
from fixsmith.sandbox.guards.files import Files, Source
from fixsmith.sandbox.guards.rules import own_rules, text_objections
from fixsmith.sandbox.guards.shell import STATEMENT_COST, Shell, State, parse_shell, shell_source
from fixsmith.sandbox.guards.wrappers import SHELLS, wrapped_calls

MAX_NESTING = 24

_GUARDED = containers.PROGRAMS | kubernetes.PROGRAMS | sql.CLIENTS | identity.PROGRAMS
_SHELL_SCRIPT = re.compile(r"(?!#!)|#!.*\b(?:ba|da|z|k|a)?sh\b")


def objections(
    command: str, settings: OperateSettings, files: Files, env: Mapping[str, str]
) -> list[Objection]:
    """Runs nothing, and changes nothing but the record in `files` of what the command would write."""
    reading = _Reading(settings, files, env)
    try:
        reading.follow(Source("the command", command), State.of(Call((), env, files.start)), "")
    except (TooMuch, RecursionError):
        reading.found.append(Objection("it is too long or too deeply nested to check"))
    return list(dict.fromkeys(reading.found))


def parses(command: str) -> bool:
    return not parse_shell(shell_source(command)).has_error


def proves_nothing(check: str) -> bool:
    """Whether a check plainly cannot fail."""
    return bool(re.fullmatch(r"(?s)(.*\|\|\s*)?(true|:|exit 0|(echo|printf)\b[^|;&\n]*)", check))


class _Reading:
    def __init__(self, settings: OperateSettings, files: Files, env: Mapping[str, str]) -> None:
        self.found: list[Objection] = []
        self._settings, self._files, self._env = settings, files, env
        self._open: list[Source] = []

    def follow(self, script: Source, state: State, stdin: str) -> str:
        if script in self._open:
            return UNKNOWN
        if len(self._open) == MAX_NESTING:
            raise TooMuch
        source = shell_source(script.text)
        tree = parse_shell(source)
        if tree.has_error:
            # The parser gives up on a few valid scripts, so one in a file is only in doubt.
            self.found.append(Objection(f"{script.name} cannot be parsed", certain=not self._open))
        self._open.append(script)
        printed = Shell(source, state, self._start, self._read, self._write, self._files.spend).run(
            tree, stdin
        )
        self._open.pop()
        return printed

    def _start(self, call: Call, state: State) -> str:
        self._files.spend(STATEMENT_COST + len(call.stdin))
        if UNKNOWN in call.program:
            self.found.append(Objection("it runs something that is only known once it has started", False))
            as_docker = replace(call, words=("docker", *call.words[1:]))
            self.found += (each for each in containers.check(as_docker, self._files) if each.certain)
        self.found += own_rules(call, self._files, self._settings.rules)
        for guard in (containers.check, kubernetes.check, sql.check, text_objections):
            self.found += guard(call, self._files)
        self.found += identity.check(call, self._files, self._settings.identity, self._env)
        if (printed := self._as_shell(call, state)) is not None:
            return printed
        if inner := list(wrapped_calls(call, self._files, _GUARDED)):
            own = state if call.program in ("command", "builtin", "time") else State.of(call)
            printed = "".join(self._start(each, own) for each in inner)
            return printed if call.program in ("sudo", "env", "command", "builtin") else UNKNOWN
        for name, text in list(written_by(call, self._files)):
            self._write(call.cwd, name, text, False, copied=call.program != "tee")
        return printed_by(call, self._files)

    def _as_shell(self, call: Call, state: State) -> str | None:
        """What the call prints, if it is a shell's own work: a built-in command or another script."""
        words, name = call.words, call.words[0]
        if name in ("cd", "pushd", "popd"):
            state.move(next((word for word in call.operands if word != "-"), UNKNOWN))
        elif name in ("read", "mapfile", "readarray", "getopts") or words[:2] == ("printf", "-v"):
            state.variables |= dict.fromkeys(call.operands, UNKNOWN)
        elif name == "shift" or (name == "set" and "--" in words):
            given = state.variables.get("@", UNKNOWN).split("\0")
            state.give(given[1:] if words == ("shift",) else [UNKNOWN] * 9)
        elif name in ("eval", "trap", "alias"):
            parts = {
                "eval": words[1:],
                "trap": words[1:2],
                "alias": [each.partition("=")[2] for each in words],
            }
            return self.follow(Source(f"the text of `{name}`", " ".join(parts[name])), state, call.stdin)
        elif name in (".", "source") and words[1:]:
            return "".join(self.follow(each, state, call.stdin) for each in self._files.need(call, words[1]))
        elif call.program in SHELLS:
            return self._another_shell(call)
        elif "/" in name and _is_own(call, self._files):
            return self._program_file(call)
        else:
            return None
        return ""

    def _another_shell(self, call: Call) -> str:
        words, options = list(call.words[1:]), ""
        while words and words[0].startswith(("-", "+")):
            option = words.pop(0)
            options += "" if option.startswith("--") else option
            del words[: option.endswith(("o", "O", "rcfile"))]
        state = State.of(call)
        if "c" in options and words:
            state.give(words[2:])
            return self.follow(Source(f"the text of `{call.program} -c`", words[0]), state, call.stdin)
        script, *arguments = ["-", *words] if "s" in options or not words else words
        state.give(arguments)
        state.variables["0"] = script
        if "n" in options:
            return ""
        stdin = "" if script == "-" else call.stdin
        return "".join(self.follow(each, state, stdin) for each in self._files.need(call, script))

    def _program_file(self, call: Call) -> str:
        text = self._read(call.cwd, call.words[0])
        interpreter = "sh" if _SHELL_SCRIPT.match(text) else "python"
        return self._start(replace(call, words=(interpreter, *call.words)), State.of(call)) + UNKNOWN

    def _read(self, cwd: str, name: str) -> str:
        sources = [] if name == "/dev/null" else self._files.need(Call((), cwd=cwd), name)
        return "".join(source.text for source in sources)

    def _write(self, cwd: str, name: str, text: str, append: bool, copied: bool = False) -> None:
        self._files.write(cwd, name, text, append=append)
        if not copied:
            source = Source(name, text, cwd)
            if name.endswith((".yaml", ".yml", ".json")):
                self.found += kubernetes.in_manifest(source)
                self.found += (
                    each for each in containers.in_compose(source, {}, self._files) if each.certain
                )
            elif name.endswith(".sql"):
                self.found += sql.in_query(source)


def _is_own(call: Call, files: Files) -> bool:
    """Whether the program is a file of the project's or of the command's making, and not an installed one."""
    name = call.words[0]
    if name.startswith((".venv/", "./.venv/", "node_modules/", "./node_modules/")):
        return False
    return not name.startswith("/") or name.startswith(f"{files.start}/") or name in files.written
