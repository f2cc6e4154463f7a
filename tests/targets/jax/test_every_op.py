"""The reference against XLA, on the corpus's passing cases, which between them have every op."""

import pytest

from homonym.campaign.store import Totals
from homonym.corpus import folders
from homonym.run.probing import Probing
from homonym.targets.registry import TARGETS
from homonym.triage.examine import examine
from support import needs

pytestmark = needs("jax")


@pytest.mark.parametrize("name", ["jax", pytest.param("jax-cudnn", marks=pytest.mark.slow)])
def test_every_op_gives_a_legal_result_and_passes_are_counted(runner, name):
    totals = Totals(runner.describe(TARGETS[name]))
    for file in sorted((folders.SHIPPED / "passing").glob(f"{name}-*.json")):
        if (case := folders.loaded(file)).target != name:
            continue
        examination = examine(runner, case, probing=Probing(measures=True))
        assert (examination.suspects, examination.refusal) == ([], None), file.name
        totals.add(examination)
    assert totals.counts["calls_bit_exact"] > totals.cases > 10
    if totals.description.depth != "lowered":
        reach = totals.reach
        assert "algsimp" in reach.names(reached=True)
        assert 15 < reach.share().reached < reach.share().total
