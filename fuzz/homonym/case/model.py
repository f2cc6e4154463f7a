"""A case is a program and a history: immutable data that means the same on every machine.

Definitions carry no types. A function takes the types of the values that reach it, as it does in
the compilers under test, so one factory can close over `1`, `1.0` and `True`.

An *id* refers to something inside the case. A *name* is what the compiler sees, and may repeat.
"""

from collections.abc import Iterator
from typing import Literal

import msgspec

DType = Literal[
    "bool",
    "int8", "int16", "int32", "int64",
    "uint8", "uint16", "uint32", "uint64",
    "bfloat16", "float16", "float32", "float64",
]  # fmt: skip
Kind = Literal["jit", "plain", "fused", "kernel", "constant", "ufunc", "gufunc", "inner"]
UFUNCS: tuple[Kind, ...] = ("ufunc", "gufunc")  # Written for scalars, and applied to each element.
MAIN = "main"


class Data(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The base of everything in a case."""


class Record(Data, frozen=True):
    """A user's class with one field. Classes with different serials may share a name."""

    serial: int
    name: Literal["Point", "Pair"] = "Point"
    form: Literal["namedtuple", "struct"] = "namedtuple"
    imported: bool = False  # It has a module of its own, and is not defined by the script.


class Tensor(Data, tag="tensor", frozen=True):
    """A scalar or an array. `data` repeats, in row-major order, until it fills `shape`."""

    dtype: DType
    data: tuple[bool | int | float, ...]
    shape: tuple[int, ...] = ()
    record: Record | None = None  # For a scalar argument: the class that it is wrapped in.


class Tuple(Data, tag="tuple", frozen=True):
    """A captured tuple."""

    items: tuple[Tensor, ...]


class Ref(Data, tag="ref", frozen=True):
    """A captured function: one that was made earlier, or one that needs no factory."""

    id: str


class ElementType(Data, tag="dtype", frozen=True):
    """A captured dtype."""

    dtype: DType


Capture = Tensor | Tuple | Ref | ElementType


class Node(Data, frozen=True):
    """One operation. `ops.OPS`, `calls.CALLS` and `forms.FORMS` say which fields it takes."""

    id: str
    op: str
    args: tuple[str, ...] = ()
    callees: tuple[str, ...] = ()
    ints: tuple[int, ...] = ()
    dtype: DType | None = None
    value: Tensor | None = None
    edits: tuple[Tensor, ...] = ()  # A constant's value from revision 1 of its module on.
    attrs: tuple[tuple[str, tuple[int, ...]], ...] = ()  # Each has a name.
    mode: str = ""

    def __getitem__(self, name: str) -> tuple[int, ...]:
        """An attribute that is left out is empty."""
        return dict(self.attrs).get(name, ())

    def with_attr(self, name: str, numbers: tuple[int, ...]) -> "Node":
        attrs = dict(self.attrs) | {name: numbers}
        return msgspec.structs.replace(self, attrs=tuple(pair for pair in attrs.items() if pair[1]))

    def at(self, revision: int) -> "Node":
        """This node as a revision of its module has it."""
        if not (revision and self.edits):
            return self
        return msgspec.structs.replace(self, value=self.edits[:revision][-1])


class Factory(Data, frozen=True):
    """One enclosing function, whose parameters the inner function captures."""

    name: str
    captures: tuple[str, ...] = ()


class Function(Data, tag="function", frozen=True):
    """A function inside zero or more factories, outermost first."""

    id: str
    name: str
    params: tuple[str, ...]
    body: tuple[Node, ...]
    results: tuple[str, ...]
    factories: tuple[Factory, ...] = ()
    kind: Kind = "jit"
    cached: bool = False
    options: tuple[str, ...] = ()
    scope: str = ""  # A second name: that of the IR module which its options put it in.
    defaults: tuple[Tensor, ...] = ()  # Of the last parameters.
    anonymous: bool = False  # Spelled as a lambda.
    eager: bool = False  # Declares each signature that it is used at, and compiles when defined.
    parallel: bool = False

    @property
    def captures(self) -> tuple[str, ...]:
        return tuple(capture for factory in self.factories for capture in factory.captures)


class Tree(Data, frozen=True, cache_hash=True):
    """An instance of a rule of `programs/tree/rules`, or with no rule a block or a list.

    A part that is text is a name or a literal.
    """

    rule: str = ""
    types: tuple[str, ...] = ()
    parts: tuple["Tree | str", ...] = ()


class Definition(Data, frozen=True):
    """A statement of a tree program's module, and what stands in its place from revision 1 on."""

    statement: Tree
    revisions: tuple[Tree, ...] = ()

    def at(self, revision: int) -> Tree:
        return (self.statement, *self.revisions)[: revision + 1][-1]


class Make(Data, tag="make", frozen=True):
    """Call a function's factories. In a module it runs on import; in a history it is a step."""

    id: str
    function: str
    captures: tuple[Capture, ...] = ()
    given: Tree | None = None  # In a tree program, the arguments of the factory.
    # There it may also run the function's file again: by `exec`, or as a module of another name.
    route: Literal["", "exec", "alias"] = ""


class Call(Data, tag="call", frozen=True):
    """Call a function, and check what it returns."""

    callee: str
    args: tuple[Tensor, ...] = ()
    given: Tree | None = None  # In a tree program, the arguments.


class Edit(Data, tag="edit", frozen=True):
    """Rewrite a library's file. A process keeps the revision that it, or its parent, imported."""

    module: str
    revision: int = 1
    keeps_stamp: bool = False  # The file's size and time of modification stay as they were.


class Lose(Data, tag="lose", frozen=True):
    """Delete cache files of one sort: all, or the `nth` by name, counted round from 0."""

    files: Literal["index", "data"]
    nth: int | None = None


class Forget(Data, tag="forget", frozen=True):
    """Make a process lose what its compiler holds in memory: at once, or to many other traces."""

    by: Literal["clear-caches", "many-traces"]


class Halt(Data, frozen=True):
    """The `nth` time that a process is about to write an index, or data, or has opened either.

    In a user's own code, a process may also halt once it has missed the cache, and only what it
    does for the function `of` counts.
    """

    point: Literal["index", "data", "open", "miss"]
    nth: int = 1
    of: str = ""


class Resume(Data, tag="resume", frozen=True):
    """Let a child run on, to its next halt or to its end."""

    process: str


class Process(Data, tag="process", frozen=True):
    """A process. As a step, it runs to its end or to a halt while its parent waits.

    A fork sees all that its parent had made. Either kind is sent pickled copies of `receives`.
    If its parent resumes it n times, it pauses at the first n `halts`, and dies at any other.
    """

    steps: tuple["Step", ...]
    start: Literal["fresh", "fork"] = "fresh"
    hash_seed: int = 0
    settings: tuple[str, ...] = ()
    receives: tuple[str, ...] = ()
    halts: tuple[Halt, ...] = ()
    id: str = ""  # Only for `Resume` to refer to.


Step = Make | Call | Process | Edit | Lose | Resume | Forget


class Module(Data, frozen=True):
    """A source file. `main` is the script itself; it comes last and imports the others."""

    name: str
    items: tuple[Function | Make, ...]
    definitions: tuple[Definition, ...] = ()  # A tree program has these, and no items.


class Workload(Data, frozen=True):
    """A user's own code, which stands in the place of a program. A call names an entry point."""

    kind: Literal["library", "tests", "script"]
    paths: tuple[str, ...] = ()  # Absolute. With none, it has yet to be told where its code is.
    args: tuple[str, ...] = ()  # For pytest, or for the script.
    folder: str = ""  # The one that pytest starts in.
    env: tuple[tuple[str, str], ...] = ()
    # The parts of a script that are left out, by number, while its source has this digest.
    cuts: tuple[int, ...] = ()
    digest: str = ""
    # A call is held against itself alone on an empty cache, unless one of these says otherwise.
    against_python: bool = False
    right: str | None = None  # Its answer on another toolchain.


class Case(Data, frozen=True):
    """A program and a history, the target they are for, and the patches they run under."""

    target: str
    program: tuple[Module, ...]
    history: Process
    patches: tuple[str, ...] = msgspec.field(default=(), name="remedies")
    workload: Workload | None = None
    # A user's module of MLIR, which is compiled as it is. Any program says what it has to give.
    original: str = ""

    @property
    def has_trees(self) -> bool:
        return any(module.definitions for module in self.program)

    @property
    def functions(self) -> dict[str, Function]:
        items = (item for module in self.program for item in module.items)
        return {item.id: item for item in items if isinstance(item, Function)}

    @property
    def steps(self) -> list[Step]:
        """Every step in the order it starts. Its position here is its *number*.

        Step 0 is the root process, and a process is known by the number of its own step.
        """
        return list(walk(self.history))

    @property
    def makes(self) -> list[Make]:
        items = (item for module in self.program for item in module.items)
        return [make for make in (*items, *self.steps) if isinstance(make, Make)]


def walk(step: Step) -> Iterator[Step]:
    yield step
    if isinstance(step, Process):
        for inner in step.steps:
            yield from walk(inner)


def numbered(process: Process, number: int) -> Iterator[tuple[int, Step]]:
    """The direct steps of process `number`, each with its own number."""
    number += 1
    for step in process.steps:
        yield number, step
        number += sum(1 for _ in walk(step))


def halts_of(child: Process, parent: Process) -> list[tuple[Halt, bool]]:
    """Each halt, and whether the child only pauses there."""
    resumes = parent.steps.count(Resume(child.id))
    return [(halt, n < resumes) for n, halt in enumerate(child.halts)]


def plain_number(value: float, dtype: DType) -> bool | int | float:
    """`value` as the Python type that stands for `dtype`."""
    return bool(value) if dtype == "bool" else int(value) if "int" in dtype else float(value)
