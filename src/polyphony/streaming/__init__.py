"""`polyphony live`: reading a source as it comes, and keeping what was said of it."""
