"""The month's report, from the page."""

import logging
import threading
from urllib.parse import quote

from bottle import request, response

from gateway.core.errors import InputError, PondcastError
from gateway.core.message import say
from gateway.outputs.protocol import DaemonAccess
from gateway.outputs.report.period import month_period
from gateway.outputs.report.source import FarmFacts
from gateway.outputs.report.worker import Form, Job, report_in_child
from gateway.outputs.web.access import RefusedError
from gateway.outputs.web.forms import NOT_UNDERSTOOD

log = logging.getLogger(__name__)

# The report is one file, with its style in it and no script.
POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; frame-ancestors 'none'"


class Reports:
    """One is made at a time. One more may wait, as after a double tap, and the page keeps a thread for the ponds."""

    def __init__(self, daemon: DaemonAccess) -> None:
        self._daemon = daemon
        self._places, self._making = threading.Semaphore(2), threading.Lock()

    def answer(self, language: str) -> tuple[bytes, str]:
        """The content and its type."""
        config = self._daemon.config
        form: Form = "csv" if request.query.form == "csv" else "html"
        try:
            period = month_period(request.query.month)
        except InputError:
            raise RefusedError(400, NOT_UNDERSTOOD) from None
        now = self._daemon.clock.now().wall
        content = self._made(
            Job(FarmFacts.of(config), config.farm.state_dir, now, period, language, form, config.farm.language_dir)
        )
        name = quote(f"{config.farm.name}-{period.first:%Y-%m}.{form}", safe="")
        response.set_header(
            "Content-Disposition", f"{'attachment' if form == 'csv' else 'inline'}; filename*=UTF-8''{name}"
        )
        response.set_header("Content-Security-Policy", POLICY)
        return content, f"text/{form}; charset=utf-8"

    def _made(self, job: Job) -> bytes:
        if not self._places.acquire(blocking=False):
            raise RefusedError(503, say("Another download is under way. Try again in a minute."))
        try:
            with self._making:
                content = report_in_child(job)
        except PondcastError as error:
            log.error("%s", error)
            raise RefusedError(500, say("The report could not be made. The ponds are still guarded.")) from None
        finally:
            self._places.release()
        if content is None:
            raise RefusedError(404, say("The gateway has no history of that month."))
        return content
