"""Generated twins against cache keys that are each blind to one kind of difference."""

import pytest

from homonym.programs.stream import Stream
from support import drawing, needs, runner_with

pytestmark = needs("jax")


def difference(case):
    *_, one, other = case.functions.values()
    if one.options != other.options:
        return "options" if "unoptimized" in {*one.options} ^ {*other.options} else "donation"
    ((a, b),) = (pair for pair in zip(one.body, other.body, strict=True) if pair[0] != pair[1])
    if a.op != b.op:
        return "ops"
    return "constants" if a.value else "dtypes" if a.dtype != b.dtype else "attributes"


@pytest.fixture(scope="module")
def twins():
    stream = Stream(drawing("jax", "twins"), seed=1)
    return [stream.case(index) for index in range(80)]


@pytest.mark.parametrize("kind", ["ops", "attributes", "constants", "dtypes", "options"])
def test_a_blind_key_gives_a_stale_hit(runner, twins, kind):
    with runner_with(f"jax/key_without_{kind}", seconds=120) as planted:
        alike = (case for case in twins if difference(case) == kind)
        stale = (c for c in alike if "stale-hit" in [v.kind for v in planted.run(c).verdicts])
        assert runner.run(next(stale)).verdicts == []
