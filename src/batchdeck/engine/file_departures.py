"""The look at an instance's file as a node succeeds, to learn whether that node has taken it away."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from batchdeck.engine.file_starts import name_to_look_for, trigger_of
from batchdeck.engine.spawning import Spawn
from batchdeck.home.paths import Home
from batchdeck.model.instances import Instance
from batchdeck.model.node_types import NodeType
from batchdeck.model.nodes import Result, Try
from batchdeck.model.parts import written_name
from batchdeck.model.times import SECOND, soonest
from batchdeck.scheduling.file_heirs import owner_of_file
from batchdeck.store import file_watches
from batchdeck.store.transactions import Tx
from batchdeck.waits.listing import find_file

_WAITED_FOR = 2 * SECOND


@dataclass
class _Departure:
    """The thread of a look sets only `is_gone`."""

    glob: str
    name: str
    asked_at: int | None = None
    is_gone: bool | None = None


class FileDepartures:
    """A success is recorded only after the look, so that no later node can be what moved the file.

    It knows only the tries that this engine started. Of the others, a look would come too late to tell.
    """

    def __init__(self, home: Home, spawn: Spawn, wake: Callable[[], None]) -> None:
        self._home = home
        self._spawn = spawn
        self._wake = wake
        self._by_try: dict[int, _Departure] = {}
        self.next_at: int | None = None
        self.takers: set[int] = set()  # the tries that have ended with their file gone

    def watch(self, tx: Tx, instance: Instance, attempt: Try) -> None:
        """Have the file looked at when this try succeeds, if any node may follow."""
        owner = owner_of_file(tx, instance)
        assert owner
        graph = tx.written_graph_of(instance)
        node = graph.by_name[written_name(attempt.node)]
        if node.type == NodeType.SUBJOB or not (graph.children[node.name] or instance.parent_id):
            return
        trigger = trigger_of(tx, owner)
        name = name_to_look_for(self._home, trigger, owner)
        if name is None:
            return
        handled = file_watches.find_handled(tx.db, owner.job_id, name)
        if handled and handled.gone_at is None:  # one that went earlier is not this try's doing
            self._by_try[attempt.id] = _Departure(trigger.file, name)

    def look(self, open_tries: Mapping[int, Try], ended: Mapping[int, Result], now: int) -> set[int]:
        """Look at the files of the tries that have succeeded, and return those that must wait for that."""
        self.next_at = None
        self.takers = set()
        waiting = set()
        for try_id, departure in list(self._by_try.items()):
            attempt = open_tries.get(try_id)
            result = ended.get(try_id)
            if attempt is None or attempt.stop_reason:
                del self._by_try[try_id]
                continue
            if result is None or result.exit_code or result.reason:
                continue
            if departure.asked_at is None:
                departure.asked_at = now
                self._spawn(partial(self._look, departure))
            is_gone = departure.is_gone
            if is_gone:
                self.takers.add(try_id)
            elif is_gone is None and now < departure.asked_at + _WAITED_FOR:
                waiting.add(try_id)
                self.next_at = soonest(self.next_at, departure.asked_at + _WAITED_FOR)
        return waiting

    def discard(self) -> None:
        """Forget all, as a pass has failed or the clock has stepped back."""
        self._by_try.clear()

    def _look(self, departure: _Departure) -> None:
        listing = find_file(self._home, departure.glob, departure.name, None)
        departure.is_gone = departure.name not in listing.files and not listing.error
        self._wake()
