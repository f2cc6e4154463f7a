"""`homonym mitigate`."""

from dataclasses import replace
from pathlib import Path

from homonym.campaign.summary import Summary
from homonym.case.files import write_whole
from homonym.case.model import Workload
from homonym.cli import fuzz, replay
from homonym.cli.shared import note
from homonym.corpus import folders
from homonym.disk import unwritable
from homonym.errors import BadInput
from homonym.programs.user.places import place_of
from homonym.run.runner import Runner
from homonym.run.toolchain import Limits, Toolchain
from homonym.targets.numba import mitigation
from homonym.targets.registry import TARGETS
from homonym.triage.folder import about
from homonym.triage.identity import patch_of
from homonym_corpus.catalogue import catalogue

TARGET = "numba"  # No other has patches to ship.


class Mitigation:
    """Whatever the checks find and a patch cures is added, and then they start again."""

    def __init__(
        self,
        paths: list[Path],
        place: Workload | None,
        out: Path,
        base: Toolchain,
        limits: Limits,
        jobs: int | None,
    ) -> None:
        if out.suffix != ".py" or not out.stem.isidentifier() or not out.parent.is_dir():
            raise BadInput(
                f"--out {out}: needs a name such as numba_fixes.py, in an existing folder"
            )
        if out.exists():
            raise BadInput(f"--out {out}: exists. Remove it, or choose another name")
        self._paths, self._place, self._out = paths, place, out
        self._base, self._limits, self._jobs = base, limits, jobs
        self._saved = [saved for path in paths for saved in folders.under(path, [], place)]
        for saved in self._saved:
            if saved.case.target != TARGET:
                raise BadInput(
                    f"{saved.place}: is for {saved.case.target}, and only Numba has patches to ship"
                )
        self._causes: dict[str, str] = {}  # By patch.
        self.toolchain = base  # With the module as its preload, once there is one.

    def run(self, seconds: float | None, cases: int | None) -> Summary:
        """The summary of the last check."""
        named = [found.id if (found := about(s.place)) else s.name for s in self._saved]
        if not all(self._learn(cause) or cause in self._causes.values() for cause in named):
            self._learn_from(self._replay())
        if not self._causes:
            raise BadInput("no patch that can be shipped cures any of these findings")
        with Runner(self._base, self._limits) as runner:
            version = runner.describe(TARGETS[TARGET], self._saved[0].case.workload).version
        while True:
            source = mitigation.module(self._reasons(), version)
            self._preload(source)
            note(f"checking {', '.join(self._reasons())} on numba {version}")
            summary = self._replay()
            if not (summary.findings or summary.unchecked):
                self._search(summary, seconds, cases)
            if summary.interrupted or not self._learn_from(summary):
                break
        self._conclude(summary, source, version)
        return summary

    def _learn(self, cause: str) -> bool:
        """Whether it has a patch that can be shipped, and that was not yet there."""
        patch = patch_of(TARGET, cause)
        if patch is None or not patch.ships or patch.name in self._reasons():
            return False
        self._causes[patch.name] = cause
        return True

    def _learn_from(self, summary: Summary) -> bool:
        return any([self._learn(item.finding.id) for item in summary.findings])  # noqa: C419

    def _reasons(self) -> dict[str, str]:
        entries = {entry.patch: entry for entry in catalogue().values() if TARGET in entry.targets}
        found = {}
        for name in mitigation.with_needs(self._causes):
            entry = entries[name]
            tail = "" if name in self._causes else " The other patches would make that likelier."
            found[name] = f"{entry.title}{f' ({entry.report})' if entry.report else ''}.{tail}"
        return found

    def _preload(self, source: str) -> None:
        own = self._base.preload
        preload = source if own is None else f"exec({own!r}, globals())\n{source}"
        flags = self._base.flags if own else (*self._base.flags, "--preload", str(self._out))
        self.toolchain = replace(self._base, preload=preload, flags=flags)

    def _replay(self) -> Summary:
        toolchain, limits = self.toolchain, self._limits
        summary = replay.replay(self._paths, [], toolchain, limits, self._jobs, None, self._place)
        summary.findings = [
            item for item in summary.findings if not _is_documented(item.finding.id)
        ]
        return summary

    def _search(self, summary: Summary, seconds: float | None, cases: int | None) -> None:
        """A generated campaign finds much else, so of it only the mitigated causes count."""
        arguments = self.toolchain, self._limits, seconds, cases, None, self._jobs, None
        workloads = (saved.case.workload for saved in self._saved)
        for workload in dict.fromkeys(own and place_of(own) for own in workloads):
            if workload:
                found = fuzz.fuzz_own(TARGET, workload, *arguments)
            else:
                found = fuzz.fuzz([TARGET], *arguments)
                found.findings = [i for i in found.findings if i.finding.patch in self._reasons()]
                found.waiting = found.unconfirmed = 0
            summary.absorb(found)

    def _conclude(self, summary: Summary, source: str, version: str) -> None:
        is_checked = summary.is_sound and summary.is_complete()
        cures = not any(item.finding.patch in self._reasons() for item in summary.findings)
        if is_checked and cures:
            try:
                write_whole(self._out, source)
            except OSError as error:
                raise unwritable(f"--out {self._out}", error) from None
            what = ", ".join(self._reasons())
            summary.remarks.append(f"Wrote {self._out}, for numba {version}: {what}.")
            summary.remarks.append("Import it before anything is decorated or compiled.")
            if summary.findings:
                summary.remarks.append("No patch that can be shipped cures the findings above.")
        else:
            summary.remarks.append(f"{self._out} was not written, since its check did not pass.")
        path = str(self._out) if is_checked and cures else None
        summary.extra["mitigation"] = {
            "path": path,
            "patches": [*self._reasons()],
            "version": version,
        }


def _is_documented(cause: str) -> bool:
    return cause in catalogue() and catalogue()[cause].status == "documented"
