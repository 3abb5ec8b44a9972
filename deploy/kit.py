"""The kit: one zip file that holds this very pondcast, and installs it when Python runs it."""

import hashlib
import io
import json
import shlex
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from deploy.link import Link, Listener
from deploy.target import Target
from gateway import __version__

PACKAGES = ("gateway", "deploy", "trainer", "simulator")
SOURCE = Path(__file__).resolve().parents[1]  # a checkout, or site-packages
UNIT = "deploy/pondcast.service"  # where the wheel has it; a checkout has it in systemd/

# The password comes on the first line, so that it is in no command line. A kit that was cut short is never run.
RECEIVE = """\
IFS= read -r password
kit=$(mktemp -p "${{TMPDIR:-/var/tmp}}") || exit
trap 'rm -f "$kit"' EXIT
cat > "$kit" && [ "$(wc -c < "$kit")" -eq {size} ] || exit
printf '%s\\n' "$password" | {python} -I "$kit"
"""


def code() -> dict[str, bytes]:
    files = {
        path.relative_to(SOURCE).as_posix(): path.read_bytes()
        for package in PACKAGES
        for path in (SOURCE / package).rglob("*")
        if path.is_file() and path.suffix != ".pyc" and not path.name.startswith(".")
    }
    if UNIT not in files:
        files[UNIT] = (SOURCE / "systemd/pondcast.service").read_bytes()
    return dict(sorted(files.items()))


def release_name(files: Mapping[str, bytes], target: Target) -> str:
    """Two builds of one version are different releases, and the same code is the same release however it came."""
    digest = hashlib.sha256(target.wanted_libraries.encode())
    for name, content in files.items():
        digest.update(name.encode() + hashlib.sha256(content).digest())
    return f"{__version__}-{digest.hexdigest()[:8]}"


def pack(
    files: Mapping[str, bytes], settings: Mapping[str, bytes], wheels: Sequence[Path], order: Mapping[str, object]
) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as kit:
        kit.writestr("__main__.py", "from deploy.installer.prepare import main\n\nmain()\n")
        kit.writestr("order.json", json.dumps({**order, "packages": PACKAGES}))
        for name, content in files.items():
            kit.writestr(name, content)
        for name, content in settings.items():
            kit.writestr(f"settings/{name}", content)
        for wheel in wheels:
            kit.write(wheel, f"wheels/{wheel.name}", zipfile.ZIP_STORED)
    return packed.getvalue()


def deliver(link: Link, target: Target, kit: bytes, password: str, listen: Listener) -> str:
    """Run the kit on the gateway as root, and return how it ended."""
    python = ["python3"] if target.privilege == "root" else ["sudo", "-S", "-p", "", "python3"]
    script = RECEIVE.format(size=len(kit), python=shlex.join(python))
    return str(link.run(["sh", "-c", script], [f"{password}\n".encode(), kit], listen))
