"""What pip and npm have in common: the one step that reaches a network, and so runs outside the sandbox."""

import os
import re
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from fixsmith.contracts.control import Deadline
from fixsmith.contracts.errors import BudgetSpent, EnvironmentFailure
from fixsmith.proof.asking import last_line
from fixsmith.proof.wording import some

MAX_PACKAGES = 200
_ADVICE = "Install it in the project's environment yourself, and run again."
_WRONGLY_NAMED = re.compile(
    r"No matching (distribution|version)|^404 |not a valid requirement|only registry names|are in conflict"
)


class NoSuchPackage(EnvironmentFailure):
    """The fault lies in what was asked for, not in the machine or the registry."""


def cannot_install(packages: Sequence[str], cause: str) -> EnvironmentFailure:
    names = some([ascii(package[:120])[1:-1] for package in packages])
    kind = NoSuchPackage if _WRONGLY_NAMED.search(cause) else EnvironmentFailure
    return kind(f"Cannot install {names}, which the patch needs: {cause.rstrip('.')}. {_ADVICE}")


def not_from_registry(package: str) -> EnvironmentFailure:
    return cannot_install([package], "only registry names are fetched, not URLs, paths or index options")


def run_installer(
    argv: Sequence[str | Path], folder: Path, env: Mapping[str, str], packages: list[str], deadline: Deadline
) -> None:
    """`folder` holds nothing of the repository's, so only the user's own configuration applies."""
    if len(packages) > MAX_PACKAGES:
        raise cannot_install(packages, f"the limit is {MAX_PACKAGES} packages")
    with subprocess.Popen(
        argv,
        cwd=folder,
        env={**os.environ, **env},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        start_new_session=True,
    ) as process:
        output = None
        try:
            while output is None and not deadline.expired:
                with suppress(subprocess.TimeoutExpired):
                    output = process.communicate(timeout=0.1)[0]
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
    if output is None:
        raise BudgetSpent(f"Time ran out while installing {some(packages)}. Allow more with --max-seconds.")
    if process.returncode:
        raise cannot_install(packages, _cause(output))


def _cause(output: str) -> str:
    lines = output.splitlines()
    npm = [line.split(" ", 2)[2] for line in lines if line.startswith(("npm error ", "npm ERR! "))]
    if told := [line for line in npm if not line.startswith(("code ", "errno ", "syscall "))]:
        return last_line(told[0])
    cause = last_line(output).removeprefix("ERROR: ")
    if cause.startswith("No matching distribution"):
        return f"{cause} (only prebuilt wheels count)"
    return cause
