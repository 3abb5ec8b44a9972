"""`pondcast backtest`."""

from datetime import datetime
from pathlib import Path

import click

from gateway.core.errors import InputError
from gateway.forecast.bundle import Bundle, load_bundle
from gateway.forecast.scoring import LOW_DO
from trainer.commands.arguments import bundle_path, check_output, data_argument, parse_time
from trainer.forecasts import forecast_table, hourly_table, on_the_hour
from trainer.logs import ReadOptions, read_logs
from trainer.logs.options import log_options
from trainer.logs.write import write_csv
from trainer.pond_logs import unix_times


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
    if page:
        from trainer.reports.backtest_page import write_report  # matplotlib is slow to import
        from trainer.reports.study import replayed, study_warnings

        made = replayed(bundle, log.table, first)
        table = forecast_table(on_the_hour(made, log.table, first), log.table)
    else:
        table = hourly_table(bundle, log.table, first)
    if table.empty:
        raise InputError(
            f"From {first} on, the log has too few readings for this bundle's models ({', '.join(bundle.models)}): "
            "check its columns, and that readings are at most an hour apart."
        )
    write_csv(table[table["scenario"].isin([scenario, "as_logged"])] if scenario else table, out)
    origins = table.loc[table["horizon_min"] <= 60, ["pond", "origin"]].drop_duplicates()
    click.echo(f"Wrote {len(origins):,} forecasts to {out}.")
    if not scenario and (table["scenario"] == "on").any():
        click.echo("Where aeration is known there are two scenarios, `off` and `on`: --scenario writes only one.")
    spans = [model.card.trained_on for model in bundle.models.values()]
    times = zip(origins["pond"], unix_times(origins["origin"]).tolist(), strict=True)
    if flattered := any(span.holds(pond, time) for pond, time in times for span in spans):
        click.echo("The bundle was trained on part of this span, so these flatter it: train with --until.")
    if page:
        click.echo(write_report(page, bundle, log, first, study_warnings(made, log.table, first, limit), flattered))


def _page_path(report: str, out: Path, bundle: Bundle, limit: float) -> Path:
    page = Path(report) if report else out.with_suffix(".html")
    if page.suffix.lower() not in (".html", ".htm") or page.resolve() == out.resolve():
        raise InputError(f"--report {page} must end in .html and differ from --out: choose another name.")
    if "do" not in bundle.models:
        raise InputError("The report is about forecasts of DO, which this bundle does not make: leave out --report.")
    if not 0 < limit <= 14:
        raise InputError(f"--limit {limit:g} is no limit for DO: give mg/L above 0 and up to 14.")
    return page
