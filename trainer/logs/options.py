"""What a person can tell the reader, and the command-line options that every command with a log shares."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass, fields
from datetime import tzinfo
from typing import Any, Literal
from zoneinfo import ZoneInfo, available_timezones

import click

from gateway.core.errors import InputError
from gateway.core.quantities import VARIABLES
from trainer.logs.zones import NO_OFFSET, fixed_zone, stated_offset

DateOrder = Literal["dmy", "mdy", "ymd"]
ROLES = ("time", "date", "pond", "value", *VARIABLES)


@dataclass(frozen=True)
class ReadOptions:
    pond: str | None = None
    timezone: str | None = None
    columns: tuple[tuple[str, str], ...] = ()  # (role, header); an empty header leaves the role out
    date_order: DateOrder | None = None
    decimal: Literal["point", "comma"] | None = None

    @property
    def zone(self) -> tzinfo | None:
        return None if self.timezone is None else _zone(self.timezone.strip())


@functools.cache
def _zone(text: str) -> tzinfo:
    if re.fullmatch(r"(?i:UTC|GMT)?[-+]\d\d?(:?[0-5]\d)?", text) and (offset := stated_offset(text, None)) != NO_OFFSET:
        return fixed_zone(offset)
    names = {name.casefold(): name for name in available_timezones()}
    if name := names.get(text.casefold().replace(" ", "_")):
        return ZoneInfo(name)
    raise InputError(f"{text!r} is not a time zone: give --timezone a name such as Asia/Kolkata, or UTC+05:30.")


def _column_choice(text: str) -> tuple[str, str]:
    role, equals, header = text.partition("=")
    role = role.strip().lower()
    if not equals or role not in ROLES:
        raise InputError(f"--column {text!r} must read like do=NAME, with one of {', '.join(ROLES)} before the =.")
    return role, header.strip()


def log_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the reader's options to a click command, which receives them as `read_options`."""

    @click.option("--pond", metavar="NAME", help="Name the pond, or pick one from a log with several.")
    @click.option("--timezone", metavar="ZONE", help="The farm's time zone, such as Asia/Kolkata.")
    @click.option("--column", multiple=True, metavar="ROLE=NAME", help="Say which column is which: do='Oxygen 2'.")
    @click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"], False), help="How to read 01/02/03.")
    @click.option("--decimal", type=click.Choice(["point", "comma"], False), help="How to read 1,234.")
    @functools.wraps(command)
    def with_options(*args: Any, **given: Any) -> None:
        given["columns"] = tuple(map(_column_choice, given.pop("column")))
        options = ReadOptions(**{field.name: given.pop(field.name) for field in fields(ReadOptions)})
        command(*args, read_options=options, **given)

    return with_options
