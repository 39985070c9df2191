"""Scores and post-processing. No torch."""
