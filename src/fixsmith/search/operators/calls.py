"""Wrong arguments, and calls that are missing or stray."""

import ast
from itertools import combinations

from fixsmith.search.kinds import ITERABLE, NUMBER, SEQUENCE, SIZED, Kinds, callee, fit
from fixsmith.search.operators.base import (
    Changes,
    Options,
    importance,
    is_value,
    operator,
    replacements,
    share,
)
from fixsmith.search.scope import Module, Scope, kinship
from fixsmith.search.syntax import Change

USUAL_ARGUMENTS = {
    name: arguments.split()
    for names, arguments in {
        "sorted sort": "reverse=True key=len key=abs key=str.lower key=int",
        "min max": "default=0 default=None key=len key=abs 0 1",
        "enumerate split rsplit replace groupby": "1",
        "pop": "0 None",
        "popitem move_to_end": "last=False",
        "get next getattr": '0 None [] "" 1',
        "round": "2 1",
        "range": "-1 2",
        "int": "2 16",
        "splitlines": "True",
        "compile match search fullmatch findall sub": (
            "flags=re.IGNORECASE flags=re.MULTILINE flags=re.DOTALL"
        ),
    }.items()
    for name in names.split()
}
# For each sort of value: a wrapping, the sort of its result ("" for the same), and its weight.
WRAPPINGS: list[tuple[Kinds, str, str, float]] = [
    *[(NUMBER, "abs({})", "", 1.0), (NUMBER, "max(0, {})", "", 0.7), (NUMBER, "max(1, {})", "", 0.2)],
    *[(NUMBER, "range({})", "generator", 0.2), (NUMBER | {"str"}, "float({})", "float", 0.2)],
    *[(frozenset({"float"}), text, "", 0.5) for text in ("round({})", "round({}, 2)", "int({})")],
    *[(frozenset({"str"}), "int({})", "int", 1.0), (NUMBER, "str({})", "str", 0.5)],
    *[(frozenset({"str"}), f"{{.}}.{name}()", "", 1.0) for name in ("strip", "lower")],
    *[(frozenset({"str"}), f"{{.}}.{name}()", "", 0.3) for name in ("upper", "rstrip", "lstrip", "split")],
    *[(frozenset({"str"}), "re.escape({})", "", 0.2), (frozenset({"str"}), "ord({})", "int", 0.2)],
    *[(ITERABLE - {"str"}, "list({})", "list", 1.0), (ITERABLE, "sorted({})", "list", 1.0)],
    *[
        (ITERABLE, "set({})", "set", 0.4),
        (ITERABLE, "tuple({})", "tuple", 0.3),
        (SIZED, "len({})", "int", 0.6),
    ],
    *[(ITERABLE, "sorted({}, reverse=True)", "list", 0.2), (ITERABLE, "enumerate({})", "generator", 0.1)],
    *[(ITERABLE, f"{name}({{}})", "int", 0.15) for name in ("sum", "min", "max")],
    *[
        (frozenset({"list", "generator"}), '"".join({})', "str", 0.3),
        (ITERABLE, "iter({})", "generator", 0.1),
    ],
    *[(SEQUENCE | {"generator"}, "reversed({})", "generator", 0.5), (SEQUENCE, "{.}[::-1]", "", 0.7)],
    *[(SEQUENCE, "{.}[1:]", "", 0.6), (SEQUENCE, "{.}[:-1]", "", 0.5)],
    *[(SEQUENCE, f"{{.}}[{index}]", "?", 0.3) for index in (0, 1, -1)],
    *[(frozenset({"dict", "set"}), "{.}.copy()", "", 1.0), (SIZED - {"str"}, "copy.deepcopy({})", "", 0.5)],
    (frozenset({"list"}), "[list(row) for row in {}]", "list", 0.4),
    *[(frozenset({"dict"}), "dict({})", "", 0.3), (frozenset({"float"}), "math.ceil({})", "", 0.5)],
    *[(frozenset({"dict"}), f"{{.}}.{name}()", "generator", 0.7) for name in ("items", "values")],
    *[(frozenset({"NoneType"}), f"{{.}} or {empty}", "", 0.3) for empty in ("0", "[]", "{}", '""')],
    *[(frozenset({"function"}), "{.}()", "?", 3.0), (ITERABLE | NUMBER, "[{}]", "list", 0.2)],
]
Grouping = ast.Call | ast.Tuple | ast.List


def _members(node: Grouping) -> list[ast.expr]:
    return node.args if isinstance(node, ast.Call) else node.elts


@operator(Grouping | ast.DictComp, 0.1, "Swap two arguments")
def swap_arguments(module: Module, node: Grouping | ast.DictComp) -> Changes:
    if isinstance(node, ast.DictComp):
        yield module.swap(node.key, node.value)
    elif not isinstance(node, ast.Call) or callee(node) not in ("min", "max"):
        typer = module.scope(node).typer
        values = _members(node)[:6] + [keyword.value for keyword in getattr(node, "keywords", ())]
        for first, second in combinations(values, 2):
            yield module.swap(first, second, max(0.3, fit(typer.of(first), typer.of(second))))


