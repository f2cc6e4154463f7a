"""A tiny case that shows whether a target's probe sees what it should."""

from homonym.case.model import MAIN, Call, Case, Function, Module, Node, Process, Tensor
from homonym.run.runner import Runner
from homonym.targets.interface import Target
from homonym_oracles.evidence import Defined, Loaded, Returned, Stored


def selftest(runner: Runner, target: Target) -> list[str]:
    """What is wrong. Two processes call one function, so a cache is both written and read."""
    profile = target.profile
    body = (Node("t", "add", ("x", "x")),)
    function = Function("f1", "double", ("x",), body, ("t",), cached=profile.caches)
    call = Call("f1", (Tensor("float32", (21.0,)),))
    history = Process((Process((call,), "fork"), call))
    case = Case(target.name, (Module(MAIN, (function,)),), history)
    outcome = runner.run(case)
    problems = [f"{v.kind}: expected {v.expected}, got {v.actual}" for v in outcome.verdicts]
    wanted = [Returned, Defined, *([Stored, Loaded] if profile.caches else [])]
    seen = {type(event) for event in outcome.evidence}
    return problems + [
        f"the probe saw nothing {k.__name__.lower()}" for k in wanted if k not in seen
    ]
