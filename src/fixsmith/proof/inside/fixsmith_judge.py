"""A pytest plugin that serves requests to run tests, each in a fork of its own.

A lane is a process that reads a request from its socket, forks, and relays what the fork reports, one JSON
object a line. Fresh lanes branch off before the project is imported and warm lanes after collection.
"""

from __future__ import annotations

import contextlib
import functools
import gc
import inspect
import json
import os
import select
import signal
import socket
import time
from pathlib import Path
from typing import Any, Callable, Iterator, NoReturn

import fixsmith_probe as probe
import pytest
from fixsmith_replay import make_variants, replay
from fixsmith_swap import Sources, Swapper
from fixsmith_trace import CallTracer, LineTracer

DONE = b"\0"
RUN_HOOKS = ("runtest_protocol", "runtest_setup", "runtest_call", "pyfunc_call")
REPORTING_PLUGINS = ("terminalreporter", "assertion", "lfplugin", "faulthandler", "fixsmith-selection")


class Job:
    """One request, in the fork that serves it."""

    def __init__(self, request: dict[str, Any], pipe: int, sources: Sources, lane: int) -> None:
        self.request = request
        self.lane = lane
        self._pipe = pipe
        self._sources = sources
        self._tracer: LineTracer | None = None

    def begin(self, swapper: Swapper) -> None:
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        self.limit(self.request["start_seconds"])
        try:
            if self.request.get("edit") and not swapper.apply(self.request["edit"]):
                self.finish({"outcome": "unsupported"})
        except SyntaxError as error:
            self.finish({"outcome": "failed", "error": f"SyntaxError: {error.msg}"})
        if "stall" in self.request:
            self._tracer = LineTracer(self._sources, self.request["stall"], self._stalled)

    def limit(self, seconds: float) -> None:
        # The signal's default action ends the process, even inside C code or a bare `except`.
        signal.setitimer(signal.ITIMER_PROF, seconds)

    def report(self, step: dict[str, Any]) -> None:
        if self._tracer:
            step.update(self._tracer.stop())
        data = json.dumps(step).encode() + b"\n"
        while data:
            data = data[os.write(self._pipe, data) :]

    def finish(self, step: dict[str, Any] | None = None) -> NoReturn:
        if step:
            self.report(step)
        os.write(self._pipe, DONE)
        os._exit(0)

    def _stalled(self, trace: dict[str, Any]) -> None:
        self.finish({"outcome": "timeout", **trace})


def serve(descriptor: int, sources: Sources) -> Job:
    """Returns only in the forks."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os.dup2(1, 2)
    gc.freeze()  # A collection in a fork would copy every page.
    connection = socket.socket(fileno=descriptor)
    for line in connection.makefile("rb"):
        request = json.loads(line)
        reader, writer = os.pipe()
        child = os.fork()
        if not child:
            os.setpgid(0, 0)
            connection.detach()
            return Job(request, writer, sources, descriptor)
        os.close(writer)
        output, waited_out = b"", False
        while not output.endswith(DONE):
            waited_out = not select.select([reader], [], [], request["wall_seconds"])[0]
            chunk = b"" if waited_out else os.read(reader, 1 << 16)
            if not chunk:
                break
            output += chunk
        os.close(reader)
        with contextlib.suppress(OSError):
            os.killpg(child, signal.SIGKILL)
        os.kill(child, signal.SIGKILL)
        status = os.waitpid(child, 0)[1]
        steps = output.split(b"\n")[:-1]
        if not output.endswith(DONE):
            hung = waited_out or (os.WIFSIGNALED(status) and os.WTERMSIG(status) == signal.SIGPROF)
            steps.append(b'{"outcome": "timeout"}' if hung else b'{"outcome": "crashed"}')
        connection.sendall(b"[" + b",".join(steps) + b"]\n")
    os._exit(0)


def branch(descriptors: list[int], sources: Sources) -> Job | None:
    """Starts a lane on each socket. Returns a job in the lanes' forks, and None in the caller."""
    for descriptor in descriptors:
        if not os.fork():
            return serve(descriptor, sources)
    return None


