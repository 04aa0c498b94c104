"""What must hold as runs and tries start and end. It goes by the definitions, not the engine's notes."""

import json

from batchdeck.model.matching import needed_slots
from batchdeck.model.parts import is_part, written_name
from batchdeck.scheduling.families import ancestors_of
from batchdeck.scheduling.holds import holds_on
from batchdeck.scheduling.locks import locks_of
from batchdeck.store import backfills, holds, instances, nodes


def before_try(world, attempt, launch):
    running = [(process.instance_id, process.node) for process in world.hosts.running().values()]
    assert (attempt.instance_id, attempt.node) not in running, "a try started beside its old self"
    with world.transactions.read() as tx:
        graph = tx.graph_of(instances.get(tx.db, attempt.instance_id))
        own_group = graph.by_name[attempt.node].resource_group
        assert own_group in (None, attempt.resource_group), "a node ran outside its group"
        states = {state.name: state for state in nodes.states(tx.db, attempt.instance_id)}
        for teardown in graph.written.teardowns:
            if written_name(attempt.node) in teardown.teardown_of and teardown.name in states:
                assert states[teardown.name].reason != "still_owed", "it set up over what an earlier run left"
        if graph.by_name[attempt.node].outlasts_failure:
            _check_clean_up(graph, states, graph.by_name[attempt.node], is_rerun=attempt.run > 1)
            return
        for name in graph.ancestors(attempt.node):
            is_done = name in states and (
                states[name].status in ("success", "forced_success", "skipped") or states[name].ignored
            )
            assert is_done, "a node started before its ancestor was done"
        if is_part(attempt.node):
            _check_item(graph, states, attempt.node, launch)


def after_making_tries(world, tx, instance, made):
    for attempt in made:
        used = nodes.places_in_use(tx.db)[attempt.resource_group]
        assert used <= tx.group(attempt.resource_group).places, "a group has more tries than places"
    if _is_in_a_teardown(tx, instance):
        return
    for attempt in made:
        if not tx.written_graph_of(instance).by_name[written_name(attempt.node)].teardown_of:
            for run in (instance, *_above_a_rerun_by_itself(tx, instance)):
                _check_holds(world, tx, run)


def _above_a_rerun_by_itself(tx, instance):
    if instance.run.number == 1 or not instance.parent_id:
        return []
    callers = [state for state in nodes.states(tx.db, instance.parent_id) if state.child_id == instance.id]
    if any(state.status == "running" for state in callers):
        return []
    return ancestors_of(tx, instance)


def _is_in_a_teardown(tx, instance):
    parent = instance.parent_id and instances.find(tx.db, instance.parent_id)
    if not parent:
        return False
    teardowns = {node.name for node in tx.written_graph_of(parent).teardowns}
    return any(
        state.child_id == instance.id for state in nodes.states(tx.db, parent.id) if state.name in teardowns
    )


def _check_holds(world, tx, instance):
    """Judge the operator's filters here, and not by the engine's reading of them."""
    workflows = {tx.definition(instance).workflow, tx.latest_definition(instance).workflow}
    matches = {
        "north": workflows == {"north"},
        "child": tx.job(instance.job_id).name == "child",
        "repairs": instance.kind == "backfill",
    }
    for hold in holds.all_holds(tx.db):
        # One that has ended may stay so when the clock steps back.
        is_active = not hold.lifted and hold.starts_at <= tx.now and world.clock.latest < hold.ends_at
        assert not (is_active and matches.get(hold.name)), f"{instance.id} started a node under a hold"


def _check_item(graph, states, name, launch):
    whole = graph.by_name[written_name(name)]
    assert states[whole.name].status == "running", "an item started, though its node is not running"
    assert name == f"{whole.name}[{launch.params['item']}]", "an item got another's value"
    running = [
        part for part in graph.parts[whole.name] if part in states and states[part].status == "running"
    ]
    assert len(running) <= (whole.parallel or len(running)), "more items run than `parallel` allows"


