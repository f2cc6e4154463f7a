"""A case of trees as a `Program`."""

from collections.abc import Hashable, Iterator, Sequence, Set
from functools import cached_property

from homonym.case.model import Call, Case
from homonym.errors import BadInput
from homonym.history.features import history_features
from homonym.programs import needs
from homonym.programs.interface import Program
from homonym.programs.tree import calibration, types
from homonym.programs.tree.forest import Forest, prune
from homonym.programs.tree.passes import PASSES, expressions, statements
from homonym.programs.tree.reference import Answer, Trapped, answers
from homonym.programs.tree.render import call_source
from homonym.programs.tree.rules import RULES
from homonym.programs.tree.source import TreeSource
from homonym.programs.tree.validate import Typed, mended
from homonym.targets.interface import Conditions, Script
from homonym.targets.script.target import ScriptTarget
from homonym.text import one_line
from homonym_oracles.evidence import Raised
from homonym_oracles.results import Expectation, Expectations, Text
from homonym_oracles.verdict import Verdict

LEAKS = " leaks blocks of memory:"
# All but definitions and their options, which nothing can take the place of.
OPERATIONS = frozenset(
    rule.family
    for rule in RULES.values()
    if not (rule.is_plain or "module" in rule.needs or rule.family == "inner")
    if types.head(rule.gives) not in ("option", "flag", "params")
)


class TreeProgram(Program):
    passes = PASSES

    @cached_property
    def _forest(self) -> Forest:
        return Forest(self.case)

    @cached_property
    def _typed(self) -> Typed:
        return Typed(self.case)

    @cached_property
    def answers(self) -> dict[int, Answer]:
        try:
            self._script_target.check_history(self.case)
        except BadInput as error:
            raise BadInput(f"target {self.target.name} cannot run this case: {error}") from None
        found = {}
        for number, answer in answers(self.case).items():
            if isinstance(answer, Trapped):
                raise BadInput(f"step {number} has no defined result: {one_line(answer.reason)}")
            found[number] = answer
        return found

    @property
    def _script_target(self) -> ScriptTarget:
        if not (self.target.profile.takes_trees and isinstance(self.target, ScriptTarget)):
            raise BadInput("it takes graphs, and this is a program of Python")
        return self.target

    def validate(self) -> None:
        _ = self._typed

    def interpret(self) -> None:
        _ = self.answers

    @cached_property
    def features(self) -> frozenset[str]:
        routes = (make.route for make in self.case.makes if make.route)
        families = (rule.family for rule in self._forest.rules if not rule.is_plain)
        found = {*families, *routes, *history_features(self.case)}
        # A construct of another family, such as `nonlocal`, may define an inner function too.
        local = (rule for rule in self._forest.rules if "module" not in rule.needs)
        if any("inner" in rule.words for rule in local):
            found.add("inner")
        if any(isinstance(a, Answer) and a.overlaps for a in answers(self.case).values()):
            found.add("overlap")
        return frozenset(found)

    @property
    def operations(self) -> list[str]:
        rules = (rule for rule in self._forest.rules if not rule.is_plain)
        return [rule.family for rule in rules if rule.family in OPERATIONS]

    @property
    def names_may_meet(self) -> bool:
        return any(rule.family in ("factory", "lambda", "namesake") for rule in self._forest.rules)

    @property
    def size(self) -> int:
        return len(self.case.steps) + sum(not RULES[n.rule].is_plain for n in self._forest.nodes)

    @cached_property
    def expectations(self) -> Expectations:
        found = {}
        for number, step in enumerate(self.case.steps):
            if isinstance(step, Call):
                answer = self.answers[number]
                texts = tuple(map(Text, _places(answer), answer.texts))
                found[number] = Expectation(self.label(step), (), "", answer.raises, texts)
        return found

    def label(self, call: Call) -> str:
        assert call.given
        return one_line(call_source(self.label_of(call.callee), call.given), 200)

    def label_of(self, function: str) -> str:
        made = next((make for make in self.case.makes if make.id == function), None)
        if made is None:
            return function
        return call_source(made.function, made.given) if made.given else made.function

    def render(self, depth: str) -> Script:
        return self._script_target.script(
            TreeSource(self.case, self._typed, self.answers, observes=True)
        )

    def reproducer(self, verdict: Verdict, under: Conditions) -> str:
        observes = under.relaunch and verdict.oracle == "outcome"
        source = TreeSource(self.case, self._typed, self.answers, observes)
        return self._script_target.checked(source, verdict, under)

    def listing(self) -> str:
        return self._script_target.unchecked(
            TreeSource(self.case, self._typed, self.answers, observes=False)
        )

    def doubts(self, raised: Raised) -> Sequence[Set[Hashable]]:
        return calibration.doubts(self._forest, raised)

    def trial(self, constructs: Set[Hashable]) -> Case:
        return calibration.trial(self.case.target, constructs)

    def pruned(self) -> Case:
        return prune(mended(prune(self.case)))

    def parts(self) -> needs.Parts:
        own = (needs.Part("", rule.name) for rule in self._forest.rules if not rule.is_plain)
        lets = (node.parts[0] for node in self._forest.nodes if node.rule == "let")
        return needs.parts(self.case).union(own, (needs.Part(str(name), "let") for name in lets))

    def focused(self, verdict: Verdict) -> Iterator[Case]:
        return statements.focused(self.case, verdict)

    def without(self, operation: str, avoided: Set[str]) -> Iterator[Case]:
        return map(mended, expressions.without(self.case, operation, avoided))


def _places(answer: Answer) -> list[str]:
    """What each of its texts is, as words that go on from the call."""
    results = [f"[{n}] is" if answer.is_tuple else " is" for n in range(len(answer.results))]
    last = [" prints", LEAKS] if answer.counts_memory else [" prints"]
    arguments = [" leaves in an argument"] * (len(answer.texts) - len(results) - len(last))
    return [*results, *arguments, *last]