@operator(Grouping, 0.04, "Remove a stray argument")
def drop_argument(module: Module, node: Grouping) -> Changes:
    parts: list[ast.expr | ast.keyword] = [*_members(node), *getattr(node, "keywords", ())]
    spans = sorted((module.span(part), isinstance(part, ast.keyword)) for part in parts)
    for index, ((start, end), named) in enumerate(spans[:8]):
        if index:
            start = spans[index - 1][0][1]
        elif len(spans) > 1:
            end = spans[1][0][0]
        yield Change(start, end, "", 1.0 if named else 0.3 if index == len(spans) - 1 else 0.1)


@operator(Grouping, 0.08, "Pass a missing argument")
def add_argument(module: Module, node: Grouping) -> Changes:
    scope, members = module.scope(node), _members(node)
    terms = [(term.text, term.weight) for term in scope.terms]
    constants = [("0", 1.0), ("1", 1.0)]
    if isinstance(node, ast.Call):
        last = [
            *_named_arguments(scope, node),
            *share(terms, 0.1 if callee(node) in USUAL_ARGUMENTS else 0.05),
        ]
        last += share(((text, 1) for text in USUAL_ARGUMENTS.get(callee(node), ())), 0.7)
        first = list(share(terms + constants * 3, 0.5 if callee(node) == "range" else 0.03))
    else:
        empty = [("[]", 2.0), ("()", 0.5), ('""', 0.5)]
        last = list(share(terms + constants + (empty if not members else []), 0.2 if members else 0.5))
        first = list(share(terms, 0.1))
    parts: list[ast.expr | ast.keyword] = [*members, *getattr(node, "keywords", ())]
    close = module.span(node)[1] - 1
    end = max((module.span(part)[1] for part in parts), default=close)
    if len(parts) == 1 and isinstance(parts[0], ast.GeneratorExp) and end > close:
        start, generator = module.span(parts[0])[0], module.text(parts[0])
        yield from (Change(start, end, f"({generator}, {text})", weight) for text, weight in last)
        return
    yield from (Change(end, end, f", {text}" if parts else text, weight) for text, weight in last)
    if members:
        start = module.span(members[0])[0]
        yield from (Change(start, start, f"{text}, ", weight) for text, weight in first)


def _named_arguments(scope: Scope, node: ast.Call) -> Options:
    """Values for the parameters that a call leaves out."""
    name = callee(node)
    if name in ("sorted", "sort", "min", "max"):
        keys = [f"{term.text}.get" for term in scope.terms_of(frozenset({"dict"}))]
        keys += [text for text, arity, _ in scope.callables if 1 in arity]
        keys += [f"lambda item: item{part}" for part in ("[0]", "[1]")]
        yield from share(((f"key={key}", 1) for key in keys), 0.5)
    if function := scope.module.functions.get(name):
        positional = [arg.arg for arg in function.args.args if arg.arg not in ("self", "cls")][
            len(node.args) :
        ]
        given = {keyword.arg for keyword in node.keywords}
        for parameter in positional + [arg.arg for arg in function.args.kwonlyargs]:
            if parameter not in given:
                next_in_line = not given and positional[:1] == [parameter]
                values = [(t.text, t.weight * kinship(parameter, t.text) ** 2) for t in scope.terms]
                values += [(parameter, 20.0), (f"{parameter} + 1", 3.0)] * (parameter in scope.variables)
                for text, weight in share([*values, ("True", 1), ("False", 1)], 1.0):
                    yield (text if next_in_line else f"{parameter}={text}"), weight
    for spread, stars in (
        ((scope.function.args.vararg, "*"), (scope.function.args.kwarg, "**")) if scope.function else ()
    ):
        if spread:
            yield stars + spread.arg, 0.3


@operator(ast.expr, 0.06, "Add a missing call or conversion")
def wrap(module: Module, node: ast.expr) -> Changes:
    if not is_value(module, node) or isinstance(node, ast.Constant):
        return
    scope, text, atom = module.scope(node), module.operand(node, "lambda"), module.operand(node)
    kinds = scope.typer.of(node)
    options = []
    for accepts, template, result, weight in WRAPPINGS:
        needs = template.partition(".")[0]
        if (not kinds or kinds & accepts) and (
            needs not in ("re", "copy", "math") or needs in module.imports
        ):
            keeps_sort = not result or fit(kinds, frozenset({result})) >= 0.1
            wrapped = template.replace("{.}", atom) if "{.}" in template else template.replace("{}", text)
            options.append((wrapped, weight * (1 if keeps_sort else 0.4)))
    options += share(((f"{name}({text})", w) for name, arity, w in scope.callables if 1 in arity), 1.0)
    options += share(((f"{atom}.{name}", 1) for name in scope.typer.attributes(node)), 2.0)
    if isinstance(module.parents[node], ast.Call) and kinds & SEQUENCE:
        options.append((f"*{atom}", 0.2))
    if isinstance(scope.function, ast.AsyncFunctionDef) and isinstance(node, ast.Call):
        options.append((f"await {text}", 5.0))
    yield from replacements(module, node, share(options, importance(module, node)))


