"""Each stage's stamp: the version of its results, and a mark for any code that differs from the
release's.

release.json holds both the versions and the hash of each module as it was released. So new code
reruns a stage only if the release raises its version, while an edit reruns all that reach it.
"""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

from polyphony.versions.modules import PACKAGE, content_hash, reachable

RELEASE = Path(__file__).with_name("release.json")
BACKBONES = PACKAGE / "model/backbone"
BACKBONE_STAGES = ("train_backbone", "extract_features", "extract_test_features")
"""Each kind of backbone has versions of its own for these."""
PROXIES = "proxies"

# These shape no result, or only through params whose values DVC watches.
UNWATCHED = (
    "__init__.py",
    "config/parsing.py",
    "config/schema.py",
    "errors.py",
    "model/start.py",
    "program.py",
    "progress.py",
    "runtime/choice.py",
    "runtime/params.py",
    "runtime/processes.py",
    "steps/foresight.py",
    "versions",
)


def stage_stamp(stage: str, kind: str, project: Path) -> str:
    """Such as `2`, or `2+5f3a9c1e` with edited code."""
    return _stamp(result_name(stage, kind), stage_files(stage, kind, project), project)


@cache
def proxy_version() -> str:
    """The stamp of the code that makes the cached copies of videos."""
    return _stamp(PROXIES, proxy_files(), PACKAGE)


@cache
def frozen_version(module: str = "model/frozen/component.py") -> str:
    """The stamp of the code that computes the cached frozen features."""
    files = reachable([PACKAGE / module], PACKAGE, _is_watched)
    return _stamp("extract_frozen", files, PACKAGE)


def result_name(stage: str, kind: str) -> str:
    return f"{stage}.{kind}" if stage in BACKBONE_STAGES else stage


def stage_files(stage: str, kind: str, project: Path) -> set[Path]:
    """The code that a stage's script and step can run, with this kind of backbone."""
    trains = stage.startswith("train_")

    def follows(file: Path) -> bool:
        # A component imports its train.py only to be fitted.
        return _is_watched(file) and (trains or file.name != "train.py")

    project = project.absolute()
    script = project / "stages" / f"{stage}.py"
    roots = [PACKAGE / "steps" / f"{stage}.py"]
    if script.is_file():
        roots.append(script)
    files = reachable(roots, project, follows)
    if BACKBONES / "kinds.py" in files:
        own = [BACKBONES / kind / "params.py"]
        if BACKBONES / "base.py" in files:
            own.append(BACKBONES / kind / "component.py")
        files |= reachable(own, project, follows)
    return files


def proxy_files() -> set[Path]:
    video = PACKAGE / "video"
    return reachable([video / "proxy.py"], PACKAGE, lambda file: file.parent == video)


def read_release() -> dict[str, Any]:
    return json.loads(RELEASE.read_bytes())


@cache
def _is_watched(file: Path) -> bool:
    return not any(file.is_relative_to(PACKAGE / name) for name in UNWATCHED)


def _stamp(result: str, files: set[Path], project: Path) -> str:
    release = read_release()
    edited = {}
    for file in files:
        folder = PACKAGE if file.is_relative_to(PACKAGE) else project.absolute()
        name = file.relative_to(folder).as_posix()
        actual = content_hash(file)
        if actual != release["modules"].get(name):
            edited[name] = actual
    version = release["results"].get(result, 1)
    if not edited:
        return str(version)
    mark = hashlib.sha256(json.dumps(edited, sort_keys=True).encode()).hexdigest()
    return f"{version}+{mark[:8]}"
