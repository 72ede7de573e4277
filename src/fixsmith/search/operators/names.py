"""The wrong variable, attribute, method or function."""

import ast
import builtins
import difflib
import re
import sys
from collections import defaultdict, deque
from itertools import combinations

from fixsmith.proof.line_edit import Function, first_line
from fixsmith.search.kinds import BUILTIN, callee, fit
from fixsmith.search.operators.base import (
    Changes,
    Options,
    importance,
    is_value,
    operator,
    relatives,
    replacements,
    share,
)
from fixsmith.search.scope import Module, Scope, kinship
from fixsmith.search.syntax import Change

FAMILIES = """
    min max, any all, sum len max min, int float round, floor ceil, floor ceil round int trunc,
    sorted reversed, list set tuple sorted, zip zip_longest product, permutations combinations product,
    str repr, ord chr,
    combinations combinations_with_replacement, map filter, takewhile dropwhile, nsmallest nlargest, sin cos,
    bisect bisect_left bisect_right, insort insort_left insort_right, copy deepcopy, log log2 log10,
    append extend, append appendleft, extend extendleft, pop popleft, add update, remove discard, get pop,
    add remove discard, append remove, get setdefault, keys values items, sort reverse, index count,
    find rfind,
    index rindex, find index, strip lstrip rstrip, lstrip removeprefix, rstrip removesuffix, split rsplit,
    strip removeprefix removesuffix, split splitlines, partition rpartition, ljust rjust center zfill,
    lower upper, lower casefold, upper title capitalize, startswith endswith, match search fullmatch,
    isdigit isalpha isalnum isspace, isupper islower, union intersection difference symmetric_difference,
    issubset issuperset isdisjoint, findall finditer, heappush heappushpop heapreplace, weekday isoweekday,
    read readline readlines, days seconds, mean median, dict OrderedDict Counter, isinstance issubclass,
    ValueError TypeError KeyError IndexError AttributeError, KeyError IndexError LookupError StopIteration
"""
BUILTIN_TYPES = {kind.__name__: kind for kind in (str, list, dict, set, tuple, deque, bytes)}


@operator(ast.Name | ast.Attribute | ast.Subscript, 0.09, "Use another variable")
def variable(module: Module, node: ast.Name | ast.Attribute | ast.Subscript) -> Changes:
    stored = isinstance(node.ctx, ast.Store)
    if not stored and not is_value(module, node):
        return
    scope, text = module.scope(node), module.text(node)
    kinds = scope.typer.of(node)
    options = [
        (term.text, term.weight * fit(kinds, term.kinds) * kinship(text, term.text))
        for term in scope.terms
        if term.text != text and not (stored and isinstance(term.node, ast.Call))
    ]
    if isinstance(node, ast.Name) and not stored and node.id not in scope.variables:
        spellings = difflib.get_close_matches(text, [*scope.variables, *module.constants, *module.imports])
        options += [(other, 2.0) for other in spellings]
    total = 0.3 if stored else 1.0 if isinstance(node, ast.Name) else 0.5
    yield from replacements(module, node, share(options, total))


@operator(ast.expr, 0.025, "Use a value at hand")
def value_at_hand(module: Module, node: ast.expr) -> Changes:
    """A variable in place of a constant or a computation, and a constant in place of either."""
    if not is_value(module, node):
        return
    scope = module.scope(node)
    kinds = scope.typer.of(node)
    options: list[tuple[str, float]] = []
    if not isinstance(node, ast.Name | ast.Attribute | ast.Subscript):
        terms = [(term.text, term.weight * fit(kinds, term.kinds)) for term in scope.terms]
        options += share(terms, 1.0 if isinstance(node, ast.Constant | ast.List) else 0.3)
    if not isinstance(node, ast.Constant):
        plain = [scope.term(text, 1) for text in ("0", "1", "-1", "True", "False", "[]", '""')]
        options += share([(term.text, fit(kinds, term.kinds)) for term in plain] + [("None", 0.1)], 0.1)
    yield from replacements(module, node, share(options, importance(module, node)))


@operator(ast.stmt, 0.05, "Exchange names throughout a statement")
def rename(module: Module, node: ast.stmt) -> Changes:
    scope = module.scope(node)
    uses: dict[str, list[ast.expr]] = defaultdict(list)
    terms = {term.text: term for term in scope.terms}
    for part in module.by_line[node.lineno]:
        if isinstance(part, ast.Name | ast.Attribute) and module.text(part) in terms:
            uses[module.text(part)].append(part)

    def substitute(mapping: dict[str, str], weight: float) -> Change:
        start, end = module.line_start(node.lineno), module.line_start(node.lineno + 1)
        text = module.source.text[start:end]
        spans = [(*module.span(part), new) for old, new in mapping.items() for part in uses[old]]
        for first, last, new in sorted(spans, reverse=True):
            text = text[: first - start] + new + text[last - start :]
        return Change(start, end, text, weight)

    for first, second in combinations(list(uses), 2):
        if not (first.startswith(second + ".") or second.startswith(first + ".")):
            suits = fit(terms[first].kinds, terms[second].kinds) * kinship(first, second)
            yield substitute({first: second, second: first}, suits / 3)
    for old in [name for name, parts in uses.items() if len(parts) > 1]:
        others = [
            (t.text, t.weight * fit(terms[old].kinds, t.kinds) * kinship(old, t.text)) for t in scope.terms
        ]
        yield from (substitute({old: new}, weight) for new, weight in share(others, 0.4) if new != old)


