import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from gateway.core.errors import InputError
from trainer.logs import ReadOptions, read_logs

EXCEL_START = pd.Timestamp("1899-12-30")
SPELLINGS = [
    *(
        ("time", lambda t, pattern=pattern: f"{t:{pattern}}")
        for pattern in (
            "%Y-%m-%dT%H:%M:%S.000", "%Y/%-m/%-d %-H:%M", "%d/%m/%Y %H:%M", "%-m/%-d/%Y %-I:%M:%S %p", "%d.%m.%y %H.%M",
            "%m/%d/%y %I:%M%p", "%y-%m-%d %H:%M", "%d-%b-%Y %H:%M",
            "%d %b %y %H:%M", '"%B %d, %Y %I:%M %p"', "%Y%m%d%H%M",
            "%Y%m%d%H%M%S", "%Y%m%dT%H%M%S", "%Y年%-m月%-d日 %H时%M分", "%Y%b%d %H:%M:%S", '"%a, %d %b %Y %H:%M:%S"',
        )
    ),
    ("time", lambda t: f"{t:%Y/%m/%d} {'下午' if t.hour > 11 else '上午'}{t:%I:%M}"),
    ("time", lambda t: t.ctime()),
    ("time", lambda t: f"{t:%H:%M:%S %d/%m/%Y}"),
    ("time", lambda t: f"{t:%d/%m/%Y %H:%M}".replace(" 00:00", "")),
    ("time", lambda t: f"{t - pd.Timedelta('1D'):%Y-%m-%d} 24:00" if t == t.normalize() else t),
    ("time", lambda t: f"{t:%d/%m/%Y %H:%M}" if t.day == 14 else t),
    ("time", lambda t: f"{(t - EXCEL_START) / pd.Timedelta('1D'):.5f}"),
    ("Date,Time", lambda t: f"{t:%d/%m/%Y,%I:%M %p}"),
    ("Time,Date", lambda t: f"{t:%H:%M,%Y%m%d}"),
    ("Date,Time", lambda t: f"{t:%Y-%m-%d},{100 * t.hour + t.minute}"),
    ("Date,Time", lambda t: f"{t:%Y-%m-%d 00:00:00,1899-12-31 %H:%M:%S}"),
    ("Date,Time", lambda t: f"{(t - EXCEL_START).days},{(t.hour + t.minute / 60) / 24:.8f}"),
    ("Date,Time", lambda t: f"{t:%Y-%m-%d,%H:%M}" if t == t.normalize() else f",{t:%H:%M}"),
    ("Year,Month,Day,Hour,Min", lambda t: f"{t:%Y,%-m,%-d,%-H,%-M}"),
    ("日期,时间", lambda t: f"{t:%Y.%m.%d,%H:%M}"),
]  # fmt: skip


@pytest.mark.parametrize(("header", "write"), SPELLINGS)
def test_spellings(header, write, clean, spell, read):
    text = spell(f"{header},do,temp", lambda t, do, temp, n: f"{write(t)},{do},{temp}")
    assert_frame_equal(read(text).table, clean)


@pytest.mark.parametrize(
    ("header", "write"),
    [
        ("time", lambda utc: int(utc.timestamp())),
        ("timestamp", lambda utc: int(1000 * utc.timestamp())),
        ("time", lambda utc: f"{utc:%Y-%m-%dT%H:%M:%SZ}"),
        ("time", lambda utc: utc.tz_convert("Asia/Kolkata")),
        ("time", lambda utc: f"{utc.tz_convert('Asia/Shanghai'):%Y-%m-%d %H:%M} CST"),
        ("time", lambda utc: f"{utc.tz_convert('America/Lima'):%m/%d/%Y %I:%M %p} GMT-0500"),
        ("time_utc", lambda utc: f"{utc:%Y-%m-%d %H:%M}"),
        ('"Date Time, GMT-05:00"', lambda utc: f"{utc.tz_convert('America/Lima'):%m/%d/%y %H:%M}"),
        ("Date/Time (IST)", lambda utc: f"{utc.tz_convert('Asia/Kolkata'):%Y-%m-%d %H:%M}"),
        ("datetime,tz_cd", lambda utc: f"{utc.tz_convert('America/New_York'):%Y-%m-%d %H:%M,%Z}"),
    ],
)
def test_a_stated_zone_is_turned_into_the_farms(header, write, clean, spell, read):
    row = lambda t, do, temp, n: f"{write(t.tz_localize('Asia/Shanghai').tz_convert('UTC'))},{do},{temp}"  # noqa: E731
    assert_frame_equal(read(spell(f"{header},do,temp", row), timezone="asia/shanghai").table, clean)


