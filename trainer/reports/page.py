"""Builds one HTML file that needs nothing else to be read. Every string passed in is shown as text."""

import base64
import io
import warnings
from collections.abc import Collection, Iterable, Sequence
from html import escape
from importlib.resources import files
from pathlib import Path

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gateway.system.files import replacing

# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#cc79a7",
    "#56b4e9",
    "#6b7480",
)
COLOURS = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY)


def new_plot(x_label: str, y_label: str, height: float = 3.0, columns: int = 1) -> tuple[Figure, Axes]:
    """Empty axes in the page's style, to be drawn on and handed to `Page.plot`; `figure.axes` has any others."""
    figure = Figure(figsize=(9, height), layout="constrained")
    for axes in figure.subplots(ncols=columns, squeeze=False)[0]:
        axes.set_prop_cycle(color=COLOURS)
        axes.set(xlabel=x_label, ylabel=y_label, axisbelow=True)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#e6e9ed")
    return figure, figure.axes[0]


class Page:
    def __init__(self, title: str, subtitle: str = "") -> None:
        self._title = escape(title)
        self._parts = [f"<h1>{self._title}</h1>", f'<p class="quiet">{escape(subtitle)}</p>']

    def heading(self, text: str) -> None:
        self._parts.append(f"<h2>{escape(text)}</h2>")

    def paragraph(self, text: str) -> None:
        self._parts.append(f"<p>{escape(text)}</p>")

    def headlines(self, figures: Iterable[tuple[str, str]]) -> None:
        """A row of large figures, each given with what it means."""
        cards = "".join(f"<li><b>{escape(value)}</b>{escape(meaning)}</li>" for value, meaning in figures)
        self._parts.append(f'<ul class="headlines">{cards}</ul>')

    def table(self, header: Sequence[str], rows: Iterable[Sequence[str]], highlight: Collection[int] = ()) -> None:
        """The first cell names its row; `highlight` holds the numbers of the rows to set in bold."""
        lines = ["<tr>" + "".join(f'<th scope="col">{escape(cell)}</th>' for cell in header) + "</tr>"]
        for number, (name, *cells) in enumerate(rows):
            start = '<tr class="highlight">' if number in highlight else "<tr>"
            values = "".join(f"<td>{escape(cell)}</td>" for cell in cells)
            lines.append(f'{start}<th scope="row">{escape(name)}</th>{values}</tr>')
        self._parts.append(f'<div class="wide"><table>{"".join(lines)}</table></div>')

    def plot(self, figure: Figure, caption: str) -> None:
        """Users' names belong in the caption: matplotlib would read `$` in them as mathematics."""
        picture = io.BytesIO()
        with rc_context({"svg.fonttype": "none", "svg.hashsalt": "pondcast"}), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser's fonts draw the text
            figure.savefig(picture, format="svg", metadata={"Date": None})
        source = "data:image/svg+xml;base64," + base64.b64encode(picture.getvalue()).decode()
        text = escape(caption)
        self._parts.append(f'<figure><img src="{source}" alt="{text}"><figcaption>{text}</figcaption></figure>')

    def verbatim(self, text: str) -> None:
        self._parts.append(f"<pre>{escape(text)}</pre>")

    def html(self) -> str:
        style = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
        body = "\n".join(self._parts)
        return (
            '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f"<title>{self._title}</title><style>{style}</style></head>\n<body><main>{body}</main></body></html>\n"
        )

    def write(self, path: Path) -> None:
        with replacing(path) as file:
            file.write(self.html())
