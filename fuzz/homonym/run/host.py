"""Runs a user's own code for a runner, and remembers what each entry point does alone."""

import ast
import contextlib
import json
import shutil
import site
import weakref
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from homonym.case.files import digest
from homonym.case.model import Case, Process, Workload
from homonym.channel import JOURNAL
from homonym.errors import BadInput, CannotCheck, Fatal
from homonym.programs.user import endings, places, render
from homonym.programs.user.endings import Ending
from homonym.programs.user.helpers import excerpt
from homonym.programs.user.program import UserProgram
from homonym.run.kills import despite_kills
from homonym.run.probing import Probing
from homonym.run.server import ForkServer
from homonym.run.toolchain import Limits
from homonym.targets.interface import Target
from homonym.targets.registry import HOSTS
from homonym.targets.switches import NO_CACHE, NO_JIT
from homonym_oracles.evidence import Evidence

if TYPE_CHECKING:
    from homonym.run.runner import Runner

_CALLS = 4  # Of a library's entry point, in each process that tests whether it is deterministic.


class UnknownEntries(BadInput):
    """A history calls entry points that the code does not have."""

    names: list[str]


@dataclass(frozen=True)
class Opened:
    entries: list[str]
    env: dict[str, str]  # In a value, {cache} stands for the private cache folder.
    sources: list[str]  # The files that loading it imports.
    why_loaded_often: str


