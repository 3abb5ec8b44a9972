"""A clean log and its re-saved forms give the same table."""

import gzip
import json

import openpyxl
import pandas as pd
import pytest
import xlwt
from pandas.testing import assert_frame_equal

from gateway.core.errors import InputError
from trainer.logs import ReadOptions, files, read_logs, rows


def commas(number):
    return str(number).replace(".", ",")


SHAPES = {
    "tabs": ("time\tDO\tTemp", "{t}\t{do}\t{temp}"),
    "bars": ("time|DO|Temp", "{t}|{do}|{temp}"),
    "aligned": ("Date Time            DO mg/L  Temp C", "{t}  {do:7}  {temp:6}"),
    "spaces": ("date time do temp", "{t} {do} {temp}"),
    "spaces in the time": ("time do temp", "{t} {do} {temp}"),
    "decimal commas": ("Zeit;O2 [mg/l];Temperatur", lambda t, do, temp, n: commas(f"{t:%d/%m/%Y %R};{do};{temp}")),
    "padded against spreadsheets": ("设备地址,记录时间,溶解氧,温度", "40001,\t{t},{do}\t,{temp}"),
    "units for names": ("Date,Time,°C-19K1,DO %-19K2,DO mg/L-19K2", "{t:%m/%d/%Y,%T},{temp},90,{do}"),
    "air first": ("time,Temperature (C),Water temp,DO", "{t},35,{temp},{do}"),
    "codes": ("site\tdatetime\t3_00010\t3_00010_cd\t4_00300\n5s\t20d\t14n\t10s\t14n", "north\t{t}\t{temp}\tP\t{do}"),
    "quoted decimal commas": ("time,do,temp", lambda t, do, temp, n: f'{t},"{commas(do)}","{commas(temp)}"'),
    "units in cells": ("time,do,temp", "{t},{do} mg/L,{temp}°C"),
    "title and units": ("Pond log\nExported,2024-04-01 10:00\n\ntime,DO,DO,Temp\n,%,mg/L,°C", "{t},95,{do},{temp}"),
    "comments": ("# DO and temperature by time, site 4\n#time,do,temp", "{t},{do},{temp}"),
    "ruled header": ("Date,Time,Temp,ODO%,ODO\ny/m/d,hh:mm:ss,C,%,mg/L\n-----", "{t:%Y/%m/%d,%H:%M:%S},{temp},90,{do}"),
    "flags first": ("F_Temp,Temp,F_DO_mgl,DO_Pct,DO_mgl,DateTimeStamp", "<0>,{temp},1,91.5,{do},{t:%m/%d/%Y %H:%M}"),
    "corrected": ('Date Time,"DO conc, mg/L","DO Adj Conc, mg/L",Temp', "{t},9.9,{do},{temp}"),
    "empty twin": ("Date Time,ODO mg/L,ODO mg/L,Temp", "{t},,{do},{temp}"),
    "unnamed time": (",DO,Temp", "{t},{do},{temp}"),
    "elapsed time": ("Time (s),Date Time,DO,Temp", lambda t, do, temp, n: f"{1800 * n},{t},{do},{temp}"),
    "remarks": ("time,do,temp,note", '{t},{do},{temp},"fed,\nthen left"'),
    "inch marks": ("time,do,temp,note", '{t},{do},{temp},6" pipe'),
    "trailing separator": ("time,do,temp", "{t},{do},{temp},"),
    "blank lines": ("time,do,temp\n", "{t},{do},{temp}\n,,\n"),
    "repeated header": ("time,do,temp", "{t},{do},{temp}\ntime,do,temp"),
    "fahrenheit beside celsius": ("time,do,Temp F,Temp C", "{t},{do},80,{temp}"),
    "long": ("time,parameter,value,unit", "{t},DO,88,%\n{t},DO,{do},mg/L\n{t},Temperature,{temp},degC\n{t},ORP,210,mV"),
}  # fmt: skip


@pytest.mark.parametrize("shape", SHAPES)
def test_shapes(shape, clean, spell, read):
    assert_frame_equal(read(spell(*SHAPES[shape])).table, clean)


@pytest.mark.parametrize("shape", ["remarks", "decimal commas", "long", "aligned", "blank lines"])
def test_the_edges_of_blocks_change_nothing(shape, clean, spell, read, monkeypatch):
    monkeypatch.setattr(rows, "BLOCK_CHARACTERS", 333)
    assert_frame_equal(read(spell(*SHAPES[shape])).table, clean)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("encoding", "header", "pond"),
    [
        *(
            (encoding, "时间,池塘,溶解氧(mg/L),水温(℃)", "1号塘")
            for encoding in ("utf-8", "utf-8-sig", "utf-16", "gbk")
        ),
        *((encoding, "time,pond,DO,Temp °C", "Étang Süd") for encoding in ("latin-1", "utf-16")),
        ("utf-16-le", "time,pond,DO,Temp", "north"),
    ],
)
def test_encodings(encoding, header, pond, ending, clean, spell, save):
    text = spell(header, f"{{t}},{pond},{{do}},{{temp}}").replace("\n", ending)
    assert_frame_equal(read_logs([save(text, encoding=encoding)]).table, clean.assign(pond=pond))


