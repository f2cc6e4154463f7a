"""The reference against the rendered source, run by CPython and NumPy with no compiler."""

import contextlib
import dataclasses
import sys
import types

import ml_dtypes
import numpy as np
import pytest
from msgspec.structs import replace

from homonym.case.edit import find
from homonym.case.model import Factory, Tensor
from homonym.case.reference import leaves
from homonym.case.validate import validate
from homonym.generate.cases import Stream
from homonym.targets.registry import TARGETS
from support import case_of, closure, use

NUMBA = TARGETS["numba"]


def njit(function=None, **options):
    if function is None:
        return njit
    # Enough of a dispatcher for `by_symbol`, which then gives back the function itself.
    fndesc = types.SimpleNamespace(llvm_cfunc_wrapper_name=function)
    function.overloads = {}
    compiled = types.SimpleNamespace(fndesc=fndesc, signature=None)
    function.compile = lambda arguments: function.overloads.update({arguments: compiled})
    return function


def run_plainly(case, monkeypatch):
    """Each call's result by step number, and the script's globals."""
    results, steps, mailbox = {}, [], []

    @contextlib.contextmanager
    def step(number):
        steps.append(number)
        yield

    fake_types = types.SimpleNamespace(ExternalFunction=lambda function, signature: function)
    vars(fake_types).update({name: name for name in NUMBA.profile.dtypes})
    worker = types.SimpleNamespace(
        step=step,
        report=lambda result: results.update({steps[-1]: result}),
        fork=lambda process: process(),
        fresh=lambda process: process(),
        fork_and_send=lambda process, *functions: process(*functions),
        send=lambda *functions: mailbox.append(functions),
        receive=mailbox.pop,
    )
    monkeypatch.setitem(sys.modules, "numba", types.SimpleNamespace(njit=njit, types=fake_types))
    monkeypatch.setitem(sys.modules, "homonym.run.worker.steps", worker)
    script = NUMBA.render(case, NUMBA.interpret(case), "full")
    for file, text in {**script.files, "script.py": script.main}.items():
        module = types.ModuleType(file.removesuffix(".py"))
        monkeypatch.setitem(sys.modules, module.__name__, module)
        exec(text, vars(module))
    with np.errstate(all="ignore"):
        module.main()
    return results, vars(module)


@pytest.mark.parametrize(("family", "count"), [("closures", 250), ("tensors", 40)])
def test_the_reference_agrees_with_plain_python(family, count, monkeypatch):
    monkeypatch.setattr(NUMBA, "profile", dataclasses.replace(NUMBA.profile, families={family: 1}))
    stream, checked, pinned = Stream(NUMBA, 1), 0, 0
    for index in range(count):
        case = stream.case(index)
        if any(max(t.shape, default=0) > 300 for t in find(case, Tensor)):
            continue  # Loops in plain Python are too slow.
        expected = NUMBA.interpret(case).results
        results, _ = run_plainly(case, monkeypatch)
        assert results.keys() == expected.keys()
        for step, result in results.items():
            for got, legal in zip(leaves(result), leaves(expected[step]), strict=True):
                got = np.asarray(got)
                if legal.dtype == "bfloat16":
                    got = got.view(ml_dtypes.bfloat16)
                assert (got.dtype.name, got.shape) == (legal.dtype, legal.shape), (index, step)
                inside = (legal.lo[0] <= got) & (got <= legal.hi[0]) | np.isinf(legal.hi[0])
                assert inside.all(), (index, step)
                if legal.signed_zeros and legal.is_float:
                    assert (np.signbit(got) == np.signbit(legal.lo[0])).all(), (index, step)
                checked, pinned = checked + 1, pinned + legal.pinned
    assert pinned > checked / 3 > 50


@pytest.mark.parametrize(
    "name",
    [
        '");raise SystemExit#',
        "'''",
        "def",
        "np",
        "njit",
        "main",
        "range",
        "x",
        "k",
        "ﬁ",
        "...",
        "step",
    ],
)
def test_a_name_stays_a_name(name, monkeypatch):
    factory = name if name.isascii() and name.isidentifier() else "make"
    function = replace(closure(name=name), factories=(Factory(factory, ("k",)),))
    case = case_of([function], *use("a", 3, 2))
    validate(case)
    results, namespace = run_plainly(case, monkeypatch)
    assert results == {2: 6}
    (make,) = [v for k, v in namespace.items() if k in ("make", f"make_{factory}")]
    assert make(3).__name__ == name
