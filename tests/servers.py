"""Real servers on loopback: Fixsmith's own, PostgreSQL and MongoDB."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx2
import pytest
from harness import FIXSMITH
from projects import write
from runner_rig import PATH

TOKEN = "the-owners-token"
FLOWS = {
    "flows/ask.yaml": """
        name: ask
        inputs: {question: {type: string}}
        outputs: {answer: "{{ response }}"}
        start: ask
        steps:
          ask: {uses: ai_response, with: {prompt: "{{ question }}"}}
    """,
    "flows/twice.yaml": """
        name: twice
        description: Asks two questions.
        inputs: {question: {type: string}}
        outputs: {answer: "{{ response }}"}
        start: first
        steps:
          first: {uses: ai_response, with: {prompt: "first {{ question }}"}, next: second}
          second: {uses: ai_response, with: {prompt: "second {{ question }}"}}
    """,
    "flows/gate.yaml": """
        name: gate
        inputs: {what: {type: string, default: it}}
        start: gate
        steps:
          gate: {uses: approval, with: {question: "Ship {{ what }}?"}, next: {approved: end, refused: end}}
    """,
}


def until(condition, seconds=120):
    end = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.05)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Served:
    def __init__(self, process, home):
        self.process, self.home = process, home
        text = ""
        while not text.endswith("\n}\n"):
            text += process.stdout.readline() or pytest.fail("the server did not start")
        self.about = json.loads(text)
        self.url = self.about["url"]
        self.http = self.client(TOKEN)

    def client(self, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        limits = httpx2.Limits(max_connections=None)
        return httpx2.Client(base_url=self.url, headers=headers, limits=limits, timeout=120, trust_env=False)

    def token(self, name, role, **more):
        return self.http.post("/api/tokens", json={"name": name, "role": role, **more}).json()["token"]

    def submit(self, flow, http=None, **inputs):
        answer = (http or self.http).post("/api/runs", json={"flow": flow, "inputs": inputs})
        assert answer.status_code == 202, answer.text
        return answer.json()["run"]

    def events(self, run, after=None):
        """Each event's id and data, and the run as it ended."""
        headers = {"Last-Event-ID": str(after)} if after else {}
        blocks = self.http.get(f"/api/runs/{run}/events", headers=headers).text.strip().split("\n\n")
        *events, end = (
            dict(line.split(": ", 1) for line in each.split("\n")) for each in blocks if each[0] != ":"
        )
        assert end["event"] == "end"
        return [(int(each["id"]), json.loads(each["data"])) for each in events], json.loads(end["data"])

    def status(self, run):
        return self.http.get(f"/api/runs/{run}").json()["status"]

    def ended(self, run):
        return self.events(run)[1]


@contextmanager
def running(home, *arguments, env=None, **more):
    variables = os.environ | {"FIXSMITH_HOME": str(home), "FIXSMITH_TOKEN": TOKEN} | (env or {})
    with subprocess.Popen([FIXSMITH, *map(str, arguments)], env=variables, text=True, **more) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def serving(home, *arguments, config="", env=None):
    write(home, FLOWS | {"config.toml": config})
    with running(
        home, "serve", "--port", 0, "--json", *arguments, env=env, stdout=subprocess.PIPE
    ) as process:
        yield Served(process, home)


def _program(name):
    return shutil.which(name, path=PATH) or pytest.skip(f"{name} is not installed; .ci/run installs it")


def _listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def postgres():
    programs = Path(_program("postgres")).resolve().parent
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        # PostgreSQL refuses to run as root. In a user namespace it is another user, with root's files.
        user = ["unshare", "--map-user=1000", "--map-group=1000"] if os.geteuid() == 0 else []
        setup = [
            programs / "initdb",
            "-D",
            folder,
            "-U",
            "fixsmith",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-sync",
        ]
        subprocess.run([*user, *setup], check=True, capture_output=True)
        server = [programs / "postgres", "-D", folder, "-p", str(port), "-k", folder, "-h", "127.0.0.1", "-F"]
        with subprocess.Popen([*user, *server], stderr=subprocess.DEVNULL) as process:
            try:
                ready = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port), "-U", "fixsmith"]
                until(lambda: subprocess.run(ready).returncode == 0)
                yield f"postgresql://fixsmith@127.0.0.1:{port}/postgres"
            finally:
                process.send_signal(3)


@contextmanager
def mongod(folder, port):
    folder.mkdir(exist_ok=True)
    command = [_program("mongod"), "--dbpath", folder, "--port", str(port), "--nounixsocket"]
    with subprocess.Popen([*command, "--bind_ip", "127.0.0.1"], stdout=subprocess.DEVNULL) as process:
        try:
            until(lambda: _listening(port))
            yield
        finally:
            process.terminate()
