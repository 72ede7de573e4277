"""Branches, pull requests and deploys, with real git, a bare remote and a stand-in for gh."""

import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from build_rig import DOUBLING, Cast, deploy_settings
from harness import files_of
from model_rig import MemoryJournal
from projects import git, make_project, write

from fixsmith.api.running import approve, resume
from fixsmith.config.loading import read_user_settings
from fixsmith.contracts.control import Deadline
from fixsmith.contracts.errors import BadInput
from fixsmith.contracts.run import Outcome
from fixsmith.contracts.usage import Usage
from fixsmith.flows.building.branches import Repository
from fixsmith.flows.node import RunContext, Waiting
from fixsmith.flows.nodes import commit_branch, deploy
from fixsmith.sandbox.snapshot import Snapshot


@pytest.fixture
def root(tmp_path, monkeypatch):
    for who in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{who}_NAME", "test")
        monkeypatch.setenv(f"GIT_{who}_EMAIL", "test@example.invalid")
    return make_project(tmp_path / "project", {"a.txt": "one\n", "b.txt": "two\n"})


def context(root, home):
    live = {"open_bench": None, "router": None, "test": None, "redact": str, "emit": lambda _: None}
    base, settings = Snapshot.take(root, home), read_user_settings(home)
    return RunContext(
        run="r1",
        home=home,
        settings=settings,
        base=base,
        deadline=Deadline(60),
        journal=MemoryJournal(),
        **live,
    )


def proven(run, texts):
    return Outcome(verdict="proven", summary="Add it", patch=run.base.diff(run.base.with_texts(texts)))


def users_state(root):
    """All but git's objects, and the references other than the current one."""
    kept = ("index", "HEAD", "main")
    return {
        path: data for path, data in files_of(root).items() if ".git" not in path.parts or path.name in kept
    }