def _check_clean_up(graph, states, node, *, is_rerun):
    if states[written_name(node.name)].runs_first:
        assert is_rerun, "a teardown ran ahead of its set-up"
        return
    before = [states.get(name) for name in graph.ancestors(node.name)]
    has_ended = (
        state and state.status not in ("waiting", "running", "retrying", "paused") for state in before
    )
    assert all(has_ended), f"{node.name} started before its ancestors had ended"
    if node.teardown_of and not is_rerun:  # which may owe the teardown of an earlier run
        assert any(states[name].started_at for name in node.teardown_of), "nothing was set up"
    if node.run_if == "failure":
        assert any(state.status == "failed" for state in before), "nothing has failed"


def after_run(world, tx, instance):
    states = {state.name: state for state in nodes.states(tx.db, instance.id)}
    if instance.status == "success":
        _check_success(world, tx, instance, states)
        _check_subjobs(tx, states)
    if world.clock.has_stepped_back_over(instance.run.started_at):
        _check_teardowns_by_order(tx, instance, states)
    else:
        _check_teardowns(tx, instance, states)


def _check_success(world, tx, instance, states):
    """Green means green: behind each node and item that succeeded is a process that did."""
    tried = {written_name(attempt.node) for attempt in _tries_of_run(tx, instance)}
    for node in tx.written_graph_of(instance).nodes:
        state = states[node.name]
        if state.status != "success" or node.type != "shell":
            continue
        if instance.run.number > 1 and node.name not in tried:  # it was kept, perhaps from another version
            continue
        names = [node.name]
        if node.for_each is not None:
            names = [f"{node.name}[{item}]" for item in _items_of(instance, node, states)]
        for name in names:
            assert name in states, f"{instance.id} succeeded without {name}"
            if states[name].status == "success":
                assert (instance.id, name) in world.hosts.succeeded, (
                    f"{name} of {instance.id} never succeeded"
                )
            else:
                assert states[name].lets_children_run, f"{instance.id} succeeded without {name}"


def _check_subjobs(tx, states):
    """Check that a success hides nothing of the children whose results it took."""
    for state in states.values():
        child = instances.find(tx.db, state.child_id) if state.child_id else None
        if not child or state.status != "success" or child.run.number > 1:  # a rerun may have come later
            continue
        assert child.status == "success", f"{state.name} hides that {child.id} is {child.status}"
        assert state.reason or not child.dry_run, f"{state.name} hides that {child.id} was a dry run"
        is_forced = any(own.passes_undone for own in nodes.states(tx.db, child.id))
        assert not is_forced, f"{state.name} hides that {child.id} was forced"


def _tries_of_run(tx, instance):
    return [attempt for attempt in nodes.tries_of(tx.db, instance.id) if attempt.run == instance.run.number]


def _items_of(instance, node, states):
    if instance.run.number > 1:  # a rerun may keep the list that it had
        return states[node.name].parts
    if node.name == "each":
        return json.loads((states["list"].outputs or {}).get("items", "[]"))
    return node.for_each


def _check_teardowns_by_order(tx, instance, states):
    """Where times say nothing of what came first, the ids of the tries do."""
    tries = _tries_of_run(tx, instance)
    last_try = {written_name(attempt.node): attempt.id for attempt in tries if attempt.exit_code == 0}
    last_start = {attempt.node: attempt.id for attempt in tries}
    for node in tx.graph_of(instance).written.teardowns:
        set_up_by = max(last_try.get(name, 0) for name in node.teardown_of)
        if set_up_by and node.type == "shell" and states[node.name].reason not in ("stopped", "operator"):
            assert last_start.get(node.name, 0) > set_up_by, f"{instance.id} was not torn down"


def _check_teardowns(tx, instance, states):
    """Check that each set-up that started in a run was torn down, and that no failure of that is hidden."""
    for node in tx.graph_of(instance).written.teardowns:
        set_ups = [states[name] for name in node.teardown_of if name in states]
        starts = [state.started_at for state in set_ups if state.started_at and state.reason != "when"]
        if not any(start >= instance.run.started_at for start in starts):
            continue
        state = states[node.name]
        if state.reason not in ("stopped", "operator"):  # by `stop --force` or `rerun --skip`
            assert (state.started_at or 0) >= max(starts), f"{instance.id} was not torn down"
        if state.status == "failed" and not state.ignored:
            assert instance.status == "failed", f"{instance.id} hides the failure of its teardown"


