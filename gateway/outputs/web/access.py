"""Who may see the page, and what each may do on it."""

import hmac
import logging
import math
import threading
from collections import deque
from collections.abc import Mapping
from typing import get_args

from gateway.core.commands import Command, Configure, Override, Repair, SetMode, Shelve, Strike
from gateway.core.message import Message, say
from gateway.outputs.web.logins import Logins, Role, Session, random_token
from gateway.system.clock import Clock

log = logging.getLogger(__name__)

LOCAL_NAMES = ("localhost", "127.0.0.1", "[::1]")
GUESS_WINDOW_SECONDS = 10 * 60
GUESSES_PER_ADDRESS = 5
GUESSES_IN_ALL = 30


class RefusedError(Exception):
    """The page did not do what was asked."""

    def __init__(self, status: int, message: Message) -> None:
        self.status, self.message = status, message


def role_needed(command: Command) -> Role:
    """Anybody may add protection. Taking some away for longer than a pause is the manager's."""
    match command:
        case Shelve() | Strike() | Configure() | Repair(under_repair=True) | SetMode(mode="empty"):
            return "manager"
        case Override(state="off"):
            return "worker"
    return "local"


def has_role(session: Session | None, role: Role) -> bool:
    return session is not None and get_args(Role).index(session.role) >= get_args(Role).index(role)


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

    def __init__(self, logins: Logins, clock: Clock) -> None:
        self._logins, self._clock = logins, clock
        self._local = Session("", 0, random_token(), "local")
        self._guesses: deque[tuple[float, str]] = deque()
        self._lock = threading.Lock()

    def session(self, cookie: str) -> Session | None:
        return self._logins.session(cookie) if self._logins.passwords else self._local

    def check_right(self, session: Session, command: Command) -> None:
        if has_role(session, role := role_needed(command)):
            return
        if role == "worker":
            raise RefusedError(403, say("Stopping an aerator from the page needs a password under [web]."))
        raise RefusedError(403, say("Only the manager can do this, so nothing was done."))

    def log_in(self, password: str, name: str, address: str) -> str | int | None:
        """A new session's cookie; None for a wrong password; or the minutes to wait before another try is heard."""
        now = self._clock.now().monotonic
        with self._lock:
            while self._guesses and now - self._guesses[0][0] >= GUESS_WINDOW_SECONDS:
                self._guesses.popleft()
            own = [guess for guess in self._guesses if guess[1] == address]
            for guesses, limit in ((own, GUESSES_PER_ADDRESS), (self._guesses, GUESSES_IN_ALL)):
                if len(guesses) >= limit:
                    return math.ceil((guesses[0][0] + GUESS_WINDOW_SECONDS - now) / 60)
            for role, expected in self._logins.passwords.items():
                if same(password, expected):
                    return self._logins.begin(name, role)
            self._guesses.append((now, address))
            log.warning("A wrong password for the page came from %s", address)
            return None
