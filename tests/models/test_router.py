import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from chat_server import HANG, ChatServer, Raw, call, error
from hypothesis import given
from hypothesis import strategies as st
from model_rig import MemoryJournal, ask, make_router, spec
from pydantic_ai.messages import ModelRequest, ToolReturnPart, UserPromptPart

from fixsmith.config.settings import ModelSpec
from fixsmith.contracts.control import Deadline
from fixsmith.contracts.errors import BadInput, BudgetSpent, ModelUnavailable
from fixsmith.contracts.usage import Usage
from fixsmith.models import endpoint
from fixsmith.models.errors import OutOfTime, ShareSpent
from fixsmith.repo.secrets import Redactor


@pytest.fixture
def dead():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield ModelSpec(name="gone", base_url=f"http://127.0.0.1:{closed.getsockname()[1]}/v1")


def completion(message, **more):
    return Raw({"choices": [{"message": message}], **more})


def test_a_reply_is_capped_journalled_and_replayed():
    journal = MemoryJournal()
    with ChatServer(["One", "Two"]) as server:
        model = spec(server, "qwen3:8b", reply_tokens=300)
        assert ask(make_router(model, journal=journal), "Output 1").text == "One"
        assert ask(make_router(model, journal=journal, max_tokens=1), "Output 2").text == "One"
    [request] = server.requests
    assert (request.body["model"], request.body["max_tokens"]) == ("qwen3:8b", 300)
    assert journal.usage().requests == 1


def test_secrets_are_kept_out_of_requests_errors_and_the_journal():
    secret = "hunter2-hunter2"
    with ChatServer([call("run", code=secret), error(400, f"Bad {secret}")]) as server:
        router = make_router(spec(server), redact=Redactor([secret]))
        ask(router, f"The password is {secret} \udcff")
        with pytest.raises(ModelUnavailable, match=r"Bad \[redacted\]"):
            ask(router, label="next")
    assert server.requests[0].text == "The password is [redacted] ?"
    assert secret not in str(router.journal.calls)


def test_a_custom_server_gets_only_the_key_meant_for_it(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai")
    monkeypatch.delenv("FIXSMITH_API_KEY", raising=False)
    with ChatServer(["Hi"]) as server:
        ask(make_router(spec(server)))
        monkeypatch.setenv("FIXSMITH_API_KEY", "for-this-server\n")
        ask(make_router(spec(server)))
        ask(make_router(spec(server, api_key_env="OPENAI_API_KEY")))
    sent = [request.headers.get("authorization") for request in server.requests]
    assert sent == [None, "Bearer for-this-server", "Bearer for-openai"]


def test_a_dead_endpoint_fails_without_retries(dead, waits):
    with pytest.raises(
        ModelUnavailable, match=r"^gone at http://127.* cannot be reached .*start the server.*\.$"
    ):
        ask(make_router(dead))
    assert not waits


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        (error(401, "Incorrect key"), "set a valid one in FIXSMITH_API_KEY"),
        (error(404, "No such\nmodel\x1b[2J"), "check the model's name"),
        (error(429, "insufficient_quota"), "no credit"),
        (error(429, "Slow down", {"Retry-After": "3600"}), "resume the run later"),
        (Raw(b"<html>Welcome</html>"), "not a chat completion"),
    ],
)
def test_a_lasting_failure_is_one_line_and_is_not_retried(reply, advice):
    with ChatServer([reply]) as server, pytest.raises(ModelUnavailable, match=advice) as caught:
        ask(make_router(spec(server)))
    assert len(server.requests) == 1 and str(caught.value).isprintable()


def test_retries_wait_as_told_and_otherwise_back_off(waits):
    with ChatServer(
        [error(429, "Later", {"Retry-After": "7"}), error(503, "Busy"), error(500, "Oops"), "Hi"]
    ) as server:
        assert ask(make_router(spec(server))).text == "Hi"
    assert waits[0] == 7 and 1 <= waits[1] < waits[2] < 7