class Server:
    def __init__(self, setup: dict[str, Any]) -> None:
        self._setup = setup
        self._sources = Sources(setup["root"], setup["sources"])
        self._items: dict[str, pytest.Item] = {}
        self._broken: dict[str, str] = {}
        self._outcome = self._error = ""
        swapper = Swapper(self._sources)
        self._job = branch(setup["fresh"], self._sources)
        if self._job:
            self._job.begin(swapper)
        else:
            self._imports = CallTracer(self._sources)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Iterator[None]:
        vars(config.option).update(numprocesses=0, dist="no", maxfail=0, force_reruns=0, tbstyle="no")
        yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection(self, session: pytest.Session) -> Iterator[None]:
        if self._job:
            probe.ONLY_FILES.intersection_update(self._job.request["files"])
        self._config = session.config
        _unregister(session.config, "fixsmith-results")
        pytest.Collector.repr_failure = _brief  # type: ignore[method-assign, assignment]
        pytest.Function.repr_failure = pytest.Item._repr_failure_py = _brief  # type: ignore[method-assign, assignment]
        yield

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._broken[probe.case_id(self._config, report.nodeid)] = str(report.longrepr)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not report.passed and self._outcome != "failed":
            self._outcome, self._error = report.outcome, str(report.longrepr)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> NoReturn:
        self._items = {probe.case_id(session.config, item.nodeid): item for item in session.items}
        self._plain = {name: call for name, call in zip(self._items, map(_plain_call, session.items)) if call}
        _unregister(session.config, *REPORTING_PLUGINS)
        job = self._job or self._warm_job()
        try:
            self._run(job, session.config)
        finally:
            os._exit(1)

    def _warm_job(self) -> Job:
        greeting = {"imported": self._imports.stop(), "seconds": time.process_time()}
        swapper = Swapper(self._sources)
        job = branch(self._setup["warm"], self._sources)
        if not job:
            connection = socket.socket(fileno=self._setup["greeting"])
            connection.sendall(json.dumps([greeting]).encode() + b"\n")
            connection.recv(1)  # Waits for the other side to hang up.
            os._exit(0)
        job.begin(swapper)
        return job

    def _run(self, job: Job, config: pytest.Config) -> None:
        request = job.request
        if hasattr(config, "_tmp_path_factory"):
            # Lanes run at the same time, and each fork empties the folder that it is given.
            config._tmp_path_factory._given_basetemp = Path(self._setup["scratch"], f"lane{job.lane}")
        if "variants" in request:
            job.limit(request["wall_seconds"])
            path = os.path.join(self._setup["scratch"], "variants")
            if request["variants"] == "make":
                make_variants(self._plain, [name for name, _ in request["tests"]], path)
                job.finish({"outcome": "passed"})
            job.finish({"outcome": "passed", "results": replay(self._plain, path)})
        for count, (name, seconds) in enumerate(request["tests"], 1):
            started = time.process_time()
            job.limit(seconds)
            if request.get("quick") and name in self._plain:
                self._call_test(name)
            else:
                self._run_test(name)
            step = {"outcome": self._outcome, "error": self._error[:600]}
            job.limit(0)
            job.report({**step, "seconds": time.process_time() - started})
            if self._outcome != "passed" and count > request.get("keep_going", 0):
                break
        job.finish()

    def _call_test(self, name: str) -> None:
        try:
            self._plain[name]()
            self._outcome, self._error = "passed", ""
        except BaseException as error:
            self._outcome, self._error = "failed", f"{type(error).__name__}: {error}"

    def _run_test(self, name: str) -> None:
        """`name` is a test's id, or that of a file or class that could not be collected."""
        if name in self._items:
            items = [self._items[name]]
        else:
            items = [item for key, item in self._items.items() if key.startswith((name + "::", name + "/"))]
        errors = [error for key, error in self._broken.items() if name.startswith(key)]
        self._outcome, self._error = "passed", ""
        if not items:
            self._outcome, self._error = ("failed", errors[0]) if errors else ("unsupported", "")
        for item in items:
            item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
            if self._outcome == "failed":
                break
            if name not in self._items:
                self._outcome = "passed"  # A file may hold skipped tests.


def _plain_call(item: Any) -> Callable[[], object] | None:
    """The test as a bare call, if pytest has nothing to set up. That costs a fraction of its protocol."""
    if type(item) is not pytest.Function or inspect.iscoroutinefunction(item.obj):
        return None
    params = item.callspec.params if hasattr(item, "callspec") else {}
    hooks = [getattr(item.config.hook, f"pytest_{name}") for name in RUN_HOOKS]
    if (
        set(item.fixturenames) != set(params)
        or any(mark.name != "parametrize" or mark.kwargs.get("indirect") for mark in item.iter_markers())
        or any(one.plugin_name.endswith("conftest.py") for hook in hooks for one in hook.get_hookimpls())
    ):
        return None
    return functools.partial(item.obj, **params)


def _brief(node: object, excinfo: Any, *args: object, **options: object) -> str:
    """Stands in for pytest's account of a failure, which costs more than most tests."""
    error = excinfo.value.__cause__ if excinfo.typename == "CollectError" else None
    error = error or excinfo.value
    return f"{type(error).__name__}: {error}"


def _unregister(config: pytest.Config, *names: str) -> None:
    for name in names:
        plugin = config.pluginmanager.get_plugin(name)
        if plugin:
            config.pluginmanager.unregister(plugin)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Iterator[None]:
    # Taken out of the environment so that a pytest started by a test is left alone.
    path = os.environ.pop("FIXSMITH_JUDGE", None)
    if path:
        # pytest-cov would slow each fork, and take the place of our tracer.
        early_config.known_args_namespace.cov_source = []
        with open(path, encoding="utf-8") as file:
            early_config.pluginmanager.register(Server(json.load(file)))
    yield
