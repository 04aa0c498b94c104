"""The values that a rerun gives its job's parameters."""

from batchdeck.model.errors import InvalidInput
from batchdeck.model.instances import (
    Instance,
)
from batchdeck.model.item_lists import ITEM
from batchdeck.model.params import spelled
from batchdeck.model.words import Word
from batchdeck.scheduling.params import wrong_value_for
from batchdeck.scheduling.rollbacks import without_rolled_back_values
from batchdeck.store import instances
from batchdeck.store.transactions import Tx


class ParamsChoice(Word):
    """Which values a rerun gives its job's parameters."""

    AUTO = "auto"  # the original ones, except those that a rolled-back version gave
    ORIGINAL = "original"  # those of the run before
    LATEST = "latest"  # those of the job's present definition

    @classmethod
    def parse(cls, text: str) -> "ParamsChoice":
        try:
            return cls(text.lower())
        except ValueError:
            raise InvalidInput("--params is auto, original or latest.") from None


def _original_params(instance: Instance) -> dict[str, str]:
    """Return the values that the run had or, if it never started, those that it was given."""
    if instance.run.params is not None:
        return instance.run.params
    return instance.run.overrides or {}


def overrides_for(tx: Tx, instance: Instance, choice: ParamsChoice) -> dict[str, str] | None:
    """Return the values that the new run takes in place of its definition's."""
    if choice == ParamsChoice.LATEST:
        return _required_values(tx, instance) or None
    if choice == ParamsChoice.ORIGINAL:
        return _original_params(instance) or None
    return without_rolled_back_values(tx, instance, _original_params(instance)) or None


def _required_values(tx: Tx, instance: Instance) -> dict[str, str]:
    """Return the run's values of the parameters for which the job has none of its own, or a caller has."""
    rules = tx.latest_definition(instance).param_rules
    original = _original_params(instance)
    names = {name for name, rule in rules.items() if rule.required} | _names_given_by_callers(tx, instance)
    return {name: value for name, value in original.items() if name in names}


def _names_given_by_callers(tx: Tx, instance: Instance) -> set[str]:
    """Return the `params` and items of the subjob nodes through which the instance was started."""
    parent = instances.parent_of(tx.db, instance)
    if parent is None:
        return set()
    names = _names_given_by_callers(tx, parent)
    for node in tx.definition(parent).graph.subjob_nodes:
        if node.config["job"] == tx.job(instance.job_id).name:
            names.update(node.config.get("params", ()))
            if node.for_each is not None:
                names.add(ITEM)
    return names


def params_on_rerun(tx: Tx, instance: Instance, choice: ParamsChoice) -> dict[str, str]:
    """Return all the values that the new run will have."""
    overrides = overrides_for(tx, instance, choice)
    definition = tx.latest_definition(instance)
    return definition.params_for(instance.slot, instance.slot_date, tx.zone_of(instance), overrides)


def changed_params(tx: Tx, instance: Instance, choice: ParamsChoice) -> list[str]:
    """Return the parameters to which the new run gives another value than the last had."""
    before = spelled(tx.latest_definition(instance).param_rules, instance.run.params or {})
    after = params_on_rerun(tx, instance, choice)
    return [name for name, value in after.items() if before.get(name, value) != value]


def check_params(tx: Tx, instance: Instance, choice: ParamsChoice) -> None:
    """Refuse a rerun whose values the job's present definition does not take."""
    job = tx.job(instance.job_id)
    definition = tx.definition(job)
    if not definition.param_rules and not definition.graph.subjob_nodes:
        return
    wrong = wrong_value_for(tx, job, params_on_rerun(tx, instance, choice))
    if wrong is None:
        return
    advice = "Rerun it with `--params latest`, which takes the job's present values."
    if wrong_value_for(tx, job, params_on_rerun(tx, instance, ParamsChoice.LATEST)):
        advice = f"Start a new one with `batchdeck run {job.name} --param NAME=VALUE`."
    raise InvalidInput(f"Instance {instance.id} of {job.name} cannot run with its values: {wrong}\n{advice}")


def differing_params(tx: Tx, instance: Instance, choice: ParamsChoice) -> list[str]:
    """Describe each parameter whose value depends on `--params`, with the value that is not taken."""
    original = _original_params(instance)
    if not original:
        return []
    definition = tx.latest_definition(instance)
    original = spelled(definition.param_rules, original)
    required = _required_values(tx, instance)
    latest = definition.params_for(instance.slot, instance.slot_date, tx.zone_of(instance), required)
    names = [name for name in latest if name in original and original[name] != latest[name]]
    if choice == ParamsChoice.LATEST:
        return [f"{name}={latest[name]} (was: {original[name]})" for name in names]
    kept = overrides_for(tx, instance, choice) or {}
    descriptions = []
    for name in names:
        if name in kept:
            descriptions.append(f"{name}={original[name]} (latest: {latest[name]})")
        else:
            descriptions.append(f"{name}={latest[name]} (rolled back: {original[name]})")
    return descriptions
