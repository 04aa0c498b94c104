"""What `check` says of some job files."""

import pytest

from batchdeck.parsing.problems import InvalidFiles


def problems(load, **files):
    with pytest.raises(InvalidFiles) as failure:
        load(**files)
    return [str(problem) for problem in failure.value.problems]
