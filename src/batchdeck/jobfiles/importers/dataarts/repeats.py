"""Finds the jobs of an export that an earlier import has already made."""

from batchdeck.jobfiles.importers.dataarts.export import ExportedJob
from batchdeck.jobfiles.importers.existing import ExistingJob
from batchdeck.jobfiles.importers.names import Names
from batchdeck.jobfiles.importers.origins import Origin


class EarlierJobs:
    def __init__(self, jobs: list[ExistingJob]) -> None:
        self._by_origin = {job.origin: job for job in jobs if job.origin}
        self._by_name = {job.name.casefold(): job for job in jobs}
        self._claimed: set[str] = set()

    def claim(self, exported: ExportedJob, origin: Origin) -> ExistingJob | None:
        """Return the job that stands for this one. A file that names no origin is known by its names."""
        if origin in self._by_origin:
            return self._by_origin[origin]
        nodes = _node_names_of(exported)
        names_in_turn = Names()
        while job := self._by_name.get(names_in_turn.claim(exported.name, "job").casefold()):
            if nodes and nodes <= job.nodes and not job.origin and job.name not in self._claimed:
                self._claimed.add(job.name)
                return job
        return None


def _node_names_of(exported: ExportedJob) -> set[str]:
    free_names = Names()
    return {free_names.claim(node.word("name"), "node") for node in exported.record.separate_records("nodes")}
