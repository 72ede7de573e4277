"""The providers' own client libraries, against stand-ins on loopback."""

import json
from importlib.util import find_spec

import pytest
from chat_server import DROP, ChatServer, Raw, error
from model_rig import MemoryJournal, ask, make_router, spec
from pydantic_ai.messages import ModelRequest, SystemPromptPart, ToolReturnPart, UserPromptPart
from pydantic_ai.tools import ToolDefinition

from fixsmith.config.settings import ModelSpec
from fixsmith.contracts.control import Deadline
from fixsmith.contracts.errors import EnvironmentFailure, ModelUnavailable

pytestmark = pytest.mark.filterwarnings("ignore::pydantic_ai.exceptions.DeprecatedModelWarning")

KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "GOOGLE_API_KEY", "GEMINI_API_KEY")
LOOK = ToolDefinition(
    name="look", parameters_json_schema={"type": "object", "properties": {"at": {"type": "integer"}}}
)
ANTHROPIC = {
    "id": "msg_1",
    "type": "message",
    "role": "assistant",
    "model": "claude-sonnet-4-5",
    "content": [{"type": "tool_use", "id": "toolu_1", "name": "look", "input": {"at": 1}}],
    "stop_reason": "tool_use",
    "usage": {"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": 5},
}
OPENAI = {
    "id": "resp_1",
    "object": "response",
    "created_at": 1,
    "model": "gpt-5",
    "status": "completed",
    "output": [
        {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "look", "arguments": '{"at": 1}'}
    ],
    "usage": {
        "input_tokens": 100,
        "input_tokens_details": {"cached_tokens": 90},
        "output_tokens": 5,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": 105,
    },
}
GOOGLE = {
    "candidates": [
        {
            "content": {"role": "model", "parts": [{"functionCall": {"name": "look", "args": {"at": 1}}}]},
            "finishReason": "STOP",
        }
    ],
    "modelVersion": "gemini-2.5-pro",
    "usageMetadata": {"promptTokenCount": 100, "cachedContentTokenCount": 90, "candidatesTokenCount": 5},
}
HOSTED = [
    ("anthropic:claude-sonnet-4-5", "ANTHROPIC_BASE_URL", ANTHROPIC, "/v1/messages"),
    ("openai:gpt-5", "OPENAI_BASE_URL", OPENAI, "/responses"),
    ("google:gemini-2.5-pro", "GOOGLE_GEMINI_BASE_URL", GOOGLE, "gemini-2.5-pro:generateContent"),
    ("vertex:gemini-2.5-pro", "GOOGLE_VERTEX_BASE_URL", GOOGLE, "publishers/google/models/gemini-2.5-pro"),
]
NAMES = [row[0] for row in HOSTED]


