"""The base of every target whose cases are Python programs."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from homonym.case.model import Call, Case, Edit, Lose, Process, Resume, Step, numbered, walk
from homonym.case.reference import Meaning
from homonym.targets.interface import Conditions, Script, Target
from homonym.targets.script import checks, history, launcher
from homonym.targets.script.dialect import Dialect
from homonym.targets.script.program import Program
from homonym.targets.script.values import block
from homonym_oracles.verdict import Verdict

_FROM_WORKER = frozenset(["fork", "fork_and_send", "fresh", "receive", "report", "send", "step"])
_FROM_WORKER_IF_USED = frozenset(["fork_in_turns", "fresh_in_turns", "pause", "die", "disturbed"])


class ScriptTarget(Target):
    @abstractmethod
    def dialect(self, case: Case, meaning: Meaning, depth: str, verdict: Verdict | None) -> Dialect:
        """For a worker, or for the reproducer of `verdict`."""

    @abstractmethod
    def observations(self, verdict: Verdict) -> checks.Additions:
        """How a reproducer shows a verdict of the symbols or the cache oracle."""

    def render(self, case: Case, meaning: Meaning, depth: str) -> Script:
        program = Program(case, meaning, self.dialect(case, meaning, depth, None))
        source = _source(program, history.definitions(history.processes(program, _InWorker())))
        module, names = program.dialect.from_probe
        own = _FROM_WORKER.union(names, _FROM_WORKER_IF_USED)
        needs = program.dialect.excerpts.needed_by(*source, without=own)
        steps = _FROM_WORKER | {n for n in _FROM_WORKER_IF_USED if any(n in b for b in source)}
        imports = [f"from homonym.run.worker.steps import {', '.join(sorted(steps))}"]
        imports += [*needs.standard_imports, *needs.other_imports]
        imports += [f"from {module} import {', '.join(names)}"] if names else []
        return Script(_join([*imports, *needs.definitions, *source]), _libraries(program))

    def reproducer(self, case: Case, meaning: Meaning, verdict: Verdict, under: Conditions) -> str:
        program = Program(case, meaning, self.dialect(case, meaning, under.depth, verdict))
        if verdict.oracle in ("symbols", "cache"):
            additions = self.observations(verdict)
        else:
            additions = checks.behaviour(
                verdict, program, self.carrier, self.breaks_a_rule(case, meaning), under.seconds
            )
        checked = verdict.step if additions.checked is None else additions.checked
        endings = _endings(case.history, 0, checked)
        fresh = history.processes(program, _InReproducer(additions, endings, self._starts(case)))
        # Only a script that starts itself again for a child needs functions to choose between.
        steps = ["\n".join(fresh[0])]
        if len(fresh) > 1:
            steps = [*history.definitions(fresh), "globals()[sys.argv[1]]()"]
        source = _source(program, steps, additions.setup)
        files, excerpts = _libraries(program), program.dialect.excerpts
        packages = {p for text in files.values() for p in excerpts.needed_by(text).packages}
        if under.preload is not None:
            files["preload.py"] = under.preload
        env = self.environment(launcher.FOLDER, case.history.settings)
        env["PYTHONHASHSEED"] = str(case.history.hash_seed)
        writes = _writes(case, verdict) or "remember(" in "".join(steps)
        start = launcher.launcher(verdict, under, self.scrubbed, env, files, writes)
        needs = excerpts.needed_by(*source, start.code)
        early = excerpts.needed_by(start.code).definitions  # The launcher runs before the rest.
        needed = sorted(packages.union(needs.packages) - {"numpy"})  # Each compiler needs it.
        return _join(
            [
                "\n".join([launcher.docstring(under, needed), *needs.standard_imports]),
                *early,
                *filter(None, [start.files, start.code]),
                "\n".join(["import preload"] * (under.preload is not None) + needs.other_imports),
                *(text for text in needs.definitions if text not in early),
                *source,
            ]
        )

    def _starts(self, case: Case) -> Callable[[Process], str]:
        """Gives, as keywords, the variables in which a fresh process differs from any other."""

        def variables(process: Process) -> dict[str, str]:
            seed = {"PYTHONHASHSEED": str(process.hash_seed)}
            return seed | self.environment("", process.settings)

        fresh = [variables(p) for p in case.steps if isinstance(p, Process) and p.start == "fresh"]
        return lambda process: launcher.keywords(
            {k: v for k, v in variables(process).items() if any(o.get(k) != v for o in fresh)}
        )


class _InWorker:
    def opening(self, process: int) -> list[str]:
        return []

    def reads(self, call: int) -> bool:
        return True

    def start_arguments(self, process: Process) -> str:
        return ""

    def observed(self, number: int, step: Step, code: list[str]) -> list[str]:
        if isinstance(step, Call):
            code = [*code[:-1], f"report({code[-1]})"]
        elif isinstance(step, Edit | Lose):
            code = [*code, f'disturbed("{"edit" if isinstance(step, Edit) else "loss"}")']
        return block(f"with step({number})", code)


@dataclass(frozen=True)
class _InReproducer:
    additions: checks.Additions
    endings: set[int]
    starts: Callable[[Process], str]

    def opening(self, process: int) -> list[str]:
        return [line for at, line in self.additions.openings if at == process]

    def reads(self, call: int) -> bool:
        return call in self.additions.read

    def start_arguments(self, process: Process) -> str:
        return self.starts(process)

    def observed(self, number: int, step: Step, code: list[str]) -> list[str]:
        # As in a worker, a parent goes on whatever becomes of a child. Only one status counts.
        if number in self.endings:
            code = [*code[:-1], f"sys.exit({code[-1]})"]
        for at, rewrite in self.additions.rewrites:
            code = rewrite(code) if at == number else code
        return code


def _writes(case: Case, verdict: Verdict) -> bool:
    """Whether a reproducer may leave files: a cache, what it sends, or a core dump."""
    cached = any(function.cached for function in case.functions.values())
    sends = any(isinstance(step, Process) and step.receives for step in case.steps)
    loses = any(isinstance(step, Lose) for step in case.steps)
    return cached or sends or loses or verdict.kind == "crash"


def _endings(process: Process, number: int, checked: int) -> set[int]:
    """The steps at which the processes around step `checked` have ended."""
    steps = list(numbered(process, number))
    for inner, child in steps:
        if isinstance(child, Process) and inner <= checked < inner + len(list(walk(child))):
            last = max((n for n, step in steps if step == Resume(child.id)), default=inner)
            return {last, *_endings(child, inner, checked)}
    return set()


def _join(blocks: list[str]) -> str:
    return "\n\n".join(blocks) + "\n"


def _library_imports(program: Program, before: str) -> list[str]:
    lines = []
    for module in program.case.program:
        if module.name == before:
            break
        handles = ", ".join(program.handle(item.id) for item in program.exports(module))
        lines.append(f"from {module.name} import {handles}" if handles else f"import {module.name}")
    return lines


def _source(program: Program, processes: list[str], setup: tuple[str, ...] = ()) -> list[str]:
    """The main module, after its helpers: remedies first, so that they are on for all the rest."""
    main = program.case.program[-1]
    # A remedy is the helper with its name, or else a change in how the dialect spells the program.
    names = (remedy.replace("-", "_") for remedy in program.case.remedies)
    remedies = [f"{name}()" for name in names if name in program.dialect.excerpts.by_name]
    # As in a worker. Python's own cache can hide an edit, and changes how a function is pickled.
    libraries = len(program.case.program) > 1
    prologue = [
        *["sys.dont_write_bytecode = True"] * libraries,
        *program.dialect.prologue(),
        *remedies,
        *setup,
        *_library_imports(program, main.name),
    ]
    return [*filter(None, ["\n".join(prologue)]), *program.module(main), *processes]


def _libraries(program: Program) -> dict[str, str]:
    def text(source: list[str], libraries: list[str]) -> str:
        needs = program.dialect.excerpts.needed_by(*source)
        imports = [*needs.standard_imports, *needs.other_imports, *libraries]
        return _join(["\n".join(imports), *needs.definitions, *source])

    files = {name: text(["\n".join(lines)], []) for name, lines in program.dialect.files().items()}
    edits = [step for step in program.case.steps if isinstance(step, Edit)]
    for module in program.case.program[:-1]:
        revisions = {f"{module.name}.py": 0}
        for edit in (edit for edit in edits if edit.module == module.name):
            revisions[history.revision_file(module.name, edit.revision)] = edit.revision
        imports = _library_imports(program, module.name)
        texts = {name: text(program.module(module, n), imports) for name, n in revisions.items()}
        # Blank lines give all revisions one size, where an edit has to keep it.
        size = max(len(t.encode()) for t in texts.values()) * any(e.keeps_stamp for e in edits)
        files |= {name: t + "\n" * (size - len(t.encode())) for name, t in texts.items()}
    return files
