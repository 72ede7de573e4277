import json
import os
import signal

import pytest
from harness import files_of, fixsmith
from operate_rig import operation_of, panel, run_plan, step
from projects import git, make_project, write

from fixsmith.api.audit import search_audit
from fixsmith.api.operate import operate, parse_plan
from fixsmith.api.running import approve, resume
from fixsmith.api.runs import list_runs
from fixsmith.config.loading import Options
from fixsmith.contracts.errors import BadInput
from fixsmith.flows.operating import Site

APPEND = step("echo two >> notes.txt", "grep -q two notes.txt", "sed -i /two/d notes.txt")


def real(name, **more):
    """A step that notes, outside the project, when it is run and when it is undone."""
    return step(f"echo {name} >> $WORLD/log", undo=f"echo un{name} >> $WORLD/log", grant="real") | more


def log_of(world):
    return (world / "log").read_text().split()


def test_file_changes_come_back_as_a_patch(tmp_path, home):
    root = make_project(
        tmp_path / "p", {"notes.txt": "one\n", "old.txt": "x\n", ".gitignore": ".venv\ndist/\n"}
    )
    before = files_of(root)
    result = run_plan(
        root,
        step("mkdir dist; echo built > dist/a; rm old.txt; ln -s notes.txt link", "test -f dist/a"),
        step("cp dist/a run.sh && chmod +x run.sh", "test -x run.sh"),
        check="test ! -e old.txt && touch left-by-check",
    )
    assert (result.exit_code, result.outputs["outcome"]) == (0, "done")
    assert files_of(root) == before and not list((home / "runs").iterdir())
    (tmp_path / "patch").write_text(result.patch)
    git(root, "apply", tmp_path / "patch")
    assert git(root, "status", "--short").split() == ["D", "old.txt", "??", "link", "??", "run.sh"]
    assert (
        os.access(root / "run.sh", os.X_OK) and (root / "link").is_symlink() and not (root / "dist").exists()
    )


def test_a_link_out_of_the_copy_brings_nothing_into_the_patch(project, tmp_path):
    write(tmp_path, {"project/docs/a.txt": "mine\n", "private/a.txt": "not yours\n"})
    result = run_plan(project, step(f"rm -r docs && ln -s {tmp_path}/private docs"))
    assert "-mine" in result.patch and "not yours" not in result.patch


def test_a_step_without_a_grant_has_no_real_effect_and_no_credentials(project, world, home):
    with open(home / "config.toml", "a") as config:
        config.write('[sandbox]\nenv = ["DOOR_CODE"]\n')
    result = run_plan(project, step(f'test -z "$DOOR_CODE"; touch {world}/x || true'))
    assert result.outputs["outcome"] == "done" and not list(world.iterdir())


def test_a_dry_run_shows_the_models_plan_and_runs_nothing(project):
    broken = {"steps": [step("echo 'open")]}
    with panel(planner=[broken, {"steps": [APPEND]}]) as server:
        result = operate("Add two", dry_run=True, repo=project, options=server.options)
    assert server.speakers() == ["planner"] * 2 and "notes.txt" in server.requests[0].text
    assert (result.exit_code, result.patch, search_audit(kind="command").entries) == (0, "", ())
    assert parse_plan(json.dumps(result.outputs)).steps[0].command == APPEND["command"]


def test_a_plan_is_refused_before_any_of_it_runs(project, world):
    plans = {
        "needs the grant `cloud`": [APPEND, step("true", grant="cloud")],
        "Step 2's undo: Refused": [APPEND, step("true", undo="psql -c 'DELETE FROM t WHERE 1=1'")],
        "tautology": [step("echo 'a OR 1=1' > q"), step("psql < q")],
        "only known once it has started": [step("echo bHM= | base64 -d | sh", grant="real")],
        "no steps": [],
    }
    results = {reason: run_plan(project, *steps) for reason, steps in plans.items()}
    results["No model is named"] = operate("Tidy up", repo=project)
    for reason, result in results.items():
        assert (result.exit_code, result.outputs["outcome"]) == (1, "refused") and reason in result.reasons[0]
    assert len(search_audit(kind="veto").entries) == 6 and not search_audit(kind="command").entries


