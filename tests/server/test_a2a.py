"""Flows as A2A agents, through the SDK and on the wire."""

import asyncio
import base64
import json
import subprocess
from uuid import uuid4

import httpx2
import pytest
from a2a.client import ClientConfig, ClientFactory
from a2a.compat.v0_3.types import AgentCard as AgentCard03
from a2a.helpers import get_data_parts, new_text_message
from a2a.types import CancelTaskRequest, GetTaskRequest, Role, SendMessageRequest, TaskState
from servers import TOKEN, Served, running, until

from fixsmith.api.running import start
from fixsmith.contracts.flows import FlowFile


def test_a_flow_calls_a_served_agent_by_its_cards_schema(served, home, tmp_path, monkeypatch):
    monkeypatch.setenv("THEIR_TOKEN", TOKEN)
    agent = f'[services.agents.theirs]\nurl = "{served.url}/a2a/ask"\ntoken_env = "THEIR_TOKEN"'
    (home / "config.toml").write_text(agent)

    def call(message):
        step = {"uses": "call_agent", "with": {"agent": "theirs", "message": message}}
        text = json.dumps({"name": "caller", "outputs": {"reply": "{{ reply }}"}, "steps": {"call": step}})
        return start(FlowFile(name="caller", origin="file", text=text), {}, repo=tmp_path).outputs

    assert call({"question": "there"}) == {"reply": {"answer": "echo there"}}
    assert call({"question": 1})["mismatch"]["field"] == "question"


def test_only_public_agents_show_without_a_token(served):
    stranger, card = served.client(), "/a2a/{}/.well-known/agent-card.json"
    assert [each["name"] for each in stranger.get("/.well-known/agent-cards").json()["agents"]] == ["twice"]
    statuses = [stranger.get(card.format(name)).status_code for name in ("twice", "ask", "nothing")]
    assert statuses == [200, 401, 401]
    private = served.http.get(card.format("ask")).json()
    assert private["description"] == "Runs the Fixsmith flow ask."
    schemas = private["capabilities"]["extensions"][0]["params"]["ask"]
    assert schemas["inputSchema"]["required"] == ["question"]


@pytest.mark.parametrize("version", ["1.0", "0.3"])
def test_a2a_sends_streams_gets_and_cancels(served, version):
    async def connect(http, name, streaming):
        from a2a.client import A2ACardResolver

        card = await A2ACardResolver(http, f"{served.url}/a2a/{name}").get_agent_card()
        [interface] = [each for each in card.supported_interfaces if each.protocol_version == version]
        del card.supported_interfaces[:]
        card.supported_interfaces.append(interface)
        return ClientFactory(ClientConfig(streaming=streaming, httpx_client=http)).create(card)

    def saying(text, **more):
        return SendMessageRequest(message=new_text_message(text, role=Role.ROLE_USER, **more))

    async def session():
        http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}, timeout=120, trust_env=False)
        client = await connect(http, "ask", False)
        [sent] = [each.task async for each in client.send_message(saying("hello"))]
        got = await client.get_task(GetTaskRequest(id=sent.id))
        assert got.status.state == TaskState.TASK_STATE_COMPLETED
        assert get_data_parts(got.artifacts[0].parts) == [{"answer": "echo hello"}]

        stream = (await connect(http, "ask", True)).send_message(saying("HANG on"))
        task = (await anext(stream)).task
        assert (await anext(stream)).status_update.status.state == TaskState.TASK_STATE_WORKING
        cancelled = await client.cancel_task(CancelTaskRequest(id=task.id))
        assert cancelled.status.state == TaskState.TASK_STATE_CANCELED
        await stream.aclose()

        gate = await connect(http, "gate", False)
        [waiting] = [each.task async for each in gate.send_message(saying("the release"))]
        assert waiting.status.state == TaskState.TASK_STATE_INPUT_REQUIRED
        answer = saying("approve", task_id=waiting.id, context_id=waiting.context_id)
        [done] = [each.task async for each in gate.send_message(answer)]
        assert done.status.state == TaskState.TASK_STATE_COMPLETED

    asyncio.run(session())
    until(lambda: not served.http.get("/api/runs?status=running").json()["runs"])


