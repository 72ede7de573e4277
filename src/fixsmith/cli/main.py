"""The entry point."""

import gc
import io
import json
import os
import sys
from contextlib import suppress


def main() -> None:
    # Imports make many objects and no garbage; scanning them costs a fifth of start-up.
    gc.set_threshold(200_000, 20, 100)
    # Threads that wait on the sandbox should not queue long behind one that is importing.
    sys.setswitchinterval(0.0005)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    status = run(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    # All is stored by now. A normal exit would spend a third of a second taking modules apart.
    os._exit(status)


def run(arguments: list[str]) -> int:
    import typer

    from fixsmith.cli.app import app
    from fixsmith.contracts.errors import EnvironmentFailure, FixsmithError

    try:
        status = int(app(arguments or ["--help"], prog_name="fixsmith", standalone_mode=False) or 0)
        sys.stdout.flush()
        return status
    except FixsmithError as error:
        message, status = str(error), error.exit_code
    except typer.TyperException as error:
        message, status = f"{error.format_message()} See `fixsmith --help`.", 2
    except (typer.Abort, KeyboardInterrupt):
        message, status = "Interrupted.", 130
    except Exception as error:
        if not (message := _machine_fault(error)):
            raise
        status = EnvironmentFailure.exit_code
    from fixsmith.cli.terminal import plain

    # The output may be what could not be written.
    with suppress(OSError):
        print(f"fixsmith: {plain(message)}", file=sys.stderr)
        if "--json" in arguments:
            verdict = {"verdict": "inconclusive"} if status == EnvironmentFailure.exit_code else {}
            print(json.dumps({"status": "error", "error": message, "reasons": [message], **verdict}))
    return status


def _machine_fault(error: Exception) -> str:
    """Empty for a fault of our own, which deserves its traceback."""
    if isinstance(error, MemoryError):
        return "Out of memory. Give a smaller input, or allow more."
    if isinstance(error, OSError):
        return f"{error.strerror or error}: {error.filename or 'while writing'}."
    import sqlite3

    # SQLAlchemy wraps the driver's error.
    if isinstance(cause := getattr(error, "orig", error), sqlite3.OperationalError):
        return f"Cannot use the store in FIXSMITH_HOME: {cause}. Check free space and permissions."
    return ""
