import re

import pytest
from projects import make_project

from fixsmith.contracts.testing import CaseResult, Frame
from fixsmith.proof.targets import related_tests
from fixsmith.sandbox.snapshot import Snapshot

TESTS = """
    from shop import apply_discount, parse_date
    def test_half_price(): assert apply_discount(10, 50) == 5
    def test_rounding(): assert apply_discount(9.99, 10) == 8.99
    def test_leap_day(): assert parse_date("2024-02-29")
"""
SHOP = """
    def apply_discount(price, percent): ...
    def parse_date(text): ...
    def format_cents(price): ...
"""
RAMBLE = "Since Monday several customers wrote to our support desk, both from phones and from laptops."
NAMES = ["test_half_price", "test_rounding", "test_leap_day"]


@pytest.mark.parametrize(
    ("report", "expected"),
    [
        ("test_rounding is off by a cent", ["test_rounding"]),
        ("Discounts are wrong in the shop at half price", ["test_half_price", "test_rounding"]),
        ("parseDate crashes in February", ["test_leap_day"]),
        ("Make the failing tests pass", NAMES),
        ("There is a bug in shop.py", NAMES),
        ("format_cents(10) is off by half", []),
        ("The shop shows a blank logo", []),
        (f"Invoices go to the wrong address\n{RAMBLE} The date on them is right.", []),
        (f"Leap day is refused\n{RAMBLE}", ["test_leap_day"]),
        ("The login page shows a blank logo", []),
    ],
)
def test_a_report_picks_its_tests(tmp_path, home, report, expected):
    source = Snapshot.take(
        make_project(tmp_path, {"test_shop.py": TESTS, "shop.py": SHOP}, commit=False), home
    )
    failing = [
        CaseResult(id=f"test_shop.py::{name}", path="test_shop.py", outcome="failed") for name in NAMES
    ]
    assert [case.id.partition("::")[2] for case in related_tests(report, failing, source)] == expected


def chosen(root, home, tests, report, **failure):
    source = Snapshot.take(make_project(root, {"test_shop.py": tests, "shop.py": SHOP}, commit=False), home)
    failing = [
        CaseResult(id=f"test_shop.py::{name}", path="test_shop.py", outcome="failed", **failure.get(name, {}))
        for name in re.findall(r"def (test\w+)", tests)
    ]
    return [case.id.partition("::")[2] for case in related_tests(report, failing, source)]


@pytest.mark.parametrize(("path", "expected"), [("shop.py", ["test_leap_day"]), ("test_shop.py", [])])
def test_a_quoted_error_picks_the_tests_in_which_the_source_raises_it(tmp_path, home, path, expected):
    report = f"Orders vanish at checkout\n{RAMBLE}\n    LookupError: calendar entry '30' was never recorded"
    failure = {
        "message": "LookupError: calendar entry '29' was never recorded",
        "frames": (Frame(path=path, line=2, function="f"),),
    }
    assert chosen(tmp_path, home, TESTS, report, test_leap_day=failure) == expected


def test_the_reports_own_call_brings_in_its_plain_tests(tmp_path, home):
    tests = """
        def test_cents_in_french_locale(): assert translate(format_cents(1)) == "0,01"
        def test_table(): assert format_cents(1) == "0.01"
        def test_leap_day(): assert parse_date("2024-02-29")
    """
    report = "format_cents(5) is wrong in the French locale"
    assert chosen(tmp_path, home, tests, report) == ["test_cents_in_french_locale", "test_table"]
