"""The benchmark on the real flows, with scripted replies."""

import pytest
from build_rig import Cast, design, fenced, files
from chat_server import ChatServer, call, error
from harness import files_of, fixsmith
from learning_rig import environment_with, observation
from projects import git, make_project, write

from fixsmith.api import bench as api
from fixsmith.api.evolve import evolve
from fixsmith.api.learn import edit_lessons, get_lessons, learn
from fixsmith.config.loading import Options
from fixsmith.config.settings import UserSettings
from fixsmith.contracts.errors import EnvironmentFailure
from fixsmith.learning.benchmark import Selection
from fixsmith.learning.catalogue import read_catalogue
from fixsmith.learning.marking import mark, open_task

BUG = '''
module = "slugs.py"
source = "def slug(title):\\n    raise NotImplementedError\\n"
tests = "from slugs import slug\\ndef test_words(): assert slug('big tea') == 'big-tea'"
withheld = """
import pytest
from slugs import slug
@pytest.mark.parametrize("title", ["a b", "A  b"])
def test_unseen(title): assert slug(title) == "a-b"
"""
fix = { old = "raise NotImplementedError", new = "return '-'.join(title.lower().split())" }
'''
BODIES = {"good": "return '-'.join(title.lower().split())", "hasty": "return title.replace(' ', '-')"}
GIVE_UP = call("give_up", reason="no")
SLUGS = Selection(only=("slugs",))


def repairer(request):
    edit = call(
        "edit_file", path="slugs.py", old="raise NotImplementedError", new=BODIES[request.body["model"]]
    )
    return [edit, call("finish", summary="Join the words")]


@pytest.fixture(scope="module")
def web(tmp_path_factory):
    return environment_with(tmp_path_factory.mktemp("web"), "pytest", "fastapi", "httpx2")


@pytest.fixture
def repo(tmp_path, home, monkeypatch):
    project = make_project(tmp_path / "project", {"README.md": "A project."})
    write(home, {"config.toml": f"learning.environment = '{project}/.venv'", "tasks/slugs.toml": BUG})
    monkeypatch.chdir(project)
    return project


def test_hidden_tests_set_the_score_and_decide_what_becomes_an_example(repo):
    with ChatServer(repairer) as one, ChatServer(repairer) as two:
        models = ["--model", "good", "--base-url", one.url, "--model", "hasty", "--base-url", two.url]
        answer = fixsmith("bench", "--only", "Slugs", "--json", *models)
    good, hasty = answer.json["results"]
    assert (answer.status, good["verdict"], hasty["verdict"]) == (0, "proven", "proven")
    assert [(each["tests_passed"], each["tests_total"]) for each in (good, hasty)] == [(2, 2), (1, 2)]
    assert (good["score"], hasty["failure_classes"]) == (100, ["wrong_result"])
    assert not any("test_unseen" in request.text for request in one.requests)
    assert [each.model_dump(mode="json")["summary"] for each in api.bench_history()] == [
        answer.json["summary"]
    ]

    assert [line[:9] for line in learn().changes] == ["+ example"]
    with ChatServer([GIVE_UP]) as server:
        options = Options(model="good", base_url=server.url)
        report = api.bench(SLUGS, options=options, record=False)
    assert "title.lower()" not in server.requests[0].text
    assert (report.version, report.comparison.warnings) == (1, ("slugs fell by 90.0 points with good.",))
    assert learn().evidence.runs == 2


def test_a_benchmark_stops_unscored_at_a_dead_server_and_resumes(repo):
    refuse = True

    def script(request):
        return error(401, "No") if refuse and request.body["model"] == "hasty" else GIVE_UP

    with ChatServer(script) as server:
        with pytest.raises(EnvironmentFailure, match="slugs could not run"):
            api.bench(SLUGS, models=["good", "hasty"], base_urls=[server.url])
        [stopped] = api.bench_history()
        assert ([each.model for each in stopped.results], stopped.planned) == (["good"], 2)
        refuse = False
        report = api.resume_bench(stopped.id[:4])
    assert (report.results[0], len(report.results)) == (stopped.results[0], 2)


