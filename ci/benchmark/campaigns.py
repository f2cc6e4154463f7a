"""A one-lane campaign from an empty corpus, for a benchmark to drive."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from homonym.campaign import store
from homonym.campaign.campaign import Campaign
from homonym.campaign.lanes import Lanes
from homonym.cli.fuzz import available


@contextlib.contextmanager
def campaign_on(lanes: Lanes, target: str, seed: int) -> Iterator[Campaign]:
    with tempfile.TemporaryDirectory() as folder, lanes, store.opened(Path(folder)) as opened:
        targets, cpu_seconds = available(lanes, [target], lambda: False)
        campaign = Campaign(opened, lanes, targets, seed)
        campaign.state.cpu_seconds += cpu_seconds
        yield campaign
