"""Whatever the flow, its graph shows each edge, and no two edges can be taken for one."""

import re
from itertools import combinations, pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from fixsmith.dashboard.graph_layout import lay_out
from fixsmith.flows.definition import Flow

TARGETS = st.sampled_from([*"abcde", "end", "missing"])
STEPS = st.fixed_dictionaries(
    {"uses": st.just("x"), "next": st.dictionaries(st.sampled_from("pqr"), TARGETS)}
)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.fixed_dictionaries(dict.fromkeys("abcde", STEPS)))
def test_every_edge_is_drawn_apart(steps):
    layout = lay_out(Flow.model_validate({"name": "x", "start": "a", "steps": steps}))
    wanted = {(name, target) for name, step in steps.items() for target in step["next"].values()}
    assert {(edge.source, edge.target) for edge in layout.edges} == wanted | {("", "a")}
    assert all(upper.top + upper.height < lower.top for upper, lower in pairwise(layout.boxes))
    boxes, runs = {box.name: box for box in layout.boxes}, []
    for edge in (edge for edge in layout.edges if edge.side):
        start, lane, end = map(float, re.match(r"M\S+ (.+?)H(.+?)q.*V(.+?)q", edge.path).groups())
        assert 0 < start - boxes[edge.source].top < boxes[edge.source].height
        assert layout.left < lane < layout.left + layout.width
        runs.append((edge.target, lane, *sorted((start, end))))
    for one, other in combinations(runs, 2):
        assert one[0] == other[0] or one[1] != other[1] or one[3] < other[2] or other[3] < one[2]
