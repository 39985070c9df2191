"""One part's folder: a config.json beside its weights. No torch."""

import hashlib
import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

from polyphony import __version__
from polyphony.errors import PolyphonyError
from polyphony.files import read_versioned, sha256, visible_files, write_versioned

MODEL_FORMAT = 2
PARTS = ("backbone", "semantic", "condition", "segmenter")
EXTRA_PARTS = ("live", "familiarity")
"""Format 1 has neither."""
CONFIG = "config.json"
ORIGIN = "origin.json"
"""Beside a part or features in the pipeline: the digests of the parts that they were made with."""

type Digests = dict[str, str]


def write_config(folder: Path, config: dict[str, Any]) -> None:
    versions = {"polyphony": __version__, "torch": version("torch"), "timm": version("timm")}
    write_versioned(folder / CONFIG, {**config, "versions": versions}, MODEL_FORMAT)


def write_skipped(folder: Path) -> None:
    """Stand in for a part that this model does without."""
    write_config(folder, {"enabled": False})


def read_config(folder: Path) -> dict[str, Any]:
    """What `write_config` was given, less `enabled`."""
    config = read_versioned(folder / CONFIG, MODEL_FORMAT)
    config.pop("versions", None)
    config.pop("enabled", None)
    return config


def is_skipped(folder: Path) -> bool:
    return read_versioned(folder / CONFIG, MODEL_FORMAT).get("enabled") is False


def digest(folder: Path) -> str:
    """Names a part by its content, whichever packages' versions wrote it."""
    content = {CONFIG: json.dumps(read_config(folder), sort_keys=True)}
    for file in visible_files(folder):
        if file.name not in (CONFIG, ORIGIN):
            content[file.relative_to(folder).as_posix()] = sha256(file)
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def write_origin(folder: Path, parts: Digests) -> None:
    write_versioned(folder / ORIGIN, {"parts": parts}, MODEL_FORMAT)


def read_origin(folder: Path) -> Digests:
    return read_versioned(folder / ORIGIN, MODEL_FORMAT)["parts"]


def check_origin(folder: Path, parts: Digests) -> None:
    """Refuse a part, or features, that were made with other parts than these."""
    for name, expected in read_origin(folder).items():
        if parts[name] != expected:
            raise PolyphonyError(
                f"{folder}: was made with another {name} than the present one; "
                "run `dvc repro`, with no later stage frozen"
            )
