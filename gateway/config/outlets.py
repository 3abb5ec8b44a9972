"""The tables that say how people are reached: phones and the farm's page."""

from gateway.config.fields import Name, Section, TcpPort


class Contact(Section, frozen=True, kw_only=True):
    name: Name
    url: str


class Alerts(Section, frozen=True, kw_only=True):
    heartbeat_url: str | None = None


class Web(Section, frozen=True, kw_only=True):
    enabled: bool = True
    port: TcpPort = 8080
