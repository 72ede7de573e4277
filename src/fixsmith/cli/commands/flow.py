"""`flow list`, `show`, `validate`, `run`, `schema` and `nodes`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fixsmith.cli.options import HERE, Apply, AsJson, IgnoredRepo, Repo, TextFile, read_text
from fixsmith.cli.run_options import run_options
from fixsmith.contracts.errors import BadInput

if TYPE_CHECKING:
    from fixsmith.config.loading import Options
    from fixsmith.contracts.flows import FlowCard, FlowFile

app = typer.Typer()
flow = typer.Typer(help="List, show, validate and run flows.")
app.add_typer(flow, name="flow")

_NAME_HELP = "A flow's name, or its file; - is stdin."
Name = Annotated[str, typer.Argument(metavar="FLOW", help=_NAME_HELP)]


@flow.command("list")
def list_flows(repo: Repo = HERE, as_json: AsJson = False) -> None:
    """List the built-in flows, yours, and the repository's."""
    from fixsmith.api import flows as api
    from fixsmith.cli import flow_views, output

    found = api.list_flows(repo=repo)
    rows = [(each.name, each.origin, each.problem or each.description.strip()) for each in found]
    output.answer({"flows": found}, flow_views.table(("flow", "from", ""), rows), as_json)


@flow.command()
def show(
    name: Name,
    mermaid: Annotated[bool, typer.Option("--mermaid", help="Print a Mermaid graph instead.")] = False,
    repo: Repo = HERE,
    as_json: AsJson = False,
) -> None:
    """Print a flow's YAML, to read or to copy."""
    from fixsmith.api import flows as api
    from fixsmith.cli import output

    file = _open(name, repo)
    if as_json:
        shown = {"yaml": file.text, "mermaid": api.flow_graph(file.text)}
        return output.answer(file.model_dump(exclude={"text"}) | shown, "", as_json)
    return output.raw(api.flow_graph(file.text) if mermaid else file.text)


@flow.command()
def validate(
    name: Annotated[str | None, typer.Argument(metavar="[FLOW]", help=_NAME_HELP)] = None,
    file: TextFile = None,
    repo: Repo = HERE,
    as_json: AsJson = False,
) -> int:
    """Find a flow's mistakes without running it."""
    from fixsmith.api import flows as api
    from fixsmith.cli import output
    from fixsmith.cli.terminal import plain

    if (name is None) == (file is None):
        raise BadInput("Name one flow to validate: its name, or its file.")
    text = _open(name, repo).text if name else read_text(None, file)
    result = api.validate_flow(text, repo=repo)
    lines = [f"{name or file}: line {problem.line}: {problem.message}" for problem in result.problems]
    for line in lines:
        typer.echo(plain(line), err=True)
    if as_json or result.valid:
        output.answer(result.model_dump() | {"reasons": lines}, f"{name or file} is valid.", as_json)
    return 0 if result.valid else BadInput.exit_code


@flow.command()
@run_options()
def run(
    name: Name,
    text: Annotated[str | None, typer.Argument(help="For the flow's first text input.")] = None,
    given: Annotated[
        list[str] | None,
        typer.Option("--input", "-i", metavar="NAME=VALUE", help="An input; repeat for more."),
    ] = None,
    inputs_file: Annotated[
        str | None, typer.Option("--inputs", metavar="PATH", help="A JSON object of inputs; - is stdin.")
    ] = None,
    file: TextFile = None,
    repo: Repo = HERE,
    apply: Apply = False,
    as_json: AsJson = False,
    *,
    options: "Options",
) -> int:
    """Validate a flow, and run it."""
    from fixsmith.api import flows as api
    from fixsmith.cli import output

    found = _open(name, repo)
    card = api.flow_card(found, repo=repo)
    inputs = _from_file(inputs_file) | api.inputs_from_text(card, _pairs(given or []))
    if text is not None or file is not None:
        inputs[_text_input(card, inputs)] = read_text(text, file)
    with output.live_progress() as on_event:
        result = api.run_flow(found, inputs, repo=repo, options=options, on_event=on_event)
    return output.finish(result, apply=apply, as_json=as_json)


@flow.command()
def schema(_as_json: AsJson = False, _repo: IgnoredRepo = None) -> None:
    """Print the JSON Schema of a flow file."""
    from fixsmith.api import flows as api
    from fixsmith.cli import output

    output.answer(api.flow_schema(), "", as_json=True)


@flow.command()
def nodes(
    name: Annotated[str | None, typer.Argument(metavar="[NODE]", help="Show its inputs and outputs.")] = None,
    as_json: AsJson = False,
    _repo: IgnoredRepo = None,
) -> None:
    """List the nodes that a flow can use."""
    from fixsmith.api import flows as api
    from fixsmith.cli import flow_views, output

    found = api.list_nodes([name] if name else None)
    rows = [(node.name, ", ".join(node.routes), node.description) for node in found]
    view = flow_views.node_view(found[0]) if name else flow_views.table(("node", "routes", ""), rows)
    output.answer({"nodes": found}, view, as_json)


def _open(name: str, repo: Path) -> "FlowFile":
    from fixsmith.api.flows import open_flow
    from fixsmith.contracts.flows import FlowFile

    return (
        FlowFile(name=name, origin="file", text=read_text(None, "-"))
        if name == "-"
        else open_flow(name, repo=repo)
    )


def _pairs(given: list[str]) -> dict[str, str]:
    pairs = {}
    for each in given:
        name, equals, value = each.partition("=")
        if not equals or name in pairs:
            raise BadInput(f"Give each input once, as --input NAME=VALUE; `{each[:80]}` is not that.")
        pairs[name] = read_text(value, None)
    return pairs


def _from_file(path: str | None) -> dict[str, Any]:
    try:
        inputs = json.loads(read_text(None, path), parse_constant=str) if path else {}
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path} is not valid JSON: {error}.") from error
    if not isinstance(inputs, dict):
        raise BadInput(f"{path} must hold one JSON object, with a key for each input.")
    return inputs


def _text_input(card: "FlowCard", taken: dict[str, Any]) -> str:
    fields = card.input_schema["properties"]
    for name in (*card.input_schema["required"], *fields):
        if name not in taken and fields[name].get("type", "string") == "string":
            return str(name)
    raise BadInput(f"Flow `{card.name}` has no text input left for the text. Use --input NAME=VALUE.")
