"""The model-written set of one-line bugs: load one, lay it out as a repository, judge a repair.

Run this file to check the set: python benchmarks/bugset.py --project-env DIR
"""

import argparse
import os
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from xml.etree import ElementTree

import limits

BUGS = Path(__file__).resolve().parent / "bugs"
SETS = ("dev", "first", "second", "unseen")
IGNORED = (".venv", "__pycache__/", ".pytest_cache/", ".aider*")
JUDGE_SECONDS = 30
# A runaway repair must not take the machine's memory with it.
PYTEST = (
    "import resource, sys, pytest; resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30)); "
    "sys.exit(pytest.main())"
)


@dataclass(frozen=True)
class Bug:
    name: str
    kind: str
    fault: str
    module: str
    source: str
    fix: dict[str, str]
    tests: str
    withheld: str

    @property
    def test_file(self) -> str:
        return f"test_{self.module}"

    @property
    def fixed_source(self) -> str:
        return self.source.replace(self.fix["old"], self.fix["new"])


def load(set_name: str) -> list[Bug]:
    # The dev set ships with the package, for `fixsmith bench`.
    folder = Path(str(files("fixsmith.learning")), "data", "bugs") if set_name == "dev" else BUGS / set_name
    paths = sorted(folder.glob("*.toml"))
    return [Bug(name=path.stem, **tomllib.loads(path.read_text(encoding="utf-8"))) for path in paths]


def git(repo: Path, *args: str, stdin: str = "") -> str:
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(
        ["git", *args], cwd=repo, env=env, input=stdin.encode(), capture_output=True, check=True
    )
    return done.stdout.decode(errors="replace")


def materialise(bug: Bug, repo: Path, project_env: Path) -> None:
    """Make a git repository of the buggy module and its visible tests."""
    repo.mkdir(parents=True)
    (repo / bug.module).write_text(bug.source, encoding="utf-8")
    (repo / bug.test_file).write_text(bug.tests, encoding="utf-8")
    (repo / ".gitignore").write_text("\n".join(IGNORED) + "\n")
    (repo / ".venv").symlink_to(project_env)
    git(repo, "init", "-q", "-b", "main")
    git(repo, "config", "user.name", "benchmark")
    git(repo, "config", "user.email", "benchmark@example.invalid")
    git(repo, "add", ".")
    git(repo, "commit", "-q", "-m", f"Add {bug.module}")


def run_tests(bug: Bug, tree: Path, tests: str, python: list[str], seconds: float = JUDGE_SECONDS) -> bool:
    """Whether every one of `tests` runs and passes against the tree, whose test file is overwritten."""
    report = tree / ".report.xml"
    for path in (report, tree / bug.test_file):
        path.unlink(missing_ok=True)
    (tree / bug.test_file).write_text(tests, encoding="utf-8")
    # A repair gets no say in how pytest is set up.
    options = ["-qx", "--tb=no", "--noconftest", "-c", os.devnull, "--rootdir=.", "-p", "no:cacheprovider"]
    command = [*python, "-BP", "-c", PYTEST, *options, f"--junitxml={report}", bug.test_file]
    env = {"PATH": os.defpath, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    if limits.run(command, tree, env, seconds).status != 0 or not report.exists():
        return False
    passed = [case for case in ElementTree.parse(report).iter("testcase") if len(case) == 0]
    return len(passed) == tests.count("\ndef test_")


def problems(bug: Bug, project_env: Path) -> list[str]:
    """What makes this bug unfit for the set."""
    if bug.source.count(bug.fix["old"]) != 1:
        return ["fix.old must occur exactly once in the source"]
    python = [str(project_env / "bin" / "python")]
    found = []
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch)
        for label, tests in (("visible", bug.tests), ("withheld", bug.withheld)):
            (tree / bug.module).write_text(bug.source, encoding="utf-8")
            if run_tests(bug, tree, tests, python, seconds=4):
                found.append(f"the bug passes the {label} tests")
            (tree / bug.module).write_text(bug.fixed_source, encoding="utf-8")
            if not run_tests(bug, tree, tests, python):
                found.append(f"the reference fix fails the {label} tests")
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description="Check that each bug fails and its reference fix passes.")
    parser.add_argument("--set", choices=SETS, help="default: all")
    parser.add_argument("--project-env", type=Path, default=Path(sys.prefix), help="environment with pytest")
    args = parser.parse_args()
    bugs = [bug for name in SETS if args.set in (None, name) for bug in load(name)]
    unfit = 0
    for bug in bugs:
        if found := problems(bug, args.project_env.resolve()):
            unfit += 1
            print(f"{bug.name}: {'; '.join(found)}", flush=True)
    print(f"{len(bugs) - unfit} of {len(bugs)} bugs are sound")
    return 1 if unfit else 0


if __name__ == "__main__":
    sys.exit(main())
