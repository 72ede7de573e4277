"""Each page's main action, in a real browser."""

import json
import re

import pytest
from browsing import browsing, connected, visit
from chat_server import ChatServer, call
from playwright.sync_api import expect
from projects import make_project, write
from servers import serving

from fixsmith.api.learn import edit_lessons, get_lessons

MARKUP = '<img src=x onerror="alert(1)"><b>bold</b>'
PROJECT = {
    "shop.py": "def total(price, count):\n    return price + count\n",
    "test_shop.py": "from shop import total\ndef test_total(): assert total(3, 4) == 12\n",
}
DEBATED = """
    name: debated
    inputs: {plan: {type: string, default: Remove the cache}}
    steps:
      debate:
        uses: debate
        with: {request: Tidy up, plan: "{{ plan }}"}
        next: {agreed: end, rejected: end}
"""
PLUG_IN = {
    "greeting-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: greeting\nVersion: 1\n",
    "greeting-1.dist-info/entry_points.txt": "[fixsmith.nodes]\ngreet = greeting:greet\n",
    "greeting.py": """
        from typing import Literal
        from pydantic import Field
        from fixsmith.flows.node import Configured, Outputs, RunContext

        class Inputs(Configured):
            times: int = Field(description="How often to say it.")
            word: Literal["hello", "bye"] = "hello"
            loud: bool = False

        class Greeted(Outputs):
            greeting: str

        def greet(run: RunContext, given: Inputs) -> Greeted:
            "Says a word."
            word = given.word.upper() if given.loud else given.word
            return Greeted(greeting=" ".join([word] * given.times))
    """,
}


def reply(request):
    if "stance" in request.text and "Wipe the disk" in request.text:
        return json.dumps({"stance": "object", "confidence": 0.95, "reasons": ["It destroys data."]})
    if request.body.get("tools"):
        return [
            call("edit_file", path="shop.py", old="price + count", new="price * count"),
            call("finish", summary="Multiply"),
        ]
    if "stance" in request.text:
        return json.dumps({"stance": "approve", "confidence": 0.9, "reasons": [MARKUP]})
    return json.dumps({"findings": [], "summary": "Fine."})


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    project = make_project(
        tmp_path_factory.mktemp("site") / "shop", PROJECT | {".fixsmith/flows/debated.yaml": DEBATED}
    )
    home, packages = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("packages")
    write(packages, PLUG_IN)
    more = {"config": "[serve]\nbody_mb = 1\n", "env": {"PYTHONPATH": str(packages)}}
    with ChatServer(reply) as model:
        flags = "--repo", project, "--model", "scripted", "--base-url", model.url
        with serving(home, *flags, **more) as served, browsing(served) as page:
            served.project = project
            yield served, page


@pytest.fixture
def served(site):
    return site[0]


@pytest.fixture
def page(site):
    yield site[1]
    assert site[1].faults == []
    assert site[1].locator("main img, main b").count() == 0


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def pick(page, label, option):
    page.get_by_label(label, exact=True).first.click()
    page.get_by_role("option", name=option, exact=True).click()


def add_step(page, node):
    press(page, "Add a step")
    page.get_by_label("Search the nodes").fill(node)
    page.get_by_label("Search the nodes").press("Enter")


def upload(page, files):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Upload files").press("Enter")
    chooser.value.set_files(
        [{"name": name, "mimeType": "text/plain", "buffer": files[name]} for name in files]
    )


def test_a_pasted_report_becomes_an_applied_patch(served, page):
    visit(page, "/")
    page.get_by_label("A report, a crash log or an export").fill(
        f"test_total fails: total() is wrong {MARKUP}"
    )
    press(page, "Triage")
    expect(page.get_by_text("shop.py:1 total")).to_be_visible()
    page.get_by_role("button", name="Fix", exact=True).dblclick()
    expect(page.locator(".added")).to_have_text("+    return price * count")
    expect(page.get_by_role("row", name="test_shop.py::test_total failed passes")).to_be_visible()
    expect(page.locator(".graph .node.done", has_text="prove")).to_be_visible()
    press(page, "Copy the draft")
    expect(page.get_by_text("on your clipboard")).to_be_visible()
    assert "price * count" in page.evaluate("navigator.clipboard.readText()")
    with page.expect_download() as download:
        press(page, "Download the patch")
    assert "+    return price * count" in download.value.path().read_text()
    press(page, "Apply")
    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    assert "price * count" in (served.project / "shop.py").read_text()
    press(page, "Undo")
    expect(page.get_by_role("button", name="Apply")).to_be_visible()
    press(page, "Read")
    transcript = page.get_by_role("region", name="Transcript")
    transcript.locator("summary").first.click()
    expect(transcript.locator("pre")).to_contain_text("total() is wrong")
    assert len(served.http.get("/api/runs?flow=fix").json()["runs"]) == 1
    press(page, "Deferred")
    expect(page.locator(".pill", has_text="deferred")).to_be_visible()
    visit(page, "/")
    expect(page.get_by_role("region", name="Patches to apply")).to_contain_text("None.")


