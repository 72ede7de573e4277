import json
import os
import subprocess
import zipfile

from projects import make_project, write
from runner_rig import PATH, bench_for, needs, outcomes, run

from fixsmith.proof.runners.base import Report, Request
from fixsmith.proof.runners.go import GoLog
from fixsmith.sandbox.copies import private_copy
from fixsmith.sandbox.snapshot import Snapshot

GO_CALC = "package calc\n\nfunc Half(n int) int { return n / 2 }\n"
GO = {
    "calc.go": GO_CALC,
    "calc_test.go": """
        package calc

        import ("testing"; "time")

        func TestHalf(t *testing.T) {
            t.Run("even", func(t *testing.T) { if Half(4) != 2 { t.Fatal("wrong half") } })
        }
        func TestPanics(t *testing.T) { panic("no") }
        func TestHangs(t *testing.T) { time.Sleep(time.Hour) }
        func TestSkips(t *testing.T) { t.Skip() }
    """,
    "broken/a_test.go": "package broken\n\nvar x = undefined\n",
    "early/a_test.go": 'package early\n\nimport "os"\n\nfunc init() { os.Exit(0) }\n',
    "fixsmith.toml": "test_seconds = 10",
}


def downloaded_module(folder):
    """Downloads a module into the user's cache from a proxy on disk. Returns files that depend on it."""
    name = "example.invalid/two"
    versions = folder / "proxy" / name / "@v"
    write(versions, {"v1.0.0.mod": f"module {name}\n", "v1.0.0.info": '{"Version": "v1.0.0"}'})
    with zipfile.ZipFile(versions / "v1.0.0.zip", "w") as archive:
        archive.writestr(f"{name}@v1.0.0/two.go", "package two\n\nconst Two = 2\n")
    files = {
        "go.mod": f"module example.invalid/calc\n\ngo 1.20\n\nrequire {name} v1.0.0\n",
        "two.go": f'package calc\n\nimport _ "{name}"\n',
    }
    write(folder / "user", files)
    env = {"PATH": PATH, "GOPROXY": (folder / "proxy").as_uri(), "GOSUMDB": "off", "GOFLAGS": "-modcacherw"}
    subprocess.run(["go", "mod", "download", name], cwd=folder / "user", env=os.environ | env, check=True)
    return files | {"go.sum": (folder / "user/go.sum").read_text()}


@needs("go")
def test_go(tmp_path, monkeypatch):
    monkeypatch.setenv("GOPATH", str(tmp_path / "gopath"))
    monkeypatch.delenv("GOMODCACHE", raising=False)
    bench = bench_for(tmp_path / "project", GO | downloaded_module(tmp_path))
    suite = run(bench)
    assert outcomes(suite) == {
        "calc_test.go::TestHalf": "passed",
        "calc_test.go::TestHalf[even]": "passed",
        "calc_test.go::TestPanics": "failed",
        "calc_test.go::TestHangs": "timeout",
        "calc_test.go::TestSkips": "skipped",
        "broken": "error",
        "early": "error",
    }
    assert "undefined" in suite.cases["broken"].message
    assert bench.runner.name == "go test"
    changed = run(bench, {"calc.go": GO_CALC.replace("/", "*")}, only=["calc_test.go::TestHalf[even]"])
    assert outcomes(changed) == {"calc_test.go::TestHalf": "failed", "calc_test.go::TestHalf[even]": "failed"}


def test_go_with_coverage_and_benchmarks(tmp_path, home):
    """The events of `go test -cover -bench=.`, which is too slow to build here."""
    write(tmp_path / "calc", {"go.mod": "module calc\n", "calc_test.go": "func TestHalf("})
    events = [
        {"Action": "pass", "Test": "TestHalf"},
        {"Action": "run", "Test": "BenchmarkHalf"},
        {"Action": "output", "Output": "PASS\n"},
        {"Action": "pass"},
        {
            "Action": "output",
            "Package": "calc/bare",
            "Output": "\tcalc/bare\t\tcoverage: 0.0% of statements\n",
        },
        {"Action": "pass", "Package": "calc/bare"},
    ]
    log = GoLog(Request(Snapshot.take(tmp_path / "calc", home), tmp_path, tmp_path), Report())
    for event in events:
        log.take(json.dumps({"Package": "calc"} | event))
    assert (list(log.report.cases), log.report.running) == (["calc_test.go::TestHalf"], {})


