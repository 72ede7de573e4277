"""Writes a starting configuration, and checks that everything works."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import resources
from pathlib import Path

from fixsmith.api.project import Folder, project_root
from fixsmith.config.home import find_home
from fixsmith.config.loading import PROJECT_FILE, USER_FILE, Options, read_user_settings, with_options
from fixsmith.config.settings import UserSettings
from fixsmith.contracts.control import Deadline
from fixsmith.contracts.errors import EnvironmentFailure, FixsmithError
from fixsmith.contracts.proof import Counts
from fixsmith.contracts.run import Check
from fixsmith.proof.causes import environment_cause
from fixsmith.proof.workbench import open_workbench
from fixsmith.repo.secrets import Redactor, secret_values
from fixsmith.sandbox.isolation import Sandbox
from fixsmith.sandbox.snapshot import Snapshot

MODEL_CHECK_SECONDS = 60


def init(*, repo: Folder = ".") -> dict[Path, bool]:
    """Says for each file whether it was written. One that exists is left alone."""
    written = {}
    for path in (project_root(repo) / PROJECT_FILE, find_home() / USER_FILE):
        written[path] = not path.exists() and not path.is_symlink()
        if written[path]:
            try:
                path.write_bytes((resources.files("fixsmith.config") / "starters" / path.name).read_bytes())
            except OSError as error:
                with suppress(OSError):
                    path.unlink()
                raise EnvironmentFailure(f"Cannot write {path}: {error.strerror}.") from error
    return written


def doctor(*, repo: Folder = ".", options: Options | None = None) -> list[Check]:
    """Tries the sandbox, the project's tests and each configured model."""
    options = options or Options()
    root, home = project_root(repo), find_home()
    settings = with_options(read_user_settings(home), options)
    return [
        _check("sandbox", lambda: Sandbox.open(root, settings.sandbox).name),
        _check("tests", lambda: _try_tests(Snapshot.take(root, home), settings, options.test)),
        *_model_checks(settings, root),
    ]


def _check(name: str, attempt: Callable[[], str]) -> Check:
    try:
        return Check(name=name, ok=True, detail=attempt())
    except FixsmithError as error:
        return Check(name=name, ok=False, detail=str(error))


def _try_tests(base: Snapshot, settings: UserSettings, test: str | None) -> str:
    bench = open_workbench(base, settings, test)
    suite = bench.run(base, Deadline(settings.max_seconds))
    if suite.problem or not suite.cases:
        raise EnvironmentFailure(suite.problem or f"`{bench.runner.command}` found no tests")
    for case in suite.failing():
        if cause := environment_cause(case, bench):
            raise EnvironmentFailure(f"{case.id} cannot run: {cause}")
    counts = Counts.of(suite)
    return f"`{bench.runner.command}`: {counts.passed:,} pass, {counts.failed:,} fail ({suite.seconds:.1f} s)"


def _model_checks(settings: UserSettings, root: Path) -> list[Check]:
    specs = dict.fromkeys(spec for chain in settings.models.values() for spec in chain)
    if not specs:
        return [Check(name="model", ok=True, detail="none named; add one with --model or in config.toml")]
    from fixsmith.models.check import check_model

    check = partial(check_model, redact=Redactor(secret_values(root)), seconds=MODEL_CHECK_SECONDS)
    return [_check(f"model {spec.name}", partial(check, spec)) for spec in specs]
