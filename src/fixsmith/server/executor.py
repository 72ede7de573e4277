"""Carries out an A2A task as a run."""

from a2a.helpers import new_data_part, new_task, new_text_part
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.context import ServerCallContext
from a2a.server.events import EventQueue
from a2a.server.tasks import TaskUpdater
from a2a.types import Message, Task, TaskState
from a2a.utils.constants import TERMINAL_TASK_STATES
from starlette.concurrency import run_in_threadpool

from fixsmith.api.service import orders
from fixsmith.api.service.access import Access
from fixsmith.contracts.errors import Conflict, FixsmithError, NotFound
from fixsmith.contracts.flows import FlowCard
from fixsmith.contracts.run import ACTIVE, RunResult
from fixsmith.server.cards import PATCH_MODE
from fixsmith.server.following import Follower
from fixsmith.server.messages import submission_of, text_of

_ANSWERS = {"approve": True, "yes": True, "refuse": False, "no": False}


def run_of(call: ServerCallContext, task: str) -> RunResult | None:
    access: Access = call.state["access"]
    try:
        return access.run(orders.run_under_key(access, _key(task)) or "")
    except NotFound:
        return None


def question_of(task: Task) -> str:
    """The key of the approval that the task last asked for."""
    return str(dict(task.status.message.metadata).get("approval", ""))


def _key(task: str) -> str:
    return f"a2a/{task}"


class FlowExecutor(AgentExecutor):
    def __init__(self, flow: FlowCard, follower: Follower) -> None:
        self.flow, self._follower = flow, follower

    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        """Without a message, it only takes up following the task's run."""
        task, known, message = _Task(context, event_queue), context.current_task, context.message
        if known is None:
            assert message
            state = TaskState.TASK_STATE_SUBMITTED
            await event_queue.enqueue_event(new_task(task.id, message.context_id, state, history=[message]))
        elif known.status.state in TERMINAL_TASK_STATES:
            return None
        try:
            run, seen = await run_in_threadpool(self._carry_on if known else self._start, task, message)
        except FixsmithError as error:
            if known and not isinstance(error, NotFound):
                return await task.ask(str(error), question_of(known))
            state = TaskState.TASK_STATE_FAILED if known else TaskState.TASK_STATE_REJECTED
            return await task.say(state, str(error))
        if run.status in ACTIVE:
            await task.say(TaskState.TASK_STATE_WORKING, f"Run {run.run} is {run.status}")
        async for news in self._follower.follow(run.run, seen):
            if isinstance(news, RunResult):
                await task.end(news)
            elif news.kind != "node":
                await task.say(TaskState.TASK_STATE_WORKING, news.text)
        return None

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        task = _Task(context, event_queue)
        try:
            if run := await run_in_threadpool(run_of, task.call, task.id):
                await run_in_threadpool(orders.cancel, task.access, run.run)
        except Conflict:
            # It has just finished by itself.
            assert run
            return await task.end(await run_in_threadpool(task.access.run, run.run))
        return await task.updater.cancel()

    def _start(self, task: "_Task", message: Message | None) -> tuple[RunResult, int]:
        assert message
        return orders.submit(task.access, submission_of(message, self.flow), _key(task.id)), 0

    def _carry_on(self, task: "_Task", message: Message | None) -> tuple[RunResult, int]:
        """The run, and the last of its events that are not news."""
        if (run := run_of(task.call, task.id)) is None:
            raise NotFound("The run of this task is gone. Send the message again, as a new task.")
        seen = max((event.id for event in task.access.service.store.events(run.run)), default=0)
        answer = _ANSWERS.get(text_of(message).strip(" .!\n").lower()) if message else None
        # A message that was sent before the question was put is no answer to it.
        asked = run.status == "waiting_for_approval" and run.approval == task.call.state.get("question")
        if asked and answer is not None:
            run = orders.approve(task.access, run.run, refuse=not answer, approval=run.approval)
        return run, seen


class _Task:
    def __init__(self, context: RequestContext, queue: EventQueue) -> None:
        assert context.task_id and context.context_id
        self.id, self.call = context.task_id, context.call_context
        self.access: Access = self.call.state["access"]
        self.updater = TaskUpdater(queue, context.task_id, context.context_id)

    async def say(self, state: TaskState, text: str, metadata: dict[str, str] | None = None) -> None:
        await self.updater.update_status(
            state, self.updater.new_agent_message([new_text_part(text)], metadata)
        )

    async def ask(self, text: str, approval: str) -> None:
        await self.say(TaskState.TASK_STATE_INPUT_REQUIRED, text, {"approval": approval})

    async def end(self, result: RunResult) -> None:
        reasons = "\n".join(result.reasons)
        if result.status == "waiting_for_approval":
            return await self.ask(f"{reasons}\nAnswer `approve` or `refuse`.", result.approval)
        if result.status == "cancelled":
            return await self.say(TaskState.TASK_STATE_CANCELED, reasons)
        if result.status != "finished":
            return await self.say(TaskState.TASK_STATE_FAILED, reasons)
        ending = {"run": result.run, "verdict": result.verdict, "blocked": result.blocked}
        parts = [new_data_part(result.outputs, "application/json")]
        await self.updater.add_artifact(parts, "outputs", "outputs", ending)
        if result.patch:
            await self.updater.add_artifact([new_text_part(result.patch, PATCH_MODE)], "patch", "patch")
        verdict = "blocked" if result.blocked else result.verdict or "done"
        return await self.say(TaskState.TASK_STATE_COMPLETED, f"{verdict}. {reasons}".strip())