def test_tasks_are_drawn_from_a_repositorys_fixes_and_faults(repo, home):
    tests = "from shop import total\ndef test_free(): assert total([3], 0) == 3\ndef test_known(): assert 0\n"
    write(repo, {"shop.py": "def total(prices, cut):\n    return sum(prices) + cut\n", "test_shop.py": tests})
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", "Add the shop")
    tests += "def test_cut(): assert total([30, 40], 15) == 55\n"
    write(repo, {"shop.py": "def total(prices, cut):\n    return sum(prices) - cut\n", "test_shop.py": tests})
    git(repo, "commit", "-qam", "Fix the sign")
    before, settings = files_of(repo), UserSettings()

    report = api.bench(Selection(suites=("history",), limit=1))
    assert [(each.task[:7], each.solved, each.tests_total) for each in report.results] == [
        ("commit:", True, 1)
    ]
    [task] = api.Classroom.open(repo).tasks(Selection(suites=("mutations",), limit=1), (), settings)
    base = open_task(task, home)
    assert (
        base.with_patch(task.reference).text("shop.py")
        == (repo / "shop.py").read_text()
        != base.text("shop.py")
    )
    cheat = base.with_texts({"test_shop.py": tests.replace("assert", "0 and"), "note.py": "x = 1\n"})
    assert mark(task, base.diff(cheat), home, settings).passed == 0
    assert files_of(repo) == before


def test_a_build_is_marked_by_its_five_files_alone(repo, home, web):
    settings = UserSettings(learning={"environment": web})
    [task] = api.Classroom.open(repo).tasks(Selection(only=("todo",)), (), settings)
    empty = open_task(task, home)
    whole = empty.with_patch(task.reference)
    flawed = {
        "main.py": whole.text("main.py").replace('"/todos/{id}", status_code=204', '"/gone"')
        + "\ndef unused():\n    from schemas import Missing\n",
        "pyproject.toml": "[project",
        "conftest.py": "collect_ignore_glob = ['*']\n",
        "test_own.py": "def test_own(): pass\n",
    }
    marks = mark(task, empty.diff(whole.with_texts(flawed)), home, settings)
    assert marks[:5] == (4, 4, False, 5, 6)
    assert mark(task, "", home, settings)[:5] == (0, 0, False, 0, 6)


def test_evolution_promotes_a_rule_that_helps_on_the_real_flows(repo, home):
    pytest.importorskip("gepa", reason="gepa has no release for this Python")
    write(home, {"tasks/more_slugs.toml": BUG})
    api.Classroom.open(repo).lessons.observe(observation("timeout", solved=False))

    def script(request):
        if not request.body.get("tools"):
            return "I cannot build anything."
        return repairer(request) if "every recursion ends" in request.text else GIVE_UP

    with ChatServer(script) as server:
        options = Options(model="good", base_url=server.url)
        evolved = evolve(Selection(only=("slugs,more_slugs",)), options=options, budget=10)
    assert (evolved.promoted, evolved.runs, evolved.on_level_1.by_level["1"].pairs) == (True, 10, 3)
    assert [rule.origin for rule in get_lessons().lessons.rules] == ["timeout"]
    assert learn().evidence.runs == 1


def test_a_scenario_goes_through_the_build_flow(repo, home, web):
    write(home, {"config.toml": f"learning.environment = '{web}'"})
    edit_lessons(add=["Keep functions short."])
    solution = read_catalogue(home)["todo"].solution
    code = {path: text for path, text in solution.items() if path.endswith(".py")}
    roles = {
        "discovery": {"summary": "Todos", "criteria": ["The list starts empty"]},
        "architect": design("python", {path: ["app"] if path == "main.py" else [] for path in code}),
        "tester": fenced("""
            from fastapi.testclient import TestClient
            from main import app

            def test_ac1_starts_empty():
                assert TestClient(app).get("/todos").json() == []
        """),
        "coder": files(solution),
    }
    with Cast(**roles) as cast:
        [trial] = api.bench(Selection(only=("todo",)), models=["m"], base_urls=[cast.url]).results
    assert (trial.files_parsed, trial.syntax, trial.tests_passed, trial.repair_rounds) == (5, 4, 6, 0)
    assert (trial.verdict, trial.failure_classes) == ("proven", ())
    assert "Keep functions short." in cast.prompts["coder"][0]
    stages = [record.stage for record in learn().evidence.models]
    assert stages == ["code", "requirements", "review", "specification"]
    assert {*get_lessons().lessons.examples[0].paths} == {*solution}
