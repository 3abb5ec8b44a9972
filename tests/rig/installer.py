"""A person at the prompts of a command, in a real terminal."""

import os
import pty
import re
import select
import signal
import subprocess
import time
from pathlib import Path

from tests.rig.programs import PONDCAST, eventually


class Installer:
    def __init__(self, *arguments):
        self._keyboard, terminal = pty.openpty()
        command = [*PONDCAST, *map(str, arguments)]
        self.process = subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal)
        os.close(terminal)
        self.screen, self._read_to = "", 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._keyboard)

    def sees(self, pattern, seconds=90):
        deadline = time.monotonic() + seconds
        while not (match := re.compile(pattern, re.DOTALL).search(self.screen, self._read_to)):
            assert self._read() and time.monotonic() < deadline, f"{pattern!r} did not come:\n{self.screen}"
        self._read_to = match.end()
        return match

    def answers(self, question, answer="", first=lambda: None):
        """Waits for the prompt, does `first`, and then types."""
        self.sees(f"{question}[^\n]*: $")
        first()
        self.types(answer)

    def types(self, line):
        os.write(self._keyboard, f"{line}\n".encode())

    def presses_ctrl_c(self, ending=signal.SIGINT):
        # Python misses a signal that comes between its prompt and its read.
        eventually(lambda: Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(") ")[2][0] == "S")
        self.process.send_signal(ending)
        return self.ends()

    def ends(self, seconds=90):
        deadline = time.monotonic() + seconds
        while self._read():
            assert time.monotonic() < deadline, self.screen
        assert "Traceback" not in self.screen, self.screen
        return self.process.wait()

    def _read(self):
        try:
            if select.select([self._keyboard], [], [], 1)[0]:
                self.screen += re.sub(r"\x1b\[\d+m|\r", "", os.read(self._keyboard, 1 << 16).decode(errors="replace"))
        except OSError:
            return False
        return True
