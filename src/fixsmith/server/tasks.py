"""Keeps A2A tasks in step with their runs, which outlive the server and can be answered elsewhere."""

from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from a2a.server.agent_execution import RequestContext
from a2a.server.context import ServerCallContext
from a2a.server.events import Event
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.types import (
    CancelTaskRequest,
    GetTaskRequest,
    ListTasksRequest,
    ListTasksResponse,
    Message,
    SendMessageRequest,
    SubscribeToTaskRequest,
    Task,
    TaskState,
)
from a2a.utils.constants import TERMINAL_TASK_STATES
from a2a.utils.errors import UnsupportedOperationError
from starlette.concurrency import run_in_threadpool

from fixsmith.contracts.run import ACTIVE
from fixsmith.server.executor import question_of, run_of


class TaskHandler(DefaultRequestHandler):
    async def on_get_task(self, params: GetTaskRequest, context: ServerCallContext) -> Task | None:
        await self._catch_up(params.id, context)
        task: Task | None = await super().on_get_task(params, context)
        return task

    async def on_cancel_task(self, params: CancelTaskRequest, context: ServerCallContext) -> Task | None:
        await self._catch_up(params.id, context)
        task: Task | None = await super().on_cancel_task(params, context)
        return task

    async def on_list_tasks(self, params: ListTasksRequest, context: ServerCallContext) -> ListTasksResponse:
        for state in (TaskState.TASK_STATE_WORKING, TaskState.TASK_STATE_INPUT_REQUIRED):
            for task in (await self._versioned_store.list(ListTasksRequest(status=state), context)).tasks:
                await self._catch_up(task.id, context)
        page: ListTasksResponse = await super().on_list_tasks(params, context)
        return page

    async def on_message_send(self, params: SendMessageRequest, context: ServerCallContext) -> Message | Task:
        await self._catch_up(params.message.task_id, context)
        answer: Message | Task = await super().on_message_send(params, context)
        return answer

    def on_message_send_stream(
        self, params: SendMessageRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event]:
        return self._caught_up(
            params.message.task_id, context, super().on_message_send_stream(params, context)
        )

    def on_subscribe_to_task(
        self, params: SubscribeToTaskRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event]:
        return self._caught_up(params.id, context, super().on_subscribe_to_task(params, context))

    async def _caught_up(
        self, name: str, context: ServerCallContext, events: AsyncGenerator[Event]
    ) -> AsyncGenerator[Event]:
        await self._catch_up(name, context)
        async with aclosing(events):
            async for event in events:
                yield event

    async def _catch_up(self, name: str, context: ServerCallContext) -> None:
        """Makes the task active, since the SDK calls the executor only for those, and follows its run."""
        stored = await self._versioned_store.get(name, context) if name else None
        if stored is None or stored.task.status.state in TERMINAL_TASK_STATES:
            return
        task, registry = stored.task, self._active_task_registry
        context.state["question"] = question = question_of(task)
        if not question and await registry.get(name):
            return
        run = await run_in_threadpool(run_of, context, name)
        # Raised if the task has ended meanwhile.
        with suppress(UnsupportedOperationError):
            active = await registry.get_or_create(name, call_context=context, create_task_if_missing=False)
            if run and run.status == "waiting_for_approval" and run.approval == question:
                active.schedule_idle_release()
                return
            request = RequestContext(context, task_id=name, context_id=task.context_id)
            async with aclosing(active.subscribe(request=request)) as events:
                async for _ in events:
                    if run and run.status in ACTIVE:
                        break
