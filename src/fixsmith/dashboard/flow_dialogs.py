"""The flow builder's dialogs: the node picker, and the form that starts a run."""

from collections.abc import Callable
from functools import partial

from nicegui import ui

from fixsmith.api import flows
from fixsmith.api.service import orders
from fixsmith.api.service.access import Access
from fixsmith.contracts.flows import FlowCard, NodeCard
from fixsmith.contracts.run import RunResult
from fixsmith.contracts.serving import Submission
from fixsmith.dashboard.parts import Part, box, button, dialog, empty, faint, field, tag
from fixsmith.dashboard.properties import hinted
from fixsmith.dashboard.visit import Visit


async def pick_node(visit: Visit, picked: Callable[[str], None]) -> None:
    """Describing every node imports them all, so the page leaves it until now."""

    def offer(nodes: list[NodeCard]) -> None:
        def pick(name: str) -> None:
            window.close()
            picked(name)

        def matching() -> list[NodeCard]:
            wanted = (search.value or "").strip().lower()
            found = [each for each in nodes if wanted in f"{each.name} {each.description}".lower()]
            return sorted(found, key=lambda each: (each.name != wanted, wanted not in each.name))

        def draw(found: list[NodeCard]) -> None:
            for node in found:
                with ui.element("button").classes("option").on("click", partial(pick, node.name), []):
                    tag("code", node.name)
                    faint(node.description)
            if not found:
                empty("No node matches. An installed package can add its own.")

        with dialog("Add a step after the chosen one") as window:
            search: ui.input = field("Search the nodes", on_change=lambda: listed.show(matching()))
            search.props("autofocus", remove="debounce")
            search.on("keydown.enter", lambda: pick(found[0].name) if (found := matching()) else None, [])
            with box("options"):
                listed: Part[[list[NodeCard]]] = Part(draw)
        listed.show(nodes)

    await visit.action(lambda _: flows.list_nodes(), offer)()


def ask_inputs(visit: Visit, flow: str, card: FlowCard) -> None:
    def start(access: Access) -> RunResult:
        inputs = flows.inputs_from_text(
            card, {name: each.value for name, each in fields.items() if each.value}
        )
        return orders.submit(access, Submission(flow=flow, inputs=inputs, repo=visit.repo))

    fields: dict[str, ui.input] = {}
    with dialog(f"Run {flow}"):
        faint(card.description)
        for name, schema in card.input_schema["properties"].items():
            element = field(name if "default" in schema else f"{name} *")
            element.props("autogrow" if fields else "autogrow autofocus", remove="debounce")
            fields[name] = hinted(element, schema)
        with box("line"):
            button("Start", visit.action(start, visit.open_run), main=True)
