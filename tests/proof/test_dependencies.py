import gc
import json
import os
import shutil

import pytest
from chat_server import ChatServer, error
from harness import files_of
from projects import write
from registries import NpmRegistry, add_wheel, tarball
from sandboxes import MECHANISMS, make_venv, require
from static_rig import edited

from fixsmith.config.settings import SandboxSettings, UserSettings
from fixsmith.contracts.control import Deadline
from fixsmith.contracts.errors import BudgetSpent, EnvironmentFailure
from fixsmith.proof.asking import run_briefly
from fixsmith.proof.dependencies.declared import read_declared
from fixsmith.proof.dependencies.installer import NoSuchPackage
from fixsmith.proof.dependencies.run import with_dependencies
from fixsmith.proof.static.run import check_patch
from fixsmith.proof.workbench import open_workbench
from fixsmith.sandbox.copies import free_space, private_copy
from fixsmith.sandbox.snapshot import Snapshot


class Project:
    """Its environment has no pip, and holds `old` 1.0 and `kept` 1.0."""

    def __init__(self, root, home):
        self.root, self.home, self.said = root, home, []
        site = make_venv(root / ".venv")
        for name in ("old", "kept"):
            metadata = f"Name: {name}\nVersion: 1.0\n"
            write(site, {f"{name}.py": "VERSION = '1.0'\n", f"{name}-1.0.dist-info/METADATA": metadata})
        write(
            root,
            {"requirements.txt": "old\nnever-installed\n", "pyproject.toml": "[project]\nname = 'shop'\n"},
        )

    def install(self, changes, seconds=120, **settings):
        user = UserSettings(sandbox=SandboxSettings(**settings))
        self.bench = open_workbench(Snapshot.take(self.root, self.home), user, "pytest")
        self.patched = edited(self.bench, changes)
        return with_dependencies(self.bench, self.patched, self.home, Deadline(seconds), self.said.append)

    def output(self, bench, *argv):
        with private_copy(self.patched) as copy:
            return run_briefly(bench.sandbox, argv, copy.path, Deadline(60)).output.strip()


@pytest.fixture
def project(tmp_path, home):
    return Project(tmp_path / "project", home)


@pytest.fixture(autouse=True)
def index(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    (folder := tmp_path / "index").mkdir()
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder))
    return folder


@pytest.fixture(autouse=True)
def registry(tmp_path, monkeypatch):
    server = NpmRegistry()
    for name in [name for name in os.environ if name.lower().startswith("npm_config_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("npm_config_userconfig", str(tmp_path / "npmrc"))
    monkeypatch.setenv("npm_config_registry", server.url)
    monkeypatch.setenv("npm_config_noproxy", "127.0.0.1")
    monkeypatch.setenv("npm_config_cache", str(tmp_path / "npm-cache"))
    yield server
    server.close()


needs_npm = pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        (
            "pyproject.toml",
            """
            [project]
            name = "shop"
            dependencies = ["a>=1"]
            optional-dependencies = {tests = ["b", "Shop[fast]"], fast = ["c"], docs = ["no"]}
            [dependency-groups]
            dev = ["d", {include-group = "more"}]
            more = ["e"]
            """,
            {"a>=1", "b", "c", "d", "e"},
        ),
        (
            "pyproject.toml",
            """
            [tool.poetry.dependencies]
            python = "^3.9"
            a = "^0.2.1"
            b = {version = "~1.2", extras = ["x"], python = "<3.11"}
            no = {version = "1", optional = true}
            [tool.poetry.group.test.dependencies]
            c = "*"
            d = "1.0"
            """,
            {"a>=0.2.1,<0.3", "b[x]>=1.2,<1.3; python_full_version < '3.11'", "c", "d==1.0"},
        ),
        (
            "setup.cfg",
            "[options]\ninstall_requires =\n a\n[options.extras_require]\ntest = b\nx = no\n",
            {"a", "b"},
        ),
        (
            "setup.py",
            "R = ['a']\nsetup(version=v(), install_requires=R, extras_require={'test': 'b'})",
            {"a", "b"},
        ),
        ("requirements/test.txt", "a==1 \\\n --hash=sha256:0 # why\n-e .[test]\n-r test.txt\n", {"a==1"}),
        ("docs/requirements.txt", "no\n", set()),
        ("pyproject.toml", "project = 1\n", set()),
    ],
)
def test_what_a_file_declares(tmp_path, home, path, text, expected):
    write(tmp_path / "files", {path: text})
    assert read_declared(Snapshot.take(tmp_path / "files", home)).python == expected


def test_nothing_is_installed_unless_something_is_lacking(project):
    lines = "old>=1\nnever-installed\nKept\nshop\nother; python_version < '3'\n"
    assert project.install({"requirements.txt": lines}) is project.bench
    assert project.install({"a.py": ""}) is project.bench
    assert not project.said


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_wheels_come_ahead_of_an_untouched_environment(project, index, mechanism):
    require(mechanism)
    add_wheel(index, "new", "1.0", "old>=2", "kept", "shop", "more; extra == 'x'", "no; python_version < '3'")
    for name in ("old", "kept", "more"):
        add_wheel(index, name, "2.0")
    before = files_of(project.root)
    changes = {
        "requirements-dev.txt": "new[x]\n",
        "a.py": "import more\n",
        "pip.conf": "[global]\nno-index = 0\n",
    }
    bench = project.install(changes, isolation=mechanism)
    assert bench.sandbox.added_packages == ("more==2.0", "new==1.0", "old==2.0")
    code = "import new, old, kept; print(old.VERSION, kept.VERSION)"
    assert project.output(bench, "python", "-c", code) == "2.0 1.0"
    assert project.output(bench, "new") == "1.0"
    assert "No module named 'new'" in project.output(project.bench, "python", "-c", code)
    assert all(check.passed for check in check_patch(bench, project.patched, Deadline(60)))
    assert bench.sandbox.environment.fingerprint() != project.bench.sandbox.environment.fingerprint()
    assert files_of(project.root) == before


