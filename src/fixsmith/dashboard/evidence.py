"""The evidence in a run: its patch, proof, attempts, costs and transcript."""

from collections.abc import Iterator, Sequence
from functools import partial

from nicegui import ui

from fixsmith.api.service.story import Stage
from fixsmith.api.transcripts import export_transcript, get_transcript
from fixsmith.contracts.proof import Counts, Proof
from fixsmith.contracts.repair import Attempt
from fixsmith.contracts.serving import StoredEvent
from fixsmith.contracts.transcript import Record
from fixsmith.dashboard.parts import (
    box,
    button,
    duration,
    faint,
    fold,
    late_fold,
    meter,
    panel,
    pill,
    table,
    tag,
    words,
)
from fixsmith.dashboard.source import code, diff
from fixsmith.dashboard.visit import Visit
from fixsmith.proof.wording import count

SHOWN = 50
SHOWN_RECORDS = 200


def show_patch(patch: str, summary: str, source: str | None) -> None:
    if patch:
        with panel("Patch") as head:
            with head:
                faint(f"By {source}" if source else "")
            if summary:
                words(summary)
            diff(patch)


def show_proof(proof: Proof | None) -> None:
    if proof is None:
        return
    tests = [*_tests(proof)]
    rows = [(partial(tag, "code", name), partial(pill, old), partial(pill, new)) for name, old, new in tests]
    more = [(f"And {len(tests) - SHOWN:,} more", "", "")] if tests[SHOWN:] else []
    with panel("Proof") as head:
        with head:
            pill(proof.verdict)
        totals = "All tests", _totals(proof.before), _totals(proof.after)
        table(["Test", "Before", "After"], [*rows[:SHOWN], *more, totals])
        for case in proof.failures:
            with fold(f"How {case.id} fails"):
                code(case.output or case.message or case.outcome)
        for check in proof.checks:
            if not check.passed or check.problem:
                words(f"{check.name}: {check.problem or check.summary}").classes("bad")
            if check.errors:
                code("\n".join(f"{each.path}:{each.line}: {each.message}" for each in check.errors))
        scope = "exit status only" if proof.coarse else proof.scope
        with box(""):
            faint(f"Ran {proof.command} ({scope}), isolated by {proof.isolation}.")
            faint(
                *(f"{each.name}: {each.summary}" for each in proof.checks if each.passed and not each.problem)
            )
            if strength := proof.strength:
                faint(f"The tests caught {strength.caught} of {count(strength.mutations, 'planted fault')}.")


def _tests(proof: Proof) -> Iterator[tuple[str, str, str]]:
    yield from ((name, "passed", "fails") for name in proof.broken)
    for name in proof.fixed:
        yield f"{name} (from the patch)" if name in proof.added_tests else name, "failed", "passes"
    yield from ((name, "failed", "fails") for name in proof.still_failing)
    yield from ((name, "flaky", "flaky") for name in proof.flaky)


def _totals(counts: Counts) -> str:
    shown = ((name, number) for name, number in counts if number or name != "skipped")
    return ", ".join(f"{number:,}\N{NO-BREAK SPACE}{name}" for name, number in shown)


def show_attempts(attempts: Sequence[Attempt]) -> None:
    if not attempts:
        return
    with panel("Attempts that did not work"):
        for number, attempt in [*enumerate(attempts, 1)][-SHOWN:]:
            problem = attempt.errors[0].strip().partition("\n")[0][:120] if attempt.errors else "no result"
            late_fold(f"{number}. By {attempt.source}: {problem}", partial(_attempt, attempt))


def _attempt(attempt: Attempt) -> None:
    if attempt.patch:
        diff(attempt.patch)
    code("\n\n".join(attempt.errors) or "It gave no output.")


def show_stages(stages: Sequence[Stage]) -> None:
    if not stages:
        return
    longest = max(stage.seconds for stage in stages) or 1
    rows = (
        (
            stage.step + (f" ({stage.visits} times)" if stage.visits > 1 else ""),
            partial(meter, stage.seconds / longest, duration(stage.seconds)),
            stage.tokens,
        )
        for stage in stages
    )
    with panel("Time and tokens"):
        table(["Step", "Time", "Tokens"], rows)


def show_log(events: Sequence[StoredEvent]) -> None:
    if not events:
        return
    with panel("What happened"), box("log"):
        if events[SHOWN:]:
            faint(f"The transcript has {count(len(events) - SHOWN, 'earlier step')}.")
        for event in events[-SHOWN:]:
            words(event.text[:2000]).classes({"warning": "doubt", "veto": "bad"}.get(event.kind, ""))


def transcript(visit: Visit, run: str) -> None:
    """Read when it is asked for, since it holds every prompt."""

    def draw(records: list[Record]) -> None:
        reader.text = "Read again"
        with holder.clear():
            if records[SHOWN_RECORDS:]:
                faint(f"These are the last {SHOWN_RECORDS}. The download has all {len(records):,}.")
            for record in records[-SHOWN_RECORDS:]:
                start = " ".join(record.text[:400].split())
                title = f"{record.time.astimezone():%H:%M:%S} {record.agent} {record.kind}: {start}"
                late_fold(title, partial(code, record.text))

    download = visit.action(
        lambda access: export_transcript(access.run(run).run),
        lambda text: ui.download.content(text, f"{run}.md", "text/markdown"),
    )
    with panel("Transcript") as head:
        with head:
            reader = button("Read", visit.action(lambda access: get_transcript(access.run(run).run), draw))
            button("Download", download)
        with box("log") as holder:
            faint("The request, each prompt and reply, and the ending.")
