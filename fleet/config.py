"""The operator's configuration file."""

from pathlib import Path
from typing import Annotated
from urllib.parse import unquote

from msgspec import Meta, field, structs

from gateway.config.contacts import Alerts, Contact, Modem
from gateway.config.fields import Name, Section, TcpPort
from gateway.config.fleet import FLEET_PORT, login_of, refuse_odd_host
from gateway.config.reader import converted, parse_tables, read_limited, refuse_unknown_languages
from gateway.config.schema import Broker, Config, Farm, refuse_twins
from gateway.config.web import Web
from gateway.core.errors import InputError

MAX_FARMS = 2000


class Watching(Section, frozen=True, kw_only=True):
    name: Name
    timezone: str
    farms: Annotated[tuple[Name, ...], Meta(min_length=1, max_length=MAX_FARMS)]
    host: str | None = None  # this computer, as the farms reach it
    port: TcpPort = FLEET_PORT
    language: str = "en"
    language_dir: str | None = None
    state_dir: str = ""
    # After a break at either end, a bridge can need several minutes to be heard again.
    silent_minutes: Annotated[float, Meta(ge=10, le=1440)] = 10
    unanswered_minutes: Annotated[float, Meta(ge=1, le=240)] = 15

    def __post_init__(self) -> None:
        refuse_twins("farms", (unquote(login_of(name)) for name in self.farms))
        if self.host is not None:
            refuse_odd_host(self.host)


class FleetConfig(Section, frozen=True, kw_only=True):
    fleet: Watching
    mqtt: Broker | None = None  # a broker of the operator's own, in place of the one that `--set-up` writes
    web: Web = Web()
    alerts: Alerts = Alerts()
    modem: Modem | None = None
    contacts: tuple[Contact, ...] = field(default=(), name="contact")

    def __post_init__(self) -> None:
        if bool(self.fleet.host) == bool(self.mqtt):
            raise ValueError("give either `host` in [fleet], the name by which farms reach this computer, or [mqtt]")
        if self.web.manager_password:
            raise ValueError("the fleet's page has only `password`; remove manager_password")
        if any(contact.ponds for contact in self.contacts):
            raise ValueError("the fleet's contacts are called for every farm; remove `ponds`")
        self.as_farm()

    @property
    def folder(self) -> Path:
        return Path(self.fleet.state_dir)

    @property
    def logins(self) -> dict[str, str]:
        """Each farm's name, by its login."""
        return {login_of(name): name for name in self.fleet.farms}

    def as_farm(self) -> Config:
        """What the gateway's phones and logins need: a farm with no pond, and so with no dusk or morning message."""
        own = self.fleet
        farm = Farm(
            name=own.name,
            timezone=own.timezone,
            state_dir=own.state_dir,
            language=own.language,
            language_dir=own.language_dir,
        )
        contacts = tuple(structs.replace(contact, digests=False) for contact in self.contacts)
        web = Web(enabled=self.web.enabled, port=self.web.port, host=self.web.host, manager_password=self.web.password)
        return Config(farm=farm, ponds=(), web=web, alerts=self.alerts, modem=self.modem, contacts=contacts)


def read_fleet(path: Path) -> FleetConfig:
    if not path.exists():
        raise InputError(f"{path} does not exist: write it as docs/fleet.md shows.")
    tables = parse_tables(read_limited(path), path)
    if "pond" in tables:
        raise InputError(f"{path} describes one farm: name the fleet's own file, which docs/fleet.md shows.")
    if isinstance(own := tables.get("fleet"), dict):
        own.setdefault("state_dir", str(path.absolute().with_name("fleet-state")))
        own.setdefault("language_dir", str(path.absolute().parent))
        if isinstance(own.get("farms"), list):
            own["farms"] = [str(name) if type(name) is int else name for name in own["farms"]]
    config = converted(path, tables, FleetConfig)
    refuse_unknown_languages(path, config.as_farm())
    return config
