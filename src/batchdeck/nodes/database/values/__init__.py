"""Single values: how they are read from text, written as text, and fitted to a column without a change."""
