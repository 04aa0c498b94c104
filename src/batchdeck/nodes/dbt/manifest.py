"""What dbt's manifest.json says of a project: its parts, their names, their order and their relations."""

import json
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any, Self

from batchdeck.model.errors import InvalidInput
from batchdeck.model.graphs import reachable

_SECTIONS = (
    "nodes",
    "sources",
    "unit_tests",
    "functions",
    "exposures",
    "saved_queries",
    "metrics",
    "semantic_models",
)
_RELATIONS = ("model", "seed", "snapshot", "source")
_PARTS = ("model", "seed", "snapshot", "function", "test", "unit_test")  # the earlier keeps a shared name
_VIEWS = ("view", "materialized_view")
_PATIENCE_SECONDS = 10


def type_of(unique_id: str) -> str:
    return unique_id.partition(".")[0]


def is_test(unique_id: str) -> bool:
    return type_of(unique_id) in ("test", "unit_test")


def is_hook(unique_id: str) -> bool:
    return type_of(unique_id) == "operation"


def name_in(unique_id: str) -> str:
    return unique_id.rpartition(".")[2]


class Manifest:
    """Resources go by their unique ids, such as `model.shop.orders`."""

    def __init__(self, data: Mapping[str, Any]) -> None:
        self._project = data["metadata"].get("project_name")
        self.resources: dict[str, Any] = {}
        for section in _SECTIONS:
            for unique_id, resource in (data.get(section) or {}).items():
                if resource.get("config", {}).get("enabled", True):
                    self.resources[unique_id] = resource
        self.keys = self._name_parts()  # of the parts, by id
        self._children: dict[str, list[str]] = defaultdict(list)
        for unique_id in self.resources:
            for parent in self.depends_on(unique_id):
                self._children[parent].append(unique_id)

    @classmethod
    def read(cls, path: Path) -> Self:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                return cls(json.loads(path.read_bytes()))
            except ValueError as error:  # a short run may be over already, and writing the file anew
                if time.monotonic() > deadline:
                    raise InvalidInput(f"dbt's {path.name} cannot be read: {error}") from None
                time.sleep(0.05)

    def of_types(self, types: Iterable[str]) -> list[str]:
        """Return what dbt can run of these types, whether or not it is a part."""
        wanted = set(types)
        return [key for key in self.resources if type_of(key) in wanted and not self.is_ephemeral(key)]

    def closing_hooks(self) -> list[str]:
        hooks = self.of_types(["operation"])
        return [hook for hook in hooks if "on-run-end" in self.resources[hook].get("tags", ())]

    def in_order(self, unique_ids: Iterable[str]) -> list[str]:
        """Return each after whichever of them it selects from."""
        graph = {unique_id: self.parents(unique_id) for unique_id in sorted(unique_ids)}
        return [unique_id for unique_id in TopologicalSorter(graph).static_order() if unique_id in graph]

    def is_ephemeral(self, unique_id: str) -> bool:
        return self._config(unique_id).get("materialized") == "ephemeral"

    def is_empty(self, unique_id: str) -> bool:
        """Say whether its file has no code. dbt lists such a resource, but never runs it."""
        code = self.resources[unique_id].get("raw_code")
        return type_of(unique_id) in ("model", "test") and code is not None and not code.strip()

    def depends_on(self, unique_id: str) -> list[str]:
        return list(self.resources.get(unique_id, {}).get("depends_on", {}).get("nodes", ()))

    def children(self, unique_id: str) -> list[str]:
        return self._children.get(unique_id, [])

    def data_tests(self, unique_id: str) -> list[str]:
        return [test for test in self.children(unique_id) if type_of(test) == "test"]

    def unit_tests(self, unique_id: str) -> list[str]:
        return [test for test in self.children(unique_id) if type_of(test) == "unit_test"]

    def tests(self, unique_id: str) -> list[str]:
        return self.data_tests(unique_id) + self.unit_tests(unique_id)

    def parents(self, unique_id: str) -> list[str]:
        """Return what it selects from, seen through ephemeral models."""
        direct = self.depends_on(unique_id)
        found = {*direct, *reachable(direct, self._inlined_parents)}
        return sorted(parent for parent in found if not self.is_ephemeral(parent))

    def tests_before(self, unique_id: str) -> list[str]:
        """Return the tests of its parents that `dbt build`, if it runs them at all, ends before it."""
        parents = set(self.parents(unique_id))
        tests = {test for parent in parents for test in self.data_tests(parent)}
        return sorted(test for test in tests if parents.issuperset(self.depends_on(test)))

    def runs_after(self, unique_id: str, command: str) -> list[str]:
        """Return what the command, if it runs them at all, ends just before it."""
        parents = self.parents(unique_id)
        if type_of(unique_id) == "unit_test":
            return [source for model in parents for source in self.parents(model)]
        if command == "build" and type_of(unique_id) != "test":
            return [*parents, *self.tests_before(unique_id), *self.unit_tests(unique_id)]
        return parents

    def following(self, unique_ids: Iterable[str], command: str) -> set[str]:
        """Return all that runs after these, at any distance."""
        followers: dict[str, list[str]] = defaultdict(list)
        for unique_id in self.keys:
            for earlier in self.runs_after(unique_id, command):
                followers[earlier].append(unique_id)
        return set(reachable(list(unique_ids), lambda unique_id: followers[unique_id]))

    def is_harmless(self, unique_id: str) -> bool:
        """Say whether running it again changes no data: it is a data test, or a view without hooks."""
        if type_of(unique_id) == "test":
            return True
        config = self._config(unique_id)
        if config.get("materialized") != "view" or config.get("pre-hook") or config.get("post-hook"):
            return False
        # To replace a view, some databases drop the views that select from it.
        later = reachable([unique_id], self.children)
        return not any(self._config(other).get("materialized") in _VIEWS for other in later)

    def reads(self, unique_id: str) -> tuple[str, ...]:
        if type_of(unique_id) == "unit_test":  # it reads only its fixtures
            return ()
        return self.relations(self.parents(unique_id))

    def relations(self, unique_ids: Iterable[str]) -> tuple[str, ...]:
        """Return the tables and views among these, as `schema.table`."""
        names = []
        for unique_id in unique_ids:
            resource = self.resources.get(unique_id)
            if resource and type_of(unique_id) in _RELATIONS:
                table = resource.get("identifier") or resource.get("alias") or resource["name"]
                names.append(f"{resource['schema']}.{table}")
        return tuple(names)

    def _config(self, unique_id: str) -> Mapping[str, Any]:
        return self.resources.get(unique_id, {}).get("config") or {}

    def _inlined_parents(self, unique_id: str) -> list[str]:
        if self.is_ephemeral(unique_id):
            return self.depends_on(unique_id)
        return []

    def _name_parts(self) -> dict[str, str]:
        """Name each by the whole project, so that what is selected makes no difference."""
        namesakes: dict[str, list[str]] = defaultdict(list)
        for unique_id in self.of_types(_PARTS):
            namesakes[self._short_name(unique_id)].append(unique_id)
        keys = {}
        for name, unique_ids in namesakes.items():
            keys.update({unique_id: unique_id for unique_id in unique_ids})
            first = min(_PARTS.index(type_of(unique_id)) for unique_id in unique_ids)
            claimants = [unique_id for unique_id in unique_ids if type_of(unique_id) == _PARTS[first]]
            if len(claimants) == 1:
                keys[claimants[0]] = name
        return keys

    def _short_name(self, unique_id: str) -> str:
        """Return `orders`, `orders.v2`, or `package.orders` for one that is not the project's own."""
        _, package, name = unique_id.split(".", 2)
        if type_of(unique_id) == "test":
            name = self.resources[unique_id]["name"]  # its id may end with a hash
        if package == self._project:
            return name
        return f"{package}.{name}"
