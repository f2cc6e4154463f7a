"""The cost of minimizing a large model, with a stand-in test in place of a compiler."""

from msgspec.structs import replace

from homonym.case.model import Call
from homonym.programs.graph.meaning.describe import features
from homonym.targets.registry import TARGETS
from homonym.triage.minimize import Minimizer
from homonym_oracles.verdict import Verdict
from support import case_of, define, matrix


def test_a_wide_model_loses_its_layers_in_a_few_runs():
    ops = ["add"] * 13 + ["sub"] + ["add"] * 26
    layers = [define(f"f{n}", "x", (op, "x x"), kind="plain") for n, op in enumerate(ops)]
    entry = define("f99", "x", *(("call", "x", {"callees": (layer.id,)}) for layer in layers))
    entry = replace(entry, results=tuple(node.id for node in entry.body))
    case = case_of([*layers, entry], Call("f99", (matrix(2),)), target="jax")
    verdict, sizes = Verdict("crash", 0, 1, "", ""), []

    def test(case):
        TARGETS["jax"].interpret(case)
        sizes.append(len(case.functions))
        return verdict if "sub" in features(case) else None

    minimizer = Minimizer(case, verdict, test)
    minimizer.run()
    assert features(minimizer.case) == {"sub"}
    assert sum(size > 15 for size in sizes) <= 6
