"""One real server with its worker, through HTTP, MCP and A2A."""

import asyncio
import base64
import json
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from uuid import uuid4

import httpx2
import pytest
from a2a.client import ClientConfig, ClientFactory
from a2a.compat.v0_3.types import AgentCard as AgentCard03
from a2a.helpers import get_data_parts, new_text_message
from a2a.types import CancelTaskRequest, GetTaskRequest, Role, SendMessageRequest, TaskState
from chat_server import HANG, ChatServer
from harness import FIXSMITH, files_of
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from projects import make_project
from servers import TOKEN, Served, running, serving, until

from fixsmith.api.running import start
from fixsmith.contracts.flows import FlowFile

PROJECT = {
    "shop.py": "def total(price, count):\n    return price + count\n",
    "test_shop.py": "from shop import total\ndef test_total(): assert total(3, 4) == 12\n",
}
PATCH = """--- a/shop.py
+++ b/shop.py
@@ -1,2 +1,2 @@
 def total(price, count):
-    return price + count
+    return {}
"""


def reply(request):
    return HANG if "HANG" in request.text else f"echo {request.body['messages'][-1]['content']}"


class Collector(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.received += self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    project = make_project(tmp_path_factory.mktemp("serve") / "shop", PROJECT)
    collector = HTTPServer(("127.0.0.1", 0), Collector)
    collector.received = b""
    threading.Thread(target=collector.serve_forever, daemon=True).start()
    config = f"""
        [serve]
        public_agents = ["twice"]
        body_mb = 1
        concurrency = 8
        traces_endpoint = "http://127.0.0.1:{collector.server_port}"
    """
    with ChatServer(reply) as model:
        flags = "--repo", project, "--model", "scripted", "--base-url", model.url
        with serving(tmp_path_factory.mktemp("home"), *flags, config=config) as served:
            served.model, served.project, served.collector = model, project, collector
            yield served
    collector.shutdown()


def test_every_route_but_health_login_and_public_cards_needs_a_token(served):
    stranger = served.client("a-wrong-token")
    paths = served.http.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path, methods in paths.items() for method in methods if path != "/health"]
    for method, path in [*routes, ("get", "/openapi.json"), ("post", "/mcp"), ("post", "/a2a/twice")]:
        assert stranger.request(method, path).status_code == 401, path
    assert [stranger.get(path).status_code for path in ("/health", "/login")] == [200, 200]


def test_other_hosts_and_origins_and_large_bodies_are_refused(served):
    assert served.http.get("/health", headers={"Host": "shop.example"}).status_code == 421
    assert served.http.get("/api/runs", headers={"Origin": "http://localhost:1"}).status_code == 403
    assert served.http.get("/api/runs", headers={"Origin": served.url}).status_code == 200
    assert served.http.post("/api/triage", json={"text": "x" * 2**20}).status_code == 413
    chunks = iter([b'{"text": "', b"x" * 2**20, b'"}'])
    typed = {"Content-Type": "application/json"}
    assert served.http.post("/api/triage", content=chunks, headers=typed).status_code == 413


def test_roles_and_revoking(served):
    token = served.token("reader", "viewer")
    viewer, operator = served.client(token), served.client(served.token("doer", "operator"))
    assert viewer.get("/api/runs").status_code == 200
    assert viewer.post("/api/runs", json={"flow": "gate"}).status_code == 403
    assert operator.post("/api/tokens", json={"name": "more", "role": "admin"}).status_code == 403
    assert viewer.post("/a2a/gate", json={}).status_code == 403
    pushing = {"flow": "build", "inputs": {"task": "A cart", "pull_request": True}}
    assert operator.post("/api/runs", json=pushing).status_code == 403
    assert not any(
        token.encode() in data or TOKEN.encode() in data for data in files_of(served.home).values()
    )
    browser = served.client()
    assert browser.post("/login", data={"token": token}).status_code == 303
    assert browser.get("/api/runs").status_code == 200
    served.http.delete("/api/tokens/reader")
    assert [each.get("/api/runs").status_code for each in (viewer, browser)] == [401, 401]


def test_the_printed_link_logs_in(served):
    browser = served.client()
    assert browser.get("/login?code=guess").status_code == 401
    assert browser.get(served.about["login"]).status_code == 303
    assert browser.get("/api/tokens").status_code == 200


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ({"flow": "gate", "repo": "/etc"}, 404, "registered repository: shop"),
        ({"flow": "gate", "base_url": "http://127.0.0.1:1"}, 422, "not a known field"),
        ({"flow": "../../config.yaml"}, 400, "in the repository"),
        ({"flow": "ask", "inputs": {"question": 1}}, 400, "`question`"),
        ({"flow": "gate", "commit": "main"}, 400, "URL"),
    ],
)
def test_a_bad_submission_is_explained(served, body, status, words):
    answer = served.http.post("/api/runs", json=body)
    assert answer.status_code == status
    assert words in answer.json()["error"]


