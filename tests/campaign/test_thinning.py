from types import SimpleNamespace

from homonym.campaign.thinning import Thinning
from trees import function, program, t


def having(*rules):
    body = (t("let", f"v{n}", t(rule, "p", 2)) for n, rule in enumerate(rules))
    return program(function("f1", t("params:one"), *body, "p"))


def record(occurrences, minimized=True):
    finding = SimpleNamespace(case=having("gcd"), target="numba", minimized=minimized, entry=None)
    return SimpleNamespace(id="numba-crash-0123abcd", occurrences=occurrences, finding=finding)


def test_only_a_cause_that_its_features_mostly_lead_to_is_avoided():
    thinning = Thinning([])
    assert thinning.is_wasted(having("gcd", "mul"), [record(2)])
    assert not thinning.is_wasted(having("mul"), [record(2)])
    assert not thinning.is_wasted(having("gcd"), [record(1)])
    assert not thinning.is_wasted(having("gcd"), [record(2, minimized=False)])
    for _ in range(9):
        thinning.note(having("gcd", "sub"))
    assert not thinning.is_wasted(having("gcd"), [record(2)])
    assert thinning.is_wasted(having("gcd"), [record(3)])


def test_a_resume_counts_from_where_it_starts():
    assert not Thinning([record(50)]).is_wasted(having("gcd"), [record(51)])
