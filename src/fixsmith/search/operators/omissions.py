"""Simple statements that were left out."""

import ast
import re
from functools import lru_cache

from fixsmith.search.kinds import NUMBER, callee, fit
from fixsmith.search.operators.base import Changes, Options, likeliest, operator, share
from fixsmith.search.operators.flow import Jump, exits, insert, is_placed
from fixsmith.search.scope import Module, Scope, Term, kinship, names_in

MAX_PER_PLACE = 400
STUCK = 6.0
"""How much likelier a variable is to lack an update when nothing changes it."""
OPPOSITES = {
    "+=": "-=",
    "-=": "+=",
    "True": "False",
    "False": "True",
    ".add(": ".remove(",
    ".remove(": ".add(",
}
CHANGING_METHODS = re.compile(r"append|extend|add|insert|pop|remove|discard|update|clear|setdefault|heap")


@operator(ast.stmt, 0.35, "Add a missing statement")
def missing_statement(module: Module, node: ast.stmt) -> Changes:
    if not is_placed(module, node):
        return
    places = [(False, 0.7)]
    if node is module.block(node)[-1] and not isinstance(node, Jump):
        places = [(False, 0.4), (True, 0.6)]
    for after, likelihood in places:
        scope = module.scope(node, after=after)
        for code, weight in likeliest(_statements(scope, ends_block=after), MAX_PER_PLACE):
            yield insert(module, node, code, weight * likelihood, after=after)


def _statements(scope: Scope, *, ends_block: bool) -> Options:
    changed = _changed(scope)
    steering = {name for loop in scope.loops if isinstance(loop, ast.While) for name in names_in(loop.test)}
    updates: list[tuple[str, float]] = []
    for term in scope.terms:
        if not isinstance(term.node, ast.Call) and term.text not in scope.module.constants:
            stuck = term.text not in changed and (term.text in steering or _starts_plain(scope, term))
            weight = min(term.weight, 1.5) * (STUCK if stuck else 1)
            updates += [(code, w * weight) for code, w in _updates(scope, term)]
    yield from share(updates, 0.6)
    yield from share(_echoes(scope), 0.2)
    yield from share(_calls(scope), 0.08)
    if any(isinstance(node, ast.Yield) for node in scope.nodes):
        yield from share(((f"yield {term.text}", term.weight) for term in scope.terms), 0.1)
    if ends_block:
        yield from share(exits(scope), 0.15)
        yield from ((word, 0.06) for word in ("break", "continue") if scope.loops)
        if isinstance(scope.module.parents[scope.statement], ast.ExceptHandler):
            yield "raise", 0.2


def _changed(scope: Scope) -> set[str]:
    """What the innermost loop changes or, outside loops, what the function changes after setting it up."""
    text, changed = scope.module.text, set()
    for node in ast.walk(scope.loops[0]) if scope.loops else scope.nodes:
        match node:
            case ast.Subscript(value=target, ctx=ast.Store() | ast.Del()) | ast.AugAssign(target=target):
                changed.add(text(target))
            case ast.Name(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()) if scope.loops:
                changed.add(text(node))
            case ast.Call(func=ast.Attribute(value=owner), args=args) if CHANGING_METHODS.match(callee(node)):
                changed.update(map(text, [owner, *args[: callee(node).startswith("heap")]]))
    return changed


def _starts_plain(scope: Scope, term: Term) -> bool:
    """Whether it is set up as a counter, a flag or an empty collection is."""
    pattern = re.compile(r"-?\d|True|False|None|\[\]|\{.{0,20}\}|\"\"|''|\w+\(\w*\)|\[.*\] \* .*|float\(.*")
    return any(pattern.fullmatch(value) for target, value in _assignments(scope) if target == term.text)


@lru_cache(maxsize=1)
def _assignments(scope: Scope) -> list[tuple[str, str]]:
    text, found = scope.module.text, []
    for node in scope.family:
        match node:
            case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
                found += [(text(target), text(value)) for target, value in zip(targets, values, strict=False)]
            case ast.Assign(targets=targets, value=value):
                found += [(text(target), text(value)) for target in targets]
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                found.append((text(target), text(value)))
    return found


