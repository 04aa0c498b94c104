"""Predicting when slots will have succeeded, and what that means for a baseline."""

import heapq
import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import field, replace

from batchdeck.model.holds import Hold
from batchdeck.model.legs import Leg, Pool, Step, StepKey, going_first, legs_of, takes_a_place
from batchdeck.model.promises import Promise
from batchdeck.model.records import record
from batchdeck.model.times import MINUTE


@record
class LastChance:
    """How long a problem can be left before a deadline is missed through it."""

    at: int
    late_by: int  # how late the work below it ends even if it is cleared now; 0 while there is time


@record
class Forecast:
    state: Promise
    predicted_at: int | None
    critical_path: Sequence[Leg]
    problems: Sequence[Step]
    finish: int  # at the earliest, even if some jobs have no history
    last_chances: Mapping[int, LastChance]  # by the id of a problem's instance, where history can tell


@record
class Competition:
    """The other work that wants places or locks."""

    rivals: Mapping[StepKey, Step] = field(default_factory=dict)
    backlog: int = 0  # how long those that were too many to read may keep a group busy


_NO_COMPETITION = Competition()


def forecast(
    steps: Mapping[StepKey, Step],
    targets: Sequence[StepKey],
    deadline: int,
    margin: int,
    now: int,
    competition: Competition = _NO_COMPETITION,
) -> Forecast:
    """Predict when the targets will have succeeded. `steps` holds them and all their unfinished ancestors."""
    legs = _own_legs(steps, competition, now)
    finish = max(legs[key].end for key in targets)
    pending = [step for step in steps.values() if step.done_at is None]
    has_history = all(step.usual is not None for step in pending)
    problems = [step for step in pending if step.is_problem]
    problems += [leg.step for leg in legs.values() if leg.waits_for_lifting]
    costly_retries = _costly_retries(legs, targets, deadline - margin, now)
    problems += [steps[key] for key in costly_retries if not steps[key].is_problem]
    if not pending and finish <= deadline:
        state = Promise.MET
    elif now > deadline:
        state = Promise.BREACHED
    elif problems or finish > deadline - margin:
        state = Promise.AT_RISK
    elif has_history:
        state = Promise.SAFE
    else:
        state = Promise.UNKNOWN
    predicted_at = finish if has_history else None
    cleared = legs
    if costly_retries:  # as if they were stopped and rerun now
        at_once = {key: replace(steps[key], next_try_at=now, is_problem=True) for key in costly_retries}
        steps = {**steps, **at_once}
        cleared = _own_legs(steps, competition, now)
    last_chances = {}
    if problems:
        chances = _last_chances(cleared, targets, deadline, now)
        if chances and not any(chance.late_by for chance in chances.values()):
            chances = _brought_forward(chances, steps, competition, targets, deadline, now)
        last_chances = {instance_id: chance for (_, _, instance_id), chance in chances.items()}
    return Forecast(state, predicted_at, _critical_path(targets, legs), problems, finish, last_chances)


def _own_legs(steps: Mapping[StepKey, Step], competition: Competition, now: int) -> dict[StepKey, Leg]:
    """Return when the steps should run among their rivals, if their problems were cleared now."""
    legs = legs_of({**competition.rivals, **steps}, now, dict.fromkeys(steps, now))
    return {key: leg for key, leg in legs.items() if key in steps}


