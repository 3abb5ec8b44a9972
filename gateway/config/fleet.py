"""The table that makes a farm one of a fleet."""

import re
import unicodedata
from urllib.parse import quote

from gateway.config.fields import Section, TcpPort

FLEET_PORT = 8883
LOCAL_LOGIN = "gateway"


def login_of(farm: str) -> str:
    """The farm's login at the operator's broker. Mosquitto's files cannot hold a space or a colon in one."""
    return quote(unicodedata.normalize("NFKC", farm).casefold(), safe="")


def verdict_topic(login: str) -> str:
    return f"pondcast/{login}/verdict"


def refuse_odd_host(host: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,252}|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:]*", host):
        raise ValueError("the host is not a name or an address alone; write it like 'fleet.example.org'")


class Fleet(Section, frozen=True, kw_only=True):
    """The operator's broker, which a Mosquitto bridge on the gateway reaches over TLS."""

    host: str
    port: TcpPort = FLEET_PORT
    password: str
    ca_file: str | None = None  # None for the authorities that the system trusts
    language: str | None = None  # the operator's; None for the farm's
    local_port: TcpPort = 1884  # where the bridge listens, on loopback

    def __post_init__(self) -> None:
        refuse_odd_host(self.host)
        if not re.fullmatch(r"[!-~]{8,200}", self.password):
            raise ValueError(
                "the password needs 8 or more plain letters, digits or signs, with no space; copy it again"
            )
