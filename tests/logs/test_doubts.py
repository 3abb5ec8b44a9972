"""Files that invite a silent misread: each is read right, or refused with advice that works."""

import re
import shlex
import zipfile

import openpyxl
import pandas as pd
import pytest
import xlwt
from click.testing import CliRunner
from pandas.testing import assert_frame_equal

from gateway.cli import pondcast
from gateway.core.errors import InputError
from trainer.logs import read_logs


@pytest.fixture
def imported(tmp_path):
    def imported(path, options=""):
        arguments = ["import", str(path), "--out", str(tmp_path / "out.csv"), *shlex.split(options)]
        CliRunner().invoke(pondcast, arguments, catch_exceptions=False)
        return pd.read_csv(tmp_path / "out.csv")

    return imported


@pytest.fixture
def advised(imported):
    """Follows the first advice of a refusal, as it was printed."""

    def advised(path):
        with pytest.raises(InputError) as refusal:
            imported(path)
        return imported(path, re.search(r"(--[a-z]+ ('[^']+'|[\w=#]+) ?)+", str(refusal.value))[0])

    return advised


def commas(number):
    return str(number).replace(".", ",")


@pytest.mark.parametrize(
    ("name", "options", "do"),
    [
        ("companion-code-column", "", [7.3, 7.4, 7.5, 7.6]),
        ("named-by-unit", "", [5.24, 5.11, 4.98]),
        ("long-table-other-headers", "", [6.1, 6.2, 6.3, 6.4]),
        ("long-table-other-headers", "--column 'do=Dissolved oxygen'", [6.1, 6.2, 6.3, 6.4]),
        ("long-table-other-headers", "--column do=Data", [6.1, 6.2, 6.3, 6.4]),
        ("replicate-samples", "", [5.3, 5.4, 5.5, 5.6, 7.3, 7.4, 7.5, 7.6]),
        ("saturation-and-temp-on-own-rows", "", [8.18, 7.73, 7.27]),
        ("optode-no-units", "", [7.44, 7.27, 7.11, 6.94]),
    ],
)
def test_the_small_exports(name, options, do, imported, shared):
    table = imported(shared / f"exports/small/{name}.csv", options)
    assert list(table["do"].dropna()) == pytest.approx(do, abs=0.006)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("time,DO Code,DO,DO Units,Temp ID,Temp", "{t},4,{do},mg/L,3,{temp}"),
        ("time,DO (mg/L) Tier,DO Depth,DO,Temp", "{t},1,1.5,{do},{temp}"),
        ("time,Oxygen flow,DO,Temp,Temp 2", "{t},3.5,{do},{temp},11.5"),
        ("time,DO A,DO B,Temp A,Temp B", "{t},2{n:03},{do},-127,{temp}"),
        ("time,DO,DO 2,Temp", "{t},-9999,{do},{temp}"),
        ("Fecha,Temperatura del aire,Temperatura del agua,Oxígeno disuelto", "{t},33,{temp},{do}"),
        ("time,Description,Data,Units", "{t},Tilt,7,°\n{t},Temperature,{temp},°C\n{t},Dissolved oxygen,{do},mg/L"),
        ("id,time,what,depth,amount", "{n},{t},DO,0.5,{do}\n{n},{t},Temp,0.5,{temp}"),
        ("time,name,x", lambda t, do, temp, n: f"{t},{['DO', 'do.'][n % 2]},{do}\n{t},Temp,{temp}"),
        ("time,do,temp", "{t},{do},{temp},,,"),
        ("time,do,temp,note", "{t},{do},{temp},calm, clear"),
        ("time,do,temp", lambda t, do, temp, n: f"{t},{do},{temp}" + "," * (n // 16)),
        ("Timestamp,DO,Temp,Note", "{t:%-m/%-d/%Y, %-I:%M:%S %p},{do},{temp},"),
        ('"time","do","temp"', '"{n}","{t}",{do},{temp}'),
    ],
)
def test_a_lookalike_does_not_take_the_place_of_a_reading(header, row, read, spell, clean):
    assert_frame_equal(read(spell(header, row)).table[list(clean)], clean)


