"""The HTTP API of a real server."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import files_of
from projects import make_project
from served_project import PATCH, PROJECT
from servers import TOKEN, serving, until

from fixsmith.api.running import start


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
