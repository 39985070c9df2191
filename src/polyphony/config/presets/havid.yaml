# Polyphony on HA-ViD, at the size that its Table 9 reports.
data.feature_fps: 15
evaluation.clips: true
# The authors' --sampling_rate 4 and --num_sample 2, with 4 clips a step.
backbone.training: {frame_step: 4, repeats: 2, batch_size: 8}
