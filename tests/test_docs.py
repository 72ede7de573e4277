import re
import shlex
import tomllib
from pathlib import Path

import pytest
import typer
from harness import fixsmith
from model_rig import SHOP
from projects import git, make_project
from reference import reference

from fixsmith.cli.app import app
from fixsmith.config.loading import read_user_settings
from fixsmith.config.settings import ProjectSettings

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def test_the_reference_is_current():
    assert (ROOT / "docs/reference.md").read_text() == reference(), "Run `make docs`."


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in titles]


@each_page
def test_settings_in_examples_load(page, home):
    for text in blocks(page, "toml"):
        keys = tomllib.loads(text).keys()
        if keys <= ProjectSettings.model_fields.keys():
            ProjectSettings.model_validate(tomllib.loads(text))
        elif keys.isdisjoint({"project", "title", "kind"}):
            (home / "config.toml").write_text(text)
            read_user_settings(home)


@each_page
def test_commands_in_examples_exist_with_their_options(page):
    for line in re.findall(r"(?m)^(?: {4}|\$ )?(?:.*\| )?fixsmith ([a-z].*)$", page.read_text()):
        command, words = typer.main.get_command(app), shlex.split(line, comments=True)
        assert words[0] in command.commands, line
        while words and words[0] in getattr(command, "commands", ()):
            command = command.commands[words.pop(0)]
        known = {name for each in command.params for name in each.opts + each.secondary_opts}
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= known, line


def test_the_readme_shows_what_the_demo_prints_and_its_commands_run(tmp_path, monkeypatch):
    files = {path.name: path.read_bytes() for path in ROOT.glob("examples/pager/*.py")}
    monkeypatch.chdir(make_project(tmp_path / "pager", files))

    def steady(text):
        return [line for line in text.splitlines() if not line.startswith(("  sandbox", "  cost", "  next"))]

    [shown], fixed = blocks(ROOT / "README.md", "text"), fixsmith("fix")
    assert set(steady(shown)) <= set(steady(fixed.out))
    assert fixsmith(*fixed.out.split()[-2:]).status == 0
    assert fixsmith("verify", "--base", "main").out.startswith("PROVEN")


def test_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(make_project(tmp_path, SHOP))
    [fixing], [sorting] = (
        blocks(ROOT / "docs" / name, "python") for name in ("integrations.md", "triage.md")
    )
    Path("reviews.csv").write_text("rating,review\n1,The first page is missing\n")
    exec(sorting, names := {})
    assert names["worst"].kind == "crash"
    exec(fixing, names)
    assert (names["proof"].verdict, names["result"].verdict) == ("unproven", "proven")
    assert git(tmp_path, "diff", "--name-only").split() == ["shop.py"]
