"""Passes over where and how functions are defined."""

from collections.abc import Iterator

from msgspec.structs import replace

from homonym.case import edit
from homonym.case.model import (
    MAIN,
    Call,
    Case,
    Edit,
    Factory,
    Function,
    Module,
    Node,
    Process,
    Ref,
)
from homonym.targets.registry import target_named


def _one_module(case: Case) -> Case:
    items = tuple(item for module in case.program for item in module.items)
    main = edit.rewrite(Module(MAIN, items), Node, lambda node: replace(node, edits=()))
    return replace(case, program=(main,))


def _one_library(case: Case) -> Case:
    items = tuple(item for module in case.program for item in module.items)
    case = edit.rewrite(case, Edit, lambda step: replace(step, module="lib"))
    return replace(case, program=(Module("lib", items), Module(MAIN, ())))


def _one_factory(function: Function) -> Function:
    if len(function.factories) < 2:
        return function
    return replace(function, factories=(Factory(function.factories[0].name, function.captures),))


def _optionless(function: Function) -> Function:
    return replace(function, options=())


def _uncached(function: Function) -> Function:
    return replace(function, cached=False)


def _jitted(function: Function) -> Function:
    return function if function.kind == "inner" else replace(function, kind="jit")


_PLAINER = (_optionless, _one_factory, _uncached, _jitted)


def plain_definitions(case: Case, failing: int) -> Iterator[Case]:
    """No libraries, nested factories, options, cache or fusion, in all functions at once."""
    flat = edit.rewrite(_one_module(case), Function, _one_factory)
    yield edit.rewrite(flat, Function, _optionless)
    yield flat
    yield _one_module(case)
    if any(edit.find(case.history, Edit)):
        yield _one_library(case)
    for change in _PLAINER:
        yield edit.rewrite(case, Function, change)


def plain_each_definition(case: Case, failing: int) -> Iterator[Case]:
    for function in case.functions.values():
        for change in _PLAINER:
            yield edit.with_function(case, change(function))
        for option in function.options:
            options = tuple(other for other in function.options if other != option)
            yield edit.with_function(case, replace(function, options=options))


def first_options(case: Case, failing: int) -> Iterator[Case]:
    """Of options that exclude each other, the first, so that one fault ends with one of them."""
    groups = target_named(case.target).profile.options
    for function in case.functions.values():
        for first, *others in groups:
            options = tuple(first if option in others else option for option in function.options)
            if options != function.options:
                yield edit.with_function(case, replace(function, options=options))


def drop_factories(case: Case, failing: int) -> Iterator[Case]:
    """A factory that captures nothing may as well be a plain definition."""
    for function in case.functions.values():
        if function.factories and not function.captures:
            yield _without_factory(case, function)


def _without_factory(case: Case, function: Function) -> Case:
    ids = {make.id: function.id for make in case.makes if make.function == function.id}
    case = edit.with_function(case, replace(function, factories=()))
    case = edit.rewrite(case, Function, lambda other: edit.substitute(other, ids))
    case = edit.rewrite(case, Ref, lambda ref: Ref(ids.get(ref.id, ref.id)))
    case = edit.rewrite(
        case, Call, lambda call: replace(call, callee=ids.get(call.callee, call.callee))
    )
    return edit.rewrite(
        case, Process, lambda p: replace(p, receives=tuple(r for r in p.receives if r not in ids))
    )
