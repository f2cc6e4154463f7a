"""The base of every target whose cases are Python programs."""

from abc import abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass

from homonym.case.model import Call, Case, Edit, Lose, Process, Resume, Step, numbered, walk
from homonym.case.spelling import block
from homonym.history import render as history
from homonym.programs.graph.meaning.reference import Meaning
from homonym.targets.interface import Conditions, Script, Target
from homonym.targets.script import checks, launcher
from homonym.targets.script.dialect import Dialect
from homonym.targets.script.excerpts import Selection
from homonym.targets.script.graphs import GraphSource
from homonym.targets.script.source import Source
from homonym_oracles.verdict import Verdict

_FROM_WORKER = frozenset(["fork", "fork_and_send", "fresh", "receive", "report", "send", "step"])
_FROM_WORKER_IF_USED = frozenset(
    ["fork_in_turns", "fresh_in_turns", "pause", "die", "disturbed", "report_repeated"]
)
_PART_OF_EVERY_COMPILER = frozenset(["numpy", "jaxlib", "ml_dtypes"])


class ScriptTarget(Target):
    @abstractmethod
    def dialect(self, case: Case, meaning: Meaning, depth: str, verdict: Verdict | None) -> Dialect:
        """For a worker, or for the reproducer of `verdict`."""

    @abstractmethod
    def observations(self, verdict: Verdict) -> checks.Additions:
        """How a reproducer shows a verdict of the symbols or the cache oracle."""

    def render(self, case: Case, meaning: Meaning, depth: str) -> Script:
        return self.script(
            GraphSource(case, meaning, self.dialect(case, meaning, depth, None), self)
        )

    def script(self, program: Source) -> Script:
        processes = history.processes(program, _InWorker(_repeatable(program)))
        source = _source(program, history.definitions(processes))
        module, names = program.dialect.from_probe
        own = _FROM_WORKER.union(names, _FROM_WORKER_IF_USED)
        needs = program.dialect.excerpts.needed_by(*source, without=own)
        steps = _FROM_WORKER | {n for n in _FROM_WORKER_IF_USED if any(n in b for b in source)}
        imports = [history.worker_imports(steps)]
        imports += [*needs.standard_imports, *needs.other_imports]
        imports += [f"from {module} import {', '.join(names)}"] if names else []
        return Script(_join([*imports, *needs.definitions, *source]), _libraries(program))

    def reproducer(self, case: Case, meaning: Meaning, verdict: Verdict, under: Conditions) -> str:
        dialect = self.dialect(case, meaning, under.depth, verdict)
        return self.checked(GraphSource(case, meaning, dialect, self), verdict, under)

    def checked(self, program: Source, verdict: Verdict, under: Conditions) -> str:
        """The reproducer of a program."""
        case = program.case
        if verdict.oracle in ("symbols", "cache"):
            additions = self.observations(verdict)
        else:
            additions = checks.behaviour(verdict, program, under)
        checked = verdict.step if additions.checked is None else additions.checked
        # A call that should not raise is made plainly, unless a first try has shown that it does.
        plain = set() if under.relaunch else program.must_return() - {verdict.step}
        if verdict.oracle == "results":  # Its check sees to any exception itself.
            plain.add(verdict.step)
        endings = _endings(case.history, 0, checked)
        fresh = history.processes(
            program, _InReproducer(additions, endings, self._starts(case), plain)
        )
        # Only a script that starts itself again for a child needs functions to choose between.
        steps = ["\n".join(fresh[0])]
        if len(fresh) > 1:
            steps = [*history.definitions(fresh), "globals()[sys.argv[1]]()"]
        source = _source(program, steps, additions.setup)
        files, excerpts = _libraries(program), program.dialect.excerpts
        packages = {p for text in files.values() for p in excerpts.needed_by(text).packages}
        if under.preload is not None:
            files["preload.py"] = under.preload
        head = "\n".join(
            self._head(program, verdict, under, bool(files), excerpts.needed_by(*source).names)
        )
        needs = excerpts.needed_by(*source, head)
        early = excerpts.needed_by(head).definitions  # The head runs before the rest.
        requirements = self.requirements(packages.union(needs.packages), needs)
        top = ["\n".join([launcher.docstring(under, requirements), *needs.standard_imports])]
        top += [*early, launcher.file_table(files)] if files else early
        imports = needs.other_imports
        if under.preload is not None:
            imports = ["import preload", *imports]
        # A head that only sets things up is one paragraph with the imports around it.
        is_brief = not files and "subprocess" not in head
        opening = (
            ["\n".join([*top, head, *imports])] if is_brief else [*top, head, "\n".join(imports)]
        )
        helpers = [text for text in needs.definitions if text not in early]
        return _join([*filter(None, opening), *helpers, *source])

    def listing(self, case: Case, meaning: Meaning) -> str:
        return self.unchecked(
            GraphSource(case, meaning, self.dialect(case, meaning, "full", None), self)
        )

    def unchecked(self, program: Source) -> str:
        """The files and the steps of a program, with nothing that observes them."""
        case = program.case
        fresh = history.processes(
            program,
            _InReproducer(checks.Additions(), set(), self._starts(case), program.must_return()),
        )
        steps = history.definitions(fresh) if len(fresh) > 1 else ["\n".join(fresh[0])]
        files = [f"# {name}\n{text.strip()}" for name, text in _libraries(program).items()]
        settings = self.environment("", case.history.settings)
        changed = dict(settings.items() - self.environment("", ()).items())
        if case.history.hash_seed:
            changed["PYTHONHASHSEED"] = str(case.history.hash_seed)
        notes = [f"# With {launcher.keywords(changed)}"] if changed else []
        if files:
            files.append("# The script")
        return _join([*notes, *files, *_source(program, steps)])

    def requirements(self, imported: set[str], used: Selection) -> list[str]:
        """All that a reader has to install or have, to run a script with these helpers."""
        return sorted(name.replace("_", "-") for name in imported - _PART_OF_EVERY_COMPILER)

    def _head(
        self,
        program: Source,
        verdict: Verdict,
        under: Conditions,
        has_files: bool,
        uses: Collection[str],
    ) -> list[str]:
        case = program.case
        starts = [step.start for step in case.steps[1:] if isinstance(step, Process)]
        env = self.environment(launcher.FOLDER, case.history.settings)
        caches = program.caches or any(isinstance(step, Lose) for step in case.steps)
        # Where no variable names a folder for the cache, it goes in the current one.
        writes_here = "remember" in uses or (caches and launcher.FOLDER not in env.values())
        # No process can report its own death, or choose its own hash seed.
        watched = verdict.kind in ("crash", "hang") or under.runs > 1
        seeded = under.relaunch or case.history.hash_seed != 0 or "fresh" in starts
        # A crash may leave a core dump.
        private = caches or writes_here or has_files or "send" in uses or verdict.kind == "crash"
        env = {name: value for name, value in env.items() if private or value != launcher.FOLDER}
        if not (watched or seeded):
            return launcher.in_place(env, writes_here or has_files, has_files, forks=bool(starts))
        env["PYTHONHASHSEED"] = str(case.history.hash_seed)
        if under.relaunch:
            env |= self.allocator
        return launcher.relaunching(verdict, under, self.scrubbed, env, has_files, private)

    def _starts(self, case: Case) -> Callable[[Process], list[str]]:
        """Gives, as keywords, the variables in which a fresh process differs from any other."""

        def variables(process: Process) -> dict[str, str]:
            seed = {"PYTHONHASHSEED": str(process.hash_seed)}
            return seed | self.environment("", process.settings)

        fresh = [variables(p) for p in case.steps if isinstance(p, Process) and p.start == "fresh"]
        return lambda process: [
            launcher.keywords({name: value})
            for name, value in variables(process).items()
            if any(other.get(name) != value for other in fresh)
        ]


