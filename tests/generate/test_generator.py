import os
import subprocess
import sys
from collections import Counter

import pytest

from homonym.case.edit import find, prune
from homonym.case.files import digest
from homonym.case.model import Node, Process, Ref, Tuple
from homonym.errors import BadInput
from homonym.programs.graph.meaning.describe import features
from homonym.programs.graph.validate import validate
from homonym.programs.stream import Stream, drafts
from homonym.targets.registry import TARGETS
from support import drawing


@pytest.fixture(scope="module")
def sample():
    stream = Stream(drawing("numba"), seed=7)
    return [stream.case(index) for index in range(400)]


@pytest.mark.parametrize("name", TARGETS)
def test_drafts_are_well_formed_and_few_are_discarded(name):
    stream, discarded = Stream(drawing(name), 7, drafts), 0
    for case in map(stream.case, range(60, 120)):
        validate(case)
        try:
            TARGETS[name].interpret(case)
        except BadInput:
            discarded += 1
    assert discarded < 0.15 * 60


def test_cases_are_live_and_nearly_all_distinct(sample):
    assert all(digest(prune(case)) == digest(case) for case in sample)
    assert len({digest(case) for case in sample}) >= 0.99 * len(sample)


def test_every_feature_is_in_some_cases_and_not_in_all(sample):
    profile, tally = TARGETS["numba"].profile, Counter()
    for case in sample:
        functions, processes = case.functions.values(), list(find(case, Process))[1:]
        traits = {
            "nested factories": any(len(function.factories) > 1 for function in functions),
            "large bodies": any(len(function.body) > 60 for function in functions),
            "captured tuples": any(find(case, Tuple)),
            "captured functions": any(find(case, Ref)),
            "libraries": len(case.program) > 1,
            "forks": any(process.start == "fork" for process in processes),
            "hash seeds": any(process.hash_seed for process in processes),
        }
        tally.update(features(case) | {name for name, has in traits.items() if has})
    options = [option for group in profile.options for option in group]
    extras = (*profile.extras, *profile.special_kinds, *profile.settings[0])
    for feature in (*options, *traits, *extras, "send", "cached"):
        assert 0 < tally[feature] < len(sample), feature


@pytest.mark.parametrize("name", ["numba", pytest.param("jax", marks=pytest.mark.slow), "mlir-gpu"])
def test_every_op_of_a_profile_is_generated(name):
    """The other tensor targets draw from the table that `jax` does."""
    missing = set(TARGETS[name].profile.ops) - {"special"}  # Only imported programs have that.
    stream = Stream(drawing(name), 7, drafts)
    for index in range(5000):
        missing -= {node.op for node in find(stream.case(index), Node)}
        if not missing:
            break
    assert not missing


def test_a_case_depends_only_on_seed_and_index():
    code = (
        "from homonym.case.files import digest; from homonym.programs.stream import Stream;"
        "from homonym.targets.registry import TARGETS;"
        "print(*(digest(Stream(TARGETS['numba'], 7).case(i)) for i in range(39, 29, -1)))"
    )
    env = os.environ | {"PYTHONHASHSEED": "123"}
    digests = subprocess.check_output([sys.executable, "-c", code], env=env, text=True).split()
    assert digests[::-1] == [digest(Stream(TARGETS["numba"], 7).case(i)) for i in range(30, 40)]
