"""The page's addresses."""

import gzip
import re
import threading
from base64 import b64encode
from collections.abc import Callable, Iterator
from datetime import date
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import quote, urlencode

import bottle
from bottle import request, response

from gateway.core.message import say
from gateway.core.status import FarmStatus, PondStatus
from gateway.outputs.protocol import DaemonAccess
from gateway.outputs.web import forms, views
from gateway.outputs.web.access import Access, RefusedError, is_cross_site, is_local_name, same
from gateway.outputs.web.acting import Acting
from gateway.outputs.web.logins import SESSION_SECONDS, Logins, Session, random_token
from gateway.outputs.web.rendering import HERE, SCRIPT, View, link, render
from gateway.outputs.web.reports import Reports
from gateway.store.history import LOG_HEADER, History, log_line

SCRIPT_HASH = b64encode(sha256(SCRIPT.encode()).digest()).decode()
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
LOST_TAP_SECONDS = 3600
OWN_ADDRESS = re.compile(r"[a-z]+(\.[a-z]+)?(\?[!-~]*)?|\./(\?[!-~]*)?")
ENVELOPE = ("token", "attempt", "back", "alarm")  # the fields of a form that are not those of its command


class Pages:
    def __init__(self, daemon: DaemonAccess, logins: Logins, silence: Callable[[], float]) -> None:
        self._daemon, self._logins, self._silence = daemon, logins, silence
        self._config = daemon.config
        self._access, self._acting = Access(logins, daemon.clock), Acting(daemon)
        self._cookie = f"pondcast-{daemon.config.web.port}"  # browsers do not keep cookies apart by port
        self._lost_tap = f"{self._cookie}-lost-tap"
        self._download, self._reports = threading.Lock(), Reports(daemon)
        self.app = app = bottle.Bottle()
        app.install(self._guarded)
        app.add_hook("after_request", lambda: [response.headers.setdefault(*header) for header in HEADERS.items()])
        app.default_error_handler = self._error
        self._add_views()
        app.get("/static/<name>")(self._asset)
        app.post("/act")(self._act)
        app.route("/login", ["GET", "POST"])(self._login)
        app.post("/logout")(self._logout)

    def _add_views(self) -> None:
        app = self.app
        app.get("/")(self._farm)
        app.get("/pond")(self._pond)
        app.get("/record")(self._record)
        app.get("/settings")(self._settings)
        app.get("/diary")(self._diary)
        app.get("/log.csv")(self._log)
        app.get("/report")(self._report)

    def _guarded(self, handler: Any) -> Any:
        def guarded(**arguments: str) -> Any:
            if not self._config.web.needs_login and not is_local_name(request.get_header("Host", "")):
                bottle.abort(421)
            try:
                if request.method == "POST" and is_cross_site(request.headers):
                    raise RefusedError(403, say("This request came from another site, so nothing was done."))
                return handler(**arguments)
            except RefusedError as refusal:
                response.status = refusal.status
                return self._page("message", message=refusal.message, back=_own_address(request.forms.back))
            except UnicodeError:
                bottle.abort(400)

        return guarded

    def _farm(self) -> bytes:
        session, status = self._session(), self._daemon.status()
        return self._live_page("farm", session, status, views.farm(self._config, status))

    def _pond(self) -> bytes:
        session, status = self._session(), self._daemon.status()
        pond, days = self._named_pond(status), SPANS.get(request.query.days, 2)
        return self._live_page("pond", session, status, views.pond(self._config, status, pond, days), pond)

    def _record(self) -> bytes:
        session, status = self._session(), self._daemon.status()
        if "name" not in request.query:
            return self._live_page("choose", session, status, {"names": [pond.name for pond in self._config.ponds]})
        pond = self._named_pond(status)
        return self._live_page("record", session, status, views.record(self._config, status, pond), pond)

    def _settings(self) -> bytes:
        session, status = self._session(), self._daemon.status()
        pond = self._named_pond(status)
        return self._live_page("settings", session, status, views.settings(self._config, pond), pond)

    def _diary(self) -> bytes:
        session, status = self._session(), self._daemon.status()
        name = self._named_pond(status).name if "name" in request.query else None
        try:
            last_day = date.fromisoformat(request.query.day) if request.query.day else None
        except ValueError:
            raise RefusedError(400, forms.NOT_UNDERSTOOD) from None
        return self._page("diary", session, **views.diary(self._config, status, name, last_day))

    def _log(self) -> Iterator[str]:
        self._session()
        name, zone = self._named_pond(self._daemon.status()).name, self._config.farm.zone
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

    def _report(self) -> bytes:
        self._session()
        return _compressed(*self._reports.answer(self._language()))

    def _asset(self, name: str) -> bytes:
        if name not in ASSETS:
            bottle.abort(404)
        response.set_header("Cache-Control", "max-age=31536000, immutable")
        return _compressed((HERE / "static" / name).read_bytes(), ASSETS[name])

    def _act(self) -> bytes:
        session, form = self._acting_session(), request.forms.decode()
        fields = {key: value for key, value in form.items() if key not in ENVELOPE}
        commands = forms.read_commands(fields, form.getall("alarm"), self._daemon.status(), session.name)
        self._access.check_right(session, commands[0])
        answer = self._acting.do(commands, tuple(form.allitems()) if form.get("attempt") else None)
        return self._page("message", message=answer, back=_own_address(request.forms.back))

    def _login(self) -> bytes:
        onward = _own_address(request.params.next)
        if not self._config.web.needs_login:
            _go_to(onward)
        name, problem = " ".join(request.forms.name.split())[:NAME_LENGTH], None
        if request.method == "POST":
            address = request.environ["REMOTE_ADDR"]
            outcome = self._access.log_in(request.forms.password, name or address, address)
            if isinstance(outcome, str):
                self._logins.end(request.get_cookie(self._cookie, ""))
                _set_cookie(self._cookie, outcome)
                _go_to(onward)
            elif outcome is None:
                response.status, problem = 403, say("That is not the password.")
            else:
                response.status = 429
                response.set_header("Retry-After", str(60 * outcome))
                problem = say("Too many wrong passwords. Try again in {minutes} min.", minutes=str(outcome))
        elif request.get_cookie(self._lost_tap):
            problem = say("You were logged out, so your tap did nothing. Log in, and do it again.")
        return self._page("login", name=name, problem=problem, onward=onward)

    def _logout(self) -> None:
        if self._access.session(cookie := request.get_cookie(self._cookie, "")):
            self._acting_session()
            self._logins.end(cookie)
        response.delete_cookie(self._cookie, path="/")
        _go_to("login")

    def _error(self, error: Any) -> str | bytes:
        if error.status_code == 421:
            response.content_type = "text/plain"
            return "Without a password this page answers only as localhost or 127.0.0.1. Set one under [web].\n"
        if error.status_code == 404:
            return self._page("message", message=say("There is no such page."))
        if error.status_code < 500:
            return self._page("message", message=forms.NOT_UNDERSTOOD)
        return self._page("message", message=say("The page failed. The ponds are still guarded."))

    def _session(self) -> Session:
        return self._access.session(request.get_cookie(self._cookie, "")) or self._ask_for_login()

    def _ask_for_login(self) -> NoReturn:
        if request.method != "POST":
            _go_to(link("login", next=_here()))
        _set_cookie(self._lost_tap, "1", LOST_TAP_SECONDS)
        _go_to(link("login", next=_own_address(request.forms.back)))

    def _acting_session(self) -> Session:
        session = self._session()
        if not same(request.forms.token, session.form_token):
            raise RefusedError(403, say("This page was out of date, so nothing was done. Try again."))
        return session

    def _named_pond(self, status: FarmStatus) -> PondStatus:
        return forms.named_pond(status, request.query.name)

    def _live_page(
        self, template: str, session: Session, status: FarmStatus, view: View, pond: PondStatus | None = None
    ) -> bytes:
        age = self._silence()
        view |= {"status": status, "pond": pond, "frozen_for": age if age > FROZEN_SECONDS else None}
        # Visitors from elsewhere may be on a poor connection.
        return self._page(template, session, refresh_seconds=5 if self._config.web.needs_login else 2, **view)

    def _language(self) -> str:
        chosen, farm = request.query.lang, self._config.farm
        if chosen in farm.languages:
            _set_cookie("language", chosen)
        return next(
            (each for each in (chosen, request.get_cookie("language")) if each in farm.languages), farm.language
        )

    def _page(self, template: str, session: Session | None = None, **view: Any) -> bytes:
        farm = self._config.farm
        language = farm.translator(self._language())
        if template != "message":
            view["other_languages"] = [
                (other, _here(lang=code)) for code, other in farm.languages.items() if other is not language
            ]
        if session:
            view |= {"session": session, "farm_name": farm.name, "here": _here(), "attempt": random_token()}
            if request.get_cookie(self._lost_tap):
                response.delete_cookie(self._lost_tap, path="/")
                view["notice"] = say("Your last tap did nothing, because you were logged out. Do it again.")
        return _compressed(render(template, farm.zone, language, view).encode(), "text/html; charset=utf-8")


def _here(**more: str) -> str:
    """The address that was asked for. Bottle holds each of its bytes as one Latin-1 character."""
    query = urlencode({key: value for key, value in request.query.items() if key != "lang"} | more, encoding="latin1")
    return (request.path[1:] or "./") + (f"?{query}" if query else "")


def _own_address(text: str) -> str:
    """Nobody is sent on to another site."""
    return text if OWN_ADDRESS.fullmatch(text) else "./"


def _set_cookie(name: str, value: str, seconds: int = SESSION_SECONDS) -> None:
    response.set_cookie(name, value, max_age=seconds, path="/", httponly=True, samesite="lax")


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
