"""Runs cases on one toolchain, one at a time, and judges them."""

import os
import shutil
import socket
import tempfile
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from homonym.case.files import digest
from homonym.case.model import Call, Case, Process, Workload
from homonym.channel import OPTIONS
from homonym.errors import BadInput, CannotCheck, HarnessError, HomonymError
from homonym.programs.interface import Program
from homonym.programs.kinds import program_of
from homonym.programs.user import endings
from homonym.programs.user.judge import judge as judge_hosted
from homonym.programs.user.program import UserProgram
from homonym.run.calibration import Calibration
from homonym.run.history import run_history
from homonym.run.host import Host
from homonym.run.kills import WorkerLost, despite_kills
from homonym.run.probing import Probing
from homonym.run.server import ForkServer
from homonym.run.toolchain import Description, Limits, Toolchain, environment
from homonym.targets.interface import Target
from homonym.targets.registry import target_named
from homonym_oracles.evidence import (
    Began,
    Counted,
    Defined,
    Event,
    Evidence,
    Fault,
    Loaded,
    Raised,
    Reached,
    Repeated,
    Returned,
    Threw,
)
from homonym_oracles.judge import judge
from homonym_oracles.outcome import failures
from homonym_oracles.verdict import Verdict

TOO_SLOW = "slower than --timeout allows"
_MOST_LOG_BYTES = 1 << 22


class Meaningless(BadInput):
    """A case is ill-defined, or its target does not accept it."""


class Skipped(HomonymError):
    """This one case needs something that the toolchain lacks, or more time."""


@dataclass(frozen=True)
class Outcome:
    program: Program
    evidence: Evidence
    verdicts: list[Verdict]
    too_slow: bool  # Its last steps never ran.
    log: str = ""  # What its processes printed.
    depth: str = ""

    @property
    def case(self) -> Case:
        return self.program.case

    @property
    def refusal(self) -> str | None:
        """What the compiler said, if it cleanly declined some of the case."""
        refusals = (e for e in self.evidence if isinstance(e, Raised) and e.refusal)
        return next((f"{e.error}: {e.message}" for e in refusals), None)

    def reached(self, step: int) -> bool:
        return any(isinstance(event, Began) and event.step == step for event in self.evidence)

    def counts(self) -> Counter[str]:
        """How much was really checked."""
        counts, expectations = Counter[str](), self.program.expectations
        if "matmul" in self.program.features:
            counts["cases_with_a_matmul"] = 1
        called: set[int] = set()
        for event in self.evidence:
            if isinstance(event, Returned | Threw):
                if event.step in called:
                    continue
                called.add(event.step)
            if isinstance(event, Counted):
                counts[event.name] += event.count
            elif isinstance(event, Repeated):
                counts["repeats_of_calls"] += sum(event.counts) - 1
            elif isinstance(event, Defined) and event.subject:
                counts["symbols"] += 1
            elif isinstance(event, Loaded):
                counts["cache_hits"] += 1
            elif isinstance(event, Returned | Threw) and event.step not in expectations:
                counts["calls_undefined"] += 1
            elif isinstance(event, Threw):
                counts.update(["calls", "calls_that_raise"])
            elif isinstance(event, Returned) and self.case.workload:
                counts["calls"] += 1
            elif isinstance(event, Returned):
                counts["calls"] += 1
                expected = expectations[event.step]
                # Both keys are in the JSON, also where they count nothing.
                counts["calls_bit_exact"] += 1 if expected.is_exact else 0
                counts["calls_unbounded"] += 1 if expected.is_unbounded else 0
        return counts


