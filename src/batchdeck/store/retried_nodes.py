"""The condition that a node needed another go. Its failure may lie in a try, an item or a subjob."""

from collections.abc import Callable
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Select, Text, and_, cast, func, or_, select

from batchdeck.model.instances import Status
from batchdeck.store.history import TRY_HAS_FAILED
from batchdeck.store.instances import among, unindexed
from batchdeck.store.tables import instances, nodes, runs, tries


@cache
def node_was_retried() -> ColumnElement[bool]:
    """Return the condition on a row of `nodes`, in a query that also has its row of `instances`."""
    has_items = and_(nodes.c.parts.is_not(None), nodes.c.details.is_(None))
    return or_(_failed_before(_is_the_node), and_(has_items, _failed_before(_is_its_item)))


def _is_the_node(name: ColumnElement[str]) -> ColumnElement[bool]:
    return nodes.c.name == name


def _is_its_item(name: ColumnElement[str]) -> ColumnElement[bool]:
    return func.substr(name, 1, func.length(nodes.c.name) + 1) == nodes.c.name + "["


def _failed_before(is_meant: Callable[[ColumnElement[str]], ColumnElement[bool]]) -> ColumnElement[bool]:
    """Return the condition that one of the meant nodes was retried, or failed in an earlier run."""
    node = nodes.alias("node")
    meant = select(node.c.name).where(node.c.instance_id == nodes.c.instance_id, is_meant(node.c.name))
    failed_tries = select(tries.c.id).where(
        tries.c.instance_id == nodes.c.instance_id, is_meant(tries.c.node), TRY_HAS_FAILED
    )

    # A rerun goes on with a failed child, or makes a new one of the same job with the same values.
    went_on = meant.where(runs.c.instance_id == node.c.child_id, ~among(runs.c.status, [Status.SUCCESS]))
    child, earlier = instances.alias("child"), instances.alias("earlier")
    successors = meant.where(
        child.c.id == node.c.child_id,
        child.c.job_id == earlier.c.job_id,
        cast(child.c.overrides, Text).is_not_distinct_from(cast(earlier.c.overrides, Text)),
    )
    replaced = select(earlier.c.id).where(
        earlier.c.parent_id == nodes.c.instance_id,
        ~among(unindexed(earlier.c.status), [Status.SUCCESS]),
        successors.correlate(nodes, earlier).exists(),
    )
    in_an_earlier_run = or_(_any(failed_tries), _any(went_on), _any(replaced))
    return or_(_any(meant.where(node.c.tries > 1)), and_(instances.c.run > 1, in_an_earlier_run))


def _any(query: Select[Any]) -> ColumnElement[bool]:
    return query.correlate(nodes).exists()
