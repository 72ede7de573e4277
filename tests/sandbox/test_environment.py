import os
import subprocess
import sys
from pathlib import Path

import pytest
from projects import git, write
from sandboxes import make_venv

from fixsmith.sandbox.environment import ProjectEnvironment

BASE_PYTHON = Path(sys.executable).resolve()


@pytest.fixture
def root(tmp_path, monkeypatch):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONUSERBASE", "CARGO_HOME", "RUSTUP_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:/usr/bin:/bin")
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


def script(path, body):
    write(path.parent, {path.name: f"#!/bin/sh\n{body}\n"})
    path.chmod(0o755)


def can_read(environment, path):
    return any(path.resolve().is_relative_to(granted.resolve()) for granted in environment.readable)


@pytest.mark.parametrize("name", [".venv", "venv"])
def test_the_projects_own_environment_comes_first(root, tmp_path, monkeypatch, name):
    make_venv(root / name)
    make_venv(tmp_path / "active")
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "active"))
    (root / "node_modules").mkdir()
    environment = ProjectEnvironment.find(root)
    assert environment.python == root / name / "bin/python"
    assert environment.path_entries[:2] == (root / name / "bin", root / "node_modules/.bin")
    assert can_read(environment, Path(os.__file__))
    assert not can_read(environment, tmp_path / "active")


def test_an_active_virtual_environment_is_next(root, tmp_path, monkeypatch):
    make_venv(tmp_path / "active")
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "active"))
    assert ProjectEnvironment.find(root).python == tmp_path / "active/bin/python"


def test_an_active_conda_environment_is_next(root, tmp_path, monkeypatch):
    write(tmp_path / "conda", {"bin/python": "", "conda-meta/history": ""})
    monkeypatch.setenv("CONDA_PREFIX", str(tmp_path / "conda"))
    environment = ProjectEnvironment.find(root)
    assert environment.python == tmp_path / "conda/bin/python"
    assert can_read(environment, tmp_path / "conda/lib")


def test_a_shim_leads_to_the_real_interpreter_and_the_users_packages(root, tmp_path):
    script(tmp_path / "bin/python3", f'exec {BASE_PYTHON} "$@"')
    ask = [BASE_PYTHON, "-c", "import site; print(site.getusersitepackages())"]
    user_site = Path(subprocess.check_output(ask, text=True).strip())
    user_site.mkdir(parents=True)
    environment = ProjectEnvironment.find(root)
    assert environment.python == BASE_PYTHON
    assert tmp_path / "bin" not in environment.path_entries
    assert can_read(environment, user_site)
    assert not can_read(environment, tmp_path / "user/.local/share")
    assert environment.variables["PYTHONUSERBASE"] == str(tmp_path / "user/.local")


def test_no_working_python_is_no_error(root, tmp_path):
    script(tmp_path / "bin/python3", "exit 1")
    assert ProjectEnvironment.find(root).python is None


def test_nothing_from_the_project_is_run(root, tmp_path, monkeypatch):
    marker = tmp_path / "ran"
    script(root / "bin/python3", f"touch {marker}")
    write(root, dict.fromkeys(["json.py", "sitecustomize.py"], f"open({str(marker)!r}, 'w')"))
    monkeypatch.chdir(root)
    monkeypatch.setenv("PATH", f"{root}/bin:bin:{BASE_PYTHON.parent}")
    assert ProjectEnvironment.find(root).python.resolve() == BASE_PYTHON
    assert not marker.exists()


def test_links_and_settings_in_a_repository_grant_nothing(root, tmp_path):
    private = tmp_path / "private"
    write(private, {"bin/key": "private"})
    (root / ".venv").symlink_to(private)
    (root / "node_modules").symlink_to(private)
    write(root, {"venv/pyvenv.cfg": f"home = {private}/bin\n", "venv/bin/activate": ""})
    (root / "venv/bin/python").symlink_to(private / "bin/key")
    assert not can_read(ProjectEnvironment.find(root), private / "bin/key")


def test_a_committed_environment_cannot_name_other_projects(root, tmp_path):
    write(tmp_path, {"other/main.py": ""})
    write(make_venv(root / ".venv"), {"other.pth": f"{tmp_path}/other\n"})
    git(root, "init", "-q")
    assert can_read(ProjectEnvironment.find(root), tmp_path / "other")
    git(root, "add", "-f", ".venv")
    assert not can_read(ProjectEnvironment.find(root), tmp_path / "other")


def test_only_python_source_counts_as_an_editable_dependency(root, tmp_path):
    write(tmp_path, {"user/script.py": "", "keys/key": ""})
    write(
        make_venv(root / ".venv"), {"odd.pth": f"# note\n{tmp_path}/user\n{tmp_path}/keys\n/\n/missing\n\0\n"}
    )
    assert ProjectEnvironment.find(root).editable == ()


def test_a_toolchain_is_readable_but_not_its_credentials(root, tmp_path, monkeypatch):
    cargo = tmp_path / "user/.cargo"
    script(cargo / "bin/cargo", "")
    monkeypatch.setenv("PATH", str(cargo / "bin"))
    environment = ProjectEnvironment.find(root)
    assert environment.path_entries[0] == cargo / "bin"
    assert environment.variables == {"CARGO_HOME": str(cargo)}
    assert can_read(environment, cargo / "registry")
    assert not can_read(environment, cargo / "credentials.toml")


def test_the_fingerprint_follows_installs_and_editable_dependencies_but_not_bytecode(root, tmp_path):
    site = make_venv(root / ".venv")
    write(tmp_path, {"library/library.py": ""})
    write(site, {"library.pth": f"{tmp_path}/library\n", "package/__init__.py": ""})
    seen = []
    for folder, name in [
        (site, "package-1.dist-info/RECORD"),
        (site, "package/__pycache__/x.pyc"),
        (site, "package-2.dist-info/RECORD"),
        (tmp_path, "library/library.py"),
    ]:
        write(folder, {name: "changed"})
        seen.append(ProjectEnvironment.find(root).fingerprint())
    assert seen[0] == seen[1]
    assert len(set(seen)) == 3
