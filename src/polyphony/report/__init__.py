"""Pictures, exports and the HTML report."""
