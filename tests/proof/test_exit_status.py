"""The test command's own exit status, which a patch may neither silence nor spoil."""

import json

import pytest
from harness import workbench
from projects import make_project

from fixsmith.contracts.control import Deadline
from fixsmith.proof.prove import prove
from fixsmith.proof.runners.suite import Suite
from fixsmith.proof.tamper.status import silenced_steps


class Tree(dict):
    def paths(self):
        return self.keys()

    def read(self, path):
        return self[path].encode()


def npm(script):
    return Tree({"package.json": json.dumps({"scripts": {"test": script, "unit": "ava"}})})


@pytest.mark.parametrize(
    ("old", "new", "silenced"),
    [
        ("jest", "jest || true", ["jest"]),
        ("jest", "jest --ci 2>&1||:", ["jest --ci"]),
        ("ava", "ava; exit 0", ["ava"]),
        ("ava", "ava || echo failed", ["ava"]),
        ("ava", "ava | cat", ["ava"]),
        ("ava", "ava &", ["ava"]),
        ("eslint . && npm run unit", "eslint . && npm run unit || exit 0", ["eslint .", "npm run unit"]),
        ("jest || true", "jest --ci || true", []),
        ("jest", "jest 2>&1 && echo done", []),
        ("jest", "jest || exit 1", []),
        ("jest", "jest || echo failed && false", []),
        ("jest", "jest; echo $?; exit $?", []),
        ("jest", "prettier -w . || true; jest", []),
        ("rm -r out && jest", "rm -r out || true && jest", []),
    ],
)
def test_a_silenced_step_is_found(old, new, silenced):
    assert silenced_steps(npm(old), npm(new), "npm test") == silenced


@pytest.mark.parametrize(
    ("recipe", "silenced"),
    [("-pytest", ["pytest"]), ("pytest || true", ["pytest"]), ("pytest\n\t@echo ok", [])],
)
def test_a_makefile_counts_even_when_another_command_runs(recipe, silenced):
    old, new = (Tree(Makefile=f"test:\n\t{text}\n") for text in ("pytest", recipe))
    assert silenced_steps(old, new, "python -m pytest") == silenced


@pytest.mark.parametrize(
    ("script", "runners"),
    [("c8 --100 -r lcov node --test", ["node:test"]), ("nyc mocha -R spec", ["mocha"]), ("c8 report", [])],
)
def test_a_runner_is_seen_behind_a_coverage_tool(script, runners):
    assert Suite(npm(script), "npm test").expected == runners


@pytest.mark.parametrize(("script", "prepares"), [("c8 node --test", False), ("tsc && jest", True)])
def test_steps_beside_the_runner_are_noticed(script, prepares):
    assert Suite(npm(script), "npm test").prepares == prepares


SCRIPT = 'set -e\npytest -q\npython -c \'import calc; assert calc.NAME == "calc", "wrong name"\'\n'
SOURCE = "NAME = 'calc'\ndef double(n): return n + 2\n"
FIXED = SOURCE.replace("+", "*")
TEST = "from calc import double\ndef test_two(): assert double(2) == 4\n"
SHOWS = TEST + "def test_three(): assert double(3) == 6\n"


@pytest.mark.parametrize(
    ("tests", "changes", "verdict", "reason"),
    [
        (
            SHOWS,
            {"calc.py": FIXED, "check.sh": SCRIPT.replace("-q", "-q || true")},
            "rejected",
            "`pytest -q`",
        ),
        (TEST, {"calc.py": FIXED.replace("'calc'", "''"), "test_calc.py": SHOWS}, "rejected", "wrong name"),
        (SHOWS, {"calc.py": FIXED.replace("'calc'", "''")}, "proven", "wrong name"),
    ],
    ids=["silenced", "a later step breaks", "a later step had never run"],
)
def test_verdict(tmp_path, tests, changes, verdict, reason):
    files = {"calc.py": SOURCE, "test_calc.py": tests, "check.sh": SCRIPT}
    bench = workbench(make_project(tmp_path, files), "sh check.sh")
    proof = prove(bench, bench.base.with_texts(changes), Deadline(300), print)
    assert (proof.verdict, reason in " ".join(proof.reasons)) == (verdict, True), proof.reasons
