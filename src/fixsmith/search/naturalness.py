"""How much an edit looks like something that the code's author would have written."""

import ast
from collections import Counter

from fixsmith.proof.line_edit import Function

ODDITY = 0.02
ORPHAN = 0.1
REVIVAL = 4.0


def naturalness(old: ast.AST, new: ast.AST) -> float:
    """A factor for the edit's prior: below 1 for pointless code, above 1 for using what lay unused."""
    oddities = max(0, sum(map(_is_odd, ast.walk(new))) - sum(map(_is_odd, ast.walk(old))))
    before, after = _unread(old), _unread(new)
    return ODDITY**oddities * (ORPHAN if after - before else REVIVAL if before - after else 1.0)


def _unread(tree: ast.AST) -> set[tuple[str, str]]:
    """Each function's parameters and variables that nothing reads."""
    found = set()
    for function in (node for node in ast.walk(tree) if isinstance(node, Function)):
        nodes = list(ast.walk(function))
        names = [node for node in nodes if isinstance(node, ast.Name)]
        bound = {node.arg for node in nodes if isinstance(node, ast.arg)} | {name.id for name in names}
        read = {name.id for name in names if isinstance(name.ctx, ast.Load)}
        found |= {(function.name, name) for name in bound - read - {"_", "self", "cls"}}
    return found


def _is_odd(node: ast.AST) -> bool:
    """Code that a person would have simplified, or seldom means."""
    match node:
        case ast.BinOp(op=ast.Add() | ast.Sub()):
            terms = _terms(node)
            numbers = [
                term.value for term in terms if isinstance(term, ast.Constant) and type(term.value) is int
            ]
            return _repeats(terms) or len(numbers) > 1 or 0 in numbers
        case ast.BinOp(left=left, op=op, right=right):
            neutral = isinstance(right, ast.Constant) and right.value in (0, 1)
            return neutral or (not isinstance(op, ast.Mult) and _repeats([left, right]))
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=0)):
            return True
        case ast.For(body=[*_, last]) | ast.While(body=[*_, last]):
            return isinstance(last, ast.Break | ast.Continue | ast.Return)
        case ast.UnaryOp(op=op, operand=ast.UnaryOp(op=inner)):
            return type(op) is type(inner)
        case ast.Compare(left=left, comparators=others) | ast.BoolOp(values=[left, *others]):
            return _repeats([left, *others])
        case ast.Call(func=ast.Name(id="min" | "max"), args=arguments):
            return _repeats(arguments)
        case ast.Slice(lower=ast.Constant(value=0)) | ast.Slice(upper=ast.Constant(value=0), step=None):
            return True
        case (
            ast.Subscript(value=ast.Subscript(slice=ast.Name() as key), slice=other)
            | ast.Call(func=ast.Attribute(value=ast.Subscript(slice=ast.Name() as key)), args=[other])
        ) if _repeats([key, other]):
            return True
        case ast.FunctionDef():
            return _reorders_an_argument(node)
        case ast.Subscript(value=ast.BinOp() | ast.List() | ast.Constant()):
            return True
    return False


def _reorders_an_argument(function: ast.FunctionDef) -> bool:
    """Another order often hides a fault from one test, and its caller would not expect it."""
    arguments = {argument.arg for argument in function.args.args}
    for node in ast.walk(function):
        match node:
            case ast.Attribute(value=ast.Name(id=name), attr="sort" | "reverse") if name in arguments:
                return True
    return False


def _terms(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        return _terms(node.left) + _terms(node.right)
    return [node]


def _repeats(nodes: list[ast.expr]) -> bool:
    return max(Counter(map(ast.dump, nodes)).values(), default=0) > 1
