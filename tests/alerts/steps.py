"""What the tests of phones do to a farm, and ask of it."""

from gateway.core.alarms import AlarmKind
from gateway.core.events import Health

MINUTE = 60


def crash(bench, *ponds, do=1.0):
    """Returns just after the call is due: 3 s of gathering after the alarm."""
    bench.run(60)
    ponds = ponds or ["north"]
    bench.oxygen |= dict.fromkeys(ponds, do)
    while not any(alarm.kind == "low_do" and alarm.pond in ponds for alarm in bench.status().alarms):
        bench.run(1)
    bench.run(3, stride=1)


def restart(farm, old, down_seconds, /, **settings):
    old.kill()
    return farm(wall=old.now().wall + down_seconds, monotonic=5.0, oxygen=old.oxygen, **settings)


def acknowledged(bench):
    bench.turn()
    return all(alarm.acknowledged for alarm in bench.status().alarms)


def problems(bench, part=AlarmKind.ALERTS):
    """All that this part has reported, with None for a recovery."""
    reports = [event for event in bench.events if isinstance(event, Health) and event.part == part]
    return [report.problem and report.problem.render() for report in reports]
