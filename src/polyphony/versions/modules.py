"""The source files that some code can reach, and hashes that only a change of code moves."""

import ast
import hashlib
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from polyphony.errors import PolyphonyError

PACKAGE = Path(__file__).parent.parent


class Import(NamedTuple):
    """A name that an import statement gives, which may or may not be a module's."""

    name: str
    level: int
    """The dots of a relative import."""


class Outline(NamedTuple):
    """What a source file holds, whatever its comments, docstrings and layout."""

    code_hash: str
    imports: list[Import]
    texts: set[str]


def content_hash(file: Path) -> str:
    if file.suffix == ".py":
        return _outline(file).code_hash
    # Git may change a text file's line ends.
    return _hash(file.read_bytes().replace(b"\r\n", b"\n"))


def reachable(roots: Iterable[Path], project: Path, follows: Callable[[Path], bool]) -> set[Path]:
    """The roots, the modules that they import anywhere, and the data beside those that they name.

    Only the package's and the project's modules count, and only those for which `follows` is true.
    """
    found = set()
    waiting = list(roots)
    while waiting:
        file = waiting.pop()
        if file in found or not follows(file):
            continue
        found.add(file)
        if file.suffix == ".py":
            waiting += _needed_by(file, project)
    return found


@cache
def _needed_by(file: Path, project: Path) -> set[Path]:
    outline = _outline(file)
    needed = set()
    for name, level in outline.imports:
        parts = name.split(".")
        if level:
            folder = file.parents[level - 1]
        elif parts[0] == PACKAGE.name:
            folder = PACKAGE.parent
        else:
            folder = project
        for part in parts:
            entries = _entries(folder)
            if f"{part}.py" in entries:
                needed.add(folder / f"{part}.py")
            if part not in entries:
                break
            folder = folder / part
            if "__init__.py" in _entries(folder):
                needed.add(folder / "__init__.py")
    if file.is_relative_to(PACKAGE):
        named = [file.with_name(name) for name in _entries(file.parent) & outline.texts]
        for path in named:
            if path.is_file():
                needed.add(path)
            elif "__init__.py" not in _entries(path):
                needed.update(path / name for name in _entries(path) if name[0] != ".")
    return needed


@cache
def _entries(folder: Path) -> set[str]:
    return {path.name for path in folder.iterdir()} if folder.is_dir() else set()


@cache
def _outline(file: Path) -> Outline:
    """Read once, as Python imports a module once."""
    imports: list[Import] = []
    texts = set()

    # Unlike `ast.dump`, this gives the same in every version of Python: new fields are empty.
    def flatten(node: object) -> object:
        if isinstance(node, list):
            return [flatten(item) for item in node if not _is_docstring(item)]
        if isinstance(node, ast.Constant):
            if isinstance(node.value, str):
                texts.add(node.value)
            return repr(node.value)
        if not isinstance(node, ast.AST):
            return node
        if isinstance(node, ast.Import):
            imports.extend(Import(alias.name, 0) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            prefix = f"{node.module}." if node.module else ""
            imports.extend(Import(prefix + alias.name, node.level) for alias in node.names)
        fields = [(name, flatten(value)) for name, value in ast.iter_fields(node) if value]
        return type(node).__name__, fields

    try:
        code = flatten(ast.parse(file.read_bytes()).body)
    except SyntaxError as error:
        raise PolyphonyError(f"{file}, line {error.lineno}: {error.msg}") from None
    return Outline(_hash(ascii(code).encode()), imports, texts)


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]
