"""The flags that set a run's tests, model and budget."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

from typer import Option

Command = Callable[..., int | None]

_FLAGS = {
    "test": (str, "CMD", "The command that runs the tests."),
    "model": (str, "NAME", "PROVIDER:NAME, a name on --base-url, or none."),
    "base_url": (str, "URL", "An OpenAI-compatible chat server."),
    "max_tokens": (int, "N", "Token budget of the run (100,000 unless set)."),
    "max_seconds": (float, "N", "Time budget (900 unless set)."),
}


def run_options(*, without: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Shows Typer the flags in place of the command's parameter `options`, which gets them as `Options`."""
    flags = [_flag(name) for name in _FLAGS if name not in without]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_flags(**given: Any) -> int | None:
            from fixsmith.config.loading import Options

            options = Options(**{flag.name: given.pop(flag.name) for flag in flags})
            return command(**given, options=options)

        own = [each for each in inspect.signature(command).parameters.values() if each.name != "options"]
        with_flags.__signature__ = inspect.Signature([*own, *flags])  # type: ignore[attr-defined]
        with_flags.__annotations__ = {each.name: each.annotation for each in (*own, *flags)}
        return with_flags

    return decorate


def _flag(name: str) -> inspect.Parameter:
    kind, metavar, text = _FLAGS[name]
    annotation = Annotated[kind | None, Option(metavar=metavar, help=text)]  # type: ignore[valid-type]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
