"""What the engine next does with the parents of the subjobs that a request has touched."""

from batchdeck.model.instances import Status
from batchdeck.scheduling import runs
from batchdeck.scheduling.transitions import move
from batchdeck.store import instances


def _subjobs_going_on(tx, parent):
    """Return the ids of those at any depth that have not ended, and are not stopping."""
    found = []
    for child in instances.children(tx.db, parent.id):
        if not child.finished and not child.run.is_stopping:
            found += [child.id, *_subjobs_going_on(tx, child)]
    return found


class Parents:
    """Advances each such parent, and its own in turn, and sorts them by how they then stand."""

    def __init__(self, tx, moved, going_ahead, with_node_paused):
        self._with_node_paused = with_node_paused
        self.moved, self.held, self.going_ahead = set(), set(), set()
        self.stopped = set()  # the other subjobs of a parent that aborts
        own = moved | going_ahead
        touched = set(own)
        queue = instances.by_ids(tx.db, sorted(own))
        for child in queue:  # grows
            if not child.parent_id or child.parent_id in own:
                continue
            parent = instances.find(tx.db, child.parent_id)
            if parent is None or parent.finished or parent.run.ending:
                continue
            states = runs.flow_of(tx, parent).states.values()
            awaited = {state.child_id for state in states if state.status == "running"}
            if child.id in awaited and self._advance(tx, parent, awaited & touched):
                touched.add(parent.id)
                queue.append(parent)
        self.stopped -= own

    def _advance(self, tx, parent, child_ids):
        """Say whether the parent's dependants have anything to learn."""
        status = parent.status
        was_aborted = runs.flow_of(tx, parent).aborted
        going_on = _subjobs_going_on(tx, parent)
        runs.advance(tx, parent)
        self._end_those_stopped(tx, going_on)
        if parent.status == "running" and runs.flow_of(tx, parent).aborted and not was_aborted:
            move(tx, [parent], Status.FAILED)  # it only winds up
        children = instances.by_ids(tx.db, sorted(child_ids))
        self.going_ahead.discard(parent.id)
        if parent.status != status:
            self.moved.add(parent.id)
        elif status != "running":
            return False
        elif any(map(self._is_held, children)):
            self.held.add(parent.id)
        elif any(child.finished and not child.successful for child in children):
            return False
        else:
            self.going_ahead.add(parent.id)
        return True

    def _end_those_stopped(self, tx, going_on):
        for child in instances.by_ids(tx.db, going_on):
            if child.run.is_stopping:
                move(tx, [child], child.run.ending)
            if child.finished:
                self.stopped.add(child.id)

    def _is_held(self, child):
        if child.id in self.held or child.id in self._with_node_paused:
            return True
        return child.status in ("frozen", "paused", "abnormal")
