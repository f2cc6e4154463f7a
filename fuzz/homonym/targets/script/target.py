"""The base of every target whose cases are Python programs."""

from abc import abstractmethod

from homonym.case.model import Call, Case, Edit, Lose, Process, Resume, Step, numbered, walk
from homonym.case.reference import Meaning
from homonym.targets.interface import Conditions, Script, Target
from homonym.targets.script import checks, history, launcher
from homonym.targets.script.program import Dialect, Program, block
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
        def observe(number: int, step: Step, code: list[str]) -> list[str]:
            if isinstance(step, Call):
                code = [*code[:-1], f"report({code[-1]})"]
            elif isinstance(step, Edit | Lose):
                code = [*code, f'disturbed("{"edit" if isinstance(step, Edit) else "loss"}")']
            return block(f"with step({number})", code)

        program = Program(case, meaning, self.dialect(case, meaning, depth, None))
        source = _source(program, history.processes(program, observe, lambda process: ""))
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
        root = self._start(case.history)

        def arguments(process: Process) -> str:
            return launcher.keywords(self._start(process))

        checked = verdict.step if additions.checked is None else additions.checked
        endings = _endings(case.history, 0, checked)

        def observe(number: int, step: Step, code: list[str]) -> list[str]:
            # As in a worker, a parent goes on whatever becomes of a child. Only one status counts.
            if number in endings:
                code = [*code[:-1], f"sys.exit({code[-1]})"]
            return additions.apply(number, step, code)

        blocks = history.processes(program, observe, arguments, additions.opening)
        source = _source(program, blocks, additions.setup)
        files = _libraries(program)
        if under.preload is not None:
            files["preload.py"] = under.preload
        env = self.environment(launcher.FOLDER, case.history.settings) | root
        start = launcher.launcher(verdict, under, self.scrubbed, env, files)
        needs = program.dialect.excerpts.needed_by(*source, start.code)
        packages = {*needs.packages}
        for text in _libraries(program).values():
            packages.update(program.dialect.excerpts.needed_by(text).packages)
        return _join(
            [
                "\n".join([launcher.docstring(under, sorted(packages)), *needs.standard_imports]),
                *(text for text in needs.definitions if start.calls(text)),
                *filter(None, [start.files, start.code]),
                "\n".join(["import preload"] * (under.preload is not None) + needs.other_imports),
                *(text for text in needs.definitions if not start.calls(text)),
                *source,
                "globals()[sys.argv[1]]()",
            ]
        )

    def _start(self, process: Process) -> dict[str, str]:
        """The variables in which the start of one fresh process may differ from another's."""
        own = self.environment("", process.settings)
        groups = self.profile.settings
        others = [self.environment("", (name,)) for group in groups for name in group]
        varying = {k: v for k, v in own.items() if any(other.get(k) != v for other in others)}
        return {"PYTHONHASHSEED": str(process.hash_seed), **varying}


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
