"""A graph program under construction."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from homonym.case.edit import rewrite
from homonym.case.model import (
    MAIN,
    Call,
    DType,
    ElementType,
    Function,
    Make,
    Module,
    Node,
    Ref,
    Tensor,
    Tuple,
)
from homonym.generate.choices import Choices
from homonym.generate.draft import Draft, Plan
from homonym.programs.graph.meaning.reference import Licences
from homonym.targets.profile import Profile


@dataclass(eq=False)
class Recipe:
    """The plan for a function of a graph program."""

    function: Function
    captures: tuple["Tensor | Tuple | ElementType | Recipe", ...] = ()
    inputs: list[tuple[Tensor, ...]] = field(default_factory=list)
    global_id: str | None = None
    named: tuple["Recipe", ...] = ()

    @property
    def callees(self) -> list["Recipe"]:
        return [capture for capture in self.captures if isinstance(capture, Recipe)]

    @property
    def portable(self) -> bool:
        """One that holds a symbol is not."""
        binds = any(node.op == "call_symbol" for node in self.function.body)
        return not binds and all(callee.portable for callee in self.callees)

    @property
    def is_cached(self) -> bool:
        return self.function.cached

    def calls(self, callee: str) -> list[Call]:
        return [Call(callee, args) for args in self.inputs]

    def make(self, id_: str, callee_ids: Mapping[Plan, str]) -> Make:
        captures = (Ref(callee_ids[c]) if isinstance(c, Recipe) else c for c in self.captures)
        return Make(id_, self.function.id, tuple(captures))


class GraphDraft(Draft):
    def __init__(self, choose: Choices, profile: Profile, licences: Licences) -> None:
        super().__init__(choose, profile)
        self.licences = licences
        self.items: list[Function | Make] = []

    def function_options(self) -> tuple[str, ...]:
        return self.options(self.profile.options, self.profile.share_with_options)

    def make_global(self, recipe: Recipe) -> str:
        if recipe.global_id is None:
            callee_ids: dict[Plan, str] = {
                callee: self.make_global(callee) for callee in recipe.callees
            }
            recipe.global_id = self.choose.new_id("f")
            self.items.append(recipe.make(recipe.global_id, callee_ids))
        return recipe.global_id

    def program(self) -> tuple[Module, ...]:
        """The definitions so far, with some of the first ones moved into libraries."""
        modules: list[Module] = []
        items = self.items
        for name in ("lib", "lib_1"):
            edited = "edit" in self.disruptions and not modules
            if edited or (items and self.choose.uses("libraries", 0.35, here=0.7)):
                # An inner function stays with the function that follows it.
                ends = [n for n, i in enumerate(items, 1) if getattr(i, "kind", "") != "inner"]
                cut = ends[-1] if edited and self.choose.chance(0.5) else self.choose.pick(ends)
                modules.append(Module(name, tuple(items[:cut])))
                items = items[cut:]
        main = Module(MAIN, tuple(items))
        if "edit" in self.disruptions:
            main = rewrite(main, Node, lambda node: replace(node, edits=()))
        return (*modules, main)


class Body:
    """The nodes of one function."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._constants: dict[str, str] = {}

    def add(
        self,
        op: str,
        *args: str,
        callees: tuple[str, ...] = (),
        ints: tuple[int, ...] = (),
        dtype: DType | None = None,
        value: Tensor | None = None,
        edits: tuple[Tensor, ...] = (),
    ) -> str:
        id_ = f"t{len(self.nodes) + 1}"
        self.nodes.append(Node(id_, op, args, callees, ints, dtype, value, edits))
        return id_

    def constant(self, dtype: DType, number: float) -> str:
        key = f"{dtype} {number!r}"
        if key not in self._constants:
            self._constants[key] = self.add("const", value=Tensor(dtype, (number,)))
        return self._constants[key]
