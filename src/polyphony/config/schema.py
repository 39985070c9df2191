"""Every param, with its type, range and meaning. The defaults are the paper's HA-ViD settings.

A field's docstring becomes its comment in params.yaml.
"""

import re
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Count = Annotated[int, Field(ge=1)]
Natural = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Rate = Annotated[float, Field(ge=0, lt=1)]
Steps = Annotated[int, Field(ge=1, le=1000)]
Layers = Annotated[int, Field(ge=1, le=20)]
Mask = Literal["none", "position", "boundary", "relation"]
Block = Literal["motion", "logits", "semantic"]
Filter = Literal["none", "median", "mode", "purge"]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        validate_default=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
    )


class Demo(Section):
    videos: Count = 32
    seconds: Positive = 16
    seed: Natural = 0


class Data(Section):
    path: str = "outputs/demo"
    """The dataset's folder. It is only read."""
    prefer: Literal["videos", "features"] = "videos"
    """What to read when the dataset has both."""
    feature_fps: Positive | None = None
    """Frame rate of precomputed features. null: 15, if the labels count in frames."""
    split: Count = 1
    """Which of the dataset's splits, or which fold of a made-up one."""
    folds: Annotated[int, Field(ge=2)] = 5
    """Folds to make when the dataset has no splits."""
    validation: Rate = 0
    """Share of the training videos held out to choose epochs and filters."""
    group: str | None = None
    """Regular expression that finds the person in a video's name, such as ^[^_]+"""
    streams: dict[str, str] = {}
    """Stream name: the tier, subject or column to read. Empty reads them all."""
    gaps: Literal["auto", "idle", "unlabelled"] = "auto"
    """Frames that no segment covers. auto: idle, but unlabelled in groundTruth/."""
    idle: str = "idle"
    """Name of the idle class."""
    time_unit: Literal["auto", "frames", "seconds", "milliseconds"] = "auto"
    """Unit of a table's start and end, where its header does not say."""
    label_studio_fps: Positive | None = None
    """The frameRate of a Label Studio project, which its export leaves out."""
    overlaps: Literal["error", "later"] = "error"
    """later: of two overlapping segments, the one that starts later takes over."""
    skip_missing_videos: bool = False
    """Ignore annotations of videos that the dataset does not have."""
    havid_view: Literal[0, 1, 2] = 0
    """In HA-ViD's own layout: the camera."""
    havid_labels: Literal["pt", "aa"] = "pt"
    """In HA-ViD's own layout: primitive tasks or atomic actions."""

    @model_validator(mode="after")
    def _group_compiles(self) -> Self:
        try:
            re.compile(self.group or "")
        except re.error as error:
            raise ValueError(f"group {self.group!r} is no regular expression: {error}") from None
        return self


class Video(Section):
    fps: Annotated[float, Field(gt=0, le=240)] | None = None
    """Working frame rate, in which all lengths below count. null: the videos' own."""
    size: Annotated[int, Field(ge=16, le=1024, multiple_of=2)] = 224
    """The whole picture is resized to this square."""


class Compute(Section):
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:(0|[1-9]\d?))?)$")] = "auto"
    """auto, cpu, cuda or cuda:N."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """auto: bfloat16 where the hardware has it."""
    compile: bool | Literal["auto"] = "auto"
    """auto: on a GPU, when the run is long enough to repay it."""
    workers: Natural = 2
    """Threads that read video ahead."""
    processes: Count = 1
    """Processes on each machine for proxies and stage 1: one per GPU."""
    machines: Count = 1
    rendezvous: str = "localhost:29500"
    """With several machines: host and port of the one that runs DVC."""
    checkpoint_seconds: Weight = 60
    """How often training saves its state."""


class Schedule(Section):
    epochs: Count
    batch_size: Count
    learning_rate: Positive
    weight_decay: Weight
    warmup: Rate = 0
    """Share of the steps over which the rate rises."""
    cosine_decay: bool = False
    average_weights: Share = 0
    """Keep a moving average of the weights, over this share of the steps."""
    validations: Count = 10
    """Points on the learning curve."""
    keep: Literal["best", "last"] = "best"
    """Which weights to keep. best needs validation videos."""


class BackboneTraining(Schedule):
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
    """null: the same as learning_rate."""
    layer_decay: Annotated[float, Field(gt=0, le=1)] = 0.9
    gradient_clip: Positive = 5
    alternate: bool = True
    """Train one stream's head at a time. false trains them jointly."""
    period: Count = 50
    """Steps before the next stream's turn."""
    segment_clips: bool = True
    """One clip from each labelled segment, spread over its length."""
    random_clips: Natural = 30
    """Clips per video, stream and epoch, labelled by their centre frame."""
    class_balance: Share = 1
    """1 draws random clips evenly over classes, 0 evenly over frames."""
    min_crop: Annotated[float, Field(gt=0, le=1)] = 0.85
    """Smallest share of the width and height that a random crop keeps."""
    rand_augment: Annotated[int, Field(ge=0, le=30)] = 7
    """RandAugment's magnitude; 0 turns it off."""
    mixup: Weight = 0.8
    cutmix: Weight = 1.0
    label_smoothing: Rate = 0.1
    drop_path: Rate = 0.3
    drop_tokens: Rate = 0
    """Share of the patches that each training clip leaves out."""

    @model_validator(mode="after")
    def _has_clips(self) -> Self:
        if not (self.segment_clips or self.random_clips):
            raise ValueError("segment_clips and random_clips cannot both be off")
        return self


