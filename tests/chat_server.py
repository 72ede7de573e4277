"""A real OpenAI-compatible chat server on loopback that answers from a script.

    with ChatServer([call("read_file", path="a.py"), "Some text."]) as server:
        ...  # point a model at server.url; server.requests holds what it sent

A script is a list of replies, whose last one repeats, or a function from a request to a reply.
A reply is text, `call(...)`, a list of calls, a `Raw` HTTP answer, `HANG` or `DROP`.
"""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG = object()
"""No answer until the server stops."""
DROP = object()
"""The connection is closed with no answer."""


@dataclass
class Raw:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Call:
    name: str
    arguments: dict


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        """Every message's content, joined."""
        return "\n".join(str(message.get("content") or "") for message in self.body["messages"])

    @property
    def prefill(self):
        """The start of the answer, if the client wrote one."""
        last = self.body["messages"][-1]
        return last["content"] if last["role"] == "assistant" else ""


def call(name, /, **arguments):
    return Call(name, arguments)


def error(status, message, headers=None):
    return Raw({"error": {"message": message}}, status, headers or {})


class ChatServer:
    """`pages` maps other paths, such as `/props`, to their JSON. With `key`, any other key is refused."""

    def __init__(self, script, *, pages=None, key=None, usage=True):
        self.requests = []
        self.asked = threading.Event()
        self._script, self._pages, self._key, self._usage = script, pages or {}, key, usage
        self._lock, self._stopping = threading.Lock(), threading.Event()
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.answer = self._answer
        self.origin = f"http://127.0.0.1:{self._http.server_port}"
        self.url = f"{self.origin}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._http.shutdown()
        self._http.server_close()

    def _answer(self, request):
        if request.path in self._pages:
            page = self._pages[request.path]
            return page if isinstance(page, Raw) else Raw(page)
        if not request.body or request.path == "/api/show":
            return error(404, "Not found")
        with self._lock:
            number = len(self.requests)
            self.requests.append(request)
        self.asked.set()
        if self._key and request.headers.get("authorization") != f"Bearer {self._key}":
            return error(401, "Incorrect API key provided")
        script = self._script
        reply = script(request) if callable(script) else script[min(number, len(script) - 1)]
        if reply is HANG:
            self._stopping.wait()
            return error(503, "Stopping")
        return (
            reply
            if isinstance(reply, Raw) or reply is DROP
            else Raw(self._completion(request, reply, number))
        )

    def _completion(self, request, reply, number):
        message = {"role": "assistant", "content": reply}
        if not isinstance(reply, str):
            calls = [
                {
                    "id": f"call_{number}_{index}",
                    "type": "function",
                    "function": {"name": each.name, "arguments": json.dumps(each.arguments)},
                }
                for index, each in enumerate(reply if isinstance(reply, list) else [reply])
            ]
            message = {"role": "assistant", "content": None, "tool_calls": calls}
        finish = "tool_calls" if "tool_calls" in message else "stop"
        completion = {
            "id": f"reply-{number}",
            "object": "chat.completion",
            "created": 1,
            "model": request.body["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        }
        if self._usage:
            sent, got = len(json.dumps(request.body)) // 4, len(json.dumps(message)) // 4
            completion["usage"] = {
                "prompt_tokens": sent,
                "completion_tokens": got,
                "total_tokens": sent + got,
            }
        return completion


class _Server(ThreadingHTTPServer):
    request_queue_size = 512


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        answer = self.server.answer(Request(self.path, headers, json.loads(body or "{}")))
        if answer is DROP:
            return
        data = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        try:
            self.send_response(answer.status)
            for name, value in {"Content-Type": "application/json", **answer.headers}.items():
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)
        except ConnectionError:
            pass  # The client stopped waiting.

    do_GET = do_POST

    def log_message(self, *_):
        pass
