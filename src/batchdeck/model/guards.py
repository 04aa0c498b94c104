"""What keeps a job from running unless a person forces it: a freeze, a guard, a file's heir."""

from collections.abc import Iterable, Sequence

from batchdeck.model.policies import RerunPolicy
from batchdeck.model.records import record
from batchdeck.model.text import first_few


def guard_forbids(policy: RerunPolicy, *, has_run: bool, succeeded: bool) -> bool:
    """Say whether a job's `rerun:` forbids running a slot that has this past."""
    if policy == RerunPolicy.NEVER:
        return has_run
    return policy == RerunPolicy.IF_FAILED and succeeded


def fired_again(heir_id: int) -> str:
    return f"its file has fired again as instance {heir_id}"


@record
class Veto:
    """One reason why something runs only with --force."""

    job: str
    guard: RerunPolicy | None  # None for a freeze or an heir
    is_subjob: bool = False
    is_extra: bool = False  # the guard forbids a test or a manual run, whatever became of the slot
    is_done_elsewhere: bool = False  # it has run for the date by another way, such as another parent
    heir_id: int | None = None  # the instance that its file has made since
    is_parent: bool = False  # the job ran this one as a subjob, at any depth

    @property
    def is_freeze(self) -> bool:
        return self.guard is None and self.heir_id is None

    @property
    def name(self) -> str:
        if self.heir_id:
            return f"instance {self.heir_id}, which loads a file of the same name"
        if self.guard is None:
            return f"the freeze of {self.job}"
        return f"the `rerun: {self.guard}` of {self.job}"

    @property
    def reason(self) -> str:
        if self.heir_id:
            return f"{fired_again(self.heir_id)}, so this could load it twice"
        subject = "its job"
        if self.is_subjob:
            subject = f"its subjob {self.job}"
        elif self.is_parent:
            subject = f"its parent {self.job}"
        if self.guard is None:
            return f"{subject} is frozen"
        rule = f"says `rerun: {self.guard}`"
        if self.is_extra:
            return f"{subject} {rule}, and this would do its real work outside its schedule"
        if self.is_done_elsewhere:
            return f"{subject} {rule}, and another instance has run it for that date"
        if self.is_subjob or self.is_parent:
            past = "has run" if self.guard == RerunPolicy.NEVER else "has succeeded"
            return f"{subject} {past}, and {rule}"
        if self.guard == RerunPolicy.IF_FAILED:
            return f"it succeeded, and its job {rule}"
        return f"its job {rule}"


def refusal_for(vetoes: Iterable[Veto]) -> str:
    reasons = list(dict.fromkeys(veto.reason for veto in vetoes))
    return f"{'; '.join(reasons)}; --force overrides that"


def repeats_in_words(names: Sequence[str]) -> str:
    """Say what a forced rerun does again, given its guarded subjob nodes."""
    return f"runs the guarded subjob of {first_few(names)} again"


def notes_on_force(vetoes: Iterable[Veto]) -> list[str]:
    """Return the note of a plan that says what its --force passes, if it passes anything."""
    names = list(dict.fromkeys(veto.name for veto in vetoes))
    if not names:
        return []
    return [f"--force passes {first_few(names, 8)}."]