@pytest.mark.parametrize(
    "row",
    [
        lambda t, do, temp, n: f"{t},{commas(temp)},{commas(do)},,,",
        lambda t, do, temp, n: f"{t},{commas(temp)},{do},,,",
        lambda t, do, temp, n: f"{t},{temp},{commas(do) if n > 70 else do},,,",
    ],
)
def test_decimal_commas_between_commas_are_refused_even_if_the_extra_cells_are_empty(row, read, spell):
    with pytest.raises(InputError, match="more or fewer cells"):
        read(spell("time,temp,do,latitude,longitude,status", row))


def test_a_comma_in_one_name_costs_that_row(read, spell, clean):
    log = read(spell("time,pond,depth,do,temp,note", "{t},north,1.5,{do},{temp},") + "2024-03-16,a, b,1.5,5.5,25.5,\n")
    assert_frame_equal(log.table, clean)
    assert log.report.dropped == {"cells do not line up with the header": 1}


def test_a_unit_may_name_its_quantity(read):
    table = read("time,T (C),SA(PSU),FNU,% Sat,TDS (ppt),TDG sat,Current (m/s)\n2024-03-13,20,35,9,100,1,2,3").table
    assert dict(table.iloc[0, 2:]) == pytest.approx({"do": 7.4, "temp": 20, "salinity": 35, "turbidity": 9}, abs=0.01)


def test_units_may_stand_in_columns_of_their_own(read):
    cells = ["45,41,%", "6,41,mg/L", "7,41,ppm", "8,41,mg/L"]
    log = read("time,DO,Temp,DO unit,Temp unit\n" + "".join(f"2024-03-13 {n}:00,{cells[n]},F\n" for n in range(4)))
    assert log.table[["do", "temp"]].fillna(-1).to_numpy().tolist() == [[-1, 5], [6, 5], [7, 5], [8, 5]]
    assert log.report.gaps == {"in another unit than the rest of the column": 1}


def test_a_chosen_depth_brings_its_own_temperature(read):
    table = read("time,DO_0.5m,DO_2m,Temp_0.5m,Temp_2m\n2024-03-13,8,2,25,22", columns=(("do", "DO_2m"),)).table
    assert list(table.iloc[0, 2:]) == [2, 22]


def test_saturation_takes_its_temperature_from_another_sheet(tmp_path):
    with pd.ExcelWriter(tmp_path / "farm.xlsx") as book:
        for name, value in (("DO %", 100), ("Temperature", 20)):
            pd.DataFrame({"time": ["2024-03-13 06:00"], name: value}).to_excel(book, sheet_name=name, index=False)
    assert read_logs([tmp_path / "farm.xlsx"]).table["do"][0] == pytest.approx(9.09, abs=0.01)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,DO %,Temp\n2024-03-13 00:00,,20\n2024-03-13 09:00,90,\n", "1 do in per cent with no temperature"),
        ("time,DO,Temp\n2024-03-13 00:00,-9999,20\n", "1 do impossible"),
        ("time,DO,Temp\n2024-03-13 00:00,ERR,20\n", "1 do not a number"),
    ],
)
def test_do_that_was_found_and_lost_is_not_called_absent(text, cause, imported, save):
    with pytest.raises(InputError, match=rf"No reading of DO is left \({cause}"):
        imported(save(text))


def test_advice_on_mixed_ponds_has_been_tried(advised, spell, save, clean):
    rows = "{t},x,A,top,{do}\n{t},x,A,deep,1.5\n{t},x,B,top,2.5\n{t},x,B,deep,0.5"
    table = advised(save(spell("time,crew,site,layer,do", rows)))
    assert table.groupby("pond")["do"].first().to_dict() == {"A top": 5, "A deep": 1.5, "B top": 2.5, "B deep": 0.5}
    assert len(table) == 4 * len(clean)


def test_no_column_is_advised_where_none_would_work(read, spell):
    with pytest.raises(InputError, match=r"same times in .*: delete the rows of all but one probe"):
        read(spell("time,crew,do", "{t},x,{do}\n{t},x,1.5"))


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("time,O2Concentration", lambda t, do, temp, n: f"{t},{do / 0.032:.2f}"),
        ("time,name,mean,top", "{t},DO,{do},1{do}\n{t},Temp,{temp},1{temp}"),
        ("time,DO top,DO bottom", "{t},{do},1.5"),
        ("time,DO before aeration,DO after aeration", "{t},{do},7.5"),
        ("time,DO aerator off,DO aerator on", "{t},{do},7.5"),
    ],
)
def test_advice_on_columns_works(header, row, advised, spell, save, clean):
    assert list(advised(save(spell(header, row)))["do"]) == pytest.approx(list(clean["do"]), abs=0.001)


