"""Readers for the files that annotation tools save."""