class BackboneModel(Section):
    size: Literal["tiny", "small", "base", "large", "giant"] = "base"
    depth: Count | None = None
    """Use only the first blocks. null: all."""
    frames: Annotated[int, Field(ge=2, le=128, multiple_of=2)] = 16
    """Frames in a clip."""
    motion_gain: Positive | None = None
    """Multiply what moves in a clip by this, and halve what stays still."""
    pool_grid: Count = 1
    """Pool the tokens in this many rows and columns, to keep where things are."""


class Backbone(Section):
    weights: str = "OpenGVLab/VideoMAE2/distill/vit_b_k710_dl_from_giant.pth"
    """owner/repository/file on Hugging Face, a local file, timm/NAME, or random."""
    revision: str | None = None
    """The hub's commit, or a local file's SHA-256. null takes the commit pinned here, if any."""
    inflation: Literal["repeat", "first"] = "repeat"
    """An image ViT's patch kernel starts on both frames of a tubelet, halved, or on the first."""
    model: BackboneModel = BackboneModel()
    training: BackboneTraining = BackboneTraining()


class Extraction(Section):
    stride: Count = 1
    """Run a window every this many frames, and interpolate the rest."""


class SequenceSchedule(Schedule):
    max_frames: Count | None = None
    """Fewer epochs are run if they would read more frames than this."""


class SemanticTraining(SequenceSchedule):
    epochs: Count = 100
    batch_size: Count = 8
    learning_rate: Positive = 3e-4
    weight_decay: Weight = 1e-4
    cosine_weight: Share = 0.7
    """The rest of the loss is the squared error."""


class Semantic(Section):
    enabled: bool = True
    text_model: str = "sentence-transformers/all-MiniLM-L6-v2"
    revision: str | None = None
    """The text model's commit on the hub. The default model is pinned even with null."""
    descriptions: Literal["structured", "plain"] = "structured"
    channels: Annotated[list[Count], Field(min_length=1, max_length=16)] = [512, 128, 64]
    dropout: Rate = 0.5
    training: SemanticTraining = SemanticTraining()


class Condition(Section):
    blocks: Annotated[list[Block], Field(min_length=1)] = ["motion", "logits", "semantic"]
    """What stage 3 reads. Precomputed features count as motion."""
    standardise: bool = True
    """Scale each channel by its training mean and deviation."""


class Stack(Section):
    layers: Layers = 8
    width: Count = 128
    kernel: Count = 5
    dropout: Rate = 0.1

    @model_validator(mode="after")
    def _kernel_is_odd(self) -> Self:
        if self.kernel % 2 == 0:
            raise ValueError(f"kernel must be odd, not {self.kernel}")
        return self


class Encoder(Stack):
    layers: Layers = 12
    width: Count = 256
    dropout: Rate = 0.5
    channel_dropout: Rate = 0.1
    frame_dropout: Rate = 0.1
    head_per_stream: bool = False
    """false: one class head serves all streams."""


class SegmenterModel(Section):
    architecture: Literal["asformer", "mstcn"] = "asformer"
    encoder: Encoder = Encoder()
    decoder: Stack = Stack()
    condition: Annotated[list[Natural | Literal["input", "prediction"]], Field(min_length=1)] = [
        7,
        8,
        9,
    ]
    """What the decoders read: encoder layers from 0, input, prediction."""
    direct_condition: bool = False
    """Also add the condition to the decoder's input. In the papers it only steers attention."""
    fusion: bool = True
    """Let each stream's decoder see the other streams."""
    one_stream: Literal["single", "duplicate", "perturb"] = "single"
    """How to train on a dataset with one stream."""
    scale: Positive = 0.5
    """One-hot labels map to plus and minus this before noise is added."""
    sample_rate: Count | Literal["auto"] = 1
    """Read every Nth frame. auto: from the length of short training segments."""

    @model_validator(mode="after")
    def _layers_exist(self) -> Self:
        for layer in self.condition:
            if isinstance(layer, int) and layer >= self.encoder.layers:
                last = self.encoder.layers - 1
                raise ValueError(f"condition names layer {layer}, but the encoder ends at {last}")
        return self


