"""Reads the JUnit XML files that a command has written."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator
from fnmatch import fnmatch
from pathlib import Path
from xml.etree import ElementTree

from fixsmith.contracts.testing import CaseResult, Outcome
from fixsmith.proof.runners.base import Report, Request, failure_text
from fixsmith.proof.runners.stream import read_written
from fixsmith.repo.exclusions import is_excluded_name
from fixsmith.sandbox.objects import blob_id

_OUTCOMES: dict[str, Outcome] = {"error": "error", "failure": "failed", "skipped": "skipped"}
# XML allows none of these, but some reporters copy a test's colours into it.
_CONTROL = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]|&#(?:27|x1[bB]);")


def xml_files(copy: Path, glob: str | None) -> dict[str, int]:
    """Each file that could be a report, with the time it was last written."""
    pattern = (glob or "*.xml").removeprefix("./").replace("**/", "*")
    found = {}
    for folder, inner, names in os.walk(copy):
        inner[:] = [name for name in inner if not is_excluded_name(name)]
        prefix = f"{folder}/"[len(str(copy)) + 1 :]
        for name in names:
            if fnmatch(prefix + name, pattern):
                found[prefix + name] = os.lstat(f"{folder}/{name}").st_mtime_ns
    return found


def read_junit(request: Request, copy: Path, written: list[str], report: Report) -> None:
    source = request.snapshot.layout.source
    committed = {blob: path for path, (_, blob) in source.items()}
    names: Counter[str] = Counter()
    by_stem = _by_stem(source)
    for file in sorted(written):
        data = read_written(copy / file)
        # A copy of a file in the project, such as a fixture, says nothing about this run.
        if not re.search(rb"<testsuites?\b", data[:4096]) or committed.get(blob_id(data), file) != file:
            continue
        report.runners.append("junit")
        try:
            for case in _cases(ElementTree.fromstring(_CONTROL.sub(b"", data)), request, by_stem):
                names[case.id] += 1
                repeat = f"[{names[case.id]}]" if names[case.id] > 1 else ""
                report.add(case.model_copy(update={"id": case.id + repeat}))
        except (ElementTree.ParseError, ValueError):
            report.open_sessions += 1


def _by_stem(paths: Collection[str]) -> dict[str, str]:
    """Each file under every dotted name that could mean it, such as `shop.CartTest`."""
    found: dict[str, str] = {}
    for path in paths:
        parts = os.path.splitext(path)[0].split("/")
        for start in range(len(parts)):
            name = ".".join(parts[start:])
            found[name] = "" if name in found else path
    return found


def _cases(root: ElementTree.Element, request: Request, by_stem: dict[str, str]) -> Iterator[CaseResult]:
    for suite in root.iter():
        for test in suite.findall("testcase"):
            group = test.get("classname") or suite.get("name", "")
            file = (test.get("file") or suite.get("file") or group).removeprefix(f"{request.workdir}/")
            path = os.path.normpath(file)
            if path not in request.snapshot.paths():
                outer = group.partition("$")[0]
                path = by_stem.get(outer) or by_stem.get(outer.rpartition(".")[0], "")
            name = "::".join(filter(None, dict.fromkeys([path, group, test.get("name", "(unnamed)")])))
            time = re.match(r"\d+(\.\d+)?", test.get("time", "").replace(",", ""))
            seconds = float(time[0]) if time else 0.0
            case = CaseResult(id=name, path=path, outcome="passed", seconds=seconds)
            for tag, outcome in _OUTCOMES.items():
                if (detail := test.find(tag)) is not None:
                    text = failure_text(detail.get("message") or detail.text or "", detail.text or "")
                    case = case.model_copy(update={"outcome": outcome, **text})
                    break
            else:
                if test.get("status") in ("notrun", "disabled", "skipped"):
                    case = case.model_copy(update={"outcome": "skipped"})
            yield case
