"""Carries out a request with commands."""

import json

from pydantic import JsonValue, ValidationError

from fixsmith.api.project import Folder, Listener
from fixsmith.api.running import start
from fixsmith.config.loading import Options
from fixsmith.contracts.base import first_problem
from fixsmith.contracts.errors import BadInput
from fixsmith.contracts.flows import InvalidFlow
from fixsmith.contracts.operation import Plan
from fixsmith.contracts.run import RunResult
from fixsmith.flows.reading import MAX_CHARACTERS, read_yaml


def operate(
    request: str = "",
    *,
    plan: Plan | None = None,
    dry_run: bool = False,
    repo: Folder = ".",
    options: Options | None = None,
    on_event: Listener | None = None,
) -> RunResult:
    """The result's `outputs` hold the `outcome` and the `operation`. File changes are its `patch`."""
    if not (request := request.strip() or (plan.summary.strip() or "Carry out the plan" if plan else "")):
        raise BadInput('Say what is to be done, as in: fixsmith operate "Rename the docs folder to manual"')
    inputs: dict[str, JsonValue] = {
        "request": request,
        "plan": plan.model_dump_json() if plan else "",
        "dry_run": dry_run,
    }
    return start("operate", inputs, repo=repo, options=options, on_event=on_event)


def parse_plan(text: str) -> Plan:
    """From YAML or JSON: a plan, a bare list of steps, or what `operate --dry-run --json` printed."""
    if len(text) > MAX_CHARACTERS:
        raise BadInput(f"The plan is longer than {MAX_CHARACTERS:,} characters.")
    try:
        try:
            data = json.loads(text)
        except (ValueError, RecursionError):
            # Every value as text, since `true` is a command here.
            data = read_yaml(text, typed=False).data
        if isinstance(data, dict) and isinstance(data.get("operation"), dict):
            data = data["operation"].get("plan")
        return Plan.model_validate({"steps": data} if isinstance(data, list) else data)
    except ValidationError as error:
        raise BadInput(f"The plan is invalid: {first_problem(error)}.") from error
    except InvalidFlow as error:
        [problem] = error.problems
        raise BadInput(f"The plan, line {problem.line}: {problem.message}") from error
