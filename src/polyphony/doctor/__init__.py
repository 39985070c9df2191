"""`polyphony doctor`: every path, on this machine's device, against the CPU's result."""
