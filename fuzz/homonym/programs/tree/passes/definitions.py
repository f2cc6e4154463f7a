"""Passes over functions, factories and modules."""

import contextlib
from collections.abc import Iterator

from msgspec.structs import replace

from homonym.case import edit
from homonym.case.model import MAIN, Call, Case, Definition, Edit, Make, Module, Process, Tree
from homonym.programs.tree import types
from homonym.programs.tree.check import Part, Path, bindings_of, nodes, renamed, rule_of
from homonym.programs.tree.forest import Forest, defined_by
from homonym.programs.tree.grow import Builder, Stuck, parameters
from homonym.programs.tree.rules.functions import RESULTS
from homonym.programs.tree.scope import Scope
from homonym.programs.tree.validate import Typed, is_expression


def drop_routes(case: Case, failing: int) -> Iterator[Case]:
    for number, step in enumerate(case.steps):
        if isinstance(step, Make) and step.route and step.given:
            yield edit.splice(case, {number: [replace(step, route="")]})
        elif isinstance(step, Make) and step.route:
            yield _redirected(case, step.id, step.function)


def _redirected(case: Case, old: str, new: str) -> Case:
    return edit.rewrite(case, Call, lambda c: replace(c, callee=new) if c.callee == old else c)


def drop_revisions(case: Case, failing: int) -> Iterator[Case]:
    for old in (d for module in case.program for d in module.definitions if d.revisions):

        def first(definition: Definition, old: Definition = old) -> Definition:
            return Definition(old.statement) if definition == old else definition

        yield edit.rewrite(case, Definition, first)


def merge_modules(case: Case, failing: int) -> Iterator[Case]:
    if case.program[1:] and not any(edit.find(case.history, Edit)):
        definitions = tuple(each for module in case.program for each in module.definitions)
        yield replace(case, program=(Module(MAIN, (), definitions),))


def call_callees(case: Case, failing: int) -> Iterator[Case]:
    """Call from Python what the failing call's function calls, with its arguments if they fit."""
    step, typed = case.steps[failing], Typed(case)
    if not isinstance(step, Call):
        return
    for site in typed.sites:
        if isinstance(site.part, Tree) and site.part.rule == "call" and site.part.types[0] == "fn":
            callee, args = site.part.parts
            is_own = step.callee in defined_by(typed.forest.roots[site.path[0]])
            if (
                is_own
                and isinstance(args, Tree)
                and callee in typed.types
                and callee != step.callee
            ):
                own = step.given if step.given and step.given.types == args.types else args
                yield edit.splice(case, {failing: [Call(str(callee), given=own)]})


def earlier_callees(case: Case, failing: int) -> Iterator[Case]:
    """Every call of one function goes to the first that has its type."""
    known = Typed(case).types
    for name in dict.fromkeys(step.callee for step in case.steps if isinstance(step, Call)):
        first = next(other for other, type_ in known.items() if type_ == known[name])
        if first != name:
            yield _redirected(case, name, first)


def plain_functions(case: Case, failing: int) -> Iterator[Case]:
    """Move an expression out of a recursion, a class or a kernel, and call only its function."""
    typed = Typed(case)
    builder = Builder(typed.forest.names)
    for site in typed.sites:
        root = typed.forest.roots[site.path[0]]
        is_own = len(site.path) == 2 and site.hole and site.hole.is_inner and is_expression(site)
        if not is_own or root.rule in ("def", "parallel") or site.type not in RESULTS:
            continue
        if all(rule_of(node).is_plain for node in nodes(site.part)):
            continue
        known = {
            name: v.type for name, v in site.scope.variables.items() if name in ("p", "q", "r")
        }
        signature, params = parameters(list(known.values()))
        name, result = builder.name("f"), renamed(site.part, dict(zip(known, "pqr", strict=False)))
        function = Tree("def", (site.type, signature), (Tree(), name, params, Tree(), result))
        with contextlib.suppress(Stuck):
            args = builder.expression(f"args[{signature}]", Scope(facts=frozenset(["const"])))
            assert isinstance(args, Tree)
            *libraries, main = case.program
            main = replace(main, definitions=(*main.definitions, Definition(function)))
            history = Process((Call(name, given=args),))
            yield replace(case, program=(*libraries, main), history=history)


