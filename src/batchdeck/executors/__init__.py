"""Start, poll and stop tries."""
