"""stages/versions.yaml, through which DVC learns that a stage's code has changed."""

import json
from collections.abc import Iterable
from pathlib import Path

from polyphony.config.yaml_text import read_yaml
from polyphony.files import write_text
from polyphony.versions.stamps import stage_stamp

VERSIONS = "stages/versions.yaml"
HEADER = """\
# The version of each stage's results. A stage reruns when its line changes. `+` marks edited code.
# The preflight stage writes this file.
"""


def current_stamps(folder: Path, stages: Iterable[str], kind: str) -> dict[str, str]:
    return {stage: stage_stamp(stage, kind, folder) for stage in stages}


def read_stamps(folder: Path) -> dict[str, str]:
    path = folder / VERSIONS
    return read_yaml(path) if path.is_file() else {}


def write_stamps(folder: Path, stamps: dict[str, str]) -> None:
    lines = [f"{stage}: {json.dumps(stamp)}\n" for stage, stamp in stamps.items()]
    write_text(folder / VERSIONS, HEADER + "".join(lines))
