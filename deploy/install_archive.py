"""One zip file that holds this very pondcast, and installs it when Python runs it."""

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

PACKAGES = ("gateway", "deploy", "trainer", "simulator", "fleet")
SOURCE = Path(__file__).resolve().parents[1]  # a checkout, or site-packages

# The password comes on the first line, so that it is in no command line. An archive that was cut short is never run.
RECEIVE = """\
IFS= read -r password
archive=$(mktemp -p "${{TMPDIR:-/var/tmp}}" pondcast-install-XXXXXXXX) || exit
trap 'rm -f "$archive"' EXIT
cat > "$archive" && [ "$(wc -c < "$archive")" -eq {size} ] || exit
printf '%s\\n' "$password" | {python} -I "$archive"
"""


def code() -> dict[str, bytes]:
    files = {
        path.relative_to(SOURCE).as_posix(): path.read_bytes()
        for package in PACKAGES
        for path in (SOURCE / package).rglob("*")
        if path.is_file() and path.suffix != ".pyc" and not path.name.startswith(".")
    }
    if not (SOURCE / "deploy/systemd").is_dir():  # where the wheel has them
        files |= {f"deploy/systemd/{unit.name}": unit.read_bytes() for unit in SOURCE.glob("systemd/*.service")}
    return dict(sorted(files.items()))


def release_name(files: Mapping[str, bytes], target: Target) -> str:
    """Two builds of one version are different releases, and the same code is the same release however it came."""
    digest = hashlib.sha256(target.wanted_libraries.encode())
    for name, content in files.items():
        digest.update(name.encode() + hashlib.sha256(content).digest())
    return f"{__version__}-{digest.hexdigest()[:8]}"


def pack(
    files: Mapping[str, bytes],
    settings: Mapping[str, bytes],
    wheels: Sequence[Path],
    backup: Path | None,
    contents: Mapping[str, object],
) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.writestr("__main__.py", "from deploy.installer.prepare import main\n\nmain()\n")
        archive.writestr("contents.json", json.dumps({**contents, "packages": PACKAGES}))
        for name, content in files.items():
            archive.writestr(name, content)
        for name, content in settings.items():
            archive.writestr(f"settings/{name}", content)
        for wheel in wheels:
            archive.write(wheel, f"wheels/{wheel.name}", zipfile.ZIP_STORED)
        if backup:
            archive.write(backup, "backup", zipfile.ZIP_STORED)
    return packed.getvalue()


def deliver(link: Link, target: Target, archive: bytes, password: str, listen: Listener) -> str:
    """Run the archive on the gateway as root, and return how it ended."""
    python = ["python3"] if target.privilege == "root" else ["sudo", "-S", "-p", "", "python3"]
    script = RECEIVE.format(size=len(archive), python=shlex.join(python))
    return str(link.run(["sh", "-c", script], [f"{password}\n".encode(), archive], listen))
