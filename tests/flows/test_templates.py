import pytest
from hypothesis import given
from hypothesis import strategies as st
from jinja2 import TemplateError

from fixsmith.flows import metering
from fixsmith.flows.templates import fill

DATA = {
    "n": 3,
    "result": "kept",
    "text": "a b",
    "box": {"items": [{"path": "x", "ok": True}, {"path": "y", "ok": False}]},
    "big": "x" * 1_000_000,
    "many": list(range(3000)),
}


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("{{ n }}", 3),
        (" {{ n * 2 > 5 }}\n", True),
        ("{{ result }}", "kept"),
        ("{{ n }}{{ n }}", "33"),
        ("{{ box.items | length }}", 2),
        ("{{ box.items | selectattr('ok') | map(attribute='path') }}", ["x"]),
        ("{{ {'a': {'b': n}} }}", {"a": {"b": 3}}),
        ("got {{ box.items[0] }}", 'got {"path": "x", "ok": true}'),
        ("{% for i in box.items %}{{ loop.index }}{{ i.path }} {% endfor %}", "1x 2y "),
        ("{% for k, v in box.items[1].items() %}{{ k }}={{ v }};{% endfor %}", "path=y;ok=false;"),
        ("{{ text.split() | join('-') | upper ~ n }}", "A-B3"),
        ("{{ gone.field | default(1) }}", 1),
        ("{{ gone is defined }}", False),
        ("{{ '```' | quoted }}", "````\n```\n````"),
        ("${#list} {{ n }}", "${#list} 3"),
        ({"a": ["{{ n }}", 1]}, {"a": [3, 1]}),
    ],
)
def test_a_template_is_filled(template, value):
    assert fill(template, DATA) == value


@given(st.text("{}%n #", max_size=12))
def test_a_value_is_never_a_template(value):
    assert fill("<{{ v }}>", {"v": value, "n": 1}) == f"<{value}>"


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{{ gone }}", "undefined"),
        ("{{ [gone] }}", "undefined"),
        ("a {{ box.gone }}", "no field `gone`"),
        ("{{ text.__class__ }}", "no field"),
        ("{{ box.items | map(attribute='__class__') }}", "no field"),
        ("{{ text | attr('upper') }}", "no filter"),
        ("{{ self }}", "not available"),
        ("{{ range(9) }}", "can call only"),
        ("{{ text.format(n) }}", "can call only"),
        ("{% include 'a' %}", "only statements"),
        ("{% macro a() %}{% endmacro %}", "only statements"),
        ("{{ n / 1e999 }}", "too large"),
        ("{{ 9 ** 9 ** 9 }}", "not available"),
        ("{{ 'a' * 99999999999 }}", "takes numbers"),
        ("{{ '%99999999999d' % 1 }}", "takes numbers"),
        ("{{ 'a' | center(99999999999) }}", "no filter"),
        ("{{ big | replace('x', big) }}", "makes more than"),
        ("{{ many | join(big) }}", "makes more than"),
        ("{{ many | map(attribute='x', default=big) }}", "makes more than"),
        ("{{ big.strip(big) }}", "at most"),
        ("{% for _ in many %}{{ big }}{% endfor %}", "makes more than"),
        pytest.param("{{ " + "big ~ " * 2000 + "1 }}", "makes more than", id="concatenation"),
        pytest.param("{{ [" + "big, " * 2000 + "] }}", "makes more than", id="list"),
        pytest.param("{{ " + "(" * 9000 + " }}", "too deeply", id="nesting"),
        ("{{ n / 0 }}", "division"),
        ("{{ n + text }}", "unsupported"),
    ],
)
def test_a_template_cannot_reach_out_or_run_away(template, message):
    with pytest.raises(TemplateError, match=message):
        fill(template, DATA)


def test_endless_loops_are_ended(monkeypatch):
    monkeypatch.setattr(metering, "MAX_SECONDS", 0.02)
    with pytest.raises(TemplateError, match="needs more than"):
        fill("{% for _ in many %}" * 5 + "{% endfor %}" * 5, DATA)
