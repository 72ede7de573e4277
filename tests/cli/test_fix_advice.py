"""What `fix` tells someone whose project it cannot repair without a model."""

from harness import fixsmith
from projects import make_project


def test_a_failing_command_that_names_no_tests_is_the_reports_target(tmp_path):
    root = make_project(tmp_path, {"check.sh": "exit 1"})
    answer = fixsmith("fix", "Totals ignore the discount", "--repo", root, "--test", "sh check.sh", "--json")
    assert "Must pass: sh check.sh" in answer.err
    assert "only on Python that pytest tests, so pass --model" in answer.json["reasons"][0]
