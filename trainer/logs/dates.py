"""Settles the order of day, month and year from a whole column."""

import re

import numpy as np
import pandas as pd

from gateway.core.errors import InputError
from trainer.logs.options import DateOrder
from trainer.logs.timestamps import DAY, FIRST_YEAR, MISSING, SHORT_YEAR, YEAR_LAST, Integers, Timestamps, full_year

ORDERS: dict[DateOrder, str] = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
LONGEST_NIGHT = 15 * 3600  # from an evening reading to the next morning's, in a log kept by hand
SHORTEST_DAY = DAY - LONGEST_NIGHT
MISDATED_NIGHT = "a morning follows an evening under one date. Give readings after midnight their own date, and sort"
_PATTERNS: dict[DateOrder, str] = {"ymd": r"yy\W?mm?\W?d", "dmy": r"\bdd?\W?mm?\W?y", "mdy": r"\bmm?\W?dd?\W?y"}


def day_numbers(dates: Integers, order: DateOrder) -> Integers:
    """Days since 1970, or MISSING for a date that does not exist in this order."""
    first, second, third = dates // 10_000 % 10_000, dates // 100 % 100, dates % 100
    short = {"ymd": (first, second, third), "dmy": (third, second, first), "mdy": (third, first, second)}[order]
    year_last = {"ymd": (0 * first, second, third), "dmy": (first, third, second), "mdy": (first, second, third)}[order]
    year, month, day = np.select(
        [dates >= SHORT_YEAR, dates >= YEAR_LAST],
        [np.array([full_year(short[0]), *short[1:]]), np.array(year_last)],
        np.array([first, second, third]),
    )
    start = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
    days = start.astype("datetime64[D]") + (day - 1)
    exists = (dates >= 0) & (year >= FIRST_YEAR) & (month >= 1) & (month <= 12) & (days.astype(start.dtype) == start)
    return np.where(exists, days.astype(np.int64), MISSING)


def calendar(times: Timestamps) -> pd.DataFrame:
    """Each date as written, with its count of rows and its first and last time of day."""
    return pd.Series(times["second"]).groupby(times["date"]).agg(["size", "min", "max"])


def _unbroken_nights(days: pd.DataFrame, numbers: Integers) -> int:
    """How often the readings run on from one date into the next."""
    order = np.argsort(numbers)
    first, last = (numbers[order] * DAY + days[column].to_numpy()[order] for column in ("min", "max"))
    return int(((np.diff(numbers[order]) == 1) & (first[1:] - last[:-1] <= LONGEST_NIGHT)).sum())


def possible_orders(days: pd.DataFrame) -> list[DateOrder]:
    """The orders in which the most dates exist and, among those, the readings run on through the most nights."""
    dates, rows = days.index.to_numpy(np.int64), days["size"].to_numpy()
    readings = {order: day_numbers(dates, order) for order in ORDERS}
    lost = {order: rows[numbers == MISSING].sum() for order, numbers in readings.items()}
    distinct: dict[bytes, DateOrder] = {}
    for order in ORDERS:
        if lost[order] == min(lost.values()):
            distinct.setdefault(readings[order].tobytes(), order)
    nights = {order: _unbroken_nights(days, readings[order]) for order in distinct.values()}
    return [order for order, count in nights.items() if 2 * count >= max(nights.values())]


def settle_order(
    title: str, header: str, days: pd.DataFrame, siblings: list[pd.DataFrame], given: DateOrder | None
) -> DateOrder | None:
    """None where the dates leave no doubt. `siblings` are the calendars of all sheets with this header."""
    dates = days.index.to_numpy(np.int64)
    if dates.max() < YEAR_LAST:
        return None
    orders = [given] if given else possible_orders(days)
    if len(orders) > 1:
        joint = possible_orders(pd.concat(siblings).groupby(level=0).agg({"size": "sum", "min": "min", "max": "max"}))
        orders = [order for order in orders if order in joint] or orders
    # A pattern in the header counts last, since it outlives a spreadsheet's rewriting of the cells.
    orders = [order for order in orders if re.search(_PATTERNS[order], header, re.IGNORECASE)] or orders
    if len(orders) > 1:
        readings = [day_numbers(dates, order) for order in orders]
        doubtful = np.flatnonzero(readings[0] != readings[1])[0]
        choices = " or ".join(
            f"--date-order {order} ({np.datetime64(int(numbers[doubtful]), 'D').item():%d %B %Y})"
            for order, numbers in zip(orders, readings, strict=True)
        )
        raise InputError(f"{title}: the date {_written(dates[doubtful])} can be read in several ways: add {choices}.")
    _refuse_mixtures(title, days, orders[0], given)
    return orders[0]


def _written(date: int) -> str:
    first, second, third = date // 10_000 % 10_000, date // 100 % 100, date % 100
    return f"{first:02}/{second:02}/{third:02}" if date >= SHORT_YEAR else f"{second:02}/{third:02}/{first}"


def _refuse_mixtures(title: str, days: pd.DataFrame, order: DateOrder, given: DateOrder | None) -> None:
    dates, rows = days.index.to_numpy(np.int64), days["size"].to_numpy()
    numbers = day_numbers(dates, order)
    other: DateOrder = "mdy" if order == "dmy" else "dmy"
    contrary = (numbers == MISSING) & (day_numbers(dates, other) != MISSING)
    if rows[contrary].sum() > max(1, 0.001 * rows.sum()) or contrary.all():
        fix = "change --date-order" if given else "write all dates in one order"
        raise InputError(f"{title}: {_written(dates[contrary][0])} is no date when read {ORDERS[order]}: {fix}.")
    # A spreadsheet set to the other order turns days 1 to 12 into wrong date cells and leaves the rest as text.
    cells = dates < YEAR_LAST
    swapped = np.where(cells, day_numbers(dates + YEAR_LAST, "dmy"), numbers)
    all_exist = cells.any() and (swapped[cells] >= 0).all()
    if all_exist and _unbroken_nights(days, swapped) > _unbroken_nights(days, numbers):
        raise InputError(f"{title}: a spreadsheet has swapped day and month in places: import the logger's own file.")
