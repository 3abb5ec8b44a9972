"""Who gets in, and what the page does when things around it go wrong."""

import re
import socket
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlencode

import msgspec
import pytest

from gateway.config.web import Web
from gateway.core.actions import Sample
from gateway.core.alarms import AlarmKind
from gateway.core.events import Health
from tests.rig.programs import ROOT, eventually

LOCKED = {"password": "long enough", "host": "127.0.0.1"}
RUN = {"command": "aerator", "pond": "north", "state": "on"}


class Visitor:
    def __init__(self, bench):
        self.port, self.cookie = bench.config.web.port, ""

    def ask(self, path, form=None, **headers):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        headers = {"Cookie": self.cookie, **{name.replace("_", "-"): value for name, value in headers.items()}}
        connection.request("GET" if form is None else "POST", path, form and urlencode(form), headers)
        response = connection.getresponse()
        self.cookie = response.getheader("Set-Cookie", self.cookie).split(";")[0]
        self.text = response.read().decode()
        connection.close()
        return response.status

    def token(self):
        assert self.ask("/") == 200
        return {"token": re.search(r'name="token" value="(.*?)"', self.text)[1]}


def test_only_a_password_opens_the_page_to_the_network():
    assert Web().address == "127.0.0.1"
    assert Web(password="long enough").address == "0.0.0.0"
    for table in ({"host": "0.0.0.0"}, {"password": ""}, {"password": "short"}):
        with pytest.raises(msgspec.ValidationError, match="password"):
            msgspec.convert(table, Web)


def test_without_a_password_only_the_pages_own_forms_act_and_none_stops_an_aerator(farm):
    bench = farm()
    bench.run(60)
    visitor = Visitor(bench)
    token = visitor.token()
    assert visitor.ask("/", Host="pond.example:8080") == 421 and "north" not in visitor.text
    assert visitor.ask("/act", RUN | token, Host="localhost.example") == 421
    assert visitor.ask("/act", RUN) == 403
    assert visitor.ask("/act", RUN | token, Origin="http://127.0.0.1:1") == 403
    assert visitor.ask("/act", RUN | token, Sec_Fetch_Site="same-site") == 403
    assert visitor.ask("/act", RUN | token | {"state": "off"}) == 403
    assert visitor.ask("/act", token | {"command": "mode", "pond": "north", "mode": "empty", "confirm": "north"}) == 400
    assert visitor.ask(f"/act?{urlencode(RUN | token)}") == 405
    assert bench.replies == []
    assert visitor.ask("/act", RUN | token | {"source": "cli", "by": "boss"}, Host="localhost:9000") == 200
    assert [(reply.command.source, reply.command.by) for reply in bench.replies] == [("web", "")]


def test_with_a_password_nothing_is_shown_or_done_without_the_login(farm):
    bench = farm(web=LOCKED)
    owner, stranger = Visitor(bench), Visitor(bench)
    assert owner.ask("/login", {"password": "long enough"}) == 303
    for path in ("/", "/pond?name=north", "/log.csv?name=north"):
        assert stranger.ask(path) == 303
    assert stranger.ask("/act", RUN | owner.token()) == 303
    assert owner.ask("/act", RUN) == 403
    assert bench.replies == []
    stranger.cookie = owner.cookie
    assert owner.ask("/logout", owner.token()) == 303
    assert stranger.ask("/") == 303


def test_a_login_outlives_a_restart_but_not_a_new_password(farm):
    bench = farm(web=LOCKED)
    visitor = Visitor(bench)
    visitor.ask("/login", {"password": "long enough"})
    for password, status in (("long enough", 200), ("another one", 303)):
        bench.close()
        bench = farm(web=LOCKED | {"password": password, "port": visitor.port})
        assert visitor.ask("/") == status


def test_guessing_is_slowed_and_locks_nobody_out_who_is_in(farm):
    bench = farm(web=LOCKED)
    owner, guesser = Visitor(bench), Visitor(bench)
    owner.ask("/login", {"password": "long enough"})
    assert [guesser.ask("/login", {"password": f"guess {n}"}) for n in range(6)] == [403] * 5 + [429]
    assert guesser.ask("/login", {"password": "long enough"}) == 429
    assert owner.ask("/") == 200
    bench.run(600)
    assert guesser.ask("/login", {"password": "long enough"}) == 303


def test_bad_requests_get_a_sentence(farm, capfd):
    visitor = Visitor(farm())
    token = visitor.token()
    for path, form, status in (
        ("/pond?name=west", None, 404),
        ("/pond?name=%ff&lang=%ff", None, 404),
        ("/pond?name=north&days=x&lang=xx", None, 200),
        ("/static/..%2fapp.py", None, 404),
        ("/act", token | {"command": "reboot"}, 400),
        ("/act", token | RUN | {"minutes": "nan"}, 400),
        ("/act", token | RUN | {"pond": b"\xff"}, 400),
        ("/act", token | RUN | {"pond": "west"}, 409),
        ("/act", token | {"command": "ack", "id": "gone"}, 409),
    ):
        assert visitor.ask(path, form) == status, path
        assert "</html>" in visitor.text
    assert "Traceback" not in capfd.readouterr().err


def test_a_damaged_history_still_leaves_the_present(farm, tmp_path):
    bench = farm()
    bench.run(60)
    bench.store.close()
    (tmp_path / "history.sqlite").write_bytes(b"not a database" * 100)
    visitor = Visitor(bench)
    for path in ("/", "/pond?name=north"):
        assert visitor.ask(path) == 200 and "<b>6.0<" in visitor.text


def test_stalled_clients_and_a_stalled_download_hold_up_nobody(farm):
    bench = farm()
    for second in range(15_000):
        bench.store.add_sample(Sample("north", second, dict.fromkeys(("do", "temp", "ph", "light", "wind"), 1 / 3)))
    bench.flush()
    address = ("127.0.0.1", bench.config.web.port)
    stalled = [socket.create_connection(address) for _ in range(20)]
    for client in stalled:
        client.sendall(b"GET / HTTP/1.1\r\n")
    for client in stalled[:5]:
        client.sendall(b"Host: localhost\r\n\r\nGET /log.csv?name=north HTTP/1.1\r\nHost: localhost\r\n\r\n")
    visitor = Visitor(bench)
    assert visitor.ask("/act", RUN | visitor.token()) == 200
    for client in stalled:
        client.close()
    eventually(lambda: visitor.ask("/log.csv?name=north") == 200)
    assert visitor.text.count("\n") == 15_001


def test_a_taken_port_is_reported_and_tried_again(farm):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        bench = farm(web={"port": port})
        bench.run(60)
        assert bench.events == [Health(AlarmKind.PAGE, f"port {port} is taken")]
    bench.run(60)
    assert bench.events[1:] == [Health(AlarmKind.PAGE, None)]
    assert Visitor(bench).ask("/") == 200


def test_the_outlets_load_no_web_or_alert_library_until_it_is_needed():
    code = "".join(f"import gateway.outputs.{name}.output; " for name in ("web", "phones", "home_assistant"))
    code += "import sys; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=ROOT, check=True).stdout
    assert {"bottle", "waitress", "apprise", "requests", "numpy"} & set(loaded.split()) == set()
