"""The report of the gateway on this computer."""

import sys
from pathlib import Path

from gateway.commands.options import find_state_dir
from gateway.daemon import bundles, requests
from gateway.outputs.terminal.report import Report, report


def local_report(config_path: Path | None) -> Report:
    status = requests.status(find_state_dir(config_path))
    release = name if (name := Path(sys.prefix).name).startswith(f"{status.version}-") else None
    forecasting = status.bundle_path != bundles.NONE
    return report(status.farm, status.translator(), status.version, release, status.bundle, forecasting)
