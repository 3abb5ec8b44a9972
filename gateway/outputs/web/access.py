"""Who may see the page and act on it."""

import hashlib
import hmac
import logging
import math
import secrets
import threading
from collections import deque
from collections.abc import Mapping

from msgspec import Struct

from gateway.outputs.protocol import DaemonAccess
from gateway.store.saved import Saved

log = logging.getLogger(__name__)

LOCAL_NAMES = ("localhost", "127.0.0.1", "[::1]")
SESSION_SECONDS = 90 * 86400
MAX_SESSIONS = 50
GUESS_WINDOW_SECONDS = 10 * 60
GUESSES_PER_ADDRESS = 5
GUESSES_IN_ALL = 30


class Session(Struct, frozen=True):
    name: str
    began: float
    form_token: str


SESSIONS = Saved("sessions", dict[str, Session])


def is_local_name(host: str) -> bool:
    """A site that points its own name at 127.0.0.1 (DNS rebinding) still has to send that name as Host."""
    name, _, port = host.lower().rpartition(":")
    return (name if port.isdigit() else host.lower()) in LOCAL_NAMES


def is_cross_site(headers: Mapping[str, str]) -> bool:
    """Browsers send Sec-Fetch-Site only to HTTPS and loopback; on plain HTTP, Origin tells."""
    if site := headers.get("Sec-Fetch-Site"):
        return site != "same-origin"
    origin = headers.get("Origin")
    return origin is not None and origin.partition("://")[2] != headers.get("Host")


def same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())


class Access:
    """Without a password the page is on loopback, and being logged in to the gateway is the login."""

    def __init__(self, daemon: DaemonAccess) -> None:
        self._daemon = daemon
        self.password = daemon.config.web.password
        self._local = Session("", 0, secrets.token_urlsafe(16))
        self._guesses: deque[tuple[float, str]] = deque()
        self._lock = threading.Lock()
        self._sessions: dict[str, Session] = daemon.store.load(SESSIONS, self._take_late) or {}

    def session(self, cookie: str) -> Session | None:
        if not self.password:
            return self._local
        session = self._sessions.get(self._key(cookie))
        return session if session and self._daemon.clock.now().wall - session.began < SESSION_SECONDS else None

    def log_in(self, password: str, name: str, address: str) -> str | int | None:
        """A new session's cookie; None for a wrong password; or the minutes to wait before another try is heard."""
        now = self._daemon.clock.now()
        with self._lock:
            while self._guesses and now.monotonic - self._guesses[0][0] >= GUESS_WINDOW_SECONDS:
                self._guesses.popleft()
            own = [guess for guess in self._guesses if guess[1] == address]
            for guesses, limit in ((own, GUESSES_PER_ADDRESS), (self._guesses, GUESSES_IN_ALL)):
                if len(guesses) >= limit:
                    return math.ceil((guesses[0][0] + GUESS_WINDOW_SECONDS - now.monotonic) / 60)
            if not (self.password and same(password, self.password)):
                self._guesses.append((now.monotonic, address))
                log.warning("A wrong password for the page came from %s", address)
                return None
            cookie = secrets.token_urlsafe(32)
            self._sessions[self._key(cookie)] = Session(name, now.wall, secrets.token_urlsafe(16))
            self._save()
            return cookie

    def log_out(self, cookie: str) -> None:
        with self._lock:
            self._sessions.pop(self._key(cookie), None)
            self._save()

    def _key(self, cookie: str) -> str:
        """The database holds nothing that logs in, and a new password ends every session."""
        return hashlib.sha256(f"{cookie}\n{self.password}".encode()).hexdigest()

    def _take_late(self, saved: dict[str, Session]) -> None:
        with self._lock:
            self._sessions = saved | self._sessions
            self._save()

    def _save(self) -> None:
        self._sessions = dict(list(self._sessions.items())[-MAX_SESSIONS:])
        self._daemon.store.save(SESSIONS, self._sessions)
