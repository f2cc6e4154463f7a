"""`homonym replay`."""

import time
from collections import Counter
from pathlib import Path

from homonym.campaign.jobs import LocalPool, cores, replies
from homonym.campaign.shards import Shard
from homonym.campaign.store import Totals
from homonym.campaign.summary import Listed, Summary
from homonym.case.model import Workload
from homonym.cli.shared import Interruption, note
from homonym.corpus import folders
from homonym.corpus.folders import Saved
from homonym.corpus.replay import Replayed
from homonym.corpus.replay import replay as replay_one
from homonym.errors import BadInput, Fatal, HomonymError
from homonym.run.toolchain import Limits, Toolchain
from homonym.triage.finding import Finding

_ORDER = ("regressed", "failed", "still-failing", "fixed", "passed", "skipped")


def replay(
    paths: list[Path],
    targets: list[str],
    toolchain: Toolchain,
    limits: Limits,
    jobs: int | None,
    shard: str | None,
    place: Workload | None = None,
) -> Summary:
    part = Shard() if shard is None else Shard.parse(shard)
    found = [s for path in paths or [folders.SHIPPED] for s in folders.under(path, targets, place)]
    # By target, so that a job's warm servers are in use for a stretch and not evicted.
    cases = sorted((s for n, s in enumerate(found) if part.has(n)), key=lambda s: s.case.target)
    summary, results = Summary(), dict[int, Replayed]()
    with Interruption() as interruption, LocalPool(jobs or cores(), toolchain, limits) as pool:
        for reply in replies(pool, replay_one, cases, interruption.happened):
            summary.cpu_seconds += reply.cpu_seconds
            saved, value = cases[reply.tag], reply.value
            if isinstance(value, BadInput | Fatal):
                raise value
            if isinstance(value, HomonymError):
                summary.errors.append(f"{saved.file}: {value}")
                value = Replayed("skipped", "a harness error")
            results[reply.tag] = value
            if len(cases) > 1:
                note(f"{len(results)}/{len(cases)} {value.result}: {saved.name}")
        summary.interrupted = interruption.happened()
    summary.cpu_seconds += time.process_time()
    done = [(cases[n], results[n]) for n in sorted(results)]
    for saved, replayed in done:
        _add(summary, saved, replayed, named=saved.case.target in targets)
    if all(replayed.result == "skipped" for _, replayed in done) and not summary.unchecked:
        summary.unchecked.append("no case could run")
    summary.remarks = _remarks([(saved, replayed) for saved, replayed in done if saved.shelf])
    summary.extra["replayed"] = [
        {"path": str(s.place), "target": s.case.target, "result": r.result, "reason": r.reason}
        for s, r in done
    ]
    summary.extra["skipped"] = sum(replayed.result == "skipped" for _, replayed in done)
    return summary


def _add(summary: Summary, saved: Saved, replayed: Replayed, named: bool) -> None:
    if replayed.description:
        totals = summary.targets.setdefault(saved.case.target, Totals(replayed.description))
        if replayed.examination:
            totals.add(replayed.examination)
    # A corpus is for any toolchain, so it may skip. What was asked for by name may not.
    if replayed.result == "skipped" and (not saved.shelf or (named and not replayed.description)):
        summary.unchecked.append(f"{saved.file}: {replayed.reason}")
    for result in replayed.new:
        if isinstance(result, Finding):
            summary.findings.append(Listed(result, saved.place))
        else:
            summary.unconfirmed += 1
            note(f"{saved.file}: its script exits {result.statuses}: {result.output}")
    summary.findings += [Listed(f, saved.place, expected=True) for f in replayed.expected]


def _remarks(done: list[tuple[Saved, Replayed]]) -> list[str]:
    lines = []
    for result in _ORDER:
        these = [(saved, replayed) for saved, replayed in done if replayed.result == result]
        label = result.replace("-", " ")
        if result == "skipped":
            reasons = Counter(replayed.reason for _, replayed in these if not replayed.description)
            lines += [f"{label:14} {count} cases: {why}" for why, count in reasons.items()]
            lines += [f"{label:14} {s.name}: {r.reason}" for s, r in these if r.description]
        elif result != "passed":
            lines += [f"{label:14} {s.name}: {r.reason}".removesuffix(": ") for s, r in these]
    counts = Counter[str](replayed.result for _, replayed in done)
    totals = ", ".join(f"{counts[r]} {r.replace('-', ' ')}" for r in _ORDER if r != "failed")
    return [*lines, f"The corpus: {totals}."] if done else []
