"""`pondcast backtest`."""

from datetime import datetime
from pathlib import Path

import click

from gateway.core.errors import InputError
from gateway.forecast.backtest import LOW_DO
from gateway.forecast.bundle import Bundle, load_bundle
from trainer.commands.arguments import bundle_path, check_output, data_argument, parse_time
from trainer.forecasts import forecast_table, run_over
from trainer.logs import ReadOptions, read_logs
from trainer.logs.options import log_options
from trainer.logs.write import write_csv


@click.command()
@click.argument("path", metavar="BUNDLE", callback=bundle_path)
@data_argument
@click.option("--from", "start", required=True, callback=parse_time, metavar="TIME", help="The first origin.")
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="CSV", help="The forecasts to write.")
@click.option(
    "--report", is_flag=False, flag_value="", metavar="[PAGE.html]", help="Also write a page on warnings and accuracy."
)
@click.option("--limit", type=float, metavar="MG/L", help=f"The DO that the report warns of.  [default: {LOW_DO:g}]")
@click.option(
    "--scenario",
    type=click.Choice(["off", "on"], False),
    help="Where aeration is known, write only this one of the two.",
)
@log_options
def backtest(
    path: Path,
    data: tuple[Path, ...],
    start: datetime,
    out: Path,
    report: str | None,
    limit: float | None,
    scenario: str | None,
    read_options: ReadOptions,
) -> None:
    """Forecast at every whole hour of a log, as the gateway would have. BUNDLE may be the word `starter`."""
    if limit is not None and report is None:
        raise InputError("--limit only applies to the report: add --report.")
    limit = LOW_DO if limit is None else limit
    check_output(out, [path, *data])
    bundle = load_bundle(path)
    page = None if report is None else _page_path(report, out, bundle, limit)
    if page:
        check_output(page, [path, *data])
    log = read_logs(data, read_options, known=start)
    click.echo(log.summary())
    if page and "do" not in log.table:
        raise InputError("The report needs a log with DO: name its column with --column do=NAME.")

    first, last = log.on_clock(start), log.table["time"].max()
    if first > last:
        raise InputError(f"The log ends at {last}, before --from: set an earlier time.")
    forecasts = list(run_over(bundle, log.table, first))
    if not forecasts:
        raise InputError(
            f"From {first} on, the log has too few readings for this bundle's models ({', '.join(bundle.models)}): "
            "check its columns, and that readings are at most an hour apart."
        )
    table = forecast_table(forecasts, log.table)
    write_csv(table[table["scenario"].isin([scenario, "as_logged"])] if scenario else table, out)
    click.echo(f"Wrote {len(forecasts):,} forecasts to {out}.")
    if not scenario and (table["scenario"] == "on").any():
        click.echo("Where aeration is known there are two scenarios, `off` and `on`: --scenario writes only one.")
    spans = [model.card.trained_on for model in bundle.models.values()]
    if flattered := any(span.holds(each.pond, each.origin) for span in spans for each in forecasts):
        click.echo("The bundle was trained on part of this span, so these flatter it: train with --until.")
    if page:
        from trainer.reports.backtest_page import write_report  # matplotlib is slow to import

        click.echo(write_report(page, bundle, log, first, limit, flattered))


def _page_path(report: str, out: Path, bundle: Bundle, limit: float) -> Path:
    page = Path(report) if report else out.with_suffix(".html")
    if page.suffix.lower() not in (".html", ".htm") or page.resolve() == out.resolve():
        raise InputError(f"--report {page} must end in .html and differ from --out: choose another name.")
    if "do" not in bundle.models:
        raise InputError("The report is about forecasts of DO, which this bundle does not make: leave out --report.")
    if not 0 < limit <= 14:
        raise InputError(f"--limit {limit:g} is no limit for DO: give mg/L above 0 and up to 14.")
    return page
