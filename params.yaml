seed: 0

generate: {"demo": {"videos": 32, "seconds": 16.0, "seed": 0}}  # The synthetic dataset to make, if any.

data:
  path: "outputs/demo"  # The dataset's folder. It is only read.
  prefer: "videos"  # What to read when the dataset has both.
  feature_fps: null  # Frame rate of precomputed features. null: 15, if the labels count in frames.
  split: 1  # Which of the dataset's splits, or which fold of a made-up one.
  folds: 5  # Folds to make when the dataset has no splits.
  validation: 0.15  # Share of the training videos held out to choose epochs and filters.
  group: null  # Regular expression that finds the person in a video's name, such as ^[^_]+
  streams: {}  # Stream name: the tier, subject or column to read. Empty reads them all.
  gaps: "auto"  # Frames that no segment covers. auto: idle, but unlabelled in groundTruth/.
  idle: "idle"  # Name of the idle class.
  time_unit: "auto"  # Unit of a table's start and end, where its header does not say.
  label_studio_fps: null  # The frameRate of a Label Studio project, which its export leaves out.
  overlaps: "error"  # later: of two overlapping segments, the one that starts later takes over.
  skip_missing_videos: false  # Ignore annotations of videos that the dataset does not have.
  havid_view: 0  # In HA-ViD's own layout: the camera.
  havid_labels: "pt"  # In HA-ViD's own layout: primitive tasks or atomic actions.

video:
  fps: 10.0  # Working frame rate, in which all lengths below count. null: the videos' own.
  size: 64  # The whole picture is resized to this square.

compute:  # Only a change of precision reruns anything.
  device: "auto"  # auto, cpu, cuda or cuda:N.
  precision: "auto"  # auto: bfloat16 where the hardware has it.
  compile: "auto"  # auto: on a GPU, when the run is long enough to repay it.
  workers: 2  # Threads that read video ahead.
  processes: 1  # Processes on each machine for proxies and stage 1: one per GPU.
  machines: 1
  rendezvous: "localhost:29500"  # With several machines: host and port of the one that runs DVC.
  checkpoint_seconds: 60.0  # How often training saves its state.

backbone:  # Stage 1: ADH-ViT. Skipped for precomputed features.
  weights: "timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k"  # owner/repository/file on Hugging Face, a local file, timm/NAME, or random.
  revision: null  # The hub's commit, or a local file's SHA-256. null takes the commit pinned here, if any.
  inflation: "first"  # An image ViT's patch kernel starts on both frames of a tubelet, halved, or on the first.
  model:
    size: "tiny"
    depth: 3  # Use only the first blocks. null: all.
    frames: 8  # Frames in a clip.
    motion_gain: 3.0  # Multiply what moves in a clip by this, and halve what stays still.
    pool_grid: 2  # Pool the tokens in this many rows and columns, to keep where things are.
  training:
    epochs: 100
    batch_size: 16  # Clips a step, over all processes.
    learning_rate: 0.0002  # As applied. The paper's 1e-3 is for 256 clips a step.
    weight_decay: 0.05
    warmup: 0.1  # Share of the steps over which the rate rises.
    cosine_decay: true
    average_weights: 0.0  # Keep a moving average of the weights, over this share of the steps.
    validations: 5  # Points on the learning curve.
    keep: "last"  # Which weights to keep. best needs validation videos.
    max_steps: 500  # Fewer epochs are run if they would take more steps than this.
    head_learning_rate: 0.002  # null: the same as learning_rate.
    layer_decay: 1.0
    gradient_clip: 5.0
    alternate: true  # Train one stream's head at a time. false trains them jointly.
    period: 2  # Steps before the next stream's turn.
    segment_clips: true  # One clip from each labelled segment, spread over its length.
    random_clips: 30  # Clips per video, stream and epoch, labelled by their centre frame.
    class_balance: 0.3  # 1 draws random clips evenly over classes, 0 evenly over frames.
    min_crop: 0.85  # Smallest share of the width and height that a random crop keeps.
    rand_augment: 0  # RandAugment's magnitude; 0 turns it off.
    mixup: 0.0
    cutmix: 0.0
    label_smoothing: 0.1
    drop_path: 0.0
    drop_tokens: 0.0  # Share of the patches that each training clip leaves out.

