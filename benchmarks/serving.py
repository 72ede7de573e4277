"""Loads the server and its workers. The model is scripted, so this measures Fixsmith's overhead alone.

PYTHONPATH=tests python benchmarks/serving.py load      # 200 runs with 200 listeners, in waves
PYTHONPATH=tests python benchmarks/serving.py workers   # 1 and 3 workers on PostgreSQL; one is killed
PYTHONPATH=tests python benchmarks/serving.py store     # listing and search among 100,000 runs
"""

import argparse
import os
import random
import statistics
import subprocess
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from chat_server import ChatServer
from filling import fill_runs
from projects import make_project
from servers import Served, postgres, running, serving, until

RUNS = 200
WAVES = 10


def slow_model(seconds: float) -> ChatServer:
    return ChatServer(lambda _: time.sleep(seconds) or "An answer.")


def megabytes(served: Served) -> list[int]:
    """Of the server, then of its worker."""
    pid = str(served.process.pid)
    sizes = subprocess.check_output(["ps", "-o", "rss=,args=", "-ww", "-p", pid, "--ppid", pid], text=True)
    return [int(line.split()[0]) // 1024 for line in sizes.splitlines() if "resource_tracker" not in line]


def p95(seconds: list[float]) -> str:
    return f"{statistics.quantiles(seconds, n=20)[-1] * 1000:.0f} ms"


def timed_get(served: Served, path: str) -> float:
    started = time.perf_counter()
    served.http.get(path).raise_for_status()
    return time.perf_counter() - started


def wave(served: Served) -> str:
    reads, over = [], threading.Event()

    def read() -> None:
        while not over.wait(0.05):
            reads.append(timed_get(served, "/api/runs?limit=20"))

    def submit_and_listen(number: int) -> bool:
        events, ended = served.events(served.submit("twice", question=f"number {number}"))
        ids, steps = [id for id, _ in events], [data["step"] for _, data in events if data["kind"] == "node"]
        return ended["status"] == "finished" and ids == sorted(ids) and steps == ["first", "second"]

    started = time.monotonic()
    with ThreadPoolExecutor(RUNS + 1) as pool:
        reading = pool.submit(read)
        try:
            whole = sum(pool.map(submit_and_listen, range(RUNS)))
        finally:
            over.set()
        reading.result()
    took = time.monotonic() - started
    return (
        f"{whole} of {RUNS} whole and in order, {took:.0f} s, read p95 {p95(reads)}, MB {megabytes(served)}"
    )


def load(folder: Path) -> None:
    config = f"[serve]\nconcurrency = {RUNS}\ndaily_tokens = 100_000_000"
    with slow_model(3) as model:
        flags = "--repo", make_project(folder / "shop", {"a.py": ""}), "--model", "m", "--base-url", model.url
        with serving(folder / "home", *flags, config=config) as served:
            served.ended(served.submit("ask", question="warm"))
            for _ in range(WAVES):
                print(wave(served), flush=True)


def workers(folder: Path) -> None:
    config = f'[serve.repositories]\nshop = "{make_project(folder / "origin", {"a.py": ""}).as_uri()}"'
    with ExitStack() as stack:
        env, model = {"FIXSMITH_STORE": stack.enter_context(postgres())}, stack.enter_context(slow_model(2))
        served = stack.enter_context(serving(folder / "home", "--no-worker", config=config, env=env))
        flags = "worker", "--model", "m", "--base-url", model.url, "--concurrency", 2
        processes, rates = [], {}
        for count in (1, 3):
            while len(processes) < count:
                home = folder / f"worker{len(processes)}"
                processes.append(stack.enter_context(running(home, *flags, env=env, stderr=subprocess.PIPE)))
                processes[-1].stderr.readline()
            for each in [served.submit("ask", question="warm") for _ in range(2 * count)]:
                served.ended(each)
            started = time.monotonic()
            runs = [served.submit("twice", question="timed") for _ in range(8 * count)]
            assert all(served.ended(run)["status"] == "finished" for run in runs)
            rates[count] = len(runs) / (time.monotonic() - started)
        print(f"three workers: {rates[3] / rates[1]:.2f} times one worker's {rates[1]:.2f} runs a second")
        runs = [served.submit("twice", question=f"killed {number}.") for number in range(12)]
        until(lambda: sum("second killed" in request.text for request in model.requests) >= 6)
        processes[0].kill()
        ended = Counter((each["status"], each["usage"]["requests"]) for each in map(served.ended, runs))
        firsts = sum("first killed" in request.text for request in model.requests)
        print(f"one killed: (status, paid calls) {dict(ended)}; first questions asked: {firsts} of 12")


def store(folder: Path) -> None:
    project = make_project(folder / "shop", {"a.py": ""})
    os.environ["FIXSMITH_HOME"] = str(folder / "home")
    reports = fill_runs(project, 100_000)
    with serving(folder / "home", "--repo", project, "--no-worker") as served:
        matching = "", "?status=finished", "?flow=fix&verdict=proven"
        for query in (
            *matching,
            "?status=cancelled&flow=build",
            "?status=finished&flow=build",
            "?flow=build",
        ):
            print(f"list{query}: p95 {p95([timed_get(served, f'/api/runs{query}') for _ in range(40)])}")
        searches = [timed_get(served, f"/api/runs/search?q={each}") for each in random.sample(reports, 40)]
        print(f"search: p95 {p95(searches)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["load", "workers", "store"])
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        globals()[parser.parse_args().part](Path(scratch))