@dataclass(frozen=True)
class _InWorker(history.Observer):
    repeatable: set[int]

    def observed(self, number: int, step: Step, code: list[str]) -> list[str]:
        if number in self.repeatable:
            code = [*code[:-1], f"report_repeated(lambda: {code[-1]})"]
        elif isinstance(step, Call):
            code = [*code[:-1], f"report({code[-1]})"]
        elif isinstance(step, Edit | Lose):
            code = [*code, f'disturbed("{"edit" if isinstance(step, Edit) else "loss"}")']
        return block(f"with step({number})", code)


@dataclass(frozen=True)
class _InReproducer(history.Observer):
    additions: checks.Additions
    endings: set[int]
    starts: Callable[[Process], list[str]]
    plain: set[int]  # The calls that are made with nothing to catch an exception.

    def opening(self, process: int) -> list[str]:
        return [line for at, line in self.additions.openings if at == process]

    def reads(self, call: int) -> bool:
        return call in self.additions.read

    def survives(self, call: int) -> bool:
        return call not in self.plain

    def start_arguments(self, process: Process) -> list[str]:
        return self.starts(process)

    def observed(self, number: int, step: Step, code: list[str]) -> list[str]:
        # As in a worker, a parent goes on whatever becomes of a child. Only one status counts.
        if number in self.endings:
            code = [*code[:-1], f"sys.exit({code[-1]})"]
        for at, rewrite in self.additions.rewrites:
            code = rewrite(code) if at == number else code
        return code


def _repeatable(program: Source) -> set[int]:
    """The calls that can be made again, with no effect on anything that follows."""
    steps, halting = program.case.steps, set[int]()
    for number, step in enumerate(steps):
        if isinstance(step, Process) and step.halts:
            halting.update(range(number, number + len(list(walk(step)))))
    return {
        number
        for number, step in enumerate(steps)
        if isinstance(step, Call) and number not in halting and program.is_repeatable(step, number)
    }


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


def _library_imports(program: Source, before: str) -> list[str]:
    lines = []
    for module in program.case.program:
        if module.name == before:
            break
        lines.append(program.importing(module))
    return lines


def _source(program: Source, processes: list[str], setup: tuple[str, ...] = ()) -> list[str]:
    """The main module, after its helpers: patches first, so that they are on for all the rest."""
    main = program.case.program[-1]
    # A patch is the helper with its name, or else a change in how the dialect spells the program.
    names = (patch.replace("-", "_") for patch in program.case.patches)
    patches = [f"{name}()" for name in names if name in program.dialect.excerpts.by_name]
    # As in a worker. Python's own cache can hide an edit, and changes how a function is pickled.
    uncached = ["sys.dont_write_bytecode = True"] if len(program.case.program) > 1 else []
    prologue = [
        *uncached,
        *program.prologue(),
        *patches,
        *setup,
        *_library_imports(program, main.name),
    ]
    return [*filter(None, ["\n".join(prologue)]), *program.module(main), *processes]


def _libraries(program: Source) -> dict[str, str]:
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
        padded = any(edit.keeps_stamp for edit in edits)
        size = max(len(t.encode()) for t in texts.values()) if padded else 0
        files |= {name: t + "\n" * (size - len(t.encode())) for name, t in texts.items()}
    return files
