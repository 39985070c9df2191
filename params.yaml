seed: 0  # Seeds all training: the first weights, the order of the data and the noise.

generate: {"demo": {"videos": 32, "seconds": 16.0, "seed": 0}}  # The synthetic dataset to make, if any: its videos, their seconds and a seed.

data:
  path: "outputs/demo"  # The dataset's folder. It is only read.
  prefer: "videos"  # What to read when the dataset has both: videos or features.
  feature_fps: null  # Frame rate of precomputed features. null: 15, if the labels count in frames.
  split: 1  # Which of the dataset's splits, or which fold of a made-up one. all: test on nothing.
  folds: 5  # Folds to make when the dataset has no splits.
  validation: 0.15  # Share of the training videos held out to choose epochs and filters.
  group: null  # Regular expression that finds the person in a video's name, such as ^[^_]+
  camera: null  # Regular expression that finds the camera in a video's name. The rest is the recording.
  streams: {}  # Stream name: the tier, subject or column to read. Empty reads them all.
  columns: {}  # A table's video, stream, label, start or end: a header, a position from 1, or null.
  ignore: []  # Files, folders and sheets of the dataset to pass over. * stands for any text.
  rename: {}  # Label: new label, or null for unlabelled. Labels with one new name are merged.
  checked: []  # Videos or files whose predicted labels a person has checked. Only those may test.
  partly_labelled: []  # Videos in which the frames that no segment covers are unlabelled, and not idle.
  gaps: "auto"  # Frames that no segment covers: idle or unlabelled. auto: idle, except in groundTruth/.
  idle: "idle"  # Name of the idle class.
  time_unit: "auto"  # Unless a table's header says: auto, frames, seconds, milliseconds, minutes or mm.ss.
  first_frame: "auto"  # The number that label files give a video's first frame. auto: as their frames show.
  label_fps: null  # The rate at which label files count frames. null: each video's own.
  tolerance_frames: 2  # Frames by which labels may miss the end of their video.
  label_studio_fps: null  # The frameRate of a Label Studio project, which its export leaves out.
  overlaps: "error"  # Overlapping segments are an error; or, with later, the one that starts later takes over.
  skip_missing_videos: false  # Ignore annotations of videos that the dataset does not have.
  havid_view: 0  # In HA-ViD's own layout: the camera.
  havid_labels: "pt"  # In HA-ViD's own layout: primitive tasks (pt) or atomic actions (aa).

start:  # A trained model to start from.
  model: null  # Its folder, counted from the project. `polyphony init --from` copies one in.
  sha256: null  # The SHA-256 of its inference.json, so that DVC notices another model.

video:
  fps: 10.0  # Working frame rate, in which all lengths below count. null: the videos' own.
  size: 64  # Pictures get as many pixels as a square of this side. Only adh_vit makes them square.
  crop: null  # [left, top, right, bottom] as shares from 0 to 1; auto: where things move; null: all.

compute:  # Only a change of precision reruns anything.
  device: "auto"  # auto, cpu, cuda, cuda:N or mps. With several processes, N is the first one's GPU.
  precision: "auto"  # float32 or bfloat16. auto: bfloat16 where the hardware has it.
  compile: "auto"  # Use torch.compile. auto: on a GPU, when the run is long enough to repay it.
  workers: 2  # Threads that read video ahead.
  processes: 1  # Processes on each machine for proxies and stage 1: one per GPU.
  machines: 1  # Machines that share proxies and stage 1, on one file system.
  rendezvous: "localhost:29500"  # With several machines: host and port of the one that runs DVC.
  checkpoint_seconds: 60.0  # How often training saves its state.

frozen:  # Flow and image tokens, which no label shapes. Only the grid backbone reads them.
  model: "mobilenetv3_large_100.ra_in1k"  # The image model, by its name in timm.
  weights: null  # null: timm's own, from Hugging Face. Or a local copy of its model.safetensors, or random.
  revision: null  # The hub's commit, or a local file's SHA-256. null takes the commit pinned here, if any.
  layer: 3  # The stage or block whose output is kept, counted from 0. The later ones are not run.
  cell: 16  # The side of a cell, in pixels. Make it a multiple of the model's patch size or stride.
  stride: 4  # Run the image model on every Nth frame. Flow is computed for every frame.

