"""The two forms of a report."""

from gateway.locale.languages import Language
from gateway.outputs.report.figures import Figures


def rendered(figures: Figures, form: str, language: Language) -> str:
    if form == "csv":
        from gateway.outputs.report.spreadsheet import Spreadsheet

        return Spreadsheet(figures, language).content()
    from gateway.outputs.report.document import document

    return document(figures, language)