def test_a_number_that_json_cannot_hold_is_refused(served):
    body, typed = '{"flow": "gate", "inputs": {"what": 1e999}}', {"Content-Type": "application/json"}
    assert "infinite" in served.http.post("/api/runs", content=body, headers=typed).json()["error"]


def test_runs_on_other_projects_do_not_exist(served, tmp_path, monkeypatch):
    monkeypatch.setenv("FIXSMITH_HOME", str(served.home))
    other = start("diagnose", {"report": "total is wrong"}, repo=make_project(tmp_path, PROJECT)).run
    assert served.http.get(f"/api/runs/{other}").status_code == 404
    assert other not in served.http.get("/api/runs").text + served.http.get("/api/runs/search?q=total").text


def test_a_run_is_followed_listed_found_and_traced(served):
    run = served.submit("twice", question="about the marmalade invoice")
    events, ended = served.events(run)
    assert ended["outputs"] == {"answer": "echo second about the marmalade invoice"}
    assert [data["step"] for _, data in events if data["kind"] == "node"] == ["first", "second"]
    assert served.events(run, after=events[0][0])[0] == events[1:]
    [listed] = served.http.get("/api/runs", params={"flow": "twice", "limit": 1}).json()["runs"]
    assert (listed["run"], listed["title"]) == (run, "about the marmalade invoice")
    assert served.http.get("/api/runs/search?q=invoices+for+marmalade").json()["runs"][0]["run"] == run
    assert 'fixsmith_runs{status="finished"}' in served.http.get("/metrics").text
    until(lambda: run.encode() in served.collector.received and b"step second" in served.collector.received)


def test_one_key_gives_one_run_also_when_sent_at_once(served):
    def send(question):
        body = {"flow": "ask", "inputs": {"question": question}}
        return served.http.post("/api/runs", json=body, headers={"Idempotency-Key": "once"})

    with ThreadPoolExecutor(6) as pool:
        [run] = {answer.json()["run"] for answer in pool.map(send, ["only once"] * 6)}
    assert served.ended(run)["status"] == "finished"
    assert sum("only once" in request.text for request in served.model.requests) == 1
    assert send("something else").status_code == 409


def test_the_order_of_keys_does_not_make_another_submission(served):
    inputs, key = {"task": "", "reviewers": []}, {"Idempotency-Key": "order"}
    bodies = ({"flow": "review", "inputs": dict(order(inputs.items()))} for order in (list, reversed))
    assert [served.http.post("/api/runs", json=body, headers=key).status_code for body in bodies] == [202] * 2


def test_approving_and_cancelling(served):
    run = served.submit("gate", what="Friday's build")
    waiting = served.ended(run)
    assert (waiting["status"], waiting["reasons"][0]) == ("waiting_for_approval", "Ship Friday's build?")
    assert served.http.post(f"/api/runs/{run}/approve", json={"approval": "another"}).status_code == 409
    assert served.http.post(f"/api/runs/{run}/approve").status_code == 202
    assert served.ended(run)["status"] == "finished"
    assert "Approved by owner" in served.http.get("/api/audit", params={"run": run}).text
    assert served.http.post(f"/api/runs/{run}/cancel").status_code == 409

    run = served.submit("ask", question="HANG for ever")
    until(lambda: any("HANG for ever" in request.text for request in served.model.requests))
    served.http.post(f"/api/runs/{run}/cancel")
    assert served.ended(run)["status"] == "cancelled"


def test_a_run_out_of_tokens_resumes_with_more(served):
    body = {"flow": "ask", "inputs": {"question": "thrift"}, "max_tokens": 5}
    run = served.http.post("/api/runs", json=body).json()["run"]
    assert served.ended(run)["status"] == "out_of_budget"
    served.http.post(f"/api/runs/{run}/resume")
    assert served.ended(run)["status"] == "out_of_budget"
    served.http.post(f"/api/runs/{run}/resume", json={"max_tokens": 5000})
    assert served.ended(run)["outputs"] == {"answer": "echo thrift"}