class Losses(Section):
    encoder_ce: Weight = 0.5
    encoder_smooth: Weight = 0.025
    decoder_ce: Weight = 1.0
    decoder_smooth: Weight = 0.05
    decoder_boundary: Weight = 0.2


class Perturbation(Section):
    max_shift: Count = 10
    boundaries: Count = 5
    min_length: Count = 15


class SegmenterTraining(SequenceSchedule):
    epochs: Count = 1000
    batch_size: Count = 4
    learning_rate: Positive = 1e-4
    weight_decay: Weight = 0
    validations: Count = 50
    """Points on the learning curve. Adaptive weighting reads the last 5."""
    validation_steps: Steps = 8
    """Sampling steps for the learning curve."""
    gradient_clip: Positive | None = None
    losses: Losses = Losses()
    masks: Annotated[list[Mask], Field(min_length=1)] = [
        "none",
        "position",
        "boundary",
        "relation",
        "relation",
    ]
    """One is drawn for each video and stream."""
    boundary_threshold: Share = 0.3
    masked_classes: Count = 1
    boundary_sigma: Positive | Literal["auto"] = 3
    """auto: the sample rate."""
    label_sigma: Positive | None = 4
    """Smooth the labels over time. null weights the classes instead."""
    class_balance: Share = 1
    """With no label_sigma: the power to which the class weights are raised."""
    adaptive_weighting: bool = True
    """Raise the loss of a stream that lags."""
    time_stretch: Rate = 0
    """Largest random change of a video's speed."""
    distraction: Weight = 0
    """Add the features of another moment, at up to this strength, as mistakes to see through."""
    perturbation: Perturbation = Perturbation()


class Checkpoint(Section):
    path: str | None = None
    """A model saved by the official DiffAct, to evaluate in place of training."""
    sha256: str | None = None


class Diffusion(Section):
    sampling_steps: Steps = 25
    eta: Share = 1
    """0 makes the steps deterministic."""
    samples: Count = 1
    """Average this many samples."""
    sampling_seed: Natural = 0
    model: SegmenterModel = SegmenterModel()
    training: SegmenterTraining = SegmenterTraining()
    checkpoint: Checkpoint = Checkpoint()


class Postprocess(Section):
    kind: Filter | Literal["auto"] = "median"
    """median, mode, purge, none; or auto, chosen for each stream on the validation videos."""
    frames: Count = 15
    """The filter's width, or the longest segment to purge."""


class Evaluation(Section):
    background: list[str] = []
    """Classes left out of the edit and F1 scores."""
    groups: dict[str, list[str]] = {}
    """Group name: look-alike classes, for accuracy within the group."""
    masks: list[Mask] = []
    """Analysis: also sample under these masks. boundary and relation read the truth."""
    clips: bool = False
    """Also score ADH-ViT alone on one clip from each test segment."""


class Params(Section):
    seed: Natural = 0
    generate: dict[Literal["demo"], Demo] = {}
    """The synthetic dataset to make, if any."""
    data: Data = Data()
    video: Video = Video()
    compute: Compute = Compute()
    """Only a change of precision reruns anything."""
    backbone: Backbone = Backbone()
    """Stage 1: ADH-ViT. Skipped for precomputed features."""
    extraction: Extraction = Extraction()
    semantic: Semantic = Semantic()
    """Stage 2: semantic conditioning."""
    condition: Condition = Condition()
    diffusion: Diffusion = Diffusion()
    """Stage 3: diffusion segmentation."""
    postprocess: Postprocess = Postprocess()
    evaluation: Evaluation = Evaluation()

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        patch = 14 if self.backbone.model.size == "giant" else 16
        if self.video.size % patch:
            raise ValueError(f"video.size {self.video.size} must be a multiple of {patch}")
        training, ranks = self.backbone.training, self.compute.processes * self.compute.machines
        # Mixup and CutMix pair neighbouring clips, and a pair must stay in one process.
        unit = ranks * (2 if training.mixup or training.cutmix else 1)
        if training.batch_size % unit:
            raise ValueError(
                f"backbone.training.batch_size {training.batch_size} must be a multiple of {unit}: "
                "the number of processes, doubled when mixup or cutmix is on"
            )
        return self