OLD_NAMES = {
    "SendMessage": "message/send",
    "SendStreamingMessage": "message/stream",
    "GetTask": "tasks/get",
    "CancelTask": "tasks/cancel",
    "SubscribeToTask": "tasks/resubscribe",
    "ListTaskPushNotificationConfigs": "tasks/pushNotificationConfig/list",
    "GetExtendedAgentCard": "agent/getAuthenticatedExtendedCard",
}


class Wire:
    """JSON-RPC as it is written, without the SDK's client. Version 0.3 sends no version header."""

    def __init__(self, http, agent, version="1.0"):
        self.http, self.path, self.old = http, f"/a2a/{agent}", version == "0.3"
        self.headers = {} if self.old else {"A2A-Version": version}

    def answers(self, method, **params):
        name = OLD_NAMES.get(method, method) if self.old else method
        body = {"jsonrpc": "2.0", "id": 7, "method": name, "params": params}
        with self.http.stream("POST", self.path, json=body, headers=self.headers) as response:
            for line in response.iter_lines():
                if line.startswith(("{", "data:")):
                    answer = json.loads(line.removeprefix("data:"))
                    assert (response.status_code, answer["jsonrpc"], answer["id"]) == (200, "2.0", 7)
                    yield answer["error"]["code"] if "error" in answer else answer["result"]

    def call(self, method, **params):
        [answer] = self.answers(method, **params)
        return answer.get("task", answer) if isinstance(answer, dict) else answer

    def message(self, *parts, **more):
        parts = [{"text": part} if isinstance(part, str) else part for part in parts]
        if self.old:
            parts, more = [{"kind": next(iter(part))} | part for part in parts], {"kind": "message"} | more
        return {"role": "user" if self.old else "ROLE_USER", "messageId": str(uuid4()), "parts": parts} | more

    def send(self, *parts, **more):
        return self.call("SendMessage", message=self.message(*parts, **more))

    def file(self, media_type, content):
        coded = base64.b64encode(content).decode()
        old = {"file": {"bytes": coded, "mimeType": media_type}}
        return old if self.old else {"raw": coded, "mediaType": media_type}


def state(told):
    status = told.get("task", told.get("statusUpdate", told))["status"]
    return status["state"].lower().removeprefix("task_state_").replace("_", "-")


@pytest.mark.parametrize("version", ["1.0", "0.3"])
def test_a2a_gives_the_error_codes_of_the_specification(served, version):
    wire = Wire(served.http, "gate", version)
    for method in ("GetTask", "CancelTask", "SubscribeToTask"):
        assert wire.call(method, id="none") == -32001
    assert wire.send("hello", taskId="none") == -32001
    assert wire.call("ListTaskPushNotificationConfigs", id="none", taskId="none") == -32003
    assert wire.call("GetExtendedAgentCard") == -32004
    assert wire.send(wire.file("image/png", b"\x89PNG")) == -32005
    assert wire.call("NoSuchMethod") == -32601
    assert [wire.call("SendMessage"), wire.send(), wire.call("SendMessage", message={"parts": 1})] == [
        -32602
    ] * 3
    assert Wire(served.http, "gate", "99.0").send("hello") == -32009
    for content, media_type, code in [
        ("{", "application/json", -32700),
        ('{"jsonrpc": "1.0", "id": 1, "method": "GetTask"}', "application/json", -32600),
        ('{"jsonrpc": "2.0", "id": {}, "method": "GetTask"}', "application/json; charset=utf-8", -32600),
        ("{}", "text/plain", -32005),
    ]:
        answer = served.http.post(wire.path, content=content, headers={"Content-Type": media_type})
        assert answer.json()["error"]["code"] == code


