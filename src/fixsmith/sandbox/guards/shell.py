"""Follows a script as the shell would run it, down every branch, and reports each call."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from fixsmith.repo.syntax import text_of
from fixsmith.sandbox.guards.calls import UNKNOWN, Call
from fixsmith.sandbox.guards.files import locate
from fixsmith.sandbox.guards.words import BREAK, Words

STATEMENT_COST = 2500
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_BRANCHES = ("if_statement", "case_statement", "case_item", "elif_clause", "else_clause")
_CWD = "\0cwd"
_WIDE_IN_RANGE = re.compile(r"(\{[0-9]*(?:\.\.[0-9]*)?)[^\0-\xff]")


@cache
def _grammar() -> Language:
    return Language(tree_sitter_bash.language())


def shell_source(script: str) -> bytes:
    """The grammar hands what follows `{` to C's `isdigit`, which can crash on a wide character."""
    return _WIDE_IN_RANGE.sub(r"\1?", script).encode(errors="replace")


def parse_shell(script: bytes) -> Node:
    return Parser(_grammar()).parse(script).root_node


@dataclass
class State:
    variables: dict[str, str]
    exported: set[str]
    functions: dict[str, tuple[bytes, Node]] = field(default_factory=dict)

    @classmethod
    def of(cls, call: Call) -> "State":
        state = cls(dict(call.env), set(call.env))
        state.move(call.cwd)
        return state

    @property
    def cwd(self) -> str:
        return self.variables[_CWD]

    def move(self, folder: str) -> None:
        self.variables[_CWD] = self.variables["PWD"] = locate(self.variables.get(_CWD, UNKNOWN), folder)

    def give(self, arguments: Sequence[str]) -> None:
        self.variables |= {str(n): (*arguments, *[""] * 9)[n - 1] for n in range(1, 10)}
        self.variables["@"] = BREAK.join(arguments)

    def copy(self) -> "State":
        return State(dict(self.variables), set(self.exported), dict(self.functions))

    def doubt_since(self, earlier: "State") -> None:
        """What was set since then may or may not have been."""
        for name in self.variables.keys() | earlier.variables.keys():
            if self.variables.get(name) != earlier.variables.get(name):
                self.variables[name] = UNKNOWN
        self.exported &= earlier.exported