def test_the_guards_read_a_file_as_it_is_when_it_is_used(project):
    result = run_plan(project, step("echo '1=1 RO a' | rev > q"), step("sqlite3 db < q"))
    assert result.outputs["outcome"] == "rolled_back" and "tautology" in result.reasons[0]
    assert not search_audit("Running sqlite3").entries


def test_a_failed_step_is_healed_from_clean_files_and_keeps_its_check(project):
    remedy = {"cause": "A typo.", "command": "echo two >> notes.txt", "undo": "true"}
    with panel(healer=remedy) as server:
        result = run_plan(
            project, APPEND | {"command": "echo tow >> notes.txt; mkdir d; date > d/x"}, server=server
        )
    assert "Then its check ended with exit status 1" in server.requests[-1].text
    assert result.outputs["outcome"] == "done" and result.patch.endswith(" one\n+two\n")
    assert "d/x" not in result.patch


def test_healing_is_bounded_and_guarded(project):
    with panel(healer={"command": "false", "undo": ""}) as server:
        assert run_plan(project, APPEND, step("false"), server=server).outputs["outcome"] == "rolled_back"
    assert server.speakers().count("healer") == 2
    with panel(healer={"command": "psql -c 'SELECT 1 WHERE a OR 1=1'", "undo": ""}) as server:
        assert "replacement was refused" in run_plan(project, step("false"), server=server).reasons[1]


def test_a_real_step_waits_for_approval_and_gets_only_its_grant(project, world, home, tmp_path, monkeypatch):
    write(tmp_path / "user", {".tool/login": "granted", ".other/login": "not granted"})
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("NOT_GRANTED", "x")
    with open(home / "config.toml", "a") as config:
        config.write('paths = ["~/.tool"]\n')
    command = "echo $DOOR_CODE $NOT_GRANTED $(cat ~/.*/login) | tee $WORLD/log leak.txt; echo new > kept.txt"
    waiting = run_plan(project, step(command, grant="real"))
    assert waiting.exit_code == 5 and command in waiting.reasons[0] and not list(world.iterdir())
    result = approve(waiting.run)
    assert log_of(world) == ["open-sesame-4711", "granted"]
    assert operation_of(result).steps[0].output == "[redacted] granted\n"
    assert "kept.txt" in result.patch and "open-sesame" not in result.model_dump_json()
    assert command in search_audit(kind="approval").entries[0].text


def test_a_refusal_runs_nothing(project, world):
    result = approve(run_plan(project, real("a")).run, refuse=True)
    assert (result.exit_code, result.outputs["outcome"], list(world.iterdir())) == (1, "refused", [])


def test_a_changed_command_is_approved_again_after_the_old_one_is_undone(project, world):
    wrong = real("a", check="grep -q b $WORLD/log")
    with panel(healer={key: real("b")[key] for key in ("command", "undo", "grant")}) as server:
        waiting = approve(run_plan(project, wrong, server=server).run)
        assert "has been changed" in waiting.reasons[0] and log_of(world) == ["a", "una"]
        assert approve(waiting.run).outputs["outcome"] == "done"
    assert log_of(world) == ["a", "una", "b"]


def test_a_final_failure_undoes_the_steps_in_reverse(project, world):
    result = approve(run_plan(project, real("a"), APPEND, real("b"), check="false").run)
    assert (result.exit_code, result.outputs["outcome"], result.patch) == (1, "rolled_back", "")
    assert log_of(world) == ["a", "b", "unb", "una"]


def test_what_cannot_be_undone_is_named(project, world):
    steps = [real("a"), real("b", undo=""), real("c", undo="exit 3"), real("d", command="false")]
    result = approve(run_plan(project, *steps).run)
    assert result.outputs["outcome"] == "partial" and log_of(world) == ["a", "b", "c", "una"]
    assert [each.state for each in operation_of(result).steps] == [
        "undone",
        "not_undone",
        "not_undone",
        "failed",
    ]
    assert result.reasons[-2:] == (
        "Step 3 could not be undone: exit status 3",
        "Step 2 could not be undone: it has no undo.",
    )


def test_a_real_step_may_outlive_the_run_unless_it_times_out(project, world, home):
    with open(home / "config.toml", "a") as config:
        config.write("[operate]\ncommand_seconds = 1.5\n")
    lasting = real("a", command="sleep 60 & echo $! > $WORLD/pid", undo="true")
    result = approve(run_plan(project, lasting, real("b", command="sleep 60")).run)
    os.kill(int((world / "pid").read_text()), signal.SIGKILL)
    assert "timed out" in result.reasons[0] and log_of(world) == ["unb"]


