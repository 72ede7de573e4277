from runner_rig import bench_for, outcomes, run

# Declares the option as pytest-randomly does.
SEEDED = """
    def pytest_addoption(parser): parser.addoption("--randomly-seed", default="default")
"""


def test_options_cannot_stop_the_suite_early_or_reorder_one_side(tmp_path):
    files = {
        "pytest.ini": "[pytest]\naddopts = -x --stepwise --pdb",
        "conftest.py": SEEDED,
        "test_a.py": """
            def test_fails(): assert False
            def test_seed(pytestconfig): assert pytestconfig.option.randomly_seed == 1
        """,
    }
    expected = {"test_a.py::test_fails": "failed", "test_a.py::test_seed": "passed"}
    assert outcomes(run(bench_for(tmp_path, files))) == expected


def test_a_doctest_says_what_went_wrong(tmp_path):
    source = 'def half(n):\n    """\n    >>> half(4)\n    2\n    """\n    return n / 2\n'
    files = {"calc.py": source, "other.py": source.replace("/ 2", "/ 0")}
    wrong, raising = run(bench_for(tmp_path, files, "pytest --doctest-modules")).cases.values()
    assert wrong.message == "half(4) gave 2.0, not 2"
    assert (raising.message, raising.frames[-1].line) == ("ZeroDivisionError: division by zero", 6)
