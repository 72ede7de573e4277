"""Deploys a build with the user's own commands, checks its health, and rolls back if either fails."""

import math
import time
from dataclasses import dataclass, replace
from pathlib import Path

import httpx2

from fixsmith.agents.prompting import one_line
from fixsmith.config.delivery import Deployment
from fixsmith.contracts.control import Deadline
from fixsmith.contracts.operation import Ran
from fixsmith.contracts.usage import Usage
from fixsmith.flows.commands import granted_home, guard, run_for_real, where
from fixsmith.flows.node import RunContext
from fixsmith.models.names import is_local
from fixsmith.sandbox.disk import disk_errors, remove
from fixsmith.sandbox.guards.files import Files
from fixsmith.sandbox.mirror import Mirror
from fixsmith.sandbox.outside import granted_environment
from fixsmith.sandbox.snapshot import Snapshot

POLL_SECONDS = 0.2
SHOWN_OUTPUT = 300


@dataclass(frozen=True)
class Release:
    run: RunContext
    settings: Deployment
    folder: Path

    @classmethod
    def unpack(cls, run: RunContext, settings: Deployment, patched: Snapshot) -> "Release":
        """Apart from the run's other files, which `gc` deletes: a server may still be running from here."""
        folder = run.home / "releases" / run.run
        with disk_errors(f"write {folder}"):
            if not folder.exists():
                draft = folder.with_suffix(".draft")
                remove(draft)
                draft.mkdir(parents=True)
                mirror = Mirror(patched.layout.store, draft)
                mirror.sync(patched.layout.source)
                mirror.path.rename(folder)
                remove(draft)
        return cls(run, settings, folder)

    @property
    def question(self) -> str:
        each = self.settings
        return (
            f"Deploy this build? It runs model-written code {where(each)}, in {self.folder}.\n"
            f"Command: {each.command}\nHealth check: {each.health}\nRollback: {each.rollback}"
        )

    def objection(self) -> str:
        """Of all three commands, and judged once, so that a deploy never starts that could not be undone."""
        each, key = self.settings, f"{self.run.scope}objection"
        if (found := self.run.journal.recall(key)) is None:
            env = granted_environment(each, granted_home(self.run, each)) | self._variables
            commands = [each.command, each.rollback, *([] if self._has_url else [each.health])]
            strict = not each.allow_unreadable
            reasons = (guard(self.run, line, Files(self.folder), env, strict=strict) for line in commands)
            found = next(filter(None, reasons), "-")
            self.run.journal.record(key, found, Usage())
        return found.removeprefix("-")

    def go_live(self) -> str:
        """What went wrong, if anything did."""
        ran = self._run(self.run, "the deploy", self.settings.command, self.settings.seconds)
        if not ran.ok:
            return f"The deploy command failed ({_told(ran)})."
        key = f"{self.run.scope}health"
        if (problem := self.run.journal.recall(key)) is None:
            self.run.progress("Checking the deployment's health")
            problem = (self._ask_url() if self._has_url else self._ask_command()) or "-"
            # After a rollback, the old version would pass.
            self.run.journal.record(key, problem, Usage())
        seconds = self.settings.health_seconds
        return "" if problem == "-" else f"The deployment was not healthy within {seconds:g} s ({problem})."

    def roll_back(self) -> str:
        """What went wrong, if anything did."""
        ran = self._run(self._unhurried, "the rollback", self.settings.rollback, self.settings.seconds)
        return "" if ran.ok else f"The rollback failed too ({_told(ran)}). Check the deployment now."

    @property
    def _unhurried(self) -> RunContext:
        """The run's time limit must not strand a deploy that has begun."""
        return replace(self.run, deadline=Deadline(math.inf))

    @property
    def _has_url(self) -> bool:
        return self.settings.health.startswith(("http://", "https://"))

    @property
    def _variables(self) -> dict[str, str]:
        return {"FIXSMITH_RUN": self.run.run, "FIXSMITH_REPO": str(self.run.base.root)}

    def _run(self, run: RunContext, label: str, command: str, seconds: float) -> Ran:
        return run_for_real(
            run,
            label,
            command,
            cwd=self.folder,
            grant=self.settings,
            approved=True,
            env=self._variables,
            seconds=seconds,
        )

    def _ask_command(self) -> str:
        polling = f"until (\n{self.settings.health}\n); do sleep 1; done"
        ran = self._run(self._unhurried, "the health check", polling, self.settings.health_seconds)
        return "" if ran.ok else _told(ran)

    def _ask_url(self) -> str:
        url, deadline, problem = self.settings.health, Deadline(self.settings.health_seconds), "no answer"
        with httpx2.Client(trust_env=not is_local(url), follow_redirects=False) as client:
            while not deadline.expired:
                try:
                    with client.stream("GET", url, timeout=max(1, deadline.remaining)) as answer:
                        if answer.is_success:
                            return ""
                        problem = f"status {answer.status_code}"
                except (httpx2.HTTPError, httpx2.InvalidURL) as error:
                    problem = one_line(str(error)) or type(error).__name__
                time.sleep(POLL_SECONDS)
        return problem


def _told(ran: Ran) -> str:
    output = one_line(ran.output[-SHOWN_OUTPUT:], SHOWN_OUTPUT)
    return f"{ran.ending}: {output}" if output else ran.ending
