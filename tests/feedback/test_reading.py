import contextlib
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fixsmith.contracts.errors import BadInput
from fixsmith.repo.feedback import entries, logs
from fixsmith.repo.feedback.documents import read_document
from fixsmith.repo.feedback.entries import identities
from fixsmith.repo.feedback.logs import NOTHING_FOUND
from fixsmith.repo.feedback.sorting import sort_entry
from fixsmith.repo.feedback.topics import topics_of

SAMPLES = {path.name: path.read_text() for path in sorted((Path(__file__).parent / "samples").iterdir())}
TRACE = 'Traceback (most recent call last):\n  File "cart.py", line 4, in total\n    add()\nKeyError: 7\n'


def read(text, name="pasted", **more):
    return read_document(name, text if isinstance(text, bytes) else text.encode(), **more)


def texts(text, name="pasted", **more):
    return [entry.text for entry in read(text, name, **more).entries]


def stacks(text):
    return [sort_entry(entry).crash.signature for entry in read(text).entries]


@pytest.mark.parametrize(
    ("name", "kinds"),
    {
        "play.csv": "crash other bug feature_request crash",
        "jira.csv": "bug feature_request",
        "gh.json": "crash feature_request other",
        "sentry.jsonl": "crash crash bug",
        "server.log": "crash bug crash bug",
        "logcat.txt": "crash crash crash",
        "Shop.crash": "crash",
        "Shop.ips": "crash",
        "notes.txt": "crash feature_request bug other",
    }.items(),
)
def test_each_export_is_read_however_it_was_saved(name, kinds):
    text = SAMPLES[name]
    clean = read(text, name).entries
    assert [sort_entry(entry).kind for entry in clean] == kinds.split()
    windows = text.replace("\n", "\r\n")
    for data in (
        text,
        windows.encode("utf-16"),
        windows.encode("cp1252"),
        f"```\n{text}```\n",
        f"{text}\0\0",
    ):
        assert read(data).entries == clean


def test_a_play_review_has_its_id_and_rating_but_not_the_reply():
    first = read(SAMPLES["play.csv"]).entries[0]
    assert (first.id, first.rating) == ("a1", 1)
    assert first.text == "The app crashes when I upload a photo, every time."


ADF = {"type": "doc", "content": [{"type": "paragraph", "content": [{"type": "text", "text": "It is off"}]}]}
ROW = {"title": "Total", "body": "It is off"}


@pytest.mark.parametrize(
    "export",
    [
        {"data": [{"type": "customerReviews", "id": "7", "attributes": ROW}], "links": {"self": "x"}},
        {
            "feed": {
                "title": {"label": "Reviews"},
                "entry": [
                    {"id": {"label": "7"}, "title": {"label": "Total"}, "content": {"label": "It is off"}}
                ],
            }
        },
        {"reviews": [{"reviewId": "7", "comments": [{"userComment": {"text": "Total\nIt is off"}}]}]},
        {"total_count": 1, "items": [{"id": 99, "number": 7, "comments": 3, "user": {"login": "a"}, **ROW}]},
        {"issues": [{"id": "99", "key": "7", "fields": {"summary": "Total", "description": ADF}}]},
        {"data": {"repository": {"issues": {"edges": [{"node": {"number": 7, **ROW}}]}}}},
        {"action": "opened", "issue": {"number": 7, **ROW}},
        {"title": "March", "tickets": [{"id": 7, **ROW}]},
        [[{"number": 7.0, **ROW}]],
    ],
    ids=["App Store Connect", "iTunes", "Play", "GitHub", "Jira", "GraphQL", "webhook", "titled", "pages"],
)
def test_rows_are_found_in_any_envelope(export):
    [entry] = read(json.dumps(export, indent=1)).entries
    assert (entry.id, entry.text) == ("7", "Total\nIt is off")


