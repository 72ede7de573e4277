"""The adapters, with small programs as agents."""

import sys
from pathlib import Path
from textwrap import dedent

import pytest
from chat_server import ChatServer
from model_rig import MemoryJournal
from projects import make_project

from fixsmith.config.agents import AgentSettings, OutsideAgent
from fixsmith.config.loading import read_user_settings
from fixsmith.config.settings import UserSettings
from fixsmith.contracts.control import Deadline
from fixsmith.contracts.errors import BadInput, BudgetSpent, ModelUnavailable
from fixsmith.models.outside.ask import ask_agent
from fixsmith.models.router import Router
from fixsmith.repo.secrets import Redactor
from fixsmith.sandbox.snapshot import Snapshot

PYTHON = {"read": (Path(sys.prefix), Path(sys.base_prefix))}
FILES = {"a.txt": "a\n", "b.txt": "b\n", ".env": "KEY=hunter2-is-secret", ".gitignore": ".venv\nbuild/\n"}
SPEAKER = """
    import json, sys
    def send(**message): print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
    def update(**fields): send(method="session/update", params={"sessionId": "s", "update": fields})
    def say(text): update(sessionUpdate="agent_message_chunk", content={"type": "text", "text": text})
    def answer(result): send(id=json.loads(input())["id"], result=result)
    answer({"protocolVersion": 1})
    answer({"sessionId": "s"})
    prompt = json.loads(input())
"""


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outside")
    return Snapshot.take(make_project(folder / "project", FILES), folder / "home")


def shell(script, **grants):
    return OutsideAgent(command=("sh", "-c", script), protocol="command", **grants)


def python(script, protocol="acp", **grants):
    return OutsideAgent(
        command=(sys.executable, "-Sc", dedent(script)), protocol=protocol, **PYTHON, **grants
    )


def ask(base, agent, prompt="Hello", journal=None, seconds=60):
    settings = UserSettings(agents=AgentSettings(outside={"helper": agent}))
    router = Router(settings, journal or MemoryJournal(), Redactor(["hunter2-is-secret"]), Deadline(60))
    return ask_agent(router, "helper", prompt, base, key="call", deadline=Deadline(seconds))


def test_a_command_works_on_a_copy_and_is_not_run_again_on_resume(base):
    script = (
        "cat; cat .env; echo noise >&2; echo new >a.txt; rm b.txt; mkdir -p build new; echo >build/x; "
        "echo >new/c.txt; ln -s a.txt link; echo >>.git/config"
    )
    journal = MemoryJournal()
    reply = ask(base, shell(script), "$(id) hunter2-is-secret", journal)
    assert reply.text == "$(id) [redacted]"
    assert base.changed(reply.snapshot) == ["a.txt", "b.txt", "new/c.txt"]
    assert (reply.snapshot.text("a.txt"), (base.root / "a.txt").read_text()) == ("new\n", "a\n")
    assert ask(base, shell("exit 1"), journal=journal) == reply


def test_it_gets_the_credentials_that_are_granted_and_they_do_not_come_back(base, tmp_path, monkeypatch):
    for name, value in {"HOME": tmp_path, "LOGIN": "granted-value", "OTHER": "withheld"}.items():
        monkeypatch.setenv(name, str(value))
    for name in ("login", "other"):
        (tmp_path / name).write_text(f"{name} file")
    grants = {"env": ("LOGIN",), "files": (Path("~/login"),), "variables": {"MODE": "quiet"}}
    reply = ask(base, shell('cat ~/login ~/other; echo ",$LOGIN,$OTHER,$MODE"; echo >~/login', **grants))
    assert (reply.text, (tmp_path / "login").read_text()) == ("login file,[redacted],,quiet", "login file")
    with pytest.raises(ModelUnavailable, match=r"credential into a\.txt"):
        ask(base, shell('echo "$LOGIN" >a.txt', **grants))


