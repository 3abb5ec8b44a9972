"""How pond names and times are spelt in every CSV file that pondcast writes."""

import re
from datetime import datetime, tzinfo
from functools import lru_cache

# A spreadsheet would run the first kind as a formula; pandas and R would read the second as a missing value.
_NOT_TEXT = r"(?:\s*[-=+@＝＋－＠].*|[\t\r].*|#?N/?A(?: N/A)?|<NA>|null|none|nan|1\.#(?:IND|QNAN))"
_NEEDS_MARK = re.compile(f"'*{_NOT_TEXT}", re.IGNORECASE | re.DOTALL)
_NEEDS_QUOTES = re.compile(r'[,;\t"\r\n]|^[\d\s.:/eE+-]+$')


def text_field(name: str) -> str:
    """A name as one finished CSV field, to be joined with commas.

    An apostrophe goes before a name that would not be taken for text. A name like 007 is only quoted, so that it still
    equals the same name in a file that some other program wrote.
    """
    if _NEEDS_MARK.fullmatch(name):
        name = f"'{name}"
    return '"' + name.replace('"', '""') + '"' if _NEEDS_QUOTES.search(name) else name


def field_text(cell: str) -> str:
    """The name behind a cell that a CSV reader made of `text_field`."""
    return cell[1:] if cell.startswith("'") and _NEEDS_MARK.fullmatch(cell) else cell


@lru_cache(maxsize=256)
def has_daylight_saving(zone: tzinfo, year: int) -> bool:
    days = [datetime(year, month, day, tzinfo=zone) for month in range(1, 13) for day in (1, 15)]
    return len({day.utcoffset() for day in days}) > 1


def time_field(unix_time: float, zone: tzinfo) -> str:
    """The farm's clock to the second, with its offset only where the zone has daylight saving."""
    moment = datetime.fromtimestamp(unix_time, zone)
    if not has_daylight_saving(zone, moment.year):
        moment = moment.replace(tzinfo=None)
    return moment.isoformat(sep=" ", timespec="seconds")
