"""Whether a case of graphs is well formed. Its types are the reference's to check."""

import math
import re
from collections.abc import Set

import numpy as np

from homonym.case import limits
from homonym.case.checks import at_most, defined, distinct_ids, need
from homonym.case.edit import find
from homonym.case.model import (
    Call,
    Case,
    ElementType,
    Function,
    Make,
    Node,
    Record,
    Ref,
    Tensor,
)
from homonym.errors import BadInput
from homonym.history.validate import frame, makes_and_calls
from homonym.programs.graph import ops
from homonym.programs.graph.meaning import legal
from homonym.programs.graph.meaning.calls import CALLS
from homonym.programs.graph.meaning.forms import FORMS, is_one_expression, recurs

FACTORY_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
# An op's name may also be a string, with escapes.
_FOREIGN_CALL = re.compile(r'custom_call(?! @__cudnn\$fusion\()|"[^"\n]*\\[^"\n]*"\s*\(')


def validate(case: Case) -> None:
    """Raise BadInput, naming the place and the cause, unless a case of graphs is well formed."""
    frame(case)
    items, steps = [item for module in case.program for item in module.items], case.steps
    at_most(len(items), limits.FUNCTIONS, "definitions")
    all_ids = distinct_ids(
        [item.id for item in (*items, *steps) if isinstance(item, Function | Make)]
    )
    functions: dict[str, Function] = {}
    callable_ids: set[str] = set()
    for item in items:
        if isinstance(item, Make):
            _make(item, functions, callable_ids)
        else:
            _function(item, callable_ids, all_ids)
            functions[item.id] = item
        if isinstance(item, Make) or not item.factories:
            callable_ids.add(item.id)
    callable_ids -= {id_ for id_, function in functions.items() if function.kind == "inner"}
    for number, step, made in makes_and_calls(case):
        if isinstance(step, Make):
            _make(step, functions, callable_ids | made)
        else:
            defined(step.callee, callable_ids | made, f"step {number}")
            need(step.given is None, f"step {number}: only a tree program has `given`")
            for arg in step.args:
                _tensor(arg, f"step {number}", is_argument=True)
    if case.original:
        called = {step.callee for step in steps if isinstance(step, Call)}
        is_plain = len(case.program) == 1 and not case.makes and called == {items[-1].id}
        need(is_plain, "an original module stands for the last function, and only that is called")
        runs_code = _FOREIGN_CALL.search(case.original)
        need(not runs_code, "an original module has no custom call but that of a cuDNN fusion")
    _inner_functions(case)
    records = set(find(case.history, Record))
    serials = {record.serial for record in records}
    need(len(serials) == len(records), "two different records have one serial")
    need(serials <= set(range(limits.RECORDS)), f"a serial is from 0 to {limits.RECORDS - 1}")


def _tensor(tensor: Tensor, where: str, is_argument: bool = False) -> None:
    wrappable = is_argument and not tensor.shape
    need(wrappable or not tensor.record, f"{where}: only a scalar argument can be in a record")
    at_most(len(tensor.shape), limits.RANK, f"axes in {where}")
    need(all(size >= 0 for size in tensor.shape), f"{where}: a size is negative")
    size = math.prod(min(max(size, 1), limits.ELEMENTS + 1) for size in tensor.shape)
    need(size <= limits.ELEMENTS, f"{where}: a tensor has more than {limits.ELEMENTS} elements")
    need(0 < len(tensor.data) <= size, f"{where}: a tensor needs from 1 to {size} values")
    for item in tensor.data:
        if isinstance(item, bool) or tensor.dtype == "bool":
            fits = isinstance(item, bool) and tensor.dtype == "bool"
        elif tensor.dtype in legal.INTEGERS:
            least, most = legal.extremes(tensor.dtype)
            fits = least <= item <= most and item == int(item)
        else:
            fits = (
                abs(item)
                <= legal.LARGEST["float32" if tensor.dtype == "bfloat16" else tensor.dtype]
            )
        if not fits:
            raise BadInput(f"{where}: {str(item)[:40]} is not a valid {tensor.dtype}")
    if tensor.dtype == "bfloat16":
        data = np.array(tensor.data, dtype=np.float64)
        need((legal.nearest(data, "bfloat16") == data).all(), f"{where}: not exact in bfloat16")


def _function(function: Function, callable_ids: Set[str], all_ids: Set[str]) -> None:
    where = f"function {function.id}"
    at_most(len(function.body), limits.NODES, f"nodes in {where}")
    at_most(len(function.factories), limits.FACTORIES, f"factories around {where}")
    for count in map(len, (function.params, function.captures, function.results)):
        at_most(count, limits.PARAMS, f"parameters, captures or results of {where}")
    for name in (function.name, *(factory.name for factory in function.factories)):
        # Compilers put names into file names, so a name must not be a path.
        plain = name.isprintable() and not set(name) & set("/\\")
        need(plain, f"{where}: name {name[:40]!r} has a slash or an unprintable character")
        need(0 < len(name.encode()) <= limits.NAME_BYTES, f"{where}: a name is empty or too long")
    for factory in function.factories:
        at_most(len(factory.name), limits.FACTORY_NAME_BYTES, f"bytes in a factory of {where}")
        need(FACTORY_NAME.fullmatch(factory.name), f"{where}: {factory.name!r} is no identifier")
    distinct_ids(
        (*function.captures, *function.params, *(node.id for node in function.body)), all_ids
    )
    scope = {*function.captures, *function.params}
    callees = {*function.captures, *callable_ids}
    for node in function.body:
        here = f"{where}, {node.id}"
        check_node(node, here)
        for arg in node.args:
            defined(arg, scope, here)
        for callee in node.callees:
            defined(callee, callees, here)
        scope.add(node.id)
    need(function.results, f"{where} returns nothing")
    for result in function.results:
        defined(result, scope, where)
    used = {*function.results, *(u for n in function.body for u in (*n.args, *n.callees))}
    for local in (*function.captures, *(node.id for node in function.body)):
        need(local in used, f"{where}: {local} is never used")
    need(len(function.defaults) <= len(function.params), f"{where} has too many defaults")
    for default in function.defaults:
        _tensor(default, where)
        need(not default.shape, f"{where}: a default must be a scalar")
    need(not function.anonymous or is_one_expression(function), f"{where} does not fit a lambda")
    need(function.params or not recurs(function), f"{where} recurs, so it needs a parameter")
    if any(node.op == "rewrap" for node in function.body):
        node, *others = function.body
        whole = not others and node.args == function.params and function.results == (node.id,)
        need(whole, f"{where}: rewrap must be the whole body, and pass every parameter on")


