"""Picks the line of a command's output that says why it failed."""

import re

_NOISE = re.compile(r"make(\[\d+\])?: \*\*\* \[|npm error")


def last_error_line(output: str) -> str:
    lines = [line.strip() for line in output.splitlines() if line.strip(" =-!_")]
    errors = [line for line in lines if re.search(r"(?i)error|not found", line) and not _NOISE.match(line)]
    return (errors or lines or ["it printed nothing"])[-1][:300]
