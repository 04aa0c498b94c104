"""What a hold means to a person: whether it concerns them, how much it keeps, and what it would break."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta

from batchdeck.diagnosis.forecasts import Outlook, outlook, zone_of
from batchdeck.model.filters import DATA_KEYS, Term, spell_filter
from batchdeck.model.holds import Hold, is_about_jobs
from batchdeck.model.promises import Promise
from batchdeck.model.settings import Baseline
from batchdeck.model.text import count, first_few
from batchdeck.model.times import DAY, local, near
from batchdeck.scheduling.holds import supposing_hold
from batchdeck.store import holds
from batchdeck.store.filters import Viewpoint, instance_conditions
from batchdeck.store.holds import Cover
from batchdeck.store.transactions import Tx

_MOST_DATES = 7
_MOST_NAMED = 8
_DEFAULT_SCHEMA = re.compile(r"\b(?:main|public)\.(?=\w)", re.IGNORECASE)


def visible_holds(tx: Tx, covers: Iterable[Cover]) -> list[Cover]:
    """Return those of the holds that lie within the actor's projects, or reach work in them."""
    return [cover for cover in covers if cover.hold.belongs_to(tx.actor) or _reaches_actor(tx, cover)]


def _reaches_actor(tx: Tx, cover: Cover) -> bool:
    if any(tx.actor.sees(tx.job(job_id).project) for job_id in cover.job_ids(tx.db)):
        return True
    return count_kept(tx, cover) > 0  # a subjob, through its parent in another project


def count_kept(tx: Tx, cover: Cover) -> int:
    """Return how many of the actor's instances the hold keeps back now."""
    if not cover.hold.is_active(tx.now):
        return 0
    in_reach = instance_conditions((), Viewpoint(tx.actor, tx.settings.timezone, tx.now))
    return holds.count_kept_by(tx.db, [cover], tx.now, *in_reach)


def gaps_in(tx: Tx, cover: Cover) -> list[str]:
    """Return sentences on what its maker may think that the hold covers, though it does not."""
    matched = _names_matching(tx, cover, cover.terms)
    sentences = []
    unknown = [
        spell_filter([term]) for term in _single_terms(cover) if not _names_matching(tx, cover, [term])
    ]
    if unknown and (matched or len(_single_terms(cover)) > 1):
        sentences.append(f"No job matches {first_few(unknown, _MOST_NAMED)}. Check the spelling.")
    wider = [_widened(term) for term in cover.terms]
    left_out = sorted(_names_matching(tx, cover, wider) - matched)
    if left_out:
        sentences.append(
            f"Leaves out {count(len(left_out), 'job')} with the same data or connection: "
            f"{first_few(left_out, _MOST_NAMED)}. To hold all, use the filter `{spell_filter(wider)}`."
        )
    return sentences


def _single_terms(cover: Cover) -> list[Term]:
    """Return a term for each value by which the filter picks jobs, or rules them out."""
    return [Term(term.key, (value,)) for term in filter(is_about_jobs, cover.terms) for value in term.values]


def _widened(term: Term) -> Term:
    """Return a term for any use of the same data. `public.users` may well be written as `users`."""
    if term.key not in DATA_KEYS or term.negated:
        return term
    return replace(term, key="uses", values=tuple(_DEFAULT_SCHEMA.sub("", value) for value in term.values))


def _names_matching(tx: Tx, cover: Cover, terms: Sequence[Term]) -> set[str]:
    job_ids = Cover(cover.hold, terms, tx.settings.timezone).job_ids(tx.db)
    return {job.name for job in map(tx.job, job_ids) if not job.removed}


def baselines_broken_by(tx: Tx, hold: Hold) -> list[str]:
    """Return a sentence for each baseline that the hold would put in danger, on the first such date."""
    with_hold = supposing_hold(tx, hold)
    without = supposing_hold(tx, hold.as_lifted(tx.now))
    sentences = []
    for baseline in tx.settings.baselines:
        for day in _dates_within_reach(tx, baseline, hold):
            held = outlook(with_hold, baseline, day)
            if held.state == Promise.AT_RISK and _is_worse(held, outlook(without, baseline, day)):
                sentences.append(_in_words(tx, held, hold))
                break
    return sentences


def _dates_within_reach(tx: Tx, baseline: Baseline, hold: Hold) -> Iterator[date]:
    zone = zone_of(tx, baseline)
    begin = max(hold.starts_at, tx.now)
    first = local(begin, zone).date() - timedelta(days=1, minutes=baseline.by)
    last = local(min(hold.ends_at or begin, begin + _MOST_DATES * DAY) + DAY, zone).date()
    for days in range((last - first).days + 1):
        yield first + timedelta(days)


def _is_worse(held: Outlook, free: Outlook) -> bool:
    if not held.forecast or not free.forecast:
        return False
    is_later = held.forecast.finish > max(free.forecast.finish, held.deadline - held.baseline.margin)
    return is_later or len(held.forecast.problems) > len(free.forecast.problems)


def _in_words(tx: Tx, held: Outlook, hold: Hold) -> str:
    if not all(tx.actor.sees(tx.job(name).project) for name in held.baseline.jobs):
        return "Endangers a baseline of another project."
    baseline = f"the baseline {held.baseline.name}, due {near(held.deadline, tx.now, held.zone)}"
    if hold.ends_at is None or not held.forecast:
        return f"Breaks {baseline}, unless it is lifted in time."
    finish = held.forecast.finish
    verb = "Breaks" if finish > held.deadline else "Endangers"
    return f"{verb} {baseline}: it would finish {near(finish, tx.now, held.zone)} at the earliest."
