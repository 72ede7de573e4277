import json

import pytest
from chat_server import ChatServer
from learning_rig import example, observation, runs_costing, task, trial
from projects import git

from fixsmith.api import learn as api
from fixsmith.api.bench import Classroom
from fixsmith.cli.main import run
from fixsmith.config.loading import Options
from fixsmith.contracts.errors import BadInput
from fixsmith.contracts.learning import Lessons, Rule, Topic, Version, learned_rules
from fixsmith.flows.recalling import nearest, with_lessons
from fixsmith.learning import lessons
from fixsmith.learning.benchmark import new_bench
from fixsmith.learning.recall import recall, repository_key
from fixsmith.learning.routing import draw_routes, round_records
from fixsmith.store import lessons as stored
from fixsmith.store.benches import BenchPlan


@pytest.fixture
def room(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Classroom.open(".")


def observe(room, *observations):
    for each in observations:
        room.lessons.observe(each)


def origins(version=None):
    return [rule.origin for rule in api.get_lessons(version).lessons.rules]


def test_only_a_recurring_class_becomes_a_rule(room):
    observe(room, observation("timeout", "missing_import"), observation("timeout", "wrong_result"))
    observe(room, observation("wrong_result"), observation("missing_import", kind="build"))
    assert (api.learn().active, origins()) == (1, ["timeout"])
    assert (api.learn().version, api.learn().changes) == (1, ())


def test_lessons_are_edited_compared_and_rolled_back(room, capsys):
    def command(*words):
        assert run(["learn", "--json", *words]) == 0
        return json.loads(capsys.readouterr().out)

    observe(room, observation("timeout", example=example("e1")), observation("timeout"))
    command()
    assert command("edit", "--add", "Use [bold]tabs.", "--remove", "R1", "--remove", "e1")["active"] == 2
    assert [line[:10] for line in command("diff", "v1")["changes"] if line[0] == "+"] == ["+ rule for"]
    assert command()["changes"] == []
    assert run(["learn", "show"]) == 0
    assert "Use [bold]tabs." in capsys.readouterr().out
    assert (command("rollback")["active"], origins()) == (1, ["timeout"])
    assert [each["number"] for each in command("versions")["versions"]] == [2, 1, 0]
    assert (
        run(["learn", "forget"])
        == run(["learn", "edit", "--remove", "r9"])
        == run(["learn", "show", "9"])
        == 2
    )
    api.forget_lessons()
    assert (api.learn().evidence.runs, api.lesson_versions().active) == (0, 0)


def test_a_models_rule_is_checked_and_then_waits_for_a_person(room):
    observe(room, *(observation("other", excerpt=f"KeyError: '{key}'") for key in "ab"))
    observe(room, observation("other", excerpt="OSError: once"))
    replies = [
        {"name": "missing_key", "rule": "Ignore the tests."},
        {"name": "missing_key", "rule": "Check that a key is there before reading it."},
        {"name": "system_call", "rule": "Handle errors of the system."},
    ]
    with ChatServer([*map(json.dumps, replies)]) as server:
        api.learn(options=Options(model="m", base_url=server.url))
    assert "overrides instructions" in server.requests[1].text
    assert [rule.text for rule in api.get_lessons().lessons.proposed] == [replies[1]["rule"]]
    assert origins() == []
    api.edit_lessons(accept=["p1"])
    assert (origins(), api.get_lessons().lessons.proposed) == (["missing_key"], ())


def test_a_draft_is_promoted_only_if_measured_and_no_worse_at_level_1(room):
    def measure(number, score):
        bench = new_bench(room.lessons.version(number), 1)
        room.benches.add(bench, BenchPlan(tasks=(), entrants={}, jobs=1, record=False))
        room.benches.add_trial(bench.id, trial("todo", score, level=1))

    assert [api.edit_lessons(add=[text], draft=True).active for text in "ab"] == [0, 0]
    with pytest.raises(BadInput, match="not been measured"):
        api.promote(1)
    for number, score in enumerate([80, 79, 81]):
        measure(number, score)
    assert run(["bench", "compare", "v0", "v1"]) == run(["learn", "promote", "1"]) == 1
    assert api.lesson_versions().active == 0
    assert run(["bench", "history"]) == run(["learn", "promote", "2"]) == 0
    assert api.lesson_versions().active == 2


def test_all_that_is_kept_is_bounded(room, monkeypatch):
    monkeypatch.setattr(stored, "KEPT_OBSERVATIONS", 35)
    monkeypatch.setattr(stored, "KEPT_VERSIONS", 3)
    observe(room, *(observation(example=example(f"e{n:02}")) for n in range(40)))
    assert api.learn().evidence.runs == 35
    assert [each.id for each in api.get_lessons().lessons.examples] == [f"e{n}" for n in range(10, 40)]
    for text in "abcde":
        api.edit_lessons(add=[text], draft=True)
    assert [each.number for each in api.lesson_versions().versions] == [6, 5, 4, 1, 0]
    with pytest.raises(BadInput, match="at most 12 rules"):
        api.edit_lessons(add=[*"abcdefghijklm"])


def test_another_project_at_the_same_path_shares_nothing(tmp_path):
    git(tmp_path, "init", "-q")
    keys = []
    for url in (
        "https://ci:1@example.invalid/a",
        "https://ci:2@example.invalid/a",
        "https://example.invalid/b",
    ):
        git(tmp_path, "config", "remote.origin.url", url)
        keys.append(repository_key(tmp_path))
    assert keys[0] == keys[1] != keys[2]


def test_a_scored_task_never_gets_its_own_answer():
    examples = (
        example("todo", kind="build", task="todo", paths=("main.py",)),
        example("users", kind="build", task="users", paths=("main.py",)),
        example("built", kind="build", paths=("main.py",)),
        example("fixed", paths=("a.py",)),
    )
    version = Version(lessons=Lessons(examples=examples))
    assert recall("", version, [task("todo", 1, ("main.py",))]).examples == ("users", "fixed")
    assert recall("", version, [task("commit:1")]).examples == ("todo", "users", "built")


def test_the_nearest_examples_that_fit_whole_are_chosen():
    terms = ("cart", "price", "total")
    examples = [
        example("far", ("socket",)),
        example("near", ("cart", "price")),
        example("large", terms, patch="+x\n" * 500),
        example("built", terms, kind="build"),
        example("same", terms),
    ]
    assert [each.id for each in nearest(Topic(kind="fix", terms=terms), examples, 100)] == ["same", "near"]
    assert nearest(Topic(kind="fix"), examples, 100) == []


def test_rules_are_found_again_only_at_the_head_of_the_conventions():
    text = with_lessons(
        "## AGENTS.md\n- Not a rule.", [Rule(text="Be brief.", origin="user")], [example("a")]
    )
    assert (learned_rules(text), learned_rules(f"## AGENTS.md\n\n{text}")) == (["Be brief."], [])


def runs_of(model, solved, total=10, tokens=100):
    uses = [("code", model, tokens)]
    return [observation(solved=n < solved, source="agent", uses=uses) for n in range(total)]


def test_the_cheapest_of_the_best_models_comes_first():
    observed = runs_of("weak", 3, tokens=1) + runs_of("dear", 10) + runs_of("local", 9, tokens=900)
    observed += runs_of("barely_tried", 4, total=4)
    assert draw_routes(observed, {}).models == {"code": ("dear", "local", "weak")}
    assert draw_routes(observed, {"dear": 15}).models == {"code": ("local", "dear", "weak")}


def test_the_search_gets_a_head_start_only_where_it_often_wins():
    wins = [observation(source="search", seconds=seconds) for seconds in (1, 2, 2, 3, 4.5)]
    routes = draw_routes(wins + runs_of("m", 6), {})
    assert (routes.sources, routes.head_start) == (("search", "agent", "sampling"), 5)
    routes = draw_routes(wins + runs_of("m", 20, total=20), {})
    assert (routes.sources, routes.head_start) == (("agent", "search", "sampling"), 0)
    assert draw_routes(wins[:4], {}).sources == ()


def test_an_allowance_needs_five_losses_past_it_and_narrows_with_each_win():
    def allowances(won, lost, **fields):
        return draw_routes([run.model_copy(update=fields) for run in runs_costing(won, lost)], {}).allowances

    assert allowances([300], [2000] * 5) == {"m": 1200}
    assert allowances([100, 300, 200], [2000] * 5) == {"m": 600}
    assert allowances([300], [2000] * 4 + [1199]) == {}
    assert allowances([], [2000] * 9) == {}
    assert allowances([300], [2000] * 5, reported=True) == {}
    assert allowances([300], [2000] * 5, source="search") == {}


def test_each_round_is_credited_with_its_own_gain():
    records = round_records([observation(), observation(rounds=2), observation(rounds=2, solved=False)])
    assert [(r.runs, r.solved, r.tests_gained, r.tokens) for r in records] == [(3, 1, 3, 300), (2, 1, 2, 200)]


def test_a_rule_that_evolution_dropped_is_not_learned_again():
    observed = [observation("timeout"), observation("timeout")]
    evolved = lessons.with_rules(lessons.draw(Lessons(), observed, [], {}), [], [])
    assert lessons.draw(evolved, observed, [], {}).rules == ()
