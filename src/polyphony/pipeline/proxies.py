"""A project's proxies. They are not DVC outputs, so each is made when it is first missed."""

from pathlib import Path

from polyphony.pipeline import paths
from polyphony.pipeline.prepared import Prepared, Recording
from polyphony.video.proxy import Proxy, cached_proxy


def proxy_of(recording: Recording, dataset: Prepared, root: str) -> Proxy:
    assert dataset.size, "only a dataset of videos has proxies"
    ((file, content_hash),) = recording.files.items()
    cache = paths.work_folder() / "proxies"
    return cached_proxy(Path(root, file), content_hash, cache, fps=dataset.fps, size=dataset.size)
