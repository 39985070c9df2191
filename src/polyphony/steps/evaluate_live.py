"""Score the live model on the test videos, through the code that `polyphony live` runs."""

from polyphony.model.parts import is_skipped
from polyphony.progress import say
from polyphony.steps.job import Job
from polyphony.steps.records import write_metrics


def run(job: Job) -> None:
    path = job.paths.metrics / "live.json"
    if is_skipped(job.paths.parts / "live") or not job.prepared("test").recordings:
        say("Skipped: there is no live model, or no test video.")
        write_metrics(path, {})
        return
    # Deferred, so that skipping the step does not wait for torch.
    from polyphony.steps.live_scores import score_live

    scores = score_live(job)
    write_metrics(path, scores)
    say(f"Live: average {scores['mean']['average']:.1f}")
