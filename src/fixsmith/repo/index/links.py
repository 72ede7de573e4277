"""Which files use which: by their imports, and by the types they name where a language imports no files."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from fixsmith.repo.index.records import File
from fixsmith.repo.syntax import grammar_of
from fixsmith.repo.textfile import shared_start

MAX_RIVALS = 20

_PYTHON_IMPORT = re.compile(rb"\n[ \t]*(?:from ([\w.]+) import (\([^()]{0,4000}\)|.*)|import ([\w.]+))")
_SCRIPT_IMPORT = re.compile(rb"""(?:from |import |import\(|require\()['"]([.@~][^'"\n]{0,200})['"]""")
_OTHER_IMPORT = re.compile(
    rb"""\n[ \t]*(?:\#[ \t]*include[ \t]*["<]([\w./-]+)|require(?:_relative)?[ (]['"]([\w./-]+)
    |(?:pub[ ])?(?:use[ ](?:crate|super)::|mod[ ])((?:::|[a-z0-9_])+))""",
    re.VERBOSE,
)
_FAMILIES = {"typescript": "javascript", "tsx": "javascript", "kotlin": "java", "cpp": "c"}
_IMPORTS_FILES = ("python", "javascript")
_MODULE_ENDING = re.compile(r"(/(__init__|index|mod))?\.\w+$")


class Uses(NamedTuple):
    modules: list[str]
    """Paths without a suffix. One that starts with a slash is from the root; any other may lie anywhere."""
    names: list[str]


def family_of(path: str) -> str:
    """Languages that call each other directly count as one."""
    grammar = grammar_of(path) or path.rpartition(".")[2]
    return _FAMILIES.get(grammar, grammar)


def module_of(path: str) -> str:
    """The path as code refers to it: `shop/cart` for both `shop/cart.py` and `shop/cart/index.js`."""
    return _MODULE_ENDING.sub("", path)


def read_uses(path: str, source: bytes, words: Iterable[bytes]) -> Uses:
    names = {word.decode() for word in words if word.isascii() and word[:1].isupper()}
    folder, family = posixpath.dirname(path), family_of(path)
    modules: set[str] = set()
    if family == "python":
        for origin, imported, whole in _PYTHON_IMPORT.findall(b"\n" + source):
            module = _python_module(folder, (origin or whole).decode())
            members = re.findall(r"\w+", imported.decode(errors="replace"))
            modules.update([module, *(posixpath.join(module, name) for name in members if name.islower())])
            names.update(members)
    elif family == "javascript":
        for found in _SCRIPT_IMPORT.findall(source):
            target = re.sub(r"\.[cm]?[jt]sx?$", "", found.decode(errors="replace")) + ".js"
            place = (
                posixpath.normpath(f"/{folder}/{target}") if target[0] == "." else target.partition("/")[2]
            )
            modules.add(module_of(place))
    else:
        for found in _OTHER_IMPORT.findall(b"\n" + source):
            modules.add(module_of(b"".join(found).decode().replace("::", "/").strip("./")))
    return Uses(sorted(modules), sorted(names))


def _python_module(folder: str, dotted: str) -> str:
    name = dotted.lstrip(".")
    up, module = len(dotted) - len(name), name.replace(".", "/")
    return posixpath.normpath(posixpath.join("/", folder, "../" * (up - 1), module)) if up else module


class Linker:
    def __init__(self, files: Mapping[int, File], defined: Iterable[tuple[str, int]]) -> None:
        """`defined` pairs each top-level name with a file that defines it."""
        self._files = files
        self._by_module: dict[tuple[str, str], list[int]] = defaultdict(list)
        self._by_name: dict[tuple[str, str], list[int]] = defaultdict(list)
        sources = {file.id: family_of(file.path) for file in files.values() if file.role == "source"}
        packages = {module_of(file.path) for file in files.values() if file.path.endswith("/__init__.py")}
        for file, family in sources.items():
            for spelling in _spellings(module_of(files[file].path), packages):
                self._by_module[family, spelling].append(file)
        for name, file in set(defined):
            self._by_name[sources[file], name].append(file)

    def used_by(self, file: File, uses: Uses) -> list[int]:
        family = family_of(file.path)
        found = {
            target
            for module in uses.modules
            for target in self._nearest(file, self._by_module.get((family, module), []))
        }
        # A package's index file passes on names that are defined below it.
        within = tuple(module_of(self._files[target].path) + "/" for target in found)
        for name in uses.names:
            rivals = self._by_name.get((family, name), [])
            if rivals and len(rivals) <= MAX_RIVALS:
                if family in _IMPORTS_FILES:
                    rivals = [rival for rival in rivals if self._files[rival].path.startswith(within)]
                if len(nearest := self._nearest(file, rivals)) == 1:
                    found.update(nearest)
        return sorted(found - {file.id})

    def _nearest(self, file: File, rivals: list[int]) -> list[int]:
        if len(rivals) < 2 or len(rivals) > MAX_RIVALS:
            return rivals if len(rivals) == 1 else []
        shared = [_shared_folders(file.path, self._files[rival].path) for rival in rivals]
        return [rival for rival, depth in zip(rivals, shared, strict=True) if depth == max(shared)]


def _shared_folders(one: str, other: str) -> int:
    return shared_start(one.split("/")[:-1], other.split("/")[:-1])


def _spellings(module: str, packages: set[str]) -> Iterator[str]:
    """Each ending of the path, unless it starts within a Python package: `json` is not `shop/json.py`."""
    yield f"/{module}"
    steps = module.split("/")
    for start in range(len(steps)):
        if "/".join(steps[:start]) in packages:
            return
        yield "/".join(steps[start:])
