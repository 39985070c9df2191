"""The page of a time study."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from polyphony.report.page import (
    Columns,
    Json,
    Page,
    band,
    counted,
    duration,
    moment,
    row,
    table,
    video_entry,
)
from polyphony.report.sections import add_actions, add_errors, warn_of_unfamiliar
from polyphony.report.style import Palette
from polyphony.study.cycles import Cycle, Cycles
from polyphony.study.sources import Sources
from polyphony.study.tables import differences
from polyphony.study.times import HAND_STATES, Study

HAND_TITLES = {"both": "Both work", "one": "One works", "neither": "Neither works"}


def write_study_page(
    path: Path,
    sources: Sources,
    cycles: Cycles | None,
    people: Mapping[str, str],
    players: Mapping[str, str],
) -> None:
    """`people` gives each video's person, if known; `players` its copy, relative to the page."""
    study = sources.study
    seconds = study.hands.seconds.sum()
    page = Page(
        title=f"Time study: {sources.title}",
        subtitle=f"{counted(len(study.labels), 'video')} \u00b7 {duration(seconds)}",
        palette=Palette(study.classes, study.idle),
        bands=[*map(band, study.streams), band("hands", hidden=True)],
        videos=[],
    )
    for name, labels in study.labels.items():
        entry = video_entry(
            name,
            study.timelines[name],
            [*labels, study.hand_states(name)],
            source=players.get(name),
            unfamiliar=name in sources.unfamiliar,
            has_frames=name not in sources.frameless,
        )
        page.videos.append(entry)
    if sources.model_labelled:
        page.subtitle += f" \u00b7 {len(sources.model_labelled)} model-labelled"
    warn_of_unfamiliar(page, sources.unfamiliar)
    _add_summary(page, study, cycles)
    add_actions(page, study)
    if cycles:
        _add_cycles(page, study, cycles)
    if study.idle:
        _add_hands(page, study)
    _add_comparison(page, study, people)
    text = "Time runs down. It shows the video that is in the player."
    page.add("chart", "Process chart", text, {"kind": "process", "bands": len(study.streams)})
    if sources.errors:
        add_errors(page, sources.errors)
    elif sources.model_labelled:
        page.warnings.append(
            "A model made these labels, and its errors are not known here. It keeps them once it "
            "is tested, and `predict` leaves them in its --out folder."
        )
    page.write(path)


def _add_summary(page: Page, study: Study, cycles: Cycles | None) -> None:
    segments = study.segments
    work = segments[~segments.label.isin(study.idle)].groupby("label").seconds.sum()
    if len(work):
        label = int(work.index[int(work.argmax())])
        share = work.max() / segments.seconds.sum()
        page.lead = (
            f"The action that takes the most time is {study.classes[label]}, with {share:.0%}."
        )
    if cycles:
        times = [cycle.seconds for cycle in cycles.timed]
        spread = f"From {duration(min(times))} to {duration(max(times))}"
        query = _moments_of(study, cycles.timed)
        page.add_tile(
            duration(float(np.mean(times))), "Mean cycle", f"{spread}, over {len(times)}.", query
        )
        unusual = [cycle for cycle in cycles.found if cycle.is_unusual]
        meaning = "They skip, repeat, add or reorder a step, or run long."
        page.add_tile(
            f"{len(unusual)} of {len(cycles.found)}",
            "Unusual cycles",
            meaning,
            _moments_of(study, unusual),
        )
    if not study.idle:
        page.add_tile(
            f"{len(segments):,}", "Actions timed", "No class is idle. Name one with --idle."
        )
        return
    totals = study.hands.sum()
    labelled = totals.seconds - totals.unlabelled_s
    titles = HAND_TITLES if len(study.streams) > 1 else {"one": "Working", "neither": "Idle"}
    for state, title in titles.items():
        seconds = totals[f"{state}_s"]
        query = {"band": len(study.streams), "label": HAND_STATES.index(state), "title": title}
        page.add_tile(
            f"{seconds / (labelled or 1):.0%}", title, f"{duration(seconds)} in all.", query
        )


