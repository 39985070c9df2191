"""The time study: where the time goes, from any labels. No torch."""
