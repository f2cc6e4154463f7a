"""Symbols with two bodies, and the lookalikes that must not be taken for them."""

import shutil

from homonym.audit import findings

# Too large for LLVM to inline, so that each caller holds a copy.
STEPS = "".join(f"            x = (x * {2 * i + 3} + k) ^ (x >> {i % 13 + 1})\n" for i in range(45))
MIXERS = f"""
    def mixer(k):
        @njit
        def mix(x):
{STEPS}            return x
        return mix

    three, seven = mixer(3), mixer(7)

    @njit(cache=True)
    def first(x):
        return three(x) & 1023

    @njit(cache=True)
    def second(x):
        return seven(x) & 1023
"""


def test_closures_of_sibling_processes(poisoned):
    [finding] = poisoned.audit().findings
    assert finding.problem is findings.TWO_BODIES
    assert finding.function == "lib.scaler.<locals>.scale"
    assert sorted(finding.files) == poisoned.files("*.nbc")
    poisoned.run("""
        a, b = lib.scaler(3), lib.scaler(7)
        assert lib.njit(lambda x: (a(x), b(x)))(1) != (3, 7)
    """)


def test_a_helper_that_only_its_callers_hold(project):
    project.write(MIXERS)
    project.run("lib.first(1)", "lib.second(1)")
    [finding] = project.audit().findings
    assert finding.function == "lib.mixer.<locals>.mix"
    assert sorted(finding.files) == project.files("*.nbc")


def test_bodies_that_differ_in_an_operator_a_type_or_an_exception(project):
    project.write("""
        def operator(adds):
            return njit(cache=True)(lambda x, y: x + y if adds else x - y)

        def constant(value):
            return njit(cache=True)(lambda: value)

        def refuser(message):
            @njit(cache=True)
            def refuse(x):
                if x:
                    raise ValueError(message)
            return refuse
    """)
    project.run(
        "lib.operator(True)(1, 2); lib.constant(0)(); lib.refuser('no')(0)",
        "lib.operator(False)(1, 2); lib.constant(0.0)(); lib.refuser('No')(0)",
    )
    factories = sorted(finding.function.split(".")[1] for finding in project.audit().findings)
    assert factories == ["constant", "operator", "refuser"]


def test_one_body_under_two_keys_is_no_collision(project):
    project.write("""
        def make():
            inner = njit(lambda x: x + 1)  # Its pickle, and so the key, is new in each process.

            @njit(cache=True)
            def outer(x):
                if x < 0:
                    raise ValueError("negative", x)
                return inner(x)
            return outer
    """)
    project.run("lib.make()(1)", "lib.make()(1)")
    outcome = project.audit()
    assert (outcome.entries, outcome.shared, outcome.findings) == (2, 1, [])
    assert outcome.undecided == []


def test_copies_that_callers_optimized_again_are_no_collision(project):
    project.write("""
        @njit(cache=True)
        def total(n):
            s = 0
            for i in range(n):
                for j in range(i):
                    s += (i * j) ^ (s >> 3) if j & 1 else i // (j + 1)
                for j in range(n - i):
                    s ^= j * i
            return s

        @njit(cache=True)
        def twice(n):
            return total(n) + total(n + 1)
    """)
    project.run("lib.twice(3)")
    outcome = project.audit()
    assert (outcome.shared, len(outcome.undecided), outcome.findings) == (1, 1, [])


def test_entries_from_before_an_edit_are_left_out(project):
    source = "@njit(cache=True)\ndef f(x):\n    return x * {}\n"
    for text in (source.format(3), "\n" + source.format(7)):
        project.write(text)
        project.run("lib.f(1)")
    outcome = project.audit()
    assert (outcome.entries, outcome.unused, outcome.findings) == (2, 1, [])

    (project.folder / "lib.py").unlink()  # Their stamps still say that they never meet.
    outcome = project.audit()
    assert (outcome.shared, outcome.findings) == (1, [])


def test_entries_that_no_process_loads_together(project):
    for name, k in (("a", 3), ("b", 7)):
        project.write(f"njit(cache=True)(lambda x: x * {k})(1)", name)
        project.run(f"import runpy; runpy.run_module('{name}', run_name='__main__')")
        project.cache = str(project.folder / f"cache-{name}")
        project.run(f"lib.scaler({k})(1)")
        project.cache = ""
    outcome = project.audit()
    assert (outcome.entries, outcome.shared, outcome.findings) == (4, 2, [])


def test_a_cache_from_another_machine_is_still_audited(project):
    project.cache = str(project.folder / "cache")
    project.run("lib.scaler(3)(1)", "lib.scaler(7)(1)")
    shutil.move(project.cache, project.folder / "received")
    (project.folder / "lib.py").unlink()
    assert [finding.problem for finding in project.audit().findings] == [findings.TWO_BODIES]
