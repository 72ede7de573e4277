"""Sorts, groups and stores new entries, with a model's help where the rules are in doubt."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from fixsmith.api.feedback.session import Session
from fixsmith.api.feedback.sources import Read
from fixsmith.contracts.errors import BudgetSpent, FixsmithError
from fixsmith.contracts.feedback import SEVERITIES, FeedbackItem
from fixsmith.proof.wording import count
from fixsmith.repo.feedback.entries import Entry, fingerprint, headline, identities, revision
from fixsmith.repo.feedback.grouping import Grouper, Pattern
from fixsmith.repo.feedback.sorting import Sorted, resorted, sort_entry
from fixsmith.repo.feedback.topics import topics_of
from fixsmith.store.feedback import Stored

# Of the budget that is left at the time. Diagnoses and fixes get the rest.
_MODEL_SHARE = 0.4
_PROGRESS_EVERY = 5000


@dataclass(slots=True)
class _Arrival:
    id: str
    source: str
    entry: Entry
    revision: str
    sorted: Sorted


def take_in(session: Session, reads: Sequence[Read]) -> list[FeedbackItem]:
    """Every entry as an item, in order."""
    listed = [
        (id, read.file.name, entry)
        for read in reads
        for id, entry in zip(identities(read.entries), read.entries, strict=True)
    ]
    known = session.store.known({id for id, _, _ in listed})
    arrivals = list(_arrivals(session, listed, known))
    if session.has_model:
        _settle_kinds(session, [each for each in arrivals if each.sorted.basis == "guess"])
    current = {id: stored.item for id, stored in known.items()}
    merged: dict[str, str] = {}
    if arrivals:
        stored, near = _group(session, arrivals)
        current |= {each.item.id: each.item for each in stored}
        merged = _settle_groups(session, near) if session.has_model else {}
    seen, items = set(known), []
    for id, source, entry in listed:
        item = current[id]
        where = {"source": source, "reference": _reference(session, entry), "seen_before": id in seen}
        items.append(item.model_copy(update=where | {"group": merged.get(item.group, item.group)}))
        seen.add(id)
    return items


def _arrivals(
    session: Session, listed: Sequence[tuple[str, str, Entry]], known: Mapping[str, Stored]
) -> Iterator[_Arrival]:
    """New and changed entries, and guesses that there is now a model for."""
    latest = {id: (source, entry) for id, source, entry in listed}
    for number, (id, (source, entry)) in enumerate(latest.items()):
        if number % _PROGRESS_EVERY == 0:
            session.tell("progress", f"Sorting: {number:,} of {count(len(latest), 'item')}")
        old, now = known.get(id), revision(entry)
        if old is None or old.revision != now or (old.item.basis == "guess" and session.has_model):
            title, body, url = (
                text and session.redact(text) for text in (entry.title, entry.body, entry.url)
            )
            entry = replace(entry, title=title, body=body, url=url)
            yield _Arrival(id, source, entry, now, sort_entry(entry, session.packages))


def _group(session: Session, arrivals: Sequence[_Arrival]) -> tuple[list[Stored], list[tuple[str, str]]]:
    """Also gives each new group that came near to an older one, with that one, the most severe first."""
    session.tell("progress", f"Grouping {count(len(arrivals), 'item')}")
    stored, started, near = [], [], []
    with session.store.grouping():
        grouper = Grouper(session.store.patterns())
        # A group with a trace can take in reports without one, but not the other way round.
        for arrival in sorted(arrivals, key=lambda each: each.sorted.crash is None):
            found = arrival.sorted
            stack = found.crash.signature if found.crash else ""
            topics = [] if stack and _is_bare_trace(arrival.entry) else topics_of(arrival.entry, found.kind)
            pattern = Pattern(
                grouper.unused(fingerprint(session.root, arrival.id)), found.kind, stack, topics
            )
            group, nearest = grouper.place(pattern)
            item = _item(session, arrival, group)
            stored.append(Stored(item, arrival.revision))
            if group == pattern.group:
                started.append((pattern, item.title))
            if nearest and found.kind != "other":
                near.append((SEVERITIES.index(found.severity), group, nearest))
        session.store.save(started, stored)
    return stored, [(group, nearest) for _, group, nearest in sorted(near, key=lambda each: each[0])]


def _is_bare_trace(entry: Entry) -> bool:
    return entry.machine or not entry.title


def _item(session: Session, arrival: _Arrival, group: str) -> FeedbackItem:
    entry, found = arrival.entry, arrival.sorted
    title = found.crash.title if found.crash and _is_bare_trace(entry) else entry.title or entry.body
    return FeedbackItem(
        id=arrival.id,
        kind=found.kind,
        severity=found.severity,
        basis=found.basis,
        title=headline(title) or "(no text)",
        text=entry.text,
        group=group,
        source=arrival.source,
        reference=_reference(session, entry),
        url=entry.url,
        rating=entry.rating,
        closed=entry.closed,
    )


def _reference(session: Session, entry: Entry) -> str:
    return headline(session.redact(entry.id)) if entry.id else entry.place


def _settle_kinds(session: Session, doubtful: Sequence[_Arrival]) -> None:
    from fixsmith.agents.triager import sort_texts

    by_text: dict[str, list[_Arrival]] = {}
    # If the budget runs out, it has gone to the unhappiest writers.
    for arrival in sorted(doubtful, key=lambda each: each.entry.rating or 0):
        by_text.setdefault(arrival.entry.text, []).append(arrival)
    if not by_text:
        return
    session.tell("progress", f"Asking the model about {count(len(by_text), 'item')}")
    with _surviving(session, "The items in doubt keep the kind that the rules guessed"):
        kinds = sort_texts(session.channel(_MODEL_SHARE), list(by_text))
        for alike, kind in zip(by_text.values(), kinds, strict=True):
            for arrival in alike:
                arrival.sorted = resorted(arrival.entry, kind)


def _settle_groups(session: Session, near: Sequence[tuple[str, str]]) -> dict[str, str]:
    """Which group went into which."""
    from fixsmith.agents.triager import compare_texts

    merged: dict[str, str] = {}
    if not near:
        return merged
    session.tell("progress", f"Asking the model about {count(len(near), 'possible duplicate')}")
    titles = {group.id: group.title for group in session.store.groups({id for pair in near for id in pair})}
    near = [(new, old) for new, old in near if new in titles and old in titles]
    with _surviving(session, "The groups in doubt stay apart"):
        answers = compare_texts(session.channel(_MODEL_SHARE), [(titles[a], titles[b]) for a, b in near])
        for (new, old), same in zip(near, answers, strict=True):
            # Being like something that is like a third is not enough.
            if same and old not in merged and new not in merged.values():
                session.store.merge(new, old)
                merged[new] = old
    return merged


@contextmanager
def _surviving(session: Session, consequence: str) -> Iterator[None]:
    try:
        yield
    except BudgetSpent:
        session.tell(
            "warning", f"The model's share of --max-tokens or --max-seconds is spent. {consequence}."
        )
    except FixsmithError as error:
        session.tell("warning", f"{error} {consequence}.")
