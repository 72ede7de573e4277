"""How results look in a terminal. Everything is `Text`, so nothing is read as markup."""

import json
import pkgutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from itertools import chain

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from fixsmith.cli import sections
from fixsmith.cli.terminal import plain
from fixsmith.contracts.proof import Proof, Verdict
from fixsmith.contracts.run import Check, Event, RunResult
from fixsmith.contracts.strength import Strength
from fixsmith.proof.wording import count, some

COLOURS: dict[Verdict, str] = {
    "proven": "green",
    "unproven": "yellow",
    "inconclusive": "magenta",
    "rejected": "red",
}
DIFF_STYLES = {"diff ": "bold", "+++": "bold", "---": "bold", "@@": "cyan", "+": "green", "-": "red"}
LISTED_TESTS = 5


def text(content: str, style: str = "") -> Text:
    return Text(plain(content), style)


def event_line(event: Event) -> Text:
    return text(f"! {event.text}", "yellow") if event.kind == "warning" else text(f"· {event.text}", "dim")


def diff_view(patch: str) -> Text:
    lines = [line for line in plain(patch).split("\n") if not line.startswith(("index ", "diff --git"))]
    styles = (
        next((style for start, style in DIFF_STYLES.items() if line.startswith(start)), "") for line in lines
    )
    return Text("\n").join(Text(line, style) for line, style in zip(lines, styles, strict=True))


def verdict_view(verdict: Verdict, reasons: Sequence[str]) -> Text:
    heading = Text(verdict.upper(), f"bold {COLOURS[verdict]}")
    return Text.assemble(heading, "  ", Text("\n" + " " * (len(verdict) + 2)).join(map(text, reasons)))


def facts(rows: Iterator[tuple[str, str]]) -> Text:
    return Text("\n").join(Text.assemble((f"  {name:<10}", "dim"), text(value)) for name, value in rows)


def proof_rows(proof: Proof, most: int = LISTED_TESTS) -> Iterator[tuple[str, str]]:
    added = set(proof.added_tests)
    lists = {
        "fixed": [f"{test} (from the patch)" if test in added else test for test in proof.fixed],
        "broken": proof.broken,
        "failing": proof.still_failing,
        "flaky": proof.flaky,
        "checks": [f"{check.name}: {check.problem or check.summary}" for check in proof.checks],
        "installed": proof.added_packages,
        "strength": list(_strength_lines(proof.strength)) if proof.strength else [],
    }
    for name, lines in lists.items():
        for index, line in enumerate(lines[:most]):
            yield ("" if index else name), line
        if len(lines) > most:
            yield "", f"and {len(lines) - most:,} more"
    yield "ran", f"{proof.command} ({'exit status only' if proof.coarse else proof.scope})"
    for name, counts in (("before", proof.before), ("after", proof.after)):
        skipped = f", {counts.skipped:,} skipped" if counts.skipped else ""
        yield name, f"{counts.passed:,} passed, {counts.failed:,} failed{skipped}"
    yield "sandbox", proof.isolation


def _strength_lines(strength: Strength) -> Iterator[str]:
    if strength.lines_run is not None:
        missed = f"; not {some(strength.lines_not_run)}" if strength.lines_not_run else ""
        yield f"the tests ran {strength.lines_run} of {count(strength.changed_lines, 'changed line')}{missed}"
    if strength.mutations:
        yield f"they caught {strength.caught} of {count(strength.mutations, 'planted fault')}"
    yield from (f"missed: {survivor}" for survivor in strength.survivors[:2])


def proof_view(proof: Proof) -> RenderableType:
    rows = chain(proof_rows(proof), [("time", f"{proof.seconds:.1f} s")])
    return Group(verdict_view(proof.verdict, proof.reasons), facts(rows))


def run_view(result: RunResult, patch: str, events: Sequence[Event] = ()) -> RenderableType:
    parts: list[RenderableType] = [*(event_line(event) for event in events if event.kind != "node"), Text()]
    parts += _output_views(result)
    if patch:
        parts.append(diff_view(patch))
    if result.verdict and (result.status == "finished" or result.patch):
        parts.append(verdict_view(result.verdict, result.reasons or [result.status]))
    else:
        parts += map(text, result.reasons)
    return Group(*parts, facts(_run_rows(result)))


def _output_views(result: RunResult) -> Iterator[RenderableType]:
    known = {module.name for module in pkgutil.iter_modules(sections.__path__)} & result.outputs.keys()
    for name, value in result.outputs.items():
        if name in known and value and not _is_superseded(name, result):
            # A user's flow may give the name to other data.
            with suppress(ValueError):
                yield Group(import_module(f"{sections.__name__}.{name}").view(value), Text())
        elif not known:
            yield text(f"{name}: {value if isinstance(value, str) else json.dumps(value, indent=2)}")


def _is_superseded(name: str, result: RunResult) -> bool:
    """A patch holds its reproduction, and says more than a ranking, as does a diagnosis."""
    if result.patch:
        return name in ("places", "reproduction")
    return name == "places" and bool(result.outputs.get("diagnosis"))


def _run_rows(result: RunResult) -> Iterator[tuple[str, str]]:
    if result.source:
        yield "patch", f"{result.summary.strip()} (by {result.source})"
    if result.proof:
        yield from proof_rows(result.proof)
    if result.suspects and result.verdict != "proven":
        yield "suspects", some([f"{suspect.path}:{suspect.line}" for suspect in result.suspects[:5]], 5)
    yield "cost", f"{count(result.usage.tokens, 'token')}, {result.usage.seconds:.1f} s"
    if step := _next_step(result):
        yield "next", step


def _next_step(result: RunResult) -> str:
    if result.applied:
        return f"applied; to take it back: fixsmith undo {result.run}"
    if result.status == "waiting_for_approval":
        return f"fixsmith approve {result.run}, with --refuse to say no"
    if result.status == "out_of_budget":
        return f"fixsmith resume {result.run}, with a larger --max-tokens or --max-seconds"
    if result.status in ("interrupted", "cancelled") or (
        result.status == "environment_failed" and result.suspects
    ):
        return f"fixsmith resume {result.run}"
    if result.is_ready:
        return f"fixsmith apply {result.run}"
    return f"to use it all the same: fixsmith apply {result.run} --force" if result.patch else ""


def run_table(runs: Sequence[RunResult]) -> RenderableType:
    if not runs:
        return "No runs yet. Start one with `fixsmith fix`."
    table = Table("run", "flow", "started", "result", "tokens", "time", "project", box=None, pad_edge=False)
    table.columns[-1].overflow = "fold"
    for run in runs:
        ending = "blocked" if run.blocked else run.verdict or "done"
        state = ending if run.status == "finished" else run.status.replace("_", " ")
        table.add_row(
            run.run,
            text(run.flow),
            f"{run.started.astimezone():%Y-%m-%d %H:%M}",
            Text(state + (", applied" if run.applied else ""), COLOURS[run.verdict] if run.verdict else ""),
            f"{run.usage.tokens:,}",
            f"{run.usage.seconds:.1f} s",
            text(run.repo),
        )
    return table


def check_list(checks: Sequence[Check]) -> Text:
    marks = {True: ("ok    ", "green"), False: ("FAIL  ", "bold red")}
    return Text("\n").join(Text.assemble(marks[c.ok], text(f"{c.name}: {c.detail}")) for c in checks)