def test_a_layer_is_reused_until_it_is_idle_and_freed(project, index, home):
    add_wheel(index, "new", "1.0")
    project.install({"requirements.txt": "new\n"})
    bench = project.install({"requirements.txt": "new\n"})
    assert len(project.said) == 1
    free_space(home, [project.root])
    assert project.output(bench, "new") == "1.0"
    del bench
    gc.collect()
    assert free_space(home, [project.root]) > 0
    assert not list(home.glob("layers/*/"))


@pytest.mark.parametrize(
    "line",
    ["a @ file:///a.whl", "./vendor/a", "-e git+file:///a", "--index-url file:///a", "a===/../a", "-r ../a"],
)
def test_only_registry_names_are_fetched(project, line):
    with pytest.raises(EnvironmentFailure, match="only registry names"):
        project.install({"requirements.txt": f"{line}\n"})


def test_source_packages_are_never_built(project, index, tmp_path):
    (index / "source-1.0.tar.gz").write_bytes(
        tarball({"source-1.0/setup.py": f"open('{tmp_path}/ran', 'w')"})
    )
    add_wheel(index, "source", "1.0", tag="cp27-cp27m-win32")
    add_wheel(index, "pointer", "1.0", f"source @ {(index / 'source-1.0.tar.gz').as_uri()}")
    with pytest.raises(EnvironmentFailure, match=r"Cannot install source.*prebuilt"):
        project.install({"requirements.txt": "source\n"})
    with pytest.raises(EnvironmentFailure, match="only registry names"):
        project.install({"requirements.txt": "pointer\n"})
    assert not (tmp_path / "ran").exists()


def test_other_failures_name_their_cause(project):
    with pytest.raises(EnvironmentFailure, match=r"new>=1.*sandbox\.install"):
        project.install({"requirements.txt": "new>=1\n"}, install=False)
    with pytest.raises(EnvironmentFailure, match="not a valid requirement"):
        project.install({"requirements.txt": "new one\n"})
    with pytest.raises(BudgetSpent):
        project.install(
            {"package.json": '{"dependencies": {"a": "1"}}', "requirements.txt": "a\n"}, seconds=0
        )


@pytest.mark.parametrize(
    ("status", "cause"), [(404, "No matching"), (429, "status 429"), (503, "status 503")]
)
def test_a_failing_index_is_told_from_a_wrong_name(project, monkeypatch, status, cause):
    with ChatServer([], pages={"/new/": error(status, "No")}) as server:
        monkeypatch.delenv("PIP_NO_INDEX")
        for name, value in {
            "PIP_INDEX_URL": server.origin,
            "PIP_RETRIES": "0",
            "no_proxy": "127.0.0.1",
        }.items():
            monkeypatch.setenv(name, value)
        with pytest.raises(EnvironmentFailure, match=cause) as caught:
            project.install({"requirements.txt": "new\n"})
    assert isinstance(caught.value, NoSuchPackage) == (status == 404)


def node_package(name, version, value):
    manifest = json.dumps({"name": name, "version": version})
    folder = f"node_modules/{name}"
    return {f"{folder}/package.json": manifest, f"{folder}/index.js": f"module.exports = {value}"}


def depending_on(packages):
    return {"package.json": json.dumps({"dependencies": packages})}


@needs_npm
@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_node_packages_come_ahead_of_an_untouched_environment(project, registry, tmp_path, mechanism):
    require(mechanism)
    write(project.root, node_package("old", "1.0.0", 1) | node_package("@a/kept", "1.0.0", 1))
    write(project.root, node_package("host", "1.0.0", "require('peer')"))
    registry.add("old", "2.0.0", 2)
    registry.add("peer", "3.0.0", 3)
    registry.add("@a/kept", "2.0.0", 2)
    registry.add(
        "@a/new",
        "1.0.0",
        "require('@a/kept')",
        dependencies={"@a/kept": "2"},
        peerDependencies={"peer": "*"},
        scripts={"postinstall": f"touch {tmp_path}/ran"},
    )
    before = files_of(project.root)
    script = (
        "for (const name of ['old', '@a/kept', '@a/new', 'host']) console.log((await import(name)).default)"
    )
    changes = depending_on({"old": "^2", "@a/new": "1", "@a/kept": ">= 1"})
    changes |= {"a.mjs": script}
    bench = project.install(changes, isolation=mechanism)
    assert bench.sandbox.added_packages == ("@a/new@1.0.0", "old@2.0.0", "peer@3.0.0")
    assert project.output(bench, "node", "a.mjs").split() == ["2", "1", "2", "3"]
    assert project.output(project.bench, "node", "-p", "require('old')") == "1"
    assert files_of(project.root) == before
    assert not (tmp_path / "ran").exists()


@needs_npm
def test_a_project_without_node_modules_and_a_package_that_does_not_exist(project, registry):
    write(project.root, {".npmrc": "offline=true\n"})
    registry.add("new", "1.0.0", 7)
    assert project.output(project.install(depending_on({"new": "1"})), "node", "-p", "require('new')") == "7"
    with pytest.raises(EnvironmentFailure, match=r"absent@1.*404"):
        project.install(depending_on({"absent": "1"}))


@pytest.mark.parametrize("versions", ["file:../a", "../a", ".", "a.tgz", "git+file:///a", "npm:a@file:b"])
def test_only_npm_registry_names_are_fetched(project, versions):
    with pytest.raises(EnvironmentFailure, match="only registry names"):
        project.install(depending_on({"a": versions}))
