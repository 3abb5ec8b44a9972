"""Hearing a phone's button without an inbound port: the tap is posted to an ntfy topic, which we stream from."""

import logging
import threading
import time
from collections.abc import Callable
from http.client import HTTPException
from urllib.request import Request, urlopen

import msgspec

from gateway.outputs.phones.sender import ReplyTopic

log = logging.getLogger(__name__)

SILENCE_SECONDS = 100  # ntfy sends a keep-alive every 45 s
# ntfy.sh counts these requests against the same allowance as the alarms: one every 5 s.
RECONNECT_SECONDS = 30
MAX_LINE_BYTES = 16 * 1024


class StreamLine(msgspec.Struct):
    message: str = ""


class ReplyListener:
    """Holds a thread and a connection only while `keep` is told that an answer is awaited."""

    def __init__(self, contact: str, topic: ReplyTopic, heard: Callable[[str], None]) -> None:
        self._contact = contact
        self._topic = topic
        self._heard = heard
        self._wanted = False
        self._thread: threading.Thread | None = None

    def keep(self, wanted: bool) -> None:
        self._wanted = wanted
        if wanted and not (self._thread and self._thread.is_alive()):
            self._thread = threading.Thread(target=self._listen, name="replies", daemon=True)
            self._thread.start()

    def _listen(self) -> None:
        complained = False
        while self._wanted:
            try:
                self._stream()
            except (OSError, HTTPException, ValueError) as error:
                if not complained:
                    cause = getattr(error, "code", type(error).__name__)  # its text could quote the topic
                    log.warning("Acknowledgements from the phone of %s cannot be heard (%s)", self._contact, cause)
                complained = True
            if self._wanted:
                time.sleep(RECONNECT_SECONDS)

    def _stream(self) -> None:
        # `since=all` brings the taps made while we were away. Those of older rounds match no ticket.
        request = Request(f"{self._topic.url}/json?since=all")
        for header, value in self._topic.headers.items():
            request.add_unredirected_header(header, value)
        with urlopen(request, timeout=SILENCE_SECONDS) as stream:
            while self._wanted and (line := stream.readline(MAX_LINE_BYTES)):
                if answer := msgspec.json.decode(line, type=StreamLine).message:
                    self._heard(answer)
