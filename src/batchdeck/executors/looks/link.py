"""The engine's end of the link to one asker."""

import json
import socket
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from itertools import count
from queue import Empty, SimpleQueue
from threading import Lock, Thread

from batchdeck.executors.looks.interruptions import Interruption
from batchdeck.executors.looks.questions import Answer, Question, not_yet
from batchdeck.model.waits import NO_ANSWER, cannot_be_checked

_SECONDS_TO_END = 2
_ENDED = not_yet(cannot_be_checked("the process that was asking has ended"))
_INTERRUPTED = not_yet(cannot_be_checked("it was interrupted"))


class AskerLink:
    """Any number of threads may ask at once.

    After a look has hung or been interrupted, the asker gets no more questions, and is ended once it has
    answered the others.
    """

    def __init__(self, env: Mapping[str, str]) -> None:
        self.env = env  # the asker's
        self.takes_questions = True
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "batchdeck.executors.looks"],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,  # what drivers print is not masked
                env=env,
                start_new_session=True,  # so that it outlives Ctrl-C long enough to end its looks
            )
        self._sending = Lock()
        self._numbers = count()
        self._expected: dict[int, SimpleQueue[Answer]] = {}  # by the question's number
        Thread(target=self._receive, name="batchdeck-answers", daemon=True).start()

    @property
    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def reserve(self) -> int:
        """Return the number for a question. The asker is kept until that has been asked."""
        number = next(self._numbers)
        self._expected[number] = SimpleQueue()
        return number

    def ask(self, number: int, question: Question, seconds: float, interruption: Interruption) -> Answer:
        answers = self._expected[number]
        try:
            with interruption.by(partial(answers.put, _INTERRUPTED)):
                self._send([number, vars(question)])
                answer = answers.get(timeout=seconds)
            if answer is _INTERRUPTED:
                self._give_up(number)
            return answer
        except Empty:
            self._give_up(number)
            return not_yet(f"{NO_ANSWER} within {seconds:g}s")
        except OSError:
            self.takes_questions = False
            return _ENDED
        finally:
            del self._expected[number]
            if not self.takes_questions and not self._expected:
                self.close()

    def close(self) -> None:
        """End the asker, and so its looks."""
        self.takes_questions = False
        with suppress(OSError):  # it is closed already
            self._socket.shutdown(socket.SHUT_WR)
        try:
            self._process.wait(_SECONDS_TO_END)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _give_up(self, number: int) -> None:
        self.takes_questions = False
        with suppress(OSError):  # then it has ended, and the look with it
            self._send([number, None])

    def _send(self, message: object) -> None:
        with self._sending:
            self._socket.sendall(json.dumps(message).encode() + b"\n")

    def _receive(self) -> None:
        with suppress(ConnectionError), self._socket, self._socket.makefile("rb") as lines:
            for line in lines:
                number, *answer = json.loads(line)
                if expected := self._expected.get(number):
                    expected.put(Answer(*answer))
        self.takes_questions = False
        for expected in list(self._expected.values()):
            expected.put(_ENDED)
        self._process.wait()
