"""The page's addresses."""

import gzip
import threading
from base64 import b64encode
from collections.abc import Callable, Iterator
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import quote, urlencode

import bottle
import msgspec
from bottle import request, response

from gateway.core.commands import Acknowledge, Override, SetMode
from gateway.core.errors import PondcastError
from gateway.core.message import Message, say
from gateway.core.status import FarmStatus
from gateway.locale.languages import LANGUAGES
from gateway.outputs.protocol import DaemonAccess
from gateway.outputs.web import views
from gateway.outputs.web.access import SESSION_SECONDS, Access, Session, is_cross_site, is_local_name, same
from gateway.store.history import LOG_HEADER, History, log_line

SCRIPT_HASH = b64encode(sha256(views.SCRIPT.encode()).digest()).decode()
HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'self'; script-src 'sha256-{SCRIPT_HASH}'; base-uri 'none'; form-action 'self'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
ASSETS = {"page.css": "text/css", "icon.svg": "image/svg+xml"}
SPANS = {"2": 2, "14": 14, "91": 91, "365": 365}
FROZEN_SECONDS = 120
CSV_ROWS_AT_ONCE = 500
NAME_LENGTH = 40


class RefusedError(Exception):
    def __init__(self, status: int, message: Message) -> None:
        self.status, self.message = status, message