def test_a_step_that_the_budget_cuts_off_is_taken_back(project, monkeypatch):
    def run_out(site, command, start=Site._in_sandbox):
        start(site, command)
        site._run.deadline.cancel()
        return start(site, "sleep 60")

    with monkeypatch.context() as patched:
        patched.setattr(Site, "_in_sandbox", run_out)
        stopped = run_plan(project, APPEND)
    assert stopped.status == "out_of_budget"
    assert resume(stopped.run, options=Options(max_seconds=60)).patch.endswith(" one\n+two\n")


def test_a_sandboxed_step_with_an_unknown_outcome_waits_for_a_person(project, monkeypatch):
    def then_die(site, command, start=Site._in_sandbox):
        start(site, command)
        raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr(Site, "_in_sandbox", then_die)
        stopped = run_plan(project, APPEND)
    assert "outcome of step 1 is unknown" in resume(stopped.run).reasons[0]
    assert approve(stopped.run).patch.endswith(" one\n+two\n")


def test_a_real_command_never_runs_twice_across_kill_9(project, world):
    fatal = real("b", command="echo b >> $WORLD/log; kill -9 $PPID")
    run = run_plan(project, real("a"), fatal, real("c")).run
    assert fixsmith("approve", run).status == -signal.SIGKILL
    waiting = resume(run)
    assert waiting.exit_code == 5 and "outcome of step 2 is unknown" in waiting.reasons[0]
    assert approve(run).outputs["outcome"] == "done" and log_of(world) == ["a", "b", "c"]


def test_stopping_before_every_node_changes_nothing(project, world):
    entered = []

    def stop_once(event):
        if event.kind == "node" and not (entered and entered[-1] == (event.step, "stopped")):
            entered.append((event.step, "stopped"))
            raise KeyboardInterrupt
        if event.kind == "node":
            entered.append((event.step, "ran"))

    with panel() as server:
        result = run_plan(project, real("a"), APPEND, server=server, on_event=stop_once)
        while result.status != "finished":
            result = (approve if result.exit_code == 5 else resume)(result.run, on_event=stop_once)
    assert len(entered) > 24 and len(server.requests) == 5
    assert log_of(world) == ["a"] and result.patch.endswith(" one\n+two\n")


def test_similar_runs_and_their_conflicts_reach_the_planner(project, tmp_path):
    objection = {"reasons": ["Old logs are evidence."], "stance": "object", "confidence": 0.95}
    with panel(security=objection, planner={"summary": "No.", "steps": []}) as server:
        run_plan(project, APPEND, request="Delete the old log files", server=server)
        run_plan(project, APPEND, request="Translate the manual")
        operate("delete old logs", repo=project, options=server.options)
        operate("delete old logs", repo=tmp_path, options=server.options)
    same_project, other_project = (request.text for request in server.requests[-2:])
    assert "Objection: security: Old logs are evidence." in same_project and "Translate" not in same_project
    assert "evidence" not in other_project


def test_the_command_line(project):
    plan = "\ufeff- command: echo two >> notes.txt\r\n  check: true\r\n  undo:\r\n".encode()
    answer = fixsmith("operate", "--plan", "-", "--repo", project, "--apply", "--json", stdin=plan)
    assert (answer.status, answer.json["outcome"], answer.json["run"]) == (0, "done", list_runs()[0].run)
    assert "cannot fail" in answer.json["reasons"][0] and (project / "notes.txt").read_text() == "one\ntwo\n"


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("steps: [{command: ls, undo: x}]", "steps.0.check"),
        ("steps: [", "not valid YAML"),
        ("[" * 5000, "nest"),
        ("- command: a\n  check: b\n  undo: c\n  command: d\n", "line 4: `command` is given twice"),
        ("", "invalid"),
        (json.dumps([step("ls")] * 31), "at most 30"),
        (json.dumps([step("a\0b")]), "NUL"),
    ],
    ids=range(7),
)
def test_a_bad_plan_is_named(text, problem):
    with pytest.raises(BadInput, match=problem):
        parse_plan(text)
