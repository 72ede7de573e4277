import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from harness import files_of, fixsmith
from projects import git, make_project, write

import fixsmith as library

ROOT = Path(__file__).parents[2]
BUGGY = "def fee(age):\n    if age < 0:\n        return None\n    return 5 if age > 18 else 0\n"
FIXED = BUGGY.replace("> 18", ">= 18").replace("return None", "raise ValueError(age)")
TESTS = "from fees import fee\n\n\ndef test_child():\n    assert fee(5) == 0\n"
NEW_TEST = "\n\ndef test_birthday():\n    assert (fee(17), fee(18)) == (0, 5)\n"


@pytest.fixture
def project(tmp_path):
    """With a fix and its test in the working tree."""
    root = make_project(tmp_path / "project", {"fees.py": BUGGY, "test_fees.py": TESTS})
    write(root, {"fees.py": FIXED, "test_fees.py": TESTS + NEW_TEST})
    return root


def take_patch(project):
    patch = git(project, "diff").encode()
    git(project, "restore", ".")
    return patch


def test_the_working_tree_is_judged_against_head_with_its_strength(project):
    write(project, {"test_untracked.py": "from fees import fee\ndef test_new(): assert fee(18)"})
    before = files_of(project)
    answer = fixsmith("verify", "--json", "--strength", 120, cwd=project)
    proof = answer.json
    assert (answer.status, proof["verdict"], proof["broken"]) == (0, "proven", [])
    assert proof["fixed"] == ["test_fees.py::test_birthday", "test_untracked.py::test_new"]
    assert proof["added_tests"] == proof["fixed"]
    strength = proof["strength"]
    assert (strength["changed_lines"], strength["lines_not_run"]) == (2, ["fees.py:3"])
    assert 0 < strength["caught"] < strength["mutations"]
    assert files_of(project) == before


def test_a_patch_from_stdin_saved_on_windows_and_a_cached_baseline(project):
    patch = b"\xef\xbb\xbf" + take_patch(project).replace(b"\n", b"\r\n")
    proofs = [fixsmith("verify", "-", "--json", "--strength", 0, cwd=project, stdin=patch).json for _ in "12"]
    assert [(p["verdict"], p["baseline_cached"]) for p in proofs] == [("proven", False), ("proven", True)]


def test_a_branch_is_judged_from_where_it_left_the_base(project):
    git(project, "switch", "-qc", "feature")
    git(project, "commit", "-qam", "Fix")
    git(project, "switch", "-q", "main")
    write(project, {"test_later.py": "def test_later(): pass"})
    git(project, "add", "-A")
    git(project, "commit", "-qm", "Later work")
    proof = library.verify(repo=project, base="main", branch="feature", strength_seconds=0)
    assert (proof.verdict, proof.fixed) == ("proven", ("test_fees.py::test_birthday",))


def test_markdown_keeps_a_tests_name_as_text(project):
    odd = "import pytest\n@pytest.mark.parametrize('x', ['a|`b` <img> @team'])\n"
    odd += "def test_odd(x): assert fee(18)\n"
    write(project, {"test_fees.py": TESTS + odd})
    text = fixsmith("verify", "--markdown", "--strength", 0, cwd=project).out
    assert text.startswith("## Fixsmith: proven")
    assert r"| `` test_fees.py::test_odd[a\|`b` <img> @team] (from the patch) `` |" in text


@pytest.mark.parametrize(
    ("change", "status", "message"),
    [
        (lambda patch: b"", 3, "empty"),
        (lambda patch: patch.replace(b"age < 0", b"age < 9"), 2, "fees.py"),
        (lambda patch: patch.replace(b"/fees.py", b"/../fees.py"), 2, "../fees.py"),
        (lambda patch: b"Dear maintainers, please merge.", 2, "patch"),
    ],
)
def test_a_patch_that_cannot_be_judged_gets_a_reason(project, tmp_path, change, status, message):
    (tmp_path / "x.patch").write_bytes(change(take_patch(project)))
    answer = fixsmith("verify", tmp_path / "x.patch", "--json", cwd=project)
    assert answer.status == status
    assert message in answer.json["reasons"][0]


def test_the_hook_lets_a_refactor_through_and_stops_a_break(project):
    [hook] = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    script = f"#!/bin/sh\nPATH={Path(sys.executable).parent}:$PATH\nexec {hook['entry']}\n"
    write(project, {".git/hooks/pre-commit": script})
    (project / ".git/hooks/pre-commit").chmod(0o755)
    write(project, {"fees.py": "# Fees.\n" + BUGGY, "test_fees.py": TESTS})
    git(project, "commit", "-qam", "Comment")
    write(project, {"fees.py": BUGGY.replace("else 0", "else 1")})
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        git(project, "commit", "-qam", "Break")
    assert b"REJECTED" in refusal.value.stderr


@pytest.mark.parametrize(("require", "status"), [("false", 0), ("true", 3)])
def test_the_action_reports_the_verdict(project, tmp_path, require, status):
    write(project, {"test_fees.py": TESTS})
    (tmp_path / "fixsmith").symlink_to(sys.prefix)
    step = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][-1]
    env = {"BASE": "HEAD", "TEST": "", "PROJECT": ".", "REQUIRE_PROOF": require, "RUNNER_TEMP": str(tmp_path)}
    env |= {"GITHUB_STEP_SUMMARY": str(tmp_path / "summary"), "GITHUB_OUTPUT": str(tmp_path / "output")}
    script = ["bash", "-eo", "pipefail", "-c", step["run"]]
    assert subprocess.run(script, cwd=project, env=os.environ | env).returncode == status
    assert (tmp_path / "output").read_text() == "verdict=unproven\n"
    assert "## Fixsmith: unproven" in (tmp_path / "summary").read_text()


def test_actionlint_accepts_the_action_and_its_workflow():
    actionlint = shutil.which("actionlint", path=f"{ROOT / '.tools/bin'}{os.pathsep}{os.environ['PATH']}")
    if not actionlint:
        pytest.skip("actionlint is not installed")
    done = subprocess.run(
        [actionlint, ".github/workflows/verify.yml"], cwd=ROOT, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (0, "")
