"""Which of this machine's files a command may see, whatever mechanism enforces it."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from glob import glob
from pathlib import Path

_SOFTWARE = "bin sbin lib* share include *-linux-*"
# Lists of what is allowed, because /etc holds secrets and /usr/src, /opt and /var hold projects.
_SYSTEM = {
    "/": "bin sbin lib lib32 lib64 nix/store run/current-system/sw",
    "/usr": _SOFTWARE,
    "/usr/local": f"{_SOFTWARE} Cellar opt cuda*",
    "/opt/homebrew": f"{_SOFTWARE} Cellar opt",
    "/home/linuxbrew/.linuxbrew": f"{_SOFTWARE} Cellar opt",
    "/etc": """alternatives ld.so.* ld-musl-* passwd group nsswitch.conf hosts host.conf gai.conf services
        protocols localtime timezone locale.alias os-release debian_version mime.types magic fonts terminfo
        python3* perl java* maven/m2.conf maven/logging
        ssl/certs ssl/cert.pem ssl/openssl.cnf pki/tls/certs pki/tls/openssl.cnf
        pki/ca-trust ca-certificates crypto-policies""",
    "/sys": "devices/system/cpu kernel/mm/transparent_hugepage",
    # macOS. Not all of /System: /System/Volumes leads to the user's files.
    "/System": "Library Cryptexes Volumes/Preboot/Cryptexes",
    "/Library": "Apple Developer/CommandLineTools",
    "/private/var": "db/timezone db/dyld select",
}


def system_paths() -> list[Path]:
    return [
        Path(match)
        for folder, patterns in _SYSTEM.items()
        if os.path.isdir(folder)
        for pattern in patterns.split()
        for match in glob(os.path.join(folder, pattern))
    ]


@dataclass(frozen=True)
class View:
    """Paths are real ones, with no symbolic link in them. The links that led to them are kept apart."""

    hidden: frozenset[Path]
    """Left out of any larger grant. A path inside one can still be granted."""
    readable: frozenset[Path] = frozenset()
    writable: frozenset[Path] = frozenset()
    links: dict[Path, Path] = field(default_factory=dict)
    moved: dict[Path, Path] = field(default_factory=dict)
    """Readable folders that are mounted at another path, to make way for a layer."""

    def reading(self, paths: Iterable[Path]) -> "View":
        """Grants the paths that exist."""
        links = dict(self.links)
        real = [_resolve(path, links) for path in paths if os.path.exists(path)]
        parts = [part for path in real for part in self._around_hidden(path, links)]
        return replace(self, readable=self.readable.union(parts), links=links)

    def writing(self, path: Path) -> "View":
        return replace(self.linking([path]), writable=self.writable | {path.resolve()})

    def linking(self, paths: Iterable[Path]) -> "View":
        """Keeps the links that lead to the paths, and grants nothing."""
        links = dict(self.links)
        for path in paths:
            _resolve(path, links)
        return replace(self, links=links)

    def _around_hidden(self, path: Path, links: dict[Path, Path]) -> list[Path]:
        if path in self.hidden:
            return []
        if not any(is_within(secret, path) for secret in self.hidden):
            return [path]
        parts = []
        for child in path.iterdir() if os.access(path, os.R_OK) else ():
            if child.is_symlink():
                links[child] = Path(os.path.realpath(child))
            else:
                parts += self._around_hidden(child, links)
        return parts


def is_within(path: Path, folder: Path) -> bool:
    """`Path.is_relative_to`, twenty times faster: each command asks it thousands of times."""
    return path.parts[: len(folder.parts)] == folder.parts


def _resolve(path: Path, links: dict[Path, Path]) -> Path:
    """The real path. Each link on the way is added to `links`."""
    real = Path("/")
    for part in path.absolute().parts[1:]:
        real = real.parent if part == ".." else real / part
        if real.is_symlink():
            link, real = real, _resolve(real.parent / real.readlink(), links)
            links[link] = real
    return real
