"""Running the pipeline once for each value of a param, and comparing the scores."""

import json
import subprocess
import sys
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from polyphony.config.params import read_params
from polyphony.config.yaml_text import parse_value
from polyphony.data.splits import runnable_splits
from polyphony.errors import PolyphonyError
from polyphony.project.dvc_records import mend_all
from polyphony.project.pipeline import require_current
from polyphony.project.tools import DVC, git
from polyphony.steps.history import open_dataset
from polyphony.steps.paths import Paths

PARAMS = Path("params.yaml")
REPEATS = ("seed", "data.split", "diffusion.sampling_seed", "generate.demo.seed")
"""Their values repeat one experiment. A mean over any other param's would be no model's score."""


def all_splits() -> list[str]:
    require_current(Path())
    params = read_params(PARAMS)
    if params.generate:
        numbers = runnable_splits(params.generate["demo"].names(), [], params.data)
    else:
        dataset = open_dataset(params, Paths(Path()))
        dataset.problems.raise_any()
        numbers = runnable_splits(dataset.tracks, dataset.layout.bundles, params.data)
    return [str(number) for number in numbers]


def sweep(param: str, values: Sequence[str]) -> dict[str, Any]:
    """Each value is a DVC experiment, run apart from the workspace."""
    require_current(Path())
    for value in values:
        _check(param, value)
    mend_all(Path())
    batch = uuid.uuid4().hex[:6]
    names = {}
    for number, value in enumerate(dict.fromkeys(values), 1):
        names[value] = f"{param.rpartition('.')[2]}-{batch}-{number}"
        _run_experiment(names[value], f"{param}={value}")

    scores = {value: _table(name, "segmentation").stack().dropna() for value, name in names.items()}
    runs = pd.DataFrame(scores)
    result = {
        "param": param,
        "experiments": names,
        "runs": {value: _nested(runs[value]) for value in runs},
    }
    if param not in REPEATS:
        return result
    # DiffAct's "micro" deviation (Table 10): over runs within a video, then the mean over videos.
    by_video = pd.concat({value: _table(name, "videos") for value, name in names.items()})
    within_a_video = by_video.groupby(level=1).std().mean().dropna()
    return result | {
        "mean": _nested(runs.mean(axis=1)),
        "std": _nested(runs.std(axis=1).fillna(0)),
        "std_within_a_video": within_a_video.round(4).to_dict(),
    }


def _check(param: str, value: str) -> None:
    """Refuse a bad value now, and not after the values before it have trained."""
    params = read_params(PARAMS, {param: parse_value(value)})
    if params.data.split == "all":
        raise PolyphonyError("data.split is all, so no run would have a score")
    if param.startswith("data.") and not params.generate:
        open_dataset(params, Paths(Path())).problems.raise_any()


def _run_experiment(name: str, setting: str) -> None:
    command = [*DVC, "exp", "run", "--temp", "--name", name, "--set-param", setting]
    if subprocess.run(command, stdout=sys.stderr).returncode:
        raise PolyphonyError(f"the run with {setting} failed; its message is above")


def _table(experiment: str, name: str) -> pd.DataFrame:
    pattern = f"refs/exps/*/*/{experiment}"
    commit = git(Path(), "for-each-ref", "--format=%(objectname)", pattern).strip()
    content = json.loads(git(Path(), "show", f"{commit}:./metrics/{name}.json"))
    return pd.DataFrame.from_dict(content, orient="index")


def _nested(scores: pd.Series[float]) -> dict[str, Any]:
    return {
        str(stream): group.droplevel(0).round(4).to_dict()
        for stream, group in scores.groupby(level=0)
    }
