"""A function of HLO as cases for a tensor target."""

import re

import msgspec
from msgspec.structs import replace

from homonym.case import edit, limits
from homonym.case.model import MAIN, Call, Case, Module, Process
from homonym.errors import BadInput
from homonym.importing import arguments
from homonym.importing.builder import Held, Lacking
from homonym.importing.imported import Imported
from homonym.importing.translate import Translation, translate
from homonym.programs.graph.meaning.legal import Value
from homonym.programs.graph.meaning.reference import instantiate, leaves
from homonym.programs.graph.validate import validate
from homonym.targets.interface import Target
from homonym.targets.jax_cudnn.probe.hlo import CannotEvaluate, parse_hlo

_PLACE = re.compile(r"f\d+, v\d+ \((\w+)\): ")  # In the graph, which a user has not seen.


class ReadFunction(msgspec.Struct, frozen=True):
    """As `targets/jax/reader.py` gives it."""

    name: str
    hlo: str = ""
    original: str = ""
    obstacle: str = ""


def imported(
    target: Target, label: str, entry: ReadFunction, given: tuple[arguments.Arguments, ...] = ()
) -> Imported:
    """`given` has arguments to try, beside those that are drawn."""
    if entry.obstacle:
        return Imported(label, obstacle=entry.obstacle)
    try:
        found = translate(parse_hlo(entry.hlo), "f", "fused" in target.profile.kinds)
        return _imported(target, label, entry, found, given)
    except (Lacking, CannotEvaluate) as why:
        return Imported(label, obstacle=f"cannot evaluate {why}")
    except BadInput as error:
        return Imported(label, obstacle=_PLACE.sub(r"in a \1, ", str(error)))


def _imported(
    target: Target,
    label: str,
    entry: ReadFunction,
    found: Translation,
    given: tuple[arguments.Arguments, ...],
) -> Imported:
    draft, main = found.draft, found.draft.functions[-1]
    lacking = list(dict.fromkeys(str(o) for o in found.outputs if isinstance(o, Lacking)))
    obstacles = [f"cannot evaluate {', '.join(lacking)}"] if lacking else []
    if not main.results:
        return Imported(label, obstacle="; ".join(obstacles) or "it returns nothing")

    def calling(*calls: arguments.Arguments, options: tuple[str, ...] = ()) -> Case:
        items = (*draft.functions[:-1], replace(main, options=options))
        history = Process(tuple(Call(main.id, each) for each in calls))
        return edit.prune(Case(target.name, (Module(MAIN, items),), history))

    def evaluate(args: arguments.Arguments) -> tuple[tuple[Value, ...], float]:
        case = calling(args, options=[*ways.values()][-1])
        validate(case)
        meaning = target.interpret(case)
        if target.breaks_a_rule(case, meaning):
            raise BadInput("a cuDNN fusion in it is not one that XLA promises to compile")
        if meaning.undefined:
            raise BadInput("its result is undefined for each input that was tried")
        return leaves(meaning.results[1]), meaning.work

    ways = target.ways_to_compile(instantiate(calling(()))[main.id])
    fitting = [args for args in given if len(args) == len(draft.params)]
    trials = arguments.chosen(draft, evaluate, fitting)
    closeness = map(arguments.closeness, zip(*(trial.outputs for trial in trials), strict=True))
    outputs = []
    for number, output in enumerate(found.outputs):
        if not isinstance(output, Held):
            outputs.append(f"output {number} is not checked: it needs {output}")
        elif words := next(closeness):
            outputs.append(
                f"output {number}, {output.dtype}{list(output.shape)}, is checked {words}"
            )
        else:
            outputs.append(
                f"output {number} is not checked: on each input, nearly any value is legal"
            )
            obstacles.append("an output has no bounds")
    cases = [calling(*(trial.arguments for trial in trials), options=way) for way in ways.values()]
    changes = list(draft.changes)
    if not (entry.original or changes):
        changes.append("it has what StableHLO cannot hold, such as a fusion or a topk")
    if len(msgspec.json.encode([cases[0], entry.original])) > limits.FILE_BYTES // 2:
        changes.append("its text is too long to keep")
    try:
        validate(replace(cases[0], original=entry.original))
    except BadInput as error:
        changes.append(str(error))
    names = list(ways)
    if not changes:
        respelled, cases = cases[0], [replace(case, original=entry.original) for case in cases]
        if target.package == "jax":  # The module is past JAX's lowering, which may be at fault too.
            cases.append(respelled)
            names.append("its ops lowered anew")
    obstacle, changed = "; ".join(dict.fromkeys(obstacles)), tuple(dict.fromkeys(changes))
    return Imported(label, tuple(cases), tuple(outputs), obstacle, changed, tuple(names))
