"""Fetching the locked libraries for another computer, which has no internet of its own."""

import subprocess
import sys
import tempfile
from pathlib import Path

from packaging.markers import Marker

from deploy.installer.system import run
from deploy.target import REQUIREMENTS, Target


def requirements_for(target: Target) -> str:
    """pip reads markers as they apply to the computer that it runs on, so they are settled here."""
    environment = {
        "python_version": target.python_version,
        "python_full_version": f"{target.python_version}.0",
        "platform_machine": target.machine,
        "platform_system": "Linux",
        "sys_platform": "linux",
        "os_name": "posix",
    }
    lines = []
    for line in REQUIREMENTS.read_text().replace("\\\n", "").splitlines():
        requirement, *hashes = line.split("--hash=")
        pin, _, marker = requirement.partition(";")
        if not marker or Marker(marker.strip()).evaluate(environment):
            lines.append(" --hash=".join([pin, *hashes]))
    return "\n".join(lines)


def fetch_wheels(target: Target, store: Path) -> list[Path]:
    """The wheels for this kind of gateway. Once they are in `store`, this computer needs no internet either."""
    folder = store / target.wanted_libraries
    if not folder.is_dir():
        store.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=store, prefix=".download-") as scratch:
            _download(target, Path(scratch)).rename(folder)
    return sorted(folder.glob("*.whl"))


def _download(target: Target, scratch: Path) -> Path:
    (scratch / "requirements.txt").write_text(requirements_for(target))
    # pip takes each of these tags literally, so every older C library is named too.
    newest = int(target.glibc.split(".")[1]) if target.glibc else 28
    tags = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, newest + 1))]
    run(
        *(_python_with_pip(scratch), "-m", "pip", "download", "--quiet", "--disable-pip-version-check"),
        *("--no-deps", "--only-binary=:all:", "--require-hashes", "--python-version", target.python_version),
        *(f"--platform={tag}_{target.machine}" for tag in reversed(tags)),
        *("--requirement", scratch / "requirements.txt", "--dest", scratch / "wheels"),
        failure="The libraries could not be downloaded ({}): check this computer's connection.",
    )
    return scratch / "wheels"


def _python_with_pip(scratch: Path) -> Path:
    """Environments made by uv or pipx have no pip."""
    if subprocess.run([sys.executable, "-c", "import pip"], capture_output=True).returncode == 0:
        return Path(sys.executable)
    run(sys.executable, "-m", "venv", scratch / "pip", failure="pip is missing ({}): install python3-venv.")
    return scratch / "pip" / ("Scripts" if sys.platform == "win32" else "bin") / "python"
