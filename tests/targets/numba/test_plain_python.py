"""The reference against the rendered source, run by CPython and NumPy with no compiler."""

import contextlib
import dataclasses
import sys
import types

import ml_dtypes
import numpy as np
import pytest
from msgspec.structs import replace

from homonym.case.edit import find, prune, rewrite
from homonym.case.model import UFUNCS, Factory, Process, Tensor
from homonym.programs.graph.meaning.describe import features
from homonym.programs.graph.meaning.reference import leaves
from homonym.programs.graph.validate import validate
from homonym.programs.stream import Stream
from homonym.targets.registry import TARGETS
from support import case_of, closure, drawing, saved_graphs, use

NUMBA = TARGETS["numba"]


def njit(function=None, **options):
    if not callable(function):
        return njit
    # Enough of a dispatcher for `by_symbol`, which then gives back the function itself.
    fndesc = types.SimpleNamespace(llvm_cfunc_wrapper_name=function)
    function.overloads, function.py_func = {}, function
    compiled = types.SimpleNamespace(fndesc=fndesc, signature=None)
    function.compile = lambda arguments: function.overloads.update({arguments: compiled})
    return function


def vectorize(function=None, **options):
    if not callable(function):
        return vectorize
    return lambda *args: np.array([function(*row) for row in np.broadcast(*args)]).reshape(
        np.broadcast(*args).shape
    )[()]


def guvectorize(signatures, layout, **options):
    def decorate(kernel):
        def returning(*args):
            out = [None]
            kernel(*args, out)
            return out[0]

        return vectorize(returning)

    return decorate


@dataclasses.dataclass
class Struct:
    value: object


def fake_numba():
    fake_types = types.SimpleNamespace(ExternalFunction=lambda function, signature: function)
    vars(fake_types).update({name: name for name in NUMBA.profile.dtypes}, StructRef=object)
    structref = types.SimpleNamespace(
        register=lambda cls: cls, StructRefProxy=Struct, define_proxy=lambda *args: None
    )
    numba = types.SimpleNamespace(njit=njit, vectorize=vectorize, guvectorize=guvectorize)
    vars(numba).update(types=fake_types, prange=range, config=types.SimpleNamespace())
    experimental = types.SimpleNamespace(structref=structref)
    return {"numba": numba, "numba.core": numba, "numba.experimental": experimental}


def run_plainly(case, monkeypatch, folder):
    """Each call's result by step number, and the script's globals. No process halts."""
    case = prune(rewrite(case, Process, lambda process: replace(process, halts=())))
    results, steps, mailbox = {}, [], []
    meaning = NUMBA.interpret(case)
    script = NUMBA.render(case, meaning, "full")
    monkeypatch.chdir(folder)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(folder))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for name, text in script.files.items():
        (folder / name).write_text(text, encoding="utf-8")

    @contextlib.contextmanager
    def step(number):
        steps.append(number)
        yield

    def fresh(function):
        """Imports the libraries again, as they now are."""
        texts = {n: (folder / n).read_text("utf-8") for n in script.files if n.endswith(".py")}
        for file, text in {**texts, "script.py": script.main}.items():
            module = types.ModuleType(file.removesuffix(".py"))
            monkeypatch.setitem(sys.modules, module.__name__, module)
            exec(text, vars(module))
        vars(module)[function]()
        return vars(module)

    worker = types.SimpleNamespace(
        step=step,
        report=lambda result: results.update({steps[-1]: result}),
        report_repeated=lambda call: results.update({steps[-1]: call()}),
        fork=lambda process: process(),
        fresh=lambda process: fresh(process.__name__),
        fork_and_send=lambda process, *functions: process(*functions),
        send=lambda *functions: mailbox.append(functions),
        receive=mailbox.pop,
        disturbed=lambda by: None,
    )
    for name, module in {**fake_numba(), "homonym.run.worker.steps": worker}.items():
        monkeypatch.setitem(sys.modules, name, module)
    with np.errstate(all="ignore"):
        return results, fresh("main"), meaning


def cases_of(family, count):
    if family == "saved":
        return [replace(case, patches=()) for case in saved_graphs("numba")]
    return map(Stream(drawing("numba", family), 1).case, range(count))


@pytest.mark.parametrize(("family", "count"), [("closures", 300), ("tensors", 40), ("saved", 0)])
def test_the_reference_agrees_with_plain_python(family, count, monkeypatch, tmp_path):
    checked, pinned, raised = 0, 0, 0
    for index, case in enumerate(cases_of(family, count)):
        if any(max(t.shape, default=0) > 300 for t in find(case, Tensor)):
            continue  # Loops in plain Python are too slow.
        if "quot" in features(case):
            continue  # Whether it raises depends on the error model, which Python lacks.
        results, _, meaning = run_plainly(case, monkeypatch, tmp_path)
        expected = meaning.results
        assert results.keys() == expected.keys()
        for step, result in results.items():
            if step in meaning.undefined:
                continue
            if thrown := meaning.thrown.get(step):
                assert type(result).__name__ == thrown.error, (index, step)
                assert thrown.args in (None, result.args), (index, step)
                raised += 1
                continue
            for got, legal in zip(leaves(result), leaves(expected[step]), strict=True):
                got = np.asarray(got)
                if legal.dtype == "bfloat16":
                    got = got.view(ml_dtypes.bfloat16)
                # A script takes a ufunc's scalar out of NumPy, as Numba does with any other.
                dtypes = legal.dtype, *[NUMBA.carrier(legal)] * bool(features(case) & {*UFUNCS})
                assert got.dtype.name in dtypes and got.shape == legal.shape, (index, step)
                inside = (legal.lo[0] <= got) & (got <= legal.hi[0]) | np.isinf(legal.hi[0])
                assert inside.all(), (index, step)
                if legal.signed_zeros and legal.is_float:
                    assert (np.signbit(got) == np.signbit(legal.lo[0])).all(), (index, step)
                checked, pinned = checked + 1, pinned + legal.pinned
    assert pinned > checked / 3 > 50
    assert raised or family == "tensors"
    assert raised > 10 or family != "closures"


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
        "attempt",
        "x_",
    ],
)
def test_a_name_stays_a_name(name, monkeypatch, tmp_path):
    factory = name if name.isascii() and name.isidentifier() else "make"
    function = replace(closure(name=name), factories=(Factory(factory, ("k",)),))
    case = case_of([function], *use("a", 3, 2))
    validate(case)
    results, namespace, _ = run_plainly(case, monkeypatch, tmp_path)
    assert results == {2: 6}
    (make,) = [v for k, v in namespace.items() if k in ("make", f"make_{factory}")]
    assert make(3).__name__ == name
