"""Commits a patch to a new branch. The index, the working tree and the current branch stay as they are."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from fixsmith.contracts.errors import BadInput, EditRefused
from fixsmith.repo.files import find_checkout
from fixsmith.repo.git import Git, GitFailed
from fixsmith.sandbox.commits import without_filters
from fixsmith.sandbox.diffs import checkout_prefix
from fixsmith.sandbox.snapshot import Snapshot
from fixsmith.sandbox.toolchains import find_program

BRANCH_FOLDER = "fixsmith"
_IDENTITY = tuple(f"GIT_{who}_{what}" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL"))


@dataclass(frozen=True)
class Repository:
    root: Path
    git: Git

    @classmethod
    def open(cls, root: Path) -> "Repository":
        top = find_checkout(root)
        if top is None:
            raise BadInput(f"{root} is not a git checkout, so it can have no branch. Run `git init` in it.")
        identity = {name: os.environ[name] for name in _IDENTITY if name in os.environ}
        return cls(root, without_filters(Git.checkout(top, top)).using(**identity))

    @property
    def head(self) -> str:
        """Empty before the first commit."""
        return self._ask("rev-parse", "--verify", "--quiet", "HEAD^{commit}")

    @property
    def current_branch(self) -> str:
        return self._ask("symbolic-ref", "--quiet", "HEAD").removeprefix("refs/heads/")

    def ahead_of(self, remote: str, commit: str) -> int:
        """How many commits under `commit` the remote lacks, as far as the last fetch knows."""
        return int(self._ask("rev-list", "--count", f"{commit}^@", "--not", f"--remotes={remote}") or 0)

    def is_on(self, remote: str, branch: str) -> bool:
        """As far as the last fetch knows."""
        return bool(self._ask("rev-parse", "--verify", "--quiet", f"refs/remotes/{remote}/{branch}"))

    def address_among_several(self, remote: str) -> str:
        """Without any token in it. Empty if this is the only remote."""
        if len(self.git.line("remote").split()) == 1:
            return ""
        return re.sub(r"(?<=://)[^/]*@", "", self.git.line("remote", "get-url", "--push", remote))

    def require_gh_and(self, remote: str) -> None:
        if not find_program("gh", self.root):
            raise BadInput("--pr needs GitHub's `gh` on PATH. Install it, or use --branch alone.")
        if not self._ask("config", "--get", f"remote.{remote}.url"):
            raise BadInput(
                f"--pr needs a remote named {remote}. Add it, or set delivery.remote in config.toml."
            )
        if not self.head:
            raise BadInput("--pr needs a commit to compare the build with, and the repository has none.")

    def require_room_for(self, branch: str) -> None:
        is_plain = branch.isprintable() and not branch.startswith("-") and branch not in ("HEAD", "@")
        if not (
            is_plain
            and self._ask("check-ref-format", "--normalize", f"refs/heads/{branch}") == f"refs/heads/{branch}"
        ):
            raise BadInput(f"{branch!r} is not a valid name for a branch.")
        names = self.git.line("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/").splitlines()
        for name in filter(None, [*names, self.current_branch]):
            if f"{name}/".startswith(f"{branch}/") or branch.startswith(f"{name}/"):
                raise BadInput(f"There is already a branch {name}. Give --branch a new name.")
        if not self._ask("var", "GIT_COMMITTER_IDENT"):
            raise BadInput("Git does not know who commits. Set user.name and user.email with `git config`.")

    def commit_on(self, branch: str, mark: str) -> str:
        """The branch's commit whose message has the line `mark`, if any."""
        return self._ask("rev-list", "-1", "--fixed-strings", f"--grep={mark}", f"refs/heads/{branch}", "--")

    def subject_of(self, commit: str) -> str:
        return self.git.line("rev-list", "-1", "--format=%s", commit).partition("\n")[2]

    def as_committed(self, base: Snapshot, head: str) -> Snapshot:
        return base.at_ref(head) if head else base.with_files(dict.fromkeys(base.paths()))

    def commit(self, base: Snapshot, patch: str, branch: str, message: str) -> str:
        """HEAD and the patch alone: nothing of the user's uncommitted work."""
        self.require_room_for(branch)
        head = self.head
        committed = self.as_committed(base, head)
        try:
            patched = committed.with_patch(patch)
        except EditRefused as error:
            raise BadInput(
                "No branch was made: the patch builds on work that is not committed. "
                f"Commit that, and resume the run. {error}"
            ) from error
        with TemporaryDirectory() as scratch:
            git = self.git.using(GIT_INDEX_FILE=f"{scratch}/index")
            git.run("read-tree", "--no-recurse-submodules", head or "--empty")
            entries = "".join(self._entry(git, patched, path) for path in committed.changed(patched))
            git.run("update-index", "-z", "--index-info", stdin=os.fsencode(entries))
            parents = ("-p", head) if head else ()
            commit = git.line("commit-tree", *parents, git.line("write-tree"), stdin=message.encode())
        # With an empty old value, git refuses a branch that has appeared meanwhile.
        self.git.run("update-ref", "-m", "fixsmith build", f"refs/heads/{branch}", commit, "")
        return commit

    def _entry(self, git: Git, patched: Snapshot, path: str) -> str:
        if submodule := patched.submodule_of(path):
            raise BadInput(f"No branch was made: the patch changes {submodule}, which is another repository.")
        name = checkout_prefix(self.root) + path
        mode, blob = patched.layout.source.get(path, ("0", ""))
        data = patched.layout.store.read(blob) if blob else b""
        # With the path, git converts line ends as it would in `git add`.
        return f"{mode} {git.line('hash-object', '-w', '--stdin', f'--path={name}', stdin=data)}\t{name}\0"

    def _ask(self, *arguments: str) -> str:
        try:
            return self.git.line(*arguments)
        except GitFailed:
            return ""
