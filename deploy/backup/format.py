"""The backup file: a gzip stream of records, each MessagePack after its length in four bytes.

The history goes as rows, so that making a backup needs no room on the card, and restoring one runs nobody else's SQL.
"""

import gzip
import os
import zlib
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import IO, Annotated, Literal

from msgspec import DecodeError, Meta, Struct, msgpack

from deploy.settings import MAIN
from gateway.core.errors import InputError
from gateway.core.formatting import printable

SIGNATURE = b"pondcast backup 1\n"
PIECE_BYTES = 1 << 20
MAX_RECORD_BYTES = 4 << 20
MAX_ROWS, MAX_COLUMNS, MAX_FILES = 2000, 200, 1000
MAX_SETTINGS_BYTES = 64 << 20
# A real history unpacks to about ten times its size.
MAX_EXPANSION, FREE_BYTES = 100, 64 << 20
LEAST_RECORD_BYTES = 4096  # a smaller one counts as this much

Blob = msgpack.Ext  # text and bytes cannot share one type
Row = Annotated[tuple[int | float | str | Blob | None, ...], Meta(max_length=MAX_COLUMNS)]
Newest = dict[str, tuple[int, float]]  # by table, the id and the time of its last row


class Header(Struct, tag=True):
    farm: str
    made_at: Annotated[float, Meta(ge=86400, lt=1e11)]
    migrations: int
    newest: Newest


class Piece(Struct, tag=True):
    """Part of a file. Its other parts follow in order."""

    folder: Literal["settings", "state"]
    name: str
    content: bytes

    def __post_init__(self) -> None:
        path = PurePosixPath(self.name)
        if not path.parts or path.is_absolute() or ".." in path.parts or str(path) != self.name or "\0" in self.name:
            raise ValueError("a file's name leads out of its folder")


class Rows(Struct, tag=True):
    table: str
    columns: Annotated[list[str], Meta(max_length=MAX_COLUMNS)]
    rows: Annotated[list[Row], Meta(max_length=MAX_ROWS)]


class End(Struct, tag=True):
    pass


Record = Header | Piece | Rows | End


class DamagedError(InputError):
    def __init__(self, cause: object) -> None:
        super().__init__(f"The backup is damaged ({printable(str(cause))[:200]}): use another copy.")


def encode(records: Iterable[Record]) -> Iterator[bytes]:
    packer = zlib.compressobj(3, wbits=31)
    yield packer.compress(SIGNATURE)
    for record in records:
        for content in _encoded(record):
            yield packer.compress(len(content).to_bytes(4) + content)
    yield packer.flush()


def _encoded(record: Record) -> Iterator[bytes]:
    content = msgpack.encode(record)
    if len(content) > MAX_RECORD_BYTES and isinstance(record, Rows) and (half := len(record.rows) // 2):
        for rows in (record.rows[:half], record.rows[half:]):
            yield from _encoded(Rows(record.table, record.columns, rows))
    else:
        yield content


def read(file: IO[bytes]) -> tuple[Header, Iterator[Piece | Rows]]:
    """The file is known to be whole only when the iterator has ended."""
    records = _records(file)
    if not isinstance(header := next(records, None), Header):
        raise DamagedError("it has no header")
    return header, _contents(records)


def verify(file: IO[bytes]) -> tuple[Header, dict[str, bytes]]:
    """Read all of it, and return the configuration's files."""
    header, contents = read(file)
    settings: dict[str, bytearray] = {}
    room = MAX_SETTINGS_BYTES
    for piece in contents:
        if isinstance(piece, Piece) and piece.folder == "settings":
            settings.setdefault(piece.name, bytearray()).extend(piece.content)
            if (room := room - len(piece.content)) < 0:
                raise DamagedError("its configuration is too large")
    if MAIN not in settings:
        raise DamagedError("it has no configuration")
    return header, {name: bytes(content) for name, content in settings.items()}


def _contents(records: Iterator[Record]) -> Iterator[Piece | Rows]:
    names = set()
    for record in records:
        if isinstance(record, Piece):
            names.add((record.folder, record.name))
        if isinstance(record, Header | End) or len(names) > MAX_FILES:
            raise DamagedError("its parts do not belong together")
        yield record


def _records(file: IO[bytes]) -> Iterator[Record]:
    room, decoder = FREE_BYTES + MAX_EXPANSION * file.seek(0, os.SEEK_END), msgpack.Decoder(Record)
    file.seek(0)
    is_gzip = file.read(2) == b"\x1f\x8b"
    file.seek(0)
    try:
        with gzip.GzipFile(fileobj=file, mode="rb") as stream:
            if (signature := is_gzip and stream.read(len(SIGNATURE))) != SIGNATURE:
                if signature and signature.startswith(SIGNATURE[:-2]):
                    raise InputError("The backup was made by a newer pondcast: upgrade this one.")
                raise InputError("The file is not a pondcast backup: name one that `pondcast backup` wrote.")
            while True:
                size = int.from_bytes(stream.read(4))
                if size > MAX_RECORD_BYTES or (room := room - max(size, LEAST_RECORD_BYTES)) < 0:
                    raise DamagedError("it unpacks to more than a backup can hold")
                record = decoder.decode(stream.read(size))
                if isinstance(record, End) and not stream.read(1):  # reading to the end tests gzip's checksum
                    return
                yield record
    except EOFError:
        raise DamagedError("it was cut short") from None
    except (gzip.BadGzipFile, zlib.error, DecodeError, ValueError, OverflowError, RecursionError) as error:
        raise DamagedError(error) from None
