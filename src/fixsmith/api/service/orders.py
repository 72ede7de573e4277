"""Puts a caller's runs on the queue, and takes them off again."""

import hashlib
import json
import secrets

import sqlalchemy as sa

from fixsmith.api import running
from fixsmith.api.flows import find_flow
from fixsmith.api.service.access import Access
from fixsmith.config.serving import is_url
from fixsmith.contracts.errors import BadInput, Conflict
from fixsmith.contracts.run import ACTIVE, RunResult
from fixsmith.contracts.serving import Budget, DayUsedUp, Submission
from fixsmith.flows.definition import parse_flow
from fixsmith.flows.node import redacted
from fixsmith.flows.queues import SHARED, dispatch, own_queue
from fixsmith.repo.secrets import Redactor, secret_values
from fixsmith.sandbox.remotes import pin
from fixsmith.store.jobs import Job, Order, add_job, find_jobs, spending
from fixsmith.store.runs import RunRequest, RunStore

# A worker goes on holding a run for a moment after it has stored the ending.
_PATIENCE_SECONDS = 10


def submit(access: Access, submission: Submission, key: str | None = None) -> RunResult:
    """The same `key` from the same caller gives the same run, however often and whenever it is sent."""
    access.caller.require("operator")
    service, place = access.service, access.place(submission.repo)
    name = _job_name(access, key or secrets.token_hex(16))
    digest = _digest(submission)
    if not find_jobs(service.store.engine, id=name):
        order = _order(access, place, submission).model_copy(update={"digest": digest})
        request = _request(access, place, submission)
        result = running.new_run(request, place, "queued")
        try:
            with service.store.engine.begin() as connection:
                add_job(connection, Job(id=name, run=result.run, caller=access.caller.name, order=order))
                service.store.add(request, result, connection)
        except sa.exc.IntegrityError:
            pass  # The same key came twice at once, and the other won.
    [job] = find_jobs(service.store.engine, id=name)
    if job.order.digest != digest:
        raise Conflict("This idempotency key was used for another submission. Use a new one.")
    if job.open:
        dispatch(service.home, job)
    return access.run(job.run)


def run_under_key(access: Access, key: str) -> str | None:
    return next((job.run for job in find_jobs(access.service.store.engine, id=_job_name(access, key))), None)


def resume(access: Access, run: str, budget: Budget | None = None) -> RunResult:
    return _queue_again(access, run, budget or Budget(), None)


def approve(access: Access, run: str, *, refuse: bool = False, approval: str | None = None) -> RunResult:
    """With `approval`, the key of the question that was shown, no later question can be answered instead."""
    return _queue_again(access, run, Budget(), not refuse, approval)


def cancel(access: Access, run: str) -> RunResult:
    access.caller.require("operator")
    return running.cancel(access.run(run).run)


def _queue_again(
    access: Access, run: str, budget: Budget, answer: bool | None, approval: str | None = None
) -> RunResult:
    access.caller.require("operator")
    store, seen = access.service.store, access.run(run)
    if seen.status in (*ACTIVE, "finished"):
        raise Conflict(f"Run {seen.run} is {seen.status}, so it cannot be carried on.")
    order = _order(access, seen.repo, _as_before(store, seen.run, budget))
    with store.claim(seen.run, _PATIENCE_SECONDS):
        result = store.get(seen.run)[1]
        # Under our own claim, an interrupted run reads as running.
        moved_on = result.model_copy(update={"status": seen.status}) != seen
        if (
            moved_on
            or find_jobs(store.engine, run=seen.run, open=True)
            or approval not in (None, seen.approval)
        ):
            raise Conflict(f"Run {seen.run} has moved on meanwhile. Look at it again.")
        if answer is not None:
            running.record_answer(store, result, answer, access.caller.name)
        job = Job(id=secrets.token_hex(16), run=seen.run, caller=access.caller.name, order=order)
        with store.engine.begin() as connection:
            add_job(connection, job)
            store.save(result.model_copy(update={"status": "queued"}), None, connection)
    dispatch(access.service.home, job)
    return access.run(seen.run)


def _as_before(store: RunStore, run: str, budget: Budget) -> Budget:
    """What is left out is the most that was asked for before, whatever the day allowed then."""
    earlier = [job.order.model_dump() for job in find_jobs(store.engine, run=run)] or [
        {"max_tokens": min(store.get(run)[0].settings.max_tokens, 10**9)}
    ]
    most = {name: max(each.get(name) or 0 for each in earlier) or None for name in Budget.model_fields}
    return Budget.model_validate(most | budget.model_dump(exclude_none=True))


def _digest(submission: Submission) -> str:
    running.check_inputs(submission.inputs)
    try:
        written = json.dumps(dict(submission), sort_keys=True, allow_nan=False)
    except ValueError as error:
        raise BadInput("The inputs hold NaN or an infinite number, which JSON cannot.") from error
    return hashlib.sha256(written.encode()).hexdigest()


def _job_name(access: Access, key: str) -> str:
    return hashlib.sha256(ascii((access.caller.name, key)).encode()).hexdigest()[:32]


def _order(access: Access, place: str, budget: Budget) -> Order:
    service = access.service
    daily = access.caller.daily_tokens or service.settings.serve.daily_tokens
    if spending(service.store.engine, access.caller.name)[0] >= daily:
        raise DayUsedUp(
            f"`{access.caller.name}` has used today's {daily:,} tokens. The day ends at 00:00 UTC."
        )
    return Order(
        queue=SHARED if is_url(place) else own_queue(service.home),
        daily_tokens=daily,
        max_tokens=budget.max_tokens,
        max_seconds=budget.max_seconds,
    )


def _request(access: Access, place: str, submission: Submission) -> RunRequest:
    service, folder = access.service, access.flow_folder(submission.repo)
    if submission.commit and not is_url(place):
        raise BadInput("`commit` is for a repository that is registered by its URL.")
    file = find_flow(submission.flow, repo=folder)
    running.check_flow(file, submission.inputs, service.home, folder, service.settings)
    commits = any(step.uses == "commit_branch" for step in parse_flow(file.text).steps.values())
    if commits and (submission.inputs.get("branch") or submission.inputs.get("pull_request")):
        # These write to the server's checkout, and push with its owner's credentials.
        access.caller.require("admin")
    redact = Redactor(secret_values(folder))
    return RunRequest(
        snapshot="",
        commit=pin(place, submission.commit or "HEAD", service.home) if is_url(place) else "",
        flow=file.text,
        inputs=redacted(submission.inputs, redact),
        test=submission.test or service.options.test,
        settings=service.settings,
    )
