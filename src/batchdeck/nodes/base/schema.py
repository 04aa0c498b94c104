"""What the schemas of several node types share."""

from typing import Self

from pydantic import PrivateAttr, ValidationInfo, model_validator

from batchdeck.parsing.documents import Unreadable
from batchdeck.parsing.fields import Filled, Section
from batchdeck.parsing.problems import Mistake


def exactly_one(section: Section, *keys: str) -> str:
    """Return the only one of these keys that the section has, or raise a Mistake."""
    present = [key for key in keys if getattr(section, key) not in (None, False)]
    if not present:
        raise Mistake(f"say what it does, with one of {', '.join(keys)}.")
    if len(present) > 1:
        raise Mistake(f"{present[0]} and {present[1]} exclude each other; keep one.", present[1])
    return present[0]


class Scripted(Section):
    file: Filled | None = None
    """A script in the home. Its text is stored with the job's version."""
    _script: str | None = PrivateAttr(None)

    @model_validator(mode="after")
    def _read_file(self, info: ValidationInfo) -> Self:
        if self.file and info.context:
            try:
                self._script = info.context.read_script(self.file)
            except Unreadable as error:
                raise Mistake(f"{self.file}: {error.message}", "file") from None
        return self
