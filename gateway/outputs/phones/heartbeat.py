"""A regular request to an outside service, which raises its own alarm when the requests stop."""

import logging
import math
import threading
from http.client import HTTPException
from urllib.request import Request, urlopen

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 20
RETRY_SECONDS = 60


class Heartbeat:
    """Driven by the control loop, so that a frozen daemon falls silent too."""

    def __init__(self, url: str, seconds: float) -> None:
        self._url = url
        self._seconds = seconds
        self._last = -math.inf
        self._busy = False
        self._failing = False

    def tick(self, now: float) -> None:
        if not self._busy and now - self._last >= (RETRY_SECONDS if self._failing else self._seconds):
            self._last, self._busy = now, True
            threading.Thread(target=self._beat, name="heartbeat", daemon=True).start()

    def _beat(self) -> None:
        try:
            urlopen(Request(self._url, headers={"User-Agent": "pondcast"}), timeout=TIMEOUT_SECONDS).close()
            self._failing = False
        except (OSError, HTTPException, ValueError) as error:
            if not self._failing:
                # The URL is a secret, and the error's text could quote it.
                log.warning("The heartbeat did not get through (%s)", getattr(error, "code", type(error).__name__))
            self._failing = True
        finally:
            self._busy = False
