"""Tables as loggers, platforms and farm staff arrange them."""

import json

import pandas as pd
import pytest

from gateway.core.errors import InputError
from trainer.logs import read_logs


def rows(log):
    return [(f"{row.time:%d %H:%M}", row.pond, row.do) for row in log.table.itertuples()]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ('"Date\nTime","Dissolved\nOxygen\n(mg/L)","Water\nTemp (°C)"', "{t},{do},{temp}"),
        (",Air,Water,Dissolved\nTime,Temp,Temp,Oxygen", "{t},33,{temp},{do}"),
        ("Time,Water,Dissolved\n,Temp,Oxygen", "{t},{temp},{do}"),
        ("Water temperature,,\nTime,DO,Temp", "{t},{do},{temp}"),
        ("Time,% DO,mg/L DO,RTD (C)", "{t},90,{do},{temp}"),
        ("Time,DO,Unit,DO,Unit,Temp", "{t},20,%,{do},mg/L,{temp}"),
        ("Time,DO,,Temp\n,%,mg/L,C", "{t},90,{do},{temp}"),
        ("Time,Temp,,DO,", "{t},{temp},F,{do},F"),
        ("Time,DO,Time,Temp", "{t},{do},{t:%Y-%m-%d %H:%M}:02,{temp}"),
        ("Date,Time,DO,Temp\nMMDDYY,HHMMSS,mg/l,C", "{t:%m%d%y,%H%M%S},{do},{temp}"),
        ("Year,Day,HHMM,DO,Temp", "{t:%Y,%j,%H%M},{do},{temp}"),
        ("#YY MM DD hh mm WTMP O2PPM", "{t:%Y %m %d %H %M} {temp} {do}"),
        ("Date;Time;DO;Temp", "{t:%d.%m.%Y;%H.%M};{do};{temp}"),
        ("Date,Hour,DO,Temp", lambda t, do, temp, n: f"{t:%Y-%m-%d},{t.hour + t.minute / 60},{do},{temp}"),
        ("Date,Time,AM/PM,DO,Temp", "{t:%m/%d/%Y,%I:%M,%p},{do},{temp}"),
        ("Time,DO,Temp", "{t:%Y-%m-%d_%H-%M-%S},{do},{temp}"),
        ("Time,DO,Temp", "{t:%d%b%Y:%H:%M:%S},{do},{temp}"),
        ("时间,溶氧,水温", "{t.year}年{t.month}月{t.day}日 {t.hour}时{t.minute}分,{do},{temp}"),
        ("Timestamp,Date of reading,Time of reading,DO,Temp", "{t:%Y-%m-%d} 23:59,{t:%Y-%m-%d,%H:%M},{do},{temp}"),
        ("Time,Mode,Value,Unit", "{t},Ox,{do},mg/l\n{t},Temp,{temp},°C"),
        ("传感器名称,数值,上报时间", "溶解氧,{do},{t}\n水温,{temp},{t}"),
        ("Card ready", "{t} DO: {do} mg/L, Temp: {temp} C"),
        ("", "[{t}] do={do} temp={temp}"),
        ("time,do,temp,note", "{t},{do},{temp},ph=7"),
        ("", lambda t, do, temp, n: json.dumps({"ts": str(t), "values": {"do": do, "temp": temp}})),
        (
            "<html><table><tr><th>Time<th>A<th>B<th>DO<br>(mg/L)<th>Temp (&deg;C)</tr>",
            '<tr><td colspan="3">{t}</td><td>{do}</td><td>{temp}</td></tr>',
        ),
    ],
)
def test_an_arrangement_gives_the_clean_table(read, spell, clean, header, row):
    pd.testing.assert_frame_equal(read(spell(header, row)).table[list(clean)], clean)


def test_notes_with_named_numbers_do_not_hide_the_table_below_them(read, spell, clean):
    notes = "2024-03-12 10:00:00,Used Battery: 6% Used Memory: 1%\n" * 200
    pd.testing.assert_frame_equal(read(notes + spell("Time,DO,Temp", "{t},{do},{temp}")).table, clean)


def test_a_table_without_a_header_is_read_by_column_numbers(read, spell, clean):
    columns = (("time", "#1"), ("do", "#2"), ("temp", "#3"))
    pd.testing.assert_frame_equal(read(spell("", "{t},{do},{temp}"), columns=columns).table, clean)


