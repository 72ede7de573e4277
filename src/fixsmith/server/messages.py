"""Reads an A2A message as the submission of a run."""

from typing import Any

from a2a.helpers import get_data_parts
from a2a.types import Message
from pydantic import ValidationError

from fixsmith.contracts.base import first_problem
from fixsmith.contracts.errors import BadInput
from fixsmith.contracts.flows import FlowCard
from fixsmith.contracts.serving import Submission
from fixsmith.flows.services.a2a_client import with_integers
from fixsmith.repo.textfile import TextFile


def text_of(message: Message) -> str:
    """With the text of attached files."""
    if any(part.HasField("url") for part in message.parts):
        raise BadInput("This agent fetches nothing. Send the file's content in place of its URL.")
    texts = (part.text or TextFile.decode("The attached file", part.raw).text for part in message.parts)
    return "\n".join(filter(None, texts))


def submission_of(message: Message, flow: FlowCard) -> Submission:
    given = {"flow": flow.name, "inputs": _inputs(message, flow), "repo": dict(message.metadata).get("repo")}
    try:
        return Submission.model_validate(given)
    except ValidationError as error:
        raise BadInput(f"The message does not fit: {first_problem(error)}.") from error


def _inputs(message: Message, flow: FlowCard) -> dict[str, Any]:
    """Data parts hold the inputs by name. Text goes to the first input of text that is still unset."""
    parts = with_integers(get_data_parts(message.parts))
    if not all(isinstance(part, dict) for part in parts):
        raise BadInput("A data part must be an object that holds the flow's inputs by name.")
    data = {name: value for part in parts for name, value in part.items()}
    known, required = flow.input_schema.get("properties", {}), flow.input_schema.get("required", ())
    free = [name for name, each in known.items() if each.get("type") == "string" and name not in data]
    free.sort(key=lambda name: name not in required)
    return data | {free[0]: text} if (text := text_of(message)) and free else data
