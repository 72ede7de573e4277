"""Times each command, and the Python, HTTP, MCP and dashboard interfaces, at the usual size and ten times it.

    PYTHONPATH=tests python benchmarks/doors.py [--seed N] [--only PATTERN]

Where a model is needed its replies are scripted and take no time, so the figure is Fixsmith's own cost.
"""

import argparse
import json
import re
import shlex
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import build_rig
import report_rig
from anyio.from_thread import start_blocking_portal
from browsing import browsing, visit
from harness import FIXSMITH
from mcp import Client, StdioServerParameters
from report_rig import REPORT
from servers import Served, serving
from workload import Workload, make_workload

import fixsmith

Calls = Iterator[tuple[str, Callable[[], object]]]
SCALES, REPEATS, SLOW_SECONDS = (1, 10), 3, 2
COMMANDS = """--help
locate {report}
map
verify {patch}
review {patch}
fix
fix {report} {diagnoser}
diagnose {report} {diagnoser}
build Double {builder}
operate --plan {plan}
triage {feedback}
flow list
flow validate {flow}
flow run {flow}
bench --list
bench --only ages --model none
learn
learn show
runs
show {run}
draft {run}
mark {run} draft
resume {run}
findings
audit
ratings
knowledge list
token list
init
doctor
gc"""


def command(load: Workload, *words: str) -> str:
    done = subprocess.run([FIXSMITH, *words], cwd=load.project, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(
            f"fixsmith {shlex.join(words)} exited with {done.returncode}\n{done.stdout}{done.stderr}"
        )
    return done.stdout


def command_line(load: Workload, stack: ExitStack) -> Calls:
    diagnoser = stack.enter_context(report_rig.Cast())
    builder = stack.enter_context(build_rig.Cast(**build_rig.DOUBLING))
    values = {name: shlex.quote(str(value)) for name, value in (vars(load) | {"report": REPORT}).items()}
    values |= {
        "diagnoser": f"--model m --base-url {diagnoser.url}",
        "builder": f"--model m --base-url {builder.url}",
    }

    def proven_run() -> str:
        return values.get("run") or values.setdefault(
            "run", json.loads(command(load, "fix", "--json"))["run"]
        )

    for line in COMMANDS.splitlines():
        if "{run}" in line:
            proven_run()
        name = re.sub(r"\{(\w+)\}", lambda found: found[1].upper(), re.sub(r" \{\w+er\}", "", line))
        yield name, partial(command, load, *shlex.split(line.format_map(values)))
    yield "apply RUN, undo RUN", lambda: [command(load, verb, proven_run()) for verb in ("apply", "undo")]


def python(load: Workload, stack: ExitStack) -> Calls:
    repo, patch = load.project, load.patch.read_text()
    yield "locate", lambda: fixsmith.locate(REPORT, repo=repo)
    yield "map", lambda: fixsmith.repository_map(repo=repo)
    yield "verify", lambda: _proven(fixsmith.verify(patch, repo=repo).verdict)
    yield "review", lambda: fixsmith.review(patch, repo=repo)
    yield "fix", lambda: _proven(fixsmith.fix(repo=repo).verdict)
    yield "triage", lambda: fixsmith.triage([load.feedback], repo=repo)
    yield "findings", lambda: fixsmith.list_findings(repo=repo)


def http(load: Workload, stack: ExitStack) -> Calls:
    served = _served(load, stack)
    for path in ("runs", f"runs/search?q={load.search}", "findings", "triage/groups", "flows", "audit"):
        yield f"GET {path.partition('?')[0]}", lambda p=path: served.http.get(f"/api/{p}").raise_for_status()
    feedback = {"text": load.feedback.read_text()}
    yield "POST triage", lambda: served.http.post("/api/triage", json=feedback).raise_for_status()
    yield "fix, to its last event", lambda: _proven(served.ended(served.submit("fix"))["verdict"])
    yield (
        "review, to its last event",
        lambda: served.ended(served.submit("review", patch=load.patch.read_text())),
    )


def mcp(load: Workload, stack: ExitStack) -> Calls:
    arguments, variables = ["mcp", "--repo", str(load.project)], {"FIXSMITH_HOME": str(load.home)}
    server = StdioServerParameters(command=FIXSMITH, args=arguments, env=variables)
    portal = stack.enter_context(start_blocking_portal())
    client = stack.enter_context(portal.wrap_async_context_manager(Client(server)))

    def call(tool: str, given: dict[str, str]) -> None:
        if (answer := portal.call(client.call_tool, tool, given)).is_error:
            raise SystemExit(f"{tool}: {answer.content}")

    report, patch = {"report": REPORT}, {"patch": load.patch.read_text()}
    for tool, given in {"locate": report, "map": {}, "verify": patch, "review": patch, "fix": {}}.items():
        yield tool, partial(call, tool, given)


def dashboard(load: Workload, stack: ExitStack) -> Calls:
    served = _served(load, stack)
    page, run = stack.enter_context(browsing(served)), served.http.get("/api/runs").json()["runs"][0]["run"]
    for path in ("/", "/runs", f"/runs/{run}", "/findings", "/debate", "/flows", "/learning", "/agents"):
        yield path.replace(run, "RUN"), lambda p=path: (visit(page, p), page.wait_for_selector("main .panel"))


def _served(load: Workload, stack: ExitStack) -> Served:
    return stack.enter_context(serving(load.home, "--repo", load.project))


def _proven(verdict: str | None) -> None:
    if verdict != "proven":
        raise SystemExit(f"The verdict was {verdict}, so its time would mislead.")


def timed(call: Callable[[], object]) -> str:
    seconds = []
    for _ in range(1 + REPEATS):
        started = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - started)
        if len(seconds) > 1 and seconds[-1] > SLOW_SECONDS:
            break
    return f"{statistics.median(seconds[1:]):.3f} ({seconds[0]:.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=0, help="chooses the inputs")
    parser.add_argument("--only", default="", help="a regular expression, such as 'python|command_line fix'")
    given = parser.parse_args()
    print("| Interface | Call | Usual size: median seconds (first call) | Ten times |")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        cells = defaultdict(list)
        for scale in SCALES:
            load = make_workload(Path(scratch, str(scale)), scale, given.seed)
            for door in (command_line, python, http, mcp, dashboard):
                with ExitStack() as stack:
                    for name, call in door(load, stack):
                        if re.search(given.only, f"{door.__name__} {name}"):
                            cells[door, name].append(timed(call))
                            if scale == SCALES[-1]:
                                print(
                                    f"| {door.__name__} | {name} | {' | '.join(cells[door, name])} |",
                                    flush=True,
                                )


if __name__ == "__main__":
    main()
