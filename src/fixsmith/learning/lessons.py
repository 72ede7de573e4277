"""Draws lessons from observed runs, edits them, and tells two versions apart."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from difflib import ndiff

from fixsmith.contracts.errors import BadInput
from fixsmith.contracts.learning import Example, Kind, Lessons, Observation, Rule
from fixsmith.learning.failures import rule_against
from fixsmith.learning.routing import draw_routes
from fixsmith.learning.rules import MAX_RULES, malformed
from fixsmith.proof.wording import some

RECURRING = 2
"""A class earns its rule once it has occurred in this many runs."""
MAX_EXAMPLES = 30
MAX_REMEMBERED = 500


def class_counts(observed: Sequence[Observation]) -> Counter[tuple[str, Kind]]:
    """In how many runs each class occurred."""
    return Counter(
        (name, run.kind) for run in observed for name in sorted({failure.name for failure in run.failures})
    )


def rules_against(observed: Sequence[Observation], least_runs: int) -> list[Rule]:
    """Commonest class first."""
    recurring = [key for key, runs in class_counts(observed).most_common() if runs >= least_runs]
    return [rule for name, kind in recurring if (rule := rule_against(name, kind))]


def draw(
    old: Lessons, observed: Sequence[Observation], by_model: Sequence[Rule], prices: Mapping[str, float]
) -> Lessons:
    """`observed` is newest first. Existing rules stay, in their order."""

    def news(rules: Sequence[Rule], known: Sequence[Rule]) -> list[Rule]:
        covered = {*old.declined, *(rule.name for rule in known)}
        return [rule for rule in rules if rule.name not in covered]

    rules = [*old.rules, *news(rules_against(observed, RECURRING), old.rules)][:MAX_RULES]
    proposed = [*old.proposed, *news(by_model, [*rules, *old.proposed])][-MAX_RULES:]
    examples: dict[str, Example] = {}
    for example in [*(run.example for run in observed if run.solved and run.example), *old.examples]:
        if example.id not in old.declined:
            examples.setdefault(example.task or example.id, example)
    return Lessons(
        rules=tuple(rules),
        proposed=tuple(proposed),
        examples=tuple(sorted([*examples.values()][:MAX_EXAMPLES], key=lambda example: example.id)),
        routes=draw_routes(observed, prices),
        declined=old.declined,
        tasks=tuple(sorted({*old.tasks, *(run.task for run in observed if run.task)})[:MAX_REMEMBERED]),
    )


def edit(old: Lessons, add: Sequence[str], remove: Sequence[str], accept: Sequence[str]) -> Lessons:
    """Entries are named as `entries` names them."""
    rules = {f"r{number}": rule for number, rule in enumerate(old.rules, 1)}
    proposed = {f"p{number}": rule for number, rule in enumerate(old.proposed, 1)}
    examples = {example.id: example for example in old.examples}
    remove, accept = ([name.strip().lower() for name in names] for names in (remove, accept))
    if unknown := sorted({*remove} - {*rules, *proposed, *examples} | {*accept} - {*proposed}):
        raise BadInput(f"There is no such entry: {some(unknown)}. `fixsmith learn show` names them.")
    for text in add:
        if reason := malformed(text):
            raise BadInput(f"That cannot be a rule, since {reason}.")
    kept = [rule for name, rule in rules.items() if name not in remove]
    kept += [proposed[name] for name in accept] + [Rule(text=text.strip(), origin="user") for text in add]
    kept = list(dict.fromkeys(kept))
    if len(kept) > MAX_RULES:
        raise BadInput(f"A version holds at most {MAX_RULES} rules. Remove one with --remove.")
    removed = [rule.name if (rule := (rules | proposed).get(name)) else name for name in remove]
    return old.model_copy(
        update={
            "rules": tuple(kept),
            "proposed": tuple(rule for name, rule in proposed.items() if name not in (*remove, *accept)),
            "examples": tuple(example for name, example in examples.items() if name not in remove),
            "declined": (*old.declined, *removed)[-MAX_REMEMBERED:],
        }
    )


def with_rules(old: Lessons, rules: Sequence[Rule], tasks: Sequence[str]) -> Lessons:
    """A rule that is dropped stays dropped."""
    names = {rule.name for rule in rules}
    dropped = [rule.name for rule in old.rules if rule.name not in names]
    return old.model_copy(
        update={
            "rules": tuple(rules),
            "proposed": tuple(rule for rule in old.proposed if rule.name not in names),
            "declined": (*old.declined, *dropped)[-MAX_REMEMBERED:],
            "tasks": tuple(sorted({*old.tasks, *tasks})[:MAX_REMEMBERED]),
        }
    )


def entries(lessons: Lessons) -> Iterator[tuple[str, str]]:
    """Each lesson's name, and what it is in one line."""
    for letter, title, rules in (("r", "rule", lessons.rules), ("p", "proposed", lessons.proposed)):
        for number, rule in enumerate(rules, 1):
            yield f"{letter}{number}", f"{title} for {rule.kind or 'all'} ({rule.origin}): {rule.text}"
    for example in lessons.examples:
        origin = f", from {example.task}" if example.task else ""
        yield example.id, f"example for {example.topic.kind} ({example.id}{origin}): {some(example.paths)}"
    routes = lessons.routes
    for stage, models in routes.models.items():
        yield "", f"models for {stage}: {', '.join(models)}"
    for model, tokens in routes.allowances.items():
        yield "", f"allowance for {model}: {tokens:,} tokens to fix failing tests"
    if routes.sources:
        alone = f"; the search works alone for {routes.head_start:g} s" if routes.head_start else ""
        yield "", f"sources: {', '.join(routes.sources)}{alone}"


def differences(old: Lessons, new: Lessons) -> list[str]:
    """Lines that start with `+` or `-`."""
    before, after = ([line for _, line in entries(lessons)] for lessons in (old, new))
    return [line for line in ndiff(before, after) if line[0] in "+-"]
