"""Follows one run of dbt: turns its events into reports of parts and a readable log, and judges its end."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from batchdeck.model.errors import InvalidInput
from batchdeck.model.nodes import NodeStatus
from batchdeck.model.part_assignments import Assignment
from batchdeck.model.part_reports import PartReport
from batchdeck.model.text import count
from batchdeck.nodes.base.parts import PartReporter
from batchdeck.nodes.dbt.arguments import Invocation, setting
from batchdeck.nodes.dbt.artifacts import Folders
from batchdeck.nodes.dbt.events import Event, cause_in, listed_in, read_event, without_colours
from batchdeck.nodes.dbt.forecast import forecast
from batchdeck.nodes.dbt.manifest import Manifest, is_hook, is_test, name_in, type_of
from batchdeck.nodes.dbt.remainder import Remainder, remainder
from batchdeck.nodes.dbt.selection import selector_of

# Any other, such as "error", "fail" or "partial success", is a failure.
_STATUSES = {
    "success": NodeStatus.SUCCESS,
    "pass": NodeStatus.SUCCESS,
    "warn": NodeStatus.SUCCESS,
    "no-op": NodeStatus.SKIPPED,
    "skipped": NodeStatus.UPSTREAM_FAILED,
}
# dbt's summary repeats the messages that the log has had as each part ended.
_REPEATS = ("RunResultFailure", "RunResultError", "RunResultWarning", "RunResultWarningMessage")
_OF_A_CRASH = ("MainEncounteredError", "MainStackTrace")  # which is how dbt takes an interrupt
_PADDING = re.compile(r" \.{3,} (?=\[)")  # before the result, to fill 80 columns
_RENAMEABLE = ("model", "seed", "snapshot", "function")


class Progress:
    """Resources go by their unique ids here, and by their keys in what is reported."""

    def __init__(
        self, invocation: Invocation, assignment: Assignment, folders: Folders, reporter: PartReporter
    ) -> None:
        self._invocation = invocation
        self._folders = folders
        self._reporter = reporter
        self._assignment = assignment
        self._shows_debug = setting("LOG_LEVEL") == "debug" or setting("DEBUG") in ("true", "True", "1")
        self.is_stopping = False

        # The project.
        self._manifest = Manifest({"metadata": {}})  # until dbt has parsed the project
        self._keys: dict[str, str] = {}
        self._unmatched: list[str] = []  # the terms of the selection that match nothing

        # What only a later try has.
        self._matches: set[str] = set()  # what `dbt ls` has printed
        self._remainder: Remainder | None = None
        self._kept: set[str] = set()

        # The list of parts. It is whole once as many have started as dbt said it had selected.
        self._selected_count: int | None = None
        self._started: set[str] = set()  # of those that this count includes
        self._listed: set[str] = set()  # the parts that this try has reported
        self._has_whole_list = False
        self._unselected: set[str] = set()  # tests that are known not to run

        # How they went.
        self._open: Counter[str] = Counter()  # starts less ends; a microbatch model has some for each batch
        self._outcomes: dict[str, str] = {}  # in dbt's words
        self._exceptions: dict[str, str] = {}  # a microbatch model's result only counts its batches
        self._failures: dict[str, str] = {}
        self._fatal_error: str | None = None
        self._last_other_line = ""  # of those that are no event; it may say why dbt could not start

    def read(self, line: str) -> None:
        event = read_event(line)
        if not event:
            self._reporter.log(line)
            self._last_other_line = line.strip() or self._last_other_line
            return
        self._log(event)
        match event.name:
            case "FoundStats" if not self._remainder:
                self._read_manifest()
            case "NoNodesForSelectionCriteria" if not self._remainder:
                self._unmatched.append(event.data.get("spec_raw", ""))
            case "ConcurrencyLine":
                self._take_count(event.data.get("node_count", 0))
            case "NodeStart":
                self._start(event.unique_id, event.at)
            case "NodeFinished":
                self._finish(event)
            case "GenericExceptionOnRun":
                self._exceptions.setdefault(event.unique_id, event.data.get("exc", ""))
            case "RunResultError" if event.message.lstrip().startswith("on-run-"):
                hook = event.message.split()[0]  # dbt 1.8 has no result for a hook, and names only its kind
                self._end(f"operation.{hook}", "error", event.message, event.at)
            case "MainEncounteredError":
                self._fatal_error = cause_in(event.data.get("exc") or event.message, with_place=True)

    def read_listing(self, line: str) -> None:
        """Read a line of `dbt ls`. Of its log only errors are kept, as the run will repeat the rest."""
        event = read_event(line)
        if not event or event.level == "error":
            self.read(line)
            return
        unique_id = listed_in(event)
        if unique_id:
            self._matches.add(unique_id)

    def take_listing(self) -> set[str]:
        """Bring the list of parts up to date with the project, and return what is to run."""
        if not (self._folders.artifacts / "manifest.json").exists():
            raise InvalidInput(f"{self._invocation.program} listed no project; is it dbt?")
        self._read_manifest()
        left = remainder(self._invocation, self._assignment, self._manifest, self._matches)
        self._remainder = left
        self._keys = left.keys
        self._kept = left.kept
        self._listed = set(left.to_run)
        self._rule_out(self._manifest.of_types(["test"]))
        self._reporter.log("\n".join(left.in_words(self._assignment)))
        # In this order, so that no model ever seems to have passed all its tests before they have run.
        in_order = self._manifest.in_order(left.to_run)
        self._reporter.report(*(replace(self._described(part), is_afresh=True) for part in in_order))
        self._reporter.report(*map(self._described, sorted(left.retested)))
        self._reporter.report(*(PartReport(left.keys[part], is_kept=True) for part in sorted(left.spared)))
        for unique_id, key in left.gone.items():
            self._give_up(unique_id, key, has_work=bool(left.to_run))
        self._announce()
        return left.to_run

    def _give_up(self, unique_id: str, key: str, *, has_work: bool) -> None:
        """Take a part off the list that is no longer selected, unless its work would be lost with it."""
        if is_hook(unique_id) and not has_work:
            error = (
                f"{key} runs only along with a part, and no test or view is harmless to repeat; "
                "rerun with --skip of it, or with --from first to build everything again."
            )
        elif self._assignment.only_wanted and type_of(unique_id) in _RENAMEABLE:
            error = f"{key} is renamed, removed, disabled, ephemeral or unselected now; rerun without --only."
        else:
            if not is_hook(unique_id):  # which is listed again if it fails again
                self._reporter.log(f"{key} is no longer a part of the selection.")
            self._reporter.report(PartReport(key, is_gone=True))
            return
        self._failures[unique_id] = error
        self._reporter.log(error, key)
        part = PartReport(key, NodeStatus.FAILED, error=error)
        if is_hook(unique_id):  # which may be new to the list
            part = _needing_others(part, unique_id)
        self._reporter.report(part)

    def conclude_without_a_run(self) -> str | None:
        """Return why the try has failed, if it has, when nothing that is selected now was left to run."""
        if self._failures:
            return next(iter(self._failures.values()))
        if not self._kept:
            return self._why_nothing_ran()
        return None

    def conclude(self, exit_code: int) -> str | None:
        """Report what only run_results.json tells, and return why the try has failed, if it has."""
        results = self._results()
        for result in results or ():
            if self._outcomes.get(result["unique_id"]) != result["status"]:
                self._end(result["unique_id"], result["status"], result.get("message"), None)
        if results is not None and not self._fatal_error and exit_code in (0, 1):
            self._close_the_list()
        if self._listed:
            self._report_unmatched()
        warned = [self._keys.get(key, key) for key, outcome in self._outcomes.items() if outcome == "warn"]
        if warned:
            self._reporter.log(f"{count(len(warned), 'test')} passed with a warning: {', '.join(warned)}")
        return self._why_failed(exit_code, has_results=results is not None)

    def _report_unmatched(self) -> None:
        """Show them among the parts, as a mistyped term is otherwise a line in the log of a green run."""
        for term in dict.fromkeys(self._unmatched):
            part = PartReport(f"selector {term}", NodeStatus.SKIPPED, error="warning: it matches nothing")
            self._reporter.report(replace(part, selector=f"selector.{term}"))

    def _log(self, event: Event) -> None:
        if self.is_stopping and event.name in _OF_A_CRASH:
            return
        is_shown = event.level != "debug" or self._shows_debug
        if is_shown and event.message.strip() and event.name not in _REPEATS:
            self._write(_PADDING.sub(" ", event.message), event.unique_id)

    def _write(self, text: str, unique_id: str) -> None:
        # The files will have been moved by the time that someone looks for them.
        text = text.replace(str(self._folders.artifacts), str(self._folders.shared))
        self._reporter.log(without_colours(text).strip("\n"), self._keys.get(unique_id))

    def _read_manifest(self) -> None:
        self._manifest = Manifest.read(self._folders.artifacts / "manifest.json")
        self._keys = dict(self._manifest.keys)

    def _take_count(self, selected_count: int) -> None:
        self._selected_count = selected_count
        if self._remainder:  # then dbt was given another selection than the node's
            return
        expected = forecast(self._invocation, self._manifest)
        if expected and sum(map(self._is_counted, expected)) == selected_count:
            self._announce(unique_id for unique_id in expected if unique_id in self._keys)

    def _is_counted(self, unique_id: str) -> bool:
        if type_of(unique_id) == "unit_test":
            return self._invocation.command != "build"  # which runs them as a step of their model
        return not self._manifest.is_ephemeral(unique_id)

    def _announce(self, more: Iterable[str] = ()) -> None:
        """Say that the try has no parts but these and those that it has reported."""
        if self._has_whole_list:
            return
        new = self._manifest.in_order(set(more) - self._listed)
        self._listed.update(new)
        self._has_whole_list = True
        self._rule_out(self._manifest.of_types(["test"]))
        self._reporter.announce(self._described(unique_id) for unique_id in new)

    def _rule_out(self, tests: Iterable[str]) -> None:
        """Take those of the tests that have not been heard of off the checks of their models."""
        unselected = {test for test in tests if test not in self._listed and test not in self._kept}
        unselected -= self._unselected
        self._unselected |= unselected
        tested = {parent for test in unselected for parent in self._manifest.parents(test)}
        for unique_id in sorted(tested):
            if self._outcomes.get(unique_id) == "success" and unique_id in self._keys:
                self._reporter.report(replace(self._described(unique_id), status=NodeStatus.SUCCESS))

    def _described(self, unique_id: str) -> PartReport:
        manifest = self._manifest
        after = manifest.runs_after(unique_id, self._invocation.command)
        checks = []
        if self._invocation.command == "build" and not is_test(unique_id):
            checks = [test for test in manifest.data_tests(unique_id) if test not in self._unselected]
        return PartReport(
            key=self._keys[unique_id],
            after=tuple(self._keys[other] for other in after if self._is_a_part(other)),
            checks=tuple(self._keys[test] for test in checks),
            reads=manifest.reads(unique_id),
            writes=manifest.relations([unique_id]),
            selector=selector_of(unique_id, checks),
            is_harmless=manifest.is_harmless(unique_id),
        )

    def _is_a_part(self, unique_id: str) -> bool:
        return unique_id in self._listed or unique_id in self._kept

    def _start(self, unique_id: str, at: int | None) -> None:
        self._open[unique_id] += 1
        if self._is_counted(unique_id):
            self._started.add(unique_id)
        if unique_id in self._keys and self._open[unique_id] == 1:
            self._listed.add(unique_id)
            if self._invocation.command == "build" and type_of(unique_id) in ("model", "snapshot"):
                self._rule_out(self._manifest.tests_before(unique_id))
            part = self._described(unique_id)
            self._reporter.report(replace(part, status=NodeStatus.RUNNING, started_at=at))
        if len(self._started) == self._selected_count:
            self._announce()

    def _finish(self, event: Event) -> None:
        self._open[event.unique_id] -= 1
        if self._open[event.unique_id] > 0:  # it was one batch of a microbatch model
            return
        result = event.data.get("run_result", {})
        self._end(event.unique_id, result.get("status", ""), result.get("message"), event.at)

    def _end(self, unique_id: str, outcome: str, message: str | None, at: int | None) -> None:
        status = _STATUSES.get(outcome, NodeStatus.FAILED)
        if self.is_stopping and status != NodeStatus.SUCCESS:
            return  # its query was canceled, which is no fault of its own
        self._outcomes[unique_id] = outcome
        error = None
        if status == NodeStatus.FAILED or outcome == "warn":
            message = message or f'dbt gave it the status "{outcome}".'
            self._write(message, unique_id)
            error = cause_in(self._exceptions.get(unique_id) or message)
        if status == NodeStatus.FAILED:
            error = f"{self._left_out_in_words(unique_id)}{error}"
            self._failures[unique_id] = f"{self._key_of_failed(unique_id)}: {error}"
        if outcome == "warn":
            error = f"warning: {error}"
        if unique_id in self._keys:
            self._listed.add(unique_id)
            part = self._described(unique_id)
            self._reporter.report(replace(part, status=status, ended_at=at, error=error))
        elif status == NodeStatus.FAILED:
            part = PartReport(self._key_of_failed(unique_id), status, ended_at=at, error=error)
            self._reporter.report(_needing_others(part, unique_id))

    def _left_out_in_words(self, unique_id: str) -> str:
        """Return the likely cause of a failure, if the part reads a new model that `--only` has left out."""
        if not self._remainder:
            return ""
        left_out = self._remainder.passed_over.intersection(self._manifest.parents(unique_id))
        if not left_out:
            return ""
        names = self._remainder.names_of(left_out)
        return f"It reads the new {names}, which --only left out; rerun without --only. "

    def _key_of_failed(self, unique_id: str) -> str:
        """Name also a hook or an ephemeral model, which is a part only while it is failed."""
        if unique_id in self._keys:
            return self._keys[unique_id]
        name = name_in(unique_id)
        if name in self._keys.values():
            return unique_id
        return name

    def _results(self) -> list[dict[str, Any]] | None:
        try:
            return list(json.loads((self._folders.artifacts / "run_results.json").read_bytes())["results"])
        except (FileNotFoundError, ValueError):  # dbt did not get that far
            return None

    def _close_the_list(self) -> None:
        """Settle the list of parts, once dbt has come to its end by itself."""
        unreached = self._outcomes.keys() - self._open.keys()  # as with --fail-fast
        hidden = {test for model in unreached for test in self._manifest.unit_tests(model)}
        if self._listed and not hidden:  # the results name no unit test of a model that was not reached
            self._announce()
        for unique_id in sorted(self._listed - self._outcomes.keys()):
            status = NodeStatus.UPSTREAM_FAILED
            if not self._failures and self._outcomes:
                status = NodeStatus.SKIPPED
                self._write("dbt did not select it.", unique_id)
            self._reporter.report(PartReport(self._keys[unique_id], status))

    def _why_failed(self, exit_code: int, *, has_results: bool) -> str | None:
        if self._failures:
            first, *others = self._failures.values()
            if others:
                return f"{first} (and {len(others):,} more)"
            return first
        if exit_code < 0:
            return f"dbt was killed by signal {-exit_code}."
        if exit_code:
            cause = self._fatal_error or cause_in(self._last_other_line)
            return cause or f"dbt exited with {exit_code}."
        if not has_results:
            return f"{self._invocation.program} exited with 0 but wrote no run_results.json; is it dbt?"
        if not self._outcomes.keys() & self._keys.keys():
            return self._why_nothing_ran()
        return None

    def _why_nothing_ran(self) -> str:
        invocation = self._invocation
        if self._listed:
            return "dbt found nothing to run among what was left; rerun with --from first."
        asked = " ".join(invocation.select) or "the project"
        if invocation.exclude:
            asked += f" without {' '.join(invocation.exclude)}"
        return f"The selection matches nothing: dbt {invocation.command} found nothing to run in {asked}."


def _needing_others(part: PartReport, unique_id: str) -> PartReport:
    """Describe a failed hook or ephemeral model, which dbt cannot run alone."""
    return replace(part, selector=unique_id, needs_others=True, is_in_every_try=is_hook(unique_id))
