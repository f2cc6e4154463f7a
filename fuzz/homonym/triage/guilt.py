"""Finding the pass that a failure arises in, and the flags that it needs."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from homonym.case.model import Call, Step, Tensor
from homonym.run.runner import Outcome, Runner
from homonym.targets.registry import target_named
from homonym.targets.switches import NO_JIT, Guilt, Leads, Switch, TracedRun
from homonym.triage.backtrace import backtrace
from homonym.triage.identity import patch_of
from homonym.triage.search import Effect, smallest_cure
from homonym.triage.signature import Signature
from homonym.triage.suspect import Suspect, effect, impatient, rerun, same
from homonym_corpus.catalogue import catalogue
from homonym_oracles.evidence import Output, Returned
from homonym_oracles.results import wrong_results
from homonym_oracles.verdict import Verdict

_MOST_PATTERNS = 4
_MOST_CHARACTERS = 1 << 16  # Of the IR that a finding keeps.

_Experiment = Callable[[tuple[str, ...]], Effect]


def guilt_of(runner: Runner, suspect: Suspect) -> Guilt:
    """The catalogue only says which pass to try first, or that there is none to look for."""
    case, entry = suspect.case, catalogue().get(suspect.cause or "")
    in_no_pass = suspect.verdict.oracle == "cache" or suspect.verdict.aspect == "serial"
    in_no_pass |= entry is not None and entry.in_no_pass
    in_no_pass |= case.workload is not None and patch_of(case.target, suspect.cause) not in (
        None,
        NO_JIT,
    )
    if in_no_pass and suspect.verdict.oracle != "outcome":
        return Guilt()
    limits = impatient(runner.limits) if suspect.verdict.kind == "hang" else None
    outcome = rerun(runner, case, suspect.verdict, suspect.rate, traced=True, limits=limits)
    verdict = same(suspect.verdict, outcome)
    if verdict is None:
        return Guilt()
    run, trace = _traced(runner, outcome, verdict), backtrace(verdict, outcome)
    leads = target_named(case.target).leads(run)
    # Any pass that is left out may shift a counter or a key, and so part two names by chance.
    if in_no_pass or (suspect.cause and Signature.of(verdict, outcome).is_of_mistaken_code):
        return Guilt(trace=trace)
    experiment = functools.cache(lambda off: effect(runner, suspect, case, off))
    cure = [] if suspect.is_slow else _cure(leads, experiment, entry.guilty if entry else ())
    off = _off(cure)
    if off and not entry and effect(runner, suspect, case, off) != "passes":  # It was luck.
        cure, off = [], ()
    guilty = cure or ([leads.evident] if leads.evident else [])
    before, after = (guilty[0].before, guilty[0].after) if guilty else ("", "")
    if max(len(before), len(after)) > _MOST_CHARACTERS:
        before = after = ""
    offered = run.offered("flags")
    flags = offered if suspect.is_slow else _needed(offered, experiment)
    names = tuple(dict.fromkeys(switch.name for switch in guilty))
    stopped_in = leads.evident.name if leads.evident else ""
    is_direct = stopped_in in (*names, *leads.parts) or verdict.oracle != "outcome"
    return Guilt(names, off, before, after, trace, tuple(flags), bool(cure) and not is_direct)


def _off(switches: Sequence[Switch]) -> tuple[str, ...]:
    return tuple(switch.off for switch in switches)


def _cure(leads: Leads, experiment: _Experiment, likely: Sequence[str]) -> list[Switch]:
    layers = leads.layers
    if leads.is_proof:
        layers = [[leads.evident]] if leads.evident and leads.evident.off else []
    first = [[switch] for layer in layers for switch in layer if switch.name in likely]
    cures = (smallest_cure(layer, lambda s: experiment(_off(s))) for layer in (*first, *layers))
    cure = next(filter(None, cures), [])
    if len(cure) == 1 and (parts := leads.parts.get(cure[0].name)):
        named = [replace(cure[0], name=part.name, off=part.off) for part in parts]
        return _patterns(named, experiment, likely) or cure
    return cure


def _patterns(parts: list[Switch], experiment: _Experiment, likely: Sequence[str]) -> list[Switch]:
    """Patterns have no order that would tell the guilty from those that prepare its input.

    So these are all that the failure needs. They run by another route than their pass does, and
    the failure has to be there by that route too.
    """
    found = [p for p in parts if p.name in likely and experiment((p.off,)) == "passes"]
    while not likely or not found:
        rest = [part for part in parts if part not in found]
        more = smallest_cure(rest, lambda group: experiment(_off(group)))
        found += more
        if not more or len(found) >= _MOST_PATTERNS:
            break
    spare = next(part for part in parts if part not in found)
    return sorted(found, key=parts.index) if experiment((spare.off,)) == "fails" else []


def _needed(flags: list[str], experiment: _Experiment) -> list[str]:
    def is_spare(dropped: list[str]) -> bool:
        return experiment(tuple(f"--{flag.partition('=')[0]}" for flag in dropped)) == "fails"

    if not flags or is_spare(flags):
        return []
    spare: list[str] = []
    for flag in flags:
        if is_spare([*spare, flag]):
            spare.append(flag)
    return [flag for flag in flags if flag not in spare]


def _traced(runner: Runner, outcome: Outcome, verdict: Verdict) -> TracedRun:
    case, step = outcome.case, outcome.case.steps[verdict.step]
    legal = outcome.program.expectations

    def is_wrong(arrays: Sequence[NDArray[Any]]) -> bool:
        outputs = tuple(Output(a.dtype.name, a.shape, a.tobytes()) for a in arrays)
        returned = Returned(outputs, process=verdict.process, step=verdict.step)
        return any(wrong_results([returned], legal))

    arguments = list(map(_array, step.args)) if isinstance(step, Call) else []
    compiles = [
        n for n, s in enumerate(case.steps[: verdict.step + 1]) if _entry(s) == _entry(step)
    ]
    return TracedRun(
        verdict, outcome.evidence, outcome.log, runner.dumps, compiles, arguments, is_wrong
    )


def _entry(step: Step) -> object:
    """Calls with the same entry run one executable."""
    if isinstance(step, Call):
        return step.callee, [(arg.dtype, arg.shape) for arg in step.args]
    return step


def _array(tensor: Tensor) -> NDArray[Any]:
    import ml_dtypes  # Beside some releases of NumPy, this takes a second.

    dtype = ml_dtypes.bfloat16 if tensor.dtype == "bfloat16" else tensor.dtype
    return np.resize(np.array(tensor.data, dtype), tensor.shape)
