import json

import pytest
from projects import make_project
from runner_rig import bench_for, needs, outcomes, run

from fixsmith.config.settings import ProjectSettings, SandboxSettings
from fixsmith.contracts.testing import CaseResult
from fixsmith.proof.causes import environment_cause
from fixsmith.proof.workbench import Workbench
from fixsmith.sandbox.isolation import Sandbox
from fixsmith.sandbox.snapshot import Snapshot

STALE = '<testsuite><testcase classname="Old" name="passes"/></testsuite>'
REPORT = """<testsuites><testsuite name="all">
<testcase classname="shop.CartTest" name="adds" time="0.5"/>
<testcase classname="shop.CartTest" name="adds"><failure message="2 != 3">at line 4</failure></testcase>
<testcase classname="Other" name="later"><skipped/></testcase>
<testcase classname="shop.CartTest\\$Empty" name="sums" time="undefined"><error>\x1b[31mNo</error></testcase>
</testsuite></testsuites>"""


def test_an_exit_status_is_one_coarse_case(tmp_path):
    bench = bench_for(
        tmp_path, {"check.sh": "grep -q 2 value", "value": "1", "old.xml": STALE}, "sh check.sh"
    )
    suite = run(bench)
    assert (outcomes(suite), suite.coarse, bench.runner.name) == (
        {"sh check.sh": "failed"},
        True,
        "exit status",
    )
    assert outcomes(run(bench, {"value": "2"})) == {"sh check.sh": "passed"}
    assert outcomes(run(bench, {"check.sh": "cp old.xml new.xml"})) == {"sh check.sh": "passed"}
    assert "no-such-tool" in run(bench, {"check.sh": "no-such-tool"}).problem
    assert "hung" in run(bench, {"check.sh": "sleep 100"}, total=1).problem


def test_a_silent_command_is_ended(tmp_path):
    bench = bench_for(tmp_path, {"fixsmith.toml": "test_seconds = 0.2"}, "sleep 100")
    assert outcomes(run(bench)) == {"sleep 100": "timeout"}


def test_junit_files_are_found(tmp_path):
    script = f"mkdir out; cat > out/a.xml <<END\n{REPORT}\nEND\nexit 1"
    files = {"check.sh": script, "old.xml": STALE, "src/test/java/shop/CartTest.java": ""}
    bench = bench_for(tmp_path, files, "sh check.sh")
    suite = run(bench)
    assert outcomes(suite) == {
        "src/test/java/shop/CartTest.java::shop.CartTest::adds": "passed",
        "src/test/java/shop/CartTest.java::shop.CartTest::adds[2]": "failed",
        "Other::later": "skipped",
        "src/test/java/shop/CartTest.java::shop.CartTest$Empty::sums": "error",
    }
    assert (suite.coarse, bench.runner.name) == (False, "junit")
    assert "ran no tests" in run(bench, {"check.sh": "exit 0"}).problem
    assert "stopped before" in run(bench, {"check.sh": "echo '<testsuite><testcase' > a.xml"}).problem


def test_a_junit_glob_names_a_real_tools_report(tmp_path):
    settings = 'test = "pytest --junitxml out/deep/a.xml"\njunit = "out/**/*.xml"'
    files = {"test_a.py": "def test_b(): pass", "fixsmith.toml": settings, "out/old.xml": STALE}
    assert outcomes(run(bench_for(tmp_path, files))) == {"test_a.py::test_a::test_b": "passed"}


@needs("node")
def test_every_suite_runs_or_is_named(tmp_path):
    files = {
        "test_a.py": "def test_a(): pass",
        "web/package.json": json.dumps({"scripts": {"test": "node --test"}}),
        "web/a.test.js": "require('node:test')('a', () => {});",
        "app/package.json": json.dumps({"scripts": {"test": "grunt test"}}),
    }
    bench = bench_for(tmp_path, files)
    assert outcomes(run(bench)) == {"test_a.py::test_a": "passed", "web/a.test.js::a": "passed"}
    assert bench.runner.name == "pytest + node:test"
    assert [note.partition(":")[0] for note in bench.not_run] == ["`cd app && npm test`"]
    assert outcomes(run(bench, only=["test_a.py"])) == {"test_a.py::test_a": "passed"}


def test_a_patch_may_bring_the_first_tests(tmp_path, home):
    root = make_project(tmp_path, {"calc.py": ""})
    base = Snapshot.take(root, home)
    patched = base.with_texts({"test_a.py": "def test_a(): pass"})
    bench = Workbench(base, Sandbox.open(root, SandboxSettings()), ProjectSettings(), tests_from=patched)
    assert outcomes(run(bench)) == {}
    assert outcomes(run(bench, {"test_a.py": "def test_a(): pass"})) == {"test_a.py::test_a": "passed"}


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("ModuleNotFoundError: No module named 'yaml'", "`yaml`"),
        ("ModuleNotFoundError: No module named 'calc'", None),
        ("Error: Cannot find module '@scope/tool/inner'", "`@scope/tool`"),
        ("Error: Cannot find module './helper'", None),
        ("a.go:3:8: module lookup disabled by GOPROXY=off", "go mod download"),
        ("error: no matching package named `serde` found", "`serde`"),
        ("sh: 1: jq: not found", "`jq`"),
        ("AssertionError: item not found", None),
    ],
)
def test_missing_dependencies_are_told_from_bugs(tmp_path, output, cause):
    bench = bench_for(tmp_path, {"calc.py": ""}, "true")
    found = environment_cause(CaseResult(id="a", path="a", outcome="error", output=output), bench)
    assert found is None if cause is None else cause in found
