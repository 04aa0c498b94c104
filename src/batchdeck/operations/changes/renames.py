"""The names that a deploy or a rollback changes, and the alert rules that follow them."""

from collections.abc import Mapping
from dataclasses import replace

from batchdeck.model.renames import NewNames, Renaming, renamed_filter, spare_names
from batchdeck.model.settings import Project
from batchdeck.operations.changes.rename_search import RenameSearch
from batchdeck.store.transactions import Tx


def renaming_to_restore(tx: Tx, project: Project, deploy_id: int) -> Renaming:
    """Return the renaming that gives jobs the names that they had in an earlier deploy, this project."""
    renaming = Renaming()
    for name in project.jobs:
        job = tx.job_as_of(name, deploy_id)
        if job.name != name:
            renaming.new_names[job.name] = name
    _make_room(tx, project, renaming.new_names)
    _restore_names_of_removed(tx, project, tx.name_history().given_up_since(deploy_id), renaming.new_names)
    return renaming


def renaming_to_revert(tx: Tx, project: Project, old_names: Mapping[int, str], deploy_id: int) -> Renaming:
    """Return the renaming that undoes one deploy's. `old_names` are those of its jobs' files, by job id."""
    renaming = Renaming()
    for job_id, name in old_names.items():
        if tx.job(job_id).name != name:
            renaming.new_names[tx.job(job_id).name] = name
    _make_room(tx, project, renaming.new_names)
    _restore_names_of_removed(tx, project, tx.name_history().given_up_in(deploy_id), renaming.new_names)
    return renaming


def _restore_names_of_removed(
    tx: Tx, project: Project, given_up: Mapping[int, str], new_names: dict[str, str]
) -> None:
    """Give the jobs that have no file the names that they gave up too, where those are free."""
    for job_id, old_name in given_up.items():
        name = tx.job(job_id).name
        if name in new_names or name in project.jobs:
            continue
        is_taken = tx.find_job(old_name) is not None and old_name not in new_names
        if not is_taken and old_name not in new_names.values():
            new_names[name] = old_name


def renaming_by_files(tx: Tx, project: Project) -> Renaming:
    """Return the renames that the files state or clearly imply. Raise InvalidInput where it is unclear."""
    search = RenameSearch(tx, project)
    search.follow_keys()
    search.pair_equal_definitions()
    search.refuse_moved_definitions()
    search.refuse_likely_renames()
    search.note_likeness_to_removed()
    _make_room(tx, project, search.renaming.new_names)
    return search.renaming


def _make_room(tx: Tx, project: Project, new_names: dict[str, str]) -> None:
    """Rename each job that has no file and whose name another job takes, so that it keeps its history."""
    for name in list(new_names.values()):
        if name in new_names or not tx.find_job(name):
            continue
        free = (spare for spare in spare_names(name) if spare not in project.jobs and not tx.find_job(spare))
        new_names[name] = next(free)


def with_renamed_rules(tx: Tx, project: Project, new_names: NewNames) -> Project:
    """Return the project with alert rules that follow renamed jobs.

    A rule that still has an old name would match nothing, and no one would hear of that job again.
    """
    former = {name: tx.job(job_id).name for name, job_id in tx.name_history().last_holders().items()}
    coming = {name: new_names.get(present, present) for name, present in former.items()} | dict(new_names)
    unused = {old: new for old, new in coming.items() if old not in project.jobs and new in project.jobs}
    rules = tuple(replace(rule, where=renamed_filter(rule.where, unused)) for rule in project.settings.alerts)
    return replace(project, settings=replace(project.settings, alerts=rules))
