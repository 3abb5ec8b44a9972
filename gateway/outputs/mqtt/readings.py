"""Readings go out at once. Those that the broker missed follow from the history, on a topic of their own."""

import logging
import threading
from functools import partial
from pathlib import Path

from gateway.core.actions import Sample
from gateway.core.errors import PondcastError
from gateway.outputs.mqtt.payloads import Payloads
from gateway.outputs.protocol import DaemonAccess
from gateway.store.history import History
from gateway.store.writer import Row
from gateway.system.broker_link import MqttLink

log = logging.getLogger(__name__)

BATCH = 100  # a new alarm never waits behind more than this
RECEIPT_SECONDS = 10
MAX_UNDER_WAY = 2000


class Readings:
    def __init__(self, daemon: DaemonAccess, link: MqttLink, payloads: Payloads) -> None:
        self._daemon, self._link, self._payloads = daemon, link, payloads
        self._under_way: dict[int, Row] = {}
        self._serial = 0
        self._newest: Row | None = None
        self._unsent_newest: dict[str, tuple[Sample, Row, float]] = {}
        self._last_missed: Row | None = Row(daemon.store.last_reading_id)
        self._catching_up: threading.Thread | None = None

    def publish(self, sample: Sample, row: Row) -> None:
        self._newest = row
        self._unsent_newest.pop(sample.pond, None)
        if not self._send(sample, row):
            self._last_missed = row
            self._unsent_newest[sample.pond] = sample, row, self._daemon.clock.now().monotonic

    def connection_made(self) -> None:
        """A reading that only just missed the connection is still the current one."""
        newest, self._unsent_newest = self._unsent_newest, {}
        for sample, row, taken_at in newest.copy().values():
            if self._daemon.clock.now().monotonic - taken_at < self._daemon.config.farm.poll_seconds:
                self._send(sample, row)

    def connection_lost(self) -> None:
        lost, self._under_way = self._under_way, {}
        if lost and self._newest:
            self._last_missed = self._newest

    def catch_up(self) -> None:
        missed = self._last_missed
        idle = not (self._catching_up and self._catching_up.is_alive())
        may_send = self._link.connected and not self._daemon.store.clock_in_doubt  # their times may still change
        if missed and missed.id is not None and may_send and idle:
            self._catching_up = threading.Thread(target=self._send_missed, args=(missed,), name="backlog", daemon=True)
            self._catching_up.start()

    def _send(self, sample: Sample, row: Row) -> bool:
        if not self._link.connected or len(self._under_way) >= MAX_UNDER_WAY:
            return False
        self._serial = serial = self._serial + 1
        self._under_way[serial] = row
        return self._link.deliver(*self._payloads.reading(sample), False, partial(self._delivered, serial, row))

    def _delivered(self, serial: int, row: Row) -> None:
        self._under_way.pop(serial, None)
        self._daemon.store.mark_sent(row)

    def _send_missed(self, missed: Row) -> None:
        receipts, after_id = threading.Semaphore(0), 0
        try:
            with History(Path(self._daemon.config.farm.state_dir)) as history:
                while batch := history.unsent(after_id, missed.id or 0, BATCH):
                    for _, sample in batch:
                        self._link.deliver(*self._payloads.reading(sample, late=True), False, receipts.release)
                    for after_id, _ in batch:
                        if not receipts.acquire(timeout=RECEIPT_SECONDS if self._link.connected else 0):
                            return
                        self._daemon.store.mark_sent(Row(after_id))
        except PondcastError as error:
            log.error("Missed readings cannot be sent: %s", error)
        if self._last_missed is missed:
            self._last_missed = None
