"""What the commands over SSH share."""

from pathlib import Path

import click

FOLDER = click.Path(file_okay=False, path_type=Path)
ssh_config_option = click.option(
    "--ssh-config",
    "-F",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    envvar="PONDCAST_SSH_CONFIG",
    metavar="FILE",
    help="Use this in place of ~/.ssh/config.",
)