RUST_CALC = """/// ```
/// assert_eq!(calc::ops::half(4), 2);
/// ```
pub fn half(n: i32) -> i32 { n / 2 }

#[cfg(test)]
mod tests {
    #[test] fn exits() { std::process::exit(0) }
    #[test] fn halves() { assert_eq!(super::half(4), 2) }
    #[test] #[ignore] fn later() {}
}
"""
RUST = {
    "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "pub mod ops;\n",
    "src/ops.rs": RUST_CALC,
    "tests/api.rs": '#[test]\nfn fails() { panic!("not yet") }\n',
    "tests/broken.rs": "#[test]\nfn a() { calc::missing() }\n",
}


@needs("cargo")
def test_cargo(tmp_path):
    bench = bench_for(tmp_path, RUST)
    suite = run(bench)
    assert outcomes(suite) == {
        "src/ops.rs::tests::exits": "crashed",
        "src/ops.rs::tests::halves": "passed",
        "src/ops.rs::tests::later": "skipped",
        "src/ops.rs::ops::half[doc 1]": "passed",
        "tests/api.rs::fails": "failed",
        "tests/broken.rs": "error",
    }
    assert suite.cases["tests/api.rs::fails"].message == "not yet"
    assert bench.runner.name == "cargo test"
    no_inline_tests = run(
        bench, {"src/ops.rs": RUST_CALC.replace("super::half", "x"), "tests/broken.rs": None}
    )
    assert outcomes(no_inline_tests) == {
        "src": "error",
        "src/ops.rs::ops::half[doc 1]": "passed",
        "tests/api.rs::fails": "failed",
    }


@needs("cargo")
def test_cargo_is_not_misled_by_what_tests_print_or_by_a_program_without_its_harness(tmp_path):
    files = {
        "Cargo.toml": RUST["Cargo.toml"] + '[[test]]\nname = "own"\nharness = false\n',
        ".cargo/config.toml": "[term]\nquiet = true\n",
        "tests/own.rs": "fn main() { std::process::exit(1) }",
        "tests/a.rs": """
            fn say(word: &str) { std::process::Command::new("echo").arg(word).status().unwrap(); }
            #[test] fn fails_ok() { say("looks ok"); panic!() }
            #[test] fn passes() { say("FAILED") }
        """,
    }
    bench = bench_for(tmp_path, files, "cargo test -- --show-output --test-threads 4")
    assert outcomes(run(bench)) == {
        "tests/a.rs::fails_ok": "failed",
        "tests/a.rs::passes": "passed",
        "tests/own.rs::(whole program)": "failed",
    }


@needs("cargo")
def test_cargo_never_reuses_a_stale_build(tmp_path):
    files = {name: text for name, text in RUST.items() if not name.startswith("tests/")}
    bench = bench_for(
        tmp_path,
        files | {"tests/a.rs": "#[test] fn a() { assert_eq!(calc::ops::half(4), 2) }"},
        "cargo test --test a --test new",
    )
    # The second source is written to its copy before the first is built.
    changed = {"src/ops.rs": RUST_CALC.replace("n / 2", "n * 2")}
    with private_copy(bench.base.with_texts(changed)):
        assert outcomes(run(bench)) == {"tests/a.rs::a": "passed"}
    assert outcomes(run(bench, changed)) == {"tests/a.rs::a": "failed"}


@needs("cargo")
def test_cargo_uses_the_users_downloads(tmp_path, monkeypatch):
    manifest = RUST["Cargo.toml"]
    crate = {"Cargo.toml": manifest.replace("calc", "two"), "src/lib.rs": "pub const TWO: i32 = 2;"}
    dependency = make_project(tmp_path / "two", crate)
    files = {
        "Cargo.toml": f'{manifest}[dependencies]\ntwo = {{ git = "{dependency.as_uri()}" }}\n',
        "src/lib.rs": "#[test] fn two() { assert_eq!(two::TWO, 2) }",
    }
    write(tmp_path / "project", files)
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "cargo"))
    subprocess.run(["cargo", "fetch"], cwd=tmp_path / "project", env=os.environ | {"PATH": PATH}, check=True)
    assert outcomes(run(bench_for(tmp_path / "project", {}))) == {"src/lib.rs::two": "passed"}
