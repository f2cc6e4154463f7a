"""What can be turned off in Enzyme-JAX: its passes, the optimizer's patterns, and XLA's passes."""

from dataclasses import replace

from homonym.targets.jax import leads as xla
from homonym.targets.switches import Leads, Switch, TracedRun, each_once

_RENAMING = "run_pass_pipeline"  # It renames for a caller, with an empty pipeline.


def leads(run: TracedRun) -> Leads:
    ended, cut_short = ([_first_pass(s) for s in switches] for switches in run.shown_passes())
    parts = {"enzyme-hlo-opt": [Switch(name, name) for name in run.offered("patterns")]}
    own = each_once([*ended, *cut_short])
    if cut_short:
        return Leads([own], cut_short[-1], parts=parts)
    behind = xla.leads(run)
    # What is wrong as XLA gets it has been made so by Enzyme-JAX.
    if behind.evident and not behind.evident.before:
        return Leads([own], parts=parts)
    return replace(behind, layers=[*behind.layers, own], parts=parts)


def _first_pass(pipeline: Switch) -> Switch:
    name = pipeline.name.partition(",")[0] or _RENAMING
    return replace(pipeline, name=name, off=name)
