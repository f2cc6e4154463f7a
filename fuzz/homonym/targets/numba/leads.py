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
_ELSEWHERE = " everywhere"  # Also in the functions that Numba itself is written in.


def leads(run: TracedRun) -> Leads:
    ended, cut_short = run.shown_passes()
    own: list[Switch] = []
    elsewhere: list[Switch] = []
    for switch in each_once([*ended, *cut_short]):
        name = switch.name.removesuffix(_ELSEWHERE)
        if name not in _ESSENTIAL:
            (own if name == switch.name else elsewhere).append(replace(switch, name=name))
    # A limit turns off its pass and all later ones, so the latest that cures is the guilty one.
    llvm = [
        Switch(f"LLVM {name}", f"-opt-bisect-limit={int(number) - 1}")
        for number, name in dict(_LLVM_PASS.findall(run.log)).items()
    ]
    stopped = [replace(s, off="") for s in cut_short if not s.name.endswith(_ELSEWHERE)]
    layers = own, [Switch(setting, setting) for setting in _SETTINGS], elsewhere, llvm
    return Leads(layers, stopped[-1] if stopped else None)
