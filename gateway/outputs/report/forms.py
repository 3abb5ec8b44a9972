"""The two forms of a report."""

from gateway.locale.languages import translator
from gateway.outputs.report.figures import Figures


def rendered(figures: Figures, form: str, language: str) -> str:
    if form == "csv":
        from gateway.outputs.report.spreadsheet import Spreadsheet

        return Spreadsheet(figures, translator(language)).content()
    from gateway.outputs.report.document import document

    return document(figures, language, translator(language))