@operator(ast.Attribute, 0.14, "Use another attribute or method")
def attribute(module: Module, node: ast.Attribute) -> Changes:
    scope, end = module.scope(node), module.span(node)[1]
    parent = module.parents[node]
    called = isinstance(parent, ast.Call) and parent.func is node
    kinds = scope.typer.of(node.value)
    members = [name for kind in kinds & BUILTIN_TYPES.keys() for name in dir(BUILTIN_TYPES[kind])]
    family = relatives(node.attr, FAMILIES)
    options = list(share(((name, w) for name, w in family.items() if not members or name in members), 0.9))
    if members:
        public = [name for name in members if name[0] != "_"]
        options += share(((name, kinship(name, node.attr)) for name in public), 0.02)
        options += [
            (name, 0.5) for name in difflib.get_close_matches(node.attr, public) if node.attr not in public
        ]
    elif not kinds & BUILTIN or "NoneType" in kinds:
        options += share(_siblings(scope, node, called), 0.8)
    if node.attr == "seconds":
        options.append(("total_seconds()", 2.0))
    for name, weight in options:
        if name != node.attr:
            yield Change(end - len(node.attr), end, name, weight)


def _siblings(scope: Scope, node: ast.Attribute, called: bool) -> Options:
    """Other members that the same object has, or that nearby code uses."""
    module, owner = scope.module, scope.module.text(node.value)
    found: dict[str, float] = {}
    for other in scope.family:
        if isinstance(other, ast.Attribute):
            parent = module.parents[other]
            if called == (isinstance(parent, ast.Call) and parent.func is other):
                weight = 1.0 if module.text(other.value) == owner else 0.1
                found[other.attr] = max(found.get(other.attr, 0), weight)
    if called:
        classes = scope.typer.of(node.value) | (
            {scope.owner.name} if scope.owner and owner == "self" else set()
        )
        for name, function in module.functions.items():
            if getattr(module.parents[function], "name", "") in classes and not name.startswith("__"):
                found[name] = 1.0
    else:
        found |= dict.fromkeys(scope.typer.attributes(node.value), 1.0)
    found.pop(node.attr, None)
    for name, weight in found.items():
        other = ast.Attribute(node.value, name)
        yield name, weight * kinship(name, node.attr) * fit(scope.typer.of(node), scope.typer.of(other))


@operator(ast.Name, 0.15, "Call another function")
def function(module: Module, node: ast.Name) -> Changes:
    scope, parent = module.scope(node), module.parents[node]
    if node.id in scope.variables:
        return
    family = relatives(node.id, FAMILIES)
    known = {*vars(builtins), *module.imports, *module.functions}
    options = list(share(((name, weight) for name, weight in family.items() if name in known), 0.9))
    if isinstance(parent, ast.Call) and parent.func is node:
        own = [
            (name, weight * kinship(name, node.id))
            for name, arity, weight in scope.callables
            if len(parent.args) in arity and name != node.id
        ]
        options += share(own, 0.1 if hasattr(builtins, node.id) else 0.6)
        if node.id not in known:
            options += [(name, 0.5) for name in difflib.get_close_matches(callee(parent), known)]
    yield from replacements(module, node, options)


@operator(ast.Name, 0.3, "Declare a missing name")
def declaration(module: Module, node: ast.Name) -> Changes:
    scope, parent = module.scope(node), module.parents[node]
    defined = {*scope.variables, *module.constants, *module.imports, *module.functions}
    if node.id in sys.stdlib_module_names and node.id not in defined and isinstance(parent, ast.Attribute):
        start = module.line_start(_first_code_line(module.source.tree.body))
        yield Change(start, start, f"import {node.id}\n")
    if scope.function and isinstance(node.ctx, ast.Store):
        outer = module.scope(scope.function, after=True)
        enclosed = isinstance(module.parents[scope.function], Function) and node.id in outer.variables
        if enclosed or node.id in module.constants:
            start = module.line_start(_first_code_line(scope.function.body))
            indent = module.indent(scope.function.body[0])
            yield Change(start, start, f"{indent}{'nonlocal' if enclosed else 'global'} {node.id}\n")


def _first_code_line(body: list[ast.stmt]) -> int:
    preamble = re.compile(r"""['"]|from __future__""")
    return first_line(next((node for node in body if not preamble.match(ast.unparse(node))), body[-1]))


OPERATORS = [variable, value_at_hand, rename, attribute, function, declaration]
