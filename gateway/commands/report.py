"""`pondcast report`."""

import subprocess
import sys
import time
from datetime import date, datetime, timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

import click
from msgspec.structs import replace

from gateway.commands.options import config_option, find_config
from gateway.config.reader import read_config
from gateway.config.schema import Config, Farm
from gateway.config.species import limits_of
from gateway.core.errors import InputError
from gateway.locale.languages import Languages
from gateway.outputs.report.figures import gather
from gateway.outputs.report.forms import rendered
from gateway.outputs.report.log_file import LogFile, OtherFormatError
from gateway.outputs.report.period import Period, date_at, days_period, month_period
from gateway.outputs.report.source import FarmFacts, Source, state_source
from gateway.outputs.report.water import FOR_NH3
from gateway.outputs.report.wording import caveats
from gateway.store import database
from gateway.store.ledger import PULLED_NAME, Ledger
from gateway.store.setup import PondSetup
from gateway.system.cores import give_way
from gateway.system.files import replacing

DAY = click.DateTime(["%Y-%m-%d"])
FORMS = {".html": "html", ".htm": "html", ".csv": "csv"}
PULLED_LOG, PULLED_CONFIG = "log.csv", "config/farm.toml"


@click.command()
@click.argument("place", metavar="[FOLDER_OR_LOG]", required=False, type=click.Path(path_type=Path, exists=True))
@click.option("--out", required=True, type=click.Path(path_type=Path), help="A name ending in .html or .csv.")
@click.option("--month", metavar="YYYY-MM", help="Default: the last whole month.")
@click.option("--from", "first", type=DAY, metavar="DATE", help="The first day, in place of --month.")
@click.option("--to", "last", type=DAY, metavar="DATE", help="The last day. Default: today.")
@click.option("--pond", "ponds", multiple=True, help="Only this pond; may be repeated.")
@click.option("--language", metavar="CODE", help="Default: the farm's.")
@click.option("--species", metavar="NAME", help="For a log with no configuration: sets the limits.")
@click.option("--timezone", metavar="ZONE", help="For a log with no configuration: the farm's time zone.")
@config_option
def report(
    place: Path | None,
    out: Path,
    month: str | None,
    first: datetime | None,
    last: datetime | None,
    ponds: tuple[str, ...],
    language: str | None,
    species: str | None,
    timezone: str | None,
    config_path: Path | None,
) -> None:
    """Write each pond's oxygen, alarms, feed, aerator hours and cost, to print on A4 or to open in a spreadsheet.

    It reads this gateway's history, or else the state folder, pulled folder or log that you name. The daemon may keep
    running.
    """
    give_way()
    if place and place.suffix == ".toml":
        place, config_path = None, place
    log = _log_of(place)
    if (form := FORMS.get(out.suffix.lower())) is None:
        raise InputError(f"--out {out}: end the name in .html to print it, or in .csv for a spreadsheet.")
    if log and out.exists() and out.samefile(log):
        raise InputError(f"{out} is the log that the report is made from: write to another name.")
    config = _config_of(place, log, config_path)
    if config and (species or timezone):
        raise InputError("--species and --timezone are for a log with no configuration: leave them out.")
    languages = config.farm.languages if config else Languages()
    language = language or (config.farm.translator().code if config else "en")
    if lacking := languages.lacks(language):
        raise InputError(lacking)

    farm = FarmFacts.of(config) if config else _bare_farm(log, timezone)
    period = _period(month, first, last, date_at(time.time(), ZoneInfo(farm.timezone)))
    if log:
        source = _log_source(farm, log, period, config.farm.timezone if config else timezone, species)
    else:
        assert config
        source = state_source(farm, Ledger(place or Path(config.farm.state_dir)), time.time())
    figures = gather(source, period, ponds)
    with replacing(out) as file:
        file.write(rendered(figures, form, languages[language]))
    for caveat in caveats(figures):
        click.echo(f"Note: {caveat.render()}", err=True)
    if place and log and place.is_dir() and figures.uncovered:
        click.echo("Note: A pull brings what the gateway still has of this, unless it runs release 0.1.0.", err=True)
    click.echo(f"Wrote {out}, for {period.first} to {period.last}.", err=True)


def _log_of(place: Path | None) -> Path | None:
    """None for a state folder."""
    if place is None or (place / database.FILE_NAME).is_file():
        return None
    if place.is_dir() and not (place / PULLED_LOG).is_file():
        raise InputError(f"{place} holds neither {database.FILE_NAME} nor {PULLED_LOG}: name a state or pulled folder.")
    return place / PULLED_LOG if place.is_dir() else place


def _config_of(place: Path | None, log: Path | None, named: Path | None) -> Config | None:
    if log is None:
        return find_config(named)
    if not named and (pulled := log.parent / PULLED_CONFIG).is_file() and log.name == PULLED_LOG:
        named = pulled
    return read_config(named, to_run=False) if named else None


def _bare_farm(log: Path | None, timezone: str | None) -> FarmFacts:
    try:
        farm = Farm(name=log.stem if log else "", timezone=timezone or "UTC")
    except ValueError as error:
        raise InputError(f"--timezone: {error}.") from None
    return FarmFacts(farm.name, farm.timezone)


def _period(month: str | None, first: datetime | None, last: datetime | None, today: date) -> Period:
    if month and (first or last):
        raise InputError("Give either --month, or --from and --to.")
    if last and not first:
        raise InputError("--to needs --from.")
    if first:
        return days_period(first.date(), last.date() if last else max(today, first.date()))
    return month_period(month or f"{today.replace(day=1) - timedelta(1):%Y-%m}")


def _log_source(farm: FarmFacts, path: Path, period: Period, timezone: str | None, species: str | None) -> Source:
    zone = ZoneInfo(farm.timezone)
    try:
        setup = PondSetup(species, limits_of(species)) if species else None
    except ValueError as error:
        raise InputError(f"--species: {error}.") from None
    read = partial(LogFile, period=period, zone=zone if timezone else None, names=("do", *FOR_NH3))
    try:
        log = read(path)
    except OtherFormatError as error:
        with TemporaryDirectory() as folder:
            log = read(_imported(path, Path(folder, "imported.csv"), timezone, str(error)))
    if setup:
        farm = replace(farm, ponds=dict.fromkeys(sorted(log.ponds_in(period.span(zone))), setup))
    ledger = Ledger(path.parent if path.name == PULLED_LOG else path, PULLED_NAME)  # any other log has none
    return Source(farm, log, ledger, time.time(), log.extent)


def _imported(path: Path, out: Path, timezone: str | None, cause: str) -> Path:
    """`pondcast import` reads any logger's or spreadsheet's file, with libraries that a gateway does not have."""
    options = ["--out", str(out), *(["--timezone", timezone] if timezone else [])]
    command = [sys.executable, "-P", "-m", "gateway", "import", str(path.absolute()), *options]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        problem = result.stderr.strip().removeprefix("Error: ")
        raise InputError(f"{cause} Turn it into a log with `pondcast import`, which says: {problem}")
    click.echo(result.stdout.rpartition("Wrote ")[0], err=True, nl=False)
    return out
