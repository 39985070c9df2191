"""Running one stage: checked params, resume state, and errors with no traceback."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cached_property, reduce
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from polyphony.config.params import read_params, read_yaml
from polyphony.errors import PolyphonyError, exit_on_error
from polyphony.files import sha256
from polyphony.pipeline import paths

PACKAGE = Path(__file__).parent.parent
CODE_REMOTE = "polyphony"
"""dvc.yaml names source files through this DVC remote, whose URL is the package's folder."""
CODE_PREFIX = f"remote://{CODE_REMOTE}/"
SCRATCH_VARIABLE = "POLYPHONY_SCRATCH"
FINISHED = "finished"


class Stage:
    def __init__(self, name: str) -> None:
        self.name = name
        self.params = read_params(Path("params.yaml"))
        entry = read_yaml(Path("dvc.yaml"))["stages"][name]
        self.declared: dict[str, Any] = entry.get("do", entry)
        self.cleanup = ExitStack()

    @cached_property
    def scratch(self) -> Path:
        """A folder that outlives a kill, and is found again only by the very same work."""
        if inherited := os.environ.get(SCRATCH_VARIABLE):
            return Path(inherited)
        key = f"{self.name}-{self._fingerprint()}"
        # Two experiments may do the same work at once; each takes the first free folder.
        for slot in count():
            folder = paths.work_folder() / "resume" / f"{key}-{slot}"
            with suppress(Timeout):
                self.cleanup.enter_context(_lock(folder))
                break
        folder.mkdir(parents=True, exist_ok=True)
        (folder / FINISHED).unlink(missing_ok=True)
        return folder

    @property
    def checkpoint(self) -> Path:
        return self.scratch / "checkpoint.pt"

    def publish(self, folder: Path, output: Path) -> None:
        """Make an output of a folder in scratch, where its finished files survived any kill."""
        shutil.rmtree(output, ignore_errors=True)
        shutil.copytree(folder, output)

    def finish(self) -> None:
        """Until DVC has recorded the outputs, a kill reruns the stage. So its scratch stays, and
        the next stage to finish clears it."""
        for marker in list(paths.work_folder().glob(f"resume/*/{FINISHED}")):
            with suppress(Timeout), _lock(marker.parent):
                if marker.exists():
                    shutil.rmtree(marker.parent)
        if "scratch" in vars(self):
            (self.scratch / FINISHED).touch()

    def _fingerprint(self) -> str:
        """A hash of the params, inputs and code that dvc.yaml declares for this stage."""
        values = self.params.model_dump()
        chosen = [reduce(dict.__getitem__, k.split("."), values) for k in self.declared["params"]]
        digest = hashlib.sha256(json.dumps(chosen).encode())
        for dependency in self.declared["deps"]:
            path = Path(dependency.replace(CODE_PREFIX, f"{PACKAGE}/"))
            for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
                if file.is_file():
                    digest.update(f"{dependency}/{file.relative_to(path)} {sha256(file)}".encode())
        return digest.hexdigest()[:20]

    def check_code_link(self) -> None:
        """DVC must be watching the code that runs, or an upgrade would go unnoticed."""
        from dvc.config import Config

        linked = Path(Config.from_cwd()["remote"][CODE_REMOTE]["url"])
        for dependency in self.declared["deps"]:
            name = dependency.removeprefix(CODE_PREFIX)
            if name != dependency and sha256(linked / name) != sha256(PACKAGE / name):
                raise PolyphonyError(
                    f"this project follows the code in {linked}, but {PACKAGE} is running and "
                    "differs; run `polyphony link`"
                )


def _lock(scratch: Path) -> FileLock:
    locks = paths.work_folder() / "locks"
    locks.mkdir(parents=True, exist_ok=True)
    return FileLock(locks / scratch.name, timeout=0)


def run_stage(name: str, work: Callable[[Stage], None]) -> None:
    with exit_on_error():
        stage = Stage(name)
        if "DVC_STAGE" in os.environ:
            stage.check_code_link()
        with stage.cleanup:
            work(stage)
            if SCRATCH_VARIABLE not in os.environ:
                stage.finish()
