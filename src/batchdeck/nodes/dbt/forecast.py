"""Works out from the manifest what a selection matches, as dbt says only how many resources that is.

dbt alone decides what runs. The forecast lets parts be listed before they start, and is believed only if
it comes to dbt's own number.
"""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from batchdeck.model.graphs import reachable
from batchdeck.nodes.dbt.arguments import COMMANDS, Invocation
from batchdeck.nodes.dbt.manifest import Manifest, type_of

_CRITERION = re.compile(
    r"(?P<at>@)?(?P<up>\d*\+)?(?:(?P<method>[\w.]+):)?(?P<value>.*?)(?P<down>\+\d*)?", re.ASCII
)


class _Unknown(Exception):
    """Only dbt can tell what the criterion matches, as with `state:modified`."""


def forecast(invocation: Invocation, manifest: Manifest) -> list[str] | None:
    """Return the ids of what dbt should run, or None if that cannot be told."""
    try:
        selected = set(manifest.resources)
        if invocation.select:
            selected = _union(invocation.select, manifest, invocation.project)
        selected -= _union(invocation.exclude, manifest, invocation.project)
    except _Unknown:
        return None
    if invocation.command == "build":  # which runs a unit test only along with its model
        for model in manifest.resources.keys() - selected:
            selected.difference_update(manifest.unit_tests(model))
    return [key for key in manifest.of_types(COMMANDS[invocation.command]) if key in selected]


def _union(terms: list[str], manifest: Manifest, project: Path) -> set[str]:
    found: set[str] = set()
    for term in terms:
        found |= set.intersection(*(_matches(criterion, manifest, project) for criterion in term.split(",")))
    return found


def _matches(criterion: str, manifest: Manifest, project: Path) -> set[str]:
    """Return what it names, the relatives that it asks for, and the tests of all those."""
    parsed = _CRITERION.fullmatch(criterion)
    if not parsed:
        raise _Unknown
    named = _named(parsed["method"], parsed["value"], manifest, project)
    found = set(named)
    if parsed["at"]:
        found |= reachable(named, manifest.children)
        found |= reachable(found, manifest.depends_on)
    if parsed["up"]:
        found |= reachable(named, manifest.depends_on, _depth(parsed["up"]))
    if parsed["down"]:
        found |= reachable(named, manifest.children, _depth(parsed["down"]))
    tests = {test for key in found for test in manifest.tests(key)}
    return found | tests


def _depth(operator: str) -> int | None:
    if operator == "+":
        return None
    return int(operator.strip("+"))


def _named(method: str | None, value: str, manifest: Manifest, project: Path) -> set[str]:
    resources = manifest.resources
    method = method or _method_for(value)
    if method != "path":
        return {key for key, resource in resources.items() if _is_match(method, value, resource)}
    try:
        paths = {path.relative_to(project) for path in project.glob(value)}
    except (ValueError, NotImplementedError, IndexError):  # it is no relative pattern
        raise _Unknown from None
    return {key for key, resource in resources.items() if not paths.isdisjoint(_places_of(resource))}


def _method_for(value: str) -> str:
    if "/" in value:
        return "path"
    if value.lower().endswith((".sql", ".py", ".csv")):
        return "file"
    return "fqn"


def _places_of(resource: Mapping[str, Any]) -> list[Path]:
    """Return its file, the folders above that, and the YAML file that describes it."""
    file = Path(resource["original_file_path"])
    places = [file, *file.parents]
    if resource.get("patch_path"):
        places.append(Path(resource["patch_path"].partition("://")[2]))
    return places


def _is_match(method: str, value: str, resource: Mapping[str, Any]) -> bool:
    kind = type_of(resource["unique_id"])
    match method:
        case "fqn":
            return kind != "source" and _has_name(value, resource)
        case "tag":
            return any(fnmatchcase(tag, value) for tag in resource.get("tags", ()))
        case "file":
            file = Path(resource["original_file_path"])
            return fnmatchcase(file.name, value) or fnmatchcase(file.stem, value)
        case "package":
            return fnmatchcase(resource["package_name"], value)
        case "resource_type":
            return kind == value
        case "source":
            return kind == "source" and _is_source(value.split("."), resource)
        case "test_type":
            return value in _test_types(kind, resource)
        case "config.materialized":
            return bool(resource.get("config", {}).get("materialized") == value)
    raise _Unknown


def _has_name(value: str, resource: Mapping[str, Any]) -> bool:
    """Say whether the value is its name, or the start of its dotted path, with or without the package."""
    steps = resource["fqn"]
    names = [resource["name"]]
    if resource.get("version") is not None:
        names += [".".join(steps[-2:]), "_".join(steps[-2:])]
    if any(fnmatchcase(name, value) for name in names):
        return True
    paths = (".".join(steps), ".".join(steps[1:]))
    return any(fnmatchcase(path, value) or path.startswith(f"{value}.") for path in paths)


def _is_source(patterns: list[str], resource: Mapping[str, Any]) -> bool:
    names = [resource["source_name"], resource["name"]]
    if len(patterns) == 3:
        names.insert(0, resource["package_name"])
    return all(map(fnmatchcase, names, patterns))


def _test_types(kind: str, resource: Mapping[str, Any]) -> tuple[str, ...]:
    if kind == "unit_test":
        return ("unit",)
    if kind != "test":
        return ()
    if resource.get("test_metadata"):
        return ("data", "generic")
    return ("data", "singular")
