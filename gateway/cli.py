"""The `pondcast` command. Subcommands are named here and imported only when run, so that each starts quickly."""

import importlib
import sys
from typing import NamedTuple

import click

from gateway import __version__
from gateway.core.errors import PondcastError


class Entry(NamedTuple):
    target: str
    summary: str
    extra: str | None = None


COMMANDS = {
    "On the gateway": {
        "init": Entry("gateway.commands.init:init", "Write a configuration, also from a list of ponds."),
        "scan": Entry("gateway.commands.scan:scan", "Find what answers on an RS485 port."),
        "address": Entry("gateway.commands.address:address", "Give new probes and relay boards their addresses."),
        "check": Entry("gateway.commands.check:check", "Read every probe and relay once."),
        "run": Entry("gateway.commands.run:run", "Guard the ponds."),
        "commission": Entry("gateway.commands.commission:commission", "Walk the farm, and prove each device."),
        "calibrate": Entry("gateway.commands.calibrate:calibrate", "Calibrate a probe in air or in buffers."),
        "status": Entry("deploy.commands.status:status", "Show ponds and alarms, here or on other gateways."),
        "ack": Entry("gateway.commands.operate:ack", "Acknowledge or shelve alarms."),
        "set": Entry("gateway.commands.operate:set_", "Switch aerators, or change a pond's mode or limits."),
        "record": Entry("gateway.commands.operate:record", "Note a reading by hand, the feed or a cleaning."),
        "strike": Entry("gateway.commands.operate:strike", "Strike out a mistyped entry."),
        "export": Entry("gateway.commands.export:export", "Write the history as a log."),
        "report": Entry("gateway.commands.report:report", "Write a month's report, to print or for a spreadsheet."),
    },
    "Logs and models": {
        "import": Entry("trainer.commands.import_:import_", "Turn logger exports into one log.", "logs"),
        "train": Entry("trainer.commands.train:train", "Train a bundle on logs.", "train"),
        "backtest": Entry("trainer.commands.backtest:backtest", "Run a bundle's forecasts over a log.", "train"),
        "replay": Entry("trainer.commands.replay:replay", "See how often a log would have woken you.", "logs"),
        "compare": Entry("trainer.commands.compare:compare", "Find the method that suits a farm.", "train"),
    },
    "Over SSH": {
        "install": Entry("deploy.commands.install:install", "Install or upgrade a gateway."),
        "push": Entry("deploy.commands.push:push", "Send a bundle to gateways."),
        "rollback": Entry("deploy.commands.push:rollback", "Go back to the bundle before."),
        "pull": Entry("deploy.commands.pull:pull", "Fetch new history and the configuration."),
        "backup": Entry("deploy.commands.backup:backup", "Save all that a gateway has in one file."),
        "restore": Entry("deploy.commands.backup:restore", "Put a backup on a gateway, also on a fresh card."),
    },
    "Many farms": {
        "fleet": Entry("fleet.command:fleet", "Watch all farms on one page, and be called for them."),
    },
    "Without a farm": {
        "demo": Entry("simulator.commands.demo:demo", "Watch the gateway guard a simulated farm, or yours.", "demo"),
        "simulate": Entry("simulator.commands.simulate:simulate", "Compare ways to aerate over a season.", "demo"),
    },
}
ENTRIES = {name: entry for section in COMMANDS.values() for name, entry in section.items()}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(ENTRIES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in ENTRIES:
            return None
        ctx.meta["extra"] = ENTRIES[cmd_name].extra
        module, _, attribute = ENTRIES[cmd_name].target.partition(":")
        command: click.Command = getattr(importlib.import_module(module), attribute)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in COMMANDS.items():
            with formatter.section(title):
                formatter.write_dl([(name, entry.summary) for name, entry in section.items()])

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except ModuleNotFoundError as error:
            if not (extra := ctx.meta.get("extra")):
                raise
            raise PondcastError(
                f"This command needs {error.name}, which is not installed: "
                f"run `pip install '.[{extra}]'` in the pondcast checkout."
            ) from error


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="pondcast")
def pondcast() -> None:
    """Watch the oxygen in fish and shrimp ponds, forecast the night, and run the aerators."""


def main() -> None:
    try:
        pondcast(prog_name="pondcast")
    except PondcastError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(error.exit_status)
    except OSError as error:
        click.echo(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}", err=True)
        sys.exit(2 if isinstance(error, FileNotFoundError | IsADirectoryError | NotADirectoryError) else 1)
