"""The entry point: options that go anywhere on the line, and errors as sentences."""

import gc
import io
import os
import sys
from collections.abc import Sequence
from itertools import islice

from batchdeck.cli.stack import call_with_room
from batchdeck.model.errors import BatchdeckError, InvalidInput
from batchdeck.model.text import printable

# The values of these may look like options.
_FREE_TEXT = ("-m", "--note", "--name", "--param", "--where", "--key")
_LISTS = {"rerun": ("--only", "--skip"), "try": ("--only",), "release": ("--from",), "user": ("--project",)}


def main() -> None:
    gc.disable()  # importing makes many objects and no garbage
    from batchdeck.cli.invocation import invocation
    from batchdeck.home.suspending import suspension

    suspension.install()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal cannot encode
    try:
        words, invocation.home_name, invocation.as_json = split_globals(sys.argv[1:])
        call_with_room(lambda: dispatch(words))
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
        gc.freeze()  # or Python would go through every object on its way out


def dispatch(words: Sequence[str], *, completion: bool = True) -> None:
    from batchdeck.cli.commands import build

    command = next((word for word in words if word != "--ascii"), None)
    root = build(completion=completion)
    root(args=_spread_lists(words, _LISTS.get(command or "", ())), prog_name="batchdeck")


def split_globals(words: Sequence[str]) -> tuple[list[str], str | None, bool]:
    """Return the other words, the value of --home, and whether --json is there."""
    rest, home, as_json = [], None, False
    remaining = iter(words)
    for word in remaining:
        if word == "--json":
            as_json = True
        elif word.startswith("--json="):
            raise InvalidInput("--json takes no value.")
        elif word == "--home":
            home = _checked_home(next(remaining, ""), home)
        elif word.startswith("--home="):
            home = _checked_home(word.removeprefix("--home="), home)
        elif word == "--":
            rest += [word, *remaining]
        elif word in _FREE_TEXT:
            rest += [word, *islice(remaining, 1)]
        else:
            rest.append(word)
    if any("\udc80" <= letter <= "\udcff" for word in rest for letter in word):
        raise InvalidInput("The command line is not UTF-8 text; check the terminal's encoding.")
    return rest, home, as_json


def _checked_home(folder: str, earlier: str | None) -> str:
    if not folder:
        raise InvalidInput("--home needs a folder.")
    if earlier and earlier != folder:
        raise given_twice("--home")
    return folder


def given_twice(option: str) -> InvalidInput:
    return InvalidInput(f"{option} takes one value, and was given different ones; give it once.")


def _spread_lists(words: Sequence[str], options: Sequence[str]) -> list[str]:
    """Return the words with `--only a b` written as `--only a --only b`, for each of these options."""
    spread: list[str] = []
    for word in words:
        if len(spread) > 1 and spread[-2] in options and _continues_list(spread[-2], word):
            spread.append(spread[-2])
        spread.append(word)
    return spread


def _continues_list(option: str, word: str) -> bool:
    if word.startswith("-"):
        return False
    lists_nodes = option in ("--only", "--skip")
    is_ref = "@" in word or word.isdigit()
    return not (lists_nodes and is_ref)


def _fail(message: str, status: int) -> None:
    print(printable(message), file=sys.stderr)
    sys.exit(status)
