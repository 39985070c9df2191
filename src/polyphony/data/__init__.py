"""Datasets, labels, splits and feature arrays. No torch."""
