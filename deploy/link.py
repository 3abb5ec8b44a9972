"""Running a program on a gateway, through the system's OpenSSH client or on this computer."""

import contextlib
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from deploy import framing
from gateway.core.errors import InputError, PondcastError
from gateway.core.formatting import printable

SSH_FAILED = 255
NOT_FOUND = 127
# Without these a dead link hangs for hours. Each applies only where `ssh -G` shows that the user has set nothing.
PATIENCE = {"connecttimeout none": "ConnectTimeout=30", "serveraliveinterval 0": "ServerAliveInterval=30"}

Listener = Callable[[str, Any], object]


class NoAnswerError(PondcastError):
    """SSH failed, the connection was cut, or the program died."""


@dataclass(frozen=True)
class Link:
    host: str | None  # None is this computer
    ssh_config: Path | None = None
    prompts: bool = True  # several connections at once cannot share the terminal

    def __post_init__(self) -> None:
        if self.host is not None and (not self.host.strip() or self.host.startswith("-")):
            raise InputError(f"{self.host!r} is no host: name it as you would for ssh, such as pi@192.168.1.20.")

    @property
    def name(self) -> str:
        return self.host or "this computer"

    def run(self, command: Sequence[str], upload: Iterable[bytes], listen: Listener | None = None) -> Any:
        """The result of a program that reads all of `upload` and answers as `deploy.framing` says."""
        arguments = [*self._ssh, "--", self.host, shlex.join(command)] if self.host else list(command)
        if not shutil.which(arguments[0]):
            raise PondcastError(f"{arguments[0]} is not installed on this computer: install it and try again.")
        with tempfile.TemporaryFile() as sent, tempfile.TemporaryFile() as complaints:
            sent.writelines(upload)
            sent.seek(0)
            with subprocess.Popen(arguments, stdin=sent, stdout=subprocess.PIPE, stderr=complaints) as process:
                try:
                    for kind, content in filter(None, map(framing.parse, process.stdout or ())):
                        if kind == "result":
                            return content
                        if kind in ("refusal", "failure"):
                            raise (InputError if kind == "refusal" else PondcastError)(printable(str(content)))
                        if listen:
                            listen(kind, content)
                except BaseException:
                    with contextlib.suppress(PermissionError):
                        process.terminate()
                    raise
            complaints.seek(0)
            raise self._silence(command[0], process.returncode, complaints.read().decode(errors="replace"))

    def _silence(self, program: str, exit_status: int, complaints: str) -> PondcastError:
        last = printable(complaints.strip().rpartition("\n")[2]).rstrip(".")
        if exit_status == NOT_FOUND and program.startswith("pondcast"):
            return PondcastError(f"pondcast is not installed there: run `pondcast install {shlex.quote(self.name)}`.")
        if exit_status == SSH_FAILED and self.host:
            return NoAnswerError(f"The connection failed or was cut ({last or 'ssh gave no reason'}).")
        return NoAnswerError(f"The gateway ended without an answer ({last or f'exit status {exit_status}'}).")

    @cached_property
    def _ssh(self) -> list[str]:
        ssh = ["ssh", "-T", "-C", *(["-F", str(self.ssh_config)] if self.ssh_config else [])]
        if not shutil.which("ssh"):
            return ssh
        settings = subprocess.run([*ssh, "-G", "--", self.name], capture_output=True).stdout.splitlines()
        options = [option for unset, option in PATIENCE.items() if unset.encode() in settings]
        # A command in the user's configuration is meant for their own logins, and ssh refuses to run two.
        options += ["RemoteCommand=none", *([] if self.prompts else ["BatchMode=yes"])]
        return [*ssh, *(f"-o{option}" for option in options)]