class Host:
    """For one target."""

    def __init__(self, runner: "Runner", target: Target) -> None:
        self._runner, self.target, self.profile = runner, target, HOSTS[target.name]
        self._envs: dict[Workload, dict[str, str]] = {}
        self._references: dict[Workload, KeptReferences] = {}
        self._unloadable: dict[Workload, str] = {}  # Why no server can load it for its children.
        # What loading the code has left in the private folders, for each server that holds it.
        self._starts: weakref.WeakKeyDictionary[ForkServer, Path] = weakref.WeakKeyDictionary()

    def references(self, workload: Workload) -> "KeptReferences":
        workload = endings.plain(workload)
        return self._references.setdefault(
            workload, KeptReferences(self, workload, self._runner.limits)
        )

    def open(self, workload: Workload) -> Opened:
        """Raises BadInput if it has no entry point."""
        env = self.environment(workload)
        found, evidence = self._inspect(workload, env)
        sources = [*workload.paths, *endings.sources(evidence)]
        return Opened(
            found["entries"], env, sources, self._unloadable.get(places.place_of(workload), "")
        )

    def environment(self, workload: Workload) -> dict[str, str]:
        place = places.place_of(workload)
        if place not in self._envs:
            own = self._library_env(place) if place.kind == "library" else {}
            for name, value in own.items():
                if not name or "=" in name or "\0" in name + value:
                    raise _bad(place, f"ENV[{name!r:.60}] cannot be an environment variable")
            usual = {self.profile.cache_variable: "{cache}", **self.profile.env}
            self._envs[place] = {**usual, **own, **dict(place.env)}
        return self._envs[place]

    def plain_server(self, env: Mapping[str, str], hash_seed: int) -> ForkServer:
        cache = str(self._runner.scratch / "cache")
        variables = {name: value.replace("{cache}", cache) for name, value in env.items()}
        variables |= {"PRIVATE_CACHE": cache, JOURNAL: str(self._journal)}
        return self._runner.server(self.target.hosting, Process((), hash_seed=hash_seed), variables)

    def run(
        self, program: UserProgram, limits: Limits | None, probing: Probing
    ) -> tuple[Evidence, bool]:
        """As `run_history` answers."""
        workload, script = program.workload, program.render("").main
        env = self.environment(workload)
        evidence, too_slow = self._run(program, script, env, limits, probing)
        if names := [event.text for event in endings.shown(evidence, "unknown")]:
            noun = "test" if workload.kind == "tests" else "entry point"
            error = UnknownEntries(_bad(workload, f"it has no {noun} {names[0]!r}"))
            error.names = names
            raise error
        event = next(iter(endings.shown(evidence, "foreign cache")), None)
        if event and workload.kind == "library":
            raise _bad(
                workload,
                f"the library keeps its Numba cache in {event.text}, which Homonym will not read "
                "or write. Move it with ENV, where {cache} stands for a private folder: "
                'ENV = {"THE_LIBRARYS_SETTING": "{cache}"}',
            )
        return evidence, too_slow

    def evidence(self, case: Case, limits: Limits | None = None) -> Evidence:
        """Of a run that is not judged."""
        assert case.workload
        program = UserProgram(case, case.workload)
        return despite_kills(lambda: self.run(program, limits, Probing())[0], lambda run: run)

    @property
    def _journal(self) -> Path:
        return self._runner.scratch / "tmp" / ".journal"

    def _run(
        self,
        program: UserProgram,
        script: str,
        env: Mapping[str, str],
        limits: Limits | None,
        probing: Probing,
    ) -> tuple[Evidence, bool]:
        runner, steps = self._runner, program.case.steps
        fresh = {n: s for n, s in enumerate(steps) if isinstance(s, Process) and s.start == "fresh"}
        # Only the first process finds the cache as a server did, and a server neither halts nor
        # has passes off.
        may_reuse = 1 in fresh and not (fresh[1].halts or probing.off or probing.traced)
        loaded = self._loaded(program, env, fresh[1].hash_seed) if may_reuse else None
        servers = {1: loaded} if loaded else {}
        if loaded and self.profile.is_fresh_only:  # Loading has not looked at the cache.
            servers = {n: loaded for n in fresh if n and fresh[n].hash_seed == fresh[1].hash_seed}
        for number in fresh.keys() - {0, *servers}:
            servers[number] = self.plain_server(env, fresh[number].hash_seed)
        servers[0] = servers[min(servers)]
        file = runner.emptied("case") / "history.py"
        file.write_text(script, encoding="utf-8")
        start = self._starts[loaded] if loaded else None
        return runner.run_script(file, servers, limits, probing, start, self._journal)

    def _loaded(self, program: UserProgram, env: Mapping[str, str], seed: int) -> ForkServer | None:
        """A server that has loaded the code. If there can be none, each process loads it."""
        loading = json.dumps(render.loading(program.workload, program.patches))
        key = digest((loading, env, seed))
        place = places.place_of(program.workload)
        if place.kind == "script" or place in self._unloadable:
            return None
        self._runner.emptied("cache")
        try:
            escaped = loading.replace("{cache}", "\\u007bcache}")
            server = self.plain_server({**env, "HOMONYM_LOAD": escaped}, seed)
        except Fatal:
            raise
        except (BadInput, CannotCheck) as error:
            if program.patches or env is not self._envs.get(place):  # It may be for those alone.
                return None
            self._unloadable[place] = str(error)
            return None
        if server not in self._starts:
            start = self._starts[server] = self._runner.emptied(f"start-{key}")
            for name in ("cache", "tmp"):
                shutil.copytree(self._runner.scratch / name, start / name, symlinks=True)
        return server

    def _inspect(
        self, workload: Workload, env: Mapping[str, str]
    ) -> tuple[dict[str, list[str]], Evidence]:
        case = endings.alone(workload, None, self.target.name)
        script = render.for_worker(case, workload, (), load="inspect")
        evidence, _ = self._run(UserProgram(case, workload), script, env, None, Probing())
        found = [json.loads(event.text) for event in endings.shown(evidence, "inspected")]
        if not found:
            raise _bad(workload, f"loading it failed: {endings.ending_alone(evidence).text}")
        if "problem" in found[0]:
            raise _bad(workload, found[0]["problem"])
        return found[0], evidence

    def _library_env(self, workload: Workload) -> dict[str, str]:
        """ENV has to be set before the file's own imports run, so it is read if it is a literal."""
        try:
            literal = _literal_env(Path(workload.paths[0]).read_bytes())
        except OSError as error:
            raise _bad(workload, str(error.strerror)) from None
        if literal is not None:
            return literal
        away = dict.fromkeys([self.profile.cache_variable, "HOME", "XDG_CACHE_HOME"], "{cache}")
        away |= self.profile.env
        found, _ = self._inspect(workload, away | {"PYTHONUSERBASE": site.getuserbase()})
        return msgspec.convert(found["env"], dict[str, str])