backbone:  # Stage 1: motion features and class logits. Skipped for precomputed features.
  kind: "adh_vit"  # Which stage 1: grid or adh_vit. The params below are this kind's.
  weights: "timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k"  # owner/repository/file on Hugging Face, a local file, timm/NAME, or random.
  revision: null  # The hub's commit, or a local file's SHA-256. null takes the commit pinned here, if any.
  inflation: "first"  # An image ViT's patch kernel starts on both frames of a tubelet, halved, or on the first.
  model:
    size: "tiny"  # tiny, small, base, large or giant. It must fit the weights.
    depth: 3  # Use only the first blocks. null: all.
    frames: 8  # Frames in a clip.
    motion_gain: 3.0  # Multiply what moves in a clip by this, and halve what stays still.
    pool_grid: 2  # Pool the tokens in this many rows and columns, to keep where things are.
  training:
    epochs: 100  # Passes over the training videos.
    batch_size: 16  # Clips a step, over all processes.
    learning_rate: 0.0002  # As applied. The paper's 1e-3 is for 256 clips a step.
    weight_decay: 0.05  # How strongly the weights are pulled towards zero.
    warmup: 0.1  # Share of the steps over which the rate rises.
    cosine_decay: true  # After the warmup, lower the rate to zero along a cosine.
    average_weights: 0.0  # Keep a moving average of the weights, over this share of the steps.
    validations: 5  # Points on the learning curve.
    keep: "last"  # Which weights to keep: best or last. best needs validation videos.
    max_steps: 500  # Fewer epochs are run if they would take more steps than this.
    head_learning_rate: 0.002  # The class heads' rate. null: the same as learning_rate.
    layer_decay: 1.0  # Each block learns at this share of the rate of the block above it.
    gradient_clip: 5.0  # Largest norm of a step's gradient.
    alternate: true  # Train one stream's head at a time. false trains them jointly.
    period: 2  # Steps before the next stream's turn.
    segment_clips: true  # One clip from each labelled segment, spread over its length.
    random_clips: 30  # Clips per video, stream and epoch, labelled by their centre frame.
    frame_step: 1  # A random clip takes every Nth frame. Extraction always takes consecutive ones.
    repeats: 1  # Times that a batch holds each of its clips, augmented differently.
    class_balance: 0.3  # 1 draws random clips evenly over classes, 0 evenly over frames.
    min_crop: 0.85  # Smallest share of the width and height that a random crop keeps.
    rand_augment: 0  # RandAugment's magnitude; 0 turns it off.
    mixup: 0.0  # Blend pairs of clips, by a share drawn from Beta(this, this); 0 turns it off.
    cutmix: 0.0  # Swap a square between pairs of clips, its area drawn likewise; 0 turns it off.
    label_smoothing: 0.1  # Share of each target that is spread over all classes.
    drop_path: 0.0  # Chance that a training clip skips the last block. Earlier blocks are skipped less.
    drop_tokens: 0.0  # Share of the patches that each training clip leaves out.

extraction:
  stride: 2  # For adh_vit: run a window every this many frames, and interpolate the rest.

semantic:  # Stage 2: semantic conditioning.
  enabled: true  # false skips stage 2.
  text_model: "sentence-transformers/all-MiniLM-L6-v2"  # The sentence-transformers model that embeds the classes' sentences: a name or a folder.
  revision: null  # The text model's commit on the hub. The default model is pinned even with null.
  descriptions: "structured"  # structured sentences name the verb, object, target and tool; plain ones are phrases.
  channels: [128, 64, 64]  # The width of each of the TCN's residual blocks.
  dropout: 0.3  # Dropout after each convolution.
  training:
    epochs: 10  # Passes over the training videos.
    batch_size: 1  # Videos a step.
    learning_rate: 0.001  # The optimiser's rate, at its peak.
    weight_decay: 0.0001  # How strongly the weights are pulled towards zero.
    warmup: 0.0  # Share of the steps over which the rate rises.
    cosine_decay: true  # After the warmup, lower the rate to zero along a cosine.
    average_weights: 0.0  # Keep a moving average of the weights, over this share of the steps.
    validations: 5  # Points on the learning curve.
    keep: "best"  # Which weights to keep: best or last. best needs validation videos.
    max_frames: 1000000  # Fewer epochs are run if they would read more frames than this.
    cosine_weight: 0.7  # The cosine's share of the loss. The rest is the squared error.

condition:  # The MAS features. Precomputed features count as motion.
  blocks: "auto"  # What stage 3 reads: any of motion, logits and semantic. auto: all that this run makes.
  standardise: true  # Scale each channel by its training mean and deviation.

