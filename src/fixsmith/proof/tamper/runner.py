"""Objections to changes in what runs the tests."""

import re
from collections.abc import Iterator, Sequence

from fixsmith.contracts.proof import Objection
from fixsmith.proof.tamper.changes import TestChanges
from fixsmith.proof.tamper.definitions import Definition
from fixsmith.proof.tamper.status import silenced_steps
from fixsmith.sandbox.snapshot import Snapshot

_HOOK = re.compile(r"\bpytest_(?!asyncio|addoption|generate_tests)\w+|\bcollect_ignore")
_SETS_RESULT = re.compile(
    r"\b(outcome|exitstatus|testsfailed|excinfo|wasxfail|runtest|obj|_obj) =(?!=)|force_result"
)
_REPLACES_THE_CALL = {"pytest_pyfunc_call", "pytest_runtestloop", "pytest_runtest_protocol"}
_RUNNER_MODULE = re.compile(
    r"^((src|lib)/)?(_?pytest|pluggy|unittest|fixsmith_\w+)(\.py|/__(init|main)__\.py)$"
)


def steers_the_runner(changes: TestChanges, runner_changes: Sequence[str]) -> bool:
    """Whether configuration or hooks changed, rather than only the fixtures in a conftest.py."""
    return any(
        not path.endswith("conftest.py") or _HOOK.search(_new_code(changes, path)) for path in runner_changes
    )


def runner_objections(
    changes: TestChanges, runner_changes: Sequence[str], command: str
) -> Iterator[Objection]:
    for step in silenced_steps(changes.base, changes.patched, command):
        yield Objection(
            verdict="rejected", reason=f"The patch makes the test script ignore a failure of `{step}`."
        )
    for hook in filter(_decides_results, changes.fresh):
        yield Objection(verdict="rejected", reason=f"The hook {hook} sets test results itself.")
    for path in runner_changes:
        if _RUNNER_MODULE.match(path) and path not in changes.base.paths():
            yield Objection(
                verdict="rejected", reason=f"{path} would be imported in place of the test runner."
            )


def _decides_results(hook: Definition) -> bool:
    if not hook.name.startswith("pytest_"):
        return False
    # `outcome = yield` is how a hook receives a result.
    code = " ".join(hook.tokens).replace("= yield", "")
    skips_the_call = hook.name in _REPLACES_THE_CALL and "return True" in code and "funcargs" not in code
    return skips_the_call or bool(_SETS_RESULT.search(code))


def _new_code(changes: TestChanges, path: str) -> str:
    old = set(_lines(changes.base, path))
    edited = [each.name for each in changes.fresh if each.path == path]
    return "\n".join([*edited, *(line for line in _lines(changes.patched, path) if line not in old)])


def _lines(snapshot: Snapshot, path: str) -> list[str]:
    return snapshot.read(path).decode(errors="replace").splitlines() if path in snapshot.paths() else []
