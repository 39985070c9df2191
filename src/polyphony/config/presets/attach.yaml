# Polyphony on ATTACH. The papers give no stage 3 settings for it, so these are HA-ViD's.
extends: havid
data.feature_fps: 30
backbone.training.random_clips: 20