def test_advice_on_commas_works(advised, spell, save, clean):
    assert len(advised(save(spell("time,do,temp", "{t},{do},25,")))) == len(clean)


@pytest.mark.parametrize(
    ("header", "first", "step"),
    [
        ("time", 33_000, 100),
        ("Timestamp", 36_000, 1),
        ("time", 33_000.5, 60),
        ("Time (s)", 36_000, 0.25),
        ("Time (ms)", 1_200_000_000, 60_000),
        ("time", 770_000_000, 600),
        ("Time, seconds since 1990", 1_080_000_000, 600),
    ],
)
def test_a_counter_is_no_date(header, first, step, read, spell):
    with pytest.raises(InputError, match="no full date"):
        read(spell(f'"{header}",do', lambda t, do, temp, n: f"{first + n * step},{do}"))


def test_whole_day_numbers_are_dates_where_the_header_or_the_user_says_so(read):
    for header, columns in (("Date", ()), ("time", (("date", "time"),))):
        assert str(read(f"{header},do\n45000,5\n45001,6\n", columns=columns).table["time"][0].date()) == "2023-03-15"


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        *(("gbk", [name]) for name in ("北塘", "1号塘", "池", "A塘", "李家塘")),
        ("gbk", [f"{number}号塘" for number in range(10, 40)]),
        ("gbk", ["东塘", "北塘", "南塘", "西塘"]),
        *(("cp1252", [name]) for name in ("Étang", "Größe", "Açúcar", "Conceição")),
    ],
)
def test_a_name_is_not_garbled_when_nothing_else_shows_the_encoding(encoding, names, spell, save):
    text = spell("time,pond,do", "\n".join(f"{{t}},{name},{{do}}" for name in names))
    assert set(read_logs([save(text, encoding=encoding)]).table["pond"]) == set(names)


def test_a_stray_cell_far_from_the_table_is_named(tmp_path):
    book, old = openpyxl.Workbook(), xlwt.Workbook()
    book.active["A1"], book.active["CQ1048576"] = "time", "x"
    book.save(tmp_path / "far.xlsx")
    old.add_sheet("a").write(65_535, 255, "x")
    old.save(tmp_path / "far.xls")
    cell = '<table:table-cell office:value-type="float" office:value="1"/>'
    with zipfile.ZipFile(tmp_path / "far.ods", "w") as archive:
        archive.writestr(
            "content.xml",
            f'<table:table table:name="a"><table:table-row>{cell}</table:table-row>'
            '<table:table-row table:number-rows-repeated="1000000"><table:table-cell/></table:table-row>'
            f'<table:table-row><table:table-cell table:number-columns-repeated="94"/>{cell}</table:table-row>',
        )
    for name, place in (("xlsx", "1,048,576 and column 95"), ("xls", "65,536 and column 256"), ("ods", "1,000,00")):
        with pytest.raises(InputError, match=f"reaches row {place}.*delete the stray cells"):
            read_logs([tmp_path / f"far.{name}"])


def test_a_far_cell_that_only_has_a_colour_does_no_harm(tmp_path, clean):
    with pd.ExcelWriter(tmp_path / "north.xlsx") as book:
        clean.to_excel(book, index=False)
        book.book.active["CQ1048576"].fill = openpyxl.styles.PatternFill("solid", "FFFF00")
    assert_frame_equal(read_logs([tmp_path / "north.xlsx"]).table, clean)


@pytest.mark.parametrize("decimal", [None, "point", "comma"])
@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("time,id,do,temp,x,y", lambda t, do, temp, n: f"{t},{n},{commas(do)},{commas(temp)},,"),
        ("time,do,temp,x,y", lambda t, do, temp, n: f"{t},0,{n + 10},{commas(temp)},,"),
        ("time,temp,do,x,y", lambda t, do, temp, n: f"{t},{commas(temp)},{do},,"),
        ("time,do,temp", lambda t, do, temp, n: f"{t},{commas(do)},{commas(temp)}"),
    ],
)
def test_no_option_is_advised_or_obeyed_where_numbers_were_split(header, row, decimal, read, spell):
    with pytest.raises(InputError, match="semicolons or decimal points") as refusal:
        read(spell(header, row), decimal=decimal)
    assert "--decimal" not in str(refusal.value)


