"""gepa and the operators, against made-up fitness. test_bench.py has evolution on the real flows."""

from random import Random

import pytest
from learning_rig import task, trial

from fixsmith.contracts.errors import BadInput
from fixsmith.contracts.learning import Rule
from fixsmith.learning.variation import Breeder

evolution = pytest.importorskip("fixsmith.learning.evolution", reason="gepa has no release for this Python")
Split, evolve_rules = evolution.Split, evolution.evolve_rules
SPLIT = Split.of([task(f"bug{n}") for n in range(6)], [task("todo", level=1)], seed=0)
HARMFUL = Rule(text="Harmful.", origin="user")


def evolve(passed, present=(), budget=200, level_1=lambda origins: 50):
    runs = []

    def evaluate(rules, tasks):
        origins = {rule.origin for rule in rules}
        runs.extend((rules, each) for each in tasks)
        classes = tuple({"timeout", "syntax_error"} - origins)
        return [
            trial(each.id, level_1(origins), level=each.level, passed=passed(origins, each), classes=classes)
            for each in tasks
        ]

    return evolve_rules(present, SPLIT, evaluate, Breeder(Random(0), lambda _: None, []), budget), runs


def useful(origins, _):
    return 3 + 3 * len(origins & {"timeout", "syntax_error"}) - 2 * ("user" in origins)


def test_rules_against_the_failures_are_added_and_a_harmful_one_removed():
    evolved, runs = evolve(useful, present=(HARMFUL,))
    assert (evolved.promoted, {rule.origin for rule in evolved.best}) == (True, {"timeout", "syntax_error"})
    assert evolved.runs == len(runs) == len({(rules, each.id) for rules, each in runs})
    assert {rules for rules, each in runs if each in SPLIT.held_out} == {(HARMFUL,), evolved.best}


def test_a_variant_that_wins_only_where_it_was_evolved_is_not_promoted():
    evolved, _ = evolve(lambda origins, each: useful(origins, each) if each in SPLIT.train else 5)
    assert (bool(evolved.best), evolved.promoted) == (True, False)


def test_a_winner_that_falls_at_level_1_is_not_promoted():
    evolved, _ = evolve(useful, level_1=lambda origins: 50 - len(origins))
    assert (evolved.promoted, evolved.on_level_1.blockers) == (False, ("todo fell by 2.0 points with m.",))


def test_without_a_gain_it_ends_and_changes_nothing():
    evolved, runs = evolve(lambda *_: 5)
    assert (evolved.best, evolved.promoted, evolved.variants_tried) == (None, False, 2)
    assert all(each in SPLIT.train for _, each in runs)


@pytest.mark.parametrize("budget", [14, 15, 18, 23])
def test_the_budget_is_never_passed(budget):
    evolved, runs = evolve(useful, budget=budget)
    assert evolved.promoted
    assert len(runs) <= budget


def test_too_small_a_budget_or_too_few_tasks_is_refused():
    with pytest.raises(BadInput, match="at least 14"):
        evolve(useful, budget=13)
    with pytest.raises(BadInput, match="two tasks"):
        Split.of([task("a")], [], 0)


def test_each_operator_makes_its_own_kind_of_variant():
    a, b, c, d = (Rule(text=name, origin=name) for name in "abcd")
    breeder = Breeder(Random(1), str.upper, [d])
    for _ in range(200):
        breeder.offspring((a, b), [], [(a, b), (c,)])
    made = {}
    for rules, operator in breeder.made_by.items():
        made.setdefault(operator, set()).add("".join(rule.text for rule in rules))
    assert made == {
        "add": {"abd"},
        "remove": {"a", "b"},
        "rephrase": {"Ab", "aB"},
        "reorder": {"ba"},
        "crossover": {"ac", "abc"},
    }
