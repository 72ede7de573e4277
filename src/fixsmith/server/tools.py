"""Fixsmith's MCP tools, over stdio or the server's streamable HTTP."""

from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, Protocol

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field, JsonValue

from fixsmith.api.project import Listener
from fixsmith.config.loading import Options
from fixsmith.contracts.base import Contract
from fixsmith.contracts.diagnosis import Diagnosis
from fixsmith.contracts.places import Places
from fixsmith.contracts.proof import Proof
from fixsmith.contracts.review import Review
from fixsmith.contracts.run import RunResult, Status
from fixsmith.server.progress import Call, as_run, in_thread

Report = Annotated[str, Field(description="A bug report, a task or a stack trace.")]
Repo = Annotated[str | None, Field(description="A registered name. Leave it out where there is one project.")]
Patch = Annotated[
    str | None, Field(description="A unified diff. Without one: the working tree against HEAD.")
]
Test = Annotated[
    str | None, Field(max_length=2000, description="The command that runs the tests, if not the usual one.")
]
INSTRUCTIONS = (
    "Call `locate` before searching for a bug by hand, and `verify` before saying that a change works. "
    "No tool changes the project's files."
)
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)


class Backend(Protocol):
    """Where the tools' work is done. Its methods run in a thread."""

    def folder(self, call: Call, repo: str | None, *, runs_code: bool) -> Path: ...

    def run(
        self,
        call: Call,
        repo: str | None,
        flow: str,
        inputs: dict[str, JsonValue],
        test: str | None,
        listener: Listener,
    ) -> RunResult: ...

    options: Options


class Map(Contract):
    map: str


class Ran(Contract):
    run: str
    status: Status
    reasons: tuple[str, ...]

    @classmethod
    def fields_of(cls, result: RunResult) -> dict[str, object]:
        known = result.outputs | result.model_dump(include={*Ran.model_fields})
        return {name: known.get(name) for name in cls.model_fields}


class Diagnosed(Ran):
    diagnosis: Diagnosis | None
    """Null without a model."""
    places: Places | None


class Reviewed(Ran):
    review: Review | None


class _Strict(MCPServer[Any]):
    async def call_tool(self, name: str, arguments: dict[str, Any], context: Call | None = None) -> Any:
        """The SDK drops a misspelt argument, and `verify` would then judge something else."""
        for tool in await self.list_tools():
            known = tool.input_schema["properties"]
            if tool.name == name and (unknown := arguments.keys() - known):
                raise ToolError(f"`{name}` has no argument `{min(unknown)}`. It takes: {', '.join(known)}.")
        return await super().call_tool(name, arguments, context)


def mcp_server(backend: Backend) -> MCPServer[Any]:
    server = _Strict("fixsmith", instructions=INSTRUCTIONS, version=version("fixsmith"), log_level="ERROR")

    @server.tool(annotations=_READS)
    async def locate(
        report: Report, call: Call, top: Annotated[int, Field(ge=1, le=100)] = 10, repo: Repo = None
    ) -> Places:
        """Ranks the files and functions that a fix is likeliest to change, with reasons. Needs no model."""
        from fixsmith.api.locate import locate

        folder = partial(backend.folder, call, repo, runs_code=False)
        return await in_thread(call, lambda listen: locate(report, repo=folder(), top=top, on_event=listen))

    @server.tool(name="map", annotations=_READS)
    async def map_project(
        call: Call, report: Report = "", tokens: Annotated[int, Field(le=100_000)] = 1500, repo: Repo = None
    ) -> Map:
        """The key files, their main symbols and how they connect, within a number of tokens."""
        from fixsmith.api.locate import repository_map

        def work(listen: Listener) -> Map:
            folder = backend.folder(call, repo, runs_code=False)
            return Map(map=repository_map(report, repo=folder, tokens=tokens, on_event=listen))

        return await in_thread(call, work)

    @server.tool()
    async def diagnose(report: Report, call: Call, repo: Repo = None) -> Diagnosed:
        """Finds the root cause of a bug. Each path, line and quotation is checked against the project."""
        result = await as_run(call, partial(backend.run, call, repo, "diagnose", {"report": report}, None))
        return Diagnosed.model_validate(Diagnosed.fields_of(result))

    @server.tool(annotations=_READS)
    async def verify(
        call: Call,
        patch: Patch = None,
        base: Annotated[str | None, Field(description="The commit to compare with.")] = None,
        test: Test = None,
        repo: Repo = None,
    ) -> Proof:
        """Judges a change by the project's own tests: proven, unproven, rejected or inconclusive."""
        from fixsmith.api.verify import verify

        def work(listen: Listener) -> Proof:
            folder = backend.folder(call, repo, runs_code=True)
            options = backend.options.model_copy(update={"test": test or backend.options.test})
            return verify(patch, repo=folder, base=base, options=options, on_event=listen)

        return await in_thread(call, work)

    @server.tool()
    async def review(
        call: Call,
        patch: Patch = None,
        task: Annotated[str, Field(description="What the change is for.")] = "",
        repo: Repo = None,
    ) -> Reviewed:
        """Approves or blocks a change, with findings whose quotations are checked. Runs no tests."""
        inputs: dict[str, JsonValue] = {"task": task} if patch is None else {"task": task, "patch": patch}
        result = await as_run(call, partial(backend.run, call, repo, "review", inputs, None))
        return Reviewed.model_validate(Reviewed.fields_of(result))

    @server.tool()
    async def fix(call: Call, report: Report = "", test: Test = None, repo: Repo = None) -> RunResult:
        """Finds a patch for a report or for the failing tests, and proves it. The patch is not applied."""
        return await as_run(call, partial(backend.run, call, repo, "fix", {"report": report}, test))

    return server