@pytest.mark.parametrize("version", ["1.0", "0.3"])
def test_an_a2a_task_goes_through_the_states_of_the_specification(served, version):
    wire = Wire(served.http, "gate", version)
    task = wire.send(wire.file("text/plain", "the café".encode("utf-16")))
    name = task["id"]
    assert state(task) == "input-required"
    again = wire.send("Which one?", taskId=name)
    assert (state(again), again["contextId"]) == ("input-required", task["contextId"])
    assert again["status"]["message"]["parts"][0]["text"].startswith("Ship the café?")
    assert wire.send("approve", taskId=name, contextId="another") == -32602
    histories = (wire.call("GetTask", id=name, historyLength=length).get("history", []) for length in (1, 2))
    assert [*map(len, histories)] == [1, 2]
    assert wire.call("GetTask", id=name, historyLength=-1) == -32602

    streams = [wire.answers("SubscribeToTask", id=name) for _ in range(3)]
    assert [state(next(stream)) for stream in streams] == ["input-required"] * 3
    streams.pop().close()
    assert state(wire.send("approve", taskId=name)) == "completed"
    first, second = map(list, streams)
    assert first == second and state(first[-1]) == "completed"
    late = wire.call("CancelTask", id=name), wire.send("more", taskId=name)
    assert (*late, wire.call("SubscribeToTask", id=name)) == (-32002, -32004, -32004)
    assert [state(wire.send(part)) for part in ({"data": {"what": 1}}, "")] == ["rejected", "input-required"]


def test_a2a_lists_a_callers_own_tasks_newest_first(served):
    wire = Wire(served.client(served.token("lister", "operator")), "gate")
    linked, waiting = wire.send({"url": "https://example.com/report.txt"}), wire.send("it")
    page = wire.call("ListTasks", pageSize=1, historyLength=0)
    assert (page["totalSize"], page["tasks"][0]["id"]) == (2, waiting["id"])
    assert not page["tasks"][0].keys() & {"history", "artifacts"}
    last = wire.call("ListTasks", pageSize=1, pageToken=page["nextPageToken"])
    assert (last["tasks"][0]["id"], state(last["tasks"][0])) == (linked["id"], "rejected")
    assert last["nextPageToken"] == ""
    assert wire.call("ListTasks", contextId=linked["contextId"])["totalSize"] == 1
    assert [wire.call("ListTasks", **bad) for bad in ({"pageSize": 101}, {"pageToken": "!"})] == [-32602] * 2
    assert Wire(served.http, "gate").call("GetTask", id=waiting["id"]) == -32001


def test_an_a2a_card_suits_both_versions_and_can_be_cached(served):
    path = "/a2a/twice/.well-known/agent-card.json"
    answer = served.client().get(path)
    card = AgentCard03.model_validate(answer.json())
    assert (card.url, card.protocol_version) == (f"{served.url}/a2a/twice", "0.3")
    assert [each["protocolVersion"] for each in answer.json()["supportedInterfaces"]] == ["1.0", "0.3"]
    assert answer.headers["Cache-Control"] == "public, max-age=60"
    assert served.client().get(path, headers={"If-None-Match": answer.headers["ETag"]}).status_code == 304


def test_a2a_tasks_follow_runs_that_were_answered_elsewhere_or_outlived_a_server(served):
    def waiting_run():
        return served.http.get("/api/runs?flow=gate&limit=1").json()["runs"][0]["run"]

    wire = Wire(served.http, "gate")
    task, run = wire.send("this")["id"], waiting_run()
    served.http.post(f"/api/runs/{run}/approve")
    served.ended(run)
    assert state(wire.call("GetTask", id=task)) == "completed"

    flags = "serve", "--port", 0, "--json", "--no-worker", "--repo", served.project
    with running(served.home, *flags, stdout=subprocess.PIPE) as process:
        mortal = Served(process, served.home).http
        task, run = Wire(mortal, "gate").send("that")["id"], waiting_run()
        slow = Wire(mortal, "ask")
        stream = slow.answers("SendStreamingMessage", message=slow.message("HANG past the server"))
        working = next(stream)["task"]["id"]
        assert state(next(stream)) == "working"
    assert state(wire.call("CancelTask", id=task)) == "canceled"
    assert served.status(run) == "cancelled"
    stream = Wire(served.http, "ask").answers("SubscribeToTask", id=working)
    assert state(next(stream)) == "working"
    run = served.http.get("/api/runs?flow=ask&limit=1").json()["runs"][0]["run"]
    served.http.post(f"/api/runs/{run}/cancel")
    assert state([*stream][-1]) == "canceled"
