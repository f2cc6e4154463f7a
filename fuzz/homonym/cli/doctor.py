"""`homonym doctor`: proves each target on a tiny case, rather than trusting its version."""

import json
from typing import Any

from homonym.cli.shared import Interruption
from homonym.errors import CannotCheck, HarnessError
from homonym.run.runner import Runner
from homonym.run.selftest import selftest
from homonym.run.toolchain import Limits, Toolchain
from homonym.targets.interface import Target
from homonym.targets.registry import TARGETS
from homonym.text import one_line
from homonym.triage.words import depth_words


def doctor(names: list[str], toolchain: Toolchain, as_json: bool) -> int:
    with Interruption(abort=True), Runner(toolchain, Limits(seconds=60)) as runner:
        targets = {name: _inspect(runner, TARGETS[name]) for name in names or TARGETS}
    if as_json:
        print(json.dumps({"python": toolchain.python, "targets": targets}, indent=2))
    else:
        print(f"interpreter: {toolchain.python}")
        for name, found in targets.items():
            state = (
                f"{found['version']}{depth_words(found['depth'])}"
                if found["version"]
                else "missing"
            )
            print(f"{name}: {state}, ready" if found["ready"] else f"{name}: {state}")
            for remark in found["notes"]:
                print(f"  {one_line(remark, 600)}")
    return 0 if any(found["ready"] for found in targets.values()) else 3


def _inspect(runner: Runner, target: Target) -> dict[str, Any]:
    try:
        found = runner.describe(target)
    except CannotCheck as error:
        return {"ready": False, "version": None, "depth": None, "notes": [str(error)]}
    try:
        problems = selftest(runner, target)
    except HarnessError as error:
        problems = [f"the probe does not work with this version: {str(error)[-400:]}"]
    notes = [*problems, *filter(None, [found.deeper])]
    if (python := runner.toolchain.of(target.name).python) != runner.toolchain.python:
        notes.append(f"its own interpreter: {python}")
    if target.profile.sends and not found.can_send:
        notes.append("cases that send functions are skipped; enable them: pip install multiprocess")
    return {"ready": not problems, "version": found.version, "depth": found.depth, "notes": notes}
