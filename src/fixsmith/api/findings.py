"""Lists stored findings, changes their state, and reads findings out of a file."""

from collections.abc import Sequence
from typing import get_args

from fixsmith.agents.reviews.reading import findings_in_file, findings_in_transcript
from fixsmith.api.project import Folder, project_root
from fixsmith.api.transcript_format import parse_transcript
from fixsmith.config.home import find_home
from fixsmith.contracts.errors import BadInput
from fixsmith.contracts.review import Finding, FindingFilter, FindingPage, State
from fixsmith.contracts.text import decoded, is_binary

MAX_REVIEW_CHARACTERS = 16 * 2**20
MAX_REVIEW_LINES = 250_000
_MOST_ROWS = 2**31
_LONGEST_FILTER = 1000


def list_findings(
    wanted: FindingFilter | None = None,
    *,
    repo: Folder | None = None,
    limit: int | None = 100,
    offset: int = 0,
) -> FindingPage:
    """Gravest first, then newest; of all projects unless `repo` is given. `INBOX` is a ready filter."""
    from fixsmith.store.findings import FindingStore
    from fixsmith.store.runs import RunStore

    _check_page(limit, offset)
    home, wanted = find_home(), wanted or FindingFilter()
    if max(map(len, wanted.parts().values()), default=0) > _LONGEST_FILTER:
        raise BadInput(f"A filter's text is longer than {_LONGEST_FILTER:,} characters. Use a part of it.")
    if wanted.run:
        wanted = wanted.model_copy(update={"run": RunStore(home).get(wanted.run)[1].run})
    return FindingStore(home).find(wanted, str(project_root(repo)) if repo else None, limit, offset)


def set_finding_state(ids: Sequence[str], state: State) -> list[Finding]:
    """An id may be cut short. An ignored finding no longer counts in a review of the same code."""
    from fixsmith.store.findings import FindingStore

    if state not in get_args(State):
        raise BadInput(f"`{state}` is not a state. Choose from {', '.join(get_args(State))}.")
    return FindingStore(find_home()).set_state([ids] if isinstance(ids, str) else ids, state)


def read_findings(
    content: str | bytes, wanted: FindingFilter | None = None, *, limit: int | None = None, offset: int = 0
) -> FindingPage:
    """Those in one review or transcript, in its own order. Nothing is stored, or checked against any code."""
    _check_page(limit, offset)
    if len(content) > MAX_REVIEW_CHARACTERS:
        raise BadInput(f"The review is larger than {MAX_REVIEW_CHARACTERS // 2**20} MB. Split it.")
    text = decoded(content)
    if max(map(text.count, "\r\n")) > MAX_REVIEW_LINES:
        raise BadInput(f"The review has more than {MAX_REVIEW_LINES:,} lines. Split it.")
    records = parse_transcript(text)
    if not records and isinstance(content, bytes) and is_binary(content):
        raise BadInput("This is a binary file. Give a review or a transcript as text.")
    found = findings_in_transcript(records) if records else findings_in_file(text)
    chosen = list(filter((wanted or FindingFilter()).admits, found))
    return FindingPage(findings=tuple(chosen[offset:][:limit]), total=len(chosen), offset=offset)


def _check_page(limit: int | None, offset: int) -> None:
    if not (0 <= offset < _MOST_ROWS and 0 <= (limit or 0) < _MOST_ROWS):
        raise BadInput(f"The limit and the offset must be from 0 to {_MOST_ROWS - 1:,}.")
