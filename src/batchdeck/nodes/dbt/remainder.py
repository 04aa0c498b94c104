"""What a later try runs. People repair a project by editing it, so this goes by the project as it is now."""

from collections.abc import Collection, Container, Iterable, Iterator
from dataclasses import replace

from batchdeck.model.part_assignments import Assignment
from batchdeck.model.records import record
from batchdeck.model.text import count, first_few
from batchdeck.nodes.dbt.arguments import COMMANDS, Invocation
from batchdeck.nodes.dbt.forecast import forecast
from batchdeck.nodes.dbt.manifest import Manifest, is_hook, is_test, name_in, type_of
from batchdeck.nodes.dbt.selection import depends_on_state, id_in, tests_in


@record
class Remainder:
    """Resources go by their unique ids."""

    keys: dict[str, str]  # of every part of the project
    to_run: set[str]
    kept: set[str]  # their earlier results stand
    spared: set[str]  # the kept ones that were wanted, but no longer follow where the rerun starts
    retested: set[str]  # the kept ones whose tests run, or have gone
    gone: dict[str, str]  # the owed hooks, and the wanted parts that are no longer selected, with their keys
    passed_over: set[str]  # new in the selection, but the try is for other parts only

    def in_words(self, assignment: Assignment) -> Iterator[str]:
        """Yield the lines with which the try's log begins."""
        yield f"Running {count(len(self.to_run), 'part')}, and keeping {len(self.kept):,}."
        added = [part for part in self.to_run if self.keys[part] not in assignment.known]
        if added and (assignment.wanted or self.kept):
            yield f"New in the selection: {self.names_of(added)}."
        if self.spared:
            yield f"No longer after {first_few(assignment.starts)}, so kept: {self.names_of(self.spared)}."
        if self.passed_over:
            yield f"New in the selection, but left out by --only: {self.names_of(self.passed_over)}."

    def names_of(self, unique_ids: Iterable[str]) -> str:
        return first_few(sorted(self.keys[unique_id] for unique_id in unique_ids))


def remainder(
    invocation: Invocation, assignment: Assignment, manifest: Manifest, listed: Collection[str]
) -> Remainder:
    """Return what this try runs and keeps. `listed` is what dbt says that the selection matches now."""
    keys = _lasting_keys(assignment, manifest)

    # What the engine asks for, as far as the project still has and selects it.
    wanted = _ids_of(assignment.wanted, keys)
    skipped = _ids_of(assignment.skipped, keys)
    done = skipped | (keys.keys() & map(id_in, assignment.done.values()))
    following = _following(invocation, assignment, manifest, keys)
    wanted |= following & done
    selected = _selected(invocation, manifest, listed, wanted) - skipped
    wanted &= selected
    present = {keys[unique_id] for unique_id in wanted}
    gone = {id_in(selector): key for key, selector in assignment.wanted.items() if key not in present}

    # What was wanted only for following the rerun's start, and follows it no longer, keeps its result.
    spared = (wanted - following) & _ids_of(set(assignment.former_followers), keys)
    spared &= set(map(id_in, assignment.wanted.values()))  # a test with other arguments has not run yet
    wanted -= spared
    done |= spared

    # What no earlier try has heard of runs too, unless the rerun is for some parts only.
    new = selected - done - wanted
    new -= {test for model in skipped for test in manifest.tests(model)}
    to_run = set(wanted)
    if not assignment.only_wanted:
        to_run |= new
    elif any(map(is_test, gone)):  # any of the new tests may be its successor
        to_run |= {test for test in filter(is_test, new) if new.isdisjoint(manifest.depends_on(test))}

    # Hooks that are owed need something to run along with.
    is_only_to_finish = not to_run and not assignment.wanted  # dbt was stopped or died after its last part
    if is_only_to_finish:
        gone = _closing_hooks(manifest, assignment)
    if is_only_to_finish or (not to_run and any(map(is_hook, gone))):
        to_run = _company_for_hooks(manifest, selected & done)

    # Tests go with their models.
    to_run |= selected & {test for model in to_run for test in manifest.tests(model)}
    lost_a_test = {id_in(model) for model in assignment.known.values() if gone.keys() & tests_in(model)}
    to_run, retested = _with_unrun_tests(manifest, to_run, lost_a_test, done=done, new=new)
    if invocation.command == "build":  # which runs a unit test only along with its model
        idle = {test for model in keys.keys() - to_run for test in manifest.unit_tests(model)}
        to_run -= idle - wanted
        new -= idle

    return Remainder(
        keys=keys,
        to_run=to_run,
        kept=done - to_run,
        spared=spared - to_run,
        retested=retested - to_run,
        gone=gone,
        passed_over=new - to_run,
    )


