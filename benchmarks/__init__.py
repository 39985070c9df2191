"""Speed beside the fastest peers, as ratios from one run. See docs/performance.md."""
