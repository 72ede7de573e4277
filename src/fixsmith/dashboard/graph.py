"""The graph of a flow, whose steps can be lit and chosen."""

from collections.abc import Callable, Collection
from functools import partial

from nicegui import ui

from fixsmith.dashboard.graph_layout import BOX_WIDTH, LEFT, Box, Edge, lay_out
from fixsmith.dashboard.parts import Part, empty, tag
from fixsmith.flows.definition import END, Flow
from fixsmith.flows.graph import START

MAX_STEPS = 200
BOX_CHARACTERS = 26
LABEL_CHARACTERS = 12


class Graph:
    def __init__(self, on_choice: Callable[[str], object] | None = None) -> None:
        self._on_choice = on_choice
        self._nodes: dict[str, ui.element] = {}
        self._edges: list[tuple[str, ui.element]] = []
        self._part = Part(self._draw)

    def show(self, flow: Flow, done: Collection[str] = (), now: str | None = None) -> None:
        """The edges that leave `now` stand out."""
        self._part.show(flow, [*flow.steps])
        for name, node in self._nodes.items():
            state = "now" if name == now else "done" if name in done else ""
            node.classes(replace=f"node {state}")
            node.props["aria-current"] = "step" if name == now else "false"
        for source, edge in self._edges:
            edge.classes(replace="edge now" if source == now else "edge")

    def _draw(self, flow: Flow, order: list[str]) -> None:
        """Two flows are equal whatever the `order` of their steps."""
        self._nodes, self._edges = {}, []
        if order[MAX_STEPS:]:
            empty(f"A flow of more than {MAX_STEPS} steps is not drawn.")
            return
        layout = lay_out(flow)
        with ui.element("svg").classes("graph").props('role=group aria-label="The flow"') as svg:
            svg.props.update(viewBox=f"{layout.left} 0 {layout.width} {layout.height}", width=layout.width)
            for edge in layout.edges:
                self._edges.append((edge.source, _edge(edge)))
            for box in layout.boxes:
                if box.name in flow.steps:
                    self._nodes[box.name] = self._step(box, flow.steps[box.name].uses)
                elif box.name in (START, END):
                    _box(box, box.name or "start").classes("terminal")
                else:
                    _box(box, box.name, "missing").classes("missing")

    def _step(self, box: Box, uses: str) -> ui.element:
        node = _box(box, box.name, "" if uses == box.name else uses)
        if self._on_choice:
            node.props("role=button tabindex=0")
            for event in ("click", "keydown.enter", "keydown.space.prevent"):
                node.on(event, partial(self._on_choice, box.name), [])
        return node


def _box(box: Box, name: str, note: str = "") -> ui.element:
    with ui.element("g") as group:
        tag("title", f"{name} {note}".strip())
        ui.element("rect").props.update(x=-BOX_WIDTH / 2, y=box.top, width=BOX_WIDTH, height=box.height, rx=6)
        with tag("text", _short(name, BOX_CHARACTERS)) as text:
            text.props["y"] = box.top + box.height / 2 + 4.5
            if note and len(name) < BOX_CHARACTERS - 6:
                tag("tspan", _short(note, BOX_CHARACTERS + 2 - len(name))).props("dx=6")
    return group


def _edge(edge: Edge) -> ui.element:
    with ui.element("g") as group:
        ui.element("path").props["d"] = edge.path
        if edge.label:
            text = tag("text", _short(edge.label, LABEL_CHARACTERS + (0 if edge.side else 4)))
            text.props.update(x=edge.label_at[0], y=edge.label_at[1])
            text.props["text-anchor"] = "end" if edge.side == LEFT else "start"
    return group


def _short(text: str, characters: int) -> str:
    return text if len(text) <= characters else f"{text[: characters - 1]}…"