def _moments_of(study: Study, cycles: list[Cycle]) -> Json:
    numbers = {name: number for number, name in enumerate(study.labels)}
    return {"moments": [[numbers[each.video], each.start_s, each.end_s] for each in cycles]}


def _add_cycles(page: Page, study: Study, cycles: Cycles) -> None:
    orders = [
        row(stream, order) for stream, order in zip(study.streams, cycles.usual_orders, strict=True)
    ]
    numbers = {name: number for number, name in enumerate(study.labels)}
    rows = []
    for cycle in cycles.found:
        remarks = [f"{kind}: {steps}" for kind, steps in differences(study, cycle).items() if steps]
        flags = {"reordered": cycle.reordered, "long": cycle.long, "unfinished": cycle.unfinished}
        remarks += [flag for flag in flags if flags[flag]]
        query = moment(numbers[cycle.video], cycle.start_s, cycle.end_s)
        number = f"{cycle.number} (last)" if cycle.is_last else str(cycle.number)
        rows.append(row(cycle.video, number, cycle.seconds, "; ".join(remarks), query=query))
    text = (
        f"A cycle runs from one start of {study.classes[cycles.label]} "
        f"({study.streams[cycles.stream]}) to the next. A video's last cycle ends with its work, "
        "so it is left out of the mean if most videos have several."
    )
    columns: Columns = {
        "Video": "text",
        "Cycle": "text",
        "Time": "seconds",
        "How it differs": "text",
    }
    usual = table({"Stream": "text", "The usual order": "steps"}, orders)
    page.add("cycles", "Cycles", text, usual, table(columns, rows, "Each cycle"))


def _add_hands(page: Page, study: Study) -> None:
    queries: dict[str, tuple[str, Json]] = {}
    for index, stream in enumerate(study.streams):
        queries[f"{stream}_idle_s"] = (
            f"Idle: {stream}",
            {"band": index, "labels": list(study.idle)},
        )
    for state, title in HAND_TITLES.items() if len(study.streams) > 1 else ():
        queries[f"{state}_s"] = (
            title,
            {"band": len(study.streams), "label": HAND_STATES.index(state)},
        )
    rows = []
    for video, (name, seconds) in enumerate(study.hands.iterrows()):
        figures = [
            {"value": round(seconds[key], 3), "query": query | {"videos": [video], "title": title}}
            for key, (title, query) in queries.items()
        ]
        rows.append(row(name, *figures, query=moment(video, 0, seconds.seconds)))
    columns: Columns = {"Video": "text"}
    columns |= dict.fromkeys([title for title, _ in queries.values()], "seconds")
    idle = ", ".join(study.classes[label] for label in study.idle)
    page.add("hands", "Idle time", f"A hand works whenever it is not {idle}.", table(columns, rows))


def _add_comparison(page: Page, study: Study, people: Mapping[str, str]) -> None:
    if len(study.labels) < 2:
        return
    rows = [
        row(
            name,
            study.timelines[name].seconds,
            video,
            query=moment(video, 0, study.timelines[name].seconds),
        )
        for video, name in enumerate(study.labels)
    ]
    page.add(
        "videos",
        "Videos",
        "",
        table({"Video": "text", "Length": "seconds", "Timeline": "strip"}, rows),
    )
    videos = defaultdict(list)
    for video, name in enumerate(study.labels):
        videos[people.get(name, name)].append(video)
    columns = ["video", "stream", "label", "share", "total_s", "count", "mean_s"]
    comparison = {
        "kind": "comparison",
        "heading": "Person" if people else "Video",
        "videos": list(videos.items()),
        "times": study.times(people)[columns].round(3).to_numpy().tolist(),
    }
    page.add("compare", "Compare people" if people else "Compare videos", "", comparison)