@pytest.mark.parametrize(
    "text",
    [
        "DO (mg/L),,\nTime,Pond 1,Pond 2\n2024-03-13 06:00,3,4\n2024-03-13 16:00,9,8\n",
        ",DO,,Temp,\nTime,Pond 1,Pond 2,Pond 1,Pond 2\n2024-03-13 06:00,3,4,25,26\n2024-03-13 16:00,9,8,28,29\n",
        "Pond,Time,DO\nPond 1,2024-03-13 06:00,3\n,2024-03-13 16:00,9\n"
        "Pond 2,2024-03-13 06:00,4\n,2024-03-13 16:00,8\n",
        "Pond 1\nTime,DO\n2024-03-13 06:00,3\n2024-03-13 16:00,9\n\n"
        "Pond 2\nTime,DO\n2024-03-13 06:00,4\n2024-03-13 16:00,8\n",
        "Date,Pond,DO 6:00,DO 16:00\n2024-03-13,Pond 1,3,9\n2024-03-13,Pond 2,4,8\n",
        "Date,Pond,DO 6:00,DO 16:00\n2024-03-13,Pond 1,3,9\n\n,Pond 2,4,8\n,Average,3.5,8.5\n,,3.5,8.5\n",
        "Date,Pond,DO 6:00,DO 16:00\n2024-03-13,Pond 1,3,9\n〃,Pond 2,4,8\n",
        "Time,Pond,DO\n2024-03-13 06:00,Pond 1,3\n,Pond 2,4\n2024-03-13 16:00,Pond 1,9\n,Pond 2,8\n",
        "Date,Time,Pond,DO\n2024-03-13,6:00,Pond 1,3\n,,Pond 2,4\n,16:00,Pond 1,9\n,,Pond 2,8\n",
        "Date,Pond,6 AM,,4 PM,\n,,DO,Temp,DO,Temp\n2024-03-13,Pond 1,3,25,9,28\n2024-03-13,Pond 2,4,26,8,29\n",
        "Date,Pond 1 DO 6am,Pond 1 DO 4pm,Pond 2 DO 6am,Pond 2 DO 4pm\n2024-03-13,3,9,4,8\n",
        "Date,Time,Round,Pond 1 DO,Pond 2 DO\n2024-03-13,6:00,AM,3,4\n〃,4:00,PM,9,8\n",
    ],
)
def test_a_sheet_kept_by_hand_keeps_its_ponds_and_rounds_apart(read, text):
    assert rows(read(text)) == [
        ("13 06:00", "Pond 1", 3),
        ("13 16:00", "Pond 1", 9),
        ("13 06:00", "Pond 2", 4),
        ("13 16:00", "Pond 2", 8),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Date,Morning,,Evening,\n,DO,Temp,DO,Temp\n2024-03-13,3,25,9,28\n", "not their hours"),
        ("Date,DO,,Temp,\n,AM,PM,AM,PM\n2024-03-13,3,9,25,28\n", "not their hours"),
        ("日期,早上溶氧,下午溶氧\n2024-03-13,3,9\n", "not their hours"),
        ("Date,Time,DO\n2024-03-13,6:00,3\n2024-03-13,4:00,9\n2024-03-14,6:00,3\n2024-03-14,4:00,9\n", "12-hour"),
        ("Time,DO %,Temp\n2024-03-13 06:00,0.4,25\n2024-03-13 07:00,0.5,25\n2024-03-13 08:00,1.1,25\n", "a share"),
        ("Time,DO,,Temp\n,Top,Bottom,\n2024-03-13 06:00,6,2,25\n", "2 columns of DO"),
        ("Date,Time,DO\n2024-03-13,dawn,3\n2024-03-14,dusk,9\n", "not times of day"),
        ("<!DOCTYPE html><html><p>Please sign in</p></html>", "without a table"),
    ],
)
def test_what_would_be_misread_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_tables_side_by_side_keep_their_own_times(read):
    text = "Pond 1,,Pond 2,\nTime,DO,Time,DO\n2024-03-13 06:00,3,2024-03-13 06:20,4\n"
    with pytest.raises(InputError, match="--column 'time=#3'"):
        read(text)
    assert rows(read(text, columns=(("time", "#3"),))) == [("13 06:20", "north", 4)]


def test_a_sheet_for_each_quantity_is_no_pond(tmp_path):
    with pd.ExcelWriter(tmp_path / "farm.xlsx") as book:
        for tab, values in (("DO", (3, 4)), ("Temperature", (25, 26))):
            table = pd.DataFrame([["2024-03-13 06:00", *values]], columns=["Time", "Pond 1", "Pond 2"])
            table.to_excel(book, sheet_name=tab, index=False)
    table = read_logs([tmp_path / "farm.xlsx"]).table
    assert table[["pond", "do", "temp"]].to_numpy().tolist() == [["Pond 1", 3, 25], ["Pond 2", 4, 26]]


def test_a_depth_of_sight_is_no_turbidity(read):
    assert "turbidity" not in read("Time,DO,Turbidity (in cm)\n2024-03-13 06:00,3,30\n").table


def test_a_title_says_what_the_values_are(read):
    assert rows(read("Dissolved oxygen\nTime,Value\n2024-03-13 06:00,3\n")) == [("13 06:00", "north", 3)]