@pytest.mark.parametrize(
    "table",
    [
        "Reviews for March\n\nRating;Review\n1;It is off, by far\n;;\n2;Too slow to use\nTotal;3\n",
        'sep=,\n RATING , REVIEW ,\n1.0, "It is off, by far",\n2,Too slow to use,\n',
        "rating,review\n1,It is off, by far\nrating,review\n2,Too slow to use",
        "Review\nIt is off, by far\nToo slow to use\n",
        "who\twhat they told us\nA\tIt is off, by far\nB\tToo slow to use\n",
        '1,"It is off, by far"\n2,Too slow to use\n',
    ],
)
def test_tables_as_people_type_them(table):
    assert texts(table, "a.CSV") == ["It is off, by far", "Too slow to use"]


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("Too slow\n\nLove it\nReally do\n\nNo sound", 3),
        ("# March\n\n- Too slow\n- Love it\n- No sound", 3),
        ("Slow\n\nIt takes a minute.\n---\nSound\n\nThere is none.", 2),
        ("# Total is off\n\n## Steps to reproduce\n1. Add tea\n2. Pay\n\n## Expected\nTwo euros", 1),
        ("Total is off\n\nI added tea and paid.\n\nIt took three euros.", 1),
        ("Total is off\n\nPaying gives:\n\n    ValueError: no price\n\nIt should charge two euros.", 1),
        ("Hi,\n\nthe total is off.\n\nThanks", 1),
        ("When I add two packets of tea to my cart and then go on to the\ncheckout, the total is off.", 1),
        (f"Paying gives me this:\n\n{TRACE}", 1),
        (f"Please add a dark mode.\n\n{TRACE}\nLove it.", 3),
        (TRACE * 3, 3),
        ("Too slow.\nI cannot find my notes, comments, tags\nNo sound.", 3),
        ("[Bug] The total is off\n[Idea] Dark mode", 2),
    ],
)
def test_plain_text_is_cut_where_a_reader_would(text, count):
    assert len(texts(text)) == count


def test_the_cut_can_be_chosen():
    counts = [len(texts("a\nb\n\nc", split=split)) for split in ("lines", "paragraphs", "none")]
    assert counts == [3, 2, 1]


CRASHES = {
    "TypeError at cart.js:total < api.js:pay": "TypeError: x is undefined\n"
    "    at Cart.total (/a/cart.js:1:2)\n"
    "    at pay (/a/api.js:3:4)\n    at node:internal/main:5:6\n",
    "panic: runtime error: index out of range [_] at cart.go:Total < main.go:main": "panic: runtime error: "
    "index out of range [3]\n\ngoroutine 1 [running]:\nshop.Total(0x1)\n\t/b/cart.go:12 +0x1d\n"
    "main.main()\n\t/b/main.go:9 +0x25\nexit status 2\n",
    "no price at cart.rs:12": "thread 'main' panicked at src/cart.rs:12:5:\nno price\n",
    "IOException at Disk.java:read": 'Exception in thread "main" java.lang.RuntimeException: failed\n'
    "\tat com.shop.App.main(App.java:3)\nCaused by: java.io.IOException: closed\n"
    "\tat com.shop.Disk.read(Disk.java:3)\n\t... 1 more\n",
    "KeyError at cart.py:total": TRACE,
}


@pytest.mark.parametrize(
    "prefix", ["", "web-1  | ", "2025-03-04T10:00:00Z ", "Mar  4 10:00:00 host shop[81]: "]
)
def test_crashes_that_follow_one_another_are_told_apart(prefix):
    log = "".join(prefix + line for line in ("".join(CRASHES.values()) * 2).splitlines(keepends=True))
    assert stacks(log) == [*CRASHES] * 2


def test_colours_and_no_break_spaces_do_not_change_a_log():
    log = SAMPLES["server.log"]
    coloured = "".join(f"\x1b[31m{line}\x1b[0m\n" for line in log.splitlines())
    for copied in (coloured, log.replace(" ", "\xa0"), f"{log}\0".encode("utf-16")):
        assert read(copied).entries == read(log).entries