def test_footers_and_the_remains_of_a_power_cut_are_counted(clean, spell, read):
    log = read(spell("time,do,temp", '"{t}",{do},{temp}') + "\0" * 500 + 'Average,7,27\n"2024-03-1')
    assert_frame_equal(log.table, clean)
    assert log.report.dropped == {"no readable time": 1, "cut off": 1}
    assert "'Average' on line 146" in log.summary()


def test_a_folder_of_overlapping_files_in_any_order(clean, spell, save, tmp_path):
    save(spell("time,do,temp", "{t},{do},{temp}", clean[90:][::-1]), "logs/north 2024-03-15.csv")
    save(spell("Temp;DO;Time", "{temp};{do};{t}", clean[40:100]), "logs/north (1).txt")
    save("These are the logs.", "logs/README.txt")
    early = spell("time,do,temp", "{t},{do},{temp}", clean[:50])
    (tmp_path / "logs/spare.csv.gz").write_bytes(gzip.compress(early.encode()))
    log = read_logs([tmp_path / "logs"])
    assert_frame_equal(log.table, clean)
    assert log.report.dropped == {"a repeated time": 20}
    assert "Passed over" in log.summary()


@pytest.mark.parametrize("cut", [1, 5, 100])
def test_joined_downloads_with_their_columns_in_another_order(cut, clean, spell, read):
    first = spell("Export\nTime,DO,Temp", "{t},{do},{temp}", clean[:cut])
    second = spell("Export\nTime,Temp,DO mg/L,Battery,Site", "{t},{temp},{do},3.3,", clean[cut:])
    assert_frame_equal(read(first + second).table, clean)


def test_a_file_for_each_pond(clean, spell, save):
    paths = [save(spell("time,do", f"{{t}},{number}.5"), f"pond{number}.csv") for number in (1, 2)]
    assert read_logs(paths).table.groupby("pond")["do"].mean().to_dict() == {"pond1": 1.5, "pond2": 2.5}
    with pytest.raises(InputError, match="different readings for the same times"):
        read_logs(paths, ReadOptions(pond="north"))


def test_a_workbook_with_a_sheet_for_each_pond(clean, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the season"])
    for name in ("007", "北塘"):
        sheet = book.create_sheet(name)
        sheet.append(["Date", "Time", "DO", "Temp"])
        for row in clean.itertuples():
            sheet.append([row.time.date(), row.time.time(), row.do, row.temp])
    book.save(tmp_path / "farm.xlsx")
    expected = pd.concat([clean.assign(pond="007"), clean.assign(pond="北塘")], ignore_index=True)
    assert_frame_equal(read_logs([tmp_path / "farm.xlsx"]).table, expected)


def test_an_old_workbook(clean, tmp_path):
    book = xlwt.Workbook()
    sheet, style = book.add_sheet("Sheet1"), xlwt.easyxf(num_format_str="d/m/yy h:mm")
    for column, name in enumerate(["time", "do", "temp"]):
        sheet.write(0, column, name)
        for line, value in enumerate(clean[name], 1):
            sheet.write(line, column, value, *([style] if name == "time" else []))
    book.save(tmp_path / "north.xls")
    assert_frame_equal(read_logs([tmp_path / "north.xls"]).table, clean)


def test_text_named_like_a_workbook(clean, spell, save):
    assert_frame_equal(read_logs([save(spell(*SHAPES["tabs"]), "north.xls")]).table, clean)


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("time,Pond A DO,Pond A Temp,Pond B DO,Pond B Temp", ["Pond A", "Pond B"]),
        ("time,north_do,north_temp,south_do,south_temp", ["north", "south"]),
        ("时间,1号塘溶解氧,1号塘水温,2号塘溶解氧,2号塘水温", ["1号塘", "2号塘"]),
        (",North,,South,\ntime,DO,Temp,DO,Temp", ["North", "South"]),
    ],
)
def test_ponds_side_by_side(header, names, clean, spell, read):
    expected = pd.concat(
        [clean.assign(pond=names[0]), clean.assign(pond=names[1], do=3.5, temp=20.0)], ignore_index=True
    )
    assert_frame_equal(read(spell(header, "{t},{do},{temp},3.5,20")).table, expected)


def test_a_thingspeak_feed_needs_its_fields_named(clean, spell, read):
    row = lambda t, do, temp, n: f"{t - pd.Timedelta('5.5h')} UTC,{n},{temp},{do},,"  # noqa: E731
    text = spell("created_at,entry_id,field1,field2,latitude,status", row)
    with pytest.raises(InputError, match=r"'field1', 'field2'.*--column do=NAME"):
        read(text)
    assert_frame_equal(read(text, columns=(("do", "field2"), ("temp", "Field1")), timezone="Asia/Kolkata").table, clean)