@operator(ast.expr, 0.04, "Bound a value")
def bound(module: Module, node: ast.expr) -> Changes:
    scope, parent = module.scope(node), module.parents[node]
    if not is_value(module, node) or fit(NUMBER, scope.typer.of(node)) < 0.3:
        return
    text = module.text(node)
    limits = [(term.text, term.weight) for term in scope.terms_of(NUMBER) if term.text != text]
    total = 0.1 if isinstance(node, ast.Constant) else 0.4
    if isinstance(parent, ast.Assign):
        limits.append((module.text(parent.targets[0]), sum(weight for _, weight in limits) + 1))
        total = 1.0
    options = [(f"{name}({limit}, {text})", weight) for limit, weight in limits for name in ("max", "min")]
    yield from replacements(module, node, share(options, total * importance(module, node)))


@operator(ast.Call | ast.Subscript | ast.Attribute | ast.List, 0.06, "Remove a stray call")
def unwrap(module: Module, node: ast.Call | ast.Subscript | ast.Attribute | ast.List) -> Changes:
    if isinstance(module.parents[node], ast.Expr) or not is_value(module, node):
        return
    typer = module.scope(node).typer
    inner = list(_members(node)[:3]) if isinstance(node, ast.Call | ast.List) else [node.value]
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        inner.append(node.func.value)
    for part in inner:
        if is_value(module, part) and not isinstance(part, ast.Constant):
            yield module.replace(
                node, module.text(part), max(0.1, fit(typer.of(node), typer.of(part))) / len(inner)
            )


@operator(ast.Subscript | ast.Call, 0.08, "Use the matching form of a call")
def idiom(module: Module, node: ast.Subscript | ast.Call) -> Changes:
    text, typer = module.text, module.scope(node).typer
    options: list[tuple[str, float]] = []
    match node:
        case ast.Subscript(value=owner, slice=key, ctx=ast.Load()) if (
            fit(typer.of(owner), frozenset({"dict"})) >= 0.3
        ):
            look = module.operand(key, "lambda")
            options = [(f"{text(owner)}.get({look}{default})", 0.15) for default in ("", ", 0", ", []")]
            options += [
                (f"{text(owner)}.setdefault({look}, {empty})", 0.1) for empty in ("[]", "{}", "set()")
            ]
            options.append((f"{text(owner)}.pop({look})", 0.05))
        case ast.Subscript(value=owner, slice=ast.Constant() | ast.UnaryOp() as key, ctx=ast.Load()):
            options = [(f"{text(owner)}.pop({'' if text(key) == '-1' else text(key)})", 0.1)]
        case ast.Call(func=ast.Attribute(value=owner, attr="pop" | "popleft" | "get"), args=args):
            ends = [text(args[0])] if args else ["-1", "0"]
            options = [(f"{text(owner)}[{end}]", 0.15) for end in ends]
            options += [(f"{name}({text(owner)})", 0.5) for name in _imported(module, "heapq.heappop")]
        case ast.Call(func=ast.Attribute(value=owner, attr="append"), args=[item]):
            options = [(f"{text(owner)}.insert(0, {text(item)})", 0.1)]
            for name in _imported(module, "heapq.heappush") + _imported(module, "bisect.insort"):
                options.append((f"{name}({text(owner)}, {text(item)})", 0.5))
        case ast.Call(func=ast.Attribute(value=owner, attr="insert"), args=[_, item]):
            options = [(f"{text(owner)}.append({text(item)})", 0.5)]
        case ast.Call(func=ast.Attribute(value=owner, attr="sort"), args=[]):
            keywords = "".join(f", {text(keyword)}" for keyword in node.keywords)
            options = [(f"{text(owner)} = sorted({text(owner)}{keywords})", 0.3)]
        case ast.Call(func=ast.Attribute(value=owner, attr=name), args=[other]):
            options = [
                (f"{module.operand(other)}.{name}({text(owner)})", fit(typer.of(owner), typer.of(other)) / 3)
            ]
    yield from replacements(module, node, options)


def _imported(module: Module, dotted: str) -> list[str]:
    """How the file can name a library function, if it can."""
    library, name = dotted.split(".")
    return [dotted] if library in module.imports else [name] if name in module.imports else []


@operator(ast.BinOp, 0.15, "Build each item separately")
def unshare(module: Module, node: ast.BinOp) -> Changes:
    match node:
        case ast.BinOp(left=ast.List(elts=[item]), op=ast.Mult(), right=count) if not isinstance(
            item, ast.Constant
        ):
            yield module.replace(node, f"[{module.text(item)} for _ in range({module.text(count)})]")


OPERATORS = [swap_arguments, drop_argument, add_argument, wrap, bound, unwrap, idiom, unshare]
