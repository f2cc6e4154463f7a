"""What a case must be like to have a valid module. A profile cannot express these."""

from collections import Counter

from homonym.case import limits
from homonym.case.model import Call, Case, Function, Kind, Node, Process
from homonym.errors import BadInput
from homonym.programs.graph.meaning.reference import Meaning
from homonym.targets.mlir_gpu.layout import units

# In groups that exclude each other.
OPTIONS: dict[Kind, tuple[tuple[str, ...], ...]] = {
    "jit": (("nested",),),
    "kernel": (("named",), ("chosen-module", "existing-module"), ("workgroup",), ("blocks",)),
    "plain": (("private",),),
    "constant": (("private",),),
}
_SCOPED = {"nested", "chosen-module", "existing-module"}
# LLVM's intrinsics and the runtime's interface: to define one is the program's own fault.
RESERVED = ("llvm.", "llvm_nvvm.", "mgpu")
_MOST_THREADS = 1024


def check(case: Case, meaning: Meaning) -> None:
    functions = case.functions
    _need(not any(isinstance(s, Process) for s in case.steps[1:]), "it has only one process")
    _need(not any(function.factories for function in functions.values()), "it has no factories")
    for (id_, local), types in meaning.types.items():
        dtype, shape = types[0]
        _need(len(types) == 1, f"{id_}, {local}: a value has one type")
        fits = len(shape) == 1 and shape[0] <= _MOST_THREADS and dtype != "bool"
        _need(fits or not shape, f"{id_}, {local}: a buffer holds up to {_MOST_THREADS} numbers")
    for call in (step for step in case.steps if isinstance(step, Call)):
        buffers = all(arg.shape for arg in call.args)
        _need(functions[call.callee].kind == "jit" and buffers, "a history passes buffers to hosts")
    for function in functions.values():
        _check_function(function, meaning)
        for node in function.body:
            _check_node(node, function, [functions[id_] for id_ in node.callees], meaning)
    _check_tables(case)


def _need(condition: object, problem: str) -> None:
    if not condition:
        raise BadInput(problem)


def _check_function(function: Function, meaning: Meaning) -> None:
    where, kind = function.id, function.kind
    allowed = {option for group in OPTIONS[kind] for option in group}
    _need(allowed >= set(function.options), f"{where}: an option is not for a {kind} function")
    _need(function.scope or not _SCOPED & set(function.options), f"{where} needs a scope")
    short = len(function.scope.encode(errors="replace")) <= limits.NAME_BYTES
    plain = function.scope.isprintable() and not set(function.scope) & set("/\\")
    _need(short and plain, f"{where}: a scope is named as a function is")
    for name in (function.name, function.scope):
        _need(not name.startswith(RESERVED), f"{where}: {name!r} is reserved")
    _need(len(function.results) == 1, f"{where}: a function has one result")
    result = meaning.type_of(function, function.results[0])
    _need(bool(result.shape) == (kind in ("jit", "constant")), f"{where}: wrong rank of result")
    _need(function.results[0] not in function.params or not result.shape, f"{where} only copies")
    if kind == "constant":
        ops = [node.op for node in function.body]
        _need(ops == ["const"] and not function.params, f"{where}: a constant is one const")


def _check_node(node: Node, owner: Function, callees: list[Function], meaning: Meaning) -> None:
    where = f"{owner.id}, {node.id}"
    if callees:
        kind = callees[0].kind
        _need((kind == "kernel") == (node.op == "vmap"), f"{where}: vmap goes with a kernel")
        _need(owner.kind == "jit" or kind in ("plain", "constant"), f"{where}: only hosts launch")
        copies = kind == "constant" and node.id in owner.results
        _need(not copies, f"{where}: a host function cannot return a constant")
    elif owner.kind != "constant":
        _need(not meaning.type_of(owner, node.id).shape, f"{where}: {node.op} is for scalars")
        operands = node.args[1:] if node.op == "select" else node.args
        dtypes = {meaning.type_of(owner, arg).dtype for arg in operands}
        _need(len(dtypes) <= 1, f"{where}: operands have one dtype")


def _check_tables(case: Case) -> None:
    found = units(case)
    tables = {name: [*unit.existing] for name, unit in found.items()}
    tables[""] = [*tables.get("", []), *filter(None, found)]
    for name, unit in found.items():
        tables[name] += (function.name for function in unit.functions.values())
    inner = (members for unit in found.values() for members in unit.existing.values())
    for table in (*tables.values(), *([f.name for f in members.values()] for members in inner)):
        for name, count in Counter(table).items():
            _need(count == 1, f"one module defines {name!r} twice")
