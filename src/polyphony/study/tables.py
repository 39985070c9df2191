"""A study's figures as CSV files."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from polyphony.files import write_table
from polyphony.study.cycles import Cycle, Cycles, Step
from polyphony.study.times import Study

CYCLE_COLUMNS = (
    *("video", "cycle", "start_s", "end_s", "duration_s", "last"),
    *("skipped", "repeated", "extra", "reordered", "long", "unfinished"),
)


def write_tables(
    folder: Path, study: Study, cycles: Cycles | None, people: Mapping[str, str]
) -> None:
    _write(folder / "times.csv", _named(study, study.times()))
    totals = [study.times(dict.fromkeys(study.labels, "all"))]
    if people:
        totals.append(study.times(people))
    _write(
        folder / "totals.csv", _named(study, pd.concat(totals)).rename(columns={"video": "group"})
    )
    _write(folder / "hands.csv", study.hands.rename_axis("video").reset_index())
    rows = [_cycle_row(study, cycle) for cycle in cycles.found] if cycles else []
    _write(folder / "cycles.csv", pd.DataFrame(rows, columns=CYCLE_COLUMNS))


def differences(study: Study, cycle: Cycle) -> dict[str, str]:
    def named(steps: list[Step]) -> str:
        if len(study.streams) == 1:
            return ", ".join(study.classes[label] for _, label in steps)
        return ", ".join(f"{study.classes[label]} ({study.streams[own]})" for own, label in steps)

    return {
        "skipped": named(cycle.skipped),
        "repeated": named(cycle.repeated),
        "extra": named(cycle.extra),
    }


def _cycle_row(study: Study, cycle: Cycle) -> list[object]:
    times = (cycle.start_s, cycle.end_s, cycle.seconds)
    flags = (cycle.reordered, cycle.long, cycle.unfinished)
    return [
        cycle.video,
        cycle.number,
        *times,
        cycle.is_last,
        *differences(study, cycle).values(),
        *flags,
    ]


def _named(study: Study, times: pd.DataFrame) -> pd.DataFrame:
    streams = [study.streams[index] for index in times.stream]
    return times.assign(stream=streams, label=[study.classes[index] for index in times.label])


def _write(path: Path, table: pd.DataFrame) -> None:
    cells = table.round(4).astype(object).where(table.notna(), "")
    write_table(path, list(table.columns), cells.itertuples(index=False, name=None))
