"""Needs as links from one instance to another, for walking up or down among many."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Connection, and_, bindparam, func, or_, select, union_all

from batchdeck.model.needs import Link
from batchdeck.model.policies import OnUpstreamFailure
from batchdeck.store.needs import covers, covers_by_index, has_own_result
from batchdeck.store.rows import chunks
from batchdeck.store.tables import instances, needs

_up, _down = instances.alias("up"), instances.alias("down")
_KEYS: Any = bindparam("keys", expanding=True)


class Edge(NamedTuple):
    upstream: int
    downstream: int
    link: Link
    on_failure: OnUpstreamFailure
    node: str = ""


@cache
def _links() -> Any:
    return select(_up.c.id, _down.c.id, needs.c.link, needs.c.on_failure, needs.c.node).where(
        _down.c.id == needs.c.instance_id
    )


@cache
def _slot_edges() -> Any:
    return _links().where(needs.c.link != Link.ORDER)


@cache
def _result_edges() -> Any:
    return _slot_edges().where(or_(has_own_result(_up.c), _up.c.backfill_id == _down.c.backfill_id))


def _into(links: Any) -> Any:
    return union_all(*(links.where(needs.c.instance_id.in_(_KEYS), half) for half in covers_by_index(_up.c)))


@cache
def _edges_into() -> Any:
    return _into(_result_edges())


@cache
def _edges_from() -> Any:
    return _result_edges().where(_up.c.id.in_(_KEYS), covers(_up.c))


@cache
def _from_slots() -> Any:
    return _slot_edges().where(_up.c.id.in_(_KEYS), covers(_up.c))


def _edges(db: Connection, ids: Sequence[int], query: Any) -> list[Edge]:
    return [Edge(*row) for part in chunks(ids) for row in db.execute(query, {"keys": part})]


def edges_from_slots(db: Connection, ids: Sequence[int]) -> list[Edge]:
    """Return the links that lead down from these instances' slots, whether or not they stand for them."""
    return _edges(db, ids, _from_slots())


def edges(db: Connection, ids: Sequence[int], *, downstream: bool) -> list[Edge]:
    """Return the links that leave these instances in one direction."""
    return _edges(db, ids, _edges_from() if downstream else _edges_into())


@cache
def _from_subjobs() -> Any:
    child = instances.alias("child").c
    columns = (
        child.id,
        child.job_id,
        child.slot,
        func.coalesce(child.repeats, child.id).label("original_id"),
    )
    first = select(child.parent_id.label("top_id"), *columns).where(child.parent_id.in_(_KEYS))
    below = first.cte("below", recursive=True)
    below = below.union_all(select(below.c.top_id, *columns).where(child.parent_id == below.c.id))
    found = select(below.c.top_id, needs.c.instance_id, needs.c.link, needs.c.on_failure)
    # The readers are with whichever repeat has run last, and that may be a backfill's.
    is_it_or_a_twin = and_(
        _up.c.job_id == below.c.job_id,
        _up.c.slot == below.c.slot,
        func.coalesce(_up.c.repeats, _up.c.id) == below.c.original_id,
    )
    return found.where(is_it_or_a_twin, covers(_up.c), needs.c.link == Link.TRIGGER).distinct()


def edges_from_subjobs(db: Connection, ids: Sequence[int]) -> list[Edge]:
    """Return a link from each of these instances to what its subjobs have triggered, at any depth."""
    return _edges(db, ids, _from_subjobs())


@cache
def _order_into() -> Any:
    return _into(_links().where(needs.c.link == Link.ORDER, has_own_result(_up.c)))


def order_edges_into(db: Connection, ids: Sequence[int]) -> list[Edge]:
    """Return the links that keep these members of a rerun behind others. No data flows along them."""
    return _edges(db, ids, _order_into())
