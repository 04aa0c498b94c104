"""The kinds of thing that `wait_for` can wait for. The engine does the waiting."""
