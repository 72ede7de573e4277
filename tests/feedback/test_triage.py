"""The whole of triage, with a real store and index. Models are scripted, so these show mechanics only."""

import json
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from chat_server import ChatServer, error
from harness import files_of, finish, fixsmith, start
from projects import make_project, write

from fixsmith.api import triage as api
from fixsmith.api.feedback.inbox import Inbox
from fixsmith.config.loading import Options
from fixsmith.contracts.errors import BadInput
from fixsmith.contracts.feedback import Upload

SAMPLES = Path(__file__).parent / "samples"
SHOP = {
    "shop/cart.py": "def total(prices, discount):\n    return sum(prices) + discount\n",
    "shop/photos.py": "def upload_photo(path):\n    return open(path).read()\n",
    "shop/api.py": "from shop.cart import total\n\ndef checkout(cart):\n    return total(cart, 0)\n",
}
DOUBTFUL = "The receipt has last year on it.\nMy neighbour told me about this one.\nIt crashes in the cart."


@pytest.fixture
def shop(tmp_path):
    return make_project(tmp_path / "shop", SHOP)


def paste(shop, text, **more):
    return api.triage([Upload(data=text)], repo=shop, **more)


def on(server, **more):
    return Options(model="scripted", base_url=server.url, **more)


def triager(request):
    """Calls whatever names a receipt a bug, and whatever names a slider or a voucher the same."""
    _, *questions = re.split(r"\n(?:Item|Pair) \d+:\n", request.text)
    sorting = "\nItem 1:" in request.text
    yes, no, sign = ("bug", "other", "receipt") if sorting else ("same", "different", "slider|voucher")
    return json.dumps({n: yes if re.search(sign, each) else no for n, each in enumerate(questions, 1)})


def test_a_crash_is_one_group_across_formats_and_is_located(shop):
    before = files_of(shop)
    result = api.triage([SAMPLES], repo=shop)
    stacks = {group.stack: group for group in result.groups}
    in_python = stacks["KeyError at cart.py:total < api.py:checkout"]
    sources = {Path(item.source).name for item in result.items if item.group == in_python.id}
    assert sources == {"gh.json", "sentry.jsonl", "server.log"}
    assert {place.name for place in in_python.places.functions[:2]} == {"total", "checkout"}
    assert stacks["IllegalStateException at Cart.kt:total < CartActivity.kt:onCreate"].count == 2
    assert stacks["EXC_BREAKPOINT at Cart.swift:total < CartView.swift:refresh"].count == 2
    [uploads] = [group for group in result.groups if "upload a photo" in group.title]
    assert (uploads.count, uploads.places.files[0].path) == (3, "shop/photos.py")
    assert api.list_feedback_groups(repo=shop) == list(result.groups)
    assert len(api.list_feedback_items(uploads.id, repo=shop)) == 3
    assert files_of(shop) == before


def test_the_same_items_again_add_nothing(shop, tmp_path):
    first = api.triage([SAMPLES], repo=shop)
    again = api.triage([SAMPLES], repo=shop)
    assert (first.added, again.added, again.groups) == (len(first.items), 0, first.groups)
    assert [item.model_copy(update={"seen_before": True}) for item in first.items] == list(again.items)
    log = (SAMPLES / "server.log").read_text()
    grown = paste(shop, log + "2025-03-04 11:00:00,000 ERROR Mail to order 52 bounced\n")
    assert [item.seen_before for item in grown.items] == [True] * 4 + [False]
    assert api.list_feedback_groups(repo=tmp_path) == []


def test_processes_that_take_in_one_file_store_it_once(shop):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: api.triage([SAMPLES / "play.csv"], repo=shop), range(3)))
    assert sorted(group.count for group in api.list_feedback_groups(repo=shop)) == [1, 1, 1, 2]


def test_an_edited_issue_replaces_itself(shop):
    issue = {"number": 1, "title": "The cart total", "body": "It is wrong."}
    paste(shop, json.dumps([issue]))
    result = paste(shop, json.dumps([issue | {"body": "It crashes.", "state": "CLOSED"}]))
    [group] = api.list_feedback_groups(repo=shop)
    assert (result.added, group.kind, group.count, group.closed) == (0, "crash", 1, True)


