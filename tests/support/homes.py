"""Homes that are built once and handed to many tests."""

import shutil

from batchdeck.home.footprints import record_footprint
from batchdeck.home.paths import Home


def clone_home(source, target):
    """Copy a home so that it does not know itself for a copy, and so does not come up paused."""
    shutil.copytree(source, target)
    record_footprint(Home(target))
    return target
