"""Which of the package's source files a script can reach through its imports."""

import ast
from pathlib import Path

ROOT = Path(__file__).parent.parent
PACKAGE = ROOT / "src" / "polyphony"


def imported(script):
    """The package's modules that one file imports, at its top or inside a function."""
    for node in ast.walk(ast.parse(script.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "polyphony":
            base = PACKAGE.joinpath(*node.module.split(".")[1:])
            for path in (base, *(base / alias.name for alias in node.names)):
                if path.with_suffix(".py").is_file():
                    yield path.with_suffix(".py")


def reachable(script):
    found, waiting = set(), [script]
    while waiting:
        new = set(imported(waiting.pop())) - found
        found |= new
        waiting += new
    return {path.relative_to(PACKAGE).as_posix() for path in found}
