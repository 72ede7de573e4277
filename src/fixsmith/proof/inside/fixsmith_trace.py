"""Records which of the project's lines run, and the types of their variables."""

from __future__ import annotations

import signal
import sys
import threading
from collections import deque
from itertools import islice
from types import CodeType, FrameType
from typing import Any, Callable

from fixsmith_swap import Sources

TYPE_SAMPLES = 6
"""Per function. Each line's first run is sampled too, up to `LINE_SAMPLES` in a test."""
LINE_SAMPLES = 150
SPAWNS = frozenset({"subprocess.Popen", "os.system", "os.posix_spawn", "os.exec", "os.fork"})
CONTAINERS = (list, tuple, set, frozenset, deque)


class CallTracer:
    """Notes only which functions run, which is cheap enough for a project's whole import."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._seen: set[tuple[str, int]] = set()
        sys.settrace(self._call)

    def _call(self, frame: FrameType, event: str, arg: object) -> None:
        code = frame.f_code
        self._seen.add((code.co_filename, 0 if code.co_name == "<module>" else code.co_firstlineno))

    def stop(self) -> list[tuple[str, int]]:
        sys.settrace(None)
        return [(self._sources[name], line) for name, line in self._seen if self._sources[name]]


class LineTracer:
    """With `stall` seconds, calls `on_stall` once that much processor time has brought no new line."""

    def __init__(self, sources: Sources, stall: float, on_stall: Callable[[dict[str, Any]], None]) -> None:
        self._sources = sources
        self._on_stall = on_stall
        # By path, and whether one of the project's modules was being imported.
        self._lines: dict[tuple[str, bool], set[int]] = {}
        self._open_modules = 0
        self._types: dict[tuple[str, int], dict[str, set[str]]] = {}
        self._tracers: dict[tuple[str, int, str, bool], Any] = {}
        self._samples = LINE_SAMPLES
        self._count = -1
        self._spawns = False
        sys.addaudithook(self._audit)
        if stall:
            signal.signal(signal.SIGVTALRM, self._tick)
            signal.setitimer(signal.ITIMER_VIRTUAL, stall / 2, stall / 2)
        threading.settrace(self._call)
        sys.settrace(self._call)

    def stop(self) -> dict[str, Any]:
        sys.settrace(None)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        ran = list(self._lines.items())
        return {
            "lines": {path: list(lines) for (path, importing), lines in ran if not importing},
            "on_import": {path: list(lines) for (path, importing), lines in ran if importing},
            "types": [
                [*place, {name: list(kinds) for name, kinds in types.items()}]
                for place, types in list(self._types.items())
            ],
            "spawns": self._spawns,
        }

    def _audit(self, event: str, args: object) -> None:
        if event in SPAWNS:
            self._spawns = True

    def _tick(self, number: int, frame: FrameType | None) -> None:
        count, self._count = self._count, sum(map(len, list(self._lines.values())))
        if count and count == self._count:
            sys.settrace(None)
            sys.setrecursionlimit(sys.getrecursionlimit() + 100)
            stack = []
            while frame:
                if self._sources[frame.f_code.co_filename]:
                    stack.append((self._sources[frame.f_code.co_filename], frame.f_lineno))
                frame = frame.f_back
            self._on_stall({**self.stop(), "stack": stack[19::-1]})

    def _call(self, frame: FrameType, event: str, arg: object) -> Any:
        code = frame.f_code
        path = self._sources[code.co_filename]
        if not path:
            return None
        self._open_modules += code.co_name == "<module>"
        key = (path, code.co_firstlineno, code.co_name, self._open_modules > 0)
        if key not in self._tracers:
            self._tracers[key] = self._tracer_for(path, code)
        return self._tracers[key]

    def _tracer_for(self, path: str, code: CodeType) -> Any:
        lines = self._lines.setdefault((path, self._open_modules > 0), set())
        types = self._types.setdefault((path, code.co_firstlineno), {})
        returns = 0 if code.co_name == "<module>" else TYPE_SAMPLES

        def sample(frame: FrameType) -> None:
            for name, value in list(frame.f_locals.items()):
                _describe(value, name, types, 3 if name == "self" else 2)

        def trace(frame: FrameType, event: str, arg: object) -> Any:
            nonlocal returns
            if event == "line":
                if frame.f_lineno not in lines:
                    lines.add(frame.f_lineno)
                    if returns and self._samples:
                        self._samples -= 1
                        sample(frame)
            elif event == "return" and code.co_name == "<module>":
                self._open_modules -= 1
            elif returns and event == "return":
                returns -= 1
                sample(frame)
                _describe(arg, "return", types, 1)
            return trace

        return trace


def _describe(value: Any, path: str, types: dict[str, set[str]], depth: int) -> None:
    """Looks only through built-in types' own methods, so that none of the project's code runs."""
    kind = type(value)
    builtin = next((base for base in (dict, *CONTAINERS) if issubclass(kind, base)), None)
    types.setdefault(path, set()).add((builtin or kind).__name__)
    if not depth:
        return
    parts: list[tuple[str, Any]] = []
    if builtin is dict:
        for key, item in islice(dict.items(value), 3):
            parts += [("{}", key), ("[]", item)]
    elif builtin:
        parts = [("[]", item) for item in islice(builtin.__iter__(value), 3)]
    elif kind.__module__ != "builtins" and not issubclass(kind, type):
        try:
            attributes = object.__getattribute__(value, "__dict__")
        except AttributeError:
            return
        parts = [(f".{name}", item) for name, item in islice(attributes.items(), 16)]
    for step, part in parts:
        _describe(part, path + step, types, depth - 1)
