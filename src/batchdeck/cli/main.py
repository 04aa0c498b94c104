"""The entry point: options that go anywhere on the line, and errors as sentences."""

import gc
import io
import os
import sys
from collections.abc import Sequence
from itertools import islice

from batchdeck.model.errors import BatchdeckError, InvalidInput
from batchdeck.model.text import printable

_FREE_TEXT = ("-m", "--note", "--name", "--param", "--where")  # their value may look like an option
_LISTS = {"rerun": ("--only", "--skip"), "release": ("--from",), "user": ("--project",)}


def main() -> None:
    gc.disable()  # importing makes many objects and no garbage
    from batchdeck.cli.invocation import invocation

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal cannot encode
    try:
        words, invocation.home_name, invocation.as_json = split_globals(sys.argv[1:])
        dispatch(words)
    except BatchdeckError as error:
        _fail(str(error), error.exit_status)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        _fail(f"{error.filename or 'A file'} cannot be used: {error.strerror or error}.", 1)
    except Exception as error:
        _fail(invocation.report_crash(error), 1)
    finally:
        invocation.close()


def dispatch(words: Sequence[str], *, completion: bool = True) -> None:
    from batchdeck.cli.commands import build

    command = next((word for word in words if word != "--ascii"), None)
    is_bare = command is None and "_BATCHDECK_COMPLETE" not in os.environ
    app = build(command, completion=completion, bare=is_bare)
    if not is_bare:  # the dashboard has more to import, and does this itself
        gc.freeze()
        gc.enable()
    app(args=_spread_lists(words, _LISTS.get(command or "", ())), prog_name="batchdeck")


def split_globals(words: Sequence[str]) -> tuple[list[str], str | None, bool]:
    """The other words, the value of --home, and whether --json is there."""
    rest, home, as_json = [], None, False
    remaining = iter(words)
    for word in remaining:
        if word == "--json":
            as_json = True
        elif word == "--home" or word.startswith("--home="):
            if not (home := next(remaining, "") if word == "--home" else word.removeprefix("--home=")):
                raise InvalidInput("--home needs a folder.")
        elif word == "--":
            rest += [word, *remaining]
        else:
            rest += [word, *islice(remaining, word in _FREE_TEXT)]
    if any("\udc80" <= letter <= "\udcff" for word in rest for letter in word):
        raise InvalidInput("The command line is not UTF-8 text; check the terminal's encoding.")
    return rest, home, as_json


def _spread_lists(words: Sequence[str], options: Sequence[str]) -> list[str]:
    """Lets `--only a b` mean `--only a --only b`."""
    spread: list[str] = []
    for word in words:
        option = (
            spread[-2] if len(spread) > 1 and spread[-2] in options and not word.startswith("-") else None
        )
        is_ref = option in ("--only", "--skip") and ("@" in word or word.isdigit())
        spread += [option, word] if option and not is_ref else [word]
    return spread


def _fail(message: str, status: int) -> None:
    print(printable(message), file=sys.stderr)
    sys.exit(status)
