"""What there is to tell about one job."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from batchdeck.model.errors import InvalidInput


@dataclass
class Report:
    problems: list[str] = field(default_factory=list)  # why the whole job must fail
    notes: list[str] = field(default_factory=list)
    cosmetic: set[str] = field(default_factory=set)  # the fields that were left out

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Turn a refusal into one more reason why the job must fail, so that the import goes on."""
        try:
            yield
        except InvalidInput as error:
            self.problems.append(str(error))
