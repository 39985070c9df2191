"""How soon a live model announces each true change of label."""

from collections.abc import Sequence

import numpy as np

from polyphony.data.segments import UNLABELLED, runs


def notice_delays(
    truth: np.ndarray, edges: np.ndarray, announced: Sequence[tuple[int, float, float]]
) -> list[float | None]:
    """For each change in one stream's (frames,) labels: the seconds until its label was announced.

    `announced` holds each event's label, start and time of decision. A change is missed, and gives
    None, if no announced segment of its class overlaps it. An early one gives 0.
    """
    labels, starts, decided = map(np.array, zip(*announced, strict=True))
    delays: list[float | None] = []
    for label, start, stop in runs(truth).rows():
        if start == 0 or UNLABELLED in (label, truth[start - 1]):
            continue
        first = max(0, int(np.searchsorted(starts, edges[start], "right")) - 1)
        overlapping = slice(first, np.searchsorted(starts, edges[stop]))
        times = decided[overlapping][labels[overlapping] == label]
        delays.append(max(0.0, float(times[0] - edges[start])) if len(times) else None)
    return delays


def summarise_delays(delays: list[float | None]) -> dict[str, float]:
    noticed = [delay for delay in delays if delay is not None]
    if not noticed:
        return {"noticed": 0.0} if delays else {}
    return {
        "noticed": 100 * len(noticed) / len(delays),
        "median_s": float(np.median(noticed)),
        "p90_s": float(np.percentile(noticed, 90)),
    }
