"""What `trigger` may say."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationInfo

from batchdeck.model.credentials import URL_PASSWORD, looks_secret
from batchdeck.model.errors import InvalidInput, suggestion
from batchdeck.model.locations import is_url, secret_in, without_password
from batchdeck.model.triggers import Trigger, trigger_from_json
from batchdeck.parsing.fields import (
    Duration,
    JobName,
    Name,
    PositiveDuration,
    Section,
    checked_text,
    one_or_more,
)
from batchdeck.parsing.problems import Mistake

# A password may have a slash in it. A port is followed by one too, and an @ after that is part of the path.
_QUERY_KEY = re.compile(r"[?&]([\w-]+)=")


class EventTriggerSpec(Section):
    event: Name
    """Each `batchdeck emit` of this name makes an instance."""


def _check_glob(glob: str) -> None:
    if not glob.strip() or "\0" in glob:
        raise InvalidInput("write a glob, such as drop/*.csv.")
    if glob.rpartition("/")[2] in ("", ".", ".."):
        raise InvalidInput("a folder never fires; to watch the files in it, end the glob with /*.")
    rest = without_password(glob) if secret_in(glob) else glob
    if re.search(r"\$[{\[]", rest):
        raise InvalidInput(
            "no instance exists yet, so there are no dates or parameters here; use a wildcard. "
            "Only a URL's password may be a ${SECRET}."
        )
    if re.search(r"(?<!\[)\{[^{}/]*,[^{}/]*\}", without_password(glob)):
        raise InvalidInput(
            "a glob has no {a,b}; use a wildcard that matches both, or write a plain { as [{]."
        )
    if re.search(r"::\w+://", glob):
        raise InvalidInput("a chained URL cannot be watched; watch the file that holds the others.")
    if not secret_in(glob) and re.search(URL_PASSWORD, glob):
        raise InvalidInput(
            "this URL holds a password; put it in secrets.env, write ${NAME} in its place, "
            "and list NAME in `secrets`."
        )
    if is_url(glob) and any(map(looks_secret, _QUERY_KEY.findall(glob))):
        raise InvalidInput(
            "this URL's query holds a credential, which would be stored; "
            "give it as the URL's password, written ${NAME}, and list NAME in `secrets`."
        )
    if is_url(glob):
        _check_protocol(glob.partition("://")[0])


def _check_protocol(protocol: str) -> None:
    import fsspec

    known = {*fsspec.available_protocols(), *fsspec.registry}
    if protocol not in known:
        raise InvalidInput(f"fsspec has no file system for {protocol}://{suggestion(protocol, known)}")


class FileTriggerSpec(Section):
    file: Annotated[str, *checked_text(_check_glob)]
    """A glob or fsspec URL. Each new or changed file makes an instance, with its path in BATCHDECK_FILE."""
    every: PositiveDuration = Field(default="30s", validate_default=True)
    """The time from one look to the next."""
    settle: Duration = Field(default="10s", validate_default=True)
    """How long a file must have gone unchanged."""


class AfterTriggerSpec(Section):
    after: Annotated[list[JobName], one_or_more(JobName), Field(min_length=1)]
    """An instance is made whenever each of these jobs has a new success."""


_SECTIONS: dict[str, type[Section]] = {
    "event": EventTriggerSpec,
    "file": FileTriggerSpec,
    "after": AfterTriggerSpec,
}


def _read_trigger(written: Any, info: ValidationInfo) -> Trigger:
    kinds = [key for key in _SECTIONS if isinstance(written, dict) and key in written]
    if not kinds:
        raise Mistake("write one of `{event: NAME}`, `{file: GLOB}` and `{after: [JOB, ...]}`.")
    if len(kinds) > 1:
        raise Mistake(f"a job has one trigger; remove {kinds[0]} or {kinds[1]}.", kinds[1])
    section = _SECTIONS[kinds[0]].model_validate(written, context=info.context)
    return trigger_from_json(section.model_dump())


_ANY_FORM = EventTriggerSpec | FileTriggerSpec | AfterTriggerSpec

TriggerSpec = Annotated[Trigger, BeforeValidator(_read_trigger, json_schema_input_type=_ANY_FORM)]