def test_a_thingspeak_feed_as_json_names_its_own_fields(clean, save):
    feeds = [
        {"created_at": f"{row.time.isoformat()}Z", "entry_id": 1, "field1": str(row.temp), "field2": f"{row.do}\r\n"}
        for row in clean.itertuples()
    ]
    channel = {"name": "farm", "field1": "Temperature", "field2": "Dissolved Oxygen"}
    path = save(json.dumps({"channel": channel, "feeds": feeds}), "north.json")
    assert_frame_equal(read_logs([path], ReadOptions(timezone="UTC")).table, clean)


HISTORY = """entity_id,state,last_changed
sensor.living_room_temperature,19.5,2024-03-13T00:00:00.000Z
sensor.north_pond_dissolved_oxygen,6.1,2024-03-13T00:00:00.120Z
sensor.north_pond_dissolved_oxygen,unavailable,2024-03-13T00:10:00.130Z
sensor.north_pond_dissolved_oxygen,5.7,2024-03-13T00:20:00.490Z
sensor.north_pond_dissolved_oxygen_saturation,77,2024-03-13T00:00:00.120Z
sensor.north_pond_temperature,27.5,2024-03-13T00:00:00.900Z
sensor.cellar_humidity,55,2024-03-13T00:00:00.900Z
sensor.north_pond_battery,97,2024-03-13T00:00:00.900Z
switch.north_pond_aerator_1,off,2024-03-12T00:00:00.000Z
switch.north_pond_aerator_1,on,2024-03-13T00:15:00.000Z
switch.north_pond_aerator_2,off,2024-03-12T00:00:00.000Z
"""


def test_home_assistant_history_holds_each_state_until_it_changes(read):
    table = read(
        HISTORY + "sensor.south_pond_dissolved_oxygen,4,2024-03-13T00:05:00.000Z\n", timezone="Asia/Shanghai"
    ).table
    assert table.to_csv(index=False).splitlines() == [
        "time,pond,do,temp,aeration",
        "2024-03-13 08:00:00,north pond,6.1,27.5,0.0",
        "2024-03-13 08:10:00,north pond,,27.5,0.0",
        "2024-03-13 08:20:00,north pond,5.7,27.5,0.5",
        "2024-03-13 08:05:00,south pond,4.0,,",
    ]


def test_a_room_thermometer_is_not_the_pond(read):
    text = HISTORY.replace("north_pond_temperature", "ds18b20")
    assert "temp" not in read(text).table
    assert set(read(text, columns=(("temp", "sensor.ds18b20"),)).table["temp"]) == {27.5}


def test_home_assistant_history_as_json(save):
    first = {"entity_id": "sensor.oxygen", "attributes": {"unit_of_measurement": "µg/L"}}
    states = [first | {"state": "6100", "last_changed": "2024-03-13T00:00:00.1+00:00"}]
    states.append({"state": "5900", "last_changed": "2024-03-13T00:10:00+00:00"})
    assert list(read_logs([save(json.dumps([states]), "history.json")]).table["do"]) == [6.1, 5.9]


@pytest.mark.parametrize(
    ("header", "row", "message"),
    [
        ("time,DO top,DO bottom", "{t},{do},2", "2 columns of DO.*--column 'do=DO top'"),
        ("time,DO volts,DO conc", "{t},2,1{n:02}", "no DO in mg/L"),
        ("date time DO conc temp", "{t} {do} {temp}", "spaces that do not line up"),
        ("time,DO,DO", "{t},{do},2", "--column 'do=#2'"),
        ("time,do,temp", lambda t, do, temp, n: f"{t},{commas(do)},{commas(temp)}", "line 2 .* do not line up"),
        ("time,do,unit no", "{t},{do},A\n{t},1.5,B", "--column 'pond=unit no'"),
        ("time,do,temp", "{t},{do},{temp}\ntime,temp,do\n{t},{temp},{do}\ntime,do,temp", "change over 50 times"),
        ("time,do,note", lambda t, do, temp, n: f'{t},{do},' + '"' * (n in (5, 50)), "quotation mark on line 7"),
        ("time,do,note", lambda t, do, temp, n: f'{t},{do},' + '"' * (n == 5), "quotation mark on line 7"),
        ("", "{t},{do},{temp}", "no header"),
        ("time,do,temp", "", "no readings"),
        ("", "", "is empty"),
    ],
)  # fmt: skip
def test_doubt_is_refused_with_the_fix(header, row, message, spell, read):
    with pytest.raises(InputError, match=message):
        read(spell(header, row))


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(b"time,do\n" * 999, mtime=0)[:-9],
        b"PK\x03\x04 broken",
        b"\xd0\xcf\x11\xe0 broken",
        bytes(range(256)),
        b'{"a": 1',
    ],
)
def test_a_damaged_file_is_refused(content, tmp_path):
    (tmp_path / "log").write_bytes(content)
    with pytest.raises(InputError, match=str(tmp_path)):
        read_logs([tmp_path / "log"])


def test_too_much_is_refused_even_when_packed(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MOST_LINES", 1000)
    (tmp_path / "log.gz").write_bytes(gzip.compress(b"time,do\n" * 1001))
    with pytest.raises(InputError, match="limit of 1,000 lines"):
        read_logs([tmp_path / "log.gz"])
