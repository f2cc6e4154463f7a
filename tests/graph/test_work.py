import tracemalloc

import pytest

from homonym import BadInput, load, save
from homonym.case import limits
from homonym.case.edit import find
from homonym.case.model import Call, Node, Tensor
from homonym.programs.graph.meaning.calls import BASIC_CALLS
from homonym.programs.graph.meaning.reference import evaluate
from homonym.programs.graph.meaning.work import least_work
from homonym.programs.graph.ops import BASIC
from homonym.programs.stream import Stream
from homonym.targets.registry import TARGETS
from support import case_of, define, drawing

LARGE = Tensor("float32", (1.0,), (2048, 1024))
COLUMN, ROW = Tensor("float32", (1.0,), (2048, 1)), Tensor("float32", (1.0,), (1, 1024))
CHAIN = [("neg", f"t{n}") for n in range(1, 70)]
NEGATE = define("f1", "x", ("neg", "x"))
TOO_LARGE = {
    "arguments": case_of([NEGATE], *[Call("f1", (LARGE,))] * 70),
    "broadcast": case_of([define("f1", "xy", ("add", "x y"), *CHAIN)], Call("f1", (COLUMN, ROW))),
    "product": case_of([define("f1", "xy", ("matmul", "x y"), *CHAIN)], Call("f1", (COLUMN, ROW))),
    "loop": case_of(
        [NEGATE, define("f2", "x", ("loop", "x", {"callees": ("f1",), "ints": (70,)}))],
        Call("f2", (LARGE,)),
    ),
}


@pytest.mark.parametrize("name", TOO_LARGE)
def test_too_large_a_case_is_refused_before_any_tensor_is_made(name, tmp_path):
    save(TOO_LARGE[name], tmp_path / "case.json")
    tracemalloc.start()
    try:
        with pytest.raises(BadInput, match="computes more than 134217728 elements"):
            load(tmp_path / "case.json")
        assert tracemalloc.get_traced_memory()[1] < 8 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("target", TARGETS)
def test_shapes_never_count_more_than_the_reference_does(target, monkeypatch):
    stream, spent, check = Stream(drawing(target), 1), [], limits.check_work
    monkeypatch.setattr(limits, "check_work", lambda *now: spent.append(now) or check(*now))
    estimated = exact = 0
    for case in map(stream.case, range(200, 220)):
        estimate = least_work(case)
        least = spent[-1]
        evaluate(case)
        if all(node.op in BASIC | BASIC_CALLS and not node.attrs for node in find(case, Node)):
            estimated, exact = estimated + estimate, exact + spent[-1][1]
        assert least[0] <= spent[-1][0]
        assert least[1] <= spent[-1][1]
    assert estimated > exact / 4
