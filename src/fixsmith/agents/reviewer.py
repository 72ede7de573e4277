"""Has one model, or one outside agent, read a patch part by part."""

import hashlib
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, get_args

from fixsmith.agents.asking import ask_json
from fixsmith.agents.prompting import render
from fixsmith.agents.reviews.blocks import findings_in, marked_findings, without_blocks
from fixsmith.agents.reviews.prose import approves
from fixsmith.agents.reviews.reading import findings_in_reply, structured_findings
from fixsmith.config.settings import Role
from fixsmith.contracts.control import Deadline, Progress
from fixsmith.contracts.errors import FixsmithError, UnusableReply
from fixsmith.contracts.review import Category, Finding
from fixsmith.models.errors import WindowExceeded
from fixsmith.models.router import Router
from fixsmith.proof.review.listing import Listing, next_part, part_text
from fixsmith.repo.excerpts import clip

_REPLY_TOKENS = 4000
_FRAME_TOKENS = 1000
"""The instructions, the schema, and the complaint about an earlier answer."""
_SMALLEST_PART = 200
_BEGUN_FINDING = re.compile(r'"findings"\s*:\s*\[\s*\{')
_TEXT = {"type": "string"}


def _object(**fields: Any) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


# The code comes first and the severity late, so that a model has looked before it judges.
_FINDING = _object(
    file=_TEXT,
    line={"type": "integer"},
    evidence=_TEXT,
    summary=_TEXT,
    category={"enum": get_args(Category)},
    severity={"enum": ["info", "low", "medium", "high", "critical"]},
    fix=_TEXT,
    edits={"type": "array", "items": _object(old=_TEXT, new=_TEXT)},
)
_SCHEMA = _object(findings={"type": "array", "items": _FINDING}, summary=_TEXT)


@dataclass(frozen=True)
class Assignment:
    listing: Listing
    task: str
    conventions: str
    deadline: Deadline
    progress: Progress


@dataclass
class Reading:
    """What a reviewer said, before any of it is checked."""

    findings: list[Finding] = field(default_factory=list)
    prose: list[str] = field(default_factory=list)
    unread: tuple[str, ...] = ()
    failure: FixsmithError | None = None


class Reviewer(ABC):
    is_outside = False

    def __init__(self, name: str, router: Router, assignment: Assignment) -> None:
        self.name, self.router, self.assignment = name, router, assignment

    def read(self) -> Reading:
        """If the reviewer fails, what it said until then is kept, and the rest is `unread`."""
        reading, rows, start = Reading(), self.assignment.listing.rows, 0
        try:
            room = self._room()
            while start < len(rows):
                task, conventions = (
                    clip(text, room // 6) for text in (self.assignment.task, self.assignment.conventions)
                )
                end = next_part(rows, start, min(room * 2 // 3, self.router.settings.review.part_tokens))
                self.assignment.progress(f"{self.name} is reading {rows[start].path}")
                prompt = render(
                    "reviewer",
                    task=task,
                    conventions=conventions,
                    listing=part_text(rows[start:end]),
                    is_part=end - start < len(rows),
                    outside=self.is_outside,
                )
                try:
                    # Keyed by content, so the same code is never paid for twice in a run.
                    key = hashlib.sha256(ascii((self.name, prompt)).encode()).hexdigest()[:24]
                    findings, prose = self._ask(f"review/{key}", prompt)
                except WindowExceeded:
                    if (room := min(room // 2, self._room())) < _SMALLEST_PART:
                        raise
                    continue
                reading.findings += (each.model_copy(update={"agent": self.name}) for each in findings)
                reading.prose += filter(None, [prose])
                start = end
        except FixsmithError as error:
            reading.failure, reading.unread = error, tuple(dict.fromkeys(row.path for row in rows[start:]))
        return reading

    @abstractmethod
    def _room(self) -> int:
        """Tokens for the patch, the task and the conventions together."""

    @abstractmethod
    def _ask(self, key: str, prompt: str) -> tuple[list[Finding], str]:
        """The findings and the prose."""

    def _in_free_text(self, reply: str) -> tuple[list[Finding], str] | None:
        """None if the text is no review at all, which must not pass for an empty one."""
        findings, prose = findings_in_reply(reply, self.name), without_blocks(reply)
        # Words such as "tests pass" inside a finding that was cut off approve nothing.
        approved = approves(prose) and not _BEGUN_FINDING.search(prose)
        is_review = findings or approved or structured_findings(reply, self.name) is not None
        return (findings, prose) if is_review else None


class ModelReviewer(Reviewer):
    def __init__(self, name: str, router: Router, assignment: Assignment, role: Role) -> None:
        super().__init__(name, router, assignment)
        self._channel = router.channel(role, router.settings.rounds, assignment.deadline, f"{role}/")

    def _room(self) -> int:
        endpoint = self._channel.endpoint
        return max(
            _SMALLEST_PART, endpoint.window - min(endpoint.reply_tokens, _REPLY_TOKENS) - _FRAME_TOKENS
        )

    def _ask(self, key: str, prompt: str) -> tuple[list[Finding], str]:
        try:
            return ask_json(self._channel, key, prompt, _SCHEMA, self._accept, max_tokens=_REPLY_TOKENS)
        except UnusableReply:
            if answer := self._in_free_text(self._channel.last_reply):
                return answer
            raise

    def _accept(self, data: Any) -> tuple[list[Finding], str]:
        reply = self._channel.last_reply
        if (marked := marked_findings(reply, self.name)) is not None:
            return marked, without_blocks(reply)
        # An empty list may be any `[]` in a reply that is no review.
        if (findings := findings_in(data, self.name)) is None or (data == [] and reply.strip() != "[]"):
            raise ValueError("it needs `findings`, a list of objects that each have a `summary`")
        prose = data.get("summary") if isinstance(data, dict) else ""
        return findings, prose.encode(errors="replace").decode() if isinstance(prose, str) else ""


class OutsideReviewer(Reviewer):
    is_outside = True

    def _room(self) -> int:
        return 3 * self.router.settings.review.part_tokens

    def _ask(self, key: str, prompt: str) -> tuple[list[Finding], str]:
        from fixsmith.models.outside.ask import ask_agent

        router, given = self.router, self.assignment
        patched = given.listing.patched
        reply = ask_agent(
            router,
            self.name,
            prompt,
            patched,
            key=f"{key}/{patched.id}",
            deadline=given.deadline,
            progress=given.progress,
        ).text
        if answer := self._in_free_text(reply):
            return answer
        raise UnusableReply(f"The reply of the agent {self.name} is not a review.")
