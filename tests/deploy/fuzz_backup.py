"""Restores changed copies of a backup, under a cap on memory and time: fuzz_backup BACKUP FOLDER [ROUNDS]."""

import gzip
import io
import random
import resource
import sys
import time
from contextlib import closing
from pathlib import Path

from msgspec import structs

from deploy.backup.format import MAX_RECORD_BYTES, SIGNATURE, End, Piece, Rows, encode, read, verify
from deploy.backup.restoration import Restoration
from gateway.core.errors import InputError

ODD_TEXTS = ["", ".", "../x", "/x", "a//b", "\0", "x" * 300, "farm.toml/x", "history.sqlite", "]; --", "sqlite_master"]
ODD_VALUES = [*ODD_TEXTS, None, -1, 2**64 - 1, 1e308, float("nan"), b"\xff", [], [[]], [[None] * 40], {"a": {}}]
chance = random.Random(0)


def scrambled(content):
    start = chance.randrange(len(content))
    return (
        content[:start] + chance.randbytes(chance.choice([0, 1, 1, 4])) + content[start + chance.choice([1, 4, 999]) :]
    )


def rearranged(records):
    records = list(records)
    record = records[index := chance.randrange(len(records) - 1)]
    if isinstance(record, Rows) and chance.random() < 0.5:
        row = list(chance.choice(record.rows))
        row[chance.randrange(len(row))] = chance.choice(ODD_VALUES)
        records[index] = structs.replace(record, rows=[row])
    elif chance.random() < 0.2:
        records.insert(chance.randrange(len(records)), records.pop(index))
    else:
        records[index] = record = record.__copy__()
        setattr(record, chance.choice(record.__struct_fields__), chance.choice(ODD_VALUES))
    return b"".join(encode(records))


def bombs(header):
    rows = b"\x84\xa4type\xa4Rows\xa5table\xa1x\xa7columns\x90\xa4rows"
    many = MAX_RECORD_BYTES - 100
    yield gzip.compress(SIGNATURE + b"\xff" * 8)
    for body in (
        b"\xdd" + many.to_bytes(4) + b"\x90" * many,
        b"\xdd\xff\xff\xff\xff",
        b"\x91" * many,
        b"\x91\xdd" + many.to_bytes(4) + b"\x80" * many,
    ):
        yield gzip.compress(SIGNATURE + len(rows + body).to_bytes(4) + rows + body)
    yield b"".join(encode([header, *[Piece("settings", "farm.toml", bytes(1 << 20))] * 200]))
    yield b"".join(encode([header, *[Rows("readings", [], [])] * 100_000]))
    yield b"".join(encode([header, *(Piece("state", str(number), b"") for number in range(5000))]))


def is_restored(content, folder):
    began = time.process_time()
    try:
        verify(io.BytesIO(content))
        with closing(Restoration(io.BytesIO(content), folder, force=True)):
            return True
    except InputError:
        return False
    finally:
        assert time.process_time() - began < 5
        assert not [*folder.glob("*"), *folder.parent.glob("x")]


def main(backup, folder, rounds=80):
    resource.setrlimit(resource.RLIMIT_AS, (300 << 20, 300 << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (int(rounds), int(rounds)))
    whole, folder = Path(backup).read_bytes(), Path(folder)
    header, contents = read(io.BytesIO(whole))
    records, plain = [header, *contents, Piece("state", "learned", b"x"), End()], gzip.decompress(whole)
    assert is_restored(whole, folder)
    assert not any(is_restored(bomb, folder) for bomb in bombs(header))
    for _ in range(int(rounds)):
        if is_restored(damaged := scrambled(whole), folder):
            assert gzip.decompress(damaged) == plain
        is_restored(gzip.compress(scrambled(plain), 1), folder)
        is_restored(rearranged(records), folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
