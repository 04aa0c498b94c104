"""What opens over a view to look at one thing: logs, why, details and trees."""
