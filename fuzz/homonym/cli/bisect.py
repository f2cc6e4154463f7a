"""`homonym bisect`."""

import json
from dataclasses import replace
from pathlib import Path

import msgspec
from packaging.version import InvalidVersion, Version

from homonym.case.model import Case, Workload
from homonym.cli.shared import Interruption, note
from homonym.cli.workloads import needed_for
from homonym.corpus.bisection import Edge, Trial, failing_run
from homonym.corpus.folders import loaded
from homonym.corpus.releases import releases
from homonym.corpus.replay import shows
from homonym.errors import BadInput, CannotCheck, HarnessError
from homonym.programs.user.endings import PASSED, alone
from homonym.run.requirements import build
from homonym.run.runner import Runner, Skipped
from homonym.run.toolchain import Limits, Toolchain
from homonym.targets.registry import TARGETS
from homonym.triage.confirm import Unconfirmed, confirm
from homonym.triage.examine import RUNS_OF_A_FAILING_CASE, Examination, examine
from homonym.triage.folder import about
from homonym.triage.identity import patch_of
from homonym_corpus.catalogue import catalogue


def bisect(
    path: Path | None,
    own: Workload | None,
    oldest: str | None,
    newest: str | None,
    beside: list[str],
    base: Toolchain,
    limits: Limits,
    as_json: bool,
) -> int:
    """With no path, a release fails if any entry point of the user's own code does, alone."""
    if path:
        file = path / "case.json" if path.is_dir() else path
        case = loaded(file, place=own)
        cause, seen_on = _known_of(file, case)
    elif own:
        case, cause, seen_on = alone(own, None), None, None
    else:
        raise BadInput("give a finding, or --library, --tests or --script")
    package = TARGETS[case.target].package
    if not package:
        raise BadInput(f"{case.target} has no releases to install: use `replay --opt` or `compare`")
    low, high = _version("--from", oldest), _version("--to", newest)
    if low and high and low > high:
        raise BadInput(f"--from {low} is later than --to {high}")
    with Interruption(abort=True):
        try:
            versions = [str(version) for version in releases(package, low, high)]
            base = replace(base, requirements=(*beside, *needed_for(case.workload)))
            trials = _Trials(case, cause, package, versions, base, limits, whole=path is None)
            hint = versions.index(seen_on) if seen_on in versions else None
            run = failing_run(len(versions), trials.of, hint)
        except KeyboardInterrupt:
            raise CannotCheck("interrupted. The toolchains built so far are kept") from None
    introduced, fixed = (_candidates(edge, versions) for edge in run) if run else ([], [])
    tried = [(versions[n], *trials.made[n]) for n in sorted(trials.made)]
    if as_json:
        answer = {
            "package": package,
            "cause": trials.cause,
            "introduced": introduced[0] if len(introduced) == 1 else None,
            "fixed": fixed[0] if len(fixed) == 1 else None,
            "introduced_among": introduced,
            "fixed_among": fixed,
            "releases": [{"version": v, "result": r, "reason": why} for v, r, why in tried],
        }
        print(json.dumps(answer, indent=2))
    else:
        print(*(f"{package} {version:10} {result}" for version, result, _ in tried), sep="\n")
    if run and not as_json:
        first, last = (versions[edge.failing] for edge in run)
        print(f"introduced: {_said(introduced, f'{first} or earlier')}")
        print(f"fixed:      {_said(fixed, f'not by {last}, the newest that could be checked')}")
    if not run:
        note(f"it fails on no release from {versions[0]} to {versions[-1]} that could be checked")
    return 0 if run else 3


class _Trials:
    def __init__(
        self,
        case: Case,
        cause: str | None,
        package: str,
        versions: list[str],
        base: Toolchain,
        limits: Limits,
        whole: bool,
    ) -> None:
        self._whole = whole
        self.cause = cause  # If none is given, the first that shows.
        self.made: dict[int, tuple[Trial, str]] = {}
        self._case, self._package, self._versions = case, package, versions
        self._base, self._limits = base, limits

    def of(self, n: int) -> Trial:
        if n not in self.made:
            requirement = f"{self._package}=={self._versions[n]}"
            try:
                self.made[n] = self._trial(requirement)
            except (BadInput, CannotCheck, Skipped, HarnessError) as error:
                self.made[n] = ("skipped", str(error))
            note(": ".join(filter(None, [requirement, *self.made[n]])))
        return self.made[n][0]

    def _trial(self, requirement: str) -> tuple[Trial, str]:
        target = TARGETS[self._case.target]
        python = build([requirement, *self._base.requirements], [target], note)
        with Runner(replace(self._base, python=python), self._limits) as runner:
            examination = self._examined(runner)
            for suspect in examination.suspects:
                entry = catalogue().get(suspect.cause or "")
                documented = entry and entry.status == "documented"
                if shows(self.cause, suspect) if self.cause else not documented:
                    finding = confirm(runner, suspect, thorough=False)
                    if isinstance(finding, Unconfirmed):
                        return (
                            "skipped",
                            "it failed while testing, but not again in a new interpreter",
                        )
                    self.cause = self.cause or finding.id
                    return "fails", ""
            depth = runner.describe(target, self._case.workload).depth
        entry = catalogue().get(self.cause or "")
        if entry and entry.depths and depth not in entry.depths:
            return "skipped", f"it reaches only depth {depth}"
        if examination.left_out and not self._whole:
            return "skipped", examination.left_out
        if examination.refusal:
            return "passes", f"it is refused cleanly: {examination.refusal}"
        if not examination.counts.get("calls") or any(not s.cause for s in examination.suspects):
            return "skipped", "it fails in another way"
        return "passes", ""

    def _examined(self, runner: Runner) -> Examination:
        workload = self._case.workload
        if not (workload and self._whole):
            return examine(runner, self._case, None, runs=RUNS_OF_A_FAILING_CASE)
        if workload.kind == "library":
            workload = msgspec.structs.replace(workload, against_python=True)
        elif workload.kind == "tests":
            workload = msgspec.structs.replace(workload, right=PASSED)
        whole = Examination()
        for name in runner.host(self._case.target).open(workload).entries:
            examination = examine(runner, alone(workload, name, self._case.target), None)
            whole.suspects += examination.suspects
            whole.counts |= examination.counts
        return whole


def _known_of(file: Path, case: Case) -> tuple[str | None, str | None]:
    """The cause and a version that has it, from a finding's folder or a corpus's file name."""
    if file.name == "case.json" and (found := about(file.parent)):
        return found.id, found.version
    name = file.resolve().parent.name if file.name == "case.json" else file.stem
    if name in catalogue() or patch_of(case.target, name):
        return name, None
    return None, None


def _version(flag: str, text: str | None) -> Version | None:
    try:
        return None if text is None else Version(text)
    except InvalidVersion:
        raise BadInput(f"{flag} {text!r} is not a version such as 0.11.2") from None


def _candidates(edge: Edge, versions: list[str]) -> list[str]:
    """The releases of which one made the change. Several, if some between were skipped."""
    if edge.passing is None:
        return []
    before, after = sorted((edge.failing, edge.passing))
    return versions[before + 1 : after + 1]


def _said(candidates: list[str], otherwise: str) -> str:
    if len(candidates) > 1:
        return f"one of {', '.join(candidates)}; all but the last were skipped"
    return candidates[0] if candidates else otherwise
