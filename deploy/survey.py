"""Describes the computer that it runs on, changing nothing.

It is sent as text to `python3 -`, and has to run on the old systems that it is there to turn away.
"""

import json
import os
import platform
import shutil
import struct
import subprocess
import sys
from pathlib import Path


def main() -> None:
    root = Path(os.environ.get("PONDCAST_ROOT", "/"))
    is_root = os.geteuid() == 0
    current = root / "opt/pondcast/current"
    facts = {
        "system": platform.system(),
        "machine": platform.machine(),
        # A 32-bit Raspberry Pi OS boots a 64-bit kernel on newer boards, so the machine's name does not tell.
        "bits": struct.calcsize("P") * 8,
        "python": sys.version_info[:2],
        "glibc": platform.libc_ver()[1],
        "systemd": bool(shutil.which("systemctl")),
        "privilege": "root" if is_root else sudo_privilege(),
        "release": current.resolve().name if current.exists() else None,
        "configured": os.path.lexists(root / "etc/pondcast/farm.toml"),
        "libraries": [done.parent.name for done in root.glob("opt/pondcast/libraries/*/complete")],
    }
    print("\npondcast:" + json.dumps(["result", facts]))


def sudo_privilege() -> str:
    if not shutil.which("sudo"):
        return "none"
    refused = subprocess.run(["sudo", "-n", "true"], stdin=subprocess.DEVNULL, capture_output=True).returncode
    return "password" if refused else "sudo"


if __name__ == "__main__":
    main()
