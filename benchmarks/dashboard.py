"""Times each page in Chromium, from the request until it reacts and has drawn all that it shows.

"First" is on a server that has not yet served the page, in a browser that lacks the page's own scripts.
The inbox's first load is the login, in a browser that has just started.

PYTHONPATH=tests python benchmarks/dashboard.py
"""

import os
import random
import statistics
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from browsing import browsing, visit
from filling import fill_runs
from findings import made_up
from projects import make_project
from servers import serving

from fixsmith.api.bench import Classroom
from fixsmith.api.runs import list_runs
from fixsmith.api.triage import triage
from fixsmith.config.loading import Options
from fixsmith.contracts.bench import Bench, Trial
from fixsmith.contracts.debate import ROLE_WEIGHTS, Debate, Duel, Vote
from fixsmith.contracts.feedback import Upload
from fixsmith.store.benches import BenchPlan
from fixsmith.store.debates import DebateStore
from fixsmith.store.findings import FindingStore

RUNS, FINDINGS, REPORTS, DEBATES, BENCHES, TRIALS = 10_000, 100_000, 1000, 100, 50, 30
LOADS = 5
DRAWN = """() => document.querySelector('main .panel')
    && [...document.querySelectorAll('.nicegui-echart')].every(each => each.querySelector('canvas'))"""


def fill(project: Path, home: Path) -> None:
    chance, room = random.Random(1), Classroom.open(project)
    reports = "\n".join(fill_runs(project, RUNS)[:REPORTS])
    triage([Upload(data=reports)], repo=project, split="lines", options=Options(model="none"))
    FindingStore(home).save(str(project), [made_up(number, chance) for number in range(FINDINGS)])
    votes = [
        Vote(role=role, round=number, stance="approve", confidence=0.7, reasons=(reports[:200],))
        for number in range(3)
        for role in ROLE_WEIGHTS
    ]
    duels = [*filter(None, map(Duel.of, votes))]
    debate = Debate(decision="agreed", plans=("Plan",) * 3, weights=ROLE_WEIGHTS, votes=votes, duels=duels)
    for result in list_runs(limit=DEBATES):
        DebateStore(room.benches.engine, result.run).add("debate", debate)
    same = dict.fromkeys(Trial.model_fields, 1) | {"run": "", "verdict": None, "model": "none"}
    same |= {"warnings": (), "failure_classes": ("wrong_result",)}
    for name in map(str, range(BENCHES)):
        bench = Bench(id=name, version=0, release="", started=datetime.now(UTC), prompts_hash="", planned=0)
        room.benches.add(bench, BenchPlan(tasks=(), entrants={}, jobs=1, record=False))
        for task in range(TRIALS):
            own = {"task": str(task), "level": task % 4 + 1, "score": chance.uniform(40, 100)}
            room.benches.add_trial(name, Trial(**same | own))


def load(page, path: str) -> float:
    page.goto("about:blank")
    started = time.perf_counter()
    visit(page, path)
    page.wait_for_function(DRAWN)
    return time.perf_counter() - started


def main(folder: Path) -> None:
    project, home = make_project(folder / "shop", {"a.py": ""}), folder / "home"
    os.environ["FIXSMITH_HOME"] = str(home)
    fill(project, home)
    with serving(home, "--repo", project, "--no-worker") as served, browsing(served) as page:
        login = page.evaluate("performance.now()") / 1000
        run = served.http.get("/api/runs?limit=1").json()["runs"][0]["run"]
        pages = "/", "/flows", "/flows?flow=fix", "/runs", f"/runs/{run}", "/findings", "/findings?text=cache"
        for path in (*pages, "/debate", "/learning", "/agents"):
            first = login if path == "/" else load(page, path)
            median = statistics.median(load(page, path) for _ in range(LOADS))
            print(f"{path}: first {first:.2f} s, then a median of {median:.2f} s", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        main(Path(scratch))