def unwrap_factories(case: Case, failing: int) -> Iterator[Case]:
    """A function of the script in the place of a closure, with globals for its captures."""
    forest = Forest(case)
    factories = {root.parts[0]: root for root in forest.roots if root.rule.startswith("factory")}
    builder = Builder(forest.names)

    def unwrapped(name: str, factory: Tree, given: Tree) -> list[Definition]:
        _, *captures, options, _, params, body, result = factory.parts
        bindings, names, found = bindings_of(factory), {}, []
        for capture, value, type_ in zip(captures, given.parts, given.types, strict=True):
            names[str(capture)] = value if isinstance(value, str) else builder.name("g")
            if isinstance(value, Tree):
                found.append(Tree("global", (type_,), (names[str(capture)], value)))
        parts = (options, name, params, renamed(body, names), renamed(result, names))
        return list(map(Definition, [*found, Tree("def", (bindings["R"], bindings["S"]), parts)]))

    def in_module(module: Module) -> Module:
        definitions = []
        for each in module.definitions:
            if each.statement.rule == "made" and not each.revisions:
                name, factory, given = each.statement.parts
                assert isinstance(given, Tree)
                definitions += unwrapped(str(name), factories[factory], given)
            else:
                definitions.append(each)
        if module.name == MAIN:
            for make in makes.values():
                assert make.given
                definitions += unwrapped(make.id, factories[make.function], make.given)
        return replace(module, definitions=tuple(definitions))

    steps = enumerate(case.steps)
    makes = {n: s for n, s in steps if isinstance(s, Make) and s.given and not s.route}
    if factories:
        yield edit.splice(edit.rewrite(case, Module, in_module), dict.fromkeys(makes, ()))


def drop_parameters(case: Case, failing: int) -> Iterator[Case]:
    """Plain parameters, and only those that are used."""
    typed = Typed(case)
    for site in typed.sites:
        if site.hole and site.hole.kind == "params" and isinstance(site.part, Tree):
            definition = typed.forest.at(site.path[:-1])
            holes = (hole for hole in rule_of(site.part).holes if hole.kind == "named")
            known = {h.name: types.filled(h.pattern, bindings_of(site.part)) for h in holes}
            others = (p for n, p in enumerate(definition.parts) if n != site.path[-1])
            used = {text for part in others for text in edit.texts(part)}
            kept = {name: type_ for name, type_ in known.items() if name in used}
            is_plain = rule_of(site.part).is_plain and rule_of(site.part).family == "params"
            if len(kept) < len(known) or not is_plain:
                with contextlib.suppress(Stuck):
                    yield _with_parameters(typed, site.path[:-1], definition, site.part, kept)


def _with_parameters(
    typed: Typed, path: Path, definition: Tree, params: Tree, kept: dict[str, str]
) -> Case:
    signature, plain = parameters(list(kept.values()))
    rule, names = rule_of(definition), dict(zip(kept, "pqr", strict=False))
    parts = [plain if part is params else renamed(part, names) for part in definition.parts]
    bindings = bindings_of(definition) | {"S": signature}
    changes: dict[Path, list[Part]] = {
        path: [Tree(rule.name, tuple(bindings[x] for x in rule.letters), tuple(parts))]
    }
    holes = rule_of(params).holes
    defaults = {
        holes[h.position - 1].name: params.parts[h.position] for h in holes if h.kind == "const"
    }

    def arguments(args: Part) -> Tree:
        assert isinstance(args, Tree)
        given = defaults | {h.name: args.parts[h.position] for h in rule_of(args).holes}
        if not given.keys() >= kept.keys():
            raise Stuck
        return Tree(
            f"args:{types.head(signature)}", plain.types, tuple(given[name] for name in kept)
        )

    callees = set(defined_by(definition))
    callees |= {make.id for make in typed.forest.case.makes if make.function in callees}
    for site in typed.sites:
        call = site.part
        is_call = isinstance(call, Tree) and call.rule == "call" and call.parts[0] in callees
        if isinstance(call, Tree) and is_call and site.path[: len(path)] != path:
            new = Tree(
                "call", (*call.types[:2], signature), (call.parts[0], arguments(call.parts[1]))
            )
            changes[site.path] = [new]
    for number, step in enumerate(typed.forest.case.steps):
        if isinstance(step, Call) and step.callee in callees and step.given:
            changes[typed.forest.of_step[number],] = [arguments(step.given)]
    return typed.forest.with_parts(changes)
