"""The asker. Its stdin is a socket to the engine, and it ends with all its looks when that closes."""

import json
import os
import socket
import time
from importlib import import_module
from threading import Lock, Thread

from batchdeck.executors.looks.interruptions import Interruption
from batchdeck.executors.looks.questions import Answer, Question, not_yet
from batchdeck.model.waits import cannot_be_checked
from batchdeck.nodes.masker import mask

_LONGEST_FINDING = 220
_SECONDS_TO_CLEAR_UP = 1.5


class Asker:
    def __init__(self, engine: socket.socket) -> None:
        self._engine = engine
        self._sending = Lock()
        self._importing = Lock()  # two threads that import one package may each find it half made
        self._under_way: dict[int, Interruption] = {}  # by the question's number

    def serve(self) -> None:
        """Answer each question on a thread of its own. A number without one ends the look of that number."""
        for line in self._engine.makefile("rb"):
            number, fields = json.loads(line)
            if fields:
                self._under_way[number] = Interruption()
                Thread(target=self._reply, args=(number, Question(**fields)), daemon=True).start()
            elif interruption := self._under_way.get(number):
                Thread(target=interruption.interrupt, daemon=True).start()

    def clear_up(self) -> None:
        for interruption in list(self._under_way.values()):
            Thread(target=interruption.interrupt, daemon=True).start()
        deadline = time.monotonic() + _SECONDS_TO_CLEAR_UP
        while self._under_way and time.monotonic() < deadline:
            time.sleep(0.01)

    def _reply(self, number: int, question: Question) -> None:
        answer = self._answer(question, self._under_way[number])
        del self._under_way[number]
        if answer.finding:
            # It is masked first, or the cut could leave the start of a secret.
            finding = mask(answer.finding, question.hidden).strip().splitlines()[0]
            answer = not_yet(finding[:_LONGEST_FINDING])
        with self._sending:
            self._engine.sendall(json.dumps([number, *answer]).encode() + b"\n")

    def _answer(self, question: Question, interruption: Interruption) -> Answer:
        try:
            with self._importing:
                module = import_module(f"batchdeck.executors.looks.{question.kind}")
            answer: Answer = module.ask(question, interruption)
        except Exception as error:  # each kind, and each library behind it, has errors of its own
            return not_yet(cannot_be_checked(str(error).strip() or type(error).__name__))
        return answer


if __name__ == "__main__":
    asker = Asker(socket.socket(fileno=0))
    try:
        asker.serve()
    finally:
        asker.clear_up()
        os._exit(0)  # a thread may be stuck in a driver
