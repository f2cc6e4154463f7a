"""Generated tree programs, and the table that they come from. No compiler runs."""

import re
from collections import Counter

import pytest

from homonym.case.files import digest
from homonym.case.model import Call, Edit, Process, Tree
from homonym.programs.kinds import program_of
from homonym.programs.stream import Stream
from homonym.programs.tree import calibration, types
from homonym.programs.tree.forest import Forest
from homonym.programs.tree.grow import Builder, choices
from homonym.programs.tree.rules import RULES, SECTIONS
from homonym.programs.tree.scope import Scope
from homonym.targets.registry import TARGETS
from homonym.triage.minimize import Minimizer
from homonym_oracles.verdict import Verdict
from support import drawing
from trees import function, t
from trees import program as built


@pytest.fixture(scope="module")
def sample():
    stream = Stream(drawing("numba", "trees"), seed=1)
    return [stream.case(index) for index in range(40, 130)]


def test_numba_draws_mostly_trees_from_its_first_case():
    stream = Stream(TARGETS["numba"], seed=1)
    assert sum(stream.case(index).has_trees for index in range(20)) > 12


def test_each_case_is_valid_live_and_distinct_and_renders_as_python(sample):
    for case in sample:
        program = program_of(case)
        program.validate()
        assert len(program.expectations) == sum(isinstance(step, Call) for step in case.steps) > 0
        assert program.pruned() == case
        script = program.render("full")
        for text in (script.main, *script.files.values()):
            compile(text, "repro.py", "exec")
    assert len(set(map(digest, sample))) == len(sample)


def test_programs_and_histories_vary(sample):
    tally = Counter()
    for case in sample:
        tally.update({rule.section.name for rule in Forest(case).rules if not rule.is_plain})
        tally.update({type(step) for step in case.steps[1:]})
        tally.update(program_of(case).features & {"cached", "exec", "alias", "send", "pause"})
    assert 0.1 < tally["parallel"] / len(sample) < 0.3
    assert sum(not tally[section.name] for section in SECTIONS) <= len(SECTIONS) / 5
    for trait in (Process, Edit, "cached", "pause"):
        assert 0 < tally[trait] < len(sample), trait


def test_some_programs_try_single_operations_on_many_inputs(sample):
    def is_of_singles(case):
        calls = Counter(step.callee for step in case.steps if isinstance(step, Call))
        is_flat = sum(isinstance(step, Process) for step in case.steps) == 1
        return is_flat and max(calls.values()) > 20

    assert 0.08 < sum(map(is_of_singles, sample)) / len(sample) < 0.35


def test_rule_names_are_distinct_and_cover_much_of_numpy():
    assert len(RULES) == sum(len(section.rules) for section in SECTIONS)
    names = {name for r in RULES.values() for name in re.findall(r"np\.([\w.]+)\(", r.template)}
    assert len(names) >= 200


@pytest.mark.parametrize("section", SECTIONS, ids=lambda section: section.name)
def test_a_trial_of_any_rules_is_a_valid_case(section):
    rules = [rule for rule in section.rules if "module" not in rule.needs][::3]
    bindings = ((rule, Builder().completed(rule, {}, Scope())) for rule in rules)
    usual = ((r, b) for r, b in bindings if types.is_usual(types.filled(r.gives, b)))
    constructs = {Tree(rule.name, tuple(letters.values())) for rule, letters in usual}
    trial = program_of(calibration.trial("numba", constructs))
    trial.validate()
    assert len(trial.expectations) == 1


@pytest.mark.parametrize("before", range(3))
def test_a_long_trial_keeps_each_variable_with_its_uses(before):
    """One statement for each variable, and one to swap them, wherever a block is full."""
    swaps = {Tree("swap", (type_,)) for type_ in choices(RULES["swap"], RULES["swap"].letters[0])}
    others = {Tree(name) for name in ["str.lower", "str.upper"][:before]}
    trial = program_of(calibration.trial("numba", swaps | others))
    trial.validate()
    assert len(re.findall(r"(v\d+), (v\d+) = \(\2, \1\)", trial.listing())) > 20


def test_a_function_that_is_seen_rounded_can_be_taken_out():
    rounded = t("rough", t("np.hanning", 3), T="vec[float]")
    case = built(function("f1", t("params:one"), rounded, returns="vec[float]"))
    avoided = {rule.family for rule in RULES.values()}
    variant = next(program_of(case).without("np.hanning", avoided))
    assert not program_of(variant).features


def test_an_expression_is_taken_out_of_a_mutual_recursion():
    def test(case):
        program_of(case).interpret()
        return Verdict("crash", 0, 1, "", "") if "gcd" in program_of(case).features else None

    pair = t("recur:mutual", [], "f2", "f1", "q", t("gcd", "q", 6), "q")
    case = built(pair, args=t("args:two", t("small", 2), 4))
    minimizer = Minimizer(case, test(case), test)
    minimizer.run()
    assert program_of(minimizer.case).features == {"gcd"}


@pytest.mark.parametrize("family", ["sub", "try", "while", "prange", "list.append", "call"])
def test_a_case_shrinks_to_the_rule_that_matters(sample, family):
    def test(case):
        program = program_of(case)
        program.interpret()
        tried.append(digest(case))
        calls = [n for n, step in enumerate(case.steps) if isinstance(step, Call)]
        return Verdict("crash", 0, calls[-1], "", "") if family in program.features else None

    tried = []
    case = next(case for case in sample if family in program_of(case).features)
    minimizer = Minimizer(case, test(case), test)
    minimizer.run()
    small = program_of(minimizer.case)
    assert len(tried) == len(set(tried)) <= 80
    assert family in small.features
    assert small.size <= 6, small.listing()
