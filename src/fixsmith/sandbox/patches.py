"""Applies anyone's patch to a snapshot: finds the files it means, vets them, and lets git do the rest."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from tempfile import TemporaryDirectory

from fixsmith.contracts.errors import EditRefused
from fixsmith.repo.files import parents
from fixsmith.repo.git import GitFailed, quote
from fixsmith.repo.textfile import byte_order_mark
from fixsmith.sandbox.diffs import checkout_prefix
from fixsmith.sandbox.layout import Layout
from fixsmith.sandbox.objects import FILE, SUBMODULE, Entry
from fixsmith.sandbox.patchfile import FileChange, read_changes

MAX_PATCH_BYTES = 64 * 2**20
MAX_LINES = 2_000_000
MAX_COMMITS = 1000

_COMMIT_START = re.compile(rb"(?m)^From [0-9a-f]{40,64} Mon Sep 17 00:00:00 2001$")
_DISK_TROUBLE = re.compile(r"(?m)(No space left on device|Out of diskspace|Disk quota exceeded)$")
_FIRST_HEADER = re.compile(rb"(?m)^(?:diff --git |\+\+\+ ).*")


def split_commits(diff: str | bytes) -> list[list[FileChange]]:
    """The changes of each commit in a patch, however an editor or a shell saved it."""
    if len(diff) > MAX_PATCH_BYTES:
        raise EditRefused(f"The patch is over {MAX_PATCH_BYTES // 2**20} MB. Split it.")
    try:
        patch = diff.encode(errors="surrogateescape") if isinstance(diff, str) else diff
        mark, encoding = byte_order_mark(patch)
        patch = patch[len(mark) :] if encoding == "utf-8" else patch[len(mark) :].decode(encoding).encode()
    except UnicodeError as error:
        raise EditRefused("The patch's encoding is damaged. Save it again as UTF-8.") from error
    if (header := _FIRST_HEADER.search(patch)) and header[0].endswith(b"\r"):
        patch = patch.replace(b"\r\n", b"\n")
    preamble, *mails = _COMMIT_START.split(patch)
    if patch.count(b"\n") > MAX_LINES or len(mails) > MAX_COMMITS:
        raise EditRefused(f"The patch has over {MAX_LINES:,} lines or {MAX_COMMITS:,} commits. Split it.")
    # A commit message may quote a diff; the commit's own starts with git's header.
    bodies = [preamble, *(b"".join(mail.partition(b"\ndiff --git ")[1:]) for mail in mails)]
    commits = [changes for changes in map(read_changes, bodies) if changes]
    if patch.strip() and not commits:
        raise EditRefused("This is not a patch. Give a unified diff, as `git diff` or `diff -u` writes it.")
    return commits


def apply_patch(layout: Layout, changes: list[FileChange]) -> dict[str, Entry | None]:
    """The new entry of every file that one commit touches."""
    changes = _from_project_root(layout, _without_prefixes(layout, changes))
    removed = {change.old for change in changes if change.new != change.old}
    for change in changes:
        _vet(layout, change, removed)
    touched = {name for change in changes for name in change.names}
    index = "".join(f"{' '.join(layout.source[p])}\t{p}\0" for p in touched if p in layout.source)
    patch = b"".join(line + b"\n" for change in changes for line in _git_form(layout, change))
    with TemporaryDirectory() as scratch:
        git = layout.store.git.using(GIT_INDEX_FILE=f"{scratch}/index")
        git.run("update-index", "-z", "--index-info", stdin=os.fsencode(index))
        try:
            git.run("apply", "--cached", "--whitespace=nowarn", stdin=patch)
        except GitFailed as failure:
            if _DISK_TROUBLE.search(failure.stderr):
                raise
            raise _explain(failure, changes) from failure
        records = (record.split("\t", 1) for record in git.records("ls-files", "-z", "--stage"))
    result = {path: (head[:6], head.split()[1]) for head, path in records}
    patched = replace(layout, source={**layout.source, **result})
    for change in changes:
        if change.new and patched.is_link(change.new) and patched.resolve(change.new) is None:
            raise change.refusal("the link leads outside the repository. Leave it out of the patch.")
    return {path: result.get(path) for path in touched}


def _without_prefixes(layout: Layout, changes: list[FileChange]) -> list[FileChange]:
    """Drops `a/` and `b/`, or the names of the two folders that diff compared."""
    written = [change for change in changes if not change.move]
    tops = [{name.partition("/")[0] if "/" in name else "" for name in change.names} for change in written]
    prefixed = any(len(top) == 2 and "" not in top for top in tops) or all(
        top <= set("abciwo") and not top & layout.folders for top in tops
    )
    prefixed = prefixed or any(c.from_git and c.names[0][:2] in ("a/", "b/") for c in written)

    def tidy(name: str, strip: bool) -> str:
        return re.sub(r"^(\./)+", "", name.split("/", 1)[-1] if strip and name[:1] != "/" else name)

    def rename(change: FileChange) -> FileChange:
        # With `diff -u calc.py calc.fixed`, the file meant is the one that exists.
        options = [tidy(name, strip) for strip in (prefixed, False) for name in change.names]
        exists = change.old is not None and not change.from_git
        path = next((name for name in options if exists and name in layout.source), options[0])
        return replace(
            change, old=None if change.old is None else path, new=None if change.new is None else path
        )

    return [change if change.move else rename(change) for change in changes]


def _from_project_root(layout: Layout, changes: list[FileChange]) -> list[FileChange]:
    """In a subfolder of a checkout, git's paths start at the top of the checkout."""
    prefix = checkout_prefix(layout.store.root)
    names = [name for change in changes for name in change.names]
    stripped = {name: name.removeprefix(prefix) for name in names if name.startswith(prefix)}
    fits_as_it_is = any(name in layout.source and stripped.get(name) not in layout.source for name in names)
    if not prefix or not stripped or fits_as_it_is:
        return changes
    for change in changes:
        if not stripped.keys() >= set(change.names):
            raise change.refusal(f"it is outside the project, {prefix}. Point --repo at the whole checkout.")
    return [replace(c, old=stripped.get(c.old or ""), new=stripped.get(c.new or "")) for c in changes]


