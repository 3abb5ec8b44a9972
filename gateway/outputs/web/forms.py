"""From what people typed and tapped to commands."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import msgspec

from gateway.core.commands import Command, Record
from gateway.core.entries import READINGS, SETTINGS
from gateway.core.message import Message, counted, say
from gateway.core.status import FarmStatus, PondStatus
from gateway.core.time import moment_before
from gateway.outputs.web.access import RefusedError

NOT_UNDERSTOOD = say("The page does not understand this request.")
NUMBER = re.compile(r"-?(\d{1,9}[.,]?|\d{0,9}[.,]\d{1,9})")
THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


_RECORD: Any = msgspec.inspect.type_info(Record)
# What the command itself allows in each field, other than None.
RECORD_TYPES = {field.name: getattr(field.type, "types", [field.type])[0] for field in _RECORD.fields}


def named_pond(status: FarmStatus, name: str) -> PondStatus:
    for pond in status.ponds:
        if pond.name == name:
            return pond
    raise RefusedError(404, say("There is no such pond."))


def settings_of(pond: PondStatus) -> dict[str, float]:
    return msgspec.structs.asdict(pond.limits) | {"salinity": pond.salinity}


def bounds_of(pond: PondStatus) -> dict[str, tuple[float, float]]:
    """Rounded inwards, since many would read 1.667 as over a thousand."""
    return {
        key: (math.ceil(100 * low - 1e-6) / 100 if low > 1 else low, high) for key, (low, high) in pond.bounds.items()
    }


def read_commands(form: Mapping[str, str], alarms: Sequence[str], status: FarmStatus, by: str) -> list[Command]:
    """One command; or, for an acknowledgement, one for each of `alarms`, as it was shown: "id:calls:lowest_do"."""
    fields: dict[str, Any] = {**form, "source": "web", "by": by}
    match form.get("command"):
        case "record":
            fields = _record(fields, status)
        case "configure":
            fields = _configure(fields, status)
        case "aerator" if form.get("pond") == "":
            fields["pond"] = None
        case "ack" | "shelve" if not alarms:
            raise RefusedError(400, NOT_UNDERSTOOD)
    shown = ("id", "calls", "lowest_do") if form.get("command") == "ack" else ("id", "calls")
    named = [{"calls": ""} | dict(zip(shown, each.removesuffix(":None").split(":"), strict=False)) for each in alarms]
    try:
        return [msgspec.convert(fields | alarm, Command, strict=False) for alarm in named or [{}]]
    except msgspec.ValidationError:
        raise RefusedError(400, NOT_UNDERSTOOD) from None


def read_number(text: str, label: Message, low: float, high: float) -> float:
    """With a decimal point or a decimal comma, in the digits of any script."""
    plain = re.sub(r"\d", lambda digit: str(int(digit[0])), unicodedata.normalize("NFKC", text).strip())
    plain = plain.replace("。", ".")
    if not NUMBER.fullmatch(plain):
        raise RefusedError(
            400, say("{field}: “{text}” is not a number. Nothing was saved.", field=label, text=text[:20])
        )
    number = float(plain.replace(",", "."))
    if THOUSANDS_OR_DECIMALS.fullmatch(plain) and 1000 * number <= high:
        problem = say(
            "{field}: “{text}” can mean two things. Write {large} or {small}. Nothing was saved.",
            field=label,
            text=plain,
            large=f"{1000 * number:g}",
            small=f"{round(number, 2):g}",
        )
        raise RefusedError(400, problem)
    if not low <= number <= high:
        problem = say(
            "{field}: the number must be from {low} to {high}. Nothing was saved.",
            field=label,
            low=f"{low:g}",
            high=f"{high:g}",
        )
        raise RefusedError(400, problem)
    return number


def _record(fields: dict[str, Any], status: FarmStatus) -> dict[str, Any]:
    for key, field in READINGS.items():
        if text := fields.pop(key, "").strip():
            fields[key] = read_number(text, field.label, RECORD_TYPES[key].ge, RECORD_TYPES[key].le)
    fields["note"] = "\n".join(fields.get("note", "").strip().splitlines())
    if len(fields["note"]) > (most := RECORD_TYPES["note"].max_length):
        raise RefusedError(
            400,
            counted(
                "A note can have {count} character at most. Nothing was saved.",
                "A note can have {count} characters at most. Nothing was saved.",
                most,
            ),
        )
    fields["time"] = _moment(fields.pop("day", ""), fields.pop("time", ""), status)
    return fields


def _moment(day: str, time: str, status: FarmStatus) -> float | None:
    if not time:
        if day:
            raise RefusedError(400, say("Give the time as well as the day. Nothing was saved."))
        return None
    try:
        return moment_before(f"{day} {time}", status.time, ZoneInfo(status.timezone))
    except (ValueError, OverflowError):
        example = f"{datetime.fromtimestamp(status.time, ZoneInfo(status.timezone)):%Y-%m-%d}"
        problem = say("Write the time as 06:30, and the day as {example}. Nothing was saved.", example=example)
        raise RefusedError(400, problem) from None


def _configure(fields: dict[str, Any], status: FarmStatus) -> dict[str, Any]:
    """Only what the person edited is sent, since somebody else may have changed the rest while the form was open."""
    pond, values = named_pond(status, fields.get("pond", "")), {}
    for key, present in settings_of(pond).items():
        shown = fields.pop(f"shown_{key}", "")
        if (text := fields.pop(key, "").strip()) not in ("", shown, f"{present:g}"):
            values[key] = read_number(text, SETTINGS[key].label, *bounds_of(pond)[key])
    return fields | {"values": values}
