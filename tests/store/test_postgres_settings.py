"""What Batchdeck sets for its own transactions on PostgreSQL."""

from contextlib import closing

import pytest

from batchdeck.store.database import Store


@pytest.mark.parametrize("writing", [False, True])
def test_the_server_compiles_no_query(postgres_for_stores, writing):
    with (
        closing(Store(postgres_for_stores.new_database())) as store,
        store.transaction(writing=writing) as db,
    ):
        assert db.exec_driver_sql("SHOW jit").scalar() == "off"