@pytest.fixture(autouse=True)
def usual_keys(monkeypatch):
    for name in KEYS:
        monkeypatch.setenv(name, "usual-key")
    for name in ("FIXSMITH_API_KEY", "GOOGLE_APPLICATION_CREDENTIALS", "OLLAMA_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


def two_turns(model):
    """A tool call, replayed from the journal, and then its result."""
    journal = MemoryJournal()
    opening = ModelRequest([SystemPromptPart("Be brief."), UserPromptPart("Hello")])
    for _ in range(2):
        channel = make_router(model, journal=journal).channel("coder", 1, Deadline(60))
        first = channel.ask("0", lambda _: [opening], {"temperature": 0.5}, [LOOK])
    [call] = first.tool_calls
    assert (call.tool_name, call.args_as_dict()) == ("look", {"at": 1})
    result = ModelRequest([ToolReturnPart("look", "A heron", call.tool_call_id)])
    channel.ask("1", lambda _: [opening, first, result], tools=[LOOK])
    return journal.usage()


@pytest.mark.parametrize(("name", "address", "reply", "path"), HOSTED, ids=NAMES)
def test_a_hosted_model_calls_tools_and_cached_input_is_free(monkeypatch, name, address, reply, path):
    with ChatServer([Raw(reply)]) as server:
        monkeypatch.setenv(address, server.origin)
        usage = two_turns(ModelSpec(name=name))
    first, second = server.requests
    assert path in first.path and "usual-key" in str(first.headers)
    assert "A heron" in json.dumps(second.body) and "8192" in json.dumps(second.body)
    assert ("cache_control" in json.dumps(first.body)) == name.startswith("anthropic")
    assert (usage.tokens, usage.cached_tokens) == (30, 180)


@pytest.mark.parametrize("name", NAMES)
def test_a_custom_address_never_gets_the_usual_key_and_a_refusal_is_not_retried(name):
    refusal = Raw({"error": {"code": 401, "message": "Bad key", "status": "UNAUTHENTICATED"}}, 401)
    with ChatServer([refusal]) as server, pytest.raises(ModelUnavailable, match="refused the key"):
        ask(make_router(spec(server, name)))
    [request] = server.requests
    assert "usual-key" not in f"{request.headers} {request.path}"


@pytest.mark.parametrize(("name", "address"), [row[:2] for row in HOSTED[:3]])
def test_a_missing_key_is_named(monkeypatch, name, address):
    for variable in KEYS:
        monkeypatch.delenv(variable)
    variable = f"{name.partition(':')[0].upper()}_API_KEY"
    with ChatServer([error(401, "No key")]) as server, pytest.raises(ModelUnavailable, match=variable):
        monkeypatch.setenv(address, server.origin)
        ask(make_router(ModelSpec(name=name)))


@pytest.mark.parametrize("name", [*NAMES, "plain"])
def test_a_key_follows_no_redirect(monkeypatch, name):
    monkeypatch.setenv("FIXSMITH_API_KEY", "for-the-first")
    with (
        ChatServer(["Hi"]) as other,
        ChatServer([Raw({}, 307, {"Location": other.url})]) as server,
        pytest.raises(ModelUnavailable, match=f"redirects to {other.url}" if name == "plain" else None),
    ):
        ask(make_router(spec(server, name)))
    assert not other.requests and "/v1/v1/" not in server.requests[0].path


def anthropic_error(status, kind, message):
    return Raw({"type": "error", "error": {"type": kind, "message": message}}, status)


def google_error(status, kind, *details):
    return Raw({"error": {"code": status, "status": kind, "message": "No", "details": list(details)}}, status)


RPC = "type.googleapis.com/google.rpc"
DAILY = {"quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier"}
OPENAI_REFUSAL = {"type": "message", "id": "m", "content": [{"type": "refusal", "refusal": "I cannot"}]}


@pytest.mark.parametrize(
    ("provider", "reply", "wait"),
    [
        (0, anthropic_error(529, "overloaded_error", "Overloaded"), 0.5),
        (0, anthropic_error(408, "timeout_error", "Timed out"), 0.5),
        (0, DROP, 0.5),
        (1, error(429, "Rate limit reached", {"retry-after-ms": "2500"}), 2.5),
        (2, google_error(429, "RESOURCE_EXHAUSTED", {"@type": f"{RPC}.RetryInfo", "retryDelay": "9s"}), 9),
    ],
)
def test_a_hosted_model_is_waited_for(monkeypatch, waits, provider, reply, wait):
    name, address, answer, _ = HOSTED[provider]
    with ChatServer([reply, Raw(answer)]) as server:
        monkeypatch.setenv(address, server.origin)
        assert ask(make_router(ModelSpec(name=name)), tools=[LOOK]).tool_calls
    assert waits == [pytest.approx(wait, abs=0.13)]


@pytest.mark.parametrize(
    ("provider", "reply", "advice"),
    [
        (0, Raw(ANTHROPIC | {"content": [], "stop_reason": "refusal"}), "declined"),
        (0, anthropic_error(400, "invalid_request_error", "Your credit balance is too low"), "no credit"),
        (1, Raw(OPENAI | {"output": [OPENAI_REFUSAL]}), "declined.*I cannot"),
        (2, Raw({"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}), "declined.*PROHIBITED"),
        (2, Raw({"candidates": [{"finishReason": "RECITATION"}]}), "declined.*RECITATION"),
        (
            2,
            google_error(429, "RESOURCE_EXHAUSTED", {"@type": f"{RPC}.QuotaFailure", "violations": [DAILY]}),
            "quota",
        ),
    ],
)
def test_a_hosted_models_lasting_refusal_is_named(monkeypatch, provider, reply, advice):
    name, address, _, _ = HOSTED[provider]
    with ChatServer([reply]) as server, pytest.raises(ModelUnavailable, match=advice):
        monkeypatch.setenv(address, server.origin)
        ask(make_router(ModelSpec(name=name)))
    assert len(server.requests) == 1


OLLAMA_PAGES = {
    "/api/version": {"version": "0.12.0"},
    "/api/show": {"capabilities": ["completion", "tools"], "model_info": {"qwen3.context_length": 40960}},
}
OLLAMA = {
    "message": {"role": "assistant", "tool_calls": [{"function": {"name": "look", "arguments": {"at": 1}}}]},
    "prompt_eval_count": 100,
    "prompt_eval_cached_count": 90,
    "eval_count": 5,
}


@pytest.mark.parametrize(("wanted", "window"), [(None, 16384), (32000, 32000), (99000, 40960)])
def test_ollama_is_told_its_window_and_not_to_cut_the_prompt(monkeypatch, wanted, window):
    with ChatServer([Raw(OLLAMA)], pages=OLLAMA_PAGES) as server:
        monkeypatch.setenv("OLLAMA_HOST", server.origin.removeprefix("http://"))
        assert two_turns(ModelSpec(name="ollama:qwen3:8b", context_tokens=wanted)).tokens == 30
    body = server.requests[1].body
    assert (body["model"], body["options"]["num_ctx"], body["truncate"]) == ("qwen3:8b", window, False)
    assert body["messages"][2]["tool_calls"][0]["function"]["arguments"] == {"at": 1}


def test_ollama_behind_a_base_url_is_recognised_and_its_overflow_is_reported():
    overflow = Raw({"error": "the input length exceeds the context length"}, 400)
    with (
        ChatServer([overflow], pages=OLLAMA_PAGES) as server,
        pytest.raises(ModelUnavailable, match="not fit"),
    ):
        ask(make_router(spec(server, "qwen3:8b")))
    assert {request.path for request in server.requests} == {"/api/chat"}


def test_a_model_that_ollama_lacks_comes_with_the_command_to_get_it():
    with ChatServer(["Hi"]) as server, pytest.raises(ModelUnavailable, match="ollama pull qwen3"):
        ask(make_router(spec(server, "ollama:qwen3")))


@pytest.mark.skipif(bool(find_spec("llama_cpp")), reason="the extra is installed")
def test_gguf_without_its_extra_gives_the_install_command():
    with pytest.raises(EnvironmentFailure, match=r"pip install .fixsmith\[gguf\]."):
        ask(make_router(ModelSpec(name="gguf:model.gguf")))
