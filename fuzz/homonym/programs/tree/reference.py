"""What each call of a tree program must give: what CPython gives, from the same source."""

import functools
import warnings
from typing import Any, NamedTuple

import numpy as np

from homonym.case import limits
from homonym.case.model import Call, Case, Make, Module, Process
from homonym.errors import BadInput
from homonym.history.surroundings import surroundings
from homonym.programs.tree import observing
from homonym.programs.tree.check import Path
from homonym.programs.tree.forest import Forest
from homonym.programs.tree.standins import StandIns
from homonym.programs.tree.watching import FILE, Trap, Watcher
from homonym_oracles.results import ANY_EXCEPTION


class Answer(NamedTuple):
    texts: tuple[str, ...] = ()  # As `observed` gives them.
    raises: str = ""
    results: tuple[str, ...] = ()  # How each of the function's own is best shown to a reader.
    is_tuple: bool = False
    overlaps: bool = False  # Some statement reads an array in the memory that it writes to.
    # Whether its last text counts the blocks of memory that it leaks. After an exception it may.
    counts_memory: bool = False


class Trapped(NamedTuple):
    """Numba is free to do something else in this call, or it does not end."""

    path: Path
    reason: str


def answers(case: Case) -> dict[int, Answer | Trapped]:
    """By step, for a well-formed case."""
    return _answers(case.program, case.history)


@functools.lru_cache(maxsize=32)
def _answers(program: tuple[Module, ...], history: Process) -> dict[int, Answer | Trapped]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return _Run(Case("", program, history)).answers()
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise BadInput(f"Python cannot compile the program: {error}") from None


class _Run:
    """A program keeps no state, so a call depends only on its function and its arguments."""

    def __init__(self, case: Case) -> None:
        self.case, self.forest = case, Forest(case)
        self.watcher = Watcher(self.forest.marks)
        self.namespaces: dict[object, dict[str, Any]] = {}
        self.made: dict[str, object] = {}  # By id: how it was made.

    def answers(self) -> dict[int, Answer | Trapped]:
        found: dict[int, Answer | Trapped] = {}
        known: dict[object, Answer | Trapped] = {}
        places = surroundings(self.case)
        for number, step in enumerate(self.case.steps):
            revisions = dict(places[number].revisions)
            if isinstance(step, Make):
                self.made[step.id] = step.function, step.given
                namespace = self.namespace(revisions)
                make = self.source(step.function, number) if step.given else step.function
                namespace[step.id] = self.setting_up(functools.partial(eval, make, namespace))
            elif isinstance(step, Call):
                key = self.made.get(step.callee, step.callee), step.given, *revisions.items()
                if key not in known:
                    known[key] = self.answer(step, number, self.namespace(revisions))
                found[number] = known[key]
            if self.watcher.all_steps > limits.TREE_STEPS:
                raise BadInput(f"the case takes more than {limits.TREE_STEPS} steps")
        return found

    def namespace(self, revisions: dict[str, int]) -> dict[str, Any]:
        key = tuple(sorted(revisions.items()))
        if key not in self.namespaces:
            namespace = StandIns(self.watcher).namespace() | {"_w": self.watcher}
            roots = self.forest.statements(revisions)
            source = "\n".join(self.watcher.node(self.forest.roots[n], "", (n,)) for n in roots)
            self.setting_up(functools.partial(exec, compile(source, FILE, "exec"), namespace))
            self.namespaces[key] = namespace
        return self.namespaces[key]

    def source(self, function: str, number: int) -> str:
        root = self.forest.of_step[number]
        return f"{function}({self.watcher.node(self.forest.roots[root], 'args', (root,))})"

    def setting_up(self, action: Any) -> Any:
        self.watcher.reset()
        try:
            return self.watcher.run(action)
        except (Trap, Exception) as error:
            reason = self.watcher.trapped[1] if self.watcher.trapped else repr(error)
            raise BadInput(f"a definition has no value: {reason}") from None

    def answer(self, step: Call, number: int, namespace: dict[str, Any]) -> Answer | Trapped:
        watcher, results = self.watcher, []

        def observed(*args: Any, **kwargs: Any) -> tuple[str, ...]:
            return observing.observed(keeping, *args, **kwargs)

        def keeping(*args: Any, **kwargs: Any) -> Any:
            results.append(namespace[step.callee](*args, **kwargs))
            return results[0]

        code = compile(self.source("_observed", number), FILE, "eval")
        watcher.reset()
        try:
            try:
                texts = watcher.run(lambda: eval(code, namespace | {"_observed": observed}))
                watcher.step(None)
            except Exception as error:
                watcher.examine(error)
                # Iterations run at once, so any of them may be the first to raise.
                raises = ANY_EXCEPTION if watcher.left_a_loop else observing.raised(error)
                answer = Answer(raises=raises, overlaps=watcher.overlaps)
            else:
                is_tuple = isinstance(results[0], tuple)
                forms = tuple(map(_form, results[0] if is_tuple else results))
                counts = not watcher.has_caught
                texts = (*texts, "0") if counts else texts
                answer = Answer(texts, "", forms, is_tuple, watcher.overlaps, counts)
        except Trap:
            pass
        return Trapped(*watcher.trapped) if watcher.trapped else answer


def _form(value: Any) -> str:
    """`plain` if its `repr` in Numba is its text, and `array` if that of its list is."""
    if isinstance(value, np.ndarray):
        return "array" if value.dtype.kind in "biuf" else ""
    if type(value) in (tuple, list):
        return "plain" if all(_form(item) == "plain" for item in value) else ""
    is_plain = type(value) in (int, float, bool, str, type(None))
    return "plain" if is_plain or isinstance(value, np.integer | np.floating | np.bool_) else ""
