"""The pipeline without DVC, for `polyphony.train`.

`python -m polyphony.project.local STAGE` is how its steps start their other processes.
"""

import sys
from pathlib import Path

from filelock import FileLock, Timeout

from polyphony.config.params import read_params
from polyphony.config.render import render
from polyphony.config.schema import Params
from polyphony.errors import PolyphonyError
from polyphony.files import check_outside, read_text, remove, write_text
from polyphony.program import as_program
from polyphony.progress import say
from polyphony.project.create import check_new_folder, copy_start
from polyphony.project.pipeline import TEMPLATE, Stage, read_stages, step_names
from polyphony.project.resume import Scratch, content_key, work_key
from polyphony.project.stage import run_step
from polyphony.steps.paths import Paths

MODULE = "polyphony.project.local"
HEADING = "# What polyphony.train was last called with. Each call writes this file anew.\n"


def run_pipeline(folder: Path, params: Params) -> None:
    """Run each stage whose params, inputs or code differ from those that made its outputs."""
    paths = Paths(folder)
    records = paths.work / "done"
    if (folder / "dvc.yaml").exists():
        raise PolyphonyError(f"{folder}: is a DVC project; run `dvc repro` in it")
    params_file = folder / "params.yaml"
    is_ours = records.is_dir() or (
        params_file.is_file() and read_text(params_file).startswith(HEADING)
    )
    if not is_ours:
        check_new_folder(folder)
    check_outside(folder, params.data.path)
    records.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(paths.work / "train.lock").acquire(timeout=0)
    except Timeout:
        raise PolyphonyError(f"{folder}: another training is running in it") from None
    with lock:
        params = copy_start(folder, params)
        write_text(params_file, HEADING + render(params))
        stages = read_stages(TEMPLATE)
        for name in step_names():
            if name != "generate" or params.generate:
                _run_if_changed(stages[name], params, paths, records / name)
        Scratch(paths.work).clear_finished()


def _run_if_changed(stage: Stage, params: Params, paths: Paths, record: Path) -> None:
    key = work_key(stage, params, paths.root)

    def state() -> str:
        return f"{key} {content_key(paths.root, stage.outs)}"

    if record.exists() and read_text(record) == state():
        say(f"{stage.name}: unchanged")
        return
    say(f"{stage.name}: running")
    for out in stage.outs:
        if out not in stage.lasting_outs:
            remove(paths.root / out)
    run_step(stage, params, paths, [MODULE, stage.name])
    write_text(record, state())


def _run_as_other_process(name: str) -> None:
    with as_program():
        params = read_params(Path("params.yaml"))
        run_step(read_stages(TEMPLATE)[name], params, Paths(Path()), [MODULE, name])


if __name__ == "__main__":
    _run_as_other_process(sys.argv[1])
