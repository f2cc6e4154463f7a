"""Small cases built by hand, and ways to run things as a user would."""

import copy
import dataclasses
import importlib.util
import math
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from command import homonym as homonym
from homonym.case.model import (
    Call,
    Case,
    Factory,
    Function,
    Make,
    Module,
    Node,
    Process,
    Ref,
    Tensor,
)
from homonym.corpus.folders import SHIPPED
from homonym.programs.files import load
from homonym.run.requirements import chosen
from homonym.run.runner import Runner
from homonym.run.toolchain import Limits, Toolchain
from homonym.targets.registry import TARGETS

PLANTS = Path(__file__).parent.parent / "ci" / "plants"


def drawing(name, *families):
    """The target, with only these families of programs. By default, all those of graphs."""
    target = copy.copy(TARGETS[name])
    weights = target.profile.families
    graphs = {family: weight for family, weight in weights.items() if family != "trees"}
    kept = dict.fromkeys(families, 1) or graphs
    target.profile = dataclasses.replace(target.profile, families=kept)
    return target


def saved_graphs(target):
    """Those of the corpus."""
    cases = map(load, sorted(SHIPPED.glob("*/*.json")))
    return [case for case in cases if case.target == target and case.functions]


def number(value):
    dtype = {bool: "bool", int: "int64", float: "float64"}[type(value)]
    return Tensor(dtype, (value,))


def closure(op="mul", **fields):
    """make(k) gives f(x) = x op k."""
    body = (Node("t", op, ("x", "k")),)
    fields = {"name": "f", "factories": (Factory("make", ("k",)),), **fields}
    return Function("f1", params=("x",), body=body, results=("t",), **fields)


def pair(op="call", **fields):
    """both(p, q) gives g(x) = (p(x), q(x))."""
    body = (Node("t1", op, ("x",), ("p",)), Node("t2", op, ("x",), ("q",)))
    return Function("f2", "g", ("x",), body, ("t1", "t2"), (Factory("both", ("p", "q")),), **fields)


def use(id_, k, x=1):
    return Make(id_, "f1", (number(k),)), Call(id_, (number(x),))


def use_pair(first, second, x=1):
    return Make("h", "f2", (Ref(first), Ref(second))), Call("h", (number(x),))


def fork(*steps):
    return Process(steps, "fork")


def case_of(functions, *steps, target="numba"):
    return Case(target, (Module("main", tuple(functions)),), Process(steps))


def latent_collision():
    """Two forks cache two closures under one symbol, and their parent loads both."""
    steps = (fork(*use("a", 3)), fork(*use("b", 7)), *use("c", 3), *use("d", 7))
    return case_of([closure(cached=True)], *steps)


def division():
    return case_of([closure("div")], *use("a", 4.0, 1.0))


def runner_with(plant=None, **limits):
    return Runner(Toolchain.select(preload=plant and PLANTS / f"{plant}.py"), Limits(**limits))


def newest():
    """A toolchain with the JAX that the Makefile names."""
    return chosen(None, [os.environ["NEWEST_JAX"]], None, None, ["jax-cudnn"])


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def a_few(causes, *always, step=6):
    """As parameters. The catalogue keeps growing, so `make test` runs only some of them."""
    return [
        pytest.param(cause, marks=() if n % step == 0 or cause in always else pytest.mark.slow)
        for n, cause in enumerate(sorted(causes))
    ]


def needs(package):
    return pytest.mark.skipif(not importlib.util.find_spec(package), reason=f"needs {package}")


def body(*lines):
    """Nodes from tuples of op, args and other fields. The nth has the id tn."""
    return tuple(
        Node(f"t{n}", op, tuple(args.split()), **(fields[0] if fields else {}))
        for n, (op, args, *fields) in enumerate(lines, 1)
    )


def define(id_, params, *lines, **fields):
    nodes = body(*lines)
    return Function(id_, fields.pop("name", "f"), tuple(params), nodes, (nodes[-1].id,), **fields)


def matrix(*shape, dtype="float32", data=(1.0, -2.0, 3.0, 2.0, -1.0, 1.0, -3.0)):
    return Tensor(dtype, data[: math.prod(shape)], shape)


def run_script(source, folder):
    """A reproducer's exit status, where Homonym and its other dependencies cannot be imported."""
    for name in ("homonym", "homonym_oracles", "hypothesis", "msgspec"):
        (folder / f"{name}.py").write_text("raise ImportError")
    (folder / "repro.py").write_text(source, encoding="utf-8")
    return subprocess.run([sys.executable, "repro.py"], cwd=folder, timeout=300).returncode
