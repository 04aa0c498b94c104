import pytest

from batchdeck.home.paths import Home
from batchdeck.jobfiles.project import load_project

NOW = 1_780_000_000_000


@pytest.fixture(scope="session")
def load(tmp_path_factory):
    """Writes an import into a new home, and returns its jobs as deploy reads them."""

    def load(imported, home=None):
        home = home or tmp_path_factory.mktemp("home")
        settings = {"batchdeck.yaml": "connections: {dw: 'sqlite:///dw.db'}"}
        for name, text in (imported.files | settings).items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(text, encoding="utf-8")
        return {name: file.job for name, file in load_project(Home(home), "UTC", NOW).jobs.items()}

    return load
