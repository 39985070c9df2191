# Real video, on a laptop. docs/results.md gives what each choice is worth.
extends: features
data.prefer: videos
video: {fps: 10, size: 112}
backbone:
  weights: timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k
  inflation: first
  model: {size: tiny, depth: 4, frames: 8, motion_gain: 3, pool_grid: 2}
  training:
    epochs: 100
    max_steps: 6000
    keep: last
    validations: 5
    batch_size: 16
    learning_rate: 4.0e-4
    head_learning_rate: 2.0e-3
    weight_decay: 0.05
    average_weights: 0.2
    layer_decay: 1
    alternate: false
    segment_clips: false
    class_balance: 0.3
    min_crop: 0.65
    rand_augment: 0
    mixup: 0.8
    cutmix: 0
    drop_path: 0.1
    drop_tokens: 0.5
extraction.stride: 2
diffusion.training:
  epochs: 60
  losses: {encoder_smooth: 0.1, decoder_smooth: 0.1, decoder_boundary: 0.1}
  class_balance: 0.3
  distraction: 1
