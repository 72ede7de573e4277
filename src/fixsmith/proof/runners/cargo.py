"""Selects tests for `cargo test`, and reads what it prints."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from fixsmith.contracts.testing import CaseResult, Frame, Outcome
from fixsmith.proof.runners.base import Report, Request, failure_text, file_of
from fixsmith.proof.runners.stream import Tail
from fixsmith.proof.rust_tests import inline_tests, with_inline_tests
from fixsmith.sandbox.snapshot import Snapshot

_BEGUN = re.compile(r"test (.+?)(?: - (?:should panic|compile fail|compile))? +\.\.\. ")
_VERDICT = re.compile(r"(ok|FAILED|ignored)(?:, .*)?$")
_OUTCOMES: dict[str, Outcome] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}


def cargo_variables(request: Request) -> dict[str, str]:
    """What `inside/cargo.sh` reads, and what keeps Cargo offline and away from the user's build."""
    functions = [re.search(r"\.rs::(?:.*::)?(\w+)(\[doc.*\])?$", name) for name in request.only or ()]
    return {
        "CARGO_NET_OFFLINE": "true",
        "CARGO_INCREMENTAL": "0",
        "CARGO_TERM_COLOR": "never",
        "CARGO_TERM_QUIET": "false",
        "CARGO_TERM_VERBOSE": "false",
        "CARGO_TARGET_DIR": str(request.scratch / "build/cargo"),
        "FIXSMITH_CARGO_FILTERS": " ".join({f[1] for f in functions if f}) if all(functions) else "",
    }


def runnable(snapshot: Snapshot, text: str, stuck: Sequence[str]) -> Snapshot:
    """Cargo runs nothing if one target is missing or broken, and cannot skip a test by its exact name."""
    paths = snapshot.paths()
    files: dict[str, str] = {}

    def source(path: str) -> str:
        return files.get(path, snapshot.read(path).decode(errors="replace"))

    for target in re.findall(r"--test[ =]([\w-]+)", text):
        known = any(re.search(rf"(^|/){target}(/main)?\.rs$", path) for path in paths)
        if "Cargo.toml" in paths and not known and f'"{target}"' not in source("Cargo.toml"):
            files[f"tests/{target}.rs"] = ""
    for case in stuck:
        path, function = file_of(case), case.rpartition("::")[2]
        if path == case:
            for inner in (p for p in paths if p.endswith(".rs") and p.startswith(f"{path}/")):
                if inline_tests(source(inner)):
                    files[inner] = with_inline_tests(source(inner), "")
        if path in paths and path.endswith(".rs"):
            definition = rf"((?:pub\s+)?(?:async\s+)?fn\s+{re.escape(function)}\s*\(\s*\))"
            files[path] = "" if path == case else re.sub(definition, r"#[ignore] \1", source(path))
    return snapshot.with_files({path: content.encode() for path, content in files.items()})


