"""Makes a report in a process of its own, at a low priority, so that it delays no decision of the daemon."""

import subprocess
import sys
from pathlib import Path
from typing import Literal

from msgspec import Struct, json

from gateway.core.errors import PondcastError
from gateway.locale.languages import Languages
from gateway.outputs.report.period import Period
from gateway.outputs.report.source import FarmFacts, state_source
from gateway.store.ledger import Ledger

Form = Literal["html", "csv"]
NOTHING_TO_REPORT = 3
TIME_LIMIT_SECONDS = 300


class Job(Struct, frozen=True):
    farm: FarmFacts
    state_dir: str
    now: float
    period: Period
    language: str
    form: Form
    language_dir: str | None = None


def report_in_child(job: Job) -> bytes | None:
    """None if the history has nothing of the period."""
    command = [sys.executable, "-P", "-m", __name__]
    try:
        child = subprocess.run(command, input=json.encode(job), stdout=subprocess.PIPE, timeout=TIME_LIMIT_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise PondcastError(f"The report was not made: {error}.") from None
    if child.returncode not in (0, NOTHING_TO_REPORT):
        raise PondcastError(f"The report's process ended with status {child.returncode}.")
    return child.stdout if child.returncode == 0 else None


def _serve() -> None:
    from gateway.outputs.report.figures import NothingToReportError, gather
    from gateway.outputs.report.forms import rendered
    from gateway.system.cores import give_way

    give_way()
    job = json.decode(sys.stdin.buffer.read(), type=Job)
    try:
        figures = gather(state_source(job.farm, Ledger(Path(job.state_dir)), job.now), job.period)
    except NothingToReportError:
        sys.exit(NOTHING_TO_REPORT)
    except PondcastError as error:
        sys.exit(str(error))
    sys.stdout.buffer.write(rendered(figures, job.form, Languages(job.language_dir)[job.language]).encode())


if __name__ == "__main__":
    _serve()
