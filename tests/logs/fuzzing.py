"""Damaged and odd files for the reader, which must give a sound log or a refusal.

`python tests/logs/fuzzing.py SEED COUNT` tries that many, under a cap on memory and on the time for each.
"""

import gzip
import io
import random
import resource
import signal
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path

import numpy as np
import openpyxl

from gateway.core.errors import InputError
from trainer.logs import ReadOptions, read_logs
from trainer.logs.write import write_csv

MOST_BYTES, MOST_CPU_SECONDS = 1_500_000_000, 5
SHAPES = [
    ("time,pond,do,temp", "2024-03-{d} {h}:00,north,{v},2{v}"),
    ("Title\nDate;Time;DO;Temp\n;;%;°F", "{d}/03/2024;{h}:30 PM;8{v};7{v}"),
    ("time,name,data,unit", "2024-10-{d}T{h}:00+02:00,DO,{v},mg/L\n2024-10-{d}T{h}:00Z,Temp,2{v},C"),
    ("Pond 1\nDate,DO 6:00,DO 16:00,DO unit", "45{d}1,{v},1{v},ppm"),
    ("Year  Day  HHMM  O2 sat  Sal  Temp", "2024  {d}  {h}00  9{v}  {v}  2{v}"),
    (",North,,South,\nts,DO,Temp,DO,Temp", '1750{d}{h}000,{v},"2{v}",{v},2{v},'),
    ("", '{{"ts": "2024-03-{d} {h}:00", "values": {{"do": {v}, "aerator": "on"}}}}'),
    ("", "2024-03-{d} {h}:00 DO: {v} mg/L, Temp: 2{v} C"),
    ("<table><tr><th>时间<th>溶解氧", "<tr><td>2024年3月{d}日 {h}时<td>{v}"),
]
PIECES = [
    *',;\t"\n\0 .-:/#%(', "", "\r", "\ufeff", "１", "²", "0", "99", "1e999", "9" * 30, "NaN", "inf", "true", "time",
    "date", "day", "hour", "DO", "Temp", "pond", "unit", "value", "rain", "Pond 2", "°F", "UTC", "+99:99", "24:00",
    "2024-03-31 02:30",
]  # fmt: skip
OPTIONS = [
    *[ReadOptions()] * 5,
    ReadOptions(timezone="Europe/Berlin", pond="north"),
    ReadOptions(columns=(("time", "#1"), ("do", "#3 (%)"))),
    ReadOptions(columns=(("pond", "#2"), ("pond", "#4"), ("value", "#3")), date_order="mdy", decimal="comma"),
]


def tables():
    for header, row in SHAPES:
        rows = (row.format(d=26 + n // 3, h=f"{3 * (n % 3) + 1:02}", v=f"{3 + n}.{n}") for n in range(6))
        yield "\n".join([header, *rows]).strip("\n") + "\n"


def damaged(text, chance):
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(len(text) + 1)
        old, new = text[at : at + chance.choice([0, 1, 1, 2, 5, 30])], chance.choice(PIECES)
        text = text.replace(old, new) if old and chance.random() < 0.3 else text[:at] + new + text[at + len(old) :]
    return text


def workbook(text, chance):
    book, whole, broken = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    for line in text.splitlines():
        book.active.append(line.split(","))
    book.save(whole)
    with zipfile.ZipFile(whole) as source, zipfile.ZipFile(broken, "w") as archive:
        for name in source.namelist():
            xml = source.read(name).decode()
            archive.writestr(name, damaged(xml, chance) if "sheet1" in name else xml)
    return broken.getvalue()


def odd_file(chance):
    text, kind = chance.choice(list(tables())), chance.random()
    if kind < 0.1:
        return workbook(text, chance)
    content = damaged(text, chance).encode(chance.choice(["utf-8"] * 4 + ["utf-16", "gbk", "cp1252"]), "replace")
    return gzip.compress(content, mtime=0)[: chance.choice([20, 9999])] if kind < 0.15 else content


def check(content, options, folder):
    """Whether the file was read. Anything but a sound log or a refusal raises."""
    (folder / "log.csv").write_bytes(content)
    try:
        log = read_logs([folder / "log.csv"], options)
    except InputError:
        return False
    assert log.summary()
    assert not log.table.duplicated(["pond", "time"]).any()
    assert not np.isinf(log.table.iloc[:, 2:].to_numpy()).any()
    assert "do" not in log.table or log.table["do"].dropna().between(0, 110).all()
    write_csv(log.table, folder / "out.csv")
    return True


def main(seed, count):
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    warnings.simplefilter("error", RuntimeWarning)
    chance, read = random.Random(seed), 0
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(count):
            content, options = odd_file(chance), chance.choice(OPTIONS)
            signal.setitimer(signal.ITIMER_PROF, MOST_CPU_SECONDS)  # its signal ends the process
            try:
                read += check(content, options, Path(folder))
            except BaseException as error:
                error.add_note(f"{content!r} with {options}")
                raise
    print(read)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
