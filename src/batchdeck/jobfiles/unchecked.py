"""What a file names, read from its data before it is validated.

So a mistake in one place neither hides a cycle nor makes every file that refers to it wrong.
"""

from typing import Any, NamedTuple

from batchdeck.jobfiles.job_schema import MOST_NODES
from batchdeck.parsing.documents import Blank, Document
from batchdeck.parsing.fields import as_list

_SETTINGS_KEY_OF_KIND = {
    "resource group": "resource_groups",
    "connection": "connections",
    "calendar": "calendars",
    "channel": "channels",
}


class WrittenNode(NamedTuple):
    position: int  # in the list of nodes
    after: list[str]


def declared_names(settings: Document) -> dict[str, set[str]]:
    """Return the names that the settings declare, by kind of thing."""
    if not isinstance(settings.data, dict):
        return {}
    names = {}
    for kind, key in _SETTINGS_KEY_OF_KIND.items():
        section = settings.data.get(key)
        names[kind] = set(section) if isinstance(section, dict) else set()
    names["resource group"].add("default")
    return names


def name_in_file(job: Document) -> str | None:
    """Return the job's `name`, unless it is missing, blank or no text."""
    name = job.data.get("name") if isinstance(job.data, dict) else None
    if isinstance(name, str) and not isinstance(name, Blank):
        return str(name)
    return None


def written_nodes(job: Document) -> dict[str, WrittenNode]:
    nodes = {}
    for position, node in enumerate(_list_at(job.data, "nodes")[:MOST_NODES]):
        if isinstance(node, dict) and isinstance(node.get("name"), str):
            after = [parent for parent in _list_at(node, "after") if isinstance(parent, str)]
            set_ups = [name for name in _list_at(node, "teardown_of") if isinstance(name, str)]
            after += [name for name in set_ups if name != node["name"]]  # that has an error of its own
            nodes[node["name"]] = WrittenNode(position, after)
    return nodes


def same_cycle_upstream(job: Document) -> list[str]:
    """Return the jobs that it depends on without an offset."""
    names = []
    for entry in _list_at(job.data, "depends_on"):
        if not isinstance(entry, dict):
            entry = {"job": entry}
        has_offset = str(entry.get("offset", "")).strip("0") != ""
        if isinstance(entry.get("job"), str) and not has_offset:
            names.append(entry["job"])
    return names


def _list_at(data: object, key: str) -> list[Any]:
    if not isinstance(data, dict):
        return []
    return as_list(data.get(key, []))
