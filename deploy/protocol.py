"""What the operator's commands and the gateway's agent say to each other.

A request is one line of JSON on the agent's input, so no name ever passes through a shell. Unknown fields are
ignored, so a fleet need not be upgraded all at once.
"""

from msgspec import Struct

AGENT = "pondcast-agent"


class Status(Struct, frozen=True, tag=True):
    pass


class Push(Struct, frozen=True, tag=True):
    """The bundle's bytes follow the line."""

    size: int
    sha256: str
    force: bool = False


class Rollback(Struct, frozen=True, tag=True):
    pass


class Mark(Struct, frozen=True):
    """The last row that was fetched. Its digest tells it from another row that has come to have the same id."""

    row: int
    digest: str


class Pull(Struct, frozen=True, tag=True):
    after: Mark | None = None
    settings: dict[str, str] = {}  # the SHA-256 of each file that the operator has already
    ledger: dict[str, Mark | None] = {}  # the tables that are wanted, each with its mark


class Farm(Struct, frozen=True):
    """The first answer to a pull."""

    name: str
    header: str
    settings: dict[str, bytes]


class Rows(Struct, frozen=True):
    lines: list[str]
    through: Mark
    from_the_start: bool  # of a database: these rows and all that follow may have been fetched before


class LedgerRows(Struct, frozen=True):
    """They follow the readings. The last answer, `covered`, gives the times for which all have been sent."""

    table: str
    rows: list[tuple[str | float | None, ...]]
    through: Mark | None = None  # of those that will not change again


class Backup(Struct, frozen=True, tag=True):
    """The file comes in pieces, in base64."""


Request = Status | Push | Rollback | Pull | Backup
