"""Minimizer passes over a module's lines. The verifier turns away a candidate that is not valid."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec.structs import replace

from homonym.case.model import Case
from homonym.programs.interface import Passes
from homonym.programs.launches import names
from homonym.programs.launches.forms import form_of
from homonym.programs.launches.text import entries, printed, rewritten
from homonym.targets.mlir_gpu.probe.ir import SYMBOL, TABLES, VALUE, MlirOp, parse
from homonym_oracles.verdict import Verdict

_MOST_GUESSES = 3
_PLAIN = tuple("fghkmnpqrs")
_TERMINATOR = re.compile(r".*\b(return|yield|terminator|condition|br|cond_br)|[}^].*")
_PURE = ("arith.", "memref.load", "gpu.thread_id", "gpu.block_id")
# Clauses of a launch, and attributes.
_OPTIONAL = re.compile(
    rf" (?:module|function)\({SYMBOL}\)| (?:workgroup|private)\([^()]*\)| attributes \{{[^{{}}]*\}}"
)


def _defined(op: MlirOp) -> list[str]:
    return re.findall(VALUE, op.line.partition(" = ")[0]) if op.line.startswith("%") else []


def _operands(op: MlirOp) -> list[str]:
    return re.findall(VALUE, op.line)[len(_defined(op)) :]


def _users(root: MlirOp) -> dict[MlirOp, list[MlirOp]]:
    """Of each op's values, or of its symbol."""
    users: dict[MlirOp, list[MlirOp]] = {op: [] for op in root.walk()}
    for op, _, name in names.mentions(root):
        if name.owner is not op and name.owner.defines and not name.sort.startswith("chosen"):
            users[name.owner].append(op)

    def visit(op: MlirOp, scope: dict[str, MlirOp]) -> None:
        for inner in op.body:
            for value in _operands(inner):
                if value in scope:
                    users[scope[value]].append(inner)
            if inner.body:
                visit(inner, dict(scope))
            scope.update(dict.fromkeys(_defined(inner), inner))

    visit(root, {})
    return users


def _edited(case: Case, change: Callable[[list[MlirOp]], None]) -> Case:
    """`change` gets a copy of all the ops, in order."""
    ops = list(parse(case.original).walk())
    change(ops)
    return rewritten(case, printed(ops[0]))


def _with_line(case: Case, number: int, line: str) -> Case:
    def change(ops: list[MlirOp]) -> None:
        ops[number].line = line

    return _edited(case, change)


def _without(case: Case, numbers: Iterable[int]) -> Case:
    """Without those, all that uses them, and the arithmetic that only they used."""

    def change(ops: list[MlirOp]) -> None:
        users, gone = _users(ops[0]), set[MlirOp]()
        pending = [ops[n] for n in numbers]
        while pending:
            op = pending.pop()
            if op.parent and _TERMINATOR.fullmatch(op.kind):
                op = op.parent  # A region cannot do without it.
            if op not in gone:
                gone.update(op.walk())
                pending += (user for inner in op.walk() for user in users[inner])
        _sweep(ops, users, gone)

    return _edited(case, change)


def _sweep(
    ops: list[MlirOp],
    users: dict[MlirOp, list[MlirOp]],
    gone: set[MlirOp],
    kept: MlirOp | None = None,
) -> None:
    for op in reversed(ops):
        if op.kind.startswith(_PURE) and users[op] and gone.issuperset(users[op]):
            gone.add(op)
    for op in ops:
        op.body = [inner for inner in op.body if inner is kept or inner not in gone]


def _in_chunks(case: Case, numbers: Sequence[int]) -> Iterator[Case]:
    """Halves, quarters and so on, from the end. One that takes the last launch along is no use."""
    for size in (1 << n for n in reversed(range(len(numbers).bit_length()))):
        for end in range(len(numbers), 0, -size):
            candidate = _without(case, numbers[max(end - size, 0) : end])
            if "gpu.launch" in candidate.original:
                yield candidate


def focused(case: Case, verdict: Verdict) -> Iterator[Case]:
    """With only the entry that fails, or that a symbol in the complaint is or derives from."""
    root = parse(case.original)
    found = entries(root)
    named = [e for e in found if re.search(rf"{re.escape(e.name)}(?![^\W_])", verdict.actual)]
    guesses = found[verdict.step - 1 : verdict.step] if verdict.step else named[:_MOST_GUESSES]
    for kept in guesses:
        others = {entry.function for entry in found if entry is not kept}
        yield _without(case, [n for n, op in enumerate(root.walk()) if op in others])


def drop_calls(case: Case, failing: int) -> Iterator[Case]:
    if not failing:
        yield replace(case, history=replace(case.history, steps=()))


def drop_definitions(case: Case, failing: int) -> Iterator[Case]:
    ops = enumerate(parse(case.original).walk())
    return _in_chunks(case, [n for n, op in ops if op.parent and op.parent.kind in TABLES])