def _vet(layout: Layout, change: FileChange, removed: set[str | None]) -> None:
    for name in change.names:
        subject = "it" if name == change.names[0] else repr(name)
        if objection := layout.edit_objection(name):
            raise change.refusal(f"{subject} {objection}. Leave it out of the patch.")
        if any(layout.is_link(folder) and folder not in removed for folder in parents(name)):
            raise change.refusal(f"{subject} lies beyond a symbolic link. Patch the file by its real path.")
    if any(detail.endswith(f" {SUBMODULE}".encode()) for detail in change.details):
        raise change.refusal("it moves a submodule to another commit. Update the submodule on disk instead.")


def _git_form(layout: Layout, change: FileChange) -> Iterator[bytes]:
    """The change with the vetted names, so that git cannot read other ones into it."""
    old, new = quote(f"a/{change.names[-1]}"), quote(f"b/{change.names[0]}")
    yield b"diff --git %b %b" % (old, new)
    if not any(b" file mode " in detail for detail in change.details):
        if change.old is None:
            yield f"new file mode {FILE}".encode()
        elif change.new is None:
            yield f"deleted file mode {layout.source.get(change.old, (FILE,))[0]}".encode()
    if change.move:
        yield b"%b from %b" % (change.move.encode(), quote(change.names[-1]))
        yield b"%b to %b" % (change.move.encode(), quote(change.names[0]))
    yield from change.details
    yield from change.binary
    if change.hunks:
        yield b"--- " + (b"/dev/null" if change.old is None else old)
        yield b"+++ " + (b"/dev/null" if change.new is None else new)
        yield from _hunk_lines(layout, change)


def _hunk_lines(layout: Layout, change: FileChange) -> list[bytes]:
    """Puts back the carriage returns that git's autocrlf, an editor or a mail program took out."""
    lines = [line for hunk in change.hunks for line in hunk.lines]
    entry = layout.source.get(change.old or "")
    if not entry or any(line.endswith(b"\r") for line in lines if line[:1] != b"+"):
        return lines
    content = layout.store.read(entry[1])
    if not content.count(b"\r\n") == content.count(b"\n") > 0:
        return lines
    return [
        line if line[:1] in b"@\\" or following[:1] == b"\\" else line.removesuffix(b"\r") + b"\r"
        for line, following in zip(lines, [*lines[1:], b""], strict=True)
    ]


def _explain(failure: GitFailed, changes: list[FileChange]) -> EditRefused:
    advice = "Make the patch against the project as it is now."
    for change in changes:
        for hunk in change.hunks:
            if f"patch failed: {change.names[-1]}:{hunk.start}\n" in failure.stderr:
                return change.refusal(f"it does not match the file. {advice}", hunk=hunk)
    errors = re.findall(r"(?m)^(?:error|fatal): (.*)", failure.stderr) or ["git gave no reason"]
    cause = errors[0].replace(" in index", "")
    named = (change for change in changes if any(name in cause for name in change.names))
    culprit = max(named, key=lambda change: len(change.names[0]), default=changes[0])
    return culprit.refusal(f"it does not apply ({cause}). {advice}")
