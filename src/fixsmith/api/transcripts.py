"""A run's transcript: written out, read back and replayed."""

import json
import time
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

from fixsmith.agents.reviews.blocks import END, START
from fixsmith.api.review import review_of
from fixsmith.api.transcript_format import parse_transcript, render_transcript
from fixsmith.config.home import find_home
from fixsmith.contracts.errors import BadInput
from fixsmith.contracts.proof import Proof
from fixsmith.contracts.review import GATE, Review
from fixsmith.contracts.run import RunResult
from fixsmith.contracts.text import decoded
from fixsmith.contracts.transcript import Record, RecordKind
from fixsmith.repo.secrets import Redactor, secret_values
from fixsmith.store.runs import RunStore
from fixsmith.store.transcripts import read_records

LONGEST_PAUSE_SECONDS = 5


def get_transcript(run: str) -> list[Record]:
    """The request, each step, each prompt and reply, the proof, the review and the ending."""
    store = RunStore(find_home())
    request, result = store.get(run)
    asked = "\n".join(
        f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in request.inputs.items()
        if value
    )
    records = [Record(time=result.started, kind="input", agent=GATE, text=f"{result.flow}\n{asked}".strip())]
    records += read_records(store.engine, result.run)
    return [*records, *_ending(result, records[-1].time)]


def export_transcript(run: str) -> str:
    result = RunStore(find_home()).get(run)[1]
    return render_transcript(get_transcript(result.run), f"Fixsmith run {result.run}")


def load_transcript(content: str | bytes) -> list[Record]:
    """One of Fixsmith's, or of Agent Deck's."""
    if not (records := parse_transcript(decoded(content))):
        raise BadInput("This is not a transcript: it has no heading such as `## TIME input -> AGENT`.")
    return records


def replay(records: Sequence[Record], speed: float = 0) -> Iterator[Record]:
    """With a `speed`, waits between records as long as the run did, divided by it. Nothing is run again."""
    for before, record in zip([*records[:1], *records], records, strict=False):
        if speed > 0:
            time.sleep(
                min(max(0, (record.time - before.time).total_seconds() / speed), LONGEST_PAUSE_SECONDS)
            )
        yield record


def _ending(result: RunResult, when: datetime) -> Iterator[Record]:
    parts: list[tuple[RecordKind, str, str]] = []
    if result.proof:
        parts.append(("test", "", _tests(result.proof)))
    if review := review_of(result):
        parts.append(("output", f"{GATE} review", _review(review)))
    state = ", ".join(filter(None, [result.status, result.verdict, "blocked" * result.blocked]))
    patch = result.patch and Redactor(secret_values(Path(result.repo)))(result.patch)
    parts.append(("output", GATE, "\n".join(filter(None, [state, *result.reasons, patch]))))
    return (Record(time=when, kind=kind, agent=agent, text=text) for kind, agent, text in parts)


def _tests(proof: Proof) -> str:
    lines = [f"$ {proof.command}"]
    lines += (
        f"{name}: {counts.passed} passed, {counts.failed} failed, {counts.skipped} skipped"
        for name, counts in (("before", proof.before), ("after", proof.after))
    )
    lines += [f"fixed: {name}" for name in proof.fixed] + [f"broken: {name}" for name in proof.broken]
    return "\n".join([*lines, *(case.output or case.message for case in proof.failures)])


def _review(review: Review) -> str:
    findings = json.dumps([each.model_dump(exclude_defaults=True) for each in review.findings], indent=1)
    return f"{review.decision}: {' '.join(review.summary.split())}\n{START}\n{findings}\n{END}"
