"""A project, a patch, feedback and a filled store, of the usual size or a multiple of it."""

import csv
import os
import random
import re
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from filling import fill_runs
from findings import made_up
from projects import git, make_project
from report_rig import SLUGS

from fixsmith.store.findings import FindingStore

MODULES, TESTS, PATCHED_FILES, REVIEWS, RUNS, FINDINGS, STEPS = 60, 200, 3, 200, 1000, 1000, 10
PAGER = Path(__file__).resolve().parents[1] / "examples/pager"
FORMS = ("It crashes when I {}.", "The {} is wrong.", "Nice app. Please add {}.", "I use it for {} daily.")
PLAN = "steps:\n  - {command: echo 1.1 > VERSION, check: grep -qx 1.1 VERSION, undo: rm VERSION}\n"


@dataclass(frozen=True)
class Workload:
    home: Path
    project: Path
    patch: Path
    feedback: Path
    flow: Path
    plan: Path
    search: str
    """The report of one of the stored runs."""


def make_workload(folder: Path, scale: int, seed: int) -> Workload:
    """Also makes its home the current one. The seed chooses the modules, from Python's standard library."""
    chance, home = random.Random(seed), folder / "home"
    os.environ["FIXSMITH_HOME"] = str(home)
    modules = _modules(MODULES * scale, chance)
    pager = {path.name: path.read_bytes() for path in PAGER.glob("*.py")}
    project = make_project(folder / "project", SLUGS | pager | modules | _tests(TESTS * scale))
    reports = fill_runs(project, RUNS * scale)
    FindingStore(home).save(str(project), [made_up(number, chance) for number in range(FINDINGS * scale)])
    files = (folder / name for name in ("fix.patch", "reviews.csv", "chain.yaml", "plan.yaml"))
    load = Workload(home, project, *files, chance.choice(reports))
    load.patch.write_text(_patch(project, chance.sample(sorted(modules), PATCHED_FILES * scale - 1)))
    words = re.findall(r"\b[a-z]{4,12}\b", b" ".join(modules.values()).decode(errors="replace"))
    with load.feedback.open("w", newline="") as stream:
        texts = (
            chance.choice(FORMS).format(" ".join(chance.choices(words, k=5))) for _ in range(REVIEWS * scale)
        )
        csv.writer(stream).writerows([("id", "review"), *enumerate(texts)])
    load.flow.write_text(_chain(STEPS * scale))
    load.plan.write_text(PLAN)
    return load


def _modules(count: int, chance: random.Random) -> dict[str, bytes]:
    library = Path(sysconfig.get_path("stdlib"))
    names = (path.relative_to(library) for path in library.rglob("*.py"))
    sources = sorted(name for name in names if not re.search("test|site-packages|config-", str(name)))
    return {f"library/{name}": (library / name).read_bytes() for name in chance.sample(sources, count)}


def _tests(count: int) -> dict[str, str]:
    test = "def test_{0}():\n    assert excerpt('{0}' * 10) == ('{0}' * 10)[:10]\n"
    return {
        f"tests/test_excerpts_{start}.py": "from blog.slugs import excerpt\n"
        + "".join(map(test.format, range(start, start + 20)))
        for start in range(0, count, 20)
    }


def _patch(project: Path, others: list[str]) -> str:
    """Fixes the pager, and adds a function to each of the other files."""
    pager = project / "pager.py"
    pager.write_text(pager.read_text().replace("number * per_page", "(number - 1) * per_page"))
    for name in others:
        with (project / name).open("a") as file:
            file.write("\n\ndef halved(number):\n    return number // 2\n")
    patch = git(project, "diff")
    git(project, "checkout", "-q", ".")
    return patch


def _chain(steps: int) -> str:
    names = [f"s{number}" for number in range(steps)] + ["end"]
    step = '  {0}: {{uses: condition, with: {{when: "{{{{ true }}}}"}}, next: {{then: {1}, else: end}}}}\n'
    return "name: chain\nstart: s0\nsteps:\n" + "".join(map(step.format, names[:-1], names[1:]))