def _updates(scope: Scope, target: Term) -> Options:
    """The usual ways to change one variable."""
    name, kinds, typer = target.text, target.kinds, scope.typer
    others = [term for term in scope.terms if term is not target]

    def values(wanted: frozenset[str], total: float) -> Options:
        return share(
            ((t.text, t.weight * fit(wanted, t.kinds) * kinship(name, t.text)) for t in others), total
        )

    def keys(wanted: frozenset[str], total: float) -> Options:
        used = sorted(
            key for holder, key in scope.lookups if holder == name and key in {t.text for t in others}
        )
        yield from values(wanted, total / 3 if used else total)
        yield from ((key, total / len(used)) for key in used)

    yield from ((f"{name} = {value}", weight) for value, weight in values(kinds, 0.6))
    resets = {value for assigned, value in _assignments(scope) if assigned == name and len(value) < 14}
    yield from ((f"{name} = {value}", 0.4 / len(resets)) for value in sorted(resets))
    yield from share(((f"{name} = {name}.{field}", 1) for field in typer.attributes(target.node)), 0.5)
    templates: dict[str, float] = {}
    if kinds & NUMBER:
        templates |= {
            "@ += 1": 0.6,
            "@ -= 1": 0.3,
            "@ = 0": 0.1,
            "@ //= 2": 0.05,
            "@ *= 2": 0.03,
            "@ = -@": 0.02,
        }
        templates |= {"@ = abs(@)": 0.02}
        for value, weight in values(NUMBER, 1.0):
            forms = {
                "@ += #": 0.3,
                "@ -= #": 0.2,
                "@ = max(@, #)": 0.1,
                "@ = min(@, #)": 0.07,
                "@ = # + 1": 0.07,
            }
            forms |= {"@ *= #": 0.04, "@ //= #": 0.04, "@ %= #": 0.04}
            templates |= {form.replace("#", value): weight * w for form, w in forms.items()}
    if "bool" in kinds:
        templates |= {"@ = True": 0.6, "@ = False": 0.6, "@ = not @": 0.2}
    if "NoneType" in kinds or not kinds:
        templates["@ = None"] = 0.3
    if "str" in kinds:
        templates |= {"@ = @.strip()": 0.2, "@ = @.lower()": 0.2, "@ = @[1:]": 0.05}
        templates |= {f"@ += {value}": weight for value, weight in values(kinds, 0.3)}
    if kinds & {"list", "deque"}:
        templates |= {
            "@.pop()": 0.3,
            "@.sort()": 0.15,
            "@.reverse()": 0.12,
            "@.clear()": 0.1,
            "@ = list(@)": 0.1,
        }
        templates |= {"@.popleft()" if "deque" in kinds else "@.pop(0)": 0.1, "@ = sorted(@)": 0.1}
        for value, weight in values(typer.items(target.node), 1.0):
            templates |= {f"@.append({value})": weight, f"@.remove({value})": weight / 8}
        templates |= {f"@.extend({value})": weight for value, weight in values(kinds, 0.2)}
    if "set" in kinds:
        templates["@.clear()"] = 0.1
        for value, weight in keys(typer.items(target.node), 1.0):
            templates |= {f"@.add({value})": weight * 1.3, f"@.discard({value})": weight / 2}
    if kinds & {"dict", "list"}:
        mapping = "dict" in kinds
        templates |= {"@.clear()": 0.1, "@ = dict(@)": 0.05} if mapping else {}
        items = typer.items(target.node)
        plain = [("True", 0.5), ("False", 0.2)] if "bool" in items else []
        for key, weight in keys(typer.keys(target.node), 1.0 if mapping else 0.3):
            forms = {f"@[#] = {value}": w for value, w in [*values(items, 0.8), *plain] if value != key}
            forms |= {"@[#] += 1": 0.15, "@[#] -= 1": 0.1} if fit(items, NUMBER) >= 0.3 else {}
            forms |= {"del @[#]": 0.2, "@.pop(#, None)": 0.15, "@.move_to_end(#)": 0.1} if mapping else {}
            templates |= {form.replace("#", key): weight * w for form, w in forms.items()}
    yield from ((template.replace("@", name), weight) for template, weight in templates.items())


def _echoes(scope: Scope) -> Options:
    """Nearby statements, as they are, reversed, or with two names exchanged."""
    module = scope.module
    local = {
        node.id for node in scope.family if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    }
    for node in scope.family:
        if not isinstance(node, ast.Assign | ast.AugAssign | ast.Expr | ast.Delete):
            continue
        text = module.text(node)
        if "\n" in text or node not in module.by_line[node.lineno]:
            continue
        weight = 1.0 if node in scope.nodes else 0.5
        used = sorted(names_in(node) & set(scope.variables) - {"self"})
        if names_in(node) & local <= set(scope.variables):
            if ".append(" in text and node.lineno <= scope.statement.lineno:
                yield text.partition(".append(")[0] + ".pop()", weight
            yield text, weight
            yield from ((text.replace(old, new), weight) for old, new in OPPOSITES.items() if old in text)
        variants = []
        for old in sorted(names_in(node) & {*local, *used}):
            for term in scope.terms:
                suits = fit(scope.typer.at(old), term.kinds) * kinship(old, term.text)
                if term.text != old and suits >= 0.3:
                    mapping = {old: term.text} | ({term.text: old} if term.text in used else {})
                    variants.append((_renamed(text, mapping), suits * (3 if len(mapping) > 1 else 1)))
        yield from share(variants, weight)


def _renamed(text: str, mapping: dict[str, str]) -> str:
    return re.sub(r"(?<![\w.])\w+", lambda word: mapping.get(word[0], word[0]), text)


def _calls(scope: Scope) -> Options:
    if scope.owner and scope.owner.bases and scope.function and scope.function.name == "__init__":
        yield "super().__init__()", 3.0
    for name, arity, weight in scope.callables:
        procedure = scope.typer.at(f"{name.removeprefix('self.')}()") <= {"NoneType"}
        terms = scope.terms[:8]
        calls = [(f"{name}()", 3.0)] if 0 in arity else []
        calls += [(f"{name}({term.text})", term.weight) for term in terms if 1 in arity]
        calls += [
            (f"{name}({a.text}, {b.text})", 0.3) for a in terms for b in terms if 2 in arity and a is not b
        ]
        yield from share(calls, weight * (1.0 if procedure else 0.1))


OPERATORS = [missing_statement]
