"""A project's proxies. They are not DVC outputs, so each is made when it is first missed."""

from collections.abc import Mapping
from functools import cache, partial

from polyphony.data.examples import TrainingSet
from polyphony.model.backbone.stored import LabelledVideo, StoredVideo
from polyphony.steps.job import Job
from polyphony.steps.prepared import Manifest, Prepared, Recording
from polyphony.video.proxy import Proxy, cache_key, cached_proxy


def proxy_of(recording: Recording, manifest: Manifest, job: Job) -> Proxy:
    ((file, content_hash),) = recording.files.items()
    video = job.data_root / file
    folder = job.paths.work / "proxies"
    return cached_proxy(video, content_hash, folder, fps=manifest.fps, view=manifest.seen())


def proxy_key(recording: Recording, manifest: Manifest) -> str:
    (content_hash,) = recording.files.values()
    return cache_key(content_hash, manifest.fps, manifest.seen())


def stored_video(recording: Recording, manifest: Manifest, job: Job) -> StoredVideo:
    get_proxy = cache(partial(proxy_of, recording, manifest, job))
    return StoredVideo(recording.name, get_proxy, job.paths.frozen(recording.side))


def labelled_videos(
    job: Job, dataset: Prepared, groups: Mapping[str, str]
) -> TrainingSet[LabelledVideo]:
    def labelled(video: Recording) -> LabelledVideo:
        return LabelledVideo(
            stored=stored_video(video, dataset.manifest, job),
            labels=dataset.labels(video),
            fps=dataset.manifest.fps,
            group=groups.get(video.name, video.name),
            validates=not video.model_labelled,
        )

    return dataset.training_set(labelled)
