"""What an importer hands back."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Imported:
    files: dict[str, str]  # text by path, relative to the home
    notes: list[str]  # by line or node: what will fail, and what was left out
    steps: list[str]  # how to switch over
    secrets: dict[str, str] = field(default_factory=dict, repr=False)  # to add to secrets.env
