"""Sections that several pages have."""

from collections.abc import Collection, Sequence
from typing import Any

from polyphony.data.classes import Classes
from polyphony.errors import shortened
from polyphony.report.page import Columns, Json, Page, counted, duration, row, table
from polyphony.study.times import Study

EVERYTHING = "all"


def add_actions(page: Page, study: Study) -> None:
    """The page's first bands must be the study's streams."""
    times = study.times(dict.fromkeys(study.labels, EVERYTHING))
    tables = []
    for stream, name in enumerate(study.streams):
        rows = []
        for action in (
            times[times.stream == stream].sort_values("total_s", ascending=False).to_dict("records")
        ):
            figures = [
                action[key] for key in ("label", "share", "total_s", "count", "mean_s", "std_s")
            ]
            rows.append(row(*figures, query={"band": stream, "label": action["label"]}))
        columns: Columns = {
            "Action": "class",
            "Share": "bar",
            "Total": "seconds",
            "Times": "count",
            "Mean": "seconds",
            "Spread": "seconds",
        }
        tables.append(table(columns, rows, name if len(study.streams) > 1 else ""))
    text = "Choose an action to see each time that it was done. The spread is a standard deviation."
    page.add("actions", "Where the time goes", text, *tables)


def add_errors(page: Page, errors: dict[str, Any], true_bands: Sequence[int] = ()) -> None:
    """`errors` is a model's errors.json. With `true_bands`, the test videos are on this page."""
    classes = Classes(page.palette.names)
    streams = list(dict.fromkeys(action["stream"] for action in errors["actions"]))
    tables: list[Json] = []
    for place, stream in enumerate(streams):
        rows = []
        for action in errors["actions"]:
            label = classes.find(action["label"])
            if action["stream"] != stream:
                continue
            query = {"band": true_bands[place], "label": label} if true_bands else None
            pairs = [
                [action[key], action[f"{key}_error"]]
                for key in ("count", "total_s", "mean_s", "cycle_s")
            ]
            rows.append(row(action["label"] if label is None else label, *pairs, query=query))
        columns: Columns = {
            "Action": "class",
            "Times": "count",
            "Total": "seconds",
            "Mean": "seconds",
            "Start to start": "seconds",
        }
        tables.append(table(columns, rows, stream if len(streams) > 1 else ""))
    text = (
        f"The model was tried on {counted(errors['videos'], 'test video')} of "
        f"{duration(errors['seconds'])} on average. Each figure is the true one for an average "
        "video, \u00b1 how far off the model was in one video, on average."
    )
    if len(streams) == 2:
        off = errors["hand_errors"]
        text += (
            f" The time in which both hands work was off by {off['both_s']:.1f} s, one by "
            f"{off['one_s']:.1f} s, and neither by {off['neither_s']:.1f} s."
        )
    page.add("errors", "How far to trust times and counts", text, *tables)


def warn_of_unfamiliar(page: Page, names: Collection[str]) -> None:
    if names:
        page.warnings.append(
            f"Unfamiliar video: {shortened(names)}. It looks unlike all that the model learned "
            "from, so its labels and its confidence may be wrong. Check that it is upright and "
            "shows the same place; if it is a new place, label it and train again."
        )
