"""Ordinary runs feed the lessons, and get them."""

import pytest
from chat_server import ChatServer, call
from learning_rig import observation, runs_costing
from model_rig import NO_TOOLS, SHOP
from projects import make_project

from fixsmith.api.bench import Classroom
from fixsmith.api.fix import fix
from fixsmith.api.learn import edit_lessons, learn
from fixsmith.api.running import resume
from fixsmith.config.loading import Options
from fixsmith.store.lessons import LessonStore, versions

SLUGS = {
    "slugs.py": "def slug(title):\n    raise NotImplementedError\n\n\ndef mark():\n    return 1\n",
    "test_slugs.py": "from slugs import slug\ndef test_words(): assert slug('Big  Tea') == 'big-tea'",
    "test_mark.py": "from slugs import mark\ndef test_mark(): assert mark() == 1",
}
BODY = 'return "-".join(title.lower().split())'
EDIT = call("edit_file", path="slugs.py", old="raise NotImplementedError", new=BODY)
GIVE_UP = call("give_up", reason="no")
FINISH = call("finish", summary="Join the words")


@pytest.fixture
def project(tmp_path):
    return make_project(tmp_path / "project", SLUGS)


def run(project, script, **server):
    events = []
    with ChatServer(script, **server) as server:
        result = fix(repo=project, options=Options(model="m", base_url=server.url), on_event=events.append)
    return result, server.requests, [event.text for event in events if event.kind == "warning"]


def test_a_run_is_recorded_and_its_lessons_reach_only_its_own_repository(project, tmp_path):
    harm = call("edit_file", path="slugs.py", old="return 1", new="return {}['colour']")
    first, requests, _ = run(project, [[EDIT, harm, FINISH], [EDIT, FINISH]])
    [seen] = Classroom.open(project).lessons.observed()
    assert (first.verdict, seen.solved, [end.fixed for end in seen.rounds]) == ("proven", True, [1, 1])
    assert 0 < seen.rounds[0].tokens < seen.rounds[1].tokens == first.usage.tokens
    assert [(use.stage, use.model) for use in seen.uses] == [("code", "m"), ("repair", "m")]
    assert [failure.excerpt for failure in seen.failures] == ["KeyError: 'colour'"]

    learn(repo=project)
    edit_lessons(add=["Keep functions short."], repo=project)
    _, requests, _ = run(project, [GIVE_UP])
    assert "- Keep functions short." in requests[0].text
    assert f"+    {BODY}" in requests[0].text

    _, requests, _ = run(make_project(tmp_path / "other", SLUGS), [GIVE_UP])
    assert "Keep functions short." not in requests[0].text
    assert BODY not in requests[0].text


def test_a_small_model_gets_the_rules_in_each_kind_of_request(project):
    edit_lessons(add=["Keep functions short."], repo=project)
    _, requests, _ = run(
        project, lambda ask: "GIVE UP: no" if "# Your answer" in ask.text else "", pages=NO_TOOLS
    )
    assert "# Your answer" in requests[-1].text
    assert len(requests) > 1
    assert {request.text.count("Keep functions short.") for request in requests} == {1}


def test_a_search_with_a_head_start_spares_the_model(tmp_path):
    project = make_project(tmp_path, SHOP)
    for _ in range(5):
        Classroom.open(project).lessons.observe(observation(source="search", seconds=20))
    learn(repo=project)
    result, requests, _ = run(project, [call("list_files")])
    assert (result.verdict, result.source, requests) == ("proven", "search", [])


def test_a_run_pauses_where_its_model_has_never_won_and_goes_on_when_resumed(project):
    for each in runs_costing(won=[1], lost=[9] * 5):
        Classroom.open(project).lessons.observe(each)
    assert "+ allowance for m: 4 tokens to fix failing tests" in learn(repo=project).changes
    with ChatServer([call("list_files"), [EDIT, FINISH]] * 2) as server:
        paused = fix(repo=project, options=Options(model="m", base_url=server.url))
        assert (paused.status, len(server.requests)) == ("out_of_budget", 1)
        assert "never found a fix after 4 tokens" in paused.reasons[0]
        assert resume(paused.run).verdict == "proven"
        named = fix(repo=project, options=Options(model="m", base_url=server.url, max_tokens=100_000))
        assert named.verdict == "proven"
    assert "- allowance for m: 4 tokens to fix failing tests" in learn(repo=project).changes


def test_damaged_lessons_fail_no_run(project, monkeypatch):
    edit_lessons(add=["Keep functions short."], repo=project)
    with Classroom.open(project).lessons.engine.begin() as connection:
        connection.execute(versions.update().values(data={"lessons": 7}))
    result, _, warnings = run(project, [GIVE_UP])
    assert (result.status, warnings[0].partition(":")[0]) == ("finished", "Going on without lessons")

    Classroom.open(project).lessons.forget()
    monkeypatch.setattr(LessonStore, "observe", None)
    result, _, warnings = run(project, [GIVE_UP])
    assert (result.status, "not recorded" in warnings[0]) == ("finished", True)
