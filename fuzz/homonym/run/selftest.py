"""A tiny case that shows whether a target's probe sees what it should."""

from homonym.case.model import MAIN, Call, Case, Function, Module, Node, Process, Tensor
from homonym.run.runner import Runner
from homonym.targets.interface import Target
from homonym_oracles.evidence import Defined, Loaded, Returned, Stored

_DOUBLE = (Node("t", "add", ("x", "x")),)


def selftest(runner: Runner, target: Target) -> list[str]:
    """What is wrong."""
    profile = target.profile
    outcome = runner.run(_launch(target) if "kernel" in profile.kinds else _two_calls(target))
    problems = [f"{v.kind}: expected {v.expected}, got {v.actual}" for v in outcome.verdicts]
    wanted = [Returned, Defined, *([Stored, Loaded] if profile.caches else [])]
    seen = {type(event) for event in outcome.evidence}
    return problems + [
        f"the probe saw nothing {k.__name__.lower()}" for k in wanted if k not in seen
    ]


def _two_calls(target: Target) -> Case:
    """Two processes call one function, so a cache is both written and read."""
    function = Function("f1", "double", ("x",), _DOUBLE, ("t",), cached=target.profile.caches)
    call = Call("f1", (Tensor("float32", (21.0,)),))
    history = Process((Process((call,), "fork"), call))
    return Case(target.name, (Module(MAIN, (function,)),), history)


def _launch(target: Target) -> Case:
    kernel = Function("f1", "double", ("x",), _DOUBLE, ("t",), kind="kernel")
    host = Function("f2", "host", ("x",), (Node("t", "vmap", ("x",), ("f1",)),), ("t",))
    history = Process((Call("f2", (Tensor("float32", (21.0, 4.0), (2,)),)),))
    return Case(target.name, (Module(MAIN, (kernel, host)),), history)
