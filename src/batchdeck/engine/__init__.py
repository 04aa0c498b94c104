"""The loop that generates, dispatches, reaps, alerts and cleans up."""
