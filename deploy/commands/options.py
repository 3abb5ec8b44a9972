"""What the commands over SSH share."""

from pathlib import Path

import click

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
wheels_option = click.option(
    "--wheels", type=FOLDER, metavar="FOLDER", help="For a Pi without internet: send libraries, kept in FOLDER."
)
ssh_config_option = click.option(
    "--ssh-config",
    "-F",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    envvar="PONDCAST_SSH_CONFIG",
    metavar="FILE",
    help="Use this in place of ~/.ssh/config.",
)
