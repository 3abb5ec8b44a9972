"""Who is logged in. Every daemon loads this, so OpenSSL is imported only once there is a login."""

import os
import threading
from functools import cache
from typing import Literal

from msgspec import Struct, structs

from gateway.outputs.protocol import DaemonAccess
from gateway.store.saved import Saved

Role = Literal["local", "worker", "manager"]  # fewest rights first; `local` is the visitor of a page without a password
SESSION_SECONDS = 90 * 86400
MAX_SESSIONS = 100
HASH_ROUNDS = 20_000


class Session(Struct, frozen=True):
    name: str
    began: float
    form_token: str
    role: Role = "worker"
    salt: str = ""
    password_hash: str = ""  # empty in those of 0.1.0


SESSIONS = Saved("sessions", dict[str, Session])


def random_token() -> str:
    return os.urandom(16).hex()


class Logins:
    """Built at every start, so that a changed password ends its logins even if nobody visits before it changes back."""

    def __init__(self, daemon: DaemonAccess) -> None:
        web = daemon.config.web
        offered: dict[Role, str | None] = {"worker": web.password, "manager": web.manager_password}
        self.passwords = {role: password for role, password in offered.items() if password}
        self._daemon = daemon
        self._lock = threading.Lock()
        self._sessions: dict[str, Session] = {}
        self._salt = random_token()
        if saved := daemon.store.load(SESSIONS, self._take):
            self._take(saved)

    def session(self, cookie: str) -> Session | None:
        for role, password in self.passwords.items():
            session = self._sessions.get(_key(cookie, password))
            if session and session.role == role and self._daemon.clock.now().wall - session.began < SESSION_SECONDS:
                return session
        return None

    def begin(self, name: str, role: Role) -> str:
        """Returns the cookie."""
        cookie, session = random_token(), Session(name, self._daemon.clock.now().wall, random_token(), role)
        with self._lock:
            self._save(self._sessions | {_key(cookie, self.passwords[role]): self._tied_to_password(session)})
        return cookie

    def end(self, cookie: str) -> None:
        keys = [_key(cookie, password) for password in self.passwords.values()]
        with self._lock:
            self._save({key: session for key, session in self._sessions.items() if key not in keys})

    def _take(self, saved: dict[str, Session]) -> None:
        with self._lock:
            self._salt = next((session.salt for session in saved.values() if session.salt), self._salt)
            valid: dict[str, Session] = {}
            for key, session in saved.items():
                if session.role in self.passwords:
                    tied = self._tied_to_password(session)
                    if session.password_hash in ("", tied.password_hash):
                        valid[key] = tied
            self._save(valid | self._sessions)

    def _tied_to_password(self, session: Session) -> Session:
        salt = session.salt or self._salt  # they share one, so that a start has only one slow hash for each password
        return structs.replace(session, salt=salt, password_hash=_slow_hash(self.passwords[session.role], salt))

    def _save(self, sessions: dict[str, Session]) -> None:
        self._sessions = dict(list(sessions.items())[-MAX_SESSIONS:])
        self._daemon.store.save(SESSIONS, self._sessions)


def _key(cookie: str, password: str) -> str:
    """The database holds nothing that logs in."""
    from hashlib import sha256

    return sha256(f"{cookie}\n{password}".encode()).hexdigest()


@cache
def _slow_hash(password: str, salt: str) -> str:
    from hashlib import pbkdf2_hmac

    return pbkdf2_hmac("sha256", password.encode(), salt.encode(), HASH_ROUNDS).hex()
