"""What XLA's dumps say of a failure: which passes changed the module, and which first broke it."""

import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from homonym.targets.jax_cudnn.probe.hlo import CannotEvaluate, parse_hlo
from homonym.targets.jax_cudnn.probe.interpreter import run_hlo
from homonym.targets.switches import Leads, Switch, TracedRun, each_once
from homonym_oracles.evidence import Counted

_DUMP = re.compile(r"(module_\d+)\.jit.*\.after_(.+)\.before_(.+)\.txt")
_NO_PASS = ("pipeline-start", "pipeline-end", "hlo-verifier")
_LOWERING = "lower_jaxpr_to_module"
_TO_CUDNN = "cudnn-fusion-compiler"


class _Dump(NamedTuple):
    after: str  # The pass that has just run.
    before: str  # The one that is next.
    text: str


def leads(run: TracedRun) -> Leads:
    dumps = _dumps(run.dumps, run.compiles)
    changes = [
        Switch(dump.after, dump.after, earlier.text, dump.text)
        for earlier, dump in itertools.pairwise(dumps)
        if _body(dump.text) != _body(earlier.text) and dump.after not in _NO_PASS
    ]
    if not dumps:
        return Leads()
    evident, last = None, dumps[-1]
    if run.verdict.oracle == "outcome" and last.before not in _NO_PASS:
        # XLA verifies a module that a pass has changed after it has dumped it.
        unverified = run.verdict.kind == "rejected" and changes and changes[-1].after is last.text
        if not unverified:
            changes.append(Switch(last.before, last.before, last.text))
        evident = changes[-1]
    if run.verdict.aspect == "value" and (proof := _first_wrong(run, dumps[0].text, changes)):
        return Leads([], proof, is_proof=True)
    # With many passes off, XLA fails alike for other reasons, so each is first tried alone.
    passes = each_once(changes)
    return Leads([*([switch] for switch in reversed(passes)), passes], evident)


def _dumps(folder: Path, steps: Sequence[int]) -> list[_Dump]:
    """Of the last module that one of the steps compiled. An abort can leave a file empty."""
    for number in reversed(steps):
        named = [(_DUMP.fullmatch(p.name), p) for p in sorted(folder.glob(f"{number}/*.txt"))]
        found = [(match, path) for match, path in named if match and path.stat().st_size]
        if found:
            module = found[-1][0][1]
            return [_Dump(m[2], m[3], path.read_text()) for m, path in found if m[1] == module]
    return []


def _body(text: str) -> str:
    """The first line has flags of the module, which any pass may set."""
    return text.partition("\n")[2]


def _first_wrong(run: TracedRun, source: str, changes: list[Switch]) -> Switch | None:
    """Only a pass between a dump that is right and one that is wrong is proved guilty."""
    texts = [source, *(change.after for change in changes)]
    wrong = [_is_wrong(run, text) for text in texts]
    if wrong[0] and False not in wrong:
        return Switch(_LOWERING, "", after=source)
    if wrong[-1] is False:
        counted = (e for e in run.evidence if isinstance(e, Counted) and e.count)
        by_graph = any(event.name == "cudnn_graphs_evaluated" for event in counted)
        return Switch(_TO_CUDNN, "", texts[-1], _graph(run)) if by_graph else None
    last_right = max((n for n, is_wrong in enumerate(wrong) if is_wrong is False), default=None)
    return changes[last_right] if last_right is not None and wrong[last_right + 1] else None


def _graph(run: TracedRun) -> str:
    """As XLA dumps it. A reduced case has only one."""
    graphs = [p for n in run.compiles for p in sorted(run.dumps.glob(f"{n}/*.cudnn_fusion_*.json"))]
    return graphs[-1].read_text() if graphs else ""


def _is_wrong(run: TracedRun, text: str) -> bool | None:
    try:
        (outputs,) = run_hlo(parse_hlo(text), [], [run.arguments])
    except CannotEvaluate:
        return None
    return run.is_wrong(outputs)
