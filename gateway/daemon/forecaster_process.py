"""The daemon's end of one forecaster process."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

from msgspec import DecodeError, Struct, json

import gateway
from gateway.core.actions import Sample
from gateway.forecast.protocol import Ask, Response, Setup

ANSWER_SECONDS = 90  # of real time
CATCH_UP_SECONDS_PER_POND = 3  # more, for the first answer: it replays the history
BATCH_BYTES = 32 * 1024
LEAVE_SECONDS = 10


class Responded(Struct, frozen=True):
    child: "ForecasterProcess"
    response: Response


class ForecasterProcess:
    """Only its own thread touches the pipes, so a child that hangs holds up nobody."""

    def __init__(self, setup: Setup, emit: Callable[[Responded], None]) -> None:
        self.bundle_path = setup.bundle
        self.deadline: float | None = None  # for the answer that is awaited
        self._patience = ANSWER_SECONDS + CATCH_UP_SECONDS_PER_POND * len(setup.sites)
        self._emit = emit
        self._lines = bytearray(json.encode(setup) + b"\n")
        self._batches: SimpleQueue[tuple[bytes, bool] | None] = SimpleQueue()
        self._process: subprocess.Popen[bytes] | None = None
        self._killed = False
        self._thread = threading.Thread(target=self._converse, name="forecaster", daemon=True)
        self._thread.start()

    def observe(self, sample: Sample) -> None:
        self._lines += json.encode(sample) + b"\n"
        if len(self._lines) >= BATCH_BYTES:
            self._hand_over(False)

    def ask(self, ask: Ask) -> None:
        self.deadline, self._patience = time.monotonic() + self._patience, ANSWER_SECONDS
        self._lines += json.encode(ask) + b"\n"
        self._hand_over(True)

    def kill(self) -> None:
        self._killed = True
        self._batches.put(None)
        if self._process:
            self._process.kill()

    def close(self) -> None:
        """Let it save what it has learnt."""
        self._batches.put(None)
        self._thread.join(LEAVE_SECONDS)
        self.kill()

    def _hand_over(self, answer_due: bool) -> None:
        self._batches.put((bytes(self._lines), answer_due))
        self._lines.clear()

    def _converse(self) -> None:
        search_path = os.pathsep.join(filter(None, (str(Path(gateway.__file__).parents[1]), os.getenv("PYTHONPATH"))))
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": search_path}
        command = [sys.executable, "-P", "-m", "gateway.forecast.worker"]
        try:
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
        except OSError as error:
            self._emit(Responded(self, Response(problem=f"the forecaster cannot be started ({error.strerror})")))
            return
        self._process = process
        with suppress(BrokenPipeError), process:
            while not self._killed and (batch := self._batches.get()):
                answer = self._exchange(process, *batch)
                if answer:
                    self._emit(Responded(self, answer))
                    if answer.problem:
                        break
            if self._killed:
                process.kill()

    @staticmethod
    def _exchange(process: "subprocess.Popen[bytes]", lines: bytes, answer_due: bool) -> Response | None:
        assert process.stdin and process.stdout
        try:
            process.stdin.write(lines)
            process.stdin.flush()
            if not answer_due:
                return None
        except BrokenPipeError:
            pass  # it may have left its reason
        try:
            return json.decode(process.stdout.readline(), type=Response)
        except DecodeError:
            process.kill()
            return Response(problem=f"the forecaster ended with status {process.wait()}")
