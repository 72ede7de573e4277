"""Searches the audit log, and checks it for alteration."""

import re
from pathlib import Path

from fixsmith.api.paging import check_page
from fixsmith.api.project import Folder
from fixsmith.config.home import find_home
from fixsmith.config.serving import is_url
from fixsmith.contracts.audit import AuditCheck, AuditKind, AuditPage
from fixsmith.contracts.errors import BadInput
from fixsmith.store import audit
from fixsmith.store.database import open_database

MAX_SEARCH_CHARACTERS = 500


def search_audit(
    text: str = "",
    *,
    kind: AuditKind | None = None,
    run: str = "",
    repo: Folder | None = None,
    before: int | None = None,
    limit: int = 50,
) -> AuditPage:
    """The entries that hold every word of `text`, newest first. `run` may be the start of an id."""
    check_page(before, limit)
    if len(text) > MAX_SEARCH_CHARACTERS:
        raise BadInput(f"Search for at most {MAX_SEARCH_CHARACTERS} characters.")
    # The log outlives projects too, so the folder need not exist.
    folder = str(Path(repo).expanduser().resolve() if repo and not is_url(str(repo)) else repo or "")
    text, run, folder = (
        each.encode(errors="replace").decode() for each in (text, run.strip().lower(), folder)
    )
    engine = open_database(find_home())
    return audit.search(engine, text=text, kind=kind, run=run, repo=folder, before=before, limit=limit)


def check_audit(expect: str = "") -> AuditCheck:
    """With `expect`, the digest from an earlier check, a log that was rewritten as a whole is caught too."""
    expect = expect.strip().lower()
    if expect and not re.fullmatch("[0-9a-f]{64}", expect):
        raise BadInput("The expected digest must be the 64 characters that an earlier check printed.")
    return audit.check(open_database(find_home()), expect)
