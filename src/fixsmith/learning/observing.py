"""Keeps what a finished run can teach."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from fixsmith.contracts.learning import Example, ModelUse, Observation, Recalled, RoundEnd, Topic
from fixsmith.contracts.repair import Attempt
from fixsmith.contracts.run import RunResult
from fixsmith.learning.failures import failures_in
from fixsmith.learning.recall import first_line_of
from fixsmith.learning.rules import echoes, phrases
from fixsmith.repo.roles import is_test
from fixsmith.store.lessons import LessonStore
from fixsmith.store.runs import RunRequest
from fixsmith.store.tables import model_calls

MAX_EXAMPLE_CHARACTERS = 12_000
_FILE_START = re.compile(r"^diff --git .*\n(?:(?!--- |diff --git ).*\n)*", re.MULTILINE)
_NEW_PATH = re.compile(r"^\+\+\+ b/([^\t\n]+)", re.MULTILINE)


def after_run(
    home: Path,
    request: RunRequest,
    result: RunResult,
    variables: Mapping[str, Any],
    redact: Callable[[str], str],
    warn: Callable[[str], None],
) -> None:
    recalled = request.settings.learning.recalled
    topic = variables.get("topic") or ({"kind": result.flow} if result.flow in ("fix", "build") else None)
    # A run that stopped before any attempt says nothing about models or sources.
    tried = result.usage.requests or "attempts" in variables
    if not (recalled and topic and tried) or result.status in ("interrupted", "cancelled", "bad_input"):
        return
    try:
        store = LessonStore(home, recalled.repo)
        about = Topic.model_validate(topic)
        observation = _observe(store, request, result, variables, recalled, about, redact)
        (store.unjudged if recalled.task else store).observe(observation)
    except Exception as error:  # A run is worth more than its lessons.
        warn(f"This run was not recorded for learning: {first_line_of(error)}")


def _observe(
    store: LessonStore,
    request: RunRequest,
    result: RunResult,
    variables: Mapping[str, Any],
    recalled: Recalled,
    topic: Topic,
    redact: Callable[[str], str],
) -> Observation:
    attempts = [Attempt.model_validate(each) for each in variables.get("attempts", ())]
    outputs = [error for attempt in attempts for error in (*attempt.errors, *attempt.fixes)]
    failures = failures_in(map(redact, outputs), [result.patch, *(attempt.patch for attempt in attempts)])
    if any(failure.excerpt for failure in failures):
        # A test that a model wrote from a report can print the report's words.
        report = phrases(" ".join(each for each in request.inputs.values() if isinstance(each, str)))
        failures = tuple(failure for failure in failures if not echoes(failure.excerpt, report))
    solved = result.verdict == "proven" and not result.blocked
    last = RoundEnd(fixed=len(result.proof.fixed) if result.proof else 0, tokens=result.usage.tokens)
    return Observation(
        run=result.run,
        kind=topic.kind,
        task=recalled.task,
        reported=bool(request.inputs.get("report")),
        solved=solved,
        source=result.source,
        seconds=result.usage.seconds,
        rounds=(*map(RoundEnd.model_validate, variables.get("round_ends", ())), last),
        uses=_uses(store.engine, result.run),
        failures=failures,
        example=_example(redact(result.patch), topic, recalled.task) if solved else None,
    )


def _uses(engine: sa.Engine, run: str) -> tuple[ModelUse, ...]:
    paid = sa.select(model_calls.c.reply, model_calls.c.tokens).where(
        model_calls.c.run == run, model_calls.c.requests > 0, model_calls.c.reply.startswith("[{")
    )
    spent: Counter[tuple[Any, str]] = Counter()
    with engine.connect() as connection:
        for reply, tokens in connection.execute(paid):
            if (stamp := json.loads(reply)[0].get("metadata") or {}).get("stage"):
                spent[stamp["stage"], stamp["model"]] += tokens
    return tuple(ModelUse(stage=stage, model=model, tokens=n) for (stage, model), n in spent.items())


def _example(patch: str, topic: Topic, task: str) -> Example | None:
    """Without its tests, which a model may have written in a report's words, and its workflow files."""
    files = {path[1]: part for part in _FILE_START.split(patch) if (path := _NEW_PATH.search(part))}
    kept = {path: part for path, part in files.items() if not is_test(path) and not path.startswith(".")}
    text = "".join(kept.values())
    if not text or len(text) > MAX_EXAMPLE_CHARACTERS:
        return None
    name = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
    return Example(id=name, topic=topic, task=task, paths=tuple(kept), patch=text)
