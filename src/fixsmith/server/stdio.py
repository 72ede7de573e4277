"""The MCP tools for one user's own agent, on one project."""

from pathlib import Path

from pydantic import JsonValue

from fixsmith.api.project import Folder, Listener, project_root
from fixsmith.config.loading import Options
from fixsmith.contracts.errors import BadInput
from fixsmith.contracts.run import RunResult
from fixsmith.server.progress import Call
from fixsmith.server.tools import mcp_server


class Direct:
    def __init__(self, root: Path, options: Options) -> None:
        self._root, self.options = root, options

    def folder(self, call: Call, repo: str | None, *, runs_code: bool) -> Path:
        if repo not in (None, ".", self._root.name, str(self._root)):
            raise BadInput(f"This server works on {self._root} alone. Leave `repo` out.")
        return self._root

    def run(
        self,
        call: Call,
        repo: str | None,
        flow: str,
        inputs: dict[str, JsonValue],
        test: str | None,
        listener: Listener,
    ) -> RunResult:
        from fixsmith.api import diagnose, fix, review

        root = self.folder(call, repo, runs_code=True)
        options = self.options.model_copy(update={"test": test or self.options.test})
        if flow == "review":
            patch = str(inputs["patch"]) if "patch" in inputs else None
            return review.review(
                patch, repo=root, task=str(inputs["task"]), options=options, on_event=listener
            )
        start = fix.fix if flow == "fix" else diagnose.diagnose
        return start(str(inputs["report"]), repo=root, options=options, on_event=listener)


def serve_stdio(repo: Folder, options: Options) -> None:
    mcp_server(Direct(project_root(repo), options)).run()
