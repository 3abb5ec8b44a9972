"""Reads the rows below a header, a block at a time, so that memory holds numbers and not text."""

import io
from collections.abc import Collection, Iterator
from typing import TextIO

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gateway.core.errors import InputError
from trainer.logs.files import Sheet
from trainer.logs.import_report import ImportReport
from trainer.logs.layout import DELIMITERS, LINES_IN_A_CELL, LONGEST_LINE, Layout, delimited
from trainer.logs.numbers import BLANK_CELLS

BLOCK_CHARACTERS = 4_000_000


def _block(text: TextIO) -> str:
    block = text.read(BLOCK_CHARACTERS) + text.readline(LONGEST_LINE)
    for _ in range(LINES_IN_A_CELL):
        if block.count('"') % 2 == 0:
            break
        block += text.readline(LONGEST_LINE)
    return block


def blocks(
    sheet: Sheet,
    layout: Layout,
    texts: Collection[int],
    numbers: Collection[int],
    mark: str | None,
    report: ImportReport,
) -> Iterator[pd.DataFrame]:
    """Columns by number, rows by line. One more column than the header has holds whatever spills over."""
    width, line = len(layout.names), layout.data_line
    header = layout.delimiter.join(map(str, range(width + 1))) + "\n"
    last_if_spaced = [] if layout.separator in DELIMITERS else [width - 1]  # empty, it shows that a cell is missing
    with sheet.from_line(line) as text:
        while block := _block(text):
            block = block.replace("\0", "")
            whole, _, last = block.rpartition("\n")
            if last.count('"') % 2:
                report.rows += 1
                report.drop("cut off", 1, f"the last line of {sheet.title}")
                block = whole
            try:
                frame = pd.read_csv(
                    io.BytesIO((header + delimited(block, layout.separator)).encode()),
                    sep=layout.delimiter,
                    usecols=sorted({*texts, *numbers, width - 1, width}),
                    dtype={str(column): object for column in texts},
                    na_values={str(column): BLANK_CELLS for column in {*numbers, width} - {*texts, *last_if_spaced}},
                    keep_default_na=False,
                    decimal=mark or ".",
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
            line += lines
            if len(frame):
                yield frame


def _swallows_rows(block: str, layout: Layout) -> bool:
    """Whether a quoted stretch holds whole rows, as opposed to a remark of several lines."""
    return any(
        part.count("\n") > 1 and part.count(layout.delimiter) > len(layout.names) for part in block.split('"')[1::2]
    )


def _open_quote(sheet: Sheet, block: str, first_line: int) -> str:
    at = next((at for at, line in enumerate(block.split("\n")) if line.count('"') % 2), 0)
    return f"{sheet.title}: the quotation mark on line {first_line + at} is not closed: remove it or close it."


def misaligned(frame: pd.DataFrame, layout: Layout) -> NDArray[np.bool_]:
    """Rows whose numbers may stand under the wrong headers, as after a decimal comma between commas."""
    width = len(layout.names)
    spilt = pd.to_numeric(frame[width], errors="coerce").notna()
    if layout.separator not in DELIMITERS:
        spilt |= frame[width - 1] == ""
    return spilt.to_numpy()
