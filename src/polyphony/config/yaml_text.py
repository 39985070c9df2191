"""Reading YAML as people type it."""

from pathlib import Path
from typing import Any

import yaml

from polyphony.errors import PolyphonyError
from polyphony.files import read_text


class _Loader(yaml.SafeLoader):
    """Leaves `no` and `on` as text for the schema to convert, and refuses repeated keys."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f"{key.value!r} is set twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


_Loader.add_constructor(
    "tag:yaml.org,2002:bool",
    lambda _, node: {"true": True, "false": False}.get(node.value.lower(), node.value),
)


def read_yaml(path: Path) -> Any:
    try:
        return yaml.load(read_text(path), _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise PolyphonyError(f"{path}, line {line}: {error.problem}") from None
    except yaml.YAMLError as error:
        raise PolyphonyError(f"{path}: {error}") from None


def parse_value(text: str) -> Any:
    """A value as typed after `key=` on a command line."""
    try:
        return yaml.load(text, _Loader)
    except yaml.YAMLError:
        return text
