import json

import pytest

from homonym.campaign.supply import GuidedSupply
from homonym.case.model import Call, Tensor
from homonym.cli.compare import Sides, compare
from homonym.run.toolchain import Limits
from support import PLANTS, case_of, closure, define, latent_collision, needs, use


@pytest.fixture
def on_two_jobs(tmp_path, monkeypatch, capsys):
    """Compares the stock toolchain with a preload, on the given cases."""

    def run(preload, *cases):
        queue, learnt = list(cases), []
        monkeypatch.setattr(GuidedSupply, "next", lambda _: (queue.pop(0), None))
        monkeypatch.setattr(GuidedSupply, "learn", lambda _, case, names: learnt.append(names))
        (tmp_path / "stock.py").touch()
        sides = Sides({"old": str(tmp_path / "stock.py"), "new": str(preload)}, None, [], None)
        target, out = [cases[0].target], tmp_path / "out"
        status = compare(sides, target, Limits(120), len(cases), 1, 2, out, as_json=True)
        assert len(learnt) == len(cases)
        assert all(learnt)
        return status, json.loads(capsys.readouterr().out)

    return run


def test_the_jobs_counts_add_up_to_one_change_for_each_cause(on_two_jobs):
    cases = [*[latent_collision()] * 3, case_of([closure()], *use("a", 3))]
    _, report = on_two_jobs(PLANTS / "numba/random_uids.py", *cases)
    (fixed,) = report["fixed"]
    counts = [fixed[key] for key in ("fails_on_old", "only_on_old", "fails_on_new")]
    assert (fixed["id"], counts, bool(fixed["path"])) == ("numba-uid-collision", [3, 3, 0], True)
    assert (report["cases"], report["calls_compared"], report["broke"]) == (4, 13, [])


@needs("jax")
def test_legal_differences_come_back_from_a_job(on_two_jobs, tmp_path):
    flags = "--xla_allow_excess_precision=false"
    (tmp_path / "strict.py").write_text(f"import os\nos.environ['XLA_FLAGS'] = {flags!r}")
    widened = define("f1", "x", ("mul", "x x"), ("convert", "t1", {"dtype": "float32"}))
    case = case_of([widened], Call("f1", (Tensor("bfloat16", (1.0078125,)),)), target="jax")
    status, report = on_two_jobs(tmp_path / "strict.py", case)
    assert (status, report["bit_identical"]) == (0, False)
    assert [set(kept) for kept in report["differences"]] == [{"call", "path"}]
