"""What Numba does not support, or leaves undefined, beyond what a profile can say."""

from collections.abc import Sequence

from homonym.case.edit import find
from homonym.case.model import UFUNCS, Call, Case, Function, Make, Process, Record
from homonym.errors import BadInput
from homonym.programs.graph.meaning import forms
from homonym.programs.graph.meaning.reference import Instance, Meaning

_EFFECTS = forms.RAISING | forms.STORES
_VIEWS = frozenset(["slice", "transpose", "expand", "select", "vmap"])
_SYMBOLS = frozenset(["call_symbol"])


def guards(op: str, stack: Sequence[Function], settings: tuple[str, ...]) -> bool | None:
    """Inlined code takes its caller's options. So may a callee with no error model of its own."""
    own = stack[-1].options
    if op == "index":
        deciding = stack if "inline" in own else stack[-1:]
        checked = all("boundscheck" in function.options for function in deciding)
        return True if checked or "check-bounds" in settings else None
    explicit = "inline" not in own and ("numpy-errors" in own or "python-errors" in own)
    raises = {"numpy-errors" not in f.options for f in (stack[-1:] if explicit else stack)}
    return raises.pop() if len(raises) == 1 else None


def restrict(case: Case, meaning: Meaning) -> None:
    functions = case.functions.values()
    for function in functions:
        _check_body(function, meaning)
        _check_decorator(function, meaning)
    for instance in meaning.instances.values():
        _check_callees(instance, meaning)
        for node in (node for node in instance.function.body if node.op in ("vmap", "cond")):
            callee = instance.callees[node.callees[0]]
            _need(len(callee.function.results) == 1, f"a {node.op} has one result")
            _need(
                node.op == "cond" or not _reaches(callee, frozenset(["vmap"])), "vmap does not nest"
            )
    _check_symbols(case, meaning)
    _check_processes(case, meaning)
    if any(forms.uses(function, forms.STORES) for function in functions):
        for function in functions:
            views = (n for n in function.body if n.op in _VIEWS or n.op in ("loop", "cond"))
            aliases = any(meaning.type_of(function, node.id).shape for node in views)
            _need(not aliases, "a program that stores has no other views of arrays")


def _need(condition: object, problem: str) -> None:
    if not condition:
        raise BadInput(problem)


def _reaches(instance: Instance, ops: frozenset[str]) -> bool:
    return any(forms.uses(inner.function, ops) for inner in instance.reachable())


def _check_body(function: Function, meaning: Meaning) -> None:
    signatures: dict[str, object] = {}
    for node in function.body:
        if node.value and node.value.shape:
            raise BadInput("an array must be a capture or an argument, not a constant")
        if node.op in ("matmul", "sum", "amax", "pad"):
            operands = [meaning.types[function.id, arg] for arg in node.args]
            stacks = {t[0].shape[:-2] for t in operands} - {()}
            if any(len(types) > 1 for types in operands) or len(stacks) > 1:
                raise BadInput(f"{node.op} needs operands of one size, in equal stacks")
        if node.op == "call_symbol":
            types = [meaning.types.get((function.id, id_), []) for id_ in (*node.args, node.id)]
            if not all(len(t) == 1 and not t[0].shape and t[0].dtype[0] != "b" for t in types):
                raise BadInput("call_symbol needs scalars of one dtype each, not bool or bfloat16")
            (callee,) = node.callees
            if callee not in function.captures or signatures.setdefault(callee, types) != types:
                raise BadInput("call_symbol needs a captured callee, at one signature")
        if node.op == "vmap":
            rows, result = (meaning.types[function.id, id_] for id_ in (node.args[0], node.id))
            _need(rows == result and len(rows[0].shape) == 1, "vmap keeps the type of a vector")
        if node.op == "call_nonlocal":
            first, result = (meaning.types[function.id, id_] for id_ in (node.args[0], node.id))
            _need(first == result and len(first) == 1, "a nonlocal variable has one type")