def _inner_functions(case: Case) -> None:
    """An inner function is written out in each function that calls it, and exists nowhere else."""
    inner = {id_ for id_, function in case.functions.items() if function.kind == "inner"}
    for ref in find(tuple(case.makes), Ref):
        need(ref.id not in inner, f"inner function {ref.id} cannot be captured")
    for module in case.program:
        functions = {item.id: item for item in module.items if isinstance(item, Function)}
        for function in functions.values():
            where = f"function {function.id}"
            if function.kind == "inner":
                calls = any(node.callees or node.op == "recur" for node in function.body)
                compiled = function.cached or function.options or function.eager
                plain = not (calls or compiled or function.factories or function.parallel)
                need(plain, f"{where} is inner, so it has no callee, factory, cache or option")
                need(len(function.results) == 1, f"{where} is inner, so it has one result")
            for node in function.body:
                encloses = node.op in ("call_closed", "call_nonlocal")
                if encloses or inner.intersection(node.callees):
                    fits = (encloses or node.op == "call") and not function.anonymous
                    near = node.callees[0] in inner and node.callees[0] in functions
                    need(fits and near, f"{where}, {node.id}: no call of an inner function")


def check_node(node: Node, where: str) -> None:
    ints: int | None = 1
    takes_dtype: bool | None = False
    arity, callees, attrs, modes = range(1, 2), range(1), tuple[str, ...](), tuple[str, ...]([""])
    if form := FORMS.get(node.op):
        arity = range(form.arity, (limits.NODES if form.variadic else form.arity) + 1)
        ints, callees = form.ints, range(form.callees, form.callees + 1)
    elif control := CALLS.get(node.op):
        arity = range(0 if node.op in ("call", "call_symbol") else 1, limits.NODES)
        ints, callees, attrs, modes = control.ints, control.callees, control.attrs, control.modes
        need(node.op != "loop" or 0 not in node.ints, f"{where}: a loop must run at least once")
    elif op := ops.OPS.get(node.op):
        arity, ints, attrs, modes, takes_dtype = (
            op.arity,
            op.ints,
            op.attrs,
            op.modes,
            op.takes_dtype,
        )
    else:
        need(node.op == "item", f"{where}: unknown op {node.op[:40]!r}")
    for count, counts, what in (
        (len(node.args), arity, "args"),
        (len(node.callees), callees, "callees"),
    ):
        more = " or more" if counts[1:] else ""
        need(count in counts, f"{where}: {node.op} takes {counts[0]}{more} {what}")
    need(ints in (None, len(node.ints)), f"{where}: {node.op} takes {ints} ints")
    need(all(0 <= i <= limits.ELEMENTS for i in node.ints), f"{where}: ints are out of range")
    need(node.mode in modes, f"{where}: {node.op} has no mode {node.mode[:40]!r}")
    need(len(dict(node.attrs)) == len(node.attrs), f"{where}: an attribute is given twice")
    for name, numbers in node.attrs:
        need(name in attrs, f"{where}: {node.op} has no attribute {name[:40]!r}")
        fits = len(numbers) <= limits.PARAMS and all(abs(n) <= limits.ELEMENTS for n in numbers)
        need(fits, f"{where}: {name} is out of range")
    fits = takes_dtype in (None, node.dtype is not None)
    need(fits, f"{where}: {node.op} takes {'a' if takes_dtype else 'no'} dtype")
    need((node.value is None) != (node.op == "const"), f"{where}: value goes with const")
    if node.value:
        _tensor(node.value, where)
    at_most(len(node.edits), limits.REVISIONS, f"edits of {where}")
    for edit in node.edits:
        _tensor(edit, where)
        alike = node.value and (edit.dtype, edit.shape) == (node.value.dtype, node.value.shape)
        need(alike, f"{where}: an edit changes a constant, and keeps its type")


def _make(make: Make, functions: dict[str, Function], visible: Set[str]) -> None:
    where = f"make {make.id}"
    defined(make.function, functions.keys(), where)
    function = functions[make.function]
    need(make.given is None and not make.route, f"{where}: only a tree has `given` or `route`")
    need(function.factories, f"{where}: {function.id} has no factory")
    count = len(function.captures)
    need(len(make.captures) == count, f"{where}: {function.id} takes {count} captures")
    for capture in make.captures:
        if isinstance(capture, Ref):
            defined(capture.id, visible, where)
        elif not isinstance(capture, ElementType):
            tensors = (capture,) if isinstance(capture, Tensor) else capture.items
            need(0 < len(tensors) <= limits.PARAMS, f"{where}: a tuple is empty or too long")
            for tensor in tensors:
                _tensor(tensor, where)
