import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic_ai.messages import ModelResponse, TextPart
from pydantic_ai.tools import ToolDefinition

from fixsmith.models.replies import tidy, without_reasoning

SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}, "start": {"type": "integer"}}}
TOOLS = [ToolDefinition(name="read_file", parameters_json_schema=SCHEMA)]
ARGUMENTS = {"path": "12", "start": 3}
CALL = json.dumps({"name": "read_file", "arguments": ARGUMENTS})


def calls(text):
    return [call.args_as_dict() for call in tidy(ModelResponse([TextPart(text)]), TOOLS).tool_calls]


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("<think>\nHmm\n</think>\n\nYes", "Yes"),
        ("\n<thinking>Hmm</thinking>Yes", "Yes"),
        ("[THINK]Hmm[/THINK]Yes", "Yes"),
        ("The template opened it.\n</think>\nYes", "Yes"),
        ("<think>Cut off before the", ""),
        ("    text.split('</think>')", "    text.split('</think>')"),
        ('x = """\n<think>\n</think>\n"""', 'x = """\n<think>\n</think>\n"""'),
    ],
)
def test_reasoning_is_removed_and_code_about_it_is_not(reply, answer):
    assert without_reasoning(reply) == answer


@pytest.mark.parametrize(
    "text",
    [
        CALL,
        f"I will look.\n```json\n{CALL}\n```",
        f"<tool_call>\n{CALL}\n</tool_call>",
        f"[TOOL_CALLS][{CALL}]",
        json.dumps(
            {"type": "function", "function": {"name": "read_file", "arguments": json.dumps(ARGUMENTS)}}
        ),
        json.dumps({"name": "read_file", "parameters": ARGUMENTS}),
        "<function=read_file>\n<parameter=path>\n12\n</parameter>\n<parameter=start>3</parameter></function>",
    ],
)
def test_a_call_written_as_text_is_recognised(text):
    assert calls(text) == [ARGUMENTS]


@pytest.mark.parametrize(
    "text", [CALL.replace("read_file", "format_disk"), CALL[:-3], f"<think>{CALL}</think>"]
)
def test_other_text_is_no_call(text):
    assert calls(text) == []


@given(st.text(), st.sampled_from(["", CALL, "<think>", "```", "</tool_call>"]))
def test_any_argument_survives_being_written_as_text(start, end):
    arguments = {"path": start + end}
    assert calls(json.dumps({"name": "read_file", "arguments": arguments})) == [arguments]


def test_an_unclosed_call_or_argument_is_none():
    opened = "<function=read_file><parameter=path>a.py</parameter><parameter=start>3"
    assert calls(opened * 5000) == []
    assert calls(f"{opened}</function>") == [{"path": "a.py"}]
