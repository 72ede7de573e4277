"""The files that users hand in: however they were saved, and past their limits."""

import contextlib
import json
import tomllib
from importlib import resources

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fixsmith.api import findings, runs, transcript_format
from fixsmith.api.findings import read_findings
from fixsmith.api.operate import parse_plan
from fixsmith.api.transcripts import load_transcript
from fixsmith.cli.main import run
from fixsmith.cli.options import read_text
from fixsmith.config.loading import read_user_settings
from fixsmith.config.toml_files import MAX_DEPTH, parse_toml
from fixsmith.contracts.errors import BadInput
from fixsmith.contracts.text import decoded
from fixsmith.learning.catalogue import read_catalogue
from fixsmith.repo.feedback import entries
from fixsmith.repo.feedback.documents import read_document
from fixsmith.sandbox import patches, patchfile
from fixsmith.store.database import open_database

WORDS = "“Café” is wrong"
HEADING = "## 2025-03-04T10:00:00Z output <- a\n\n```\n"
CHANGE = "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-a\n+b\n"
READERS = {
    "report": ("# Encoding: latin-1\n{}\n", lambda path: read_text(None, str(path))),
    "feedback": ("id,text\n1,{}\n", lambda path: read_document("a.csv", path.read_bytes()).entries[0].text),
    "review": ("- High: {}\n", lambda path: read_findings(path.read_bytes()).findings[0].summary),
    "transcript": (HEADING + "{}\n```\n", lambda path: load_transcript(path.read_bytes())[0].text),
    "settings": ('[sandbox]\nenv = ["{}"]\n', lambda path: read_user_settings(path.parent).sandbox.env[0]),
}


@pytest.mark.parametrize("kind", READERS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_each_kind_of_file_is_read_in_each_encoding(home, kind, encoding):
    form, read = READERS[kind]
    (path := home / "config.toml").write_text(form.format(WORDS), encoding, newline="\r\n")
    assert WORDS in read(path)


@given(st.text(min_size=1), st.integers(1, 2))
def test_a_cut_inside_a_character_spoils_no_other(text, cut):
    assert decoded(f"日{text}".encode()[cut:]).endswith(text)


def test_a_log_keeps_its_text_after_a_crash_or_a_rotation_and_a_picture_is_refused(tmp_path):
    (path := tmp_path / "log").write_bytes(b"\0" * 5000 + b"ERROR no price\0\0")
    assert read_text(None, str(path)) == read_document("log", path.read_bytes()).entries[0].text
    path.write_bytes(b"\x89PNG\0\0\1")
    with pytest.raises(BadInput, match="binary"):
        read_text(None, str(path))


@pytest.mark.parametrize("form", ["{} = 1", "[{}]", "[[ {} ]]", "a = {{b = 1, {} = 1}}"])
@pytest.mark.parametrize("part", ["a", ' "a\\"" ', "'.'"])
def test_toml_keys_have_a_limit_on_depth(form, part):
    allowed, deeper = (form.format(".".join([part] * count)) for count in (MAX_DEPTH, MAX_DEPTH + 1))
    assert parse_toml(allowed.encode(), "a.toml") == tomllib.loads(allowed)
    with pytest.raises(BadInput, match="nested more than 32 deep"):
        parse_toml(deeper.encode(), "a.toml")


@pytest.mark.parametrize(
    ("text", "cause"),
    [("a = " + "[" * 5000, "nested"), ("a = " + "9" * 5000, "5000 digits"), ("#" * 2**20 + "\n", "1 MB")],
    ids=["arrays", "number", "size"],
)
def test_toml_past_a_limit_is_refused(home, text, cause):
    (home / "config.toml").write_text(text)
    with pytest.raises(BadInput, match=cause):
        read_user_settings(home)
    with pytest.raises(BadInput, match=cause):
        read_catalogue(home, home)


@pytest.mark.parametrize(
    ("module", "limit", "read", "unit"),
    [
        (patches, "MAX_LINES", patches.split_commits, CHANGE),
        (patches, "MAX_COMMITS", patches.split_commits, f"From {'a' * 40} Mon Sep 17 00:00:00 2001\n"),
        (patchfile, "MAX_FILES", patches.split_commits, CHANGE),
        (entries, "MAX_LINES", lambda text: read_document("a.csv", text.encode()), ",\n"),
        (findings, "MAX_REVIEW_LINES", read_findings, "- A bug\n"),
        (transcript_format, "MAX_RECORDS", load_transcript, f"\n{HEADING}a\n```\n"),
    ],
)
def test_too_many_small_parts_are_refused(monkeypatch, module, limit, read, unit):
    monkeypatch.setattr(module, limit, 9)
    with pytest.raises(BadInput, match=r"\b9 .*Split it"):
        read(unit * 10)


def test_a_review_lists_only_so_many_findings():
    with pytest.raises(BadInput, match="10,000 findings"):
        read_findings(f"[{'{},' * 10_000}{{}}]")


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (read_findings, '[\n{"severity": "high", "summary": "Off"},\n]', "not valid JSON at line"),
        (read_findings, '// Mine\n{"findings": [{"summary": "Off"}]}', "not valid JSON at line 1"),
        (read_findings, '{"remarks": [{"summary": "Off"}]}', "no list of findings"),
        (parse_plan, "summary:\xa0Tidy\nsteps: []\n", "line 1: .*no-break"),
        (lambda text: parse_toml(text.encode(), "a"), "rounds =\xa02", "no-break"),
        (patches.split_commits, f"diff --git a/a b/a\n{CHANGE}".replace("\n", "\r"), "line ends"),
    ],
)
def test_a_slip_is_named(read, text, cause):
    with pytest.raises(BadInput, match=cause):
        read(text)


def test_a_change_past_a_hunks_count_is_not_dropped():
    assert len(patches.split_commits(f"{CHANGE} c\n")) == 1
    with pytest.raises(BadInput, match="counts"):
        patches.split_commits(f"{CHANGE} c\n-d\n+e\n")


def test_a_full_store_is_one_line_and_one_json_object(home, monkeypatch, capsys):
    def fill(**_):
        with open_database(home).begin() as connection:
            connection.exec_driver_sql("PRAGMA max_page_count = 1")
            connection.exec_driver_sql("CREATE TABLE filler AS SELECT zeroblob(10000000)")

    monkeypatch.setattr(runs, "list_runs", fill)
    assert run(["runs", "--json"]) == 4
    assert "disk is full" in json.loads(capsys.readouterr().out)["error"]


PIECES = [*"[]{}:,.=-#'\"\n &*!|a\0", "9" * 5000, "<<: ", "steps", "command", "module", "models", "\\ud800"]


@given(st.data())
def test_a_damaged_plan_task_or_settings_file_is_read_or_refused(tmp_path_factory, data):
    folder = tmp_path_factory.getbasetemp() / "damaged"
    folder.mkdir(exist_ok=True)
    bug = (resources.files("fixsmith.learning") / "data/bugs/ages.toml").read_text()
    text, read = data.draw(
        st.sampled_from(
            [
                ("steps:\n- &a {command: ls, check: true, undo: ''}\n- *a\n", parse_plan),
                ('rounds = 2\n[models]\ncoder = [{name = "a"}]\n', lambda _: read_user_settings(folder)),
                (bug, lambda _: read_catalogue(folder, folder)),
            ]
        )
    )
    at = data.draw(st.integers(0, len(text)))
    text = text[:at] + "".join(data.draw(st.lists(st.sampled_from(PIECES), max_size=3))) + text[at:]
    (folder / "config.toml").write_text(text)
    with contextlib.suppress(BadInput):
        assert read(text)
