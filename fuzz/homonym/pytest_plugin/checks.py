"""What one of the plugin's tests does: run a case, and pass, skip or fail with its finding."""

import contextlib
import fcntl
import functools
from pathlib import Path
from typing import NoReturn

import msgspec
import pytest

from homonym.case.files import digest
from homonym.corpus.baseline import Excuses
from homonym.corpus.folders import Saved
from homonym.corpus.replay import replay
from homonym.errors import HomonymError
from homonym.programs.stream import Stream
from homonym.run.probing import Probing
from homonym.run.runner import Runner, Skipped
from homonym.run.toolchain import Limits, Toolchain
from homonym.scratch import Scratch
from homonym.targets.interface import Target
from homonym.text import command_line, labelled
from homonym.triage.blame import steadied
from homonym.triage.confirm import Unconfirmed, confirm, described
from homonym.triage.examine import examine
from homonym.triage.finding import Finding
from homonym.triage.first_look import from_catalogue
from homonym.triage.repeats import recognized
from homonym.triage.shrink import shrink
from homonym.triage.suspect import Suspect
from homonym_corpus.catalogue import catalogue

_stream = functools.cache(Stream)


class Checks:
    def __init__(
        self, toolchain: Toolchain, limits: Limits, excuses: Excuses, out: Path, named: list[str]
    ) -> None:
        self._toolchain, self._limits, self._excuses = toolchain, limits, excuses
        self._out, self._named = out, named
        self._opened = contextlib.ExitStack()

    @functools.cached_property
    def _runner(self) -> Runner:
        scratch = self._opened.enter_context(contextlib.closing(Scratch()))
        return self._opened.enter_context(Runner(self._toolchain, self._limits, scratch.folder))

    def close(self) -> None:
        self._opened.close()

    def saved(self, saved: Saved) -> None:
        try:
            replayed = replay(self._runner, saved)
        except HomonymError as error:
            _could_not_check(error)
        results = [(result, saved.place) for result in replayed.new]
        excused = self._conclude(results) + [finding.headline for finding in replayed.expected]
        if replayed.result == "skipped":
            missing = not replayed.description and saved.case.target in self._named
            (_could_not_check if missing or not saved.shelf else pytest.skip)(replayed.reason)
        if replayed.result not in ("passed", "fixed"):
            pytest.xfail("; ".join(excused))

    def generated(self, target: Target, seed: int, index: int) -> None:
        try:
            examination = examine(
                self._runner, _stream(target, seed).case(index), probing=Probing()
            )
            results = [self._triaged(suspect) for suspect in examination.suspects]
        except Skipped as reason:
            pytest.skip(str(reason))
        except HomonymError as error:
            _could_not_check(error)
        if excused := self._conclude(results):
            pytest.xfail("; ".join(excused))
        if examination.refusal and not examination.counts.get("calls"):
            pytest.skip(f"unsupported: {examination.refusal}")

    def _triaged(self, suspect: Suspect) -> tuple[Finding | Unconfirmed, Path]:
        """Whether a test fails depends on its own case alone. Only minimizing is shared."""
        runner = self._runner
        if suspect.cause and self._excuses.of(suspect.cause):
            return described(runner, suspect), self._out
        suspect = steadied(runner, suspect)
        found = confirm(runner, suspect, thorough=False)
        if isinstance(found, Unconfirmed):
            return found, self._out
        (self._out / "findings").mkdir(parents=True, exist_ok=True)
        key = f"{suspect.cause or found.target}-{found.kind}"
        with (self._out / f".{key}").open("a+b") as shared:
            fcntl.lockf(shared, fcntl.LOCK_EX)
            shared.seek(0)
            earlier = {
                f.id: f for f in (msgspec.json.decode(line, type=Finding) for line in shared)
            }
            small = self._among(earlier, suspect) or self._reduced(suspect) or found
            if small.id not in earlier:
                small.write(self._folder(small))
                shared.write(msgspec.json.encode(small) + b"\n")
            small = earlier.get(small.id, small)
        return small, self._folder(small)

    def _among(self, earlier: dict[str, Finding], suspect: Suspect) -> Finding | None:
        """The finding that it is shown to repeat."""
        seen = [(id_, finding.identity) for id_, finding in earlier.items()]
        suspect = recognized(self._runner, suspect, seen)
        return None if suspect.is_presumed else earlier.get(suspect.cause or suspect.repeats or "")

    def _reduced(self, suspect: Suspect) -> Finding | None:
        if suspect.cause in catalogue() and (known := from_catalogue(self._runner, suspect)):
            return known
        result = shrink(self._runner, suspect).result
        return result if isinstance(result, Finding) else None

    def _folder(self, finding: Finding) -> Path:
        return self._out / "findings" / f"{finding.id}-{digest(finding.case)[:6]}"

    def _conclude(self, results: list[tuple[Finding | Unconfirmed, Path]]) -> list[str]:
        """Fail for what counts. Otherwise say what was excused, unless it is merely documented."""
        findings = [(found, path) for found, path in results if isinstance(found, Finding)]
        counted = [
            self._shown(f, path) for f, path in findings if not self._excuses.of(f.id, f.aliases)
        ]
        if counted:
            pytest.fail("\n\n".join(counted), pytrace=False)
        if len(findings) < len(results):
            _could_not_check("it failed while testing, but not again in a new interpreter")
        return [f.headline for f, _ in findings if self._excuses.of(f.id) != "documented"]

    def _shown(self, finding: Finding, path: Path) -> str:
        place = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
        flags = (*self._toolchain.flags_for(finding.target), *self._limits.flags)
        facts = [
            *finding.facts(),
            ("rerun", command_line(["homonym", "replay", str(place), *flags])),
        ]
        return "\n".join([finding.headline, labelled(facts, "  "), "", finding.reproducer])


def _could_not_check(reason: object) -> NoReturn:
    raise pytest.fail.Exception(f"could not check: {reason}", pytrace=False) from None
