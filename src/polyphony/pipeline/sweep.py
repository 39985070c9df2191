"""Running the pipeline once for each value of a param, and the scores' mean and spread."""

import json
import subprocess
import sys
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from polyphony.config.params import parse_value, read_params
from polyphony.data.layout import find_layout
from polyphony.data.splits import split_numbers
from polyphony.errors import PolyphonyError
from polyphony.pipeline.project import run

PARAMS = Path("params.yaml")


def all_splits() -> list[str]:
    params = read_params(PARAMS)
    bundles = [] if params.generate else find_layout(params.data).bundles
    return [str(number) for number in split_numbers(bundles, params.data)]


def sweep(param: str, values: Sequence[str]) -> dict[str, Any]:
    """Each value is a DVC experiment, run apart from the workspace."""
    for value in values:
        read_params(PARAMS, {param: parse_value(value)})
    scores, by_video, names, batch = {}, {}, {}, uuid.uuid4().hex[:6]
    for number, value in enumerate(values, 1):
        names[value] = name = f"{param.rpartition('.')[2]}-{batch}-{number}"
        command = ["exp", "run", "--temp", "--name", name, "--set-param", f"{param}={value}"]
        if subprocess.run([sys.executable, "-m", "dvc", *command], stdout=sys.stderr).returncode:
            raise PolyphonyError(f"the run with {param}={value} failed; its message is above")
        scores[value] = _table(name, "segmentation").stack().dropna()
        by_video[value] = _table(name, "videos")
    runs = pd.DataFrame(scores)
    result = {
        "param": param,
        "experiments": names,
        "runs": {value: _nested(runs[value]) for value in runs},
        "mean": _nested(runs.mean(axis=1)),
        "std": _nested(runs.std(axis=1).fillna(0)),
    }
    # DiffAct's "micro" deviation (Table 10): over runs within a video, then the mean over videos.
    within = pd.concat(by_video).groupby(level=1).std().mean().dropna()
    return result | {"std_within_a_video": within.round(4).to_dict()}


def _table(experiment: str, name: str) -> pd.DataFrame:
    pattern = f"refs/exps/*/*/{experiment}"
    commit = run(Path(), "git", "for-each-ref", "--format=%(objectname)", pattern).strip()
    content = json.loads(run(Path(), "git", "show", f"{commit}:./metrics/{name}.json"))
    return pd.DataFrame.from_dict(content, orient="index")


def _nested(scores: "pd.Series[float]") -> dict[str, Any]:
    return {
        str(stream): group.droplevel(0).round(4).to_dict()
        for stream, group in scores.groupby(level=0)
    }
