"""Benchmark scores over time, and what has been learned."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from nicegui import ui
from starlette.requests import Request

from fixsmith.api import learn
from fixsmith.api.bench import bench_history
from fixsmith.api.service.access import Access
from fixsmith.contracts.learning import Lessons, Version
from fixsmith.dashboard.charts import lines_chart
from fixsmith.dashboard.frame import frame
from fixsmith.dashboard.parts import (
    box,
    button,
    empty,
    faint,
    fold,
    late_fold,
    meter,
    panel,
    pill,
    table,
    when,
    words,
)
from fixsmith.dashboard.visit import Visit
from fixsmith.learning.history import BenchReport, against_earlier
from fixsmith.learning.lessons import differences
from fixsmith.proof.wording import count

SHOWN_BENCHES = 50
LISTED_BENCHES = 10
SHOWN_CHANGES = 40
OPEN_VERSIONS = 3


async def learning_page(request: Request) -> None:
    with frame(request, "/learning") as visit:
        folder = await visit.read(lambda access: access.folder(visit.repo))
        benches = [each for each in await visit.read(lambda _: bench_history(repo=folder)) if each.results]
        known = await visit.read(lambda _: learn.lesson_versions(repo=folder))
        with box("split"):
            with box("stack"):
                if benches:
                    _regressions(benches)
                    _scores(benches[:SHOWN_BENCHES][::-1])
                    _failures(benches[0])
                    _benches(benches[:LISTED_BENCHES])
                else:
                    with panel("Scores"):
                        empty(
                            "Nothing is measured yet. Measure a model, or the search alone:", "fixsmith bench"
                        )
            with box("stack"):
                _rules(next(each for each in known.versions if each.number == known.active))
                _versions(visit, known)


def _regressions(benches: Sequence[BenchReport]) -> None:
    comparison = against_earlier(benches[0], benches)
    with panel("Regressions"):
        if comparison is None:
            faint("The newest benchmark has no earlier one of the same tasks and model to be held against.")
            return
        for tone, texts in (("bad", comparison.blockers), ("doubt", comparison.warnings)):
            for text in texts:
                words(text).classes(f"quote {tone}")
        if not (comparison.blockers or comparison.warnings):
            words("None in the newest benchmark.").classes("quote good")
        faint(f"{comparison.after} against {comparison.before}, on the tasks that they share.")


def _scores(benches: Sequence[BenchReport]) -> None:
    steps = [f"v{each.version}, {each.started.astimezone():%m-%d %H:%M}" for each in benches]
    by_level = [each.summary.score_by_level for each in benches]
    by_model = [{name: summary.mean_score for name, summary in each.by_model.items()} for each in benches]
    for title, scores in (("Scores by level", by_level), ("Scores by model", by_model)):
        names = sorted({name for each in scores for name in each})
        series = {name: [round(each[name], 1) if name in each else None for each in scores] for name in names}
        with panel(title):
            lines_chart(title, steps, series, min=0, max=100)
            faint("Each point is one benchmark's mean, over whatever tasks and models it had.")


def _failures(bench: BenchReport) -> None:
    trials = len(bench.results)
    classes = Counter(name for trial in bench.results for name in trial.failure_classes)
    with panel("Failure classes"):
        rows = [
            (name.replace("_", " "), partial(meter, times / trials, f"{times} of {trials}", "bad"))
            for name, times in classes.most_common()
        ]
        if rows:
            table(["Class", "Trials of the newest benchmark"], rows)
        else:
            faint("No trial of the newest benchmark fell into one.")


def _benches(benches: Sequence[BenchReport]) -> None:
    rows = (
        (
            when(each.started),
            f"v{each.version}",
            ", ".join(each.by_model),
            f"{each.summary.solved} of {each.summary.trials}",
            f"{each.summary.mean_score:.1f}",
            each.summary.tokens,
        )
        for each in benches
    )
    with panel("Newest benchmarks"), box("text-no-wrap"):
        table(["Started", "Lessons", "Models", "Solved", "Score", "Tokens"], rows)


def _rules(active: Version) -> None:
    lessons = active.lessons
    with panel(f"Rules in use (version {active.number})"):
        for rule in lessons.rules:
            with box("entry"):
                words(rule.text)
                origin = (
                    "Added by an edit"
                    if rule.origin == "user"
                    else f"Against {rule.origin.replace('_', ' ')}"
                )
                faint(origin, f"for {rule.kind or 'all tasks'}")
        if not lessons.rules:
            empty("None yet. They are drawn from failures that recur. After some runs:", "fixsmith learn")
        if lessons.examples:
            faint(f"Prompts also draw on {count(len(lessons.examples), 'example')}.")
        if lessons.proposed:
            with fold(f"{count(len(lessons.proposed), 'proposed rule')}, in no prompt yet"):
                for number, rule in enumerate(lessons.proposed, 1):
                    words(f"p{number}. {rule.text}")
                faint("To accept one: fixsmith learn edit --accept p1")


def _versions(visit: Visit, known: learn.Versions) -> None:
    def roll_back(access: Access, number: int) -> object:
        access.caller.require("admin")
        return learn.rollback(number, repo=access.folder(visit.repo))

    lessons = {each.number: each.lessons for each in known.versions}
    with panel("Versions"):
        for at, version in enumerate(known.versions):
            number = version.number
            with box("entry"):
                with box("line top"):
                    with box("lead"):
                        words(f"Version {number}").classes("subject")
                        faint(version.note, when(version.created) if version.created else "")
                    if number == known.active:
                        pill("active")
                    elif visit.may("admin"):
                        switch = visit.action(
                            partial(roll_back, number=number), lambda _: ui.navigate.reload()
                        )
                        button(f"{'Roll back' if number < known.active else 'Switch'} to {number}", switch)
                if number:
                    # Only the newest versions are kept, so its parent may be gone.
                    parent = version.parent if version.parent in lessons else 0
                    changes = partial(_changes, lessons[parent], version.lessons)
                    late_fold(
                        f"In the prompts, against version {parent}", changes, is_open=at < OPEN_VERSIONS
                    )


def _changes(old: Lessons, new: Lessons) -> None:
    changes = differences(old, new)
    with box("changes"):
        for line in changes[:SHOWN_CHANGES]:
            words(line).classes("added" if line.startswith("+") else "removed")
        if rest := changes[SHOWN_CHANGES:]:
            faint(f"And {len(rest):,} more: fixsmith learn diff")