class CargoLog(Tail):
    def __init__(self, request: Request, report: Report) -> None:
        super().__init__(request.scratch / "cargo.log", report)
        self._snapshot = request.snapshot
        self._workdir = f"{request.workdir}/"
        self._roots: dict[str, str] = {}
        """The first source file of each test program."""
        self._errors: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._root = ""
        self._current = ""
        """The test that began last, even once it seems to have ended."""
        self._program = ""
        """Stands for the running program, until that names tests of its own."""
        self._unfinished = False
        self._failure: list[str] = []
        self._failed = ""
        self._failures: dict[str, CaseResult] = {}
        """Of the programs that have ended."""

    def refresh(self) -> bool:
        news = super().refresh()
        # A test's name is printed when it begins, and the line is ended when it does.
        if match := _BEGUN.match(self.partial.decode(errors="replace")):
            name = self._identify(match[1])
            self.report.start(name, file_of(name))
        return news

    def take(self, line: str) -> None:
        if line.startswith('{"reason":'):
            self._take_build(json.loads(line))
        elif match := re.search(r"\s(?:Running .*\((.+)\)|Doc-tests \S+)$", line):
            # After a test that exits, Cargo goes on in the same line.
            if begun := _BEGUN.match(line):
                self._begin(begun[1])
            self._leave_program()
            self._root = self._roots.get(posixpath.basename(match[1] or ""), "")
            self._program = self._root and f"{self._root}::(whole program)"
            self._set(self._program, "passed")
        elif line.startswith("error: test failed, to rerun"):
            self._set(self._program, "failed")
        elif match := re.match(r"error: could not compile `.*?` \((.*?)\)", line):
            self._not_built(match[1])
        elif re.match(r"running \d+ tests?$", line):
            self.report.cases.pop(self._program, None)
            self._unfinished, self._program = True, ""
        elif line.startswith("test result: "):
            self._unfinished, self._current = False, ""
        elif match := re.match(r"---- (.+) stdout ----$|failures:$", line):
            self._explain()
            self._current = ""
            self._failed = self._identify(match[1]) if match[1] else ""
        elif self._failed:
            self._failure.append(line)
        else:
            self._take_result(line)

    def _take_result(self, line: str) -> None:
        if match := _BEGUN.match(line):
            self._begin(match[1])
        # What a test's child process prints is not captured, and may end in "ok". Cargo's word is the last.
        if verdict := _VERDICT.search(line):
            self._set(self._current, _OUTCOMES[verdict[1]])

    def _set(self, name: str, outcome: Outcome) -> None:
        if name:
            self.report.cases.pop(name, None)
            # A test that runs twice has to pass twice.
            self.report.add(
                self._failures.get(name) or CaseResult(id=name, path=file_of(name), outcome=outcome)
            )

    def _begin(self, test: str) -> None:
        self._current = self._identify(test)
        self.report.start(self._current, file_of(self._current))

    def _leave_program(self) -> None:
        if self._unfinished and self._current not in self.report.running:
            self.report.open_sessions += 1
        self._current, self._failed, self._unfinished = "", "", False
        self._failures = {name: case for name, case in self.report.cases.items() if case.failing}

    def _take_build(self, event: dict[str, Any]) -> None:
        target = event.get("target", {})
        root = target.get("src_path", "").removeprefix(self._workdir)
        if event.get("executable"):
            self._roots[posixpath.basename(event["executable"])] = root
        elif event["reason"] == "compiler-message" and event["message"]["level"] == "error":
            kind = f'test "{target["name"]}"' if target["kind"] == ["test"] else ""
            self._errors[kind, root].append(event["message"]["rendered"])

    def _not_built(self, unit: str) -> None:
        """`unit` is as Cargo names it: `lib`, `lib test`, `bin "name" test` or `test "name"`."""
        own_file = unit.startswith("test ")
        for (kind, root), errors in self._errors.items():
            if kind == (unit if own_file else ""):
                path = root if own_file else (unit.endswith(" test") and posixpath.dirname(root)) or "."
                text = failure_text(errors[0].partition("\n")[0], "".join(dict.fromkeys(errors)))
                case = CaseResult(id=path, path=path, outcome="error").model_copy(update=text)
                self.report.add(case)
                if path != ".":
                    self.report.fatal[path] = case

    def _explain(self) -> None:
        output, self._failure = "\n".join(self._failure).strip(), []
        if case := self.report.cases.get(self._failed):
            panic = re.search(r"panicked at (.+?):(\d+):\d+:\n(.*)", output)
            frames = [Frame(path=panic[1], line=int(panic[2]), function="")] if panic else []
            own = tuple(frame for frame in frames if frame.path in self._snapshot.paths())
            text = failure_text(panic[3] if panic else output.partition("\n")[0], output)
            self.report.cases[case.id] = case.model_copy(update={**text, "frames": own})

    def _identify(self, test: str) -> str:
        if match := re.fullmatch(r"(.+?) - (.*?) ?\(line (\d+)\)", test):
            return self._identify_example(match[1], match[2], int(match[3]))
        path, folder = self._root, posixpath.dirname(self._root)
        parts = test.split("::")
        while len(parts) > 1:
            folder = posixpath.join(folder, parts[0])
            files = [file for file in (f"{folder}.rs", f"{folder}/mod.rs") if file in self._snapshot.paths()]
            if not files:
                break
            path, parts = files[0], parts[1:]
        return "::".join([path, *parts])

    def _identify_example(self, file: str, item: str, line: int) -> str:
        """Numbered within its comment, since its line moves with any edit."""
        paths = self._snapshot.paths()
        path = file if file in paths else next((p for p in paths if p.endswith(f"/{file}")), file)
        above = self._snapshot.read(path).splitlines()[: line - 1] if path in paths else []
        comment = takewhile(lambda text: text.lstrip().startswith((b"///", b"//!")), reversed(above))
        number = sum(b"```" in text for text in comment) // 2 + 1
        return f"{path}::{item or '(crate)'}[doc {number}]"
