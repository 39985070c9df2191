"""roles.yaml: the role that each video was given, which it keeps when others are added."""

import json
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator

from polyphony.config.parsing import parse
from polyphony.config.section import Section
from polyphony.config.yaml_text import read_yaml
from polyphony.data.params import Data
from polyphony.files import write_text

Role = Literal["train", "validation", "test"]
TypedRole = Annotated[Role, BeforeValidator(lambda text: str(text).lower())]

HEADING = """\
# Each video's role in each split that has run: train, validation or test. Keep this file in git.
# To test on more videos, change their roles here. Lists in the dataset's splits/ overrule it.
"""


class Dealing(Section):
    """The params under `data` by which roles are dealt."""

    folds: int
    validation: float
    group: str | None
    camera: str | None

    @classmethod
    def of(cls, config: Data) -> Self:
        return cls(**config.model_dump(include=set(cls.model_fields)))


class RecordedRoles(Section):
    """The content of roles.yaml."""

    dealt_with: Dealing | None = None
    splits: dict[str, dict[str, TypedRole]] = {}

    @classmethod
    def read(cls, path: Path) -> Self:
        values = read_yaml(path) if path.is_file() else None
        return parse(cls, values or {}, path)

    def write(self, path: Path) -> None:
        dealing = self.dealt_with and self.dealt_with.model_dump()
        lines = [
            f"dealt_with: {json.dumps(dealing, ensure_ascii=False)}",
            "splits:" if self.splits else "splits: {}",
        ]
        for split, roles in sorted(self.splits.items()):
            lines.append(f"  {split}:")
            for name, role in sorted(roles.items()):
                lines.append(f"    {json.dumps(name, ensure_ascii=False)}: {role}")
        write_text(path, HEADING + "\n".join(lines) + "\n")
