"""Where every source offers its edits, so that each is judged once and the best supported wins."""

import ast
import threading
import time
from functools import cached_property, lru_cache

from fixsmith.contracts.errors import BadInput
from fixsmith.contracts.repair import Proposal, Source
from fixsmith.proof.coverage import file_of
from fixsmith.proof.judge import PATIENT, Judge, Judgement, LineEdit
from fixsmith.proof.line_edit import Excerpt
from fixsmith.repo.roles import is_source
from fixsmith.search.guards import why_not_a_fix
from fixsmith.search.naturalness import naturalness
from fixsmith.search.support import COINCIDENCE, Candidate, Standing, rank

OFFER_CONFIDENCE = 0.2
"""Below this, an edit of the search's that passes is too far-fetched to show."""
RIVAL_RATIO = 30
"""An edit this many times less likely than the best is no rival to it."""
LOOK_ON_EDITS, LOOK_ON_AMONG_RIVALS = 700, 1500
"""Counted, not timed, so that a busy machine does not miss the rivals."""
LOOK_ON_SECONDS = 15.0
MAX_PROPOSALS = 5
MAX_REPLAYS = 60


class Pool:
    """Safe to call from any thread."""

    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        self.judged = 0
        self.frontier = 1.0
        """The prior of the likeliest edit that the search has yet to try."""
        self._lock = threading.Lock()
        self._seen: dict[tuple[str, int, int], Candidate] = {}
        self._passing: list[Candidate] = []
        self._standings: list[Standing] = []
        self._partial: tuple[int, Candidate] | None = None
        self._original: list[str] | None = None
        self._sure_at_edit = self._hopeful_since = float("inf")

    def offer(
        self, edit: LineEdit, source: Source, prior: float, summary: str, *, patience: float = PATIENT
    ) -> Judgement | None:
        """Judges an edit. None for a repeat, which counts as a vote, and for an edit that cannot be a fix.

        An edit whose failure was provisional is judged again when it is offered with more patience.
        """
        excerpt = self._excerpt(edit)
        candidate = excerpt and self._admit(edit, excerpt, source, prior, summary, patience)
        if not excerpt or not candidate:
            return None
        judgement = self.judge.judge(edit, patience=patience, thorough=source != "search")
        with self._lock:
            self.judged += 1
            candidate.judgement = judgement
        if (judgement.fixed or source != "search") and why_not_a_fix(excerpt.old, excerpt.new, self._tests):
            return None
        if judgement.passed:
            candidate.naturalness = naturalness(ast.parse(excerpt.old), excerpt.tree)
            self._add_passing(candidate)
        elif judgement.fixed and not (judgement.broke or judgement.provisional):
            self._add_partial(candidate, judgement, patience)
        return judgement

    def proposals(self) -> list[Proposal]:
        """The edits that pass and are likely enough to be right, best supported first."""
        likely = [one for one in self._standings if one.is_sure or one.candidate.votes.keys() != {"search"}]
        return [self._proposal(one.candidate, one.confidence) for one in likely[:MAX_PROPOSALS]]

    def second_best(self) -> Proposal | None:
        """An edit that passes but may do so by luck, else the one that fixes the most targets."""
        standings = self._standings
        if standings and standings[0].confidence >= OFFER_CONFIDENCE:
            proposal = self._proposal(standings[0].candidate, standings[0].confidence)
            return proposal.model_copy(update={"doubt": _doubt(standings)})
        return self._proposal(self._partial[1], 0.0) if self._partial else None

    @property
    def settled(self) -> bool:
        """Whether looking on is unlikely to find a better-supported patch."""
        if not (self._standings and self._standings[0].is_sure):
            return False
        more = LOOK_ON_AMONG_RIVALS if _rival(self._standings) else LOOK_ON_EDITS
        return self._looked_enough or self.judged > self._sure_at_edit + more

    @property
    def searched_out(self) -> bool:
        """Whether more of the search's edits would change little, even if the best is in doubt."""
        return self.settled or self._looked_enough

    @property
    def _looked_enough(self) -> bool:
        outweighs = any(best.weight > RIVAL_RATIO * self.frontier for best in self._standings[:1])
        return outweighs or time.monotonic() > self._hopeful_since + LOOK_ON_SECONDS

    @cached_property
    def _tests(self) -> list[str]:
        base = self.judge.workbench.base
        paths = {file_of(case) for case in self.judge.problem.targets} & set(base.paths())
        return [base.read(path).decode(errors="replace") for path in paths]

    def _excerpt(self, edit: LineEdit) -> Excerpt | None:
        try:
            source = self.judge.source(edit.path)
            inside = 1 <= edit.start <= edit.end + 1 <= len(source.lines) + 1
            return source.excerpt(edit) if inside and is_source(edit.path) else None
        except (SyntaxError, ValueError, RecursionError, BadInput):
            return None

    def _admit(
        self, edit: LineEdit, excerpt: Excerpt, source: Source, prior: float, summary: str, patience: float
    ) -> Candidate | None:
        """Counts the vote, and returns the candidate if it is to be judged."""
        key = (edit.path, excerpt.offset, hash(ast.dump(excerpt.tree)))
        if key[2] == _digest(excerpt.old):
            return None
        with self._lock:
            candidate = self._seen.setdefault(key, Candidate(edit, source, summary))
            provisional = candidate.judgement is not None and candidate.judgement.provisional
            due = not candidate.votes or (provisional and patience > candidate.patience)
            if not (due and source == "search" and source in candidate.votes):
                candidate.vote(source, prior)
            if due:
                candidate.patience = patience
                return candidate
            # One that has passed may be refused, or still be having its behaviour measured.
            if any(each is candidate for each in self._passing):
                self._rank()
        return None

    def _add_passing(self, candidate: Candidate) -> None:
        if len(self._passing) < MAX_REPLAYS or candidate.source != "search":
            candidate.behaviour = self.judge.behaviour(candidate.edit)
            candidate.also_cures = self.judge.also_cures(candidate.edit)
        if self._original is None:
            self._original = self.judge.behaviour(None)
        with self._lock:
            self._passing.append(candidate)
            self._rank()

    def _rank(self) -> None:
        self._standings = rank(self._passing, self._original or [], len(self.judge.problem.targets))
        if self._standings[0].is_sure:
            self._sure_at_edit = min(self._sure_at_edit, self.judged)
        if self._standings[0].confidence >= OFFER_CONFIDENCE:
            self._hopeful_since = min(self._hopeful_since, time.monotonic())

    def _add_partial(self, candidate: Candidate, judgement: Judgement, patience: float) -> None:
        def improves(fixed: int) -> bool:
            return self._partial is None or fixed > self._partial[0]

        if candidate.source == "search":
            if candidate.prior < COINCIDENCE or not improves(judgement.fixed):
                return
            judgement = self.judge.judge(candidate.edit, patience=patience)
        with self._lock:
            if (
                not (judgement.broke or judgement.provisional)
                and judgement.fixed
                and improves(judgement.fixed)
            ):
                self._partial = (judgement.fixed, candidate)

    def _proposal(self, candidate: Candidate, support: float) -> Proposal:
        base, edit = self.judge.workbench.base, candidate.edit
        patch = base.diff(base.with_texts({edit.path: edit.apply(self.judge.source(edit.path).text)}))
        return Proposal(patch=patch, source=candidate.source, summary=candidate.summary, support=support)


def _rival(standings: list[Standing]) -> Candidate | None:
    best, *others = (standing.candidate for standing in standings)
    return next((other for other in others if other.behaviour != best.behaviour), None)


def _doubt(standings: list[Standing]) -> str:
    if (rival := _rival(standings)) is None:
        return "The tests pass, but the edit is an unusual one and may fit them by luck. Add a test."
    line = " ".join(rival.edit.text.split())[:80]
    return (
        f"The tests pass, but they also accept `{line}` at {rival.edit.path}:{rival.edit.start}, "
        "which behaves differently. Add a test that tells the two apart."
    )


@lru_cache(maxsize=256)
def _digest(text: str) -> int:
    return hash(ast.dump(ast.parse(text)))
