"""Finds the project's Python and what it imports from. Runs nothing that the project supplies."""

import json
import os
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from fixsmith.sandbox.toolchains import find_program

_ASK = """import json, site, sys
print(json.dumps([sys.executable, sys.prefix, site.getuserbase(), site.getusersitepackages()]))"""
_QUOTED_PATH = re.compile(r"""['"](/[^'"\n]+)['"]""")


@dataclass(frozen=True)
class Interpreter:
    python: Path
    readable: list[Path]
    site_packages: list[Path]
    variables: dict[str, str] = field(default_factory=dict)


def find_interpreter(root: Path) -> Interpreter | None:
    active = [os.environ.get(name) for name in ("VIRTUAL_ENV", "CONDA_PREFIX")]
    for prefix in (root / ".venv", root / "venv", *map(Path, filter(None, active))):
        if found := _in_environment(prefix):
            return found
    return _on_path(root)


def installation(prefix: Path) -> list[Path]:
    """The folders of the Python installed at `prefix`: all of it, unless other things live there too."""
    if not any(prefix.glob("lib*/*py*/os.py")):
        return []
    if prefix in (
        Path("/"),
        Path("/usr"),
        Path("/usr/local"),
        Path("/opt"),
        Path.home(),
        Path.home() / ".local",
    ):
        return [prefix / part for part in ("bin", "lib", "lib64", "include")]
    return [prefix]


def editable_sources(site_packages: list[Path]) -> list[Path]:
    """The folders and modules that .pth files, egg-links and editable import hooks point at."""
    named: list[Path] = []
    for folder in site_packages:
        for name in sorted(os.listdir(folder)):
            if name.endswith((".pth", ".egg-link")):
                lines = _text(folder / name).splitlines()
                paths = [line.rstrip() for line in lines if not line.startswith(("#", "import ", "import\t"))]
                named += [folder / path for path in paths if path.strip(".")]
            elif name.startswith(("__editable__", "_editable_impl_")) and name.endswith(".py"):
                for path in map(Path, _QUOTED_PATH.findall(_text(folder / name))):
                    named += [path.parent] if path.name == "__init__.py" else [path, Path(f"{path}.py")]
    return [path for path in dict.fromkeys(named) if _holds_python(path)]


def _in_environment(prefix: Path) -> Interpreter | None:
    """A virtual or conda environment. A folder that only has the name of one is not granted."""
    python, config = prefix / "bin" / "python", prefix / "pyvenv.cfg"
    if not (os.path.lexists(python) and (config.is_file() or (prefix / "conda-meta").is_dir())):
        return None
    bases = [Path(os.path.realpath(python)).parent.parent]
    if home := re.search(r"^home *= *(/.*?)\s*$", _text(config), re.MULTILINE):
        bases.append(Path(home[1]).parent)
    readable = [prefix, *(part for base in bases for part in installation(base))]
    if any(python.resolve().is_relative_to(path.resolve()) for path in readable):
        readable.append(python)
    sites = _site_packages(prefix)
    if re.search(r"^include-system-site-packages *= *true", _text(config), re.MULTILINE | re.IGNORECASE):
        sites += _site_packages(bases[0])
    return Interpreter(
        python, readable, sites, {"VIRTUAL_ENV" if config.is_file() else "CONDA_PREFIX": str(prefix)}
    )


def _on_path(root: Path) -> Interpreter | None:
    """Asks `python3` what it is, since it may be a version manager's shim that chooses by folder."""
    program = find_program("python3", root)
    if program is None:
        return None
    try:
        answer = subprocess.run(
            [program, "-I", "-S", "-c", _ASK], cwd=root, capture_output=True, check=True, timeout=20
        )
        python, prefix, user_base, user_site = map(Path, json.loads(answer.stdout))
    except (OSError, ValueError, subprocess.SubprocessError):
        return None
    # Conda's Python, unlike a virtual environment's, also imports the user's own packages.
    if (python.parent.parent / "pyvenv.cfg").is_file() and (found := _in_environment(python.parent.parent)):
        return found
    readable, sites = [python, *installation(prefix)], _site_packages(prefix)
    if not user_site.is_dir():
        return Interpreter(python, readable, sites)
    readable += [user_site, user_base / "bin"]
    return Interpreter(python, readable, [*sites, user_site], {"PYTHONUSERBASE": str(user_base)})


def _site_packages(prefix: Path) -> list[Path]:
    # Debian keeps what pip installs for the system's Python under /usr/local.
    return sorted([*prefix.glob("lib/*py*/*-packages/"), *prefix.glob("local/lib/*py*/*-packages/")])


def _holds_python(path: Path) -> bool:
    if not os.path.isdir(path):
        return path.suffix in (".py", ".egg", ".zip") and os.path.isfile(path)
    return any(any(path.glob(pattern)) for pattern in ("*.py", "*/*.py", "*/*/*.py"))


def _text(path: Path) -> str:
    return path.read_text(errors="replace") if os.path.isfile(path) and os.access(path, os.R_OK) else ""
