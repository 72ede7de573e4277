"""Starts an outside agent in the sandbox, with what the user has granted it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from fixsmith.config.agents import OutsideAgent
from fixsmith.config.settings import SandboxSettings
from fixsmith.models.outside.proxy import Proxy
from fixsmith.sandbox.isolation import Sandbox
from fixsmith.sandbox.process import Finished, Process
from fixsmith.sandbox.toolchains import find_program

MAX_REPLY_BYTES = 2**20
REPLY_TOO_LONG = "its reply is longer than 1 MB"


class AgentFailed(Exception):
    """Its text completes the sentence "The agent failed: ..."."""


@dataclass(frozen=True)
class Launcher:
    sandbox: Sandbox
    argv: list[str]
    copy: Path
    scratch: Path
    variables: dict[str, str]
    proxy: Proxy

    @property
    def workdir(self) -> Path:
        return self.sandbox.workdir(self.copy)

    def spawn(self, stdin: Path, stdout: Path) -> Process:
        """The process's own output is then what the agent writes to stderr."""
        argv = ["sh", "-c", 'exec <"$1" >"$2"; shift 2; exec "$@"', "sh", str(stdin), str(stdout), *self.argv]
        return self.sandbox.spawn(argv, copy=self.copy, scratch=self.scratch, env=self.variables)

    def failure(self, what: str, finished: Finished) -> AgentFailed:
        said = finished.output.strip().rpartition("\n")[2][:300]
        refused = ", ".join(sorted(self.proxy.refused)[:3])
        hint = f"; it tried to reach {refused}, which its `hosts` do not list" if refused else ""
        return AgentFailed(f"{what} ({said}){hint}" if said else f"{what}{hint}")


@contextmanager
def open_launcher(
    agent: OutsideAgent, sandbox: SandboxSettings, root: Path, copy: Path, scratch: Path
) -> Iterator[Launcher]:
    if (program := find_program(os.path.expanduser(agent.command[0]), root)) is None:
        raise AgentFailed(f"`{agent.command[0]}` is not installed, or not on PATH")
    if not program.is_absolute():
        raise AgentFailed(f"`{agent.command[0]}` is a relative path, so give the whole one")
    if unset := [name for name in agent.env if name not in os.environ]:
        raise AgentFailed(f"its `env` names {unset[0]}, which is not set")
    for file in agent.files:
        _copy_into_home(file, scratch / "home")
    with Proxy(agent.hosts) as proxy:
        grants = {
            "read": (*sandbox.read, *agent.read, *_installation(program)),
            "env": (*sandbox.env, *agent.env),
            "ports": (*sandbox.ports, *agent.ports, *([proxy.port] if agent.hosts else [])),
        }
        address = f"http://127.0.0.1:{proxy.port}"
        # Node's own `fetch` heeds a proxy only when told to.
        route = (
            {"HTTPS_PROXY": address, "https_proxy": address, "NODE_USE_ENV_PROXY": "1"} if agent.hosts else {}
        )
        isolated = Sandbox.open(root, sandbox.model_copy(update=grants))
        argv = [str(program), *agent.command[1:]]
        yield Launcher(isolated, argv, copy, scratch, route | agent.variables, proxy)


def _installation(program: Path) -> list[Path]:
    """A program from npm needs the packages around it."""
    modules = [folder for folder in program.resolve().parents if folder.name == "node_modules"]
    return [program, *modules[-1:]]


def _copy_into_home(file: Path, home: Path) -> None:
    """A copy, so that the agent cannot change the user's own."""
    source = Path(os.path.normpath(Path.home() / file.expanduser()))
    if not (source.is_relative_to(Path.home()) and source.is_file()):
        raise AgentFailed(f"its `files` name {file}, which is not a file in your home")
    target = home / source.relative_to(Path.home())
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)