def test_it_reaches_the_granted_host_and_no_other(base):
    script = """
        import http.client, os, sys
        proxy = os.environ["HTTPS_PROXY"].removeprefix("http://")
        for address in input().split():
            connection = http.client.HTTPConnection(proxy)
            connection.set_tunnel(address)
            connection.request("GET", "/page")
            print(connection.getresponse().read().decode())
    """
    with (
        ChatServer([], pages={"/page": "granted"}) as granted,
        ChatServer([], pages={"/page": "no"}) as other,
    ):
        first, second = (server.origin.removeprefix("http://") for server in (granted, other))
        agent = python(script, "command", hosts=(first,))
        assert ask(base, agent, first).text == '"granted"'
        with pytest.raises(ModelUnavailable, match=f"403.*tried to reach {second}"):
            ask(base, agent, second)


def test_the_protocol_grants_permission_and_takes_the_last_message(base):
    script = """
    say("Let me look. ")
    update(sessionUpdate="tool_call", toolCallId="1", title="Edit")
    kinds = ("reject_once", "allow_always", "allow_once")
    options = [{"optionId": kind, "name": kind, "kind": kind} for kind in kinds]
    params = {"sessionId": "s", "toolCall": {"toolCallId": "1"}, "options": options}
    send(id=9, method="session/request_permission", params=params)
    open("a.txt", "w").write(json.loads(input())["result"]["outcome"]["optionId"])
    say("You said: ")
    say(str(len(prompt["params"]["prompt"][0]["text"])))
    send(id=prompt["id"], result={"stopReason": "end_turn"})
    """
    reply = ask(base, python(SPEAKER + script), "x" * 200_000)
    assert (reply.text, reply.snapshot.text("a.txt")) == ("You said: 200000", "allow_once")


def test_messages_stay_apart_and_what_the_protocol_does_not_know_is_passed_over(base):
    script = """
    print("Loaded cached credentials.", flush=True)
    update(sessionUpdate="of_a_later_version")
    for name, text in (("1", "Found "), ("1", "it."), ("2", "## Root cause")):
        update(sessionUpdate="agent_message_chunk", messageId=name, content={"type": "text", "text": text})
    send(id=prompt["id"], result={"stopReason": "end_turn"})
    """
    assert ask(base, python(SPEAKER + script)).text == "Found it.\n\n## Root cause"


@pytest.mark.parametrize(
    ("agent", "reason"),
    [
        (OutsideAgent(command=("no-such-agent",)), "not installed"),
        (shell("echo Please log in >&2; exit 3"), r"exit status 3 \(Please log in\)"),
        (shell("true", env=("NO_SUCH_KEY",)), "NO_SUCH_KEY, which is not set"),
        (shell("sleep 30", max_seconds=0.2), "max_seconds"),
        (shell("head -c 2000000 /dev/zero"), "longer than 1 MB"),
        (python("raise SystemExit('No model')"), r"without an answer \(No model\)"),
        (
            python(SPEAKER + '    send(id=prompt["id"], error={"code": -32000, "message": "Log in"})'),
            "Log in; give it a key with `env`",
        ),
        (python(SPEAKER.replace('Version": 1', 'Version": 2')), "version 2 of the protocol"),
        (python(SPEAKER + '    send(id=prompt["id"], result={"stopReason": "max_tokens"})'), "max_tokens"),
        (python(SPEAKER + "    input()", max_seconds=0.5), "max_seconds"),
    ],
)
def test_a_failure_is_named(base, agent, reason):
    with pytest.raises(ModelUnavailable, match=reason):
        ask(base, agent)


def test_the_runs_own_time_limit_holds(base):
    with pytest.raises(BudgetSpent):
        ask(base, shell("sleep 30"), seconds=0.2)


def test_a_role_must_name_a_defined_agent(home):
    (home / "config.toml").write_text('[agents]\ncoder = "nobody"\n')
    with pytest.raises(BadInput, match=r"agents\.outside\.nobody"):
        read_user_settings(home)