extraction:
  stride: 2  # Run a window every this many frames, and interpolate the rest.

semantic:  # Stage 2: semantic conditioning.
  enabled: true
  text_model: "sentence-transformers/all-MiniLM-L6-v2"
  revision: null  # The text model's commit on the hub. The default model is pinned even with null.
  descriptions: "structured"
  channels: [128, 64, 64]
  dropout: 0.3
  training:
    epochs: 10
    batch_size: 1
    learning_rate: 0.001
    weight_decay: 0.0001
    warmup: 0.0  # Share of the steps over which the rate rises.
    cosine_decay: true
    average_weights: 0.0  # Keep a moving average of the weights, over this share of the steps.
    validations: 5  # Points on the learning curve.
    keep: "best"  # Which weights to keep. best needs validation videos.
    max_frames: 1000000  # Fewer epochs are run if they would read more frames than this.
    cosine_weight: 0.7  # The rest of the loss is the squared error.

condition:
  blocks: ["motion", "logits", "semantic"]  # What stage 3 reads. Precomputed features count as motion.
  standardise: true  # Scale each channel by its training mean and deviation.

diffusion:  # Stage 3: diffusion segmentation.
  sampling_steps: 25
  eta: 1.0  # 0 makes the steps deterministic.
  samples: 1  # Average this many samples.
  sampling_seed: 0
  model:
    architecture: "asformer"
    encoder:
      layers: 6
      width: 64
      kernel: 5
      dropout: 0.2
      channel_dropout: 0.1
      frame_dropout: 0.1
      head_per_stream: true  # false: one class head serves all streams.
    decoder:
      layers: 5
      width: 24
      kernel: 5
      dropout: 0.1
    condition: [3, 5]  # What the decoders read: encoder layers from 0, input, prediction.
    direct_condition: true  # Also add the condition to the decoder's input. In the papers it only steers attention.
    fusion: true  # Let each stream's decoder see the other streams.
    one_stream: "single"  # How to train on a dataset with one stream.
    scale: 0.5  # One-hot labels map to plus and minus this before noise is added.
    sample_rate: 1  # Read every Nth frame. auto: from the length of short training segments.
  training:
    epochs: 30
    batch_size: 1
    learning_rate: 0.0015
    weight_decay: 0.0
    warmup: 0.05  # Share of the steps over which the rate rises.
    cosine_decay: true
    average_weights: 0.1  # Keep a moving average of the weights, over this share of the steps.
    validations: 5  # Points on the learning curve. Adaptive weighting reads the last 5.
    keep: "best"  # Which weights to keep. best needs validation videos.
    max_frames: 4500000  # Fewer epochs are run if they would read more frames than this.
    validation_steps: 5  # Sampling steps for the learning curve.
    gradient_clip: 1.0
    losses:
      encoder_ce: 0.5
      encoder_smooth: 0.1
      decoder_ce: 0.5
      decoder_smooth: 0.1
      decoder_boundary: 0.1
    masks: ["none", "position", "boundary", "relation", "relation"]  # One is drawn for each video and stream.
    boundary_threshold: 0.3
    masked_classes: 1
    boundary_sigma: "auto"  # auto: the sample rate.
    label_sigma: null  # Smooth the labels over time. null weights the classes instead.
    class_balance: 0.3  # With no label_sigma: the power to which the class weights are raised.
    adaptive_weighting: true  # Raise the loss of a stream that lags.
    time_stretch: 0.2  # Largest random change of a video's speed.
    distraction: 1.0  # Add the features of another moment, at up to this strength, as mistakes to see through.
    perturbation:
      max_shift: 10
      boundaries: 5
      min_length: 15
  checkpoint:
    path: null  # A model saved by the official DiffAct, to evaluate in place of training.
    sha256: null

postprocess:
  kind: "auto"  # median, mode, purge, none; or auto, chosen for each stream on the validation videos.
  frames: 15  # The filter's width, or the longest segment to purge.

evaluation:
  background: []  # Classes left out of the edit and F1 scores.
  groups: {}  # Group name: look-alike classes, for accuracy within the group.
  masks: []  # Analysis: also sample under these masks. boundary and relation read the truth.
  clips: false  # Also score ADH-ViT alone on one clip from each test segment.
