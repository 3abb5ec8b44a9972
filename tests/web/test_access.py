"""Who gets in, and what the page does when things around it go wrong."""

import socket
import subprocess
import sys
from hashlib import sha256
from urllib.parse import urlencode

import msgspec
import pytest

from gateway.config.web import Web
from gateway.core.actions import Sample
from gateway.core.alarms import AlarmKind
from gateway.core.events import Health
from gateway.core.message import say
from gateway.store.saved import Saved
from tests.rig.programs import ROOT, eventually
from tests.web.visitors import PASSWORDS, Visitor

LOCKED = {"password": "long enough", "host": "127.0.0.1"}
RUN = {"command": "aerator", "pond": "north", "state": "on"}


def test_only_a_password_opens_the_page_to_the_network():
    assert Web().address == "127.0.0.1"
    assert Web(password="long enough").address == "0.0.0.0"
    assert Web(manager_password="long enough").address == "0.0.0.0"
    same = {"password": "long enough", "manager_password": "long enough"}
    for table in ({"host": "0.0.0.0"}, {"password": ""}, {"password": "short"}, {"manager_password": "short"}, same):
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
    assert visitor.ask("/act", token | {"command": "mode", "pond": "north", "mode": "empty", "confirm": "north"}) == 403
    assert visitor.ask(f"/act?{urlencode(RUN | token)}") == 405
    assert bench.replies == []
    assert visitor.ask("/act", RUN | token | {"source": "cli", "by": "boss"}, Host="localhost:9000") == 200
    assert [(reply.command.source, reply.command.by) for reply in bench.replies] == [("web", "")]


def test_with_a_password_nothing_is_shown_or_done_without_the_login(farm):
    bench = farm(web=LOCKED)
    owner, stranger = Visitor(bench), Visitor(bench)
    assert owner.ask("/login", {"password": "long enough"}) == 303
    for path in ("/", "/diary", "/record", *(f"/{each}?name=north" for each in ("pond", "log.csv", "settings"))):
        assert stranger.ask(path) == 303
    assert stranger.ask("/act", RUN | owner.token()) == 303
    assert owner.ask("/act", RUN) == 403
    assert bench.replies == []
    stranger.cookies = dict(owner.cookies)
    assert owner.ask("/logout", owner.token()) == 303
    assert stranger.ask("/") == 303


@pytest.mark.parametrize("meanwhile", [{"password": "another one"}, {"password": None, "enabled": False}])
def test_a_login_outlives_a_restart_but_a_new_password_ends_it_for_good(farm, meanwhile):
    bench = farm(web=PASSWORDS)
    worker, manager = Visitor(bench, "worker"), Visitor(bench, "manager")
    bench = farm.restart(bench)
    assert (worker.ask("/"), manager.ask("/")) == (200, 200)
    bench = farm.restart(bench, **meanwhile)  # and nobody visits
    farm.restart(bench, **PASSWORDS, enabled=True)
    assert (worker.ask("/"), manager.ask("/")) == (303, 200)


def test_no_login_gains_rights_when_the_passwords_change_places(farm):
    bench = farm(web=PASSWORDS)
    worker, manager = Visitor(bench, "worker"), Visitor(bench, "manager")
    farm.restart(bench, password=PASSWORDS["manager_password"], manager_password=PASSWORDS["password"])
    assert (worker.ask("/"), manager.ask("/")) == (303, 303)


def test_a_login_of_the_release_is_a_workers_and_ends_with_its_password(farm):
    bench = farm(web=LOCKED)
    key = sha256(b"cookie\nlong enough").hexdigest()
    bench.store.save(Saved("sessions", dict), {key: {"name": "Ravi", "began": bench.now().wall, "form_token": "t"}})
    bench = farm.restart(bench, manager_password="the manager's")
    visitor = Visitor(bench)
    visitor.cookies[f"pondcast-{visitor.port}"] = "cookie"
    assert visitor.act(**RUN | {"state": "off"}) != 403
    assert "Ravi is logged in as a worker" in visitor.read("/")
    farm.restart(farm.restart(bench, password="another one"), password="long enough")
    assert visitor.ask("/") == 303


@pytest.mark.parametrize("role", [None, "worker", "manager"])
def test_anybody_adds_protection_a_worker_also_pauses_and_only_the_manager_takes_it_away(farm, role):
    bench = farm(web=PASSWORDS if role else {})
    bench.oxygen["south"] = 2.0
    bench.run(420)
    visitor, alarm = Visitor(bench, role), f"{bench.status().alarms[0].id}:1"
    north = {"pond": "north"}
    anybody = [
        {"command": "aerator", "pond": "", "state": "on"},
        {"command": "aerator", **north, "state": "auto"},
        {"command": "ack", "alarm": alarm},
        {"command": "record", **north, "feed_kg": "2"},
        {"command": "mode", **north, "mode": "cleaning"},
        {"command": "mode", **north, "mode": "normal"},
        {"command": "repair", **north, "aerator": "paddle-1", "under_repair": "false"},
    ]
    manager = [
        {"command": "shelve", "pond": "south", "kind": "low_do", "minutes": "30", "alarm": alarm},
        {"command": "repair", **north, "aerator": "paddle-1"},
        {"command": "configure", **north, "do_critical": "1.2"},
        {"command": "mode", **north, "mode": "empty", "confirm": "north"},
    ]
    assert {visitor.act(**form) for form in anybody} == {200}
    assert visitor.act(**RUN | {"state": "off"}) == (200 if role else 403)
    assert {visitor.act(**form) for form in manager} == {200 if role == "manager" else 403}
    assert len(bench.replies) == {None: 7, "worker": 8, "manager": 12}[role]
    assert ("Save the limits" in visitor.read("/settings?name=north")) == (role == "manager")


@pytest.mark.parametrize(
    "onward", ["//localhost:1/", "http://localhost:1/", "\\\\localhost", "pond?a\r\nb: c", "javascript:1"]
)
def test_a_login_leads_nowhere_but_to_the_page(farm, onward):
    visitor = Visitor(farm(web=LOCKED))
    assert visitor.ask("/login", {"password": "long enough", "next": onward}) == 303
    assert visitor.location == "./"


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
        ("/act", token | {"command": "ack", "alarm": "gone:1"}, 409),
        ("/act", token | {"command": "ack"}, 400),
        ("/act", token | {"command": "ack", "alarm": "no calls"}, 400),
        ("/act", token | RUN | {"hours": "3"}, 400),
        ("/act", token | {"command": "configure", "pond": "west"}, 404),
        ("/diary?day=soon", None, 400),
        ("/diary?day=0001-01-01", None, 200),
        ("/diary?day=9999-12-31&x=%ff", None, 200),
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
    assert "The history cannot be read" in visitor.text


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
        assert bench.events == [Health(AlarmKind.PAGE, say("port {port} is taken by another program", port=str(port)))]
    bench.run(60)
    assert bench.events[1:] == [Health(AlarmKind.PAGE, None)]
    assert Visitor(bench).ask("/") == 200


def test_the_outputs_load_no_web_or_alert_library_until_it_is_needed():
    code = "".join(f"import gateway.outputs.{name}.output; " for name in ("web", "phones", "home_assistant"))
    code += "import sys; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=ROOT, check=True).stdout
    assert {"bottle", "waitress", "apprise", "requests", "numpy"} & set(loaded.split()) == set()