diffusion:  # Stage 3: diffusion segmentation.
  sampling_steps: 25  # Denoising steps for each prediction.
  eta: 1.0  # How much fresh noise each step adds. 0 makes the steps deterministic.
  samples: 1  # Average this many samples.
  sampling_seed: 0  # Seeds the noise from which a prediction starts.
  model:
    architecture: "asformer"  # The kind of layer: asformer or mstcn.
    encoder:  # Reads the features. The streams share it.
      layers: 6  # Each layer reaches twice as far in time as the one before.
      width: 64  # Channels in each layer.
      kernel: 5  # Frames that a layer reads for each frame. Odd.
      dropout: 0.2  # Dropout in each layer.
      channel_dropout: 0.1  # Share of the input channels that training blanks.
      frame_dropout: 0.1  # Share of the input frames that training blanks.
      head_per_stream: true  # Give each stream a class head of its own. false: one serves all.
    decoder:  # Denoises the labels. Each stream has its own.
      layers: 5  # Each layer reaches twice as far in time as the one before.
      width: 24  # Channels in each layer.
      kernel: 5  # Frames that a layer reads for each frame. Odd.
      dropout: 0.1  # Dropout in each layer.
    condition: [3, 5]  # What the decoders read: encoder layers from 0, input, prediction.
    direct_condition: true  # Also add the condition to the decoder's input. In the papers it only steers attention.
    residual: false  # Learn a correction to stage 1's logits. They must be the only block, not standardised.
    fusion: true  # Let each stream's decoder see the other streams.
    one_stream: "single"  # Train a lone stream as it is (single), or as two: duplicate or perturb.
    scale: 0.5  # One-hot labels map to plus and minus this before noise is added.
    sample_rate: 1  # Read every Nth frame. auto: from the length of short training segments.
  training:
    epochs: 30  # Passes over the training videos.
    batch_size: 1  # Videos a step.
    learning_rate: 0.0015  # The optimiser's rate, at its peak.
    weight_decay: 0.0  # How strongly the weights are pulled towards zero.
    warmup: 0.05  # Share of the steps over which the rate rises.
    cosine_decay: true  # After the warmup, lower the rate to zero along a cosine.
    average_weights: 0.1  # Keep a moving average of the weights, over this share of the steps.
    validations: 5  # Points on the learning curve. Adaptive weighting reads the last 5.
    keep: "best"  # Which weights to keep: best or last. best needs validation videos.
    max_frames: 4500000  # Fewer epochs are run if they would read more frames than this.
    optimizer: "adam"  # adam, as in the papers; or muon, which needs far fewer steps.
    validation_steps: 5  # Sampling steps for the learning curve.
    gradient_clip: 1.0  # Largest norm of a step's gradient. null: no limit.
    losses:  # The weight of each term.
      encoder_ce: 0.5  # Cross-entropy of the encoder's prediction.
      encoder_smooth: 0.1  # Penalty on the encoder's changes between neighbouring frames.
      decoder_ce: 0.5  # Cross-entropy of the denoised labels.
      decoder_smooth: 0.1  # Penalty on the decoder's changes between neighbouring frames.
      decoder_boundary: 0.1  # Pulls changes of the denoised labels to the true boundaries.
    masks: ["none", "position", "boundary", "relation", "relation"]  # What is hidden from the decoder. One is drawn for each video and stream.
    boundary_threshold: 0.3  # The boundary mask hides frames whose soft boundary is at least this.
    masked_classes: 1  # Classes whose frames the relation mask hides.
    boundary_sigma: "auto"  # Width of a soft boundary, in frames. auto: the sample rate.
    label_sigma: null  # Smooth the labels over time. null weights the classes instead.
    class_balance: 0.3  # With no label_sigma: the power to which the class weights are raised.
    adaptive_weighting: true  # Raise the loss of a stream that lags.
    time_stretch: 0.26  # Make a video up to this share longer at random, or shorter by the same factor.
    distraction: 1.0  # Add the features of another moment, at up to this strength, as mistakes to see through.
    perturbation:  # Only with one_stream: perturb.
      max_shift: 10  # Frames by which a boundary may move.
      boundaries: 5  # Boundaries to move in each video.
      min_length: 15  # No segment is made shorter than this many frames.
  checkpoint:
    path: null  # A model saved by the official DiffAct, to evaluate in place of training.
    sha256: null  # That file's SHA-256, so that DVC notices another file.

postprocess:
  kind: "auto"  # sequence, median, mode, purge, none; or auto, chosen for each stream on held-out videos.
  frames: 15  # The filter's width, the longest segment to purge, or the patience of sequence.

live:  # The causal model that `polyphony live` runs.
  enabled: true  # Train it, if stage 1 is grid.
  delay_s: 1.0  # How long it may wait before it decides. Longer is more often right.
  training:
    epochs: 14  # Passes over the training videos.
    batch_size: 2  # Windows a step, for each fold.
    learning_rate: 0.004  # The optimiser's rate, at its peak.
    weight_decay: 0.05  # How strongly the weights are pulled towards zero.
    warmup: 0.1  # Share of the steps over which the rate rises.
    cosine_decay: true  # After the warmup, lower the rate to zero along a cosine.
    average_weights: 0.0  # Keep a moving average of the weights, over this share of the steps.
    validations: 2  # Points on the learning curve.
    keep: "last"  # Which weights to keep: best or last. best needs validation videos.
    min_steps: 600  # More epochs are run if they would take fewer steps than this.
    max_steps: 4000  # Fewer epochs are run if they would take more steps than this.
    dropout: 0.35  # Share of the channels that each window loses.
    teacher: 0.6  # Share of each target that is stage 1's opinion, which has seen the future.

evaluation:
  background: []  # Classes left out of the edit and F1 scores.
  groups: {}  # Group name: look-alike classes, for accuracy within the group.
  masks: []  # Analysis: also sample under these masks. boundary and relation read the truth.
  clips: false  # Also score stage 1 alone on one clip from each test segment.
