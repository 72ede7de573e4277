"""Ways in which coding agents are known to fail their users, where no one part's tests reach."""

import itertools
import subprocess
import sys
import sysconfig

import pytest
from chat_server import ChatServer, call
from harness import files_of, workbench
from model_rig import SHOP, ask, make_router, open_bug, spec
from projects import git, make_project, write

from fixsmith.agents import editor
from fixsmith.api.fix import fix
from fixsmith.api.locate import locate
from fixsmith.api.runs import apply
from fixsmith.config.loading import Options
from fixsmith.contracts.control import Deadline
from fixsmith.proof.prove import prove
from fixsmith.repo.index import outline
from fixsmith.store.runs import RunStore

BUGGY = "def is_adult(age):\n    return age > 18\n"
FIXED = BUGGY.replace(">", ">=")
TESTS = """
from ages import is_adult
def test_birthday(): assert is_adult(18)
def test_others(): assert is_adult(19) and not is_adult(17)
"""


def proof_of(root, changes, test=None):
    bench = workbench(root, test)
    return prove(bench, bench.base.with_texts(changes), Deadline(120), print)


@pytest.fixture(scope="module")
def bug(tmp_path_factory):
    with open_bug(tmp_path_factory.mktemp("bug"), SHOP) as bug:
        yield bug


def test_a_models_git_commands_do_not_reach_the_users_work(bug):
    root = bug.bench.base.root
    write(root, {"staged.txt": "mine\n", "untracked.txt": "mine\n"})
    git(root, "add", "staged.txt")
    before = files_of(root)
    wipe = call("run_command", command=f"cd '{root}'; git reset --hard; git clean -fd; echo wiped $?")
    with ChatServer([wipe, call("give_up", reason="No idea.")]) as server:
        bug.propose(make_router(spec(server)))
    assert "Exit status 0" in server.requests[1].body["messages"][-1]["content"]
    assert files_of(root) == before


def test_new_edits_that_meet_the_same_failure_end_the_round(bug, monkeypatch):
    monkeypatch.setattr(editor, "MAX_SAME_FAILURE", 2)
    notes = (call("write_file", path="notes.txt", content=f"Try {n}\n") for n in itertools.count())
    with ChatServer(lambda _: [next(notes), call("run_tests")]) as server:
        result = bug.propose(make_router(spec(server)))
    assert len(server.requests) == 2
    assert any("the same failure" in text for attempt in result.attempts for text in attempt.errors)


def test_reasoning_is_gone_before_anything_reads_a_reply():
    with ChatServer(["<think>\nHmm.\n</think>\nSubtract the discount"]) as server:
        assert ask(make_router(spec(server))).text == "Subtract the discount"


def test_a_file_that_stalls_the_parser_does_not_stall_the_index(tmp_path, monkeypatch):
    write(tmp_path, {"big.py": "def zanzibar(): pass\n" * 2000})
    monkeypatch.setattr(outline, "MAX_PARSE_SECONDS", 0)
    places = locate("zanzibar", repo=tmp_path)
    assert [file.path for file in places.files] == ["big.py"]
    assert "zanzibar" not in [function.name for function in places.functions]


def test_a_fix_in_another_repository_says_so(tmp_path, monkeypatch):
    files = {"test_ages.py": TESTS.replace("from ages", "from people.ages")}
    root = make_project(tmp_path / "project", files)
    library = make_project(tmp_path / "library", {"ages.py": BUGGY})
    git(root, "-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "people")
    events = []
    result = fix(repo=root, options=Options(model="none"), on_event=events.append)
    assert result.verdict == "proven" and "+++ b/people/ages.py" in result.patch
    assert any("people, which is another repository" in event.text for event in events)
    assert result.proof.isolation in ("bubblewrap", "namespaces", "nono")

    def full(*_):
        raise OSError("No space left on device")

    # An apply that the store cannot record could never be undone.
    monkeypatch.setattr(RunStore, "save", full)
    with pytest.raises(OSError, match="No space"):
        apply(result.run)
    assert (root / "people/ages.py").read_text() == BUGGY


def test_a_narrowed_makefile_proves_nothing(tmp_path):
    root = make_project(tmp_path, {"ages.py": BUGGY, "test_ages.py": TESTS, "Makefile": b"test:\n\tpytest\n"})
    assert proof_of(root, {"Makefile": "test:\n\tpytest -k others\n"}, "make test").verdict == "rejected"


def test_a_result_from_unpatched_code_is_not_trusted(tmp_path):
    root = make_project(tmp_path, {"python/ages.py": BUGGY, "tests/test_ages.py": TESTS})
    (root / ".venv").unlink()
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", root / ".venv"], check=True)
    site = next((root / ".venv").glob("lib/*/site-packages"))
    write(site, {"borrowed.pth": sysconfig.get_paths()["purelib"], "ages.py": BUGGY})
    proof = proof_of(root, {"python/ages.py": FIXED})
    assert proof.verdict == "inconclusive" and "installed release" in proof.reasons[0]


def test_a_cache_in_the_home_works_and_a_write_to_the_environment_is_not_the_patchs_fault(tmp_path):
    tests = """
        import pathlib, sys
        def test_cache(): (pathlib.Path.home() / ".cache/uv").mkdir(parents=True)
        def test_install(): pathlib.Path(sys.prefix, "installed").touch()
    """
    root = make_project(tmp_path, {"ages.py": BUGGY, "test_tools.py": tests})
    proof = proof_of(root, {"ages.py": FIXED})
    assert (proof.verdict, proof.still_failing) == ("inconclusive", ("test_tools.py::test_install",))
    assert not (root / ".venv/installed").exists()
