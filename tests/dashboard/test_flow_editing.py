"""Edits made in the flow builder change what they say, and keep the rest."""

import re

import pytest

from fixsmith.api.flow_editing import add_step, remove_step, save_flow, set_value
from fixsmith.contracts.errors import BadInput, Conflict
from fixsmith.flows.definition import flow_text, parse_flow

FLOW = """\
# Mine.
name: mine
steps:
  # Looks.
  look:  # First.
    uses: locate
    next: ask

  # Asks.
  ask:
    uses: approval
    with:
      question: |
        Go on?
        # Part of the question.
    next: {approved: last, refused: end}

  # The end.
  last:
    uses: locate
  # Under the steps.
# Under it all.
"""


def headings(text):
    return re.findall(r"^ {0,2}# (.*)", text, re.MULTILINE)


def test_setting_a_value_changes_one_line():
    assert set_value(FLOW, "look", ("max_visits",), 2) == FLOW.replace("ask\n", "ask\n    max_visits: 2\n")
    assert set_value(FLOW, "ask", ("next", "refused"), "last") == FLOW.replace(
        "refused: end", "refused: last"
    )


@pytest.mark.parametrize(
    "value", ["yes", "010", "null", "a: b # c", "{{ x }}", "two\nlines\n\n", "é", 3, [1], True]
)
def test_a_value_is_read_back_as_it_was_set(value):
    assert parse_flow(set_value(FLOW, "last", ("with", "x"), value)).steps["last"].given == {"x": value}


@pytest.mark.parametrize("text", [FLOW, FLOW.replace("\n", "\r\n"), FLOW.rstrip()])
@pytest.mark.parametrize("step", ["look", "ask", "last"])
def test_a_step_is_added_and_removed_without_a_trace(text, step):
    added, name = add_step(text, "locate", step)
    assert name in dict(parse_flow(added).steps[step].exits()).values()
    assert "  # Asks.\n  ask:" in added
    assert remove_step(added, name).replace("    next: end\n", "") == FLOW


@pytest.mark.parametrize("step", ["look", "ask", "last"])
def test_removing_a_step_keeps_the_comments_around_it(step):
    assert headings(remove_step(FLOW, step)) == headings(FLOW)


@pytest.mark.parametrize("name", ["fix", "operate", "review"])
def test_no_edge_is_left_leading_to_a_removed_step(name):
    text = flow_text(name)
    for step in [*parse_flow(text).steps][::3]:
        flow = parse_flow(remove_step(text, step))
        targets = {flow.start, *(target for each in flow.steps.values() for _, target in each.exits())}
        assert step not in flow.steps and targets <= {*flow.steps, "end"}


def test_a_branch_is_taken_out_of_its_fork():
    text = "name: x\nstart: [a, b]\nsteps:\n  a: {uses: locate}\n  b: {uses: locate}\n"
    assert parse_flow(remove_step(text, "a")).start == "b"


@pytest.mark.parametrize(
    ("steps", "step"),
    [("a: {uses: locate, with: &w {top: 1}}, b: {uses: locate, with: *w}", "b"), ("1: {uses: locate}", "1")],
)
def test_what_cannot_be_changed_safely_is_refused(steps, step):
    with pytest.raises(BadInput, match="text"):
        set_value(f"name: x\nsteps: {{{steps}}}\n", step, ("with", "top"), 2)


def test_saving_never_overwrites_a_flow_that_was_not_opened(tmp_path):
    first = "name: mine\nsteps: {a: {uses: locate}}\n"
    second, third = f"{first}# Second.\n", f"{first}# Third.\n"
    save_flow(first, repo=tmp_path)
    with pytest.raises(Conflict):
        save_flow(second, repo=tmp_path)
    assert save_flow(second, replacing=first, repo=tmp_path) == "mine"
    with pytest.raises(Conflict):
        save_flow(third, replacing=first, repo=tmp_path)
