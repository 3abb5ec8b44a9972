"""`pondcast replay`."""

import os
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, fields
from pathlib import Path

import click
import pandas as pd
from msgspec.structs import replace

from gateway.config.devices import Aerator
from gateway.config.reader import read_config
from gateway.config.schema import Config, Farm, Pond
from gateway.core.errors import InputError
from trainer.logs import ReadOptions, read_logs
from trainer.logs.files import refuse_overwriting
from trainer.logs.options import log_options
from trainer.logs.write import write_csv
from trainer.replay import AERATING, Episode, PondReplay

WEEK = 7 * 86400
FORECAST_SECONDS = 15 * 60
ROWS_WORTH_A_PROCESS = 10_000


@click.command()
@click.argument("logs", metavar="LOG...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="CSV", help="The events to write.")
@click.option("--species", metavar="NAME", help="Sets the limits of every pond.")
@click.option("--aerators", type=click.IntRange(0, 50), metavar="N", help="In each pond.  [default: 1]")
@click.option(
    "--config", "config_path", type=click.Path(path_type=Path), metavar="FILE", help="Take the ponds from it."
)
@click.option("--bundle", default="starter", show_default=True, metavar="BUNDLE", help="The word none: no forecasts.")
@log_options
def replay(
    logs: tuple[Path, ...],
    out: Path,
    species: str | None,
    aerators: int | None,
    config_path: Path | None,
    bundle: str,
    read_options: ReadOptions,
) -> None:
    """Run the gateway's controller over a log, to see how often it would have woken you."""
    if config_path and (species or aerators is not None):
        raise InputError("The configuration already gives the species and the aerators: leave out those options.")
    if not (config_path or species):
        raise InputError("The limits depend on the stock: add --species NAME, or --config FILE.")
    config = read_config(config_path) if config_path else None
    if out.is_dir():
        raise InputError(f"{out} is a folder: give the name of a file to write.")
    refuse_overwriting(out, [*logs, *(path for path in (Path(bundle), config_path) if path and path.exists())])
    stock = None if config else _stock(str(species), 1 if aerators is None else aerators)
    log = read_logs(logs, read_options)
    click.echo(log.summary())
    if "do" not in log.table:
        raise InputError("A replay needs a log with DO: name its column with --column do=NAME.")

    zone = log.table["time"].dt.tz
    # Times without a zone are the farm's clock already, which UTC leaves as it is.
    farm = replace(
        config.farm if config else Farm(name="replay", timezone="UTC"),
        timezone="UTC" if zone is None else _zone_name(zone, config),
    )
    ponds = {str(name): rows for name, rows in log.table.groupby("pond", observed=True) if rows["do"].notna().any()}
    jobs = [(farm, stock or _configured(config, name), name, rows, bundle) for name, rows in ponds.items()]
    workers = min(len(jobs), os.cpu_count() or 1, 1 + len(log.table) // ROWS_WORTH_A_PROCESS)
    if workers > 1:
        with ProcessPoolExecutor(workers) as pool:
            results = list(pool.map(_replay_pond, *zip(*jobs, strict=True)))
    else:
        results = [_replay_pond(*job) for job in jobs]

    episodes = [episode for found, _ in results for episode in found]
    table = pd.DataFrame(map(asdict, episodes), columns=[field.name for field in fields(Episode)])
    for column in ("start", "end"):
        table[column] = pd.to_datetime(table[column].astype(float).round(), unit="s", utc=True).dt.tz_convert(zone)
    write_csv(table.fillna({"severity": ""}), out)
    click.echo(_summary(episodes, sum(seconds for _, seconds in results) / WEEK))
    click.echo(f"Wrote {len(episodes):,} events to {out}.")


def _stock(species: str, aerators: int) -> Pond:
    names = [f"aerator-{number + 1}" for number in range(aerators)]
    try:
        return Pond(
            name="pond", species=species, aerators=tuple(Aerator(name=n, relay="tasmota", topic=n) for n in names)
        )
    except ValueError as error:
        raise InputError(f"--species: {error}.") from None


def _configured(config: Config | None, name: str) -> Pond:
    ponds = config.ponds if config else ()
    if match := [pond for pond in ponds if pond.name == name] or [
        p for p in ponds if p.name.casefold() == name.casefold()
    ]:
        return match[0]
    known = ", ".join(pond.name for pond in ponds)
    raise InputError(f"The log has a pond {name!r}, and the configuration only {known}: use --pond, or --species.")


def _zone_name(zone: object, config: Config | None) -> str:
    return config.farm.timezone if config else getattr(zone, "key", "UTC")


def _replay_pond(farm: Farm, pond: Pond, name: str, rows: pd.DataFrame, bundle: str) -> tuple[list[Episode], float]:
    played = PondReplay(farm, replace(pond, name=name), rows)
    if bundle == "none":
        return played.episodes(), played.seconds_covered
    from gateway.forecast.bundle import STARTER, load_bundle  # slow to import
    from trainer.forecasts import by_pond

    loaded = load_bundle(STARTER if bundle == "starter" else Path(bundle))
    (episodes,) = by_pond(played.episodes, loaded, rows, rows["time"].min(), FORECAST_SECONDS)
    return episodes, played.seconds_covered


def _summary(episodes: list[Episode], weeks: float) -> str:
    counts = Counter((episode.kind, episode.severity) for episode in episodes if episode.kind != AERATING)
    kinds = sorted({kind for kind, severity in counts if severity != "notice"})
    kinds.sort(key=lambda kind: -counts[kind, "critical"])

    def row(name: str, calls: int, warnings: int) -> str:
        return f"{name:<22}" + "".join(
            f"{count:>8,} {f'({count / max(weeks, 1e-9):.2f})':<9}" for count in (calls, warnings)
        )

    return "\n".join(
        [
            f"\nAlarms in {weeks:.1f} pond-weeks. In brackets: for each pond-week.",
            f"{'':<22}{'Calls':>8} {'':<9}{'Warnings':>8}",
            *(row(kind, counts[kind, "critical"], counts[kind, "warning"]).rstrip() for kind in kinds),
            row(
                "all", *(sum(counts[kind, severity] for kind in kinds) for severity in ("critical", "warning"))
            ).rstrip(),
            "\nA call is a critical alarm: it wakes someone. Recorded water cannot answer the aerators,",
            "so oxygen alarms are counted even where aerators would have prevented them. A gap counts as a lost probe.",
        ]
    )
