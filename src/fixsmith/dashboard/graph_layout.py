"""Lays a flow out in one column, in the order of its YAML.

An edge to the next box is straight. Any other runs in a lane: on the right if it leads down, on the left if
it leads back. Mermaid takes most of a second over the flow `fix`, and too much width for a phone.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import count

from fixsmith.flows.definition import END, Flow, steps_in
from fixsmith.flows.graph import START

BOX_WIDTH, BOX_HEIGHT, GAP = 176, 28, 20
PORT, LABEL_ROOM, LANE, CORNER = 16, 62, 9, 5
LEFT, RIGHT = -1, 1


@dataclass(frozen=True)
class Box:
    name: str
    top: int
    height: int


@dataclass(frozen=True)
class Edge:
    source: str
    target: str
    label: str
    path: str
    """For SVG, with its arrowhead."""
    label_at: tuple[float, float]
    side: int
    """0 for a straight one."""


@dataclass(frozen=True)
class Layout:
    """The boxes are centred on x = 0. A target that is no step has a box too."""

    boxes: list[Box]
    edges: list[Edge]
    left: int
    width: int
    height: int


def lay_out(flow: Flow) -> Layout:
    labels = _labels(flow)
    names = [*dict.fromkeys([START, *flow.steps, *(target for _, target in labels if target != END), END])]
    row = {name: number for number, name in enumerate(names)}
    sides = {
        (source, target): 0
        if row[target] == row[source] + 1
        else RIGHT
        if row[target] > row[source]
        else LEFT
        for source, target in labels
    }
    # On each side of a box, all that arrives shares the top port, and each edge that leaves has its own.
    ports: dict[tuple[str, int], list[str | None]] = defaultdict(list)
    for (_, target), side in sides.items():
        ports[target, side] = [None]
    for (source, target), side in sorted(sides.items(), key=lambda each: -row[each[0][1]]):
        ports[source, side].append(target)
    boxes, top = dict[str, Box](), 2
    for name in names:
        most = max(len(ports[name, LEFT]), len(ports[name, RIGHT]))
        boxes[name] = Box(name, top, max(BOX_HEIGHT, most * PORT + 6))
        top += boxes[name].height + GAP

    def port(name: str, side: int, towards: str | None) -> float:
        box, own = boxes[name], ports[name, side]
        return box.top + box.height / 2 + (own.index(towards) - (len(own) - 1) / 2) * PORT

    lanes, edges = _lanes(sides, row), []
    for (source, target), side in sides.items():
        if side:
            start, end = port(source, side, target), port(target, side, None)
            path, at = _around(side, lanes[target, side], start, end), (side * (BOX_WIDTH / 2 + 5), start - 2)
        else:
            end = boxes[target].top
            path, at = f"M0 {end - GAP}V{end - 1}m-4 -5l4 5l4 -5", (9, end - 6)
        edges.append(Edge(source, target, labels[source, target], path, at, side))
    left, right = (
        max((x for (_, side), x in lanes.items() if side == each), default=BOX_WIDTH // 2) + 4
        for each in (LEFT, RIGHT)
    )
    return Layout([*boxes.values()], edges, -left, left + right, top - GAP + 2)


def _labels(flow: Flow) -> dict[tuple[str, str], str]:
    """By source and target. Routes that lead to the same step share an edge."""
    routes: dict[tuple[str, str], list[str]] = {(START, each): [] for each in steps_in(flow.start)}
    for name, step in flow.steps.items():
        for place, target in step.exits():
            for each in steps_in(target):
                own = routes.setdefault((name, each), [])
                own += ["error"] if place == ("on_error",) else map(str, place[1:])
    return {edge: ", ".join(names) for edge, names in routes.items()}


def _lanes(sides: dict[tuple[str, str], int], row: dict[str, int]) -> dict[tuple[str, int], int]:
    """How far out each target's lane lies. Short ones lie inside, so that few cross."""
    spans: dict[tuple[str, int], set[int]] = defaultdict(set)
    for (source, target), side in sides.items():
        if side:
            first, last = sorted((row[source], row[target]))
            spans[target, side].update(range(first, last + 1))
    taken: dict[tuple[int, int], set[int]] = defaultdict(set)
    lanes = {}
    for (target, side), rows in sorted(spans.items(), key=lambda each: len(each[1])):
        lane = next(each for each in count() if rows.isdisjoint(taken[side, each]))
        taken[side, lane] |= rows
        lanes[target, side] = BOX_WIDTH // 2 + LABEL_ROOM + lane * LANE
    return lanes


def _around(side: int, lane: int, start: float, end: float) -> str:
    edge, out, turn = side * BOX_WIDTH // 2, side * CORNER, CORNER if end > start else -CORNER
    return (
        f"M{edge} {start}H{side * lane - out}q{out} 0 {out} {turn}V{end - turn}q0 {turn} {-out} {turn}"
        f"H{edge + side}m{out} -4l{-out} 4l{out} 4"
    )
