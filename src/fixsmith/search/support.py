"""Weighs the edits that pass the tests against each other, and against the chance that none is right."""

from collections import defaultdict
from dataclasses import dataclass, field

from fixsmith.contracts.repair import Source
from fixsmith.proof.judge import Judgement, LineEdit

MODEL_VOTE = 0.01
"""What a model's vote of full confidence is worth, beside the search's probabilities."""
AGREEMENT_BONUS = 3.0
COINCIDENCE = 1e-4
"""An edit of this weight that cures one test is as likely to do so by luck as by being right."""
SURE = 0.7
"""On the benchmark's bugs, edits above this confidence were nearly all right, and half of those below."""
COMMON_SLIP = 0.005
SURE_OF_A_COMMON_SLIP = 0.4
CURE_BONUS = 30
"""For each other failing test that an edit cures, though it was not made to."""
SURE_WITHOUT_BEHAVIOUR = 0.35
"""Where behaviour is unknown, edits that do the same count as rivals."""
CRASH_PENALTY = 0.1
CHANGE_PENALTY = 0.5


@dataclass
class Candidate:
    edit: LineEdit
    source: Source
    summary: str
    votes: dict[Source, float] = field(default_factory=dict)
    judgement: Judgement | None = None
    patience: float = 0
    naturalness: float = 1.0
    also_cures: int = 0
    behaviour: list[str] = field(default_factory=list)

    def vote(self, source: Source, prior: float) -> None:
        weight = prior if source == "search" else MODEL_VOTE * min(1.0, max(0.1, prior))
        self.votes[source] = self.votes.get(source, 0.0) + weight

    @property
    def prior(self) -> float:
        return sum(self.votes.values()) * AGREEMENT_BONUS ** (len(self.votes) - 1)


@dataclass(frozen=True)
class Standing:
    candidate: Candidate
    weight: float
    """The prior, less what the edit's behaviour takes from it."""
    confidence: float
    """An estimate, from 0 to 1, that edits which behave like this one are right."""

    @property
    def is_sure(self) -> bool:
        if not self.candidate.behaviour:
            return self.confidence >= SURE_WITHOUT_BEHAVIOUR
        return self.confidence >= (SURE_OF_A_COMMON_SLIP if self.weight >= COMMON_SLIP else SURE)


def rank(passing: list[Candidate], original: list[str], targets: int) -> list[Standing]:
    """Best first. `original` is the behaviour of the unpatched code; `targets` counts the failing tests."""
    behaviours = [original, *(candidate.behaviour for candidate in passing)]
    workable = {i for results in behaviours for i, result in enumerate(results) if result[0] == "="}
    crashes = [_share_crashing(candidate.behaviour, workable) for candidate in passing]
    changes = [_share_changed(candidate.behaviour, original) for candidate in passing]
    fewest_crashes = min((share for share in crashes if share is not None), default=0.0)
    fewest_changes = min((share for share in changes if share is not None), default=0.0)
    weights = [
        candidate.prior
        * candidate.naturalness
        * CURE_BONUS ** min(2, candidate.also_cures)
        * CRASH_PENALTY ** _excess(crashed, fewest_crashes)
        * CHANGE_PENALTY ** _excess(changed, fewest_changes)
        for candidate, crashed, changed in zip(passing, crashes, changes, strict=True)
    ]
    groups = [tuple(candidate.behaviour) or index for index, candidate in enumerate(passing)]
    alike: dict[object, float] = defaultdict(float)
    for group, weight in zip(groups, weights, strict=True):
        alike[group] += weight
    # The more behaviours the tests accept, the likelier that any of them passes by luck.
    total = sum(weights) + COINCIDENCE * len(alike) / targets**2
    standings = map(Standing, passing, weights, (alike[group] / total for group in groups))
    return sorted(standings, key=lambda standing: (-standing.confidence, -standing.weight))


def _excess(share: float | None, least: float) -> float:
    """From 0 to 2: one for each tenth of the calls beyond the best candidate's share."""
    return 0.0 if share is None else min(2.0, 10 * (share - least))


def _share_crashing(results: list[str], workable: set[int]) -> float | None:
    """Errors that the code raises on purpose do not count."""
    accidents = ("~", "!Index", "!Key", "!Type", "!Attribute", "!ZeroDivision", "!Name", "!Unbound", "!Stop")
    count = sum(result.startswith(accidents) for i, result in enumerate(results) if i in workable)
    return count / len(results) if results else None


def _share_changed(results: list[str], original: list[str]) -> float | None:
    pairs = [(old, new) for old, new in zip(original, results, strict=False) if old[0] == "="]
    return sum(old != new for old, new in pairs) / max(len(pairs), 10) if results else None
