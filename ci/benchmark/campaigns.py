"""A one-job campaign from an empty corpus, for a benchmark to drive."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from homonym.campaign import store
from homonym.campaign.campaign import Campaign
from homonym.campaign.jobs import LocalPool
from homonym.cli.fuzz import available


@contextlib.contextmanager
def campaign_on(pool: LocalPool, target: str, seed: int) -> Iterator[Campaign]:
    with tempfile.TemporaryDirectory() as folder, pool, store.opened(Path(folder)) as opened:
        targets, cpu_seconds = available(pool, [target], lambda: False)
        campaign = Campaign(opened, pool, targets, seed)
        campaign.state.cpu_seconds += cpu_seconds
        yield campaign
