import subprocess
import sys

import pytest
from harness import workbench
from projects import make_project
from runner_rig import bench_for, outcomes, run

CALC = "def half(n):\n    return n / 2\n"
EVERY_OUTCOME = """
    import unittest
    import calc

    class Calc(unittest.TestCase):
        def test_passes(self): self.assertEqual(calc.half(4), 2)
        def test_raises(self): calc.half("x")
        def test_subtests(self):
            for n in (1, 2):
                with self.subTest(n=n): self.assertEqual(n, 2)
        @unittest.skip("later")
        def test_skips(self): pass
        @unittest.expectedFailure
        def test_expected(self): self.fail()

    class NoSetUp(unittest.TestCase):
        @classmethod
        def setUpClass(cls): raise RuntimeError("no database")
        def test_never(self): pass

    if __name__ == "__main__":
        unittest.main()
"""
OUTCOMES = {
    "Calc::test_passes": "passed",
    "Calc::test_raises": "failed",
    "Calc::test_subtests": "failed",
    "Calc::test_skips": "skipped",
    "Calc::test_expected": "xfailed",
    "NoSetUp::test_never": "error",
}


def in_file(path):
    return {f"{path}::{name}": outcome for name, outcome in OUTCOMES.items()}


def test_an_environment_without_pytest_gets_unittest(tmp_path):
    files = {"calc.py": CALC, "tests/test_calc.py": EVERY_OUTCOME, "tests/test_broken.py": "def f(:"}
    root = make_project(tmp_path, files)
    (root / ".venv").unlink()
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", root / ".venv"], check=True)
    bench = workbench(root)
    suite = run(bench)
    assert outcomes(suite) == in_file("tests/test_calc.py") | {"tests/test_broken.py": "error"}
    assert suite.cases["tests/test_calc.py::Calc::test_raises"].frames[-1].path == "calc.py"
    assert bench.runner.name == "unittest"
    only = ["tests/test_calc.py::Calc::test_passes"]
    assert list(outcomes(run(bench, only=only))) == only


@pytest.mark.parametrize("command", ["python test_calc.py", "make test", "python -m unittest -f"])
def test_unittest_reports_however_it_is_started(tmp_path, command):
    makefile = b"test:\n\tPYTHONPATH=. python -m unittest\n"
    bench = bench_for(
        tmp_path, {"calc.py": CALC, "test_calc.py": EVERY_OUTCOME, "Makefile": makefile}, command
    )
    assert outcomes(run(bench)) == in_file("test_calc.py")
    assert outcomes(run(bench, {"calc.py": "1 / 0"})) == {"test_calc.py": "error"}
    early = run(bench, {"calc.py": "import os; os._exit(0)"})
    assert early.problem or outcomes(early) == {"test_calc.py": "crashed"}


def test_hangs_and_crashes_end_only_their_own_test(tmp_path):
    tests = """
        import os, threading, unittest
        class T(unittest.TestCase):
            def test_exits(self): os._exit(0)
            def test_spins(self):
                while True: pass
            def test_waits(self): threading.Event().wait()
            def test_works(self): pass
    """
    bench = bench_for(
        tmp_path, {"test_a.py": tests, "fixsmith.toml": "test_seconds = 4"}, "python -m unittest"
    )
    assert {name.rpartition("_")[2]: outcome for name, outcome in outcomes(run(bench)).items()} == {
        "exits": "crashed",
        "spins": "timeout",
        "waits": "timeout",
        "works": "passed",
    }


@pytest.mark.parametrize(
    "command",
    [
        "python -m unittest test_calc.Calc.test_passes test_calc.Calc.test_new test_new test_broken.T.test_a",
        "pytest test_calc.py::Calc::test_passes test_calc.py::Calc::test_new test_new.py test_broken.py::a",
    ],
)
def test_named_tests_that_do_not_exist_yet_are_passed_over(tmp_path, command):
    files = {"calc.py": CALC, "test_calc.py": EVERY_OUTCOME, "test_broken.py": "undefined"}
    bench = bench_for(tmp_path, files, command)
    assert outcomes(run(bench)) == {"test_calc.py::Calc::test_passes": "passed", "test_broken.py": "error"}
    assert outcomes(run(bench, {"test_calc.py": None, "test_broken.py": None})) == {}


SITE = {
    "manage.py": """
        import multiprocessing, os, sys
        from django.core.management import execute_from_command_line
        multiprocessing.set_start_method("fork")  # Django 5.2 cannot use a fork server.
        os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
        execute_from_command_line(sys.argv)
    """,
    "settings.py": """
        SECRET_KEY = "x"
        INSTALLED_APPS = ["shop"]
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
    """,
    "calc.py": CALC,
    "shop/__init__.py": "",
    "shop/models.py": "from django.db import models\nclass Item(models.Model): pass",
    "shop/test_calc.py": EVERY_OUTCOME,
    "shop/test_broken.py": "from shop.models import Missing",
    "shop/tests.py": """
        from django.test import TestCase
        from shop.models import Item
        class Items(TestCase):
            def test_empty(self): self.assertEqual(Item.objects.count(), 0)
    """,
}


@pytest.mark.parametrize(
    "command", [None, "python manage.py test --parallel 2 shop shop.tests.Items.test_new"]
)
def test_django(tmp_path, command):
    bench = bench_for(tmp_path, SITE, command, tools=True)
    database_test = {"shop/tests.py::Items::test_empty": "passed"}
    expected = in_file("shop/test_calc.py") | database_test | {"shop/test_broken.py": "error"}
    assert outcomes(run(bench)) == expected
    assert bench.runner.name == "django"
    assert outcomes(run(bench, only=list(database_test))) == database_test
    assert outcomes(run(bench, {"shop/models.py": "1 / 0"})) == {".": "error"}
