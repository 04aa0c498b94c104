"""Where an imported job came from. Its file says so in a comment, which outlives edits and renames."""

import hashlib
import json
import re
from dataclasses import dataclass

COMMENT = re.compile(r"^# Imported from (?P<source>.+) \((?P<digest>[0-9a-f]{12})\)\.", re.MULTILINE)


@dataclass(frozen=True)
class Origin:
    source: str  # such as "crontab web" or "DataArts job orders"
    digest: str  # of the line or the job, as it was there

    def comment(self) -> str:
        """Return the line that opens the job's file."""
        return f"# Imported from {self.source} ({self.digest}). A second import knows the job by this line.\n"


def origin_in(job_file: str) -> Origin | None:
    """Return the origin that the text of a job file names, if it names one."""
    found = COMMENT.search(job_file)
    if not found:
        return None
    return Origin(found["source"], found["digest"])


def digest_of(*values: object) -> str:
    """Return a short fingerprint of some JSON values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:12]
