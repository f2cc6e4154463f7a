"""What can be turned off in Numba: its passes, its settings, and LLVM's passes."""

import re
from dataclasses import replace

from homonym.targets.switches import Leads, Switch, TracedRun, each_once

_ESSENTIAL = (
    *("translate_bytecode", "fixup_args", "nopython_type_inference"),
    *("native_lowering", "native_parfor_lowering", "nopython_backend"),
)
_SETTINGS = (
    "enable_inline_arraycall=False",
    "NUMBA_EXTEND_VARIABLE_LIFETIMES=1",
    "NUMBA_LLVM_REFPRUNE_PASS=0",
)
_LLVM_PASS = re.compile(r"^BISECT: running pass \((\d+)\) (.*?) on ", re.MULTILINE)
_INTERNAL = " in Numba's own functions"  # As the probe labels a pass there.


def leads(run: TracedRun) -> Leads:
    ended, cut_short = run.shown_passes()
    named = (replace(s, name=s.name.removesuffix(_INTERNAL)) for s in [*ended, *cut_short])
    passes = [switch for switch in each_once(named) if switch.name not in _ESSENTIAL]
    # The program's own passes decide which of Numba's functions get compiled, and so come first.
    passes.sort(key=lambda switch: switch.off.endswith(_INTERNAL))
    # A limit turns off its pass and all later ones, so the latest that cures is the guilty one.
    llvm = [
        Switch(f"LLVM {name}", f"-opt-bisect-limit={int(number) - 1}")
        for number, name in dict(_LLVM_PASS.findall(run.log)).items()
    ]
    stopped = [replace(s, off="") for s in cut_short if not s.name.endswith(_INTERNAL)]
    layers = passes, [Switch(setting, setting) for setting in _SETTINGS], llvm
    return Leads(layers, stopped[-1] if stopped else None)
