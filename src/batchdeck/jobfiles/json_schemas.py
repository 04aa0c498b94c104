"""The JSON Schemas of the files that people write, for their editors."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from batchdeck.home.paths import FileKind
from batchdeck.jobfiles.defaults_schema import DefaultsSpec
from batchdeck.jobfiles.job_schema import JobSpec
from batchdeck.jobfiles.key_descriptions import descriptions_of
from batchdeck.jobfiles.node_schema import TYPE_KEYS, NodeSpec
from batchdeck.jobfiles.settings_schema import SettingsSpec
from batchdeck.parsing.fields import SCALAR, Section

_SECTIONS: dict[FileKind, type[Section]] = {
    FileKind.JOB: JobSpec,
    FileKind.DEFAULTS: DefaultsSpec,
    FileKind.SETTINGS: SettingsSpec,
}
_NULL = {"type": "null"}


class _WithDescriptions(GenerateJsonSchema):
    def model_schema(self, schema: Any) -> dict[str, Any]:
        section = schema["cls"]
        written = super().model_schema(schema)
        descriptions = descriptions_of(JobSpec if section is DefaultsSpec else section)  # it copies the keys
        for name, info in section.model_fields.items():
            if name in descriptions:
                written["properties"][info.alias or name].setdefault("description", descriptions[name])
        return written


def json_schema(kind: FileKind) -> dict[str, Any]:
    schema = _SECTIONS[kind].model_json_schema(schema_generator=_WithDescriptions)
    for section in (schema, *schema["$defs"].values()):
        _finish(section)
    if kind != FileKind.JOB:
        schema["type"] = ["object", "null"]  # the file may be empty
    schema["title"] = f"Batchdeck {kind}"
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _finish(section: dict[str, Any]) -> None:
    """Add the rules that pydantic cannot see, as validators hold them."""
    properties = section.get("properties", {})
    for key, value in properties.items():
        _close_map(value)
        if key not in section.get("required", ()):
            properties[key] = _or_null(value)
    if section.get("title") == JobSpec.__name__:
        section["oneOf"] = [_having("run"), _having("nodes", unless=[])]
    if section.get("title") == NodeSpec.__name__:
        section["oneOf"] = [_having(key, unless=NodeSpec.model_fields[key].default) for key in TYPE_KEYS]


def _close_map(value: dict[str, Any]) -> None:
    """Make a map refuse the names that do not fit its pattern, and let a text in it be left empty."""
    for entry in value.get("patternProperties", {}).values():
        value["additionalProperties"] = False
        if entry == SCALAR:
            entry["type"] = [*SCALAR["type"], "null"]


def _having(key: str, unless: object = None) -> dict[str, Any]:
    """Return the schema of a map that gives this key a value, other than null and `unless`."""
    return {"required": [key], "properties": {key: {"not": {"anyOf": [_NULL, {"const": unless}]}}}}


def _or_null(value: dict[str, Any]) -> dict[str, Any]:
    """Return the schema of a key with `null` allowed, which leaves it out or resets what it inherits."""
    if _NULL in value.get("anyOf", ()):
        return value
    about = {word: value.pop(word) for word in ("title", "description", "default") if word in value}
    return about | {"anyOf": [value, _NULL]}
