"""A user's own code on JAX's persistent cache."""

import itertools

import pytest
from msgspec.structs import replace

from command import answer, homonym
from homonym.case.model import Halt, Lose, Workload
from homonym.errors import BadInput
from homonym.programs.kinds import program_of
from homonym.programs.user.entries import second_keys
from homonym.programs.user.generate import histories
from homonym.programs.user.usage import Usage
from homonym.targets.registry import HOSTS, host_among
from homonym.triage.confirm import confirm
from homonym.triage.examine import examine
from homonym_oracles.evidence import Missed, Stored, Subject
from hosted import fork, fresh, history, library, script, suite, written
from support import runner_with

SCALE = """
    import jax

    def scale(k):
        return jax.jit(lambda x: x * k)
"""


def on_jax(workload, *processes):
    return replace(history(workload, *processes), target="jax")


@pytest.fixture(scope="module")
def blind():
    with runner_with("jax/key_without_constants", seconds=120) as runner:
        yield runner


def test_a_healthy_suite_is_clean_with_its_own_settings_and_a_private_cache(tmp_path):
    source = """
        import os
        os.environ.setdefault("JAX_NUM_CPU_DEVICES", "2")
        import jax, jax.numpy as jnp

        jax.config.update("jax_compilation_cache_dir", os.path.abspath("real"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 60)
        X = jnp.ones(2)  # This starts the back end, after which a fork would hang.

        def test_settings():
            assert X.dtype == "float32" and jax.device_count() == 2

        def test_one_module_on_each_device():
            for device in jax.devices():
                assert jax.jit(lambda x: x * 3)(jax.device_put(X, device))[0] == 3
    """
    written(tmp_path, source, "test_own.py")
    flags = "--tests", "test_own.py", "--cases", 1, "--jobs", 1, "--out", "out"
    env = {"JAX_COMPILATION_CACHE_DIR": str(tmp_path / "inherited")}
    status, found = answer("fuzz", "jax", *flags, cwd=tmp_path, env=env)
    assert (status, found["findings"]) == (0, [])
    assert len(found["tests"]["checked"]) == 2
    assert found["tests"]["histories"] == {"cold and then warm": 1}
    assert {path.name for path in tmp_path.iterdir()} == {"test_own.py", "out"}


def test_a_stale_entry_is_a_finding_though_every_assertion_holds(blind, tmp_path):
    source = f"""{SCALE}
    def test_three():
        assert scale(3)(0) == 0

    def test_seven():
        assert scale(7)(0) == 0
    """
    own = suite(written(tmp_path, source, "test_own.py"))
    three, seven = fresh("test_own.py::test_three"), fresh("test_own.py::test_seven")
    assert examine(blind, on_jax(own, three, Lose("data"), seven)).suspects == []
    (suspect,) = examine(blind, on_jax(own, three, seven)).suspects
    finding = confirm(blind, replace(suspect, is_measured=True), thorough=False)
    assert (finding.id, finding.kind) == ("jax-stale-entry", "stale-hit")
    assert "an entry for jit__lambda that another module wrote" in finding.output


def test_the_cache_is_blamed_even_where_a_case_is_wrong_alone(blind, tmp_path):
    source = SCALE + '\n    CASES = {"both": lambda: [scale(3)(1), scale(7)(1)]}'
    (suspect,) = examine(blind, on_jax(library(written(tmp_path, source)), fresh("both"))).suspects
    assert suspect.cause == "jax-stale-entry"


def test_a_key_that_changes_between_processes_is_a_missed_hit(tmp_path):
    own = script(written(tmp_path, SCALE + "\n    scale(3)(1)"))
    with runner_with("jax/key_with_pid", seconds=120) as runner:
        (suspect,) = examine(runner, on_jax(own, fresh("script"), fresh("script"))).suspects
        finding = confirm(runner, replace(suspect, is_measured=True), thorough=False)
    assert finding.kind == "missed-hit" and "two cache keys for one module" in finding.output


@pytest.mark.parametrize(
    ("key", "context", "repeatable", "count"),
    [("b", "", True, 1), ("a", "", True, 0), ("b", "a flag", True, 0), ("b", "", False, 0)],
)
def test_a_miss_counts_only_if_nothing_but_the_key_has_changed(key, context, repeatable, count):
    first = Subject("module", "", "f", "", (("key", "a"),))
    second = replace(first, parts=(("key", key),), context=context)
    evidence = [
        Missed(first, True, process=1, step=2),
        Stored(first, "a", process=1, step=2),
        Missed(second, repeatable, process=3, step=4),
    ]
    assert len(list(second_keys(evidence))) == count


def test_no_history_forks_or_halts_and_one_that_does_is_refused():
    own = Workload("tests", ("/somewhere",))
    usage = {name: Usage({name: name}, functions={"f": {name}}) for name in "abc"}
    planned = list(itertools.islice(histories("tests", usage, 1, HOSTS["jax"]), 100))
    for _, process in planned:
        program = program_of(on_jax(own, *process.steps))
        program.validate()
        program.interpret()
    assert {sort for sort, _ in planned} >= {"shuffled", "split between workers", "mixed"}
    for step in (fresh(fork("a")), fresh("a", halts=(Halt("miss"),)), Lose("index")):
        with pytest.raises(BadInput, match="jax"):
            program_of(on_jax(own, step)).interpret()


def test_the_default_is_numba_which_points_code_on_jax_to_jax(tmp_path):
    written(tmp_path, SCALE + "\n    scale(3)(1)")
    run = homonym("fuzz", "--script", "own.py", "--cases", 1, "--jobs", 1, cwd=tmp_path)
    assert run.returncode == 3 and "`homonym fuzz jax" in run.stdout
    for names in (["enzyme"], ["numba", "jax"]):
        with pytest.raises(BadInput, match="one target, numba or jax"):
            host_among(names)
