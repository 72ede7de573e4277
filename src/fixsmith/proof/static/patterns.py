"""What the project forbids on the lines that a patch adds."""

import posixpath
import re
from collections.abc import Iterator

from tree_sitter import Node

from fixsmith.config.patterns import line_matcher
from fixsmith.proof.static.change import TYPESCRIPT, Change, Problem, files_in, text_in
from fixsmith.repo.conventions import glob_pattern
from fixsmith.repo.syntax import language_of, parse, text_of, walk
from fixsmith.sandbox.snapshot import Snapshot

_ANY = "`: any` is forbidden: write the real type, or `unknown`"
_CONSOLE = "`console.*` is forbidden: use the project's logger"
_PRISMA = "`@prisma/client` is forbidden: import from the project's own database module"


def check_patterns(change: Change) -> list[Problem] | None:
    settings = change.bench.settings
    if not settings.forbidden and not settings.presets:
        return None

    def find(tree: Snapshot) -> list[Problem]:
        problems: list[Problem] = []
        for rule in settings.forbidden:
            matches = line_matcher(rule.pattern).isinstance_python
            for path in files_in(tree, change.paths):
                if _is_among(path, rule.files) and not _is_among(path, rule.exclude):
                    lines = enumerate(text_in(tree, path).split("\n"), 1)
                    problems += (
                        Problem(path, number, rule.message) for number, line in lines if matches(line)
                    )
        for path in files_in(tree, change.touched(TYPESCRIPT)) if "typescript" in settings.presets else ():
            for node in walk(parse(language_of(path) or "typescript", text_in(tree, path))):
                problems += (
                    Problem(path, at.start_point.row + 1, why) for at, why in _typescript_faults(node)
                )
        return list(dict.fromkeys(problems))

    return change.new_problems(find, exact=True)


def _is_among(path: str, globs: tuple[str, ...]) -> bool:
    name = posixpath.basename(path)
    return any(glob_pattern(glob).fullmatch(path if "/" in glob else name) for glob in globs)


def _typescript_faults(node: Node) -> Iterator[tuple[Node, str]]:
    if node.type == "type_annotation":
        types = (part for part in walk(node) if part.type == "predefined_type" and text_of(part) == "any")
        if (found := next(types, None)) and re.match(r":\s*any\b", text_of(node)):
            yield found, _ANY
    elif node.type in ("member_expression", "subscript_expression"):
        owner = node.children[0]
        if owner.end_byte - owner.start_byte < 20 and re.fullmatch(
            r"((globalThis|window|global)\.)?console", text_of(owner)
        ):
            yield node, _CONSOLE
    elif node.type == "string" and re.match(r".@prisma/client[/'\"]", text_of(node)) and node.parent:
        is_loaded = node.parent.type == "arguments" and (
            text_of(node.parent.prev_sibling) in ("require", "import")
        )
        if is_loaded or node.parent.child_by_field_name("source") == node:
            yield node, _PRISMA
