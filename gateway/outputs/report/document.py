"""The report as one HTML file that needs no other, laid out for A4."""

from pathlib import Path

import bottle

from gateway import __version__
from gateway.core.message import Message
from gateway.locale.languages import Language
from gateway.outputs.labels import MODEL_TRANSLATED
from gateway.outputs.report import chart, tables, wording
from gateway.outputs.report.figures import Figures

HERE = Path(__file__).parent


def document(figures: Figures, language: Language) -> str:
    """The template escapes every value. `_` translates a literal, `t` the content of a cell."""

    def text(cell: tables.Cell) -> str:
        if isinstance(cell, list):
            return " ".join(map(text, cell))
        return cell if isinstance(cell, str) else cell.render(language)

    html: str = bottle.SimpleTemplate(name="document", lookup=[str(HERE)]).render(
        _=lambda template, **values: Message(template, values).render(language),
        t=text,
        language=language,
        MODEL_TRANSLATED=MODEL_TRANSLATED,
        style=(HERE / "document.css").read_text(encoding="utf-8"),
        version=__version__,
        figures=figures,
        caveats=list(wording.caveats(figures)),
        tables=tables,
        chart=chart,
    )
    return html
