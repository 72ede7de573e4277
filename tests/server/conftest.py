"""One real server with its worker."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from chat_server import HANG, ChatServer
from projects import make_project
from served_project import PROJECT
from servers import serving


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
