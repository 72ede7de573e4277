"""`verify` and `review`, which take the same patches."""

from typing import TYPE_CHECKING, Annotated

import typer

from fixsmith.cli.options import HERE, AsJson, Repo, read_bytes, read_text
from fixsmith.cli.run_options import run_options

if TYPE_CHECKING:
    from fixsmith.config.loading import Options

app = typer.Typer()

PatchFile = Annotated[
    str | None, typer.Argument(metavar="[PATCH_FILE]", help="- is stdin. Without one: the working tree.")
]
HiddenFile = Annotated[str | None, typer.Option("--file", hidden=True)]
Base = Annotated[str | None, typer.Option(metavar="REF", help="Compare with this commit (HEAD unless set).")]
Branch = Annotated[
    str | None, typer.Option(metavar="REF", help="Judge this branch, without checking it out.")
]


@app.command()
@run_options(without=("model", "base_url", "max_tokens"))
def verify(
    patch_file: PatchFile = None,
    file: HiddenFile = None,
    repo: Repo = HERE,
    base: Base = None,
    branch: Branch = None,
    strength: Annotated[
        float,
        typer.Option(
            metavar="SECONDS", min=0, help="Time for planting faults in the changed lines (5 unless set)."
        ),
    ] = 5,
    allow_unproven: Annotated[
        bool, typer.Option("--allow-unproven", help="Exit with 0 when nothing broke but no fix is shown.")
    ] = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown for a pull request.")] = False,
    as_json: AsJson = False,
    _model: Annotated[str | None, typer.Option("--model", hidden=True)] = None,
    *,
    options: "Options",
) -> int:
    """Judge anyone's patch by the project's own tests, with no model."""
    from fixsmith.api import verify as api
    from fixsmith.cli import output

    source = patch_file or file
    patch = None if source is None else read_bytes(source)
    with output.live_progress() as on_event:
        proof = api.verify(
            patch,
            repo=repo,
            base=base,
            branch=branch,
            options=options,
            strength_seconds=strength,
            on_event=on_event,
        )
    output.show_proof(proof, markdown=markdown, as_json=as_json)
    return 0 if allow_unproven and proof.verdict == "unproven" else proof.exit_code


@app.command()
@run_options()
def review(
    patch_file: PatchFile = None,
    file: HiddenFile = None,
    repo: Repo = HERE,
    base: Base = None,
    branch: Branch = None,
    task: Annotated[str, typer.Option(metavar="TEXT", help="What the patch is for.")] = "",
    reviewer: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A role, an outside agent or PROVIDER:NAME. May be repeated."),
    ] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown for a pull request.")] = False,
    as_json: AsJson = False,
    *,
    options: "Options",
) -> int:
    """Approve or block a patch, by deterministic checks and then by reviewers. Runs no tests."""
    from fixsmith.api import review as api
    from fixsmith.api.markdown import review_markdown
    from fixsmith.cli import output

    source = patch_file or file
    patch = None if source is None else read_bytes(source)
    with output.live_progress() as on_event:
        result = api.review(
            patch,
            repo=repo,
            base=base,
            branch=branch,
            task=read_text(task, None),
            reviewers=reviewer,
            options=options,
            on_event=on_event,
        )
    if markdown and not as_json and (found := api.review_of(result)):
        output.raw(review_markdown(found))
        return result.exit_code
    return output.finish(result, apply=False, as_json=as_json)
