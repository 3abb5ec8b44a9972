"""The first half of an install: the account, the libraries and the release. Nothing that is running is touched.

It runs from the install archive, a zip file, on the system's own Python.
"""

import fcntl
import grp
import importlib.util
import json
import os
import pwd
import shlex
import shutil
import signal
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from deploy import framing
from deploy.installer.system import ACCOUNT, CONFIG, HOME, LIBRARIES, RELEASES, STATE, apt_install, run
from gateway.core.errors import PondcastError

SITE_PACKAGES = f"lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"


def main() -> None:
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # a lost login must not leave the job half done
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    os.environ.setdefault("TMPDIR", "/var/tmp")  # /tmp may be in memory, of which a small Pi has little
    os.umask(0o022)
    framing.answer(prepare)


def prepare() -> None:
    HOME.mkdir(parents=True, exist_ok=True)
    lock = os.open(HOME / "install.lock", os.O_CREAT | os.O_WRONLY, 0o600)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise PondcastError("Another install is under way on this gateway: try again when it has ended.") from None

    with zipfile.ZipFile(sys.argv[0]) as archive, tempfile.TemporaryDirectory(prefix="pondcast-install-") as unpacked:
        contents = json.loads(archive.read("contents.json"))
        archive.extractall(
            unpacked, [name for name in archive.namelist() if not name.startswith(("settings/", "backup"))]
        )
        libraries, release = LIBRARIES / contents["libraries"], RELEASES / contents["release"]
        add_account()
        if not (libraries / "complete").exists():
            add_libraries(libraries, Path(unpacked))
        if not (release / "complete").exists():
            add_release(release, libraries, Path(unpacked), contents["packages"])

    os.set_inheritable(lock, True)
    python = release / "bin/python"
    os.execv(python, [python, "-I", "-m", "deploy.installer.switch", sys.argv[0]])


def add_account() -> None:
    failure = "The user pondcast could not be set up ({})."
    try:
        pwd.getpwnam(ACCOUNT)
    except KeyError:
        framing.note("Adding the user pondcast")
        options = ("--system", "--user-group", "--no-create-home", "--shell", "/usr/sbin/nologin")
        run("useradd", *options, "--home-dir", STATE, ACCOUNT, failure=failure)
    operator = os.environ.get("SUDO_USER", "root")
    if operator != "root" and operator not in grp.getgrnam(ACCOUNT).gr_mem:
        framing.note(f"Adding {operator} to the group pondcast, which may push and pull")
        run("usermod", "--append", "--groups", ACCOUNT, operator, failure=failure)


@contextmanager
def building(folder: Path) -> Iterator[None]:
    """A folder counts only once it is marked complete, and it is marked only once it is on the card."""
    shutil.rmtree(folder, ignore_errors=True)
    try:
        yield
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    os.sync()
    (folder / "complete").touch()


def add_libraries(folder: Path, unpacked: Path) -> None:
    if not importlib.util.find_spec("ensurepip"):
        framing.note("Installing python3-venv")
        apt_install("python3-venv")
    carried = (unpacked / "wheels").is_dir()
    framing.note(f"Installing the locked libraries from {'the wheels sent' if carried else 'the package index'}")
    advice = "" if carried else ": if the gateway has no internet, add --wheels FOLDER"
    with building(folder):
        run(sys.executable, "-m", "venv", folder, failure="Python could not make an environment ({}).")
        run(
            *(folder / "bin/python", "-I", "-m", "pip", "install", "--quiet", "--disable-pip-version-check"),
            *("--no-cache-dir", "--no-deps", "--only-binary=:all:", "--require-hashes"),
            *(("--no-index", "--find-links", unpacked / "wheels") if carried else ()),
            *("--requirement", unpacked / "deploy/requirements.txt"),
            failure=f"The libraries could not be installed ({{}}){advice}.",
        )


def add_release(folder: Path, libraries: Path, unpacked: Path, packages: list[str]) -> None:
    """The code gets an environment of its own that borrows the libraries, so most upgrades download nothing."""
    framing.note(f"Unpacking pondcast {folder.name}")
    python, site = folder / "bin/python", folder / SITE_PACKAGES
    with building(folder):
        run(sys.executable, "-m", "venv", "--without-pip", folder, failure="Python could not make an environment ({}).")
        (site / "libraries.pth").write_text(f"{libraries / SITE_PACKAGES}\n")
        (folder / "libraries").symlink_to(libraries)
        for package in packages:
            shutil.copytree(unpacked / package, site / package)
        run(python, "-I", "-m", "compileall", "-q", site, failure="The new version does not compile ({}).")
        for name, arguments in {"pondcast": ["gateway"], "pondcast-agent": ["deploy.agent", str(CONFIG)]}.items():
            script = folder / "bin" / name
            script.write_text(f'#!/bin/sh\nexec {shlex.join([str(python), "-I", "-m", *arguments])} "$@"\n')
            script.chmod(0o755)
