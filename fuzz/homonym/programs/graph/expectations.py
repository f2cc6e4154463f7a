"""The reference's answers, in the form that the results oracle takes."""

from homonym.case.describe import call_label
from homonym.case.files import digest
from homonym.case.model import Call, Case, Ref
from homonym.case.reference import Instance, Meaning, leaves
from homonym.case.surroundings import surroundings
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

    places = surroundings(case)
    for number, step in enumerate(case.steps):
        if isinstance(step, Call) and number not in meaning.undefined:
            outputs = tuple(
                Interval(v.dtype, target.carrier(v), v.lo[0, ...], v.hi[0, ...], v.signed_zeros)
                for v in leaves(meaning.results[number])
            )
            place = places[number].settings, sorted(places[number].revisions.items())
            entry = digest((construction(meaning.instances[step.callee]), step.args, place))
            raises = str(meaning.thrown.get(number, ""))
            found[number] = Expectation(call_label(step, meaning), outputs, entry, raises)
    return found
