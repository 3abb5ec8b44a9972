"""Reads the rows below a header, a block at a time, so that memory holds numbers and not text."""

import io
import re
from collections.abc import Iterable, Iterator
from typing import TextIO

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gateway.core.errors import InputError
from trainer.logs.files import Sheet
from trainer.logs.import_report import ImportReport
from trainer.logs.layout import DELIMITERS, FIRST_ROWS, LINES_IN_A_CELL, LONGEST_LINE, Layout, delimited, split_line
from trainer.logs.numbers import BLANK_CELLS

BLOCK_CHARACTERS = 4_000_000
_ALL_BUT_COMMAS = bytes(set(range(256)) - set(b",\n"))


def _block(text: TextIO) -> str:
    block = text.read(BLOCK_CHARACTERS) + text.readline(LONGEST_LINE)
    for _ in range(LINES_IN_A_CELL):
        if block.count('"') % 2 == 0:
            break
        block += text.readline(LONGEST_LINE)
    return block


def blocks(
    sheet: Sheet, layout: Layout, texts: list[int], numbers: dict[int, str], report: ImportReport
) -> Iterator[tuple[pd.DataFrame, NDArray[np.bool_]]]:
    """Columns by number and rows by line, with a mask of the rows whose cells do not line up with the header."""
    width, line = len(layout.names), layout.data_line
    header = f"{layout.delimiter.join(map(str, range(width + 1)))}\n".encode()  # the last holds what spills over
    last_if_spaced = [] if layout.separator in DELIMITERS else [width - 1]  # empty, it shows that a cell is missing
    with sheet.from_line(line) as text:
        while block := _block(text):
            block = block.replace("\0", "")
            whole, _, last = block.rpartition("\n")
            if last.count('"') % 2:
                report.rows += 1
                report.drop("cut off", 1, f"the last line of {sheet.title}")
                block = whole
            content = delimited(block, layout.separator).encode()
            try:
                frame = pd.read_csv(
                    io.BytesIO(header + content),
                    sep=layout.delimiter,
                    usecols=sorted({*texts, *numbers, width - 1, width}),
                    dtype={str(column): object for column in texts},
                    na_values={str(column): BLANK_CELLS for column in {*numbers, width} - {*texts, *last_if_spaced}},
                    keep_default_na=False,
                    decimal=layout.decimal_mark or ".",
                    index_col=False,
                    skipinitialspace=True,
                    skip_blank_lines=False,
                    low_memory=False,
                ).rename(columns=int)
            except pd.errors.ParserError as error:
                raise InputError(_open_quote(sheet, block, line)) from error
            lines = block.count("\n") + (not block.endswith("\n"))
            if lines > len(frame) and _swallows_rows(block, layout):
                raise InputError(_open_quote(sheet, block, line))
            frame.index += line
            shifted = pd.to_numeric(frame[width], errors="coerce").notna() | (frame[last_if_spaced] == "").any(axis=1)
            if layout.separator == "," and b"," * width in (commas := content.translate(None, _ALL_BUT_COMMAS)):
                shifted |= frame.index.isin([line + at for at in _split_rows(block, commas, layout, numbers)])
            line += lines
            if len(frame):
                yield frame, shifted.to_numpy()


def _swallows_rows(block: str, layout: Layout) -> bool:
    """Whether a quoted stretch holds whole rows, as opposed to a remark of several lines."""
    stretches = block.split('"')[1::2]
    return any(each.count("\n") > 1 and each.count(layout.delimiter) > len(layout.names) for each in stretches)


def _open_quote(sheet: Sheet, block: str, first_line: int) -> str:
    at = next((at for at, line in enumerate(block.split("\n")) if line.count('"') % 2), 0)
    return f"{sheet.title}: the quotation mark on line {first_line + at} is not closed: remove it or close it."


def _form(cells: Iterable[str]) -> float:
    """2 where any cell has decimals, else 1 for whole numbers, 0 for text, and NaN for nothing."""
    text = "\n".join(set(cells) - {"0", *BLANK_CELLS})
    return 2 if re.search(r"\d[.,]\d", text) else float(bool(re.search(r"(?m)^-?\d+$", text))) if text else np.nan


def _split_rows(block: str, commas: bytes, layout: Layout, numbers: dict[int, str]) -> Iterator[int]:
    """Extra commas may only end a row. But a comma within a number or a name leaves cells of a simpler form."""
    usual = [2 if numbers.get(at) in ("do", "temp") else _form(layout.cells(at)) for at in range(max(numbers) + 1)]
    leading = [at for at in numbers if numbers[at] == "do"] or list(numbers)
    lines, counts = block.split("\n"), np.fromiter(map(len, commas.split(b"\n")), int)
    for rows in (np.flatnonzero(counts == count) for count in pd.unique(counts) if count >= len(layout.names)):
        some = [row for at in rows[:FIRST_ROWS] if len(row := split_line(lines[at], ",")) > len(layout.names)]
        forms = [_form(cells) for cells in zip(*some, strict=False)]
        # Whole numbers side by side, where DO should be, outweigh the user's word.
        halved = some and any(forms[at] != 2 and 1 in (*forms[at - 1 : at], forms[at + 1]) for at in leading)
        if (halved or not layout.said_points) and any(own < form for own, form in zip(forms, usual, strict=False)):
            yield from rows.tolist()
