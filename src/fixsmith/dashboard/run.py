"""One run, followed live."""

from collections.abc import Sequence
from contextlib import suppress

from nicegui import ui
from starlette.requests import Request
from starlette.responses import RedirectResponse

from fixsmith.api.runs import readable_patch
from fixsmith.api.service.access import Access
from fixsmith.api.service.story import Story, story_of
from fixsmith.contracts.debate import Debate
from fixsmith.contracts.errors import FixsmithError
from fixsmith.contracts.run import ACTIVE, RunResult
from fixsmith.contracts.transcript import Mark
from fixsmith.dashboard import evidence, outputs, run_actions
from fixsmith.dashboard.debate import show_debate
from fixsmith.dashboard.frame import frame
from fixsmith.dashboard.graph import Graph
from fixsmith.dashboard.parts import (
    Part,
    box,
    duration,
    faint,
    fold,
    heading,
    panel,
    pill,
    state_of,
    tone_of,
    when,
    words,
)
from fixsmith.dashboard.source import code
from fixsmith.dashboard.visit import Visit
from fixsmith.flows.definition import parse_flow
from fixsmith.proof.wording import count

BUSY_SECONDS = 0.5
IDLE_SECONDS = 3
LONGEST_TITLE = 140


async def run_page(request: Request, run: str) -> RedirectResponse | None:
    with frame(request, "/runs", titled=False) as visit:
        told = await visit.read(lambda access: story_of(access, run))
        if visit.repositories[visit.repo] != told.result.repo:
            repo = next(name for name, place in visit.repositories.items() if place == told.result.repo)
            return RedirectResponse(visit.address(f"/runs/{told.result.run}", repo=repo))
        await _RunView(visit, told).draw(told)
    return None


class _RunView:
    def __init__(self, visit: Visit, told: Story) -> None:
        self._visit, self._run, self._flow = visit, told.result.run, parse_flow(told.flow)
        self._seen: object = None
        self._asked = 0
        self._header = Part(_header)
        with box("panel banner") as self._banner:
            with box("status").props("role=status"):
                self._status = Part(_status)
            with box("line buttons"):
                self._actions = Part(self._draw_actions)
        with box("split"):
            with box("stack"):
                if told.asked != _title(told) and told.asked:
                    with box("panel"), fold("The whole request"):
                        code(told.asked)
                self._groundwork = Part(outputs.show_groundwork)
                self._patch, self._proof = Part(evidence.show_patch), Part(evidence.show_proof)
                self._rest, self._debates = Part(outputs.show_rest), Part(self._draw_debates)
                self._attempts, self._stages = Part(evidence.show_attempts), Part(evidence.show_stages)
                self._log = Part(evidence.show_log)
                evidence.transcript(visit, self._run)
            with box("stack"), panel("Flow"):
                self._graph = Graph()
        self._timer = visit.every(BUSY_SECONDS, self._follow)

    async def _follow(self) -> None:
        now = await self._visit.read(lambda access: access.service.store.progress([self._run]))
        if now != self._seen:
            self._seen = now
            await self._refresh()

    async def _refresh(self, _: object = None) -> None:
        await self.draw(None)

    async def draw(self, known: Story | None) -> None:
        def read(access: Access) -> tuple[Story, list[str], str]:
            told = known or story_of(access, self._run)
            return told, outputs.diagnosed_code(access, told.result), _readable(told.result)

        asked = self._asked = self._asked + 1
        told, excerpts, patch = await self._visit.read(read)
        if asked != self._asked:
            return
        result, said = told.result, [event for event in told.events if event.kind != "node"]
        self._timer.interval = BUSY_SECONDS if result.status in ACTIVE else IDLE_SECONDS
        ui.page_title(f"{_title(told)} · Fixsmith")
        self._header.show(_title(told), result, told.mark)
        self._banner.classes(replace=f"panel banner {tone_of(state_of(result))}")
        self._status.show(_standing(result, said[-1].text if said else ""), result.status in ACTIVE)
        self._actions.show(result, told.mark)
        self._groundwork.show(result, excerpts)
        self._patch.show(patch, result.summary, result.source)
        self._proof.show(result.proof)
        self._rest.show(result)
        self._debates.show(told.debates)
        # A review records the patch that it blocks as an attempt, though the run made none.
        self._attempts.show(() if result.flow == "review" else told.attempts)
        self._log.show(said)
        self._stages.show(told.stages)
        entered = [event.step.partition("#")[0] for event in told.events if event.kind == "node"]
        self._graph.show(
            self._flow, {*entered}, entered[-1] if entered and result.status != "finished" else None
        )

    def _draw_actions(self, result: RunResult, mark: Mark) -> None:
        visit = self._visit
        if visit.may("operator"):
            run_actions.steering(visit, result, self._refresh)
        if result.patch:
            run_actions.patch_actions(visit, result, self._refresh)
            if visit.may("operator"):
                run_actions.marking(visit, result.run, mark, self._refresh)

    def _draw_debates(self, debates: Sequence[Debate]) -> None:
        for debate in debates:
            with panel("Debate") as head:
                with head:
                    pill(debate.decision)
                show_debate(debate)


def _readable(result: RunResult) -> str:
    with suppress(FixsmithError):
        return readable_patch(result.run)
    # The snapshot is on another machine.
    return result.patch


def _title(told: Story) -> str:
    result, line = told.result, told.asked.partition("\n")[0].strip()
    line = line[:LONGEST_TITLE] + ("…" if line[LONGEST_TITLE:] else "")
    return line or result.summary or f"{result.flow} {result.run}"


def _header(title: str, result: RunResult, mark: Mark) -> None:
    with box("title"):
        heading(title, level=1)
        with box("line"):
            pill(state_of(result))
            for state in ("applied" if result.applied else "", "" if mark == "draft" else mark):
                if state:
                    pill(state)
            spent = count(result.usage.tokens, "token"), duration(result.usage.seconds)
            faint(result.flow, result.run, when(result.started), *(() if result.status in ACTIVE else spent))


def _standing(result: RunResult, latest: str) -> str:
    if result.status == "queued":
        return "Waiting for a worker."
    if result.status == "running":
        return latest[:300] or "Running."
    return "\n".join(result.reasons) or f"The run is {result.status.replace('_', ' ')}."


def _status(text: str, busy: bool) -> None:
    with box("line"):
        if busy:
            ui.spinner()
        words(text).classes("lead")
