import textwrap

import pytest

from batchdeck.home.paths import Home
from batchdeck.jobfiles.project import load_project
from support.world import at


@pytest.fixture
def load(tmp_path):
    def write_and_load(settings=None, **jobs):
        (tmp_path / "jobs").mkdir(exist_ok=True)
        files = {f"jobs/{name}.yaml": text for name, text in jobs.items()}
        for name, text in (files | ({"batchdeck.yaml": settings} if settings else {})).items():
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        return load_project(Home(tmp_path), "UTC", at("2026-03-02T00:00"))

    return write_and_load
