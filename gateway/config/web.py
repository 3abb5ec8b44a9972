"""The table of the farm's page."""

from gateway.config.fields import Section, TcpPort

LOOPBACK = "127.0.0.1"
MIN_PASSWORD_LENGTH = 8


class Web(Section, frozen=True, kw_only=True):
    enabled: bool = True
    port: TcpPort = 8080
    password: str | None = None  # the workers'
    manager_password: str | None = None
    host: str | None = None  # None: loopback without a password, every interface with one

    def __post_init__(self) -> None:
        for key, password in (("password", self.password), ("manager_password", self.manager_password)):
            if password is not None and len(password) < MIN_PASSWORD_LENGTH:
                raise ValueError(f"the {key} is too short; use at least {MIN_PASSWORD_LENGTH} characters")
        if self.password and self.password == self.manager_password:
            raise ValueError("password and manager_password are the same; change one of them")
        if not self.needs_login and self.address not in (LOOPBACK, "localhost", "::1"):
            raise ValueError(f"anyone who reaches {self.host} could switch aerators; set a password, or remove host")

    @property
    def needs_login(self) -> bool:
        return bool(self.password or self.manager_password)

    @property
    def address(self) -> str:
        """Where the page listens."""
        return self.host or ("0.0.0.0" if self.needs_login else LOOPBACK)
