"""Copying into a script just the helpers and imports that it uses.

Helpers are ordinary modules of this package, so they are linted and typed. They are read here as
text, because importing them would import a compiler.
"""

import ast
import functools
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

# A name, or else a comment or a string, whose words name nothing. An f-string may use names.
_TOKEN = re.compile(r"""#.*|(f?)(["'])(?:\\.|(?!\2).)*\2|(?<![\w.])([A-Za-z_]\w*)""")
_PRAGMA = re.compile(r"  # (type: ignore|noqa).*")


@dataclass(frozen=True)
class Excerpt:
    text: str
    uses: frozenset[str] = frozenset()
    module: str = ""  # For an import, the top-level package.


@dataclass(frozen=True)
class Selection:
    standard_imports: list[str]
    other_imports: list[str]
    packages: list[str]  # Those outside the standard library.
    definitions: list[str]
    names: frozenset[str]


class Excerpts:
    """The top-level imports, functions, classes and constants of some files, by name."""

    def __init__(self, *paths: Path) -> None:
        self.paths = paths

    @functools.cached_property
    def by_name(self) -> dict[str, Excerpt]:
        return {name: excerpt for path in self.paths for name, excerpt in _read(path)}

    def needed_by(self, *sources: str, without: frozenset[str] = frozenset()) -> Selection:
        pending = {word for source in sources for word in _names(source)}
        chosen: set[str] = set()
        while pending := (pending & self.by_name.keys()) - chosen - without:
            chosen |= pending
            pending = {use for name in pending for use in self.by_name[name].uses}
        excerpts = [excerpt for name, excerpt in self.by_name.items() if name in chosen]
        imports = [excerpt for excerpt in excerpts if excerpt.module]
        others = [excerpt for excerpt in imports if excerpt.module not in sys.stdlib_module_names]
        return Selection(
            _merged(excerpt.text for excerpt in imports if excerpt not in others),
            _merged(excerpt.text for excerpt in others),
            sorted({excerpt.module for excerpt in others}),
            [excerpt.text for excerpt in excerpts if not excerpt.module],
            frozenset(chosen),
        )


def _names(source: str) -> Iterable[str]:
    for token in _TOKEN.finditer(source):
        if token[3]:
            yield token[3]
        elif token[1]:
            for field in re.findall(r"{([^{}]*)}", token[0]):
                yield from _names(field)


def _merged(imports: Iterable[str]) -> list[str]:
    groups: dict[str, list[str]] = {}
    for line in sorted(imports, key=lambda line: (line.startswith("from"), line)):
        head, _, name = line.partition("import ")
        groups.setdefault(line if " as " in line else head, []).append(name)
    return [
        head if " as " in head else f"{head}import {', '.join(names)}"
        for head, names in groups.items()
    ]


def _read(path: Path) -> Iterable[tuple[str, Excerpt]]:
    source = path.read_text(encoding="utf-8")
    lines = source.splitlines()
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            yield from _imports(statement)
        elif name := _defined_name(statement):
            text = _plain(statement, lines)
            uses = {node.id for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Name)}
            yield name, Excerpt(text, frozenset(uses - _locals(statement)))


def _imports(statement: ast.Import | ast.ImportFrom) -> Iterable[tuple[str, Excerpt]]:
    for alias in statement.names:
        module, text = alias.name, f"import {ast.unparse(alias)}"
        if isinstance(statement, ast.ImportFrom):
            module, text = statement.module or "", f"from {statement.module} {text}"
            if statement.level or module.partition(".")[0] in ("homonym", "__future__"):
                continue
        name = alias.asname or alias.name.partition(".")[0]
        yield name, Excerpt(text, module=module.partition(".")[0])


def _defined_name(statement: ast.stmt) -> str | None:
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return None


def _locals(statement: ast.stmt) -> set[str]:
    nodes = list(ast.walk(statement))
    stored = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    return stored | {node.arg for node in nodes if isinstance(node, ast.arg)}


def _plain(statement: ast.stmt, source: list[str]) -> str:
    """A definition's text, comments kept, without its annotations and docstrings."""
    first = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
    lines = dict(enumerate(source[first - 1 : statement.end_lineno], first))
    fields = {id(n) for c in ast.walk(statement) if isinstance(c, ast.ClassDef) for n in c.body}
    for node in ast.walk(statement):
        if isinstance(node, ast.FunctionDef):
            for arg in ast.walk(node.args):
                if isinstance(arg, ast.arg):
                    arg.annotation = None
            body = node.body[1:] if ast.get_docstring(node) else node.body
            start = min(n.lineno for n in (body[0], *getattr(body[0], "decorator_list", ())))
            for number in range(node.lineno, start):
                if not lines[number].lstrip().startswith("#"):
                    del lines[number]
            lines[node.lineno] = (
                f"{' ' * node.col_offset}def {node.name}({ast.unparse(node.args)}):"
            )
        elif isinstance(node, ast.AnnAssign) and node.value and id(node) not in fields:
            lines[node.lineno] = re.sub(r": .*? = ", " = ", lines[node.lineno], count=1)
    kept = (_PRAGMA.sub("", lines[number]) for number in sorted(lines))
    return "\n".join(line for line in kept if line.strip())
