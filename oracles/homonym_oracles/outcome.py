"""The outcome oracle: a valid program compiles and runs to its end."""

import signal
from collections.abc import Iterator

from homonym_oracles.evidence import Began, Ended, Evidence, Exceeded, Finished, Raised
from homonym_oracles.verdict import Aspect, Verdict


def failures(evidence: Evidence) -> Iterator[Verdict]:
    last_step: dict[int, int] = {}
    finished: set[int] = set()
    for event in evidence:
        process, step = event.process, event.step
        if isinstance(event, Began):
            last_step[process] = step
        elif isinstance(event, Finished):
            finished.add(process)
        elif isinstance(event, Raised) and not event.refusal:
            actual = f"{event.error}: {event.message}"
            yield Verdict("rejected", process, step, "the program compiles and runs", actual)
        elif isinstance(event, Exceeded) and event.limit != "memory":
            actual = f"it made no progress for {event.amount}"
            aspect: Aspect = "cpu" if event.limit == "cpu" else ""
            yield Verdict("hang", process, step, "the step ends", actual, aspect)
        elif isinstance(event, Exceeded):
            actual = f"it took more than {event.amount} of memory"
            yield Verdict("crash", process, step, "the step ends", actual, aspect="memory")
        elif isinstance(event, Ended) and (event.status or process not in finished):
            step = last_step.get(process, process)
            actual = ": ".join(filter(None, [_death(event.status), event.detail]))
            yield Verdict("crash", process, step, "the step ends", actual)


def _death(status: int) -> str:
    if status >= 0:
        return f"the process exited with status {status}"
    return f"the process died of signal {-status} ({signal.strsignal(-status)})"
