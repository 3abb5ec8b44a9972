"""The forecaster process: lines of JSON in, lines of JSON out. It ends when the daemon closes its input."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from msgspec import json

from gateway.core.actions import Sample
from gateway.core.errors import PondcastError
from gateway.forecast.bundle import STARTER, load_bundle
from gateway.forecast.forecaster import Forecaster
from gateway.forecast.inputs.slots import HISTORY_SECONDS
from gateway.forecast.protocol import Ask, Response, Setup
from gateway.store.history import History

REPLAY_STEP_SECONDS = 300
SAVE_SECONDS = 6 * 3600


def serve() -> None:
    setup = json.decode(sys.stdin.buffer.readline(), type=Setup)
    state_dir = Path(setup.state_dir)
    bundle = load_bundle(Path(setup.bundle or STARTER))
    forecaster = Forecaster(bundle, setup.sites, state_dir)
    with suppress(PondcastError), History(state_dir) as history:  # the daemon raises the alarm for a bad database
        for pond in setup.sites:
            for sample in history.means(pond, setup.time - HISTORY_SECONDS, setup.time, REPLAY_STEP_SECONDS):
                forecaster.observe(sample)

    saved_at, decoder = setup.time, json.Decoder(Sample | Ask)
    for line in sys.stdin.buffer:
        message = decoder.decode(line)
        if isinstance(message, Sample):
            forecaster.observe(message)
            continue
        asked = (forecaster.forecast(pond, message.time, message.working_shares.get(pond, 1.0)) for pond in setup.sites)
        _respond(Response(bundle.name, tuple(filter(None, asked)), forecaster.learning_problem))
        if abs(message.time - saved_at) >= SAVE_SECONDS:
            saved_at = message.time
            forecaster.save()
    forecaster.save()


def _respond(response: Response) -> None:
    sys.stdout.buffer.write(json.encode(response) + b"\n")
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    os.nice(5)
    # These reach the whole process group; the daemon ends its child in good order.
    for ignored in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ignored, signal.SIG_IGN)
    with suppress(BrokenPipeError):
        try:
            serve()
        except PondcastError as error:
            _respond(Response(problem=str(error)))
