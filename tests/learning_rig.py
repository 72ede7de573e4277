"""Makes the records that learning works on."""

import secrets
import shutil
import sys
import sysconfig
import venv
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement

from fixsmith.contracts.bench import Task, Trial
from fixsmith.contracts.learning import Example, Failure, ModelUse, Observation, RoundEnd, Topic


def task(name, level=0, files=("a.py",)):
    kind = "build" if level else "fix"
    return Task(id=name, kind=kind, level=level, root="", snapshot="", files=files, reference="", expected=())


def trial(name, score=50.0, *, level=0, passed=5, model="m", classes=(), speed=10.0):
    return Trial(
        task=name,
        level=level,
        model=model,
        run="",
        verdict=None,
        files_parsed=5,
        syntax=4,
        imports_resolved=True,
        tests_passed=passed,
        tests_total=10,
        repair_rounds=0,
        max_repair_rounds=2,
        tokens=100,
        tokens_per_passed_test=None,
        tokens_per_second=1,
        seconds=1,
        warnings=(),
        failure_classes=classes,
        score=score,
        speed_points=speed,
    )


def example(name, terms=(), *, kind="fix", task="", paths=("a.py",), patch="+x\n"):
    return Example(id=name, topic=Topic(kind=kind, terms=terms), task=task, paths=paths, patch=patch)


def observation(*classes, solved=True, rounds=1, uses=(), excerpt="", **more):
    fields = {"run": secrets.token_hex(4), "kind": "fix", "seconds": 3.0} | more
    return Observation(
        solved=solved,
        rounds=tuple(RoundEnd(fixed=n, tokens=100 * n) for n in range(1, rounds + 1)),
        uses=tuple(ModelUse(stage=stage, model=model, tokens=tokens) for stage, model, tokens in uses),
        failures=tuple(Failure(name=name, excerpt=excerpt) for name in classes),
        **fields,
    )


def runs_costing(won, lost):
    return [
        observation(solved=solved, uses=[("code", "m", tokens)]).model_copy(
            update={"rounds": (RoundEnd(fixed=solved, tokens=tokens),)}
        )
        for solved, costs in ((True, won), (False, lost))
        for tokens in costs
    ]


def environment_with(folder, *names):
    """A virtual environment with copies of these packages. Ours has linters, which `build` would run."""
    venv.create(folder, symlinks=True)
    site = folder / Path(sysconfig.get_path("purelib")).relative_to(sys.prefix)
    wanted = [*names]
    for name in wanted:
        package = distribution(name)
        needs = map(Requirement, package.requires or ())
        wanted += {need.name for need in needs if not need.marker or need.marker.evaluate()} - {*wanted}
        for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            if not (site / top).exists():
                source = package.locate_file(top)
                (shutil.copytree if source.is_dir() else shutil.copy)(source, site / top)
    return folder