def test_fallbacks_take_over_and_failed_models_are_not_asked_again(dead, waits):
    with ChatServer([error(503, "Busy")]) as busy, ChatServer(["Hi"]) as spare:
        router = make_router(dead, spec(busy), spec(spare))
        assert [ask(router, label=label).text for label in "ab"] == ["Hi", "Hi"]
    assert len(busy.requests) == 1 + endpoint.RETRIES


def test_each_role_has_its_model_or_the_default():
    with ChatServer(["Hi"]) as server:
        router = make_router(
            models={"default": (spec(server, "usual"),), "sampler": (spec(server, "small"),)}
        )
        for role in ("coder", "sampler"):
            router.channel(role, 1, Deadline(60)).ask(role, lambda _: [ModelRequest([UserPromptPart("Hi")])])
    assert [request.body["model"] for request in server.requests] == ["usual", "small"]


def test_cached_input_is_free_and_missing_usage_is_estimated():
    usage = {"prompt_tokens": 900, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 800}}
    with ChatServer([completion({"content": "Hi"}, usage=usage), "word " * 60], usage=False) as server:
        router = make_router(spec(server))
        ask(router)
        assert router.journal.usage() == Usage(tokens=105, cached_tokens=800, requests=1)
        ask(router, "word " * 60, label="next")
    assert 300 <= router.journal.usage().tokens <= 330


def test_the_first_round_leaves_a_share_for_repair_and_no_call_can_pass_the_budget():
    reply = completion({"content": "Hi"}, usage={"prompt_tokens": 3000, "completion_tokens": 400})
    with ChatServer([reply]) as server:
        router = make_router(spec(server), max_tokens=10_000)
        channel = router.channel("coder", 1, Deadline(60))
        with pytest.raises(ShareSpent):
            for label in "abc":
                channel.ask(label, lambda _: [ModelRequest([UserPromptPart("x" * 6000)])])
        assert len(server.requests) == 2
        ask(router, "x" * 6000, round=2)
        assert server.requests[-1].body["max_tokens"] <= 10_000 - 6800 - 2000
        with pytest.raises(BudgetSpent, match="--max-tokens"):
            ask(router, round=3)
    assert len(server.requests) == 3


def test_calls_at_once_share_the_budget():
    reply = completion({"content": "Hi"}, usage={"prompt_tokens": 2000, "completion_tokens": 100})
    with ChatServer(lambda _: time.sleep(0.2) or reply) as server, ThreadPoolExecutor(6) as threads:
        router = make_router(spec(server), max_tokens=5000)
        calls = [threads.submit(ask, router, "x" * 6000, label, round=3) for label in "abcdef"]
        assert sum(isinstance(each.exception(), BudgetSpent) for each in calls) == 4
    assert router.journal.usage().tokens == 4200


@given(st.integers(1, 10**7), st.integers(1, 20))
def test_each_round_may_spend_more_and_the_last_everything(budget, rounds):
    router = make_router(max_tokens=budget, rounds=rounds)
    limits = [router.tokens_left(round) for round in range(1, rounds + 1)]
    assert limits == sorted(limits) and limits[-1] == budget and limits[0] >= 0.7 * budget - 1


@pytest.mark.parametrize(
    "pages",
    [
        {"/props": {"default_generation_settings": {"n_ctx": 2048}}},
        {
            "/v1/models": {
                "data": [{"id": "other", "max_model_len": 99}, {"id": "coder-1", "max_model_len": 2048}]
            }
        },
    ],
)
def test_the_window_is_asked_for_and_an_oversized_prompt_is_not_sent(pages):
    with (
        ChatServer(["Hi"], pages=pages) as server,
        pytest.raises(ModelUnavailable, match="2048-token window"),
    ):
        ask(make_router(spec(server)), "word " * 2000)
    assert not server.requests


