"""The afternoon, dusk and morning messages."""

from gateway.core.commands import Acknowledge, Override, Record, SetMode, Shelve
from gateway.core.events import MainsReport
from tests.rig.bench import at, pond
from tests.rig.nights import aeration, night

HOUR = 3600


def test_dusk_ranks_the_ponds_and_lists_what_is_off_shelved_or_blind(farm, ntfy):
    ponds = ["calm", "north", pond("bare", aerators=0), "blind", "drained"]
    bench = farm(["watch", "manager"], wall=at("2026-06-10 17:50"), ponds=ponds)
    bench.oxygen["blind"] = None
    bench.step(SetMode(pond="drained", mode="empty", confirm="drained"))
    bench.run(60)
    bench.step(
        Override(pond="calm", state="off", minutes=120),
        Shelve(pond="blind", kind="probe_lost", minutes=60),
        Shelve(pond="bare", kind="forecast_low_do", minutes=60),
    )
    bench.run(8 * 60)
    for name, lows in {"calm": (5.0, 6.0), "north": (3.0, 5.0), "bare": (2.0,)}.items():
        bench.forecast(name, *lows)
    bench.run(3 * 60)

    (dusk,) = [message for message in ntfy.messages if message["title"].startswith("Dusk")]
    assert (dusk["topic"], dusk["priority"]) == ("watch", "low")
    assert dusk["message"].splitlines() == [
        "blind: Oxygen is unknown.",
        "bare: Low oxygen ahead; lowest 2.0 mg/L around 02:00; this pond has no aerator. "
        "Stop feeding, and bring an aerator or fresh water.",
        "north: 3.0 mg/L around 02:00 unless aerated; aerators start about 23:45.",
        "calm: lowest 5.0 mg/L around 02:00.",
        "Switched off: paddle-1 (calm) until 19:51.",
        "Shelved: Low oxygen ahead (bare) until 18:51.",
        "No oxygen reading: blind.",
        "Marked empty, so not guarded: drained.",
        "Probe lost: blind.",
    ]


def test_the_morning_adds_up_the_night(farm, ntfy):
    contacts = [{"name": "watch", "url": ntfy.url("watch"), "digests": False}]
    contacts += [{"name": "owner", "url": ntfy.url("owner"), "digests": True}]
    settings = {"ponds": ["south", "north"], "farm": {"poll_seconds": 120}, "alerts": {"dusk": "2:00"}}
    bench = farm(contacts, wall=at("2026-06-11 02:00"), **settings)
    for hours, do in ((2, 6.0), (1, 3.2), (0.5, 2.2), (1.9, 6.0)):
        bench.oxygen["north"] = do
        bench.run(hours * HOUR)
    bench.flush()
    bench.run(HOUR)

    (morning,) = [message for message in ntfy.messages if message["title"] == "Last night at eluru"]
    assert morning["topic"] == "owner"
    assert morning["message"].splitlines() == [
        "north: lowest 2.2 mg/L at 05:02; 30 min below 2.5; 1.6 aerator hours, about 2.4 kWh.",
        "south: lowest 6.0 mg/L at 02:22; no aeration.",
        "In all: 1.6 aerator hours, about 2.4 kWh.",
    ]


def test_a_restart_sends_no_second_digest_and_a_late_start_none(farm, ntfy):
    for time, expected in (("10 18:05", 1), ("10 18:30", 1), ("11 21:30", 1), ("12 19:00", 2)):
        bench = farm(wall=at(f"2026-06-{time}"))
        bench.run(5 * 60)
        bench.close()
        assert len(ntfy.messages) == expected


def titled(ntfy, start):
    return [message["message"].splitlines() for message in ntfy.messages if message["title"].startswith(start)]


def test_the_afternoon_names_the_ponds_that_will_not_be_held_worst_first(farm, ntfy):
    bench = farm(wall=at("2026-06-10 13:00"), ponds=["held", "close", "far"])
    bench.forecast("held", night(bench, 1.0), night(bench, 3.4))
    bench.run(40 * 60)
    assert not titled(ntfy, "Before tonight")

    for name, low in (("close", 2.2), ("far", 1.0)):
        bench.forecast(name, night(bench, 0.2), night(bench, low), aeration=aeration(0.2, low))
    bench.run(30 * 60)
    assert titled(ntfy, "Before tonight") == [
        [
            "far: oxygen will reach 2.5 mg/L around 02:15, with a low of 1.0. "
            "Stop feeding, and add about 4 kW of aeration.",
            "close: oxygen will reach 2.5 mg/L around 06:15, with a low of 2.2. "
            "Stop feeding, and add about 1 kW of aeration.",
        ]
    ]


def test_dusk_says_where_a_forecast_of_twelve_hours_ends(farm, ntfy):
    bench = farm(wall=at("2026-06-10 17:55"))
    bench.run(60)
    bench.forecast("north", night(bench, 5.0)[:12])
    bench.run(5 * 60)
    assert titled(ntfy, "Dusk at eluru: Fine for 12 hours") == [
        ["north: lowest 5.1 mg/L around 06:00; the forecast ends at 06:00; may fall further."]
    ]


def test_the_morning_waits_until_oxygen_has_turned_and_says_when_to_feed(farm, ntfy):
    bench = farm(wall=at("2026-06-11 06:30"), ponds=[pond("north", aerators=0)], oxygen={"north": 3.4})
    for minutes in range(0, 100, 2):
        bench.oxygen["north"] = 3.4 - minutes / 130
        bench.run(120)
    bench.flush()
    assert not titled(ntfy, "Last night")
    bench.forecast("north", [3.3, 4.3, *[6.0] * 10])
    bench.oxygen["north"] = 3.25
    bench.run(5 * 60)
    ((night_behind, feed),) = titled(ntfy, "Last night")
    assert night_behind.startswith("north: lowest 2.7 mg/L at 08:")
    assert feed == "north: Hold the feed until about 09:45."


def test_a_pond_that_never_turns_delays_the_morning_only_until_ten(farm, ntfy):
    bench = farm(wall=at("2026-06-11 09:40"), oxygen={"north": 3.0})
    bench.run(19 * 60)
    assert not titled(ntfy, "Last night")
    bench.run(3 * 60)
    assert titled(ntfy, "Last night")


def test_the_morning_names_a_power_cut_that_is_over_and_feed_that_is_held_for_ammonia(farm, ntfy):
    bench = farm(wall=at("2026-06-11 03:00"), mains={"topic": "mains"})
    bench.step(MainsReport(False))
    bench.run(HOUR)
    bench.step(MainsReport(True), Record(pond="north", ammonia=8, ph=9), Acknowledge())
    bench.run(7 * HOUR)
    (morning,) = [message["message"] for message in ntfy.messages if message["title"].startswith("Last night")]
    assert '"Power cut" is over. It lasted from 03:00 to 04:0' in morning and "because of toxic ammonia" in morning
