"""ADH-ViT's params, under `backbone`."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from polyphony.config.schedule import Schedule
from polyphony.config.section import Count, Natural, Positive, Rate, Section, Share, Weight
from polyphony.model.backbone.params import BackboneParams


class BackboneTraining(Schedule):
    """How ADH-ViT learns."""

    epochs: Count = 50
    batch_size: Count = 4
    """Clips a step, over all processes."""
    learning_rate: Positive = 1.5625e-5
    """As applied. The paper's 1e-3 is for 256 clips a step."""
    weight_decay: Weight = 0.1
    warmup: Rate = 0.1
    """Share of the steps over which the rate rises."""
    cosine_decay: bool = True
    max_steps: Count | None = None
    """Fewer epochs are run if they would take more steps than this."""
    head_learning_rate: Positive | None = None
    """The class heads' rate. null: the same as learning_rate."""
    layer_decay: Annotated[float, Field(gt=0, le=1)] = 0.9
    """Each block learns at this share of the rate of the block above it."""
    gradient_clip: Positive = 5
    """Largest norm of a step's gradient."""
    alternate: bool = True
    """Train one stream's head at a time. false trains them jointly."""
    period: Count = 50
    """Steps before the next stream's turn."""
    segment_clips: bool = True
    """One clip from each labelled segment, spread over its length."""
    random_clips: Natural = 30
    """Clips per video, stream and epoch, labelled by their centre frame."""
    frame_step: Count = 1
    """A random clip takes every Nth frame. Extraction always takes consecutive ones."""
    repeats: Count = 1
    """Times that a batch holds each of its clips, augmented differently."""
    class_balance: Share = 1
    """1 draws random clips evenly over classes, 0 evenly over frames."""
    min_crop: Annotated[float, Field(gt=0, le=1)] = 0.85
    """Smallest share of the width and height that a random crop keeps."""
    rand_augment: Annotated[int, Field(ge=0, le=30)] = 7
    """RandAugment's magnitude; 0 turns it off."""
    mixup: Weight = 0.8
    """Blend pairs of clips, by a share drawn from Beta(this, this); 0 turns it off."""
    cutmix: Weight = 1.0
    """Swap a square between pairs of clips, its area drawn likewise; 0 turns it off."""
    label_smoothing: Rate = 0.1
    """Share of each target that is spread over all classes."""
    drop_path: Rate = 0.3
    """Chance that a training clip skips the last block. Earlier blocks are skipped less."""
    drop_tokens: Rate = 0
    """Share of the patches that each training clip leaves out."""

    @model_validator(mode="after")
    def _has_clips(self) -> Self:
        if not (self.segment_clips or self.random_clips):
            raise ValueError("segment_clips and random_clips cannot both be off")
        if self.batch_size % self.repeats:
            raise ValueError(f"batch_size {self.batch_size} must be a multiple of repeats")
        return self


class BackboneModel(Section):
    """The shape of ADH-ViT."""

    size: Literal["tiny", "small", "base", "large", "giant"] = "base"
    """tiny, small, base, large or giant. It must fit the weights."""
    depth: Count | None = None
    """Use only the first blocks. null: all."""
    frames: Annotated[int, Field(ge=2, le=128, multiple_of=2)] = 16
    """Frames in a clip."""
    motion_gain: Positive | None = None
    """Multiply what moves in a clip by this, and halve what stays still."""
    pool_grid: Count = 1
    """Pool the tokens in this many rows and columns, to keep where things are."""


class ADHViTParams(BackboneParams):
    """ADH-ViT, and the weights that it starts from."""

    needs_square: ClassVar[bool] = True

    kind: str = "adh_vit"
    weights: str = "OpenGVLab/VideoMAE2/distill/vit_b_k710_dl_from_giant.pth"
    """owner/repository/file on Hugging Face, a local file, timm/NAME, or random."""
    revision: str | None = None
    """The hub's commit, or a local file's SHA-256. null takes the commit pinned here, if any."""
    inflation: Literal["repeat", "first"] = "repeat"
    """An image ViT's patch kernel starts on both frames of a tubelet, halved, or on the first."""
    model: BackboneModel = BackboneModel()
    training: BackboneTraining = BackboneTraining()

    def check(self, *, pixels: int, processes: int) -> None:
        patch = 14 if self.model.size == "giant" else 16
        if pixels % patch:
            raise ValueError(f"video.size {pixels} must be a multiple of {patch}")
        training = self.training
        # Mixup and CutMix pair neighbouring clips, and a pair must stay in one process.
        mixes = training.mixup or training.cutmix
        unit = 2 * processes if mixes else processes
        if training.batch_size % unit:
            raise ValueError(
                f"backbone.training.batch_size {training.batch_size} must be a multiple of {unit}: "
                "the number of processes, doubled when mixup or cutmix is on"
            )
