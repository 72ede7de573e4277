import pytest
from chat_server import call, error
from harness import files_of, fixsmith
from model_rig import NO_TOOLS
from projects import make_project
from report_rig import NOTES, OLD_LINE, REPORT, SLUGS, Cast, typed

from fixsmith.api.diagnose import diagnose
from fixsmith.api.running import resume
from fixsmith.contracts.errors import BadInput

READ = call("read_file", path="blog/slugs.py", start=5)
SEARCH = call("search", pattern=r"excerpt\(")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return make_project(tmp_path_factory.mktemp("project"), SLUGS | {".env": "TOKEN=hunter2-is-secret"})


def run(project, report=REPORT, **scripts):
    with Cast(**scripts) as cast:
        return diagnose(report, repo=project, options=cast.options()), cast


def offered(request):
    return sorted(tool["function"]["name"] for tool in request.body.get("tools", ()))


def test_the_command_gives_the_diagnosis_and_changes_nothing(project):
    before = files_of(project)
    with Cast() as cast:
        arguments = ("--repo", project, "--model", "scripted", "--base-url", cast.url)
        answer = fixsmith("diagnose", f"{REPORT} hunter2-is-secret", *arguments, "--json")
    result = answer.json
    assert (answer.status, result["root_cause"], result["tool_calls"]) == (0, "Punctuation stays.", 0)
    assert result["affected_files"][0]["path"] == result["proposed_changes"][0]["path"] == "blog/slugs.py"
    assert result["assessment"]["risk"] == "low"
    explorer, formatter = cast.requests
    assert "Map of the project" in explorer.text and "blog/slugs.py:1-2 slug" in explorer.text
    assert f"2|     {OLD_LINE}" in explorer.text and "hunter2" not in explorer.text
    assert "splits on spaces" in formatter.text and not offered(formatter)
    assert "blog/slugs.py:1-2" in fixsmith("show", result["run"]).out
    assert files_of(project) == before


def test_with_no_model_there_are_places_and_no_diagnosis(project):
    result = diagnose(REPORT, repo=project)
    assert (result.exit_code, result.outputs["root_cause"], result.outputs["affected_files"]) == (0, None, [])
    assert result.outputs["places"]["functions"][0]["name"] == "slug"
    assert "there is no diagnosis" in result.reasons[0]


def test_an_empty_report_is_refused(project):
    with pytest.raises(BadInput, match="empty"):
        diagnose(" \n", repo=project)


def test_the_tools_narrow_in_three_phases_whatever_the_model_wants(project):
    looking = [SEARCH, call("find_symbol", name="excerpt"), call("list_files", path="blog"), READ]
    result, cast = run(project, explorer=[looking, [SEARCH, READ], [READ] * 5, NOTES])
    explore, deep_dive, deeper, write = cast.of("explorer")
    assert offered(explore) == ["find_symbol", "list_files", "read_file", "search"]
    assert (offered(deep_dive), offered(deeper), offered(write)) == (["read_file"], ["read_file"], [])
    for found in (
        "5:def excerpt(text)",
        "blog/slugs.py:5-6 excerpt",
        "blog/__init__.py",
        "6|     return text",
    ):
        assert found in deep_dive.text and found in write.text
    assert "no such tool. Use one of: read_file." in deeper.text
    assert (result.outputs["tool_calls"], result.outputs["root_cause"]) == (8, "Punctuation stays.")


def test_a_model_without_tools_is_handed_the_evidence(project):
    result, cast = run(project, pages=NO_TOOLS)
    [request] = cast.of("explorer")
    assert OLD_LINE in request.text and not offered(request) and "use the tools" not in request.text
    assert result.outputs["root_cause"] and not cast.of("formatter")


def test_a_model_that_only_reasons_at_first_gets_more_room(project):
    result, cast = run(project, explorer=["<think>Let me see", NOTES])
    first, second = (request.body["max_tokens"] for request in cast.of("explorer"))
    assert first < second and result.outputs["root_cause"]


def test_an_invention_goes_back_to_whoever_made_it(project):
    explorer = [NOTES.replace("slugs.py:1-2", "views.py:1-2"), NOTES]
    result, cast = run(project, explorer=explorer, formatter=[typed(quote="return title"), typed()])
    assert "There is no file blog/views.py" in cast.of("explorer")[1].text
    assert "does not hold the quotation `return title`" in cast.of("formatter")[1].text
    assert result.outputs["affected_files"][0]["quote"] == OLD_LINE


@pytest.mark.parametrize("formatter", ["Bananas.", error(401, "Expired")])
def test_sound_notes_outlast_a_failing_formatter(project, formatter):
    result, _ = run(project, formatter=[formatter])
    assert (result.exit_code, "splits on spaces" in result.outputs["root_cause"]) == (0, True)


def test_inventions_alone_give_no_diagnosis(project):
    invented = typed(path="blog/ghost.py")
    result, _ = run(project, explorer=[invented], formatter=[invented])
    assert (result.exit_code, result.outputs["diagnosis"], result.outputs["affected_files"]) == (4, None, [])
    assert "blog/ghost.py" in result.reasons[0] and result.outputs["places"]["files"]


def test_giving_up_is_an_answer(project):
    result, cast = run(project, explorer=["GIVE UP: the report is about another project"])
    assert (result.exit_code, result.outputs["root_cause"], len(cast.requests)) == (3, None, 1)
    assert "another project" in result.reasons[0]


def test_a_resumed_diagnosis_pays_only_for_what_is_left(project):
    with Cast(explorer=[READ, error(401, "Expired"), NOTES]) as cast:
        stopped = diagnose(REPORT, repo=project, options=cast.options())
        result = resume(stopped.run)
    assert (stopped.exit_code, result.exit_code, result.outputs["tool_calls"]) == (4, 0, 1)
    assert len(cast.of("explorer")) == 3
