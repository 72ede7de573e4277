"""Has workers do the trials of a benchmark or an evolution."""

from dataclasses import dataclass
from typing import Any

from fixsmith.config.settings import UserSettings
from fixsmith.contracts.base import Contract
from fixsmith.contracts.bench import Task, Trial
from fixsmith.contracts.errors import BadInput, EnvironmentFailure, FixsmithError
from fixsmith.contracts.learning import Observation, Recalled
from fixsmith.contracts.run import Event
from fixsmith.flows.queues import have_done
from fixsmith.learning.marking import open_task
from fixsmith.learning.tasks import empty_project
from fixsmith.learning.trials import Examiner
from fixsmith.sandbox.snapshot import Snapshot

MAX_PROJECT_CHARACTERS = 64 * 2**20
# What is being measured. Grants and the environment stay the worker's own.
_MEASURED = ("models", "max_tokens", "max_seconds", "rounds", "debate", "review")


class _Order(Contract):
    task: Task
    files: str
    """A patch that makes the task's project out of nothing."""
    model: str
    settings: dict[str, Any]
    recalled: Recalled


class _Answer(Contract):
    trial: Trial | None = None
    observation: Observation | None = None
    failure: str = ""


@dataclass(frozen=True)
class DistantExaminer(Examiner):
    def examine(
        self, task: Task, model: str, settings: UserSettings, recalled: Recalled
    ) -> tuple[Trial, Observation | None]:
        start = open_task(task, self.home)
        files = start.with_files(dict.fromkeys(start.paths())).diff(start)
        if len(files) > MAX_PROJECT_CHARACTERS:
            raise BadInput(f"The project of {task.id} is too large for a worker. Unset learning.on_workers.")
        measured = settings.model_dump(mode="json", include={*_MEASURED})
        order = _Order(task=task, files=files, model=model, settings=measured, recalled=recalled)
        self.on_event(Event(kind="progress", text=f"{task.id}, {model}: waiting for a worker"))
        answer = _Answer.model_validate(have_done(self.home, "trial", order.model_dump(mode="json")))
        if answer.trial is None:
            raise EnvironmentFailure(f"On a worker: {answer.failure}")
        self.on_event(Event(kind="step", text=f"{task.id}, {model}: {answer.trial.score:.1f} points"))
        return answer.trial, answer.observation


def do_trial(examiner: Examiner, own: UserSettings, payload: object) -> dict[str, Any]:
    """On the worker."""
    order, home = _Order.model_validate(payload), examiner.home
    try:
        settings = UserSettings.model_validate(own.model_dump() | order.settings)
        root = empty_project(home, order.task.kind, own.learning.environment, lambda _: None)
        empty = Snapshot.take(root, home)
        start = empty.with_patch(order.files) if order.files else empty
        task = order.task.model_copy(update={"root": str(root), "snapshot": start.id})
        trial, observation = examiner.examine(task, order.model, settings, order.recalled)
        return _Answer(trial=trial, observation=observation).model_dump(mode="json")
    except FixsmithError as error:
        return _Answer(failure=str(error)).model_dump(mode="json")
