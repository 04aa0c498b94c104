"""How two settings differ. Their file is not stored, so each is written out, one entry to a line."""

from batchdeck.home.credentials import shows_credential
from batchdeck.home.secrets import passwords_in
from batchdeck.jobfiles.channel_urls import holds_credential
from batchdeck.model.alerts import AlertRule, rule_in_words
from batchdeck.model.diffs import FileDiff
from batchdeck.model.people import Actor, Role
from batchdeck.model.settings import Address, Baseline, ResourceGroup, Settings
from batchdeck.model.settings_entries import Key, changed_keys, entries_of
from batchdeck.model.text import non_empty, one_line
from batchdeck.model.times import format_duration, format_time_of_day

SETTINGS = "(settings)"  # in place of a job's name, or a path


def reads_settings(actor: Actor) -> bool:
    return actor.has(Role.ADMIN) and not actor.projects


def settings_diffs(before: Settings, after: Settings, keys: list[Key] | None = None) -> list[FileDiff]:
    """Return the diff of these entries, or else of all that differ."""
    if keys is None:
        keys = changed_keys(before, after)
    if not keys:
        return []
    return [FileDiff(None, SETTINGS, _text_of(before, keys, "old"), _text_of(after, keys, "new"))]


def _text_of(settings: Settings, keys: list[Key], side: str) -> str:
    entries = entries_of(settings)
    lines = [f"{key}: {_in_words(key, entries[key], side)}" for key in keys if entries.get(key) is not None]
    return "\n".join(map(one_line, lines))


def _in_words(key: Key, value: object, side: str) -> str:
    match value:
        case Address() if value.was_url or (value.url and _is_private(key, value.url)):
            return f"(the {side} URL, which holds a credential)"
        case Address():
            return value.url or f"(the URL in the secret {value.secret})"
        case ResourceGroup():
            return f"{{slots: {value.places}, executor: {value.executor}}}"
        case AlertRule():
            return f"for {value.where or 'every job'}: {rule_in_words(value)}"
        case Baseline():
            return _baseline_in_words(value)
        case int():
            return format_duration(value)
        case tuple():
            return f"[{', '.join(value)}]"
    return str(value)


def _is_private(key: Key, url: str) -> bool:
    if key.field == "channels" and holds_credential(url):
        return True
    return bool(passwords_in(url)) or shows_credential(url)


def _baseline_in_words(baseline: Baseline) -> str:
    parts = non_empty(
        f"{', '.join(baseline.jobs)} by {format_time_of_day(baseline.by)}",
        baseline.margin and f"margin {format_duration(baseline.margin)}",
        baseline.priority is not None and f"priority {baseline.priority}",
        baseline.to and f"to {', '.join(baseline.to)}",
    )
    return "; ".join(parts)