class KeptReferences:
    """What the entry points of one workload do alone. Each answer costs a run, and is kept."""

    def __init__(self, host: Host, workload: Workload, limits: Limits) -> None:
        self._host, self._workload, self._limits = host, workload, limits
        self._endings: dict[tuple[str, str], Ending] = {}
        self._varies: dict[str, str] = {}

    def know(self, name: str, ending: Ending, patch: str = "") -> None:
        self._endings.setdefault((name, patch), ending)

    def alone(self, name: str, patch: str = "") -> Ending:
        if (name, patch) not in self._endings:
            # Many an entry point takes far too long with the JIT off.
            brief = replace(self._limits, seconds=max(self._limits.seconds / 4, 2))
            limits = brief if patch == NO_JIT.name and self._workload.kind == "library" else None
            self.know(name, self._calls(name, 0, 1, patch, limits)[0], patch)
        return self._endings[name, patch]

    def varies(self, name: str) -> str:
        if name not in self._varies:
            self._varies[name] = next(filter(None, (self._vary(name, s) for s in (1, 0))), "")
        return self._varies[name]

    def _vary(self, name: str, hash_seed: int) -> str:
        right, times = self.alone(name), _CALLS if self._workload.kind == "library" else 1
        first, *later = self._calls(name, hash_seed, times)
        if not _are_alike(first, right):
            return _differs("alone", right, first)
        if not all(_are_alike(other, right) for other in later):  # They may be from the cache.
            first, *later = self._calls(name, hash_seed, times, NO_CACHE.name)
            for other in later:
                if not _are_alike(other, first):
                    return _differs("in one process", first, other)
        return ""

    def _calls(
        self, name: str, hash_seed: int, times: int, patch: str = "", limits: Limits | None = None
    ) -> list[Ending]:
        case = endings.alone(self._workload, name, self._host.target.name, hash_seed, times)
        case = msgspec.structs.replace(case, patches=(patch,) if patch else ())
        evidence = self._host.evidence(case, limits)
        return [endings.ending_alone(evidence, 2 + n) for n in range(times)]


def _are_alike(first: Ending, second: Ending) -> bool:
    """The words of an error may hold an address or a temporary path."""
    return first.is_like(second) or (first.sort == second.sort and not first.returned)


def _differs(where: str, first: Ending, second: Ending) -> str:
    ours, theirs = excerpt(first.text, second.text), excerpt(second.text, first.text)
    return f"{where} it gives {ours}, and then {theirs}"


def _bad(workload: Workload, problem: str) -> BadInput:
    return BadInput(f"{' '.join(places.flags(workload)[:2])}: {problem}")


def _literal_env(source: bytes) -> dict[str, str] | None:
    """None if only running the file can tell."""
    # The toolchain's Python may be newer than this one, so it has the last word on syntax.
    with contextlib.suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        tree = ast.parse(source)
        uses = [n for n in ast.walk(tree) if isinstance(n, ast.Name) and n.id == "ENV"]
        imported = {n.asname or n.name for n in ast.walk(tree) if isinstance(n, ast.alias)}
        if not uses and not imported & {"ENV", "*"}:
            return {}
        for statement in tree.body:
            match statement:
                case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                    if [target] == uses:
                        env = dict(ast.literal_eval(value))
                        return env if all(type(s) is str for s in [*env, *env.values()]) else None
    return None