@dataclass
class Shell:
    source: bytes
    state: State
    start: Callable[[Call, State], str]
    """Is given each call, and returns what it prints."""
    read: Callable[[str, str], str]
    write: Callable[[str, str, str, bool], None]
    spend: Callable[[int], None]
    """Counts work, in characters or their equal, and raises when it has been too much."""

    def run(self, node: Node, stdin: str = "", redirects: Sequence[Node] = ()) -> str:
        """Returns what the statement prints."""
        self.spend(STATEMENT_COST)
        parts = [child for child in node.named_children if child.type != "comment"]
        match node.type:
            case "redirected_statement":
                return self._redirected(node, stdin, redirects)
            case "command":
                own = [part for part in parts if part.type in _REDIRECTS]
                return self._with(
                    [*own, *redirects], stdin, lambda fed, more: self._command(parts, fed, more)
                )
            case "pipeline":
                # The grammar hangs a redirection on the whole of a pipeline or a list, not on its last part.
                for part in parts:
                    with self._subshell():
                        stdin = self.run(part, stdin, redirects if part == parts[-1] else ())
                return stdin
            case "list":
                return self._list(node, stdin, redirects)
            case "negated_command":
                return self.run(parts[0], stdin, redirects)
        return self._with(redirects, stdin, lambda fed, _: self._statement(node, parts, fed))

    def _statement(self, node: Node, parts: list[Node], stdin: str) -> str:
        state = self.state
        match node.type:
            case "variable_assignment":
                state.variables.update([self._assignment(node)])
            case "declaration_command" | "unset_command":
                self._declare(node, parts)
            case "function_definition":
                state.functions[text_of(parts[0])] = (
                    self.source,
                    node.child_by_field_name("body") or parts[-1],
                )
            case "subshell" | "command_substitution" | "process_substitution":
                with self._subshell():
                    return self._each(parts, stdin)
            case "file_redirect":
                return self._with([node], stdin, lambda fed, _: fed)
            case "for_statement":
                values = self._words().split(node.children_by_field_name("value")) or [UNKNOWN]
                printed = ""
                for value in values:
                    state.variables[text_of(parts[0])] = value
                    printed += self.run(parts[-1], stdin)
                return printed
            case "while_statement" | "c_style_for_statement":
                # The second time, with whatever the first may have changed in doubt.
                return self._maybe(parts, stdin) + self._maybe(parts, stdin)
            case kind if kind in _BRANCHES:
                return self._maybe(parts, stdin)
            case _:
                return self._each(parts, stdin)
        return ""

    def _each(self, parts: Sequence[Node], stdin: str) -> str:
        return "".join(self.run(part, stdin) for part in parts)

    def _maybe(self, parts: Sequence[Node], stdin: str) -> str:
        earlier, printed = self.state.copy(), ""
        for part in parts:
            if part.type in _BRANCHES:
                self.state.doubt_since(earlier)
            printed += self.run(part, stdin)
        self.state.doubt_since(earlier)
        return printed

    def _list(self, node: Node, stdin: str, redirects: Sequence[Node]) -> str:
        later = []
        while node.type == "list":
            later.append((any(child.type == "||" for child in node.children), node.named_children[-1]))
            node = node.named_children[0]
        printed = self.run(node, stdin)
        earlier = self.state.copy()
        for otherwise, part in reversed(later):
            if otherwise:
                self.state.doubt_since(earlier)
            printed += self.run(part, stdin, redirects if part == later[0][1] else ())
        self.state.doubt_since(earlier)
        return printed

    def _redirected(self, node: Node, stdin: str, outer: Sequence[Node]) -> str:
        redirects = [child for child in node.named_children if child.type in _REDIRECTS]
        documents = [each for each in redirects if each.type == "heredoc_redirect"]
        redirects += [inner for each in documents for inner in each.children_by_field_name("redirect")]
        if body := node.child_by_field_name("body"):
            printed = self.run(body, stdin, [*redirects, *outer])
        else:
            printed = self._with(redirects, stdin, lambda *_: "")
        # The grammar puts the rest of a here-document's line inside it.
        for document in documents:
            for rest in (child for child in document.named_children if child.type == "pipeline"):
                printed = self.run(rest, printed)
            printed += self._maybe(document.children_by_field_name("right"), stdin)
        return printed

    def _with(self, redirects: Sequence[Node], stdin: str, work: Callable[[str, list[Node]], str]) -> str:
        """`work` gets its input, and the arguments that stand after a redirection."""
        words, cwd, arguments, targets = self._words(), self.state.cwd, [], []
        for redirect in redirects:
            if redirect.type == "heredoc_redirect":
                stdin = words.here_document(redirect)
                arguments += redirect.children_by_field_name("argument")
            elif redirect.type == "herestring_redirect":
                stdin = words.whole(redirect.named_children[-1]) + "\n"
            elif names := redirect.children_by_field_name("destination"):
                arguments += names[1:]
                operator = next(child.type for child in redirect.children if not child.is_named)
                name, number = words.whole(names[0]), text_of(redirect.child_by_field_name("descriptor"))
                if operator == "<":
                    stdin = self.read(cwd, name)
                elif number in ("", "1") and not operator.endswith("&"):
                    targets.append((name, operator.endswith(">>")))
        printed = work(stdin, arguments)
        for name, append in targets:
            self.write(cwd, name, printed, append)
        return "" if targets else printed

    def _command(self, parts: list[Node], stdin: str, more: list[Node]) -> str:
        state = self.state
        own = dict(self._assignment(part) for part in parts if part.type == "variable_assignment")
        named = [part for part in parts if part.type not in ("variable_assignment", *_REDIRECTS)]
        if not (words := self._words().split([*named, *more])):
            return ""
        env = {name: state.variables[name] for name in state.exported if name in state.variables} | own
        if words[0] in state.functions:
            # Taken out meanwhile, so that a function which is named after a program can call it.
            source, body = function = state.functions.pop(words[0])
            given = {name: value for name, value in state.variables.items() if name.isdigit() or name == "@"}
            state.give(words[1:])
            printed = replace(self, source=source).run(body, stdin)
            state.variables |= given
            state.functions[words[0]] = function
            return printed
        return self.start(Call(tuple(words), env, state.cwd, stdin), state)

    def _assignment(self, node: Node) -> tuple[str, str]:
        name, value = text_of(node.child_by_field_name("name")), node.child_by_field_name("value")
        words = self._words()
        text = BREAK.join(words.split([value])) if value and value.type == "array" else words.whole(value)
        if any(child.type == "+=" for child in node.children):
            text = (
                self.state.variables.get(name, "") + (BREAK if value and value.type == "array" else "") + text
            )
        return (name.partition("[")[0], UNKNOWN) if "[" in name else (name, text)

    def _declare(self, node: Node, parts: list[Node]) -> None:
        state, keyword = self.state, node.children[0].type
        for part in parts:
            assigns = part.type == "variable_assignment"
            name, given, value = ("", "=", "") if assigns else self._words().whole(part).partition("=")
            name, value = self._assignment(part) if assigns else (name, value)
            if keyword == "unset":
                state.variables.pop(name, None)
            elif given:
                state.variables[name] = value
            if keyword == "export" or "-x" in map(text_of, parts):
                (state.exported.discard if "-n" in map(text_of, parts) else state.exported.add)(name)

    def _words(self) -> Words:
        return Words(self.source, self.state.variables, self.run, self._pipe_file, self.spend)

    def _pipe_file(self, text: str) -> str:
        name = f"/pipe/{hash(text):x}"
        self.write("/", name, text, False)
        return name

    @contextmanager
    def _subshell(self) -> Iterator[None]:
        outer, self.state = self.state, self.state.copy()
        try:
            yield
        finally:
            self.state = outer