class Runner:
    """Owns a scratch folder and a small pool of fork servers. Use it in a `with` statement."""

    def __init__(self, toolchain: Toolchain, limits: Limits, parent: Path | None = None) -> None:
        self.toolchain, self.limits = toolchain, limits
        self.scratch = Path(tempfile.mkdtemp(prefix="homonym-", dir=parent)).resolve()
        self.runs = 0
        self._servers: dict[object, ForkServer] = {}
        self._descriptions: dict[Target, Description] = {}
        self._hosts: dict[str, Host] = {}
        self._calibration = Calibration(self._trial)

    def __enter__(self) -> "Runner":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.close_servers()
        shutil.rmtree(self.scratch, ignore_errors=True)

    def cpu_seconds(self) -> float:
        """Of this process and all that it has started."""
        return sum(os.times()[:4]) + sum(s.cpu_seconds() for s in self._servers.values())

    def host(self, target: str) -> Host:
        """What runs a user's own code on it."""
        if target not in self._hosts:
            self._hosts[target] = Host(self, target_named(target))
        return self._hosts[target]

    def describe(self, target: Target, workload: Workload | None = None) -> Description:
        """Raises CannotCheck if the toolchain cannot run the target, or a user's code on it."""
        key = target.hosting if workload else target
        if key not in self._descriptions:
            if workload:  # A preload may import that code, and must find its settings.
                host = self.host(target.name)
                server = host.plain_server(host.environment(workload), 0)
            else:
                server = self.server(target, Process(()))
            ours, theirs = socket.socketpair()
            with ours, ours.makefile("rb") as lines:
                with theirs:
                    pid = server.start({"describe": True}, theirs)
                answer = lines.readline()
                server.wait(pid)
            try:
                found = msgspec.json.decode(answer, type=Description)
            except msgspec.DecodeError:
                raise CannotCheck(f"cannot inspect {target.name}: {answer.decode()}") from None
            whole = digest((found.fingerprint, self.toolchain.preload))[:16]
            self._descriptions[key] = msgspec.structs.replace(found, fingerprint=whole)
        return self._descriptions[key]

    def run(
        self,
        case: Case,
        limits: Limits | None = None,
        probing: Probing = Probing(),  # noqa: B008
    ) -> Outcome:
        """Run a well-formed case. Raises Meaningless if its target does not accept it."""
        return despite_kills(lambda: self._run(case, limits, probing), lambda run: run.evidence)

    def _run(
        self, case: Case, limits: Limits | None, probing: Probing, is_trial: bool = False
    ) -> Outcome:
        target, program = target_named(case.target), program_of(case)
        try:
            program.interpret()
        except BadInput as error:
            raise Meaningless(error) from None
        if isinstance(program, UserProgram):
            return self._run_hosted(program, limits, probing)
        description = self.describe(target)
        processes = (step for step in case.steps if isinstance(step, Process))
        if not description.can_send and any(process.receives for process in processes):
            raise Skipped("sending a function needs multiprocess: pip install multiprocess")
        runs: list[Outcome] = []
        depths = list(program.depths(description.depth))
        for depth in depths:
            runs.append(self._run_at(depth, program, limits, probing, is_trial))
            if runs[-1].verdicts or runs[-1].too_slow:
                break
            if depth == depths[-1] and all(run.refusal for run in runs):
                depths += {target.last_resort} - {"", *depths}
        telling = runs[-1] if runs[-1].verdicts or runs[-1].too_slow else runs[0]
        others = (event for run in runs if run is not telling for event in run.evidence)
        reached = (event for event in others if isinstance(event, Reached))
        return replace(telling, evidence=[*reached, *telling.evidence])

    def _run_at(
        self, depth: str, program: Program, limits: Limits | None, probing: Probing, is_trial: bool
    ) -> Outcome:
        script = program.render(depth)
        fresh = {
            number: self.server(program.target, step)
            for number, step in enumerate(program.case.steps)
            if isinstance(step, Process) and step.start == "fresh"
        }
        folder = self.emptied("case")
        for name, text in {**script.files, "repro.py": script.main}.items():
            (folder / name).write_text(text, encoding="utf-8")
        evidence, too_slow = self.run_script(folder / "repro.py", fresh, limits, probing)
        kinds = {type(event) for event in evidence}
        if Returned in kinds and Defined not in kinds:
            raise HarnessError("a call returned, but the probe saw nothing being compiled")
        evidence, log = program.attributed(evidence), self._log()
        if not (probing.off or is_trial):
            evidence = [self._calibrated(program, event) for event in evidence]
        if not program.breaks_a_rule:
            verdicts = judge(evidence, program.expectations)
            return Outcome(program, evidence, verdicts, too_slow, log, depth)
        verdicts = [verdict for verdict in failures(evidence) if verdict.kind != "rejected"]
        tally = Counted("cases_that_break_a_rule", 1, process=0, step=0)
        unjudged = [event for event in evidence if not isinstance(event, Returned | Raised)]
        return Outcome(program, [*unjudged, tally], verdicts, too_slow, log, depth)

    def _run_hosted(self, program: UserProgram, limits: Limits | None, probing: Probing) -> Outcome:
        case, workload, host = program.case, program.workload, self.host(program.case.target)
        references = host.references(workload)
        evidence, too_slow = host.run(program, limits, probing)
        log, call = self._log(), case.steps[-1]
        if isinstance(call, Call) and endings.is_alone(case) and not (limits or probing.off):
            references.know(call.callee, endings.ending_alone(evidence))
        evidence, verdicts = judge_hosted(case, workload, host.profile, evidence, references)
        return Outcome(program, evidence, verdicts, too_slow, log, "full")

    def _log(self) -> str:
        with (self.scratch / "log").open(errors="replace") as file:
            return file.read(_MOST_LOG_BYTES)

    def _trial(self, case: Case) -> Evidence:
        return self._run(case, None, Probing(), is_trial=True).evidence

    def _calibrated(self, program: Program, event: Event) -> Event:
        """An error is a refusal if the program has something that the toolchain lacks."""
        if not isinstance(event, Raised) or event.refusal:
            return event
        return msgspec.structs.replace(event, refusal=self._calibration.explains(program, event))

    def run_script(
        self,
        script: Path,
        servers: dict[int, ForkServer],
        limits: Limits | None,
        probing: Probing,
        start: Path | None = None,
        journal: Path | None = None,
    ) -> tuple[Evidence, bool]:
        """As `run_history` takes and answers it. Its folders are empty, or copies from `start`."""
        for name in ("cache", "tmp"):
            folder = self.emptied(name)
            if start:
                shutil.copytree(start / name, folder, symlinks=True, dirs_exist_ok=True)
        os.truncate(self.scratch / "log", 0)
        limits = limits or self.limits
        seconds = min(probing.seconds, limits.seconds / 4)  # Repeating a call is no progress.
        options = msgspec.structs.replace(probing, seconds=seconds)
        script.with_name(OPTIONS).write_bytes(msgspec.json.encode(options))
        self.runs += 1
        try:
            evidence, too_slow = run_history(script, servers, limits, journal)
        except (EOFError, OSError, msgspec.DecodeError) as error:
            self.close_servers()
            raise WorkerLost(f"lost contact with a worker: {error!r}") from error
        except BaseException:
            self.close_servers()  # They may be halfway through a request.
            raise
        for event in evidence:
            if isinstance(event, Fault):
                raise HarnessError(f"the worker's own code failed:\n{event.message}")
        return evidence, too_slow

    @property
    def dumps(self) -> Path:
        """Where the last run, if it was traced, had its compiler write files."""
        return self.scratch / "case" / "dumps"

    def emptied(self, name: str) -> Path:
        folder = self.scratch / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        return folder

    def server(
        self, target: Target, process: Process, own: dict[str, str] | None = None
    ) -> ForkServer:
        """Compilers read settings at start-up, so each server has one seed and environment."""
        variables = target.environment(str(self.scratch / "cache"), process.settings) | (own or {})
        key = (target.name, process.hash_seed, *variables.items())
        server = self._servers.pop(key, None)
        if server is None:
            while len(self._servers) >= target.most_servers:
                self._servers.pop(next(iter(self._servers))).close()
            env = {**environment(target, self.emptied("tmp")), **target.allocator, **variables}
            env["PYTHONHASHSEED"] = str(process.hash_seed)
            env |= {"HOMONYM_OPT": self.toolchain.opt} if self.toolchain.opt else {}
            server = ForkServer(self.toolchain, target, env, self.scratch, self.limits)
        self._servers[key] = server  # The most recently used comes last.
        return server

    def close_servers(self) -> None:
        while self._servers:
            self._servers.popitem()[1].close()
