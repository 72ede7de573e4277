"""Pushes a build's branch and opens a pull request with `gh`, if asked and approved."""

import json
import os
import re
import shlex
from pathlib import Path

from fixsmith.agents.prompting import one_line, quoted
from fixsmith.contracts.base import Contract
from fixsmith.contracts.build import Delivery
from fixsmith.contracts.errors import EnvironmentFailure
from fixsmith.contracts.operation import Ran
from fixsmith.contracts.run import Outcome
from fixsmith.contracts.usage import Usage
from fixsmith.flows.building.branches import Repository
from fixsmith.flows.building.handover import account_for_people, require_proven
from fixsmith.flows.building.warnings import with_warnings
from fixsmith.flows.node import Outputs, RunContext
from fixsmith.proof.wording import some
from fixsmith.repo.excerpts import clip
from fixsmith.sandbox.disk import disk_errors
from fixsmith.store.runs import run_folder

_PLACE = "outside the sandbox, with your own credentials"
_SET_BY_HOOKS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
# GitHub refuses a body of more than 65,536 characters.
_BODY_TOKENS = 10_000


class Inputs(Contract):
    outcome: Outcome
    delivery: Delivery
    pull_request: bool = False
    warnings: tuple[str, ...] = ()


class Opened(Outputs):
    delivery: Delivery
    warnings: tuple[str, ...]


def open_pull_request(run: RunContext, given: Inputs) -> Opened:
    if not given.pull_request:
        return Opened(delivery=given.delivery, warnings=given.warnings)
    require_proven(given.outcome, "pushed")
    push, create, earlier = _commands(run, given)
    files = some(run.base.changed(run.base.with_patch(given.outcome.patch)), 30)
    files += "" if earlier == "0" else f", and {earlier} of your own commits that the remote lacks,"
    if not run.approved(f"Publish {files} in a pull request? These run {_PLACE}:\n{push}\n{create}"):
        refused = f"No pull request: a person refused it. The branch {given.delivery.branch} is only local."
        return Opened(delivery=given.delivery, warnings=with_warnings(run, given.warnings, [refused]))
    _run(run, "the push", push)
    addresses = re.findall(r"https?://\S+", _run(run, "gh", create))
    address = addresses[-1] if addresses else "opened"
    run.step(f"Pull request: {address}")
    return Opened(
        delivery=given.delivery.model_copy(update={"pull_request": address}), warnings=given.warnings
    )


def _commands(run: RunContext, given: Inputs) -> list[str]:
    """Both commands, and how many earlier commits go along. Kept once made: the checkout may move on."""
    key = f"{run.scope}commands"
    if not (commands := run.journal.recall(key)):
        repository, remote = Repository.open(run.base.root), run.settings.delivery.remote
        branch, commit = given.delivery.branch, given.delivery.commit
        body = run_folder(run.home, run.run) / "pull-request.md"
        with disk_errors(f"write {body}"):
            body.parent.mkdir(parents=True, exist_ok=True)
            # In a fence, nothing that a model wrote is a link, a mention or a tag.
            said = f"{given.outcome.summary}\n\n{account_for_people(given.outcome)}"
            account = quoted(clip(said, _BODY_TOKENS), "text")
            body.write_text(f"## Fixsmith: proven\n\n{account}\n", encoding="utf-8")
        # With an empty lease, the push fails if the remote has a branch of this name.
        push = ["git", "push", "--no-follow-tags", f"--force-with-lease={branch}:"]
        push += [remote, f"{commit}:refs/heads/{branch}"]
        create = ["gh", "pr", "create", f"--head={branch}", f"--title={repository.subject_of(commit)}"]
        if repository.is_on(remote, repository.current_branch):
            create.append(f"--base={repository.current_branch}")
        if address := repository.address_among_several(remote):
            # Left to choose, gh takes `upstream`, and looks there for the branch that was pushed elsewhere.
            create.append(f"--repo={address}")
        create.append(f"--body-file={body}")
        commands = json.dumps(
            [shlex.join(push), shlex.join(create), str(repository.ahead_of(remote, commit))]
        )
        run.journal.record(key, commands, Usage())
    return list(json.loads(commands))


def _run(run: RunContext, label: str, command: str) -> str:
    """At most once if it works. After a failure, such as a missing login, a resumed run tries again."""
    from fixsmith.config.operate import Grant
    from fixsmith.flows.commands import guard, run_once
    from fixsmith.sandbox.guards.files import Files
    from fixsmith.sandbox.outside import granted_environment, run_outside

    root, key = run.base.root, f"{run.scope}failures/{label}"
    own = Grant(env=tuple(name for name in os.environ if name not in (*_SET_BY_HOOKS, "PATH")))
    env = granted_environment(own, Path.home()) | {"GIT_TERMINAL_PROMPT": "0", "GH_PROMPT_DISABLED": "1"}
    failures = int(run.journal.recall(key) or 0)
    ran = run_once(
        run,
        f"{label}, try {failures + 1}" if failures else label,
        command,
        _PLACE,
        lambda: guard(run, command, Files(root), env, strict=False),
        lambda: run_outside(command, root, env, run.settings.operate.command_seconds),
        lambda: _as_a_person_says(run, label, command),
    )
    if not ran.ok:
        run.journal.record(key, str(failures + 1), Usage())
        raise EnvironmentFailure(
            f"No pull request: {label} failed ({ran.ending}): {one_line(ran.output).rstrip('.')}. "
            f"Put that right, and run: fixsmith resume {run.run}"
        )
    return ran.output


def _as_a_person_says(run: RunContext, label: str, command: str) -> Ran | None:
    question = (
        f"The run was stopped during {label}.\n{command}\nApprove if it succeeded. Refuse to run it again."
    )
    return Ran(status="ok") if run.approved(question) else None
