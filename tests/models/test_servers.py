"""The ways in which servers of the chat format differ, in the words that each of them uses."""

import httpx2
import pytest
from chat_server import DROP, HANG, ChatServer, Raw, error
from model_rig import ask, make_router, spec
from pydantic_ai.messages import ModelRequest, ModelResponse, TextPart, UserPromptPart
from pydantic_ai.tools import ToolDefinition

from fixsmith.agents.asking import ask_text
from fixsmith.config.settings import ModelSpec
from fixsmith.contracts.control import Deadline
from fixsmith.contracts.errors import ModelUnavailable
from fixsmith.models import servers


def choice(content=None, finish="stop", **more):
    return Raw({"choices": [{"message": {"content": content}, "finish_reason": finish, **more}]})


def channel(server, **fields):
    return make_router(spec(server, **fields)).channel("coder", 1, Deadline(60))


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        (Raw({"error": {"code": 402, "message": "Insufficient credits"}}), "no credit"),
        (Raw({"error": {"code": "project_spend_limit_exceeded", "message": "Limit"}}, 429), "no credit"),
        (Raw({"error": {"code": 400, "message": "Error", "metadata": {"raw": "Bad role"}}}), "Bad role"),
        (Raw({"error": "Unexpected endpoint or method. (POST /chat/completions)"}), "often ends in /v1"),
        (Raw([{"error": {"code": 400, "message": "Unknown name"}}], 400), r"\(Unknown name\)"),
        (error(403, "Your input was flagged"), "flagged"),
        (error(429, "Please try again in 7m12.5s."), "resume the run later"),
        (choice("Half an ans", "content_filter"), "declined to answer"),
        (Raw({"choices": [{"message": {"content": None, "refusal": "I cannot"}}]}), r"declined.*I cannot"),
    ],
)
def test_a_lasting_failure_is_named_whatever_its_status(reply, advice):
    with ChatServer([reply]) as server, pytest.raises(ModelUnavailable, match=advice):
        ask(make_router(spec(server)))
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("reply", "wait"),
    [
        (choice("Half an ans", "error", error={"code": 502, "message": "Provider disconnected"}), 0.5),
        (choice("Half an ans", "error"), 0.5),
        (Raw({"choices": []}), 0.5),
        (DROP, 0.5),
        (Raw({"error": {"code": "tool_use_failed", "message": "Failed to call a function"}}, 400), 0.5),
        (error(402, "Too much in flight", {"Retry-After": "3"}), 3),
        (error(429, "Rate limit reached. Please try again in 12.5s."), 12.5),
        (Raw([{"error": {"code": 429, "details": [{"retryDelay": "34s"}]}}], 429), 34),
    ],
)
def test_a_passing_failure_is_waited_out(waits, reply, wait):
    with ChatServer([reply, "Hi"]) as server:
        router = make_router(spec(server))
        assert ask(router, tools=[ToolDefinition(name="look")]).text == "Hi"
    assert waits == [pytest.approx(wait, abs=0.13)]


@pytest.mark.parametrize("reply", [error(429, "Slow down"), error(503, "Loading model")])
def test_a_rate_limit_or_a_loading_model_gets_most_of_a_minute(waits, reply):
    with ChatServer([*[reply] * 4, "Hi"]) as server:
        assert ask(make_router(spec(server))).text == "Hi"
    assert 40 < sum(waits) < 60


def test_a_refusal_is_paid_for_and_goes_to_the_fallback():
    with ChatServer([choice(None, "content_filter")]) as strict, ChatServer(["Hi"]) as spare:
        router = make_router(spec(strict), spec(spare))
        assert ask(router).text == "Hi"
    assert router.journal.usage().requests == 2


def test_a_silent_server_is_not_called_unreachable_or_asked_again(monkeypatch):
    monkeypatch.setattr(servers, "_TIMEOUT", httpx2.Timeout(30, read=0.2))
    with ChatServer([HANG]) as server, pytest.raises(ModelUnavailable, match="did not answer"):
        ask(make_router(spec(server)))
    assert len(server.requests) <= 1


@pytest.mark.parametrize(
    "message",
    [
        "max_tokens is too large: 8192. This model supports at most 4096 completion tokens.",
        "`max_tokens` must be less than or equal to `4096`, which is less than the `context_window`",
        "Invalid max_tokens value, the valid range of max_tokens is [1, 4096]",
        "max_tokens: 8192 > 4096, which is the maximum allowed number of output tokens",
    ],
)
def test_the_longest_reply_is_learned(message):
    with ChatServer([error(400, message), "Hi"]) as server:
        router = make_router(spec(server))
        assert [ask(router, label=label).text for label in "ab"] == ["Hi", "Hi"]
    assert [request.body["max_tokens"] for request in server.requests] == [8192, 4096, 4096]


@pytest.mark.parametrize(
    "reply",
    [
        error(429, "Request too large for m on tokens per min (TPM): Limit 6000, Requested 30000."),
        Raw({"error": "The tokens to keep are more than the context length (n_keep: 9000 >= n_ctx: 6000)."}),
    ],
)
def test_a_prompt_that_can_never_pass_is_made_smaller(reply):
    with ChatServer([reply, "Hi"]) as server:
        asking = channel(server)
        assert ask_text(asking, "a", lambda room: "abc" * room) == "Hi"
    assert asking.endpoint.window == 6000


def test_lm_studio_is_asked_for_the_window_that_it_loaded():
    loaded = {"id": "coder-1", "max_context_length": 131072, "loaded_context_length": 4096}
    with ChatServer([], pages={"/api/v0/models": {"data": [loaded]}}) as server:
        assert channel(server).endpoint.window == 4096


@pytest.mark.parametrize(("owner", "told"), [("vllm", True), ("openai", None)])
def test_only_vllm_is_told_to_continue_an_answer(owner, told):
    messages = [ModelRequest([UserPromptPart("Count")]), ModelResponse([TextPart("1, 2,")])]
    with ChatServer(["3"], pages={"/v1/models": {"data": [{"id": "coder-1", "owned_by": owner}]}}) as server:
        channel(server).ask("a", lambda _: messages)
    assert server.requests[0].body.get("continue_final_message") is told


def test_reasoning_that_only_the_total_shows_is_counted():
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 900}
    with ChatServer([Raw(choice("Hi").body | {"usage": usage})]) as server:
        router = make_router(spec(server))
        ask(router)
    assert router.journal.usage().tokens == 900


def test_a_model_that_spent_its_reply_on_reasoning_gets_a_longer_one():
    with ChatServer(lambda got: "[1]" if got.body["max_tokens"] > 100 else choice(None, "length")) as server:
        router = make_router(spec(server))
        assert [ask(router, label=label, settings={"max_tokens": 100}).text for label in "ab"] == ["[1]"] * 2
    assert len(server.requests) == router.journal.usage().requests == 3


def test_an_address_keeps_its_query_and_openais_prefix_means_any_server():
    with ChatServer(["Hi"]) as server:
        model = ModelSpec(name="openai:m", base_url=f"{server.url}/chat/completions?api-version=1")
        ask(make_router(model), settings={"temperature": 0.5})
    [request] = server.requests
    assert request.path == "/v1/chat/completions?api-version=1"
    assert (request.body["model"], request.body["temperature"]) == ("m", 0.5)


def test_a_server_on_this_machine_is_not_reached_through_a_proxy(monkeypatch):
    with ChatServer(["From the proxy"]) as proxy, ChatServer(["Hi"]) as server:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.origin)
        assert ask(make_router(spec(server))).text == "Hi"
