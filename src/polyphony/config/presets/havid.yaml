# Polyphony on HA-ViD, at the size that its Table 9 reports. The schema's defaults are these.
data.feature_fps: 15
evaluation.clips: true
