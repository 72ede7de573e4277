import pytest
from judging import edit, judge_of

from fixsmith.contracts.control import Deadline
from fixsmith.proof.judge import Judge, LineEdit
from fixsmith.search.mutations import mutations
from fixsmith.search.pool import Pool
from fixsmith.search.run import search
from fixsmith.search.suspects import rank_suspects

SHOP = {
    "app.py": """
        BULK = 10

        def price(count):
            total = count * 5
            if count > BULK:
                total += count  # the discount
            return total

        def unused():
            return 0
    """,
    "test_app.py": """
        from app import price
        def test_few(): assert price(2) == 10
        def test_more(): assert price(7) == 35
        def test_bulk(): assert price(20) == 80
        def test_large_bulk(): assert price(30) == 120
    """,
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FIXSMITH_HOME", str(tmp_path_factory.mktemp("home")))
        with judge_of(tmp_path_factory.mktemp("project"), SHOP) as judge:
            yield judge


def added_lines(proposal):
    return [line[1:].strip() for line in proposal.patch.splitlines() if line[:1] == "+" and line[:3] != "+++"]


def test_the_line_that_only_failing_tests_run_is_the_first_suspect(shop):
    suspects = rank_suspects(shop)
    assert (suspects[0].path, suspects[0].line, suspects[0].score) == ("app.py", 6, 1.0)
    assert {suspect.line for suspect in suspects} == {1, 4, 5, 6, 7}


def test_the_search_repairs_a_wrong_operator_and_settles(shop):
    pool = Pool(shop)
    search(pool, rank_suspects(shop), Deadline(100), lambda _: None)
    assert pool.settled
    assert added_lines(pool.proposals()[0]) == ["total -= count  # the discount"]


def test_the_search_stops_at_the_deadline(shop):
    pool = Pool(shop)
    search(pool, rank_suspects(shop), Deadline(0), lambda _: None)
    assert (pool.judged, pool.proposals()) == (0, [])


def test_a_repeat_is_not_judged_again_but_counts_as_a_vote(shop):
    pool = Pool(shop)
    assert pool.offer(edit(shop, "+= count", "= count * 4"), "sampling", 1, "first").passed
    assert pool.offer(edit(shop, "+= count", "-= count"), "sampling", 0.9, "second").passed
    assert pool.proposals()[0].summary == "first"
    assert pool.offer(edit(shop, "+= count  # the discount", "-= (count)"), "search", 0.01, "again") is None
    assert (pool.judged, pool.proposals()[0].summary) == (2, "second")


def test_an_edit_that_crashes_on_nearby_inputs_ranks_below_one_that_does_not(shop):
    pool = Pool(shop)
    assert pool.offer(edit(shop, "+= count", "= {20: 80, 30: 120}[count]"), "sampling", 1, "table").passed
    assert pool.offer(edit(shop, "+= count", "-= count"), "sampling", 0.5, "rule").passed
    assert pool.proposals()[0].summary == "rule"


def test_a_far_fetched_edit_of_the_searchs_is_not_offered(shop):
    pool = Pool(shop)
    assert pool.offer(edit(shop, "+= count", "= count // 10 * 40"), "search", 1e-6, "luck").passed
    assert (pool.proposals(), pool.settled) == ([], False)


def test_equally_likely_edits_that_behave_differently_leave_a_doubt(shop):
    pool = Pool(shop)
    assert pool.offer(edit(shop, "+= count", "-= count"), "search", 0.001, "rule").passed
    assert pool.proposals()[0].doubt == ""
    assert pool.offer(edit(shop, "+= count", "-= count // 10 * 10"), "search", 0.001, "steps").passed
    assert pool.proposals() == []
    assert "behaves differently" in pool.second_best().doubt


def test_curing_a_test_that_is_no_target_settles_a_doubt(shop):
    problem = shop.problem.model_copy(update={"targets": shop.problem.targets[:1]})
    with Judge(shop.workbench, problem, shop.baseline, Deadline(100)) as judge:
        pool = Pool(judge)
        assert pool.offer(edit(judge, "+= count", "-= 2 * BULK"), "search", 0.002, "luck").passed
        assert pool.offer(edit(judge, "+= count", "-= count"), "search", 0.001, "rule").passed
        assert [proposal.summary for proposal in pool.proposals()] == ["rule"]


def test_edits_that_cannot_be_fixes_are_dropped(shop):
    pool = Pool(shop)
    for bad in (
        edit(shop, "+= count", "+= count +"),
        edit(shop, "+= count", "+= (count)"),
        edit(shop, "total += count", "pass"),
        edit(shop, "total += count", "total = 80 if count == 20 else 120"),
        edit(shop, "== 80", "> 0", "test_app.py"),
        LineEdit("app.py", 90, 91, "x = 1\n"),
        LineEdit("missing.py", 1, 1, "x = 1\n"),
    ):
        assert pool.offer(bad, "sampling", 1, "bad") is None
    assert (pool.proposals(), pool.second_best()) == ([], None)


def test_a_slow_edit_is_judged_again_with_more_patience(shop):
    pool, slow = Pool(shop), edit(shop, "+= count", "-= count * all(range(1, 10**7))")
    assert pool.offer(slow, "search", 0.01, "slow", patience=0.5).provisional
    assert pool.offer(slow, "search", 0.01, "slow", patience=0.5) is None
    assert pool.offer(slow, "search", 0.01, "slow", patience=1000).passed


def test_the_best_partial_fix_breaks_nothing(shop):
    pool = Pool(shop)
    assert pool.offer(edit(shop, "count * 5", "count * 3"), "sampling", 1, "breaks").broke
    assert pool.second_best() is None
    assert pool.offer(edit(shop, "+= count", "-= 2 * BULK"), "sampling", 1, "half").fixed == 1
    assert (pool.proposals(), pool.second_best().summary) == ([], "half")


def test_the_search_adds_the_statement_that_ends_a_hang(tmp_path):
    files = {
        "app.py": """
            def total(n):
                result = 0
                while n > 0:
                    result += n
                return result
        """,
        "test_app.py": """
            from app import total
            def test_none(): assert total(0) == 0
            def test_some(): assert total(4) == 10
            def test_more(): assert total(7) == 28
        """,
    }
    with judge_of(tmp_path, files) as judge:
        pool = Pool(judge)
        search(pool, rank_suspects(judge), Deadline(100), lambda _: None)
        assert added_lines(pool.proposals()[0]) == ["n -= 1"]


def test_without_coverage_the_traceback_ranks_the_lines(tmp_path):
    files = {
        "app.py": "def load():\n    size = 0\n    return 1 / size\n",
        "conftest.py": "import app\napp.load()\n",
        "test_app.py": "def test_it(): pass",
    }
    with judge_of(tmp_path, files) as judge:
        assert [suspect.line for suspect in rank_suspects(judge)] == [3, 2]


def test_no_edit_is_prepared_after_the_deadline(shop):
    deadline = Deadline(100)
    edits = mutations(shop.source("app.py"), {4: 0.5, 6: 0.5}, deadline=deadline)
    assert next(edits)
    deadline.cancel()
    assert list(edits) == []


def test_among_equal_lines_the_tests_namesakes_lead(tmp_path):
    files = {
        "base.py": "def number(n):\n    return n\n",
        "shapes.py": "import base\ndef half(n):\n    return n / 2\n"
        "def full_area(n):\n    return base.number(half(n))\n",
        "test_shapes.py": "import shapes\ndef test_Square_full_area(): assert shapes.full_area(3) == 9\n",
    }
    with judge_of(tmp_path, files) as judge:
        order = [(each.path, each.line) for each in rank_suspects(judge)]
    assert order == [("shapes.py", 5), ("shapes.py", 3), ("base.py", 2)]


def test_lines_that_run_only_on_import_come_last(tmp_path):
    files = {
        "app.py": "def area(side):\n    import units\n    return side + units.scale(side)\n",
        "units.py": "import os\ndef load():\n    return {}\nTABLE = load()\ndef scale(n):\n    return n\n",
        "test_app.py": "from app import area\ndef test_square(): assert area(3) == 9\n",
    }
    with judge_of(tmp_path, files) as judge:
        leading = {(each.path, each.line) for each in rank_suspects(judge) if each.score > 0.5}
    assert leading == {("app.py", 2), ("app.py", 3), ("units.py", 6)}


def test_an_edit_may_be_offered_again_while_it_is_being_weighed(shop, monkeypatch):
    pool, fix, behaviour = Pool(shop), edit(shop, "+=", "-="), shop.behaviour

    def offer_meanwhile(measured):
        pool.offer(fix, "sampling", 1.0, "again")
        return behaviour(measured)

    monkeypatch.setattr(shop, "behaviour", offer_meanwhile)
    assert pool.offer(fix, "search", 0.1, "first").passed
    assert added_lines(pool.proposals()[0]) == ["total -= count  # the discount"]
