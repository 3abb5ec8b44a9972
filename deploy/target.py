"""What kind of computer a gateway is, and whether pondcast can run on it."""

import hashlib
from pathlib import Path
from typing import Literal

import msgspec

from deploy.link import Link
from gateway.core.errors import InputError

REQUIREMENTS = Path(__file__).with_name("requirements.txt")
OLDEST_PYTHON = (3, 11)
REFLASH = "write Raspberry Pi OS Lite (64-bit), Bookworm or later, to the card with Raspberry Pi Imager"


class Target(msgspec.Struct, frozen=True):
    system: str
    machine: str
    bits: int
    python: tuple[int, int]
    glibc: str
    systemd: bool
    privilege: Literal["root", "sudo", "password", "none"]
    release: str | None
    configured: bool
    libraries: tuple[str, ...]

    @property
    def python_version(self) -> str:
        return "{}.{}".format(*self.python)

    @property
    def wanted_libraries(self) -> str:
        """The name of the locked libraries, as built for this computer."""
        digest = hashlib.sha256(REQUIREMENTS.read_text().encode()).hexdigest()
        return f"python{self.python_version}-{self.machine}-{digest[:12]}"

    @property
    def lacks_libraries(self) -> bool:
        return self.wanted_libraries not in self.libraries

    def require_fit(self, name: str) -> None:
        if self.bits != 64:
            raise InputError(
                f"{name} runs a {self.bits}-bit system, for which onnxruntime is not built: "
                f"{REFLASH} (it needs a Pi 3, a Zero 2 W or newer), then install again."
            )
        if self.system != "Linux" or not self.systemd:
            raise InputError(f"{name} is not a Linux with systemd: install on Raspberry Pi OS or Debian.")
        if self.python < OLDEST_PYTHON:
            raise InputError(f"{name} has Python {self.python_version}, and 3.11 or later is needed: {REFLASH}.")
        if self.privilege == "none":
            raise InputError(f"{name} has no sudo, and installing needs root: log in as root, or install sudo.")


def survey(link: Link) -> Target:
    script = Path(__file__).with_name("survey.py").read_bytes()
    return msgspec.convert(link.run(["python3", "-I", "-"], [script]), Target)
