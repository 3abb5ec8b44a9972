"""A state folder and a pulled folder of 0.1.0, opened by today's daemon and watched from outside.

The daemon of 0.1.0 wrote them on a simulated farm. Someone logged in, `south` was set to empty, and the operator
pulled. Then the broker and the phones went out of reach, `north` lost its probe for a while, and its oxygen fell to
1.2. Never rewrite these files: migrate, and add new ones.
"""

import csv
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Literal
from urllib.request import Request, urlopen

import pytest
from msgspec import Struct, json

from gateway.core.commands import Acknowledge
from gateway.store.history import History
from tests.deploy.gateways import pull_from_folder
from tests.rig.farm import EVENING, Farm
from tests.rig.ntfy import Ntfy
from tests.rig.programs import eventually, free_port, pondcast

HERE = Path(__file__).parent
STOPPED_AT = 1798915950.0
COOKIE = "wmvcFsEMADlp7K0cg9IztuibqKeXPjOZ-YnXSfHYFqU"
LOW_DO, PROBE_LOST = "c032ccac", "e4fd93d6"


@pytest.fixture
def farm(tmp_path, broker, listener):
    """A minute after the stop. The pond `old` has left the configuration."""
    with Farm(tmp_path, broker, ["north", "south"], fast=True) as farm:
        farm.ntfy, farm.port = Ntfy(), free_port()
        farm.ntfy.start()
        farm.callback(farm.ntfy.stop)
        page = f'port = {farm.port}\nhost = "127.0.0.1"\npassword = "long enough"'
        contact = f'[[contact]]\nname = "Watch"\nurl = "{farm.ntfy.url("watch")}"\n'
        farm.path.write_text(farm.path.read_text().replace("enabled = false", page) + contact)
        shutil.copytree(HERE / "state-0.1.0", farm.state_dir)
        farm.clock.jump(STOPPED_AT + 60 - EVENING)
        farm.do["north"] = 1.2
        farm.start()
        yield farm


def soon(farm, probe):
    return eventually(lambda: farm.advance(2) or probe())


def test_the_daemon_carries_on_where_the_release_stopped(farm, listener):
    status = json.decode(pondcast("status", farm.path, "--json").stdout)[0]
    assert {pond["name"]: pond["mode"] for pond in status["ponds"]} == {"north": "normal", "south": "empty"}
    [alarm] = [alarm for alarm in status["alarms"] if alarm["kind"] == "low_do"]
    assert (alarm["id"], alarm["active"], alarm["since"]) == (LOW_DO, True, STOPPED_AT - 330)

    soon(farm, lambda: len(listener.json("pondcast/test/+/reading/late")) >= 75)
    lost = listener.json("pondcast/test/north/alarm/probe_lost")
    assert [(message["id"], message["active"]) for message in lost[:2]] == [(PROBE_LOST, True), (PROBE_LOST, False)]
    soon(farm, lambda: listener.texts("pondcast/test/old/summary") == [""])  # Home Assistant forgets the pond

    call = soon(farm, lambda: farm.ntfy.on("watch"))[0]
    assert call["priority"] == "max"
    assert "1.2" in call["message"]
    assert "probe" in call["message"].lower()  # only the outbox knew that nobody has heard of this one

    request = Request(f"http://127.0.0.1:{farm.port}/pond?name=north")
    request.add_header("Cookie", f"pondcast-{farm.port}={COOKIE}")
    with urlopen(request, timeout=60) as response:
        assert "Ravi" in response.read().decode()  # the login holds, and the diary has his command

    assert not {"database", "storage", "saved_state", "clock"} & farm.alarms().keys()
    with History(farm.state_dir) as history:
        assert len([sample for sample in farm.stored() if sample.time <= STOPPED_AT]) == 224
        assert len(history.commands()) == 5
        assert len([alarm for _, alarm in history.alarms() if alarm.since < STOPPED_AT]) == 5
        changes = [history.aerator_changes(pond, "paddle", 0) for pond in ("north", "south", "old")]
        assert len([time for each in changes for time, _ in each if time <= STOPPED_AT]) == 22


def test_a_pull_adds_to_the_folder_that_the_release_began(farm, tmp_path):
    farm.advance(60)
    folder = shutil.copytree(HERE / "pulled-0.1.0", tmp_path / "pulled")
    farm.stop()
    assert pull_from_folder(farm.path, folder).stderr == ""
    with (folder / "log.csv").open() as log:
        assert [(row["pond"], row["do"]) for row in csv.DictReader(log)] == [
            (sample.pond, str(sample.values.get("do", ""))) for sample in farm.stored()
        ]


class Words(Struct):
    template: str
    values: "dict[str, str | Words | tuple[Words, ...]]" = {}


class ReleasedAlarm(Struct):
    id: str
    pond: str | None
    kind: str
    severity: Literal["notice", "warning", "critical"]
    since: float
    message: Words


class ReleasedAerator(Struct):
    pond: str
    name: str
    wanted: bool
    confirmed: bool | None
    reason: Words
    override: Literal["on", "off"] | None = None


def test_after_a_rollback_the_release_can_read_and_write_the_folder(farm):
    """The types above and the statements below are those of 0.1.0."""
    farm.advance(60)
    farm.daemon.ask(Acknowledge())
    farm.stop()
    with closing(sqlite3.connect(farm.state_dir / "history.sqlite")) as released, released:
        assert released.execute("PRAGMA user_version").fetchone() == (1,)
        for table, kind in {"alarms": ReleasedAlarm, "aerators": ReleasedAerator}.items():
            assert [json.decode(body, type=kind) for (body,) in released.execute(f"SELECT body FROM {table}")]
        assert released.execute("SELECT count(*) FROM commands").fetchone() == (5,)  # none that it might not know
        released.executescript("""
            INSERT INTO readings (time, pond, "do") VALUES (2e9, 'north', 5);
            INSERT OR IGNORE INTO unsent_readings VALUES (last_insert_rowid());
            INSERT OR REPLACE INTO hours VALUES ('north', 2e9, 5, 5, 5, NULL, NULL, NULL, NULL);
            INSERT INTO alarms (alarm, time, pond, body) VALUES ('a', 2e9, 'north', '') ON CONFLICT (alarm) DO NOTHING;
            INSERT INTO aerators VALUES (NULL, 2e9, 'north', 'paddle', '');
            INSERT INTO forecasts VALUES (NULL, 2e9, 'north', '');
            INSERT INTO commands VALUES (NULL, 2e9, (SELECT body FROM commands));
            INSERT OR REPLACE INTO memory VALUES ('control', x'');
        """)
    with History(farm.state_dir) as history:
        assert [time for time, _ in history.commands()][::6] == [2e9, pytest.approx(EVENING, abs=3600)]