def before_run(tx, instance):
    job = tx.job(instance.job_id)
    definition = tx.definition(job)
    assert instance.version == job.version, "it did not take the latest version"
    assert instance.slot <= tx.now or instance.run.ignore_time, "it started early"
    assert not tx.state.is_paused(instance.resource_group), "it started while the engine was paused"
    if instance.kind in ("scheduled", "backfill") and not instance.run.ignore_upstream:
        _check_upstream(tx, instance, job, definition)
    if instance.is_first_triggered_run:
        assert job.state != "paused", "an event ran while its job was paused"
    assert instance.dry_run == (definition.dry_run or instance.off_day), "it ignores what `dry_run` says"
    if instance.dry_run:
        return
    assert not holds_on(tx, instance), "it started under a hold"
    assert instance.run.confirmed or not definition.confirm, "it started unconfirmed"
    _check_locks(tx, instance)
    others = instances.under_way(tx.db, job.id)
    running = [other for other in others if other.status == "running"]
    assert len(running) < definition.max_active, "max_active was exceeded"
    twins = [one for one in (instance, *others) if one.slot == instance.slot and one.kind != "triggered"]
    assert instance not in twins or len(twins) == 1, "two instances of one slot run"
    if definition.overlap != "allow":
        _check_turn(tx, instance, running)
    if definition.overlap != "allow" and running:
        assert not any(one.is_first_scheduled_run for one in (instance, *running)), "a first run overlaps"
    if instance.run.batch_id and (limit := backfills.batch(tx.db, instance.run.batch_id).parallel):
        ranks = {member.run.rank for member in backfills.running_members(tx.db, instance.run.batch_id)}
        assert instance.run.rank in ranks or len(ranks) < limit, "a batch has too many at once"


def _check_turn(tx, instance, running):
    if running:
        assert all(one.kind != "triggered" for one in (instance, *running)), "an event ran beside other work"
    if instance.is_first_triggered_run:
        unstarted = instances.not_started(tx.db, instance.job_id)
        line = [one.id for one in unstarted if one.is_first_triggered_run and one.status == "waiting"]
        assert instance.id == min(line), f"the event {instance.id} overtook {min(line)}"


def _check_locks(tx, instance):
    names = set(locks_of(tx, instance))
    if not names:
        return
    for job in tx.all_jobs():
        for other in instances.under_way(tx.db, job.id):
            if other.id != instance.parent_id:
                assert names.isdisjoint(locks_of(tx, other)), "two runs hold one lock"


def _has_node_passed(tx, instance, name):
    for state in nodes.states(tx.db, instance.id):
        if state.name == name:
            return state.status in ("success", "forced_success") or state.ignored or state.reason == "when"
    return False


def _check_upstream(tx, instance, job, definition):
    for slot in job.timetable.between(instance.slot, instance.slot):
        for dependency in definition.depends_on:
            upstream = tx.job(dependency.job)
            for needed in needed_slots(dependency, slot, job.timetable, upstream.timetable):
                if not instance.run.released.covers(upstream.id, needed.at):
                    _check_slot(tx, instance, dependency, upstream, needed.at)


def _check_slot(tx, instance, dependency, upstream, at):
    present = instances.in_range(tx.db, upstream.id, at, at)
    own = [one for one in present if instance.backfill_id and one.backfill_id == instance.backfill_id]
    answer = next(iter(own or [one for one in present if one.standing]), None)
    if answer is None:
        assert instance.kind == "backfill" or at <= tx.now or at < upstream.first_slot, (
            "a future slot was not waited for"
        )
    elif dependency.node and _has_node_passed(tx, answer, dependency.node):
        return
    elif not answer.successful and answer.reason not in ("missed", "skipped"):
        may_go_on = dependency.on_failure == "continue" and answer.status in ("failed", "canceled", "frozen")
        assert may_go_on, f"{instance.id} started although {answer.id} is {answer.status}"
