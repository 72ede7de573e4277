"""Workers that share PostgreSQL and no disk."""

import threading
from collections import Counter
from contextlib import ExitStack

import psycopg
from chat_server import HANG, ChatServer
from harness import fixsmith
from projects import git, make_project, write
from servers import postgres, running, serving, until

PROJECT = {"notes.txt": "Nothing.\n"}
ON_WORKERS = '[learning]\non_workers = true\nenvironment = "{}/.venv"'
DROP_CONNECTIONS = """SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
    WHERE pid <> pg_backend_pid() AND state = 'idle' AND query LIKE '%advisory_unlock%'"""
BUG = r"""
kind = "everyday"
fault = "wrong"
module = "double.py"
source = "def double(n):\n    return n + 2\n"
tests = "from double import *\ndef test_a(): assert double(3) == 6\ndef test_b(): assert double(5) == 10\n"
withheld = "from double import double\ndef test_c(): assert double(7) == 14\n"
fix = {old = "n + 2", new = "n * 2"}
"""


def test_a_dead_workers_runs_finish_once_on_another(tmp_path):
    origin = make_project(tmp_path / "origin", PROJECT)
    killed = threading.Event()

    def reply(request):
        return HANG if "second" in request.text and not killed.is_set() else "an \0 answer"

    with ExitStack() as stack:
        env = {"FIXSMITH_STORE": stack.enter_context(postgres())}
        model = stack.enter_context(ChatServer(reply))
        config = f'[serve.repositories]\nshop = "{origin.as_uri()}"'
        served = stack.enter_context(serving(tmp_path / "server", "--no-worker", config=config, env=env))

        # The server outlives its connections, as when PostgreSQL restarts.
        dropped = served.submit("gate")
        served.http.post(f"/api/runs/{dropped}/cancel")
        with psycopg.connect(env["FIXSMITH_STORE"]) as database:
            database.execute(DROP_CONNECTIONS)
        assert served.http.post(f"/api/runs/{dropped}/cancel").status_code == 202

        def worker(name):
            flags = "--model", "scripted", "--base-url", model.url, "--concurrency", 2
            return stack.enter_context(running(tmp_path / name, "worker", *flags, env=env))

        doomed = worker("first")
        runs = [served.submit("twice", question=f"number {number}") for number in range(3)]
        git(origin, "commit", "--allow-empty", "-m", "Move on")
        until(lambda: sum("second" in request.text for request in model.requests) == 2)
        doomed.kill()
        killed.set()
        worker("second")
        ended = [served.ended(run) for run in runs]
        assert [(each["status"], each["usage"]["requests"]) for each in ended] == [("finished", 2)] * 3
        assert {each["repo"] for each in ended} == {origin.as_uri()}
        firsts = Counter(request.text for request in model.requests if "first" in request.text)
        assert list(firsts.values()) == [1, 1, 1]
        [checkout] = (tmp_path / "second/repositories").glob("*/*")
        assert checkout.name == git(origin, "rev-parse", "HEAD~1").strip()

        write(served.home, {"config.toml": ON_WORKERS.format(origin), "tasks/double.toml": BUG})
        write(tmp_path / "second", {"config.toml": ON_WORKERS.format(origin)})
        here = env | {"FIXSMITH_HOME": str(served.home)}
        bench = fixsmith("bench", "--only", "double", "--model", "none", "--repo", origin, "--json", env=here)
        assert bench.json["summary"]["solved"] == 1
        assert (tmp_path / "second/bench").exists()

        gate = served.submit("gate")
        served.ended(gate)
        served.http.post(f"/api/runs/{gate}/approve")
        assert served.ended(gate)["status"] == "finished"
        assert "Approved by owner" in served.http.get("/api/audit").text
        assert served.http.get("/api/audit/check").json()["intact"]
        assert served.http.get("/api/runs/search?q=number").json()["runs"]
        for path in ("findings?text=a", "ratings", "runs?status=finished"):
            assert served.http.get(f"/api/{path}").status_code == 200
