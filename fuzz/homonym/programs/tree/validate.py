"""Whether a case of trees is well formed, and making it so again after an edit."""

import contextlib
from dataclasses import replace

from homonym.case import limits
from homonym.case.checks import at_most, need
from homonym.case.edit import find
from homonym.case.model import Call, Case, Edit, Make, Process
from homonym.errors import BadInput
from homonym.history import validate
from homonym.history.surroundings import surroundings
from homonym.programs.tree import types
from homonym.programs.tree.check import NAME, Checker, Path, Place
from homonym.programs.tree.forest import Forest, defined_by
from homonym.programs.tree.grow import Builder, Stuck
from homonym.programs.tree.scope import Scope
from homonym.programs.tree.table import EXPRESSIONS

_MOST_MENDS = 40


class Typed:
    """A forest that has been checked. Making one raises BadInput at the first fault."""

    def __init__(self, case: Case, checker: Checker | None = None) -> None:
        self.forest, self._checker = Forest(case), checker or Checker()
        self.types: dict[str, str] = {}  # Of each global, and of what each step makes.
        validate.frame(case)
        need(not any(module.items for module in case.program), "a module has trees and items")
        at_most(self.forest.defined, limits.FUNCTIONS, "definitions")
        at_most(len(self.forest.nodes), limits.TREE_NODES, "rules")
        for module in case.program:
            for definition in module.definitions:
                most = 0 if module is case.program[-1] else limits.REVISIONS
                at_most(
                    len(definition.revisions), most, f"revisions of a definition in {module.name}"
                )
        self._history()
        self._processes()
        # A part that several revisions share was checked in each.
        self.sites = list({site.path: site for site in reversed(self._checker.sites)}.values())
        self.sites.sort(key=lambda site: site.path)

    def _module_scope(self, revisions: dict[str, int]) -> Scope:
        scope = Scope()
        for root in self.forest.statements(revisions):
            scope = self._checker.check(self.forest.roots[root], "", scope, (root,))
        self.types |= {name: variable.type for name, variable in scope.variables.items()}
        return replace(scope, facts=frozenset(["const"]))

    def _history(self) -> None:
        case = self.forest.case
        scopes: dict[object, Scope] = {(): self._module_scope({})}
        places = surroundings(case)
        edits = (step for step in case.steps if isinstance(step, Edit))
        for revisions in [{edit.module: edit.revision} for edit in edits]:
            self._module_scope(revisions)
        self._checker.sites.append(_NOWHERE)
        for number, step, made in validate.makes_and_calls(case):
            key = tuple(sorted(places[number].revisions.items()))
            scope = scopes[key] = scopes.get(key) or self._module_scope(dict(key))
            for id_ in sorted(made):
                scope = scope.bound(id_, self.types[id_])
            self._checker.sites.append(_NOWHERE)
            self._step(number, step, scope)
        self._checker.sites = [site for site in self._checker.sites if site is not _NOWHERE]

    def _step(self, number: int, step: Make | Call, scope: Scope) -> None:
        where = f"step {number}"
        name = step.function if isinstance(step, Make) else step.callee
        need(name in scope.variables, f"{where}: {name[:40]!r} is not defined here")
        type_ = scope.variables[name].type
        word, parts = types.split(type_)
        if isinstance(step, Call):
            need(type_ in types.CALLABLE, f"{where}: {name} cannot be called from Python")
            need(step.given and not step.args, f"{where}: a call of a tree has `given`, not `args`")
        else:
            is_new = NAME.fullmatch(step.id) and step.id not in self.types
            need(is_new, f"{where}: {step.id[:40]!r} must be a new letter and number")
            need(not step.captures, f"{where}: a make of a tree has `given`, not `captures`")
            fits = word == "factory" if step.given else step.route and type_ in types.CALLABLE
            need(fits, f"{where}: a make needs a factory and `given`, or a function and `route`")
            if step.route:
                library_of(self.forest.case, name)
            self.types[step.id] = parts[1] if step.given else type_
        if step.given:
            root = self.forest.of_step[number]
            self._checker.check(step.given, f"args[{parts[0]}]", scope, (root,))

    def _processes(self) -> None:
        case, marks = self.forest.case, self.forest.marks
        processes = list(find(case.history, Process))
        routes = any(make.route for make in case.makes)
        if "threads" in marks:
            forks = any(process.start == "fork" for process in processes)
            need(not forks, "a program that may start threads cannot fork")
        if "fixed" in marks:
            moves = routes or any(process.receives for process in processes)
            need(not moves, "a program with classes or kernels is neither sent nor run again")
        edits = any(isinstance(step, Edit) for step in case.steps)
        need(not (routes and edits), "a history with edits runs no file again")
        for process in (process for process in processes if process.settings):
            fresh = (child.start == "fresh" for child in find(process.steps, Process))
            need(not any(fresh), "a process with settings cannot start a fresh one")


_NOWHERE = Place((), "", "", Scope(), None)  # A fault after this lies in a step, and in no tree.


def library_of(case: Case, name: str) -> str:
    for module in case.program[:-1]:
        if any(name in defined_by(each.statement) for each in module.definitions):
            return module.name
    raise BadInput(f"{name} is not in a library, so its file cannot run again")


def mended(case: Case) -> Case:
    """What an edit has left ill-typed gives way to the simplest thing that fits, or to nothing."""
    tried: set[Path] = set()
    for _ in range(_MOST_MENDS):
        checker = Checker()
        with contextlib.suppress(BadInput):
            Typed(case, checker)
            break
        forest, last = Forest(case), checker.sites[-1] if checker.sites else _NOWHERE
        around = (
            site for site in reversed(checker.sites) if site.path == last.path[: len(site.path)]
        )
        sites = [site for site in around if site.path and site.path not in tried]
        # A result that is no longer there goes, unless it is the only one.
        spare = [
            s
            for s in sites
            if s.hole and s.hole.kind == "all" and len(forest.at(s.path[:-1]).parts) > 1
        ]
        for site in spare or sites:
            if spare or not site.type:
                case, tried = forest.with_parts({site.path: ()}), set()
                break
            tried.add(site.path)
            if is_expression(site):
                with contextlib.suppress(Stuck):
                    simplest = Builder(forest.names).expression(site.type, site.scope)
                    case = forest.with_parts({site.path: [simplest]})
                    break
        else:
            break
    return case


def is_expression(site: Place) -> bool:
    """Whether any expression of its type may stand there."""
    kinds = EXPRESSIONS | {"many", "all"}
    return bool(site.type) and (site.hole is None or site.hole.kind in kinds)
