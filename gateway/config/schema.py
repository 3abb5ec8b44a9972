"""The configuration file, table by table."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Annotated
from zoneinfo import ZoneInfo

from msgspec import Meta, field, structs

from gateway.config.contacts import Alerts, Contact, Modem, refuse_wrong_contacts
from gateway.config.devices import Aerator, Mains, Probe, Relay
from gateway.config.fields import Name, Positive, Section, TcpPort
from gateway.config.fleet import Fleet
from gateway.config.schedule import minutes_of
from gateway.config.species import limits_of
from gateway.config.tariff import Tariff
from gateway.config.web import Web
from gateway.core import chemistry
from gateway.core.forecast import Site
from gateway.core.limits import Ammonia, Celsius, Limits, Oxygen, Ph
from gateway.locale.languages import Language, Languages

MAX_PONDS = 500
SQUARE_METRES_PER_HA = 10_000


def refuse_twins(what: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"two {what} are named {name!r}; give each its own name")


class Farm(Section, frozen=True, kw_only=True, dict=True):
    name: Name
    timezone: str
    state_dir: str = "state"
    poll_seconds: Annotated[float, Meta(ge=1, le=300)] = 30
    language: str = "en"
    language_dir: str | None = None  # of the farm's own .po files; the reader makes it the configuration's folder
    altitude_m: Annotated[float, Meta(ge=-400, le=5000)] = 0
    stagger_seconds: Annotated[float, Meta(ge=0, le=60)] = 15
    normally_closed: bool | None = None  # the reader gives it to each aerator that does not state its own
    generator_kw: Positive | None = None
    bundle: str | None = None  # serves until one is pushed; the word "none" switches forecasting off
    history_mb: Annotated[int, Meta(ge=1)] = 2000

    def __post_init__(self) -> None:
        try:
            ZoneInfo(self.timezone)
        except (KeyError, ValueError, OSError):
            raise ValueError(f"the time zone {self.timezone!r} is unknown; use a name such as 'Asia/Kolkata'") from None

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @cached_property
    def languages(self) -> Languages:
        return Languages(self.language_dir)

    def translator(self, code: str | None = None) -> Language:
        return self.languages[code or self.language]


class Broker(Section, frozen=True, kw_only=True):
    host: Annotated[str, Meta(min_length=1)] = "localhost"
    port: TcpPort | None = None
    username: str | None = None
    password: str | None = None
    tls: bool = False
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None

    def __post_init__(self) -> None:
        if self.password and not self.username:
            raise ValueError("a password needs a username; add one")
        if not self.tls and (self.ca_file or self.cert_file or self.key_file):
            raise ValueError("certificates are only used with TLS; add tls = true")


class Mqtt(Broker, frozen=True, kw_only=True):
    """The farm's own broker."""

    allow_stop: bool = False
    home_assistant: bool = True


class OtherBroker(Broker, frozen=True, kw_only=True):
    """One that probes publish to. pondcast only listens there."""

    name: Name


class Pond(Section, frozen=True, kw_only=True, dict=True):
    name: Name
    species: str
    salinity: Annotated[float, Meta(ge=0, le=60)] = 0
    area_ha: Positive | None = None
    depth_m: Positive = 1.2
    forecast_starts_aerators: bool = True
    do_alarms: bool = True
    do_aerate: Oxygen | None = None
    do_warn: Oxygen | None = None
    do_critical: Oxygen | None = None
    do_feed: Oxygen | None = None  # None: the same as do_aerate
    nh3_warn: Ammonia | None = None
    nh3_critical: Ammonia | None = None
    ph_low: Ph | None = None
    ph_high: Ph | None = None
    temp_low: Celsius | None = None
    temp_high: Celsius | None = None
    probes: tuple[Probe, ...] = field(default=(), name="probe")
    aerators: tuple[Aerator, ...] = field(default=(), name="aerator")

    def __post_init__(self) -> None:
        refuse_twins("probes", (probe.label for probe in self.probes))
        refuse_twins("aerators", (aerator.name for aerator in self.aerators))
        for span in (span for aerator in self.aerators for span in aerator.schedule):
            minutes_of(span)
        _ = self.limits

    @cached_property
    def limits(self) -> Limits:
        """The species' limits, with this pond's own laid over them."""
        defaults = structs.asdict(limits_of(self.species))
        return Limits(**{key: usual if (own := getattr(self, key)) is None else own for key, usual in defaults.items()})

    @cached_property
    def kw(self) -> float | None:
        """Of all its aerators, if each has its power given."""
        powers = [aerator.kw or 0.0 for aerator in self.aerators]
        return sum(powers) if powers and all(powers) else None

    @cached_property
    def shares(self) -> dict[str, float]:
        """Each aerator's share of the installed power. Without every nameplate, they count as equals."""
        return {each.name: (each.kw or 0) / self.kw if self.kw else 1 / len(self.aerators) for each in self.aerators}

    @property
    def volume_m3(self) -> float | None:
        return self.area_ha and self.area_ha * SQUARE_METRES_PER_HA * self.depth_m


class Config(Section, frozen=True, kw_only=True):
    """A whole farm. `gateway.config.reader` has made its file paths absolute."""

    farm: Farm
    ponds: Annotated[tuple[Pond, ...], Meta(min_length=1, max_length=MAX_PONDS)] = field(name="pond")
    weather: tuple[Probe, ...] = ()  # sensors that speak for every pond
    mqtt: Mqtt | None = None
    brokers: tuple[OtherBroker, ...] = field(default=(), name="broker")
    fleet: Fleet | None = None
    mains: Mains | None = None
    siren: Relay | None = None
    web: Web = Web()
    alerts: Alerts = Alerts()
    tariff: Tariff = Tariff()
    modem: Modem | None = None
    contacts: tuple[Contact, ...] = field(default=(), name="contact")

    def __post_init__(self) -> None:
        refuse_twins("ponds", (pond.name for pond in self.ponds))
        refuse_twins("weather sensors", (probe.label for probe in self.weather))
        refuse_twins("contacts", (contact.name for contact in self.contacts))
        refuse_wrong_contacts(self.contacts, {pond.name for pond in self.ponds}, self.modem)
        refuse_twins("brokers", names := [broker.name for broker in self.brokers])
        for probe in (*self.weather, *(probe for pond in self.ponds for probe in pond.probes)):
            if probe.broker and probe.broker not in names:
                raise ValueError(
                    f"probe {probe.label} names the broker {probe.broker!r}; add a [[broker]] of that name"
                )
        unrated = [aerator.name for pond in self.ponds for aerator in pond.aerators if not aerator.kw]
        if self.farm.generator_kw and unrated:
            raise ValueError(f"generator_kw needs each aerator's power; add kw to {unrated[0]!r}")
        if self.farm.generator_kw and not self.mains:
            raise ValueError("generator_kw applies during a power cut, which only a mains input shows; add [mains]")

    @property
    def spoken(self) -> list[str]:
        """The codes of the languages that it names."""
        return [each.language for each in (self.farm, self.fleet, *self.contacts) if each and each.language]

    def broker_of(self, probe: Probe) -> Broker | None:
        return next((broker for broker in self.brokers if broker.name == probe.broker), self.mqtt)

    def site(self, pond: Pond, earlier_power: tuple[tuple[float, float], ...] = ()) -> Site:
        transfer_rate = chemistry.transfer_rate(pond.kw, pond.volume_m3) if pond.kw and pond.volume_m3 else None
        pressure = chemistry.pressure_at(self.farm.altitude_m)
        return Site(self.farm.timezone, pond.salinity, pressure, transfer_rate, earlier_power)