def test_runs_at_once_stay_within_a_callers_day(served):
    caller = served.client(served.token("thrifty", "operator", daily_tokens=3000))
    with ThreadPoolExecutor(8) as pool:
        runs = list(pool.map(lambda _: served.submit("ask", caller, question="word " * 300), range(8)))
    ended = [served.ended(run) for run in runs]
    assert {each["status"] for each in ended} == {"finished", "out_of_budget"}
    assert 1500 < sum(each["usage"]["tokens"] for each in ended) <= 3000


def test_runs_that_wait_for_their_callers_day_leave_the_worker_to_others(served):
    caller = served.client(served.token("patient", "operator", daily_tokens=3000))
    holder = served.submit("ask", caller, question="HANG on to the day")
    until(lambda: any("on to the day" in request.text for request in served.model.requests))
    waiting = [served.submit("ask", caller, question="later") for _ in range(8)]
    other = served.submit("gate")
    until(lambda: served.status(other) == "waiting_for_approval")
    assert {*map(served.status, waiting)} == {"queued"}
    for run in (*waiting[1:], holder):
        served.http.post(f"/api/runs/{run}/cancel")
    assert served.ended(waiting[0])["status"] == "finished"


def test_feedback_becomes_a_run_and_findings_change_state(served):
    text = json.dumps([{"title": "total() is wrong: it adds the count to the price", "number": 1}])
    [group] = served.http.post("/api/triage", json={"text": text}).json()["groups"]
    run = served.http.post(f"/api/triage/groups/{group['id']}/diagnose").json()["run"]
    assert served.ended(run)["outputs"]["places"]["files"][0]["path"] == "shop.py"
    served.ended(served.submit("review", patch=PATCH.format("breakpoint()"), reviewers=[]))
    [finding] = served.http.get("/api/findings", params={"text": "breakpoint"}).json()["findings"]
    served.http.patch(f"/api/findings/{finding['id']}", json={"state": "ignored"})
    assert served.http.get("/api/findings?state=ignored").json()["total"] == 1
    for path in ("flows", "flows/fix", "ratings", "ratings/history", "benchmarks", "audit/check"):
        assert served.http.get(f"/api/{path}").status_code == 200


def test_too_many_requests_are_slowed(tmp_path):
    with serving(tmp_path / "home", "--repo", tmp_path, "--no-worker", config=SLOW) as slow:
        statuses = [slow.http.get("/api/ratings").status_code for _ in range(3)]
    assert statuses == [200, 429, 429]


SLOW = "[serve]\nrequests_per_second = 0.01"


async def use_tools(client):
    tools = {tool.name: tool for tool in (await client.list_tools()).tools}
    assert tools.keys() == {"locate", "map", "diagnose", "verify", "review", "fix"}
    assert all(tool.input_schema and tool.output_schema for tool in tools.values())
    located = await client.call_tool("locate", {"report": "total adds the count"})
    assert located.structured_content["functions"][0]["name"] == "total"
    assert "total" in (await client.call_tool("map", {})).structured_content["map"]
    told = []

    async def note(progress, total, message):
        told.append(message)

    review = await client.call_tool("review", {"patch": PATCH.format("(")}, progress_callback=note)
    assert (review.structured_content["review"]["decision"], bool(told)) == ("BLOCK", True)
    refused = await client.call_tool("verify", {"patch": "not a patch"})
    assert refused.is_error and "patch" in refused.content[0].text
    misspelt = await client.call_tool("verify", {"diff": PATCH})
    assert misspelt.is_error and "no argument `diff`" in misspelt.content[0].text


def test_mcp_over_http(served):
    async def session():
        http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}, timeout=120, trust_env=False)
        async with Client(streamable_http_client(f"{served.url}/mcp", http_client=http)) as client:
            await use_tools(client)
            slow = asyncio.create_task(client.call_tool("diagnose", {"report": "HANG in total"}))
            await asyncio.to_thread(until, lambda: any("HANG in" in r.text for r in served.model.requests))
            slow.cancel()

    asyncio.run(session())
    until(lambda: "HANG in total" in served.http.get("/api/runs?status=cancelled").text)


def test_mcp_on_stdio(served, home):
    async def session():
        arguments = ["mcp", "--repo", str(served.project)]
        server = StdioServerParameters(command=FIXSMITH, args=arguments, env={"FIXSMITH_HOME": str(home)})
        async with Client(server) as client:
            await use_tools(client)
            proof = await client.call_tool("verify", {"patch": PATCH.format("price * count")})
            assert proof.structured_content["verdict"] == "proven"

    asyncio.run(session())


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
