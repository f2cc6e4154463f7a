"""When two reduced failures that no patch cures are one cause."""

from homonym.targets.switches import Guilt
from homonym.triage.identity import Identity
from support import case_of, define

SWAP = Guilt(("rewrite",), ("rewrite",), "a = x - y", "a = y - x")


def identity(*ops, kind="wrong-result", guilt=SWAP, actual=""):
    function = define("f1", "xy", *((op, "x y") for op in ops))
    return Identity.of(case_of([function]), kind, "", guilt, actual)


def test_a_pass_alone_is_no_identity():
    other = Guilt(("rewrite",), ("rewrite",), "a = x * y", "a = x + y")
    assert not identity("sub").stands_for(identity("mul", guilt=other))
    assert not identity("sub").stands_for(identity("sub", "mul"))
    assert identity("sub").stands_for(identity("sub", "add"))
    assert identity("sub").id != identity("sub", guilt=Guilt(("other",))).id


def test_an_op_that_a_case_holds_unseen_is_known_by_what_the_pass_does():
    recursion = Guilt(("rewrite",), ("rewrite",), "b = n - one\nc = d < e", "b = one - n\nc = d")
    assert identity("sub").stands_for(identity("recur", guilt=recursion))
    assert not identity("recur", guilt=recursion).stands_for(identity("sub"))


def test_symptoms_are_joined_only_by_a_symbol_that_the_pass_made_up():
    def pair(symbol):
        outliner = Guilt(("outline",))
        twice = f"error: redefinition of symbol named '{symbol}'"
        unused = f"it refers to @m::@{symbol}, which nothing uses"
        worse = identity("mul", kind="rejected", guilt=outliner, actual=twice)
        return worse, identity("add", kind="misbound", guilt=outliner, actual=unused)

    worse, lesser = pair("spare")
    assert worse.stands_for(lesser)
    assert not lesser.stands_for(worse)
    worse, lesser = pair("f_kernel")
    assert not worse.stands_for(lesser)
