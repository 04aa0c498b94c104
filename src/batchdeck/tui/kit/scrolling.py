"""The arithmetic of cursors and scrolling."""

STEPS = {"j": 1, "down": 1, "k": -1, "up": -1}  # how far each key moves a cursor


def clamp(number: int, lowest: int, highest: int) -> int:
    """Return the number, kept within the limits. If they cross, as for an empty list, the lowest wins."""
    return max(min(number, highest), lowest)


def top_showing(cursor: int, top: int, height: int) -> int:
    """Return the first line to show, scrolled no further from `top` than it takes to see the cursor."""
    return min(max(top, cursor - height + 1), cursor)