def series(times, pattern="%Y-%m-%d %H:%M"):
    return "time,do\n" + "".join(f"{time:{pattern}},{5 + number / 1000}\n" for number, time in enumerate(times))


@pytest.mark.parametrize("start", ["2024-03-30", "2024-10-26"])
@pytest.mark.parametrize("step", ["15min", "1h"])
@pytest.mark.parametrize("direction", [1, -1])
def test_a_clock_that_follows_daylight_saving(start, step, direction, read):
    times = pd.date_range(start, periods=200, freq=step, tz="Europe/Berlin")
    log = read(series(times[::direction]), timezone="Europe/Berlin")
    assert list(log.table["time"]) == list(times)
    assert log.table["do"][::direction].is_monotonic_increasing


def test_a_clock_that_ignores_daylight_saving(read):
    times = pd.date_range("2024-03-30", periods=200, freq="15min", tz="+01:00")
    log = read(series(times), timezone="Europe/Berlin")
    assert list(log.table["time"]) == list(times)
    assert "ignores daylight saving" in log.summary()


def test_a_doubtful_date_is_refused_until_the_option_decides(read):
    text = series(pd.date_range("2024-02-01", periods=20, freq="h"), "%d/%m/%Y %H:%M")
    with pytest.raises(InputError, match=r"--date-order dmy \(01 February 2024\) or --date-order mdy \(02 January"):
        read(text)
    assert read(text, date_order="mdy").table["time"][0] == pd.Timestamp("2024-01-02")
    assert read(text.replace("time", "Date (DD/MM/YYYY)")).table["time"][0] == pd.Timestamp("2024-02-01")


def test_a_reading_a_day_could_be_a_reading_a_month(read):
    with pytest.raises(InputError, match="--date-order"):
        read(series(pd.date_range("2024-01-01 06:00", periods=9), "%d/%m/%Y %H:%M"))


@pytest.mark.parametrize("pattern", ["%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M", "%y/%m/%d %H:%M"])
def test_readings_that_run_on_through_the_night_settle_the_order(pattern, save, tmp_path):
    times = pd.date_range("2024-02-03", periods=72, freq="h")
    for day in range(3):
        save(series(times[24 * day : 24 * day + 24], pattern), f"north/2024-02-0{3 + day}.csv")
    table = read_logs([tmp_path / "north"]).table
    assert list(table["time"]) == list(times)
    assert set(table["pond"]) == {"north"}


def test_an_order_that_the_dates_contradict_is_refused(spell, read):
    with pytest.raises(InputError, match="13/03/2024 is no date when read month first"):
        read(spell("time,do", "{t:%d/%m/%Y %H:%M},{do}"), date_order="mdy")


def test_dates_that_a_spreadsheet_half_converted_are_refused(read):
    times = pd.date_range("2024-03-10", periods=120, freq="h")
    lines = [f"{time:{'%Y-%d-%m' if time.day < 13 else '%d/%m/%Y'} %H:%M},5" for time in times]
    with pytest.raises(InputError, match="swapped day and month"):
        read("\n".join(["time,do", *lines]))


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("%Y-%m-%d %I:%M", "12-hour clock"),
        ("%m-%d %H:%M", "no full date"),
        ("%H:%M", "no full date"),
        ("%F", "dates only"),
    ],
)
def test_half_a_time_is_refused(pattern, message, spell, read):
    with pytest.raises(InputError, match=message):
        read(spell("time,do", f"{{t:{pattern}}},{{do}}"))


def test_a_peak_at_night_is_pointed_out(clean, spell, read):
    assert "Warning" not in read(spell("time,do", "{t},{do}")).summary()
    late = clean.assign(time=clean["time"] + pd.Timedelta("10h"))
    assert "peaks at night, around 02:00" in read(spell("time,do", "{t},{do}", late)).summary()


def test_utc_and_an_unnamed_clock_are_not_mixed(spell, save):
    paths = [save(spell("time,do", "{t},{do}"), "a.csv"), save(spell("time,do", "{t}Z,{do}"), "b.csv")]
    with pytest.raises(InputError, match="add --timezone"):
        read_logs(paths)
    with pytest.raises(InputError, match="not a time zone"):
        read_logs(paths, ReadOptions(timezone="Mars"))
