"""What an edit at one place can be built from: the variables, expressions and functions around it."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from typing import NamedTuple

from fixsmith.proof.coverage import Place, Types
from fixsmith.proof.line_edit import Function, first_line, last_line
from fixsmith.search.kinds import NUMBER, Kinds, Typer, callee, fit
from fixsmith.search.syntax import Syntax

MAX_TERMS = 40
UNUSED = 5.0
"""How much likelier a name is to be the missing one when nothing reads it."""
PURE_CALLS = frozenset({"len", "abs", "min", "max", "sum"})
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


class Term(NamedTuple):
    """An expression that is at hand, written so that it needs no parentheses."""

    text: str
    node: ast.expr
    kinds: Kinds
    weight: float


def names_in(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def words(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)}


@lru_cache(maxsize=2**16)
def kinship(first: str, second: str) -> float:
    """From 1 up: names that share words are more easily confused, and more often used together."""
    shared = (words(first) & words(second)) - {"self"}
    return 1.0 + 2 * bool(shared) + (first[:2] == second[:2] or len(first) == len(second) == 1)


class Module(Syntax):
    """A file, with what it defines and what tracing saw in it."""

    types: Mapping[Place, Types] = {}

    @cached_property
    def reads(self) -> Counter[str]:
        """How often each name and attribute is read."""
        nodes = (node for node in self.parents if isinstance(node, ast.Name | ast.Attribute))
        return Counter(_tail(node) for node in nodes if isinstance(node.ctx, ast.Load))

    @cached_property
    def functions(self) -> dict[str, Function]:
        return {node.name: node for node in self.parents if isinstance(node, Function)}

    @cached_property
    def imports(self) -> list[str]:
        aliases = (node for node in self.parents if isinstance(node, ast.alias) and node.name != "*")
        return [alias.asname or alias.name.partition(".")[0] for alias in aliases]

    @cached_property
    def constants(self) -> list[str]:
        assignments = (node for node in self.source.tree.body if isinstance(node, ast.Assign | ast.AnnAssign))
        return [name.id for node in assignments for name in _bound(node) if not name.id.startswith("__")]

    @cached_property
    def shared_types(self) -> Types:
        """The types of module constants and of what each function returns."""
        found: Types = {}
        for node in self.source.tree.body:
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
                found[node.targets[0].id] = set(Typer({}).of(node.value))
        for name, function in self.functions.items():
            found[f"{name}()"] = self.types_in(function).get("return", set())
        return found

    def types_in(self, node: ast.stmt | ast.expr) -> Types:
        line = first_line(node) if isinstance(node, ast.stmt) else node.lineno
        return self.types.get((self.source.path, line), {})

    def scope(self, node: ast.AST, *, after: bool = False) -> "Scope":
        """The scope at a node or, with `after`, just past its statement."""
        holders = (ast.stmt, ast.Lambda, Comprehension)
        anchor = next(holder for holder in self.ancestors(node) if isinstance(holder, holders))
        if (anchor, after) not in self._scopes:
            self._scopes[anchor, after] = Scope(self, anchor, after)
        return self._scopes[anchor, after]

    @cached_property
    def _scopes(self) -> dict[tuple[ast.AST, bool], "Scope"]:
        return {}


class Scope:
    def __init__(self, module: Module, anchor: ast.stmt | ast.expr, after: bool) -> None:
        self.module = module
        self._chain = module.ancestors(anchor)
        self.statement = next(node for node in self._chain if isinstance(node, ast.stmt))
        self._line = last_line(self.statement) + 1 if after else self.statement.lineno
        holders = module.ancestors(self.statement)[1:]
        self._functions = [node for node in holders if isinstance(node, Function)]
        self.function = self._functions[0] if self._functions else None
        self.owner = next((node for node in holders if isinstance(node, ast.ClassDef)), None)
        inside = holders[: holders.index(self.function)] if self.function else holders
        self.loops = [node for node in inside if isinstance(node, ast.For | ast.While | ast.AsyncFor)]
        types = dict(module.shared_types)
        for node in reversed(self._chain):
            if isinstance(node, Function | ast.Lambda | Comprehension):
                types |= module.types_in(node)
        self.typer = Typer(types)

    @cached_property
    def nodes(self) -> list[ast.AST]:
        """Everything in the outermost function, or else in the statement."""
        return list(ast.walk(self._functions[-1] if self._functions else self.statement))

    @cached_property
    def family(self) -> list[ast.AST]:
        """`nodes`, and the nearby parts of the class or the file."""
        nearby = range(self._line - 60, self._line + 60)
        return list(
            dict.fromkeys([*self.nodes, *(n for at in nearby for n in self.module.by_line.get(at, ()))])
        )

    @cached_property
    def variables(self) -> list[str]:
        """The local names that have a value here."""
        names: list[str] = []
        for node in self._chain:
            if isinstance(node, Comprehension):
                names += [name.id for clause in node.generators for name in _bound(clause.target)]
            elif isinstance(node, ast.Lambda) or node in self._functions:
                names += [arg.arg for arg in ast.walk(node.args) if isinstance(arg, ast.arg)]
        for function in self._functions:
            bound = (name for statement in function.body for name in _bound(statement))
            names += [name.id for name in bound if name.lineno < self._line or function is not self.function]
        return [name for name in dict.fromkeys(names) if name != "_"]

    @cached_property
    def lookups(self) -> set[tuple[str, str]]:
        """Each collection that nearby code indexes or searches, with the key that it uses."""
        text, found = self.module.text, set()
        for node in self.family:
            match node:
                case (
                    ast.Subscript(value=holder, slice=key)
                    | ast.Compare(left=key, ops=[ast.In() | ast.NotIn()], comparators=[holder])
                    | ast.Call(
                        func=ast.Attribute(value=holder, attr="get" | "add" | "append"), args=[key, *_]
                    )
                ):
                    found.add((text(holder), text(key)))
        return found

    @cached_property
    def counters(self) -> set[str]:
        """The variables that serve as positions, lengths or counts, rather than as data."""
        found: set[str] = set()
        for node in self.nodes:
            match node:
                case ast.Subscript(value=holder, slice=part) if "dict" not in self.typer.of(holder):
                    found |= names_in(part)
                case ast.For(target=part, iter=ast.Call(func=ast.Name(id="range"))):
                    found |= names_in(part)
                case ast.For(target=ast.Tuple(elts=[part, _]), iter=ast.Call(func=ast.Name(id="enumerate"))):
                    found |= names_in(part)
                case (
                    ast.AugAssign(target=part, value=ast.Constant())
                    | ast.BinOp(left=part, right=ast.Constant())
                ):
                    found |= names_in(part)
                case ast.Compare() | ast.Assign() | ast.Call() if names_in(node) & {"len", "range"}:
                    found |= names_in(node)
        return {name for name in found if fit(NUMBER, self.typer.at(name)) >= 0.3}

    @cached_property
    def terms(self) -> list[Term]:
        """Variables, attributes, and the simple expressions that the function already uses. Best first."""
        known = {*self.variables, *self.module.constants, *PURE_CALLS}
        used = [node for node in self.nodes if isinstance(node, ast.expr) and self._is_simple(node)]
        reads = Counter(
            node.id for node in used if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
        )
        distance: dict[str, int] = {}
        for node in used:
            text = self.module.text(node)
            if names_in(node) <= known:
                distance[text] = min(distance.get(text, 99), abs(node.lineno - self._line))
        weights = {text: 1.0 if text.isidentifier() else 0.5 for text in distance}
        for name in self.variables:
            weights[name] = 0.05 if name in ("self", "cls") else 1.0 if reads[name] else UNUSED
            for attribute in self.typer.attributes(ast.Name(name)):
                usual = 1.0 if name == "self" else 0.4
                weights[f"{name}.{attribute}"] = usual * (1 if self.module.reads[attribute] else UNUSED)
        for name in self.module.constants:
            weights.setdefault(name, 0.2 if self.module.reads[name] else 2.0)
        terms = [
            self.term(text, weight * (0.5 + 1 / (1 + distance.get(text, 6) / 2)))
            for text, weight in weights.items()
        ]
        return sorted(terms, key=lambda term: -term.weight)[:MAX_TERMS]

    def term(self, text: str, weight: float) -> Term:
        node = ast.parse(text, mode="eval").body
        return Term(text, node, self.typer.of(node), weight)

    def terms_of(self, kinds: Kinds) -> list[Term]:
        """The terms of these sorts, and at a lower weight those of unknown sort."""
        return [
            term if term.kinds & kinds else term._replace(weight=term.weight / 5)
            for term in self.terms
            if term.kinds & kinds or term.kinds <= {"NoneType"}
        ]

    def _is_simple(self, node: ast.expr) -> bool:
        parent = self.module.parents[node]
        if isinstance(parent, ast.Call) and parent.func is node:
            return False
        if node.lineno != node.end_lineno or node not in self.module.by_line.get(node.lineno, ()):
            return False
        calls = [part for part in ast.walk(node) if isinstance(part, ast.Call)]
        pure = all(isinstance(call.func, ast.Name) and callee(call) in PURE_CALLS for call in calls)
        return pure and isinstance(node, ast.Name | ast.Attribute | ast.Subscript | ast.Call)

    @cached_property
    def callables(self) -> list[tuple[str, range, float]]:
        """The project's functions that can be called here: text, numbers of arguments, weight."""
        found = []
        for name, function in self.module.functions.items():
            holder = self.module.parents[function]
            method = isinstance(holder, ast.ClassDef)
            if holder in self._chain and not name.startswith("__"):
                most = len(function.args.posonlyargs + function.args.args) - method
                weight = 1.0 if self.module.reads[name] or not name.startswith("_") else UNUSED
                text = f"self.{name}" if method else name
                found.append((text, range(most - len(function.args.defaults), most + 1), weight))
        found += [(name, range(3), UNUSED) for name in self.module.imports if not self.module.reads[name]]
        found += [(name, range(3), 1.0) for name in self.variables if "function" in self.typer.at(name)]
        return sorted(found, key=lambda entry: -entry[2])[:MAX_TERMS]


def _tail(node: ast.Name | ast.Attribute) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr


def _bound(node: ast.AST) -> Iterator[ast.Name]:
    """The names that a node assigns in its own scope."""
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node
    elif not isinstance(node, Function | ast.ClassDef | ast.Lambda | Comprehension):
        for child in ast.iter_child_nodes(node):
            yield from _bound(child)