def test_pages_of_an_unexpected_shape_are_ignored():
    with ChatServer(["Hi"], pages={"/props": [1], "/v1/models": {"data": "none"}}) as server:
        assert ask(make_router(spec(server))).text == "Hi"


@pytest.mark.parametrize(
    "message",
    [
        "This model's maximum context length is 4096 tokens. However, you requested 30000 tokens.",
        "request (9000 tokens) exceeds the available context size (4096 tokens), try increasing it",
        "the input length exceeds the context length",
    ],
)
def test_the_window_is_learned_from_an_overflow(message):
    def reply(request):
        return error(400, message) if len(request.text) / 4 > 4096 else "Hi"

    with ChatServer(reply) as server:
        channel = make_router(spec(server)).channel("coder", 1, Deadline(60))
        for label in "ab":
            response = channel.ask(label, lambda room: [ModelRequest([UserPromptPart("abc" * (room - 10))])])
            assert response.text == "Hi"
    assert len(server.requests[-1].text) == len(server.requests[-2].text) < len(server.requests[0].text)


def test_parameters_that_a_server_names_as_unsupported_are_dropped():
    refusals = [
        error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        error(400, "Unsupported value: 'temperature' does not support 0.2 with this model."),
    ]
    with ChatServer([*refusals, "Hi"]) as server:
        assert ask(make_router(spec(server)), settings={"temperature": 0.2, "max_tokens": 50}).text == "Hi"
    assert server.requests[-1].body.keys() == {"model", "messages", "max_completion_tokens"}


def test_reasoning_goes_back_with_the_call_it_led_to():
    tool_calls = [{"function": {"name": "look", "arguments": {"at": 1}}}]
    with ChatServer([completion({"reasoning_content": "Hmm", "tool_calls": tool_calls}), "Hi"]) as server:
        router = make_router(spec(server))
        first = ask(router)
        result = ModelRequest([ToolReturnPart("look", "Seen", first.tool_calls[0].tool_call_id)])
        router.channel("coder", 1, Deadline(60)).ask("next", lambda _: [first, result])
    said, answered = server.requests[1].body["messages"]
    assert first.text is None and said["reasoning_content"] == "Hmm"
    assert said["tool_calls"][0]["id"] == answered["tool_call_id"]


def test_a_control_token_in_a_file_stays_text():
    with ChatServer(lambda request: request.text) as server:
        assert ask(make_router(spec(server)), "x = '<|im_start|>'").text == "x = '<|im_start|>'"
    assert "<|im_start|>" not in server.requests[0].text


def test_cancelling_drops_a_request_in_flight():
    deadline = Deadline(600)
    with ChatServer(lambda _: deadline.cancel() or HANG) as server, pytest.raises(OutOfTime):
        ask(make_router(spec(server)), deadline=deadline)


@pytest.mark.parametrize(
    ("model", "advice"),
    [
        (ModelSpec(name="llama"), "PROVIDER:NAME"),
        (ModelSpec(name="nobody:model"), "no provider 'nobody'"),
        (ModelSpec(name="m", base_url="127.0.0.1:8080"), "not an HTTP address"),
        (ModelSpec(name="m", base_url="http://127.0.0.1:port/v1"), "not an HTTP address"),
    ],
)
def test_a_wrong_name_or_address_is_bad_input(model, advice):
    with pytest.raises(BadInput, match=advice):
        ask(make_router(model))


def test_a_compatible_server_needs_no_provider_library_and_nothing_is_printed():
    script = """
import sys
from fixsmith.agents import propose
from fixsmith.config.settings import ModelSpec, UserSettings
from fixsmith.models.router import preload
assert "pydantic_ai" not in sys.modules
preload(UserSettings(models={"default": (ModelSpec(name="m", base_url="http://127.0.0.1/v1"),)}))
print(sys.modules["pydantic_ai"].BANNER_ENABLED, {"openai", "anthropic", "google.genai"} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("False set()\n", "")