def drop_unused(case: Case, failing: int) -> Iterator[Case]:
    """All at once: the definitions that nothing uses and that launch nothing, then arithmetic."""
    users = list(_users(parse(case.original)).items())
    idle = [(n, op) for n, (op, found) in enumerate(users) if n and not found]
    yield _without(case, [n for n, op in idle if op.defines and "gpu.launch" not in printed(op)])
    yield _without(case, [n for n, op in idle if op.kind.startswith(_PURE)])


def drop_statements(case: Case, failing: int) -> Iterator[Case]:
    """Only those whose results are not used: the others go with their last user, or after it."""
    users = enumerate(_users(parse(case.original)).items())
    last = (
        n
        for n, (op, found) in users
        if op.parent and op.parent.kind not in ("", *TABLES)
        if not (found or _TERMINATOR.fullmatch(op.kind))
    )
    return _in_chunks(case, list(last))


def make_constants(case: Case, failing: int) -> Iterator[Case]:
    for n, op in reversed(list(enumerate(parse(case.original).walk()))):
        # The type of a result comes last, as a rule.
        type_ = re.search(r"\b(?:\d*x)?(i\d+|index|f32|f64)\)?(?:>| \{)?$", op.line)
        result = re.match(f"{VALUE} = ", op.line)
        if type_ and result and not op.kind.startswith(("arith.constant", "memref.get_global")):
            number = "1.000000e+00" if type_[1][0] == "f" else "1"
            line = f"arith.constant {'true' if '.cmp' in op.kind else f'{number} : {type_[1]}'}"

            def change(ops: list[MlirOp], n: int = n, line: str = result[0] + line) -> None:
                users, replaced = _users(ops[0]), set(ops[n].walk())
                ops[n].line, ops[n].body, ops[n].end = line, [], ""
                _sweep(ops, users, replaced, kept=ops[n])

            yield _edited(case, change)


def unwrap(case: Case, failing: int) -> Iterator[Case]:
    """Puts what a loop, a branch or an inner module holds in its place."""
    for n, op in enumerate(parse(case.original).walk()):
        if n and op.kind in ("module", "scf.for", "scf.if", "affine.for") and not _defined(op):

            def change(ops: list[MlirOp], n: int = n) -> None:
                op = ops[n]
                assert op.parent
                body = [inner for inner in op.body if inner.kind != "}"]
                if op.kind.endswith(".for"):
                    body.insert(0, MlirOp(f"{_operands(op)[0]} = arith.constant 0 : index"))
                place = op.parent.body.index(op)
                op.parent.body[place : place + 1] = body

            yield _edited(case, change)


def drop_clauses(case: Case, failing: int) -> Iterator[Case]:
    for n, op in enumerate(parse(case.original).walk()):
        for clause in _OPTIONAL.finditer(op.line):
            yield _with_line(case, n, op.line[: clause.start()] + op.line[clause.end() :])


def drop_parameters(case: Case, failing: int) -> Iterator[Case]:
    """The unused ones of a function that nothing calls."""
    for n, (op, users) in enumerate(_users(parse(case.original)).items()):
        form, captures, _ = form_of(op.line)
        if form == "function" and not users:
            needed = {value for inner in list(op.walk())[1:] for value in _operands(inner)}
            params = re.split(r", (?=%)", captures[0])
            kept = ", ".join(param for param in params if param.partition(":")[0] in needed)
            yield _with_line(case, n, op.line.replace(f"({captures[0]})", f"({kept})"))


def simpler_names(case: Case, failing: int) -> Iterator[Case]:
    """A letter for a name: wherever it occurs, since names derive from others, then on its own."""
    root = parse(case.original)
    found = names.own_names(root)
    texts = [*dict.fromkeys(name.text for name in found)]
    letter = next((letter for letter in _PLAIN if letter not in texts), None)
    for text in sorted(texts, key=len):
        if letter and text not in _PLAIN:
            for pattern in (re.escape(text), rf"\A{re.escape(text)}\Z"):
                new = {name: re.sub(pattern, letter, name.text) for name in found}
                yield rewritten(case, names.renamed(root, new))


def another_name(case: Case, failing: int) -> Iterator[Case]:
    root = parse(case.original)
    for name in names.own_names(root):
        yield rewritten(case, names.renamed(root, {name: next(names.fresh(root, "other"))}))


PASSES = Passes(
    structure=(
        drop_calls,
        drop_unused,
        drop_definitions,
        drop_statements,
        unwrap,
        make_constants,
    ),
    details=(drop_clauses, drop_parameters, simpler_names),
    all_details=drop_parameters,
    recheck=drop_statements,
    names=(),
    each_name=(),
    controls=(another_name, unwrap, drop_clauses, make_constants),
    most_runs=300,
)