def _brought_forward(
    chances: Mapping[StepKey, LastChance],
    steps: Mapping[StepKey, Step],
    competition: Competition,
    targets: Sequence[StepKey],
    deadline: int,
    now: int,
) -> dict[StepKey, LastChance]:
    """Move the moments forward together until acting at them keeps the deadline among the rivals too.

    If no moment is safe, they all come to now.
    """
    cautious = {key: _at_its_worst(step, now) for key, step in {**competition.rivals, **steps}.items()}
    # A step's end is never exact, so a rival that falls due at that very moment must get in first.
    cautious |= {key: _a_moment_longer(cautious[key]) for key in steps}
    wanted_by = deadline + len(steps) - competition.backlog
    companions = _failed_alike(chances, cautious)

    def moments(minutes: int) -> dict[StepKey, int]:
        # People are told a whole minute, so that is what must hold.
        return {key: max((chance.at // MINUTE - minutes) * MINUTE, now) for key, chance in chances.items()}

    def is_in_time(minutes: int) -> bool:
        if minutes * MINUTE < competition.backlog:  # that is plain without playing it through
            return False
        cleared_at = dict.fromkeys(steps, now) | moments(minutes)
        cleared_at |= {key: cleared_at[problem] for key, problem in companions.items() if key not in steps}
        legs = legs_of(cautious, now, cleared_at)
        return max(legs[key].end for key in targets) <= wanted_by

    minutes = 0
    if not is_in_time(minutes):
        until_now = math.ceil((max(chance.at for chance in chances.values()) - now) / MINUTE)
        minutes = bisect_left(range(until_now), True, lo=1, key=is_in_time)
    return {key: LastChance(moment, 0) for key, moment in moments(minutes).items()}


def _at_its_worst(step: Step, now: int) -> Step:
    """Return the step as wide as it can be. A run that is over its usual time goes on for as long again."""
    usual = step.usual
    if step.instance and step.is_under_way and not (step.is_problem or step.next_try_at):
        took = step.instance.took(now) or 0
        if took > (usual or 0):
            usual = 2 * took
    return replace(step, usual=usual, width=max(step.width, step.widest))


def _a_moment_longer(step: Step) -> Step:
    return replace(step, usual=step.usual and step.usual + 1)


def _failed_alike(
    problems: Mapping[StepKey, LastChance], steps: Mapping[StepKey, Step]
) -> dict[StepKey, StepKey]:
    """Return for each step with a problem's error one such problem, as triage reruns them together."""
    signatures = {key: step.instance.signature for key, step in steps.items() if step.instance}
    problem_with = {signatures[key]: key for key in problems if signatures[key]}
    return {key: problem_with[error] for key, error in signatures.items() if error in problem_with}


def _latest_starts(
    legs: Mapping[StepKey, Leg], targets: Sequence[StepKey], deadline: int, now: int
) -> dict[StepKey, int]:
    """Work back from the deadline to when each step must start or go on, last steps first.

    What a problem holds back will all run at the last moment, so it must fit into its groups' places.
    """
    must_end = dict.fromkeys(targets, deadline)
    taken_from: dict[Pool, list[int]] = {}  # negated, so that a heap gives the latest
    starts = {}
    for key, leg in reversed(list(legs.items())):
        if key not in must_end:
            continue
        step, end = leg.step, must_end[key]
        taken = []
        if step.pool and leg.blocked_by and takes_a_place(step):
            taken = taken_from.setdefault(step.pool, [])
            if len(taken) >= step.pool.places:
                end = min(end, -heapq.heappop(taken))
        work_left = min(leg.end - max(leg.start, now), step.usual or 0)
        starts[key] = _before_holds(step.holds, end - work_left)
        heapq.heappush(taken, -starts[key])
        for earlier in going_first(step, legs):
            must_end[earlier] = min(must_end.get(earlier, starts[key]), starts[key])
    return starts


def _costly_retries(
    legs: Mapping[StepKey, Leg], targets: Sequence[StepKey], wanted_by: int, now: int
) -> list[StepKey]:
    """Return the steps in a retry delay whose next try comes too late, and those that are slow by it."""
    next_tries = {key: leg.step.next_try_at for key, leg in legs.items() if leg.step.next_try_at}
    if not next_tries:
        return []
    starts = _latest_starts(legs, targets, wanted_by, now)
    return [key for key, at in next_tries.items() if at > starts.get(key, at) or legs[key].step.is_problem]


def _last_chances(
    legs: Mapping[StepKey, Leg], targets: Sequence[StepKey], deadline: int, now: int
) -> dict[StepKey, LastChance]:
    finish = {key: legs[key].end for key in targets}  # of the last target that waits for the step
    uncertain: set[StepKey] = set()  # a step from there on has no history
    chances = {}
    for key, must_go_on in _latest_starts(legs, targets, deadline, now).items():
        step = legs[key].step
        if step.usual is None:
            uncertain.add(key)
        for earlier in going_first(step, legs):
            finish[earlier] = max(finish.get(earlier, 0), finish[key])
            if key in uncertain:
                uncertain.add(earlier)
        late_by = max(finish[key] - deadline, 0)
        if step.is_problem and step.instance and (late_by or key not in uncertain):
            at = must_go_on if late_by else max(must_go_on, now)
            chances[key] = LastChance(at, late_by)
    return chances


def _before_holds(holds: Sequence[Hold], moment: int) -> int:
    """Return the last moment up to this one at which no hold with a set end keeps work from starting."""
    for hold in sorted(holds, key=lambda hold: hold.starts_at, reverse=True):
        if hold.ends_at is not None and hold.is_active(moment):
            moment = hold.starts_at - 1
    return moment


def _critical_path(targets: Sequence[StepKey], legs: Mapping[StepKey, Leg]) -> list[Leg]:
    """Return the chain that decides the finish, first to last. A blocked step goes before a late one."""
    path: list[Leg] = []
    candidates = targets
    while candidates:
        worst = max(candidates, key=lambda key: (legs[key].blocked_by is not None, legs[key].end))
        path.append(legs[worst])
        candidates = legs[worst].step.needs
    return path[::-1]
