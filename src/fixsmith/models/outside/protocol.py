"""The adapter for the Agent Client Protocol: one session, one prompt."""

import asyncio
import logging
import os
from contextlib import ExitStack
from importlib.metadata import version
from typing import IO, Any, cast

import acp
from acp import schema

from fixsmith.contracts.control import Deadline, Progress, in_background
from fixsmith.models.outside.launch import MAX_REPLY_BYTES, REPLY_TOO_LONG, Launcher
from fixsmith.models.waiting import run_until

MAX_MESSAGE_BYTES = 32 * 2**20
_AUTHENTICATION_REQUIRED = -32000
# The library logs a traceback for each banner that an agent prints, and each update of a later version.
logging.getLogger("acp").addHandler(logging.NullHandler())


def converse(launcher: Launcher, prompt: str, deadline: Deadline, progress: Progress) -> str:
    pipes = launcher.scratch / "stdin", launcher.scratch / "stdout"
    for pipe in pipes:
        os.mkfifo(pipe)
    with ExitStack() as spares:
        # While an end that goes both ways is open, no one waits to open a named pipe, or sees it close.
        for pipe in pipes:
            spares.enter_context(pipe.open("r+b", buffering=0))
        requests, replies = pipes[0].open("wb", buffering=0), pipes[1].open("rb", buffering=0)
        process = launcher.spawn(*pipes)
        ending = in_background(lambda: process.wait(deadline))
        ending.add_done_callback(lambda _: spares.close())
        try:
            session = _session(_Client(progress), requests, replies, str(launcher.workdir), prompt)
            return run_until(session, deadline)
        except (acp.RequestError, ConnectionError, ValueError) as error:
            process.kill()
            what = "it ended without an answer" if isinstance(error, ConnectionError) else _said(error)
            raise launcher.failure(what, ending.result()) from error
        finally:
            process.kill()


def _said(error: Exception) -> str:
    details = getattr(error, "data", None) or ""
    said = " ".join(f"{error} {details}".split())[:300]
    needs_login = getattr(error, "code", None) == _AUTHENTICATION_REQUIRED
    return f"{said}; give it a key with `env`, or its login with `files`" if needs_login else said


async def _session(
    client: "_Client", requests: IO[bytes], replies: IO[bytes], folder: str, prompt: str
) -> str:
    """Closes both pipes."""
    loop = asyncio.get_running_loop()
    reader = asyncio.StreamReader(limit=MAX_MESSAGE_BYTES)
    incoming, _ = await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), replies)
    outgoing, flow = await loop.connect_write_pipe(
        lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), requests
    )
    agent = acp.connect_to_agent(
        cast(acp.Client, client), asyncio.StreamWriter(outgoing, flow, None, loop), reader
    )
    try:
        # No files or terminals are offered: the agent uses its own, which the sandbox confines.
        ourselves = schema.Implementation(name="fixsmith", version=version("fixsmith"))
        greeting = await agent.initialize(protocol_version=acp.PROTOCOL_VERSION, client_info=ourselves)
        if greeting.protocol_version != acp.PROTOCOL_VERSION:
            raise ValueError(
                f"it speaks version {greeting.protocol_version} of the protocol, not {acp.PROTOCOL_VERSION}"
            )
        session = await agent.new_session(cwd=folder, mcp_servers=[])
        answer = await agent.prompt(
            session_id=session.session_id, prompt=[schema.TextContentBlock(type="text", text=prompt)]
        )
        if answer.stop_reason != "end_turn":
            raise ValueError(f"it stopped with `{answer.stop_reason}`")
        return client.reply
    finally:
        await agent.close()
        incoming.close()
        outgoing.close()


class _Client:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._chunks: list[str] = []
        self._size = 0
        self._interrupted = False
        self._message: str | None = None

    @property
    def reply(self) -> str:
        """The last message. Those before it only announce tool calls."""
        if self._size > MAX_REPLY_BYTES:
            raise ValueError(REPLY_TOO_LONG)
        return "".join(self._chunks)

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        if isinstance(update, schema.ToolCallStart):
            self._interrupted = True
            self._progress(f"Agent: {update.title}")
        elif isinstance(update, schema.AgentMessageChunk) and update.content.type == "text":
            if self._interrupted and update.content.text.strip():
                self._chunks, self._size, self._interrupted = [], 0, False
            if self._chunks and update.message_id not in (None, self._message):
                self._chunks.append("\n\n")
            self._message = update.message_id or self._message
            self._chunks += [update.content.text] if self._size < MAX_REPLY_BYTES else []
            self._size += len(update.content.text)

    async def request_permission(
        self, session_id: str, tool_call: Any, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        """The sandbox is the boundary, so whatever the agent can do in there, it may."""
        # Some agents save a lasting permission in the project, where it would become part of the patch.
        kinds = ("allow_once", "allow_always")
        allowing = [option.option_id for kind in kinds for option in options if option.kind == kind]
        outcome = schema.AllowedOutcome(option_id=allowing[0]) if allowing else schema.DeniedOutcome()
        return schema.RequestPermissionResponse(outcome=outcome)
