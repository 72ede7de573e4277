"""Fills in `{{ variables }}`. A template reaches the flow's data and nothing else."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from jinja2 import Template, TemplateError, TemplateRuntimeError, TemplateSyntaxError, nodes
from jinja2.visitor import NodeTransformer

from fixsmith.flows.metering import METHODS, Meter, MeteredEnvironment, as_json, meter

MAX_CHARACTERS = 50_000

_ENVIRONMENT = MeteredEnvironment()
_ALLOWED = (
    *(
        nodes.Template,
        nodes.Output,
        nodes.If,
        nodes.For,
        nodes.Name,
        nodes.Getattr,
        nodes.Getitem,
        nodes.Slice,
    ),
    *(nodes.Literal, nodes.Pair, nodes.Keyword, nodes.Operand, nodes.Compare, nodes.CondExpr, nodes.Concat),
    *(nodes.BinExpr, nodes.UnaryExpr, nodes.Filter, nodes.Test),
)
_WHOLE = re.compile(r"\s*\{\{.*\}\}\s*", re.DOTALL)


def is_template(text: str) -> bool:
    return "{{" in text or "{%" in text


def fill(template: Any, variables: dict[str, Any], budget: Meter | None = None) -> Any:
    """Text that is one `{{ expression }}` keeps the expression's type. Values are never templates."""
    token = meter.set(budget or Meter())
    try:
        return _fill(template, variables)
    except (TypeError, ValueError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        raise TemplateRuntimeError(str(error)) from error
    finally:
        meter.reset(token)


@lru_cache(maxsize=4096)
def syntax_tree(template: str) -> nodes.Node:
    """An expression if the text is just one, else the whole template. Raises TemplateSyntaxError."""
    if len(template) > MAX_CHARACTERS:
        raise TemplateSyntaxError(f"a template may have at most {MAX_CHARACTERS:,} characters", 1)
    with _nesting_errors():
        tree: nodes.Node = _Confiner().visit(_ENVIRONMENT.parse(template))
    parts = list(tree.iter_child_nodes())
    if _WHOLE.fullmatch(template) and len(parts) == 1 and isinstance(parts[0], nodes.Output):
        printed = [n for n in parts[0].nodes if not (isinstance(n, nodes.TemplateData) and n.data.isspace())]
        if len(printed) == 1:
            return printed[0]
    return tree


@lru_cache(maxsize=4096)
def compiled(template: str) -> Template:
    tree = syntax_tree(template)
    if isinstance(tree, nodes.Expr):
        tree = nodes.Template([nodes.Assign(nodes.Name("result", "store"), tree, lineno=1)], lineno=1)
    assert isinstance(tree, nodes.Template)
    with _nesting_errors():
        return _ENVIRONMENT.from_string(tree.set_environment(_ENVIRONMENT))  # type: ignore[arg-type]


def _fill(template: Any, variables: dict[str, Any]) -> Any:
    if isinstance(template, dict):
        return {name: _fill(value, variables) for name, value in template.items()}
    if isinstance(template, list):
        return [_fill(value, variables) for value in template]
    if not (isinstance(template, str) and is_template(template)):
        return template
    program = compiled(template)
    context = program.new_context(variables, shared=True)
    pieces = []
    for piece in program.root_render_func(context):
        meter.get().charge(len(piece))
        pieces.append(piece)
    return json.loads(as_json(context.vars["result"])) if "result" in context.vars else "".join(pieces)


@contextmanager
def _nesting_errors() -> Iterator[None]:
    try:
        yield
    except TemplateError:
        raise
    except (RecursionError, SyntaxError, MemoryError, ValueError) as error:
        raise TemplateSyntaxError("the template is too deeply nested or too large", 1) from error


class _Confiner(NodeTransformer):
    """Refuses what a flow has no need of, and has whatever can repeat or grow pay as it goes."""

    def generic_visit(self, node: nodes.Node, *_: Any, **__: Any) -> nodes.Node:
        if problem := _objection(node):
            raise TemplateSyntaxError(problem, node.lineno or 1)
        node = super().generic_visit(node)
        if isinstance(node, nodes.For):
            node.iter = _filtered("_loop", node.iter)
        elif isinstance(node, nodes.Concat):
            node.nodes = [_filtered("string", each) for each in node.nodes]
        elif isinstance(node, nodes.Pair):
            node.value = _filtered("_item", node.value)
        elif isinstance(node, nodes.List | nodes.Tuple) and getattr(node, "ctx", "load") == "load":
            node.items = [_filtered("_item", each) for each in node.items]
        return node

    def visit_Call(self, node: nodes.Call) -> nodes.Node:
        method = node.node
        if not (isinstance(method, nodes.Getattr) and method.attr in METHODS) or node.kwargs:
            raise TemplateSyntaxError(f"a template can call only {', '.join(sorted(METHODS))}", node.lineno)
        arguments = [nodes.Const(method.attr), *map(self.visit, node.args)]
        return _filtered("_method", self.visit(method.node), *arguments)


def _objection(node: nodes.Node) -> str | None:
    if not isinstance(node, _ALLOWED) or getattr(node, "recursive", False):
        return "the only statements are `if` and `for`"
    if isinstance(node, nodes.Const) and node.value == math.inf:
        return "the number is too large"
    if isinstance(node, nodes.Pow):
        return "`**` is not available"
    if isinstance(node, nodes.Name) and node.name == "self":
        return "`self` is not available"
    if isinstance(node, nodes.Filter) and (node.name not in _ENVIRONMENT.filters or node.name[0] == "_"):
        return f"there is no filter `{node.name}`"
    if isinstance(node, nodes.Test) and node.name not in _ENVIRONMENT.tests:
        return f"there is no test `{node.name}`"
    return None


def _filtered(name: str, value: nodes.Node, *arguments: nodes.Node) -> nodes.Filter:
    return nodes.Filter(value, name, list(arguments), [], None, None, lineno=value.lineno)
