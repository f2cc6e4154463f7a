"""The reference's answers, in the form that the results oracle takes."""

from homonym.case.files import digest
from homonym.case.model import Call, Case, Ref
from homonym.history.surroundings import surroundings
from homonym.programs.graph.meaning.describe import call_label
from homonym.programs.graph.meaning.legal import Licence
from homonym.programs.graph.meaning.reference import Instance, Meaning, leaves
from homonym.targets.interface import Target
from homonym_oracles.results import Expectation, Interval


def _meant(instance: Instance, known: dict[str, str]) -> str:
    """Equal for the same definitions with the same captures."""
    if instance.id not in known:
        values = [c for c in instance.captures.values() if not isinstance(c, Ref)]
        callees = [_meant(callee, known) for callee in instance.callees.values()]
        known[instance.id] = digest((instance.function.id, values, callees))
    return known[instance.id]


def expectations(case: Case, meaning: Meaning, target: Target) -> dict[int, Expectation]:
    found, known = {}, dict[str, str]()
    places = surroundings(case)
    for number, step in enumerate(case.steps):
        if isinstance(step, Call) and number not in meaning.undefined:
            outputs = tuple(
                Interval(v.dtype, target.carrier(v), v.lo[0, ...], v.hi[0, ...], v.signed_zeros)
                for v in leaves(meaning.results[number])
            )
            place = places[number].settings, sorted(places[number].revisions.items())
            instance = meaning.instances[step.callee]
            entry = digest((_meant(instance, known), step.args, place))
            if number in meaning.unordered and Licence.TF32 in target.licences(instance):
                entry = ""  # A GPU scatters with atomics.
            raises = str(meaning.thrown.get(number, ""))
            found[number] = Expectation(call_label(step, meaning), outputs, entry, raises)
    return found