def test_uploaded_files_are_triaged_and_each_refusal_says_why(page):
    export = f'\ufeffid;title;body\r\n7;Please add a dark mode;"{MARKUP.replace(chr(34), "")}"\r\n'.encode()
    visit(page, "/")
    upload(page, {"issues.csv": export, "photo.png": b"\x89PNG\r\n\x1a\n" + bytes(200)})
    status = page.get_by_role("region", name="Add reports").get_by_role("status")
    expect(status).to_contain_text(re.compile("1 new report, in 1 group.*photo.png"))
    group = page.locator(".entry", has_text="Please add a dark mode")
    group.get_by_text("1 report", exact=True).press("Enter")
    expect(group.locator("pre")).to_contain_text("<b>bold</b>")
    upload(page, {"issues.csv": export})
    expect(status).to_contain_text("Nothing is new.")
    upload(page, {"huge.log": b"x" * (2**20 + 1)})
    expect(page.get_by_text("An upload may have at most 1 MB.")).to_be_visible()


def test_a_run_that_spent_its_budget_is_found_and_resumed(served, page):
    order = {"flow": "twice", "inputs": {"question": "Why?"}, "max_tokens": 1}
    run = served.http.post("/api/runs", json=order).json()["run"]
    assert served.ended(run)["status"] == "out_of_budget"
    visit(page, "/runs")
    pick(page, "Status", "out of budget")
    expect(page).to_have_url(re.compile("status=out_of_budget"))
    expect(page.locator(".entry")).to_have_count(1)
    page.get_by_role("link", name="Why?").click()
    press(page, "Resume")
    expect(page.get_by_role("region", name="Outputs")).to_contain_text("Fine.")
    expect(page.locator(".graph .node.done")).to_have_count(2)
    assert served.ended(run)["status"] == "finished"


def test_a_waiting_run_is_approved_from_the_inbox_and_audited(served, page):
    run = served.submit("gate", what=MARKUP)
    served.ended(run)
    visit(page, "/")
    page.get_by_role("region", name="Waiting for approval").get_by_role("link").press("Enter")
    expect(page.get_by_text(f"Ship {MARKUP}?")).to_be_visible()
    connected(page)
    press(page, "Approve")
    expect(page.locator(".pill", has_text="done")).to_be_visible()
    visit(page, "/agents")
    expect(page.get_by_role("region", name="Agents")).to_contain_text("private")
    page.get_by_label("Search the log").fill("nothing like it")
    expect(page.get_by_text("No entry matches.")).to_be_visible()
    page.get_by_label("Search the log").fill("owner")
    expect(page.locator(".entry", has_text=run)).to_contain_text("Approved by owner")
    press(page, "Check for alteration")
    expect(page.get_by_text("intact.")).to_be_visible()


def test_findings_are_filtered_by_the_address_changed_and_exported(served, page):
    patch = "--- /dev/null\n+++ b/run.py\n@@ -0,0 +1,2 @@\n+breakpoint()\n+eval(input())\n"
    served.ended(served.submit("review", patch=patch, reviewers=[]))
    visit(page, "/findings")
    page.get_by_label("Text").fill("breakpoint")
    expect(page.get_by_role("heading", name="1 finding")).to_be_visible()
    expect(page).to_have_url(re.compile("text=breakpoint"))
    with page.expect_download() as download:
        press(page, "CSV")
    exported = download.value.path().read_text()
    assert "breakpoint" in exported and "eval" not in exported
    pick(page, "Its state", "ignored")
    expect(page.get_by_text("Marked as ignored.")).to_be_visible()
    visit(page, "/findings?state=ignored")
    expect(page.get_by_text("breakpoint()", exact=True)).to_be_visible()


def test_a_debate_shows_votes_consensus_vetoes_and_ratings(served, page):
    served.ended(served.submit("debated"))
    visit(page, "/debate")
    expect(page.locator(".rounds")).to_have_text(re.compile(r"Consensus in round 1\s*0.90"))
    expect(page.get_by_role("row", name=f"security approve 0.90 2.00 {MARKUP}")).to_be_visible()
    expect(page.get_by_role("row", name="solution 1205")).to_be_visible()
    expect(page.get_by_role("img", name="Ratings over time").locator("canvas")).to_be_visible()
    served.ended(served.submit("debated", plan="Wipe the disk"))
    visit(page, "/debate")
    expect(page.get_by_text("Vetoed by security: It destroys data.")).to_be_visible()