def test_a_pull_request_waits_for_approval_and_survives_a_failed_login(root, tmp_path, monkeypatch):
    remote, calls, login = tmp_path / "remote.git", tmp_path / "calls", tmp_path / "login"
    git(tmp_path, "init", "-q", "--bare", remote)
    git(root, "remote", "add", "origin", remote)
    git(root, "push", "-q", "origin", "main")
    git(root, "remote", "add", "upstream", tmp_path / "upstream.git")
    git(root, "commit", "-q", "--allow-empty", "-m", "Not pushed")
    script = f"""
        #!/bin/sh
        [ -e {login} ] || {{ echo "Run gh auth login" >&2; exit 4; }}
        for word; do echo "$word"; case $word in --body-file=*) cat "${{word#*=}}" ;; esac; done >> {calls}
        echo https://example.invalid/pull/7
    """
    write(tmp_path, {"bin/gh": script})
    (tmp_path / "bin/gh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    write(root, {"a.txt": "staged\n"})
    git(root, "add", "a.txt")
    write(root, {"b.txt": "edited\n", "mine.txt": "untracked\n"})
    before = users_state(root)
    title = "Add $(touch hacked) 'double'"
    with Cast(**DOUBLING | {"coder": DOUBLING["coder"].replace("Add double", title)}) as cast:
        waiting = cast.build(root, pull_request=True)
    branch = f"fixsmith/{waiting.run}"
    assert waiting.status == "waiting_for_approval" and "gh pr create" in waiting.reasons[0], waiting.reasons
    assert branch not in git(remote, "branch") and "1 of your own commits" in waiting.reasons[0]
    assert "a.txt, b.txt, mine.txt" in waiting.outputs["warnings"][-1]

    failed = approve(waiting.run)
    assert (failed.exit_code, failed.verdict) == (4, "proven") and "gh auth login" in failed.reasons[0]
    login.touch()
    done = resume(waiting.run)
    assert (done.exit_code, done.outputs["delivery"]["pull_request"]) == (0, "https://example.invalid/pull/7")
    said = calls.read_text()
    assert said.startswith(f"pr\ncreate\n--head={branch}\n--title={title}\n--base=main\n--repo={remote}\n")
    assert said.count("create") == 1 and "A model (scripted) wrote" in said
    changed = git(remote, "diff", "--name-only", "main", branch).split()
    assert changed == [file["path"] for file in done.outputs["generated"]["files"]]
    assert users_state(root) == before


def test_a_branch_is_made_once_with_gits_line_ends_from_a_subfolder(root, home):
    git(root, "config", "core.autocrlf", "true")
    write(root, {"part/c.txt": b"one\r\n"})
    git(root, "add", "-A")
    git(root, "commit", "-qm", "More")
    run = context(root / "part", home)
    given = commit_branch.Inputs(outcome=proven(run, {"c.txt": "one\ntwo\n"}), branch="new")
    first, again = (commit_branch.commit_branch(run, given) for _ in range(2))
    assert first == again and first.warnings == ()
    assert git(root, "show", "new:part/c.txt") == "one\ntwo\n"
    assert git(root, "rev-parse", "new^") == git(root, "rev-parse", "main")


def test_a_first_commit_leaves_the_unborn_branch_unborn(root, tmp_path, home):
    git(tmp_path, "init", "-q", "-b", "main", "empty")
    run = context(tmp_path / "empty", home)
    commit_branch.commit_branch(run, commit_branch.Inputs(outcome=proven(run, {"a.py": "x\n"}), branch="new"))
    assert git(tmp_path / "empty", "branch").split() == ["new"]
    with pytest.raises(BadInput, match="already a branch main"):
        Repository.open(tmp_path / "empty").require_room_for("main")


def test_uncommitted_work_is_never_committed(root, home):
    write(root, {"a.txt": "mine\n"})
    run = context(root, home)
    given = commit_branch.Inputs(outcome=proven(run, {"a.txt": "mine\nmore\n"}), branch="new")
    with pytest.raises(BadInput, match="not committed"):
        commit_branch.commit_branch(run, given)
    assert "new" not in git(root, "branch")


@pytest.mark.parametrize("branch", ["main", "main/x", "-x", "a b", "a..b", "HEAD", "a//b", "a\0"])
def test_a_bad_branch_is_refused_before_any_question(root, branch):
    with Cast() as cast, pytest.raises(BadInput, match="branch"):
        cast.build(root, branch=branch)
    assert not cast.requests


def deployed(root, home, answer="yes", **fields):
    """Also enters the node a second time, as after a kill."""
    log = root.parent / "log"
    usual = {"command": f"cat new.txt >> {log}", "health": "true", "rollback": f"echo back >> {log}"}
    write(home, {"config.toml": deploy_settings(root, **usual | fields)})
    run = context(root, home)
    given = deploy.Inputs(outcome=proven(run, {"new.txt": "live\n"}))
    try:
        deploy.deploy(run, given)
    except Waiting as waiting:
        assert not log.exists() and (usual | fields)["rollback"] in waiting.stop.reason
        run.journal.record(waiting.stop.approval, answer, Usage())
    result = deploy.deploy(run, given)
    assert deploy.deploy(run, given) == result
    return result.delivery.deployment, result.outcome.blocked, log.read_text().split() if log.exists() else []


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, ("healthy", False, ["live"])),
        ({"answer": "no"}, ("refused", False, [])),
        ({"command": "exit 3"}, ("rolled_back", True, ["back"])),
        ({"health": "test -e missing", "health_seconds": 0.3}, ("rolled_back", True, ["live", "back"])),
        ({"command": "false", "rollback": "false"}, ("failed", True, [])),
        ({"rollback": "sqlite3 a.db 'DELETE FROM t WHERE a = 2 OR 1=1'"}, ("refused", True, [])),
    ],
)
def test_a_deploy_runs_once_and_rolls_back_on_failure(root, home, fields, expected):
    assert deployed(root, home, **fields) == expected


def test_a_server_that_answers_with_an_error_is_not_healthy(root, home):
    server = HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler)  # It answers each request with 501.
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    result = deployed(root, home, health=f"http://127.0.0.1:{server.server_port}/", health_seconds=0.3)
    server.shutdown()
    server.server_close()
    assert result == ("rolled_back", True, ["live", "back"])


def test_only_a_proven_build_of_the_configured_project_is_deployed(root, home, tmp_path):
    commands = {"command": "true", "health": "true", "rollback": "true"}
    write(home, {"config.toml": deploy_settings(tmp_path / "another", **commands)})
    run = context(root, home)
    assert deploy.deploy(run, deploy.Inputs(outcome=proven(run, {"a.txt": "x"}))).delivery.deployment == ""
    write(home, {"config.toml": deploy_settings(root, **commands)})
    with pytest.raises(BadInput, match="proven and not blocked"):
        deploy.deploy(context(root, home), deploy.Inputs(outcome=Outcome(verdict="unproven")))