def test_rows_that_share_a_number_are_not_taken_for_edits(shop):
    march = paste(shop, "id,title,text\n1,Bad,The total is wrong\nU7,Hm,Search is broken\nU7,Hm,It crashes")
    april = paste(shop, "id,title,text\n1,Bad,Photos fail to load")
    assert (march.added, april.added, len(api.list_feedback_groups(repo=shop))) == (3, 1, 4)


def test_a_bad_file_is_named_and_does_not_stop_the_others(shop, tmp_path):
    huge = tmp_path / "huge.log"
    with huge.open("wb") as stream:
        stream.truncate(2**30)
    with pytest.raises(BadInput, match="larger than 64 MB"):
        api.triage([huge], repo=shop)
    result = api.triage([tmp_path / "gone.csv", SAMPLES / "notes.txt"], repo=shop)
    assert (result.exit_code, len(result.items)) == (2, 4)
    assert "gone.csv: No such file" in result.reasons[0]


def test_the_model_gets_only_the_doubts_and_no_secret(shop, home):
    write(shop, {".env": "TOKEN=hunter2-is-secret"})
    text = DOUBTFUL.replace("last year", "hunter2-is-secret")
    assert [item.basis for item in paste(shop, text).items] == ["guess", "guess", "words"]
    with ChatServer(triager) as server:
        result = paste(shop, text, options=on(server))
        assert paste(shop, text, options=on(server)).usage.requests == 0
    assert [(item.kind, item.basis) for item in result.items[:2]] == [("bug", "model"), ("other", "model")]
    [request] = server.requests
    assert "crashes in the cart" not in request.text
    assert "hunter2" not in request.text
    assert not any(b"hunter2" in path.read_bytes() for path in home.glob("store.*"))


def test_the_model_joins_groups_that_came_near(shop):
    text = "The discount is wrong in my cart total.\nCart total fails to include the gift voucher code."
    with ChatServer(triager) as server:
        result = paste(shop, text, options=on(server))
    assert [(group.id, group.count) for group in result.groups] == [(result.items[1].group, 2)]
    assert paste(shop, "Gift voucher code fails in the cart total").groups[0].count == 3


@pytest.mark.parametrize(
    ("reply", "budget", "warning"),
    [
        (error(401, "Incorrect API key"), {}, "keep the kind"),
        ("I would rather not.", {}, "no usable answer"),
        (json.dumps(dict.fromkeys("1234", "bug")), {}, "whose answer is known"),
        ("", {"max_tokens": 50}, "max-seconds is spent"),
    ],
)
def test_a_model_that_fails_loses_nothing(shop, reply, budget, warning):
    events = []
    with ChatServer([reply]) as server:
        result = paste(shop, DOUBTFUL, options=on(server, **budget), on_event=events.append)
    assert (result.status, [item.kind for item in result.items]) == ("finished", ["other", "other", "crash"])
    assert any(warning in event.text for event in events if event.kind == "warning")


def test_a_file_is_taken_once_it_has_stopped_changing(tmp_path):
    inbox, file = Inbox(tmp_path), tmp_path / "a.txt"
    write(tmp_path, {"a.txt": "It cra", "b.csv.part": "x", ".hidden": "x", "credentials.json": "{}"})
    assert inbox.ready() == []
    file.write_text("It crashes")
    assert [inbox.ready() for _ in range(3)] == [[], [file], []]


def test_the_command_reads_files_and_stdin(shop):
    stdin = "Checkout \x1b]0;x\x07[bold]fails".encode("utf-16")
    answer = fixsmith("triage", SAMPLES / "notes.txt", "-", "--repo", shop, "--json", stdin=stdin)
    kinds = [item["kind"] for item in answer.json["items"]]
    assert (answer.status, kinds) == (0, ["crash", "feature_request", "bug", "other", "bug"])
    listed = fixsmith("triage", "--list", "--repo", shop).out
    assert "shop/photos.py:1 upload_photo" in listed
    assert r"\x1b]0;x\x07[bold]fails" in listed


def test_a_watch_that_is_stopped_reports_what_it_took_in(shop, tmp_path):
    inbox = tmp_path / "inbox"
    write(inbox, {"bad.png": bytes(range(256)), "good.txt": "It crashes in the cart."})
    process = start("triage", "--watch", inbox, "--repo", shop, "--json")
    assert any(b"1 new" in line for line in process.stderr)
    process.send_signal(signal.SIGTERM)
    result = finish(process).json
    assert [item["kind"] for item in result["items"]] == ["crash"]
    assert "binary" in result["reasons"][0]