class Pages:
    def __init__(self, daemon: DaemonAccess, silence: Callable[[], float]) -> None:
        self._silence = silence
        self._daemon = daemon
        self._config = daemon.config
        self._access = Access(daemon)
        self._cookie = f"pondcast-{daemon.config.web.port}"  # browsers do not keep cookies apart by port
        self._download = threading.Lock()
        self.app = app = bottle.Bottle()
        app.install(self._guarded)
        app.add_hook("after_request", lambda: [response.headers.setdefault(*header) for header in HEADERS.items()])
        app.default_error_handler = self._error
        app.get("/")(self._farm)
        app.get("/pond")(self._pond)
        app.get("/log.csv")(self._log)
        app.get("/static/<name>")(self._asset)
        app.post("/act")(self._act)
        app.route("/login", ["GET", "POST"])(self._login)
        app.post("/logout")(self._logout)

    def _guarded(self, handler: Any) -> Any:
        def guarded(**arguments: str) -> Any:
            if not self._access.password and not is_local_name(request.get_header("Host", "")):
                bottle.abort(421)
            try:
                if request.method == "POST" and is_cross_site(request.headers):
                    raise RefusedError(403, say("This request came from another site, so nothing was done."))
                return handler(**arguments)
            except RefusedError as refusal:
                response.status = refusal.status
                return self._page("message", message=refusal.message)
            except UnicodeError:
                bottle.abort(400)

        return guarded

    def _farm(self) -> bytes:
        session, status = self._session(), self._daemon.status()
        return self._live_page("farm", session, status, views.farm(self._config, status))

    def _pond(self) -> bytes:
        session, status = self._session(), self._daemon.status()
        view = views.pond(self._config, status, self._named_pond(), SPANS.get(request.query.days, 2))
        return self._live_page("pond", session, status, view)

    def _log(self) -> Iterator[str]:
        self._session()
        name, zone = self._named_pond(), self._config.farm.zone
        # A download holds a thread for as long as its reader takes, so only one is let in.
        if not self._download.acquire(blocking=False):
            raise RefusedError(503, say("Another download is under way. Try again in a minute."))
        response.content_type = "text/csv; charset=utf-8"
        response.set_header("Content-Disposition", f"attachment; filename*=UTF-8''{quote(name, safe='')}.csv")

        def lines() -> Iterator[str]:
            try:
                with History(Path(self._config.farm.state_dir)) as history:
                    # Without the mark, Excel garbles a Chinese name.
                    yield LOG_HEADER if name.isascii() else f"\N{BYTE ORDER MARK}{LOG_HEADER}"
                    samples = history.samples(name)
                    while batch := [log_line(sample, zone) for sample in islice(samples, CSV_ROWS_AT_ONCE)]:
                        yield "".join(batch)
            finally:
                self._download.release()

        return lines()

    def _asset(self, name: str) -> bytes:
        if name not in ASSETS:
            bottle.abort(404)
        response.set_header("Cache-Control", "max-age=31536000, immutable")
        return _compressed((views.HERE / "static" / name).read_bytes(), ASSETS[name])

    def _act(self) -> bytes:
        session = self._acting_session()
        fields = {key: value for key, value in request.forms.decode().items() if key != "token"}
        fields |= {"source": "web", "by": session.name}
        try:
            command = msgspec.convert(fields, Acknowledge | Override | SetMode, strict=False)
        except msgspec.ValidationError:
            raise RefusedError(400, say("The page does not understand this request.")) from None
        if isinstance(command, SetMode) and command.mode == "empty":
            raise RefusedError(400, say("The page does not understand this request."))
        if isinstance(command, Override) and command.state == "off" and not self._access.password:
            raise RefusedError(403, say("Stopping an aerator from the page needs a password under [web]."))
        try:
            if isinstance(command, Acknowledge) and command.id:
                return self._acknowledge(command, set(command.id.split()))
            reply = self._daemon.ask(command)
        except PondcastError:
            raise RefusedError(503, say("The gateway is not answering. Go and check the ponds.")) from None
        response.status = 200 if reply.accepted else 409
        return self._page(
            "message",
            message=say("{what}: {answer}", what=command.pond or self._config.farm.name, answer=reply.message),
        )

    def _acknowledge(self, command: Acknowledge, ids: set[str]) -> bytes:
        standing = [alarm.id for alarm in self._daemon.status().alarms if alarm.id in ids]
        if not sum(self._daemon.ask(msgspec.structs.replace(command, id=each)).accepted for each in standing):
            raise RefusedError(409, say("That alarm is already over."))
        return self._page("message", message=say("Acknowledged. The calls stop; the aerators carry on."))

    def _login(self) -> bytes:
        if not self._access.password:
            _go_to("./")
        name, problem = " ".join(request.forms.name.split())[:NAME_LENGTH], None
        if request.method == "POST":
            address = request.environ["REMOTE_ADDR"]
            outcome = self._access.log_in(request.forms.password, name or address, address)
            if isinstance(outcome, str):
                self._set_cookie(self._cookie, outcome)
                _go_to("./")
            elif outcome is None:
                response.status, problem = 403, say("That is not the password.")
            else:
                response.status = 429
                response.set_header("Retry-After", str(60 * outcome))
                problem = say("Too many wrong passwords. Try again in {minutes} min.", minutes=str(outcome))
        return self._page("login", name=name, problem=problem)

    def _logout(self) -> None:
        self._acting_session()
        self._access.log_out(request.get_cookie(self._cookie, ""))
        response.delete_cookie(self._cookie, path="/")
        _go_to("login")

    def _error(self, error: Any) -> str | bytes:
        if error.status_code == 421:
            response.content_type = "text/plain"
            return "Without a password this page answers only as localhost or 127.0.0.1. Set one under [web].\n"
        if error.status_code == 404:
            return self._page("message", message=say("There is no such page."))
        if error.status_code < 500:
            return self._page("message", message=say("The page does not understand this request."))
        return self._page("message", message=say("The page failed. The ponds are still guarded."))

    def _session(self) -> Session:
        return self._access.session(request.get_cookie(self._cookie, "")) or _go_to("login")

    def _acting_session(self) -> Session:
        session = self._session()
        if not same(request.forms.token, session.form_token):
            raise RefusedError(403, say("This page was out of date, so nothing was done. Try again."))
        return session

    def _named_pond(self) -> str:
        name: str = request.query.name
        if all(pond.name != name for pond in self._config.ponds):
            raise RefusedError(404, say("There is no such pond."))
        return name

    def _live_page(self, template: str, session: Session, status: FarmStatus, view: views.View) -> bytes:
        age = self._silence()
        return self._page(template, session, status=status, frozen_for=age if age > FROZEN_SECONDS else None, **view)

    def _page(self, template: str, session: Session | None = None, **view: Any) -> bytes:
        chosen = request.query.lang
        if chosen in LANGUAGES:
            self._set_cookie("language", chosen)
        choices = (chosen, request.get_cookie("language"), self._config.farm.language)
        language = next(choice for choice in choices if choice in LANGUAGES)
        others = [
            (code, label, f"?{urlencode({**request.query.decode(), 'lang': code})}")
            for code, label in LANGUAGES.items()
            if code != language and template != "message"
        ]
        # Visitors from elsewhere may be on a poor connection.
        view |= {"session": session, "other_languages": others, "refresh_seconds": 5 if self._access.password else 2}
        return _compressed(views.render(template, self._config, language, view).encode(), "text/html; charset=utf-8")

    def _set_cookie(self, name: str, value: str) -> None:
        response.set_cookie(name, value, max_age=SESSION_SECONDS, path="/", httponly=True, samesite="lax")


def _go_to(place: str) -> NoReturn:
    """A relative address, so that the page also works behind a proxy."""
    redirect = response.copy(cls=bottle.HTTPResponse)
    redirect.status = 303
    redirect.set_header("Location", place)
    raise redirect


def _compressed(body: bytes, content_type: str) -> bytes:
    response.content_type = content_type
    response.set_header("Vary", "Accept-Encoding")
    if "gzip" not in request.get_header("Accept-Encoding", ""):
        return body
    response.set_header("Content-Encoding", "gzip")
    return gzip.compress(body, 5)
