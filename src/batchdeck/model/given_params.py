"""Checking the values that a job is given, and those that it would pass on to its subjobs."""

from collections import deque
from collections.abc import Callable, Mapping

from batchdeck.model.definitions import Job, Node
from batchdeck.model.item_lists import ITEM
from batchdeck.model.params import mistake_in, spelled
from batchdeck.model.placeholders import fill, names_in
from batchdeck.model.records import record

Values = Mapping[str, str | None]  # None stands for a value that is not known yet, such as an output


@record
class WrongValue:
    problem: str
    job: str  # whose parameter it is
    through: tuple[Node, ...]  # the subjob nodes that lead there from the job that was asked about

    def __str__(self) -> str:
        if self.through:
            return f"its subjob {self.job}, {self.problem}"
        return self.problem


def wrong_value(job: Job, values: Values, find_job: Callable[[str], Job | None]) -> WrongValue | None:
    """Return the first value that the job or a subjob at any depth would refuse, or that it would lack."""
    waiting: deque[tuple[Job, Values, tuple[Node, ...]]] = deque([(job, values, ())])
    seen = set()
    while waiting:
        job, values, through = waiting.popleft()
        known = {name: value for name, value in values.items() if value is not None}
        lacking = {name: "" for name, rule in job.param_rules.items() if rule.required and name not in values}
        if problem := mistake_in(job.param_rules, known | lacking):
            return WrongValue(problem, job.name, through)
        own = {**dict.fromkeys(job.params), **values, **spelled(job.param_rules, known)}
        for node in job.graph.subjob_nodes:
            child = find_job(node.config["job"])
            passed = _passed_on(node, own)
            key = (node.config["job"], frozenset(passed.items()))
            if child and key not in seen and node not in through:  # files may still have a cycle
                seen.add(key)
                waiting.append((child, passed, (*through, node)))
    return None


def _passed_on(node: Node, values: Values) -> Values:
    """Return what a subjob node gives its child: the parent's values, with its own `params` on top."""
    if node.for_each is not None:
        values = {**values, ITEM: None}
    known = {name: value for name, value in values.items() if value is not None}
    passed = dict(values)
    for name, template in (node.config.get("params") or {}).items():
        passed[name] = None
        if names_in(template) <= known.keys():
            passed[name] = fill(template, known)
    return passed
