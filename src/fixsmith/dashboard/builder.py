"""The flow builder. The YAML is the one copy of the flow; the graph and the panel are views of it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from nicegui import ui
from pydantic import JsonValue
from starlette.requests import Request

from fixsmith.api import flow_editing, flows
from fixsmith.api.service.access import Access
from fixsmith.contracts.errors import BadInput
from fixsmith.contracts.flows import FlowCard, FlowProblem, NodeCard
from fixsmith.dashboard.flow_dialogs import ask_inputs, pick_node
from fixsmith.dashboard.frame import frame
from fixsmith.dashboard.graph import Graph
from fixsmith.dashboard.parts import Part, box, button, choice, complain, faint, panel, pill, tag, tell, words
from fixsmith.dashboard.properties import step_panel
from fixsmith.dashboard.visit import Visit
from fixsmith.flows.definition import Flow, parse_flow

STARTER = """name: my-flow
description: Ranks the places in a report.
inputs:
  report: {type: string}
outputs:
  places: "{{ places }}"
steps:
  locate:
    uses: locate
"""
SHOWN_PROBLEMS = 10
_NEW = "(a new flow)"


async def builder_page(request: Request) -> None:
    with frame(request, "/flows") as visit:
        name = visit.text("flow") or _NEW

        def read(access: Access) -> tuple[list[str], str]:
            folder = access.flow_folder(visit.repo)
            names = dict.fromkeys(path.stem for _, path in flows.library(folder).paths())
            return [*names], STARTER if name == _NEW else flows.find_flow(name, repo=folder).text

        await _Builder(visit, name, *await visit.read(read)).check()


class _Builder:
    def __init__(self, visit: Visit, name: str, names: list[str], text: str) -> None:
        self._visit, self._name = visit, name
        self._saved, self._own_text = text, ""
        self._step = ""
        self._flow: Flow | None = None
        self._card: FlowCard | None = None
        self._toolbar(names)
        with box("panel banner").props("role=status") as self._banner:
            self._problems = Part(_problems)
        with box("split thirds"):
            with panel("Graph") as head:
                with head:
                    button("Add a step", partial(pick_node, visit, self._add))
                self._graph = Graph(self._choose)
            with box("beside"), panel("Step") as head:
                with head:
                    button("Remove", lambda: self._edit(partial(flow_editing.remove_step, name=self._step)))
                self._chooser = choice("Chosen step", [], None, on_change=lambda e: self._choose(e.value))
                self._panel = box("stack")
            with box("beside"), panel("YAML"), box("yaml"):
                self._gutter = tag("pre", "").classes("gutter").props("aria-hidden=true")
                self._editor = ui.textarea(value=text, on_change=self.check)
                self._editor.props(
                    'borderless dense autogrow debounce=250 spellcheck=false aria-label="YAML text"'
                )

    def _toolbar(self, names: list[str]) -> None:
        visit = self._visit

        def open_other() -> None:
            if (name := self._opener.value) != self._name:
                # The person may choose to stay, for the sake of unsaved changes.
                self._opener.value = self._name
                ui.navigate.to(visit.address("/flows", flow="" if name == _NEW else name))

        with box("line"):
            options = [*dict.fromkeys([_NEW, *names, self._name])]
            self._opener = choice("Flow", options, self._name, on_change=open_other).style("max-width: 20rem")
            self._unsaved = Part(_unsaved)
            ui.space()
            if visit.may("admin"):
                button("Save", visit.action(self._save, self._was_saved), main=True)
            else:
                faint("Only an admin may save a flow.")
            if visit.may("operator"):
                button("Run", self._run)

    @property
    def _text(self) -> str:
        return str(self._editor.value or "")

    async def check(self) -> None:
        text, repo = self._text, self._visit.repo
        self._gutter.text = "\n".join(str(line + 1) for line in range(text.count("\n") + 1))
        self._unsaved.show(text != self._saved)

        def read(access: Access) -> tuple[flows.Validation, Flow | None]:
            result = flows.validate_flow(text, repo=access.flow_folder(repo))
            with suppress(BadInput):
                return result, parse_flow(text)
            return result, None

        async def show(found: tuple[flows.Validation, Flow | None]) -> None:
            result, flow = found
            if text != self._text:
                return
            # While the text cannot be read, the last graph stays.
            self._card, self._flow = result.card, flow or self._flow
            self._banner.classes(replace=f"panel banner {'good' if result.valid else 'bad'}")
            self._problems.show(result.problems)
            # Redrawing the panel after its own change would take the cursor out of its field.
            is_own, self._own_text = text == self._own_text, ""
            if flow:
                await self._draw(flow, with_panel=not is_own)

        await self._visit.action(read, show)()

    async def _draw(self, flow: Flow, *, with_panel: bool) -> None:
        step = self._step = self._step if self._step in flow.steps else next(iter(flow.steps))
        self._chooser.set_options([*flow.steps], value=step)
        self._graph.show(flow, now=step)

        def fill(node: NodeCard | str) -> None:
            if step == self._step:
                with self._panel.clear():
                    if isinstance(node, str):
                        faint(node)
                    else:
                        step_panel(flow, step, node, partial(self._set, step))

        if with_panel:
            await self._visit.action(lambda _: flows.list_nodes([flow.steps[step].uses])[0], fill, fill)()

    async def _choose(self, step: str | None) -> None:
        if self._flow and step and step != self._step:
            self._step = step
            await self._draw(self._flow, with_panel=True)

    def _edit(self, change: Callable[[str], str], *, own: bool = False) -> None:
        try:
            text = change(self._text)
        except BadInput as error:
            complain(str(error))
            return
        self._own_text = text if own else ""
        self._editor.value = text

    def _set(self, step: str, path: tuple[str, ...], value: JsonValue) -> None:
        self._edit(lambda text: flow_editing.set_value(text, step, path, value), own=True)

    def _add(self, node: str) -> None:
        def add(text: str) -> str:
            text, self._step = flow_editing.add_step(text, node, self._step)
            return text

        self._edit(add)

    def _save(self, access: Access) -> tuple[str, str]:
        access.caller.require("admin")
        text, folder = self._text, access.flow_folder(self._visit.repo)
        opened = None if self._name == _NEW else self._saved
        return flow_editing.save_flow(text, replacing=opened, repo=folder), text

    def _was_saved(self, saved: tuple[str, str]) -> None:
        self._name, self._saved = saved
        self._opener.set_options([*dict.fromkeys([*self._opener.options, self._name])], value=self._name)
        self._unsaved.show(self._text != self._saved)
        ui.navigate.history.replace(self._visit.address("/flows", flow=self._name))
        tell(f"Saved as {self._name}.")

    def _run(self) -> None:
        if self._card is None:
            complain("Put the flow's problems right first.")
        elif self._name == _NEW or self._text != self._saved:
            complain("Save the flow first.")
        else:
            ask_inputs(self._visit, self._name, self._card)


def _problems(problems: Sequence[FlowProblem]) -> None:
    if not problems:
        words("The flow is valid.")
    for problem in problems[:SHOWN_PROBLEMS]:
        words(f"Line {problem.line}: {problem.message}")
    if rest := problems[SHOWN_PROBLEMS:]:
        faint(f"And {len(rest):,} more.")


def _unsaved(is_so: bool) -> None:
    ui.run_javascript(f"window.onbeforeunload = {'(event) => event.preventDefault()' if is_so else 'null'}")
    if is_so:
        pill("unsaved")
