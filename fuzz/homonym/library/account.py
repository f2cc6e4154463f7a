"""Saying what a library's campaign really checked, and what it could not."""

from pathlib import Path

from homonym.campaign.summary import Summary, summarized
from homonym.library.history import listed
from homonym.library.schedule import Lookalikes
from homonym.library.state import State


def account(folder: Path, state: State, pairs: list[Lookalikes] | None) -> Summary:
    summary, names, usable = summarized(folder, state, state.records), state.cases, state.usable
    unsurveyed = [case for case in names if case not in usable and case not in state.unusable]
    idle = [case for case, seen in usable.items() if not seen.compiles]
    checked = [case for case in usable if case in state.compared and case not in idle]
    cached = [case for case in checked if usable[case].entries]
    unusable = [(case, state.unusable[case]) for case in names if case in state.unusable]
    summary.extra["library"] = {
        "checked": checked,
        **{
            sort: {case: how.why for case, how in unusable if how.sort == sort}
            for sort in ("broken", "nondeterministic")
        },
    }
    remarks = summary.remarks
    remarks.append(
        f"{len(checked)} of the library's {len(names)} cases were compared with their answer "
        f"alone, in {state.totals.cases} histories; {len(cached)} of them use the disk cache."
    )
    remarks += [
        f"Case {case!r} is {how.sort}, and is left out: {how.why}" for case, how in unusable
    ]
    if idle:
        remarks.append(f"These compile nothing in their own process: {listed(idle)}")
    if waiting := [case for case in usable if case not in state.compared and case not in idle]:
        remarks.append(f"These have not yet been in any history: {listed(waiting)}")
    if any(seen.no_forks_at_all for seen in usable.values()):
        remarks.append("No history forks: loading the library starts OpenMP, which forbids it.")
    if pairs and not summary.findings:
        remarks.append(
            f"Pairs of cases that give two bodies one symbol or one cache key: {len(pairs)}, such "
            f"as {pairs[0].first!r} and {pairs[0].second!r}. None has failed, but a case that "
            "calls the functions of both from one compiled function might."
        )
    if unsurveyed:
        summary.unchecked.append(f"these cases have not yet run alone: {listed(unsurveyed)}")
    elif not usable:
        summary.unchecked.append("no case has a right answer")
    elif len(idle) == len(usable):
        summary.unchecked.append("no case compiled anything in its own process")
    elif not any(seen.entries for seen in usable.values()):
        summary.unchecked.append(
            "no case wrote to the disk cache, so no process met another's code"
        )
    elif not cached:
        summary.unchecked.append("no history has yet run a case that uses the disk cache")
    return summary
