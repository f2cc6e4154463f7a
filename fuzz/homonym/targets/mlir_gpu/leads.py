"""Which pass of MLIR's pipeline is at fault. None of them can be left out, so none is searched."""

from dataclasses import replace

from homonym.targets.mlir_gpu.pipeline import OUTLINE
from homonym.targets.switches import Leads, TracedRun
from homonym_oracles.evidence import Noted
from homonym_oracles.symbols import misbindings


def leads(run: TracedRun) -> Leads:
    ended, cut_short = run.shown_passes()
    suspects = cut_short
    if any(isinstance(e, Noted) and e.trait == "invalid-input" for e in run.evidence):
        suspects = ended  # The pass before wrote what this one could not read.
    # The module is audited as it is compiled, in step 0, between the outliner's input and output.
    if not suspects and any(verdict.step == 0 for verdict in misbindings(run.evidence)):
        suspects = [switch for switch in ended if switch.name == OUTLINE][:1]
    return Leads(evident=replace(suspects[-1], off="") if suspects else None, is_proof=True)