def test_a_flow_is_built_saved_with_its_comments_and_run(served, page):
    visit(page, "/flows")
    editor = page.get_by_label("YAML text")
    editor.fill(f"# Mine.\nname: mine\nsteps:\n  look:  # First.\n    uses: '{MARKUP}'\n")
    expect(page.get_by_text(re.compile("Line 5: "))).to_be_visible()
    expect(page.locator(".graph")).to_contain_text(MARKUP)
    editor.fill("# Mine.\nname: mine\nsteps:\n  look:  # First.\n    uses: locate\n")
    expect(page.get_by_text("The flow is valid.")).to_be_visible()
    add_step(page, "approval")
    page.get_by_label("question *").fill("Go on?")
    expect(editor).to_have_value(re.compile("question: Go on"))
    expect(page.get_by_text("The flow is valid.")).to_be_visible()
    press(page, "Save")
    expect(page.get_by_text("Saved as mine.")).to_be_visible()
    saved = (served.home / "flows/mine.yaml").read_text()
    assert saved.startswith("# Mine.\n") and "# First." in saved and "next: approval" in saved
    press(page, "Run")
    press(page, "Start")
    expect(page.get_by_role("button", name="Approve")).to_be_visible()
    press(page, "Cancel")
    expect(page.locator(".pill", has_text="cancelled")).to_be_visible()


def test_a_plug_in_has_a_panel_made_from_its_schema(page):
    visit(page, "/flows")
    editor = page.get_by_label("YAML text")
    editor.fill("name: greets\noutputs: {said: '{{ greeting }}'}\nsteps:\n  look: {uses: locate}\n")
    expect(page.locator(".graph")).to_contain_text("look")
    press(page, "Add a step")
    page.get_by_role("button", name="greet Says a word.").click()
    expect(page.get_by_text("How often to say it.")).to_be_visible()
    expect(page.get_by_text(re.compile("Line .*`times`"))).to_be_visible()
    page.get_by_label("times *").fill("2")
    pick(page, "word", "bye")
    pick(page, "loud", "true")
    expect(editor).to_have_value(re.compile(r"times: 2\s+word: bye\s+loud: true"))
    page.get_by_role("button", name="look locate").press("Enter")
    expect(page.get_by_label("times *")).to_be_hidden()
    press(page, "Remove")
    expect(editor).not_to_have_value(re.compile("look"))
    expect(page.get_by_text("The flow is valid.")).to_be_visible()
    press(page, "Save")
    expect(page.get_by_text("Saved as greets.")).to_be_visible()
    press(page, "Run")
    press(page, "Start")
    expect(page.get_by_role("region", name="Outputs")).to_contain_text("BYE BYE")


def test_lessons_are_rolled_back(served, page, monkeypatch):
    monkeypatch.setenv("FIXSMITH_HOME", str(served.home))
    edit_lessons(add=["Prefer integers for money."], repo=served.project)
    visit(page, "/learning")
    expect(page.get_by_role("region", name="Rules in use (version 1)")).to_contain_text("Prefer integers")
    expect(page.locator(".changes .added")).to_contain_text("Prefer integers")
    press(page, "Roll back to 0")
    expect(page.get_by_role("region", name="Rules in use (version 0)")).to_be_visible()
    assert get_lessons(repo=served.project).number == 0


def test_pages_and_their_socket_need_the_login(served):
    stranger = served.client()
    assert stranger.get("/findings", headers={"Accept": "text/html"}).headers["location"] == "/login"
    assert stranger.get("/findings/export?format=csv").status_code == 401
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
    upgrade["Sec-WebSocket-Key"] = "c2l4dGVlbiBieXRlcyAhIQ=="
    socket = "/_nicegui_ws/socket.io/?EIO=4&transport="
    assert stranger.get(f"{socket}websocket", headers=upgrade).status_code == 403
    assert stranger.get(f"{socket}polling").status_code == 401
    assert served.http.get(f"{socket}polling").status_code == 200


def test_a_viewer_is_offered_no_action(served):
    run = served.submit("gate")
    served.ended(run)
    viewer = served.client(served.token("watcher", "viewer"))
    actions = {"/": '"Triage"', f"/runs/{run}": '"Approve"', "/flows": '"Save"', "/agents": "Search the log"}
    for path, action in actions.items():
        assert action in served.http.get(path).text
        assert action not in viewer.get(path).raise_for_status().text


def test_a_wrong_address_gets_a_page_that_says_so(served):
    for path, words in (("/runs/nothing", "There is no run"), ("/nothing", "There is no page")):
        answer = served.http.get(path)
        assert answer.status_code == 404 and words in answer.text
    for path in ("/?from=x", "/runs?from=nan&status=x", "/findings?from=1e99", "/agents?from=-1&kind=x"):
        assert served.http.get(path).status_code == 200


def test_a_phone_needs_no_sideways_scrolling_and_the_theme_is_kept(page):
    page.set_viewport_size({"width": 360, "height": 740})
    visit(page, "/")
    press(page, "Light or dark")
    page.wait_for_function("document.cookie.includes('dark')")
    for path in ("/", "/findings", "/debate"):
        visit(page, path)
        assert page.evaluate("[document.documentElement.scrollWidth, Quasar.Dark.isActive]") == [360, True]
    page.set_viewport_size({"width": 1280, "height": 860})


def test_an_open_page_stops_working_once_its_session_has_ended(served, page):
    visit(page, "/findings")
    page.evaluate("fetch('/logout', {method: 'POST'})")
    page.get_by_label("Text").fill("eval")
    expect(page.get_by_text("You have been logged out.")).to_be_visible()
    visit(page, served.about["login"])
