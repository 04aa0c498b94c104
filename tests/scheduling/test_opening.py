"""A home opens only its own store."""

import pytest

from batchdeck.home.paths import Home
from batchdeck.home.secrets import database_url
from batchdeck.model.errors import InvalidInput, StoreUnavailable
from batchdeck.scheduling.opening import open_home
from support.world import World


@pytest.fixture
def store(tmp_path):
    """The file of a store that the home "first" has deployed to."""
    path = tmp_path / "shared.db"
    world = World(tmp_path / "first", database=f"sqlite:///{path}")
    world.job("j")
    world.deploy()
    world.close()
    return path


@pytest.mark.parametrize("finding", ["is gone", "is empty"])
def test_a_home_does_not_start_over_when_its_store_is_lost(tmp_path, store, finding):
    for file in tmp_path.glob("shared.db*"):
        file.unlink()
    if finding == "is empty":
        store.touch()
    with pytest.raises(StoreUnavailable, match=f"shared.db is not this home's own: it {finding}. Point"):
        open_home(Home(tmp_path / "first"))


def test_another_home_takes_up_a_store_only_by_joining_it(tmp_path, store):
    second = Home(tmp_path / "second")
    second.root.mkdir()
    second.settings_file.write_text(f"database: sqlite:///{store}")
    with pytest.raises(StoreUnavailable, match="it belongs to another home"):
        open_home(second)
    open_home(second, joining=True).store.close()
    assert second.identity() == Home(tmp_path / "first").identity()


@pytest.mark.parametrize(
    ("written", "url"),
    [
        ("sqlite:///a.db", "sqlite:///a.db"),
        ("{url: 'sqlite:///a.db'}", "sqlite:///a.db"),
        ("{url: null, secret: STORE_URL}", "sqlite:///b.db"),
        ("null", None),
        ("~", None),
    ],
)
def test_each_way_to_write_the_database_means_what_check_takes_it_for(tmp_path, monkeypatch, written, url):
    monkeypatch.setenv("STORE_URL", "sqlite:///b.db")
    monkeypatch.delenv("BATCHDECK_DATABASE", raising=False)
    home = Home(tmp_path)
    home.settings_file.write_text(f"database: {written}")
    assert database_url(home) == url


def test_a_database_with_a_mistyped_key_is_not_taken_for_none(tmp_path):
    home = Home(tmp_path)
    home.settings_file.write_text("database: {secrte: STORE_URL}")
    with pytest.raises(InvalidInput, match="write a URL"):
        database_url(home)
