"""What `wait_for` may say: the keys of one kind of wait, and the timing that all kinds share."""

import operator
from functools import reduce
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationInfo, create_model

from batchdeck.model.waits import Wait
from batchdeck.parsing.fields import Dated, Duration, PositiveDuration, Section, Text
from batchdeck.waits.base import WaitKind
from batchdeck.waits.registry import WAIT_KINDS, kind_with


def _section_for(kind: WaitKind) -> type[Section]:
    fields: dict[str, Any] = {key: (Dated, Field(description=text)) for key, text in kind.keys.items()}
    fields["every"] = (PositiveDuration, Field(default="30s", validate_default=True))
    if kind.settles:
        description = "How long it must have gone unchanged."
        fields["settle"] = (Duration, Field(default="10s", validate_default=True, description=description))
    fields["timeout"] = (PositiveDuration | None, None)
    return create_model(f"{type(kind).__name__}Spec", __base__=Section, **fields)


_SECTIONS = {kind: _section_for(kind) for kind in WAIT_KINDS}


def _read_wait(written: object, info: ValidationInfo) -> Wait:
    kind = kind_with(written if isinstance(written, dict) else ())
    if isinstance(written, str):
        written = {kind.main_key: written}
    section = _SECTIONS[kind].model_validate(written, context=info.context)
    return Wait.from_json(vars(section))


_ANY_FORM = reduce(operator.or_, _SECTIONS.values(), Text)

WaitFor = Annotated[Wait, BeforeValidator(_read_wait, json_schema_input_type=_ANY_FORM)]
