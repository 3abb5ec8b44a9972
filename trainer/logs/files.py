"""Opens files, folders and workbooks as sheets of text, within the limits on size."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TextIO, cast

import chardet
from python_calamine import CalamineError, CalamineWorkbook

from gateway.core.errors import InputError
from trainer.logs.documents import as_text, row_reader, sheet_extent
from trainer.logs.import_report import NoReadingsError

MOST_LINES = 30_000_000
MOST_BYTES = 3_000_000_000
MOST_DOCUMENT_BYTES = 500_000_000  # whatever is no plain table, such as a workbook, is held in memory whole
MOST_EMPTY_CELLS = 5_000_000
SUFFIXES = {
    ".csv", ".tsv", ".txt", ".dat", ".log", ".rdb", ".cdf", ".json", ".jsonl", ".htm", ".html",
    ".xlsx", ".xlsm", ".xls", ".ods", ".gz",
}  # fmt: skip
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "cp1252"]
_HIDDEN = (".", "~$", "__MACOSX")
_BLOCK_BYTES = 1 << 17
_TELLING_CHARACTERS = 8000
_GZIP, _ZIP, _XLS = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


@dataclass(frozen=True)
class Sheet:
    path: Path
    open: Callable[[], TextIO]
    tab: str | None = None
    first_line: int = 1  # later, for a second table in one sheet

    @property
    def title(self) -> str:
        title = f"{self.path}, sheet {self.tab}" if self.tab else str(self.path)
        return f"{title}, from line {self.first_line}" if self.first_line > 1 else title

    @contextmanager
    def from_line(self, line: int) -> Iterator[TextIO]:
        with self.open() as text:
            for _ in range(line - 1):
                text.readline()
            yield text


@dataclass(frozen=True)
class LogFile:
    path: Path
    named: bool  # by the user, as opposed to found in a folder
    telling_bytes: bytes  # the first block that is not plain ASCII, or else the first block
    size: int


def expand(paths: Sequence[Path]) -> dict[Path, bool]:
    """Each file once, with whether it was named or found in a folder."""
    found: dict[Path, tuple[Path, bool]] = {}
    for path in map(Path, paths):
        if not path.exists():
            raise InputError(f"{path} does not exist: check the name.")
        if not path.is_dir():
            found[path.resolve()] = (path, True)
            continue
        logs = [file for file in sorted(path.rglob("*")) if file.is_file() and file.suffix.lower() in SUFFIXES]
        inside = [file for file in logs if not any(part.startswith(_HIDDEN) for part in file.relative_to(path).parts)]
        if not inside:
            raise InputError(f"{path} holds no file ending in {', '.join(sorted(SUFFIXES))}: name the files.")
        for file in inside:
            found.setdefault(file.resolve(), (file, False))
    return dict(found.values())


def refuse_overwriting(out: Path, inputs: Sequence[Path]) -> None:
    if out.exists() and any(out.samefile(path) for path in expand(inputs)):
        raise InputError(f"{out} is one of the files to be read: write to another name or folder.")


def find_files(paths: Sequence[Path]) -> list[LogFile]:
    """One quick pass over the bytes, so that too much is refused before any of it is parsed."""
    files, lines, total = [], 0, 0
    for path, named in expand(paths).items():
        if not path.is_file():
            raise InputError(f"{path} is not a regular file: save the data to a file first.")
        telling, size = b"", 0
        with explaining_damage(path), _bytes(path) as file:
            while block := file.read(_BLOCK_BYTES):
                if not telling or (telling.isascii() and not block.isascii()):
                    telling = block
                lines, size = lines + (block.count(b"\n") or block.count(b"\r")), size + len(block)
                if lines > MOST_LINES or total + max(size, path.stat().st_size) > MOST_BYTES:
                    raise InputError(
                        f"{path} takes this read past its limit of {MOST_LINES:,} lines or {MOST_BYTES / 1e9:g} GB: "
                        "read fewer ponds or years at a time."
                    )
        total += size
        files.append(LogFile(path, named, telling, size))
    return files


@contextmanager
def explaining_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise InputError(f"{path} mixes text encodings or is damaged: save it again as UTF-8.") from error
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is a damaged or unfinished gzip file: copy it again.") from error
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is no readable workbook ({error}): unpack it, or save it as CSV.") from error


def _bytes(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        packed = file.read(2) == _GZIP
    return cast(IO[bytes], gzip.open(path)) if packed else path.open("rb")


def sheets(file: LogFile) -> Iterator[Sheet]:
    path = file.path
    with _bytes(path) as content:
        is_workbook = content.read(4) in (_ZIP, _XLS)
    if is_workbook:
        yield from _workbook(file)
        return
    # Each name counts once, and the NULs that a power cut leaves on a memory card do not count at all.
    cells = dict.fromkeys(re.split(rb"[,;\t\n\d]+", file.telling_bytes.replace(b"\0", b"")))
    telling = b" ".join([cell for cell in cells if not cell.isascii()] or cells)
    encoding = chardet.detect(telling, include_encodings=ENCODINGS)["encoding"]
    if encoding is None:
        raise NoReadingsError(f"{path} is neither text nor a workbook: export it from the logger's program as CSV.")
    sheet = Sheet(path, lambda: io.TextIOWrapper(_bytes(path), encoding))
    with sheet.open() as text:
        if read_rows := row_reader(text.read(_TELLING_CHARACTERS)):
            _check_document_size(path, file.size)
            text.seek(0)
            sheet = Sheet(path, as_text(read_rows(text, path)))
    yield sheet


def _check_document_size(path: Path, size: int) -> None:
    if size > MOST_DOCUMENT_BYTES:
        limit = f"{MOST_DOCUMENT_BYTES / 1e6:g} MB (unpacked)"
        raise InputError(f"{path} is past the limit of {limit} for all but plain tables: save it as CSV.")


def _check_extent(path: Path, rows: int, columns: int, size: int) -> None:
    if rows * columns > max(MOST_EMPTY_CELLS, size):
        raise InputError(
            f"{path} has a sheet that reaches row {rows:,} and column {columns:,}, but is almost empty: "
            "delete the stray cells far from the table (Ctrl+End goes there), or copy the table to a new workbook."
        )


def _workbook(file: LogFile) -> Iterator[Sheet]:
    _check_document_size(file.path, file.size)
    with _bytes(file.path) as unpacked:
        content = io.BytesIO(unpacked.read())
    size = file.size
    if zipfile.is_zipfile(content):
        archive = zipfile.ZipFile(content)
        _check_document_size(file.path, size := sum(member.file_size for member in archive.infolist()))
        for name in (name for name in archive.namelist() if re.search(r"(?i)(sheet\d*|content)\.xml$", name)):
            _check_extent(file.path, *sheet_extent(archive.read(name)), size)  # loading makes room for every cell
    content.seek(0)
    book = CalamineWorkbook.from_filelike(content)
    for name in book.sheet_names:
        if (tab := book.get_sheet_by_name(name, load_merged_cells=False)).height:
            _check_extent(file.path, tab.total_height + 1, tab.total_width + 1, size)
            yield Sheet(file.path, as_text(tab.to_python(skip_empty_area=False)), name)
