"""The farm's clock, as the forecaster needs it."""

from datetime import datetime, tzinfo
from zoneinfo import ZoneInfo

from gateway.core.forecast import Site

HOUR, DAY = 3600, 86_400


def zone_of(site: Site) -> tzinfo:
    """A log may give only its offset, which reads UTC+05:30."""
    if site.timezone.startswith(("UTC+", "UTC-")) and (zone := datetime.strptime(site.timezone, "UTC%z").tzinfo):
        return zone
    return ZoneInfo(site.timezone)


def clock_hour(time: float, zone: tzinfo) -> float:
    local = datetime.fromtimestamp(time, zone)
    return local.hour + local.minute / 60


def hour_before(time: float, zone: tzinfo) -> float:
    """The latest whole hour on the farm's clock."""
    return datetime.fromtimestamp(time, zone).replace(minute=0, second=0, microsecond=0).timestamp()
