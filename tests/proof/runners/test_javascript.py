import json

import pytest
from runner_rig import bench_for, needs, outcomes, run

from fixsmith.proof.causes import environment_cause

pytestmark = needs("node")

CALC = "exports.half = (n) => {\n  if (n < 0) throw new RangeError('negative');\n  return n / 2;\n};\n"
EVERY_OUTCOME = """
    describe("half", () => {
      it("works", () => { calc.half(4); });
      it("works", () => { calc.half(-1); });
      it.skip("skips", () => {});
      it.todo("later");
    });
"""
OUTCOMES = {
    "calc.test.js::half::works": "passed",
    "calc.test.js::half::works[2]": "failed",
    "calc.test.js::half::skips": "skipped",
    "calc.test.js::half::later": "skipped",
}
NODE = "const { describe, it, test } = require('node:test');\n"
NODE_TESTS = f"{NODE}const calc = require('./calc.js');{EVERY_OUTCOME}"


def package(script):
    return json.dumps({"scripts": {"test": script}})


@pytest.mark.parametrize(
    "command", [None, "npm test", "node calc.test.js", "node --test calc.test.js new.test.js"]
)
def test_node_reports_however_it_is_started(tmp_path, command):
    files = {"calc.js": CALC, "calc.test.js": NODE_TESTS}
    if command == "npm test":
        files["package.json"] = package("NODE_OPTIONS=--no-warnings node --test --test-reporter=spec")
    bench = bench_for(tmp_path, files, command)
    suite = run(bench)
    assert outcomes(suite) == OUTCOMES
    failure = suite.cases["calc.test.js::half::works[2]"]
    assert (failure.message, failure.frames[-1].path) == ("RangeError: negative", "calc.js")
    assert "calc.js:2" in failure.output
    assert "node:internal" not in failure.output
    assert bench.runner.name == "node:test"
    assert outcomes(run(bench, {"calc.js": "process.exit(0)"})) == {"calc.test.js": "error"}


def test_node_files_that_break_do_not_pass_or_hide_others(tmp_path):
    files = {
        "exits.test.js": NODE + "test('a', () => {}); test('b', () => process.exit(0)); test('c', () => {});",
        "hangs.test.js": NODE + "test('spins', () => { for (;;); });",
        "loads.test.mjs": "import 'left-out';",
        "plain.test.js": "require('node:assert').ok(true);",
        "zone.test.js": NODE + "test('outer', (t) => t.test('inner', () => {}));",
        "fixsmith.toml": "test_seconds = 5",
    }
    bench = bench_for(tmp_path, files)
    suite = run(bench)
    healthy = {"zone.test.js::outer": "passed", "zone.test.js::outer::inner": "passed"}
    assert outcomes(suite) == healthy | {
        "exits.test.js::a": "passed",
        "exits.test.js::b": "crashed",
        "exits.test.js": "error",
        "hangs.test.js::spins": "timeout",
        "hangs.test.js": "timeout",
        "loads.test.mjs": "error",
        "plain.test.js::(whole file)": "passed",
    }
    assert "`left-out` is not installed" in environment_cause(suite.cases["loads.test.mjs"], bench)
    assert outcomes(run(bench, only=["zone.test.js::outer"])) == healthy


@pytest.mark.parametrize("tool", [pytest.param(tool, marks=needs(tool)) for tool in ("jest", "vitest")])
def test_jest_and_vitest(tmp_path, tool):
    files = {
        "package.json": package(tool),
        "vitest.config.mjs": "export default { test: { globals: true } };",
        "calc.js": CALC,
        "calc.test.js": f"const calc = require('./calc.js');{EVERY_OUTCOME}",
        "loads.test.js": "require('left-out');",
        "slow.test.js": "it('waits', () => new Promise(() => {}), 50);",
    }
    bench = bench_for(tmp_path, files, node_modules=True)
    suite = run(bench)
    assert outcomes(suite) == OUTCOMES | {"loads.test.js": "error", "slow.test.js::waits": "timeout"}
    assert suite.cases["calc.test.js::half::works[2]"].frames[-1].path == "calc.js"
    assert "`left-out` is not installed" in environment_cause(suite.cases["loads.test.js"], bench)
    assert bench.runner.name == tool
    early = run(bench, {"calc.js": "process.exit(0)"}, only=["calc.test.js::half::works"])
    assert list(outcomes(early)) == ["calc.test.js"]
    assert early.cases["calc.test.js"].failing
    hung = run(bench, {"calc.js": "for (;;);"}, only=["calc.test.js"], patience=1)
    assert outcomes(hung) == {"calc.test.js": "timeout"}


@needs("mocha")
def test_mocha(tmp_path):
    files = {
        "package.json": package("mocha --bail '*.test.js'"),
        "calc.js": CALC,
        "calc.test.js": f"const calc = require('./calc.js');{EVERY_OUTCOME.replace('it.todo', 'it')}",
        "loads.test.js": "require('left-out');",
        "odd.test.js": """
            let tries = 0;
            it('retries', function () { this.retries(1); if (!tries++) throw new Error('once'); });
            it('exits', () => process.exit(0));
            it('waits', (done) => {}).timeout(20);
            describe('hooked', () => { before(() => { throw Error('no'); }); it('never runs', () => {}); });
        """,
    }
    bench = bench_for(tmp_path, files, node_modules=True)
    suite = run(bench)
    assert outcomes(suite) == OUTCOMES | {
        "loads.test.js": "error",
        "odd.test.js::retries": "passed",
        "odd.test.js::exits": "crashed",
        "odd.test.js::waits": "timeout",
        "odd.test.js::hooked::never runs": "error",
    }
    assert suite.cases["calc.test.js::half::works[2]"].frames[-1].path == "calc.js"
    assert bench.runner.name == "mocha"
    only = ["calc.test.js::half::works[2]"]
    assert outcomes(run(bench, only=only)) == {only[0]: "failed"}
