"""Ranked files and functions."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from fixsmith.cli.views import text
from fixsmith.contracts.places import Places, RankedFile, RankedFunction

BESIDE_A_RUN = 3


def view(value: object) -> Text:
    return ranking_view(Places.model_validate(value), BESIDE_A_RUN)


def ranking_view(places: Places, most: int | None = None) -> Text:
    if not places.files:
        return Text("Nothing in the project matches the report. Add a name, a message or a stack trace.")
    files, functions = places.files[:most], places.functions[:most]
    return Text("\n").join([*_ranking("Files", files), *_ranking("\nFunctions", functions)])


def _ranking(heading: str, places: Sequence[RankedFile]) -> Iterator[Text]:
    if places:
        yield Text(heading, "bold")
    for place in places:
        within = f":{place.start}-{place.end}  {place.name}" if isinstance(place, RankedFunction) else ""
        yield Text.assemble(f"{place.score:5.0%}  ", text(place.path + within, "cyan"))
        yield text(f"       {'; '.join(place.reasons)}", "dim")
