"""Getting pretrained models from Hugging Face, with errors that say what to do."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from polyphony.errors import PolyphonyError
from polyphony.files import check_pinned

TIMM_WEIGHTS = "model.safetensors"
# The commit that a model is taken at when the params name none.
PINNED = {
    # Second-hand: other projects give this commit, and we have not downloaded it.
    "OpenGVLab/VideoMAE2": "706cc172d65ebd4dedbee3f9c0183a93df9fa125",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "timm/mobilenetv3_large_100.ra_in1k": "96f46a1c52932f27492dff66c72378eb99b443a7",
    "timm/vit_small_patch14_dinov2.lvd142m": "4610ca143709d58a633b6397a74412c2c3842454",
    "timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k": "7d3afdd0cf93ad84d986eb2d6bcc5812ebd0b106",
    "timm/vit_small_patch16_224.augreg_in21k_ft_in1k": "7e2c55630205e1266030f18370f4c6ed1a514b52",
}


class OfflineError(PolyphonyError):
    """The hub cannot be reached, so nothing is known of the name that was asked for."""


@contextmanager
def downloading(name: str, param: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The hub's client raises its HTTP library's errors as they are.
        from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError

        reason = str(error).strip().partition("\n")[0]
        is_offline = isinstance(error, LocalEntryNotFoundError) and not isinstance(
            error.__cause__, HfHubHTTPError
        )
        raise (OfflineError if is_offline else PolyphonyError)(
            f"cannot get {name} from huggingface.co. The first run needs the network; "
            f"or set {param} to a local copy. ({reason})"
        ) from None


def download(repository: str, file: str, revision: str | None, param: str) -> Path:
    from huggingface_hub import hf_hub_download

    with downloading(f"{repository}/{file}", param):
        return Path(hf_hub_download(repository, file, revision=revision or PINNED.get(repository)))


def local_weights(name: str, sha256: str | None, section: str) -> Path | None:
    """The file that a `weights` param names, or timm's in the folder that it names, if any."""
    path = Path(name).expanduser()
    if path.is_dir():
        path = path / TIMM_WEIGHTS
    if not path.is_file():
        return None
    check_pinned(path, sha256, f"{section}.revision")
    return path


def text_model_revision(name: str, revision: str | None) -> str | None:
    """The commit of the text model, which this checks can be had; None for a local folder."""
    if Path(name).is_dir():
        return None
    config = download(name, "config.json", revision, "semantic.text_model")
    return config.parent.name
