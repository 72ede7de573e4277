import ast

import pytest

from fixsmith.search.naturalness import naturalness

BODY = "def f(grid, r, c):\n    rows = list(grid)\n    {}\n    return rows, r, c\n"


@pytest.mark.parametrize(
    ("line", "odd"),
    [
        ("print(grid[r][r])", True),
        ("print(grid[r][c])", False),
        ("grid[r].add(r)", True),
        ("grid[r].add(c)", False),
        ("grid.sort()", True),
        ("rows.sort()", False),
    ],
)
def test_an_edit_that_people_seldom_mean_weighs_less(line, odd):
    assert (naturalness(ast.parse(BODY.format("pass")), ast.parse(BODY.format(line))) < 1) == odd
