"""Ranks models for each stage, and the sources of candidates, by their results and cost."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from fixsmith.contracts.base import Contract
from fixsmith.contracts.learning import Observation, Routes, Stage
from fixsmith.contracts.repair import Source

LEAST_RUNS = 5
"""Fewer say too little to change an order."""
TOLERANCE = 0.1
"""A model whose rate is this close to the best is chosen if it is cheaper."""
SEARCH_SHARE = 1 / 3
MAX_HEAD_START = 12.0
WIN_MARGIN = 3
_CHEAPEST_FIRST: tuple[Source, ...] = ("search", "sampling", "agent")


class ModelRecord(Contract):
    stage: Stage
    model: str
    runs: int
    solved: int
    tokens: int


class RoundRecord(Contract):
    round: int
    runs: int
    """That got as far as this round."""
    solved: int
    tests_gained: int
    tokens: int


def model_records(observed: Sequence[Observation]) -> list[ModelRecord]:
    """A stage is credited with its run's result. `code` gets none for a run that needed repair."""
    results: dict[tuple[Stage, str], list[tuple[bool, int]]] = defaultdict(list)
    for run in observed:
        for use in run.uses if not (run.solved and run.source == "search") else ():
            solved = run.solved and (use.stage != "code" or len(run.rounds) == 1)
            results[use.stage, use.model].append((solved, use.tokens))
    return [
        ModelRecord(
            stage=stage,
            model=model,
            runs=len(runs),
            solved=sum(solved for solved, _ in runs),
            tokens=sum(tokens for _, tokens in runs),
        )
        for (stage, model), runs in sorted(results.items())
    ]


def round_records(observed: Sequence[Observation]) -> list[RoundRecord]:
    records = []
    for index in range(max((len(run.rounds) for run in observed), default=0)):
        reached = [run for run in observed if len(run.rounds) > index]
        after = [run.rounds[index] for run in reached]
        before = [run.rounds[index - 1] for run in reached] if index else []
        records.append(
            RoundRecord(
                round=index + 1,
                runs=len(reached),
                solved=sum(run.solved and len(run.rounds) == index + 1 for run in reached),
                tests_gained=sum(end.fixed for end in after) - sum(end.fixed for end in before),
                tokens=sum(end.tokens for end in after) - sum(end.tokens for end in before),
            )
        )
    return records


def source_wins(observed: Sequence[Observation]) -> Counter[Source]:
    return Counter(run.source for run in observed if run.kind == "fix" and run.solved and run.source)


def draw_routes(observed: Sequence[Observation], prices: Mapping[str, float]) -> Routes:
    by_stage: dict[Stage, list[ModelRecord]] = defaultdict(list)
    for record in model_records(observed):
        if record.runs >= LEAST_RUNS:
            by_stage[record.stage].append(record)
    models = {stage: _ranked(records, prices) for stage, records in by_stage.items() if len(records) > 1}
    fixes, wins = [run for run in observed if run.kind == "fix"], source_wins(observed)
    routes = Routes(models=models, allowances=_allowances(fixes))
    if wins.total() < LEAST_RUNS:
        return routes
    sources = sorted(_CHEAPEST_FIRST, key=lambda source: -wins[source])
    if wins["search"] < SEARCH_SHARE * len(fixes):
        return routes.model_copy(update={"sources": tuple(sources)})
    # The search costs no tokens, so it goes first if it often wins, for as long as 9 in 10 of its wins took.
    times = sorted(run.seconds for run in fixes if run.solved and run.source == "search")
    head_start = min(MAX_HEAD_START, math.ceil(times[math.ceil(0.9 * len(times)) - 1]))
    sources.sort(key=lambda source: source != "search")
    return routes.model_copy(update={"sources": tuple(sources), "head_start": head_start})


def _allowances(fixes: Sequence[Observation]) -> dict[str, int]:
    """A model that wins early or not at all spends most of its tokens on runs that it loses."""
    won: dict[str, list[int]] = defaultdict(list)
    lost: dict[str, list[int]] = defaultdict(list)
    for run in fixes:
        models = {use.model for use in run.uses}
        if len(models) == 1 and not run.reported and not (run.solved and run.source == "search"):
            (won if run.solved else lost)[models.pop()].append(run.rounds[-1].tokens)
    # The fewer the wins, the likelier that the next is dearer than them all.
    limits = {model: math.ceil(max(costs) * (1 + WIN_MARGIN / len(costs))) for model, costs in won.items()}
    return {
        model: limit
        for model, limit in sorted(limits.items())
        if sum(spent >= limit for spent in lost[model]) >= LEAST_RUNS
    }


def _ranked(records: Sequence[ModelRecord], prices: Mapping[str, float]) -> tuple[str, ...]:
    def rate(record: ModelRecord) -> float:
        return (record.solved + 1) / (record.runs + 2)

    best = max(map(rate, records))

    def rank(record: ModelRecord) -> tuple[float, float, float]:
        tokens_per_success = record.tokens / record.runs / rate(record)
        shortfall = best - rate(record)
        price = tokens_per_success * prices.get(record.model, 0)
        return shortfall if shortfall > TOLERANCE else 0, price, tokens_per_success

    return tuple(record.model for record in sorted(records, key=rank))