def test_whole_per_cent_before_a_spare_comma_is_read_on_advice(advised, spell, save, clean):
    assert len(advised(save(spell("time,DO %,temp", "{t},90,{temp},")))) == len(clean)


def rounds(*days):
    """Each of `days` is a day of March, then the hours written under it."""
    rows = [f"2024-03-{day},{hour}:00,{3 + hour / 10}" for day, *hours in days for hour in hours]
    return "\n".join(["Date,Time,DO", *rows])


@pytest.mark.parametrize(
    "text",
    [
        rounds((13, 22, 0, 2, 4), (14, 22, 0, 2, 4)),
        rounds((13, 22, 0, 2, 4)),
        rounds((14, 22, 0, 2, 4), (13, 22, 0, 2, 4)),
        rounds((14, 4, 2, 0, 22), (13, 4, 2, 0, 22)),
        rounds((13, 22, 4), (14, 22, 4)),
        rounds((13, 17, 6), (14, 17, 6)),
        rounds((13, 6, 16), (14, 6, 16, 23, 2), (15, 6, 16), (16, 6, 16), (17, 6, 16)),
        "Date,Time,Pond,DO\n13-03-2024,10.00 PM,A,5\n,10.10 PM,B,5\n,2.00 AM,A,4\n,2.10 AM,B,4\n",
        "Date,Time,Pond,DO\n2024-03-13,23:50,A,5\n,0:10,B,5\n2024-03-14,23:50,A,4\n,0:10,B,4\n",
        "Date,Pond,DO 10 PM,DO 2 AM\n2024-03-13,A,5,4\n",
    ],
)
def test_a_night_under_one_date_is_refused(text, read):
    with pytest.raises(InputError, match="after midnight their own date"):
        read(text)


@pytest.mark.parametrize(
    "days",
    [
        [(13, 22), (14, 0, 2, 4, 22), (15, 0, 2, 4)],
        [(15, 4, 2, 0), (14, 22, 4, 2, 0), (13, 22)],
        [(14, 22, 4), (13, 22, 4)],
        [(14, 4, 22), (13, 4, 22)],
        [(13, 2, 8, 14, 20, 2, 8, 14, 20), (14, 2, 8)],
        [(13, 6, 16), (14, 16, 6), (15, 6, 16), (16, 6, 16), (17, 6, 16)],
    ],
)
def test_rows_with_their_own_dates_may_come_in_any_order(days, read):
    written = sorted({(day, hour) for day, *hours in days for hour in hours})
    assert [(time.day, time.hour) for time in read(rounds(*days)).table["time"]] == written


@pytest.mark.parametrize("row", ["soon,B,4", "2024-02-30 06:00,B,4", "{t},B,ERR", "{t},B,-9999", "{t},B,4,5", ",B,4"])
def test_a_pond_is_never_lost_quietly(row, read, spell):
    text = spell("time,pond,do", "{t},A,{do}") + row.format(t="2024-03-14 06:00") + "\n,Average,5\ntime,pond,do\n"
    assert read(text).report.warnings == ["No DO is left for 'B': see the counts above."]
    with pytest.raises(InputError, match="No reading is left"):
        read(text, pond="B")


def test_a_date_written_once_is_carried_from_block_to_block(read, monkeypatch):
    monkeypatch.setattr("trainer.logs.rows.BLOCK_CHARACTERS", 10)
    days = "".join(f"2024-03-{day},A,{day}\n,B,{day}\n,C,{day}\n,D,{day}\n" for day in (13, 14, 15))
    table = read(f"Date,Pond,DO\n{days}").table
    assert list(table["time"].dt.day) == list(table["do"]) == [13, 14, 15] * 4


@pytest.mark.parametrize(("first", "second"), [((0, 12, 23), (0, 12, 22)), ((17,), (6,)), ((6, 22), (2, 16))])
def test_the_next_pond_may_begin_the_day_again(first, second, read):
    hours = [*((hour, "A") for hour in first), *((hour, "B") for hour in second)]
    rows = [f"2024-03-{day} {hour}:00,{pond},5" for day in (13, 14) for hour, pond in hours]
    assert len(read("\n".join(["time,pond,do", *rows])).table) == len(rows)
