import pytest

from support.cluster import Cluster
from support.postgres import postgres_server
from support.servers import Redis


@pytest.fixture(scope="module")
def cluster_postgres():
    with postgres_server() as server:
        yield server


@pytest.fixture
def cluster(tmp_path, cluster_postgres):
    redis = Redis()
    redis.start()
    made = Cluster(tmp_path / "home", cluster_postgres, redis)
    yield made
    made.close()
    redis.stop()
