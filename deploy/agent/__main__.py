import os
import signal
import sys
from pathlib import Path

import msgspec

from deploy import framing, protocol
from gateway import __version__
from gateway.config.reader import read_config
from gateway.core.errors import PondcastError

MAX_REQUEST_BYTES = 1 << 20
LONGEST_SECONDS = 6 * 3600  # sshd may never notice that a link has died


def serve(config_path: Path) -> object:
    try:
        request = msgspec.json.decode(sys.stdin.buffer.readline(MAX_REQUEST_BYTES), type=protocol.Request)
    except msgspec.DecodeError:
        raise PondcastError(f"Its pondcast, {__version__}, does not know this request: install this one.") from None
    if isinstance(request, protocol.Status):
        from deploy.report import local_report

        return msgspec.to_builtins(local_report(config_path))

    os.nice(10)  # the daemon comes first
    if isinstance(request, protocol.Backup):
        from deploy.backup.capture import capture

        for piece in capture(config_path):
            framing.send("piece", msgspec.to_builtins(piece))
        return True

    config = read_config(config_path, to_run=False)
    if isinstance(request, protocol.Pull):
        from deploy.agent.pull import send_history

        return send_history(config_path, config, request)

    from deploy.agent import bundles

    return bundles.push(config, request) if isinstance(request, protocol.Push) else bundles.roll_back(config)


os.umask(0o007)
signal.alarm(LONGEST_SECONDS)
framing.answer(lambda: serve(Path(sys.argv[1])))
