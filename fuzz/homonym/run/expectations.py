"""The reference's answers, in the form that the results oracle takes."""

from homonym.case.describe import call_label
from homonym.case.files import digest
from homonym.case.model import Call, Case, Process, Ref, numbered
from homonym.case.reference import Instance, Meaning, leaves
from homonym.targets.interface import Target
from homonym_oracles.results import Expectation, Interval


def expectations(case: Case, meaning: Meaning, target: Target) -> dict[int, Expectation]:
    found = {}
    constructions: dict[str, str] = {}

    def construction(instance: Instance) -> str:
        if instance.id not in constructions:
            values = [c for c in instance.captures.values() if not isinstance(c, Ref)]
            callees = [construction(callee) for callee in instance.callees.values()]
            constructions[instance.id] = digest((instance.function.id, values, callees))
        return constructions[instance.id]

    def visit(process: Process, number: int, settings: tuple[str, ...]) -> None:
        settings = settings if process.start == "fork" else process.settings
        for inner, step in numbered(process, number):
            if isinstance(step, Process):
                visit(step, inner, settings)
            elif isinstance(step, Call):
                outputs = tuple(
                    Interval(v.dtype, target.carrier(v), v.lo[0, ...], v.hi[0, ...], v.signed_zeros)
                    for v in leaves(meaning.results[inner])
                )
                entry = digest((construction(meaning.instances[step.callee]), step.args, settings))
                found[inner] = Expectation(call_label(step, meaning), outputs, entry)

    visit(case.history, 0, ())
    return found
