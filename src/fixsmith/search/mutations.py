"""The small edits for given lines of a file, likeliest first."""

import ast
import heapq
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import count

from fixsmith.contracts.control import Deadline
from fixsmith.proof.coverage import Place, Types
from fixsmith.proof.line_edit import LineEdit, SourceFile
from fixsmith.search.operators import arithmetic, calls, conditions, flow, names, omissions, synthesis
from fixsmith.search.operators.base import Operator
from fixsmith.search.scope import Module
from fixsmith.search.syntax import Change

OPERATORS = [
    operator
    for family in (arithmetic, names, calls, conditions, flow, omissions, synthesis)
    for operator in family.OPERATORS
]
MAX_LINE_LENGTH = 400
PAIRED = 14
"""How many of a line's likeliest edits are also tried two at a time."""
SECOND_FAULT = 0.3
TWIN_FAULT = 0.15
"""The chance that the same mistake was made twice in a line."""


@dataclass(frozen=True)
class Mutation:
    edit: LineEdit
    prior: float
    summary: str


def mutations(
    source: SourceFile,
    lines: Mapping[int, float],
    types: Mapping[Place, Types] | None = None,
    deadline: Deadline | None = None,
) -> Iterator[Mutation]:
    """Edits of `lines`, which maps each line to the chance that it is the faulty one.

    `types` from a traced run sharpen the order. The edits are made as they are asked for. A few repeat each
    other or do not parse. Among many lines the next edit can be seconds away, so `deadline` ends the wait.
    """
    module = Module(source)
    module.types = types or {}
    order = count()
    # An operator waits in the queue at the highest prior that its changes can have.
    queue: list[tuple[float, int, int, Operator, ast.AST | Change]] = [
        (-chance * operator.prior, next(order), line, operator, node)
        for line, chance in lines.items()
        for node in module.by_line.get(line, ())
        for operator in OPERATORS
        if isinstance(node, operator.nodes) and len(source.lines[line - 1]) <= MAX_LINE_LENGTH
    ]
    heapq.heapify(queue)
    likeliest: dict[int, list[tuple[float, Change]]] = {line: [] for line in lines}
    while queue and not (deadline and deadline.expired):
        priority, _, line, operator, item = heapq.heappop(queue)
        if isinstance(item, Change):
            yield Mutation(module.line_edit(item), -priority, operator.summary)
            earlier = likeliest[line]
            if len(earlier) < PAIRED and operator is not TWO_EDITS and "\n" not in item.text:
                for prior, change in _pairs(module, earlier, -priority / lines[line], item):
                    heapq.heappush(queue, (-prior * lines[line], next(order), line, TWO_EDITS, change))
                earlier.append((-priority / lines[line], item))
            continue
        changes = [change for change in operator.generate(module, item) if change.weight > 0]
        scale = priority / max(1.0, sum(change.weight for change in changes))
        for change in changes:
            heapq.heappush(queue, (scale * change.weight, next(order), line, operator, change))


TWO_EDITS = Operator(lambda module, node: (), (), 0, "Make two small changes to a line")


def _pairs(
    module: Module, earlier: list[tuple[float, Change]], prior: float, change: Change
) -> Iterator[tuple[float, Change]]:
    text = module.source.text
    for other_prior, other in earlier:
        first, second = sorted([change, other], key=lambda part: part.start)
        if first.end < second.start:
            twins = (
                first.text == second.text or text[first.start : first.end] == text[second.start : second.end]
            )
            joined = module.fitted(first) + text[first.end : second.start] + module.fitted(second)
            yield (
                prior * (TWIN_FAULT if twins else SECOND_FAULT * other_prior),
                Change(first.start, second.end, joined),
            )
