from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from projects import make_project

from fixsmith.agents.answers import apply_answer, fenced_blocks
from fixsmith.agents.prompting import quoted
from fixsmith.agents.workspace import Workspace
from fixsmith.contracts.errors import BadInput
from fixsmith.contracts.repair import Problem, Suspect
from fixsmith.sandbox.snapshot import Snapshot

CART = '''"""Carts."""

import math

LIMIT = 3


class Wishes:
    def size(self):
        return 0


class Cart:
    @staticmethod
    def tax(amount):
        return math.ceil(amount / 5)

    def size(self):
        """How many."""
        # Counts repeats.
        count = len(self.items)

        return count + 1
'''
FIXED = CART.replace("count + 1", "count")
METHOD = "def size(self):\n    count = len(self.items)\n    return count\n"
README = "# Carts\n\n```sh\nmake\n```\n\nThe end.\n"


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    folder = tmp_path_factory.mktemp("answers")
    files = {"shop/cart.py": CART, "README.md": README, "test_cart.py": "def test_size():\n    assert 1\n"}
    files["main.py"] = "import sys\n\nif sys.argv:\n    print(1)\n"
    return Snapshot.take(make_project(folder / "project", files), folder / "home")


def apply(base, answer):
    workspace = Workspace(base, Problem(targets=()), str)
    apply_answer(answer, workspace, [Suspect(path="shop/cart.py", line=23, score=1)])
    return {path: workspace.snapshot.text(path) for path in workspace.changed}


@pytest.mark.parametrize(
    "answer",
    [
        METHOD,
        f"```python\n{METHOD}",
        f"Run by test_cart.py, this was off by one:\n```python\n{METHOD}```\nThen:\n```sh\npytest\n```",
        f"```\n# cart.py\n{METHOD}\nprint(Cart().size())\n```".replace("\n", "\r\n"),
        f"The fault is in `self.items`\n```python\n{METHOD}```",
        f"**self.items**\n```python\n{METHOD}```",
        f"Before:\n```python\n{METHOD[:-1]} + 1\n```\nAfter:\n```python\n{METHOD}```",
        "```py\n  def size(self):\n    count = len(self.items)\n    return count\n```",
        "```python\nclass Cart:\n\tdef size(self):\n\t\tcount = len(self.items)\n\t\treturn count\n```",
        f"**shop/cart.py**\n```python\n{FIXED}```",
        "shop/cart.py\n```\n<<<<<<< SEARCH\n        return count + 1\n"
        "=======\n        return count\n>>>>>>> REPLACE\n```",
        "<<<<<<< SEARCH\nreturn count + 1\n=======\nreturn count\n>>>>>>> REPLACE",
        "```diff\n--- a/shop/cart.py\n+++ b/shop/cart.py\n@@ -1,9 +1,2 @@\n\n"
        "-        return count + 1\n+        return count\n```",
        "```diff\n-        return count + 1\n+        return count\n```",
    ],
)
def test_each_form_of_answer_gives_the_same_small_change(base, answer):
    assert apply(base, answer) == {"shop/cart.py": FIXED}


def test_new_imports_values_and_helpers_come_along_and_decorators_stay(base):
    code = "from math import floor\nRATE = 4\ndef tax(amount):\n    return down(amount / RATE)\n"
    text = apply(base, f"```python\n{code}def down(x):\n    return floor(x)\n```")["shop/cart.py"]
    names = {}
    exec(text, names)
    assert names["Cart"]().tax(9) == 2


def test_top_level_code_is_changed_by_giving_the_whole_file(base):
    text = "import sys\n\nif sys.argv[1:]:\n    print(1)\n"
    assert apply(base, f"main.py\n```python\n{text}```") == {"main.py": text}


@pytest.mark.parametrize("fence", ["```", "````"])
def test_a_file_may_hold_fences_of_its_own(base, fence):
    text = README.replace("make", "make test")
    assert apply(base, f"README.md\n{fence}markdown\n{text}{fence}") == {"README.md": text}


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ("README.md\n```\n# Carts and all about them\n\n```\nmake\n```\n\nThe end.\n```", "unclear"),
        ("README.md\n```\n```", "changes nothing"),
        ("```python\ndef size(self):\n    # ... rest of the code ...\n    return 1\n```", "in full"),
        ("```python\ndef size(self):\n    ...\n```", "in full"),
        ("```python\ndef size(self):\n    return (\n```", "does not parse"),
        ("test_cart.py\n```python\ndef test_size():\n    pass\n```", "existing test"),
        ("../up.py\n```python\nx = 1\n```", "outside"),
        (
            "<<<<<<< SEARCH\nLIMIT = 3\n=======\nLIMIT = 4\n>>>>>>> REPLACE\n<<<<<<< SEARCH\na\n=======\n",
            "unfinished",
        ),
        pytest.param("<<<<<<< SEARCH\n=======\n" * 15_000, "changes nothing", id="a model in a loop"),
        ("I like turtles.", "changes nothing"),
    ],
)
def test_a_doubtful_answer_is_refused_with_the_reason(base, answer, reason):
    with pytest.raises(BadInput, match=reason):
        apply(base, answer)


@given(st.text("`~a \n"))
def test_quoted_text_cannot_end_its_own_block(text):
    [block] = fenced_blocks(quoted(text))
    assert block.closed and block.text.strip("\n") == text.strip("\n")


PIECES = [
    "```",
    "```python",
    "shop/cart.py",
    "README.md",
    "@@ -1 +1 @@",
    "-LIMIT = 3",
    "+x",
    "--- a",
    "+++ b",
]
PIECES += [
    "<<<<<<< SEARCH",
    "=======",
    ">>>>>>> REPLACE",
    "class Cart: pass",
    "def size(self): ...",
    *CART.split("\n"),
]


@given(st.lists(st.sampled_from(PIECES), max_size=12))
def test_no_answer_empties_a_file_or_leaves_it_unparsable(base, lines):
    with suppress(BadInput):
        for path, text in apply(base, "\n".join(lines)).items():
            assert text.strip()
            assert not path.endswith(".py") or compile(text, path, "exec", flags=1024)