def _ids_of(parts: Container[str], keys: dict[str, str]) -> set[str]:
    """Return the ids that the parts with these keys have now."""
    return {unique_id for unique_id, key in keys.items() if key in parts}


def _closing_hooks(manifest: Manifest, assignment: Assignment) -> dict[str, str]:
    """Return the keys of the `on-run-end` hooks that no one has skipped, by id."""
    hooks = manifest.closing_hooks()
    return {hook: name_in(hook) for hook in hooks if name_in(hook) not in assignment.skipped}


def _with_unrun_tests(
    manifest: Manifest, to_run: set[str], lost_a_test: set[str], *, done: set[str], new: set[str]
) -> tuple[set[str], set[str]]:
    """Return all that runs, and the kept models that are tested again.

    A kept model is judged by its present tests once any of them changes, so none may be left unrun.
    """
    retested = lost_a_test & done
    while True:
        retested |= {model for test in filter(is_test, to_run) for model in manifest.depends_on(test)} & done
        unrun = {test for model in retested for test in manifest.data_tests(model)} & (new - to_run)
        if not unrun:
            return to_run, retested
        to_run = to_run | unrun


def _following(
    invocation: Invocation, assignment: Assignment, manifest: Manifest, keys: dict[str, str]
) -> set[str]:
    """Return what follows the parts that a rerun starts from."""
    if not assignment.starts:
        return set()
    starts = _ids_of(assignment.starts, keys)
    if len(starts) < len(assignment.starts):  # one has gone, so only its last followers are known
        starts |= _ids_of(assignment.wanted, keys)
    return starts | manifest.following(starts, invocation.command)


def _company_for_hooks(manifest: Manifest, done: set[str]) -> set[str]:
    """Return a test, or else a view, or nothing. dbt runs its hooks only if something is selected."""
    tests_first = sorted(done, key=lambda unique_id: (not is_test(unique_id), unique_id))
    for unique_id in tests_first:
        if manifest.is_harmless(unique_id):
            return {unique_id}
    return set()


def _lasting_keys(assignment: Assignment, manifest: Manifest) -> dict[str, str]:
    """Let a part keep its key, whatever has been added to the project.

    The key of one that has gone is free again. A test's id changes with its arguments, so it is then the
    same part for as long as it has the same name.
    """
    known = {id_in(selector): key for key, selector in assignment.known.items()}
    keys = {unique_id: key for unique_id, key in known.items() if unique_id in manifest.keys}
    taken = set(keys.values())
    for unique_id, key in manifest.keys.items():
        keys.setdefault(unique_id, unique_id if key in taken else key)
    return keys


def _selected(
    invocation: Invocation, manifest: Manifest, listed: Collection[str], wanted: set[str]
) -> set[str]:
    """Return the parts that the node's command would run."""
    selected = set(listed)
    if depends_on_state(invocation):  # which earlier tries may have changed, with the work still to do
        tests = {test for model in wanted - selected for test in manifest.tests(model)}
        not_excluded = forecast(replace(invocation, select=[]), manifest)
        if not_excluded is not None:
            tests.intersection_update(not_excluded)
        selected |= wanted | tests
    runnable = {key for key in manifest.keys if type_of(key) in COMMANDS[invocation.command]}
    return {unique_id for unique_id in selected & runnable if not manifest.is_empty(unique_id)}
