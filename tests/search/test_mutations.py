import ast
import graphlib
import inspect
import shlex
import textwrap
from contextlib import suppress
from itertools import islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fixsmith.proof.line_edit import SourceFile
from fixsmith.search.mutations import mutations

TYPES = {"a": {"int"}, "b": {"int"}, "xs": {"list"}, "xs[]": {"int"}, "s": {"str"}, "d": {"dict"}}


def edited(text, limit=6000):
    source = SourceFile("m.py", text)
    lines = dict.fromkeys(range(1, len(source.lines) + 1), 1.0)
    return (one.edit.apply(text) for one in islice(mutations(source, lines, {("m.py", 1): TYPES}), limit))


def function(body):
    return "def f(a, b, xs, s, d):\n" + textwrap.indent(body, "    ") + "\n"


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("return a<b  # why", "return a<=b  # why"),
        ("return (a  # less < more\n  < b)", "return (a  # less < more\n  >= b)"),
        ("return 'é😀' + s, a + b", "return 'é😀' + s, a - b"),
        ("return a not in xs", "return a in xs"),
        ("return a * b", "return a * (b - 1)"),
        ("return a + b // 2", "return (a + b) // 2"),
        ("return xs[a + 1]", "return xs[a]"),
        ("return xs[a:]", "return xs[:a]"),
        ("return xs[a]", "return xs[b]"),
        ("return f'{a} items'", "return f'{b} items'"),
        ("return min(xs)", "return max(xs)"),
        ("return s.lstrip()", "return s.rstrip()"),
        ("return divmod(a,  b)", "return divmod(b,  a)"),
        ("return sorted(xs)", "return sorted(xs, reverse=True)"),
        ("return max(x for x in xs)", "return max((x for x in xs), default=0)"),
        ("return a - b", "return abs(a - b)"),
        ("return s.strip().lower()", "return s.strip()"),
        ("return list(xs)", "return [list(row) for row in list(xs)]"),
        ("return q.seconds", "return q.total_seconds()"),
        ("return d[s]", "return d.get(s, 0)"),
        ("return [[0] * a] * b", "return [[0] * a for _ in range(b)]"),
        ("return [x for x in xs]", "return [x for x in xs if x]"),
        ("return re.match(r'\\d', s)", "return re.match(r'\\d+', s)"),
        ("return 0 < a < b", "return 0 <= a <= b"),
        ("if a and b:\n    return s", "if a or b:\n    return s"),
        ("if a or b:\n    return s", "if (a or b) and xs:\n    return s"),
        ("if not s:\n    return a", "if s is None:\n    return a"),
        ("return xs[0] + 0", "if not xs:\n    return 0\nreturn xs[0] + 0"),
        ("s.strip()\nreturn s", "s = s.strip()\nreturn s"),
        ("max(xs)", "return max(xs)"),
        ("yield xs", "yield from xs"),
        ("while a < b:\n    yield a", "while a < b:\n    yield a\n    a += 1"),
        ("# keep\nreturn xs", "xs.append(a)\n# keep\nreturn xs"),
        ("for x in xs:\n    a += x\n    return a", "for x in xs:\n    a += x\nreturn a"),
        ("for x in xs:\n    break", "for x in xs:\n    continue"),
        ("def g():\n    a += 1", "def g():\n    nonlocal a\n    a += 1"),
        ("return a * 2", "return a * 2 + len(xs)"),
    ],
)
def test_each_class_of_bug_has_its_edit_with_the_formatting_kept(wrong, right):
    assert function(right) in edited(function(wrong))


def test_tabs_and_a_missing_final_line_end_are_kept():
    assert "def f(a):\n\tif a == 0:\n\t\treturn 1\n\treturn 1 // a" in edited("def f(a):\n\treturn 1 // a")
    assert "def f(a):\n\twhile a:\n\t\tyield a\n\t\ta -= 1" in edited("def f(a):\n\twhile a:\n\t\tyield a")


def test_a_missing_import_is_added_below_the_docstring():
    assert '"""Doc."""\nimport math\nx = math.pi\n' in edited('"""Doc."""\nx = math.pi\n')


REAL = [SourceFile("m.py", inspect.getsource(module)) for module in (textwrap, shlex, graphlib)]


@settings(max_examples=25)
@given(st.sampled_from(REAL), st.data())
def test_on_real_code_edits_come_likeliest_first_and_nearly_all_parse(source, data):
    statements = [node.lineno for node in ast.walk(source.tree) if isinstance(node, ast.stmt)]
    line = data.draw(st.sampled_from([line for line in statements if source.function_at(line)]))
    found = list(islice(mutations(source, {line: 1.0}), 60))
    priors = [mutation.prior for mutation in found]
    assert priors == sorted(priors, reverse=True)
    parsed = 0
    for mutation in found:
        with suppress(SyntaxError):
            source.excerpt(mutation.edit)
            parsed += 1
    assert parsed >= 0.75 * len(found)