def test_one_crash_is_found_in_a_long_log():
    routine = "2025-03-04 10:00:00 INFO GET /health 200\n" * 1090
    deep = TRACE.replace("KeyError", '  File "cart.py", line 4, in total\n' * 400 + "KeyError")
    [entry] = read(routine + deep + routine).entries
    assert (entry.place, entry.text) == ("line 1091", deep.strip())
    assert read(routine).notes == [NOTHING_FOUND]
    [bare] = read("step done\n" * 400 + TRACE + "step done\n" * 400).entries
    assert bare.text == TRACE.strip()


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.txt", " \n", "it is empty"),
        ("a.png", bytes(range(256)) * 4, "binary"),
        ("a.xlsx", b"PK\x03\x04 sheet", "binary"),
        ("a.xml", "<?xml version='1.0'?><rss/>", "XML"),
        ("a.json", '[{"title": "a"},\n?]', "line 2, column 1"),
        ("a.json", "[" * 5000 + "]" * 5000, "nested"),
        ("a.json", '{"name": "shop", "version": "1.0"}', "no field holds the feedback"),
        ("a.csv", "day,units\n1,2\n3,4", "found: day, units"),
        ("a.csv", 'id,text\n1,"It is off\n2,Slow\n3,"Too, slow"\n', "quote on line 2"),
    ],
)
def test_bad_input_is_named(name, data, cause):
    with pytest.raises(BadInput, match=f"Cannot read {name}: .*{cause}"):
        read(data, name)


def test_a_broken_row_is_named_and_the_rest_are_read():
    lines = read('{"text": "Slow"}\n{"text": "cut\n{"text": "Off"}\n', "a.jsonl")
    table = read("text,rating\nSlow,1\nOff, by far,2\nOff,3\n", "a.csv")
    assert [[entry.text for entry in each.entries] for each in (lines, table)] == [["Slow", "Off"]] * 2
    assert ("line 2" in lines.problem, "line 3" in table.problem) == (True, True)


def test_too_many_items_are_refused(monkeypatch):
    monkeypatch.setattr(entries, "MAX_ENTRIES", 2)
    for text in ("a\nb\nc", '["a", "b", "c"]', "id,text\n1,a\n2,b\n3,c"):
        with pytest.raises(BadInput, match="more than 2 items"):
            read(text)


def test_a_log_that_is_all_errors_is_refused_past_the_limit(monkeypatch):
    monkeypatch.setattr(logs, "MAX_TROUBLED_LINES", 500)
    with pytest.raises(BadInput, match="more than 500 of its lines"):
        read("ERROR no price\n" * 600)


def test_an_item_is_the_same_in_another_format_and_date_spelling():
    table = read("date,text\n31/01/2025,Slow\n31/01/2025,Slow\n1 Feb 2025,Slow\n45690,Slow", "a.csv").entries
    rows = [
        {"date": day, "text": "Slow"}
        for day in ("2025-02-01T10:00:00Z", "2025-01-31", "2025-01-31", "2/2/25")
    ]
    assert len(set(identities(table))) == 4
    assert set(identities(table)) == set(identities(read(json.dumps(rows)).entries))


NAMES = (
    "title body id labels exception values stacktrace frames threads usedImages entries type data comments"
)
JSON = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=8) | st.just("exception"),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(NAMES.split()), inner, max_size=4)
    ),
    max_leaves=12,
)
LINES = st.sampled_from("".join([*SAMPLES.values(), *CRASHES.values()]).splitlines()) | st.text(max_size=9)


@given(JSON.map(json.dumps) | st.lists(LINES, max_size=12).map("\n".join), st.sampled_from(["a", "a.csv"]))
def test_any_input_is_read_or_refused(text, name):
    with contextlib.suppress(BadInput):
        found = read(text, name).entries
        assert all(topics_of(entry, sort_entry(entry).kind) for entry in found)