def _check_decorator(function: Function, meaning: Meaning) -> None:
    where = f"function {function.id}"
    rewraps = forms.uses(function, frozenset(["rewrap"]))
    if forms.recurs(function):
        simple = function.kind == "jit" and not (function.factories or function.eager)
        _need(simple and "inline" not in function.options, f"{where} cannot recur")
    if function.eager or function.kind in UFUNCS:
        types = [t for param in function.params for t in meaning.types[function.id, param]]
        scalars = types and all(not t.shape and t.dtype != "bfloat16" for t in types)
        _need(scalars and not function.defaults, f"{where} needs scalars, and has no defaults")
    if function.kind in UFUNCS:
        results = [t for id_ in function.results for t in meaning.types.get((function.id, id_), [])]
        single = len(types) == len(function.params) and len(results) == 1
        single = single and not results[0].shape and results[0].dtype != "bfloat16"
        _need(single, f"{where} is a ufunc, so it has one signature and one scalar result")
        known = all("fastmath" in o or o == "boundscheck" for o in function.options)
        _need(known and not function.parallel, f"{where} has an option that ufuncs lack")
    _need(function.kind != "gufunc" or not rewraps, f"{where}: a gufunc has a body of its own")
    _need(not (rewraps and function.defaults), f"{where} has the defaults of what it wraps")


def _check_callees(instance: Instance, meaning: Meaning) -> None:
    function, where = instance.function, f"function {instance.function.id}"
    below = [inner.function for inner in instance.reachable()][1:]
    if function.kind in UFUNCS or function.parallel or function.anonymous:
        _need(not _reaches(instance, _EFFECTS), f"{where} can neither store nor raise")
    # Numba's own thread pool aborts on a parallel region within another.
    _need(not (function.parallel and any(f.parallel for f in below)), f"{where} nests threads")
    if function.eager and any(inner.eager for inner in below):
        typed = all(len(types) == 1 for types in meaning.types.values())
        _need(typed, f"{where} may need a signature that its callee does not declare")
    for node in function.body:
        for callee in (instance.callees[name] for name in node.callees):
            other = callee.function
            _need(other.kind != "gufunc", "only a history can call a gufunc")
            if other.kind == "ufunc":
                arrays = any(meaning.type_of(function, arg).shape for arg in node.args)
                _need(not arrays, f"{where} can call a ufunc only with scalars")
            if node.op == "rewrap":
                plain = other.kind == "jit" and not forms.recurs(other)
                _need(plain, f"{where} can wrap only a jitted function that does not recur")
            if node.op == "call_symbol":
                lazy = other.kind == "jit" and not other.eager
                whole = len(node.args) == len(other.params) and not _reaches(callee, _EFFECTS)
                _need(lazy and whole, f"{where} cannot call {other.id} by its symbol")


def _check_symbols(case: Case, meaning: Meaning) -> None:
    invoked = {invocation.instance for invocation in meaning.invocations}
    for instance in set(meaning.instances.values()) - invoked:
        if forms.uses(instance.function, _SYMBOLS):
            raise BadInput(f"{instance.id} binds a symbol but is never called, so has no types")
    # A symbol means something only in the process that bound it and in its forks. It is safe
    # in a cached caller only as a capture, since globals are not part of the cache key.
    exported = [i.id for module in case.program for i in module.items if isinstance(i, Make)]
    exported += [id_ for p in case.steps if isinstance(p, Process) for id_ in p.receives]
    for id_ in exported:
        if _reaches(meaning.instances[id_], _SYMBOLS):
            raise BadInput(f"{id_} binds a symbol, so it cannot be global or be sent")


def _check_processes(case: Case, meaning: Meaning) -> None:
    def threaded(id_: str) -> bool:
        return any(i.function.parallel for i in meaning.instances[id_].reachable())

    def visit(process: Process, started: bool, settings: tuple[str, ...]) -> None:
        for step in process.steps:
            if isinstance(step, Make | Call):
                started = started or threaded(step.id if isinstance(step, Make) else step.callee)
            elif isinstance(step, Process) and step.start == "fork":
                _need(not started, "a process cannot fork once it may have started threads")
                visit(step, started, settings)
            elif isinstance(step, Process):
                _need(not settings, "a process with settings cannot start a fresh one")
                visit(step, on_import, step.settings)

    items = (item.id for module in case.program for item in module.items)
    at_once = (meaning.instances[id_] for id_ in items if id_ in meaning.instances)
    on_import = any(_compiles_when_made(i.function) and threaded(i.id) for i in at_once)
    visit(case.history, on_import, case.history.settings)
    for step in case.steps:
        if isinstance(step, Call) and any(find(step, Record)):
            reached = meaning.instances[step.callee].reachable()
            typed = any(i.function.eager or i.function.kind in UFUNCS for i in reached)
            _need(not typed, "a record cannot be passed where a signature is declared")


def _compiles_when_made(function: Function) -> bool:
    return function.eager or function.kind == "gufunc"
