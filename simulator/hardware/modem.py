"""A USB modem on a pseudo-terminal, with the mobile network behind it. It speaks 3GPP TS 27.005 and 27.007."""

import fcntl
import os
import re
import select
import termios
import threading
import tty
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Literal

from simulator.hardware.sms_coding import Part, decode_submit, encode_deliver

Fault = Literal["silent", "no sim", "pin", "no network", "no credit", "loses sms", "no voice"]

CAPACITY = 20  # of the SIM, and of the modem's own memory
SEND, ESCAPE = "\x1a", "\x1b"
NO_SIM, NEEDS_PIN, NO_SERVICE = "+CME ERROR: 10", "+CME ERROR: 11", "+CME ERROR: 30"
ANSWERS = {
    "+CGMI": "QUECTEL",
    "+CGMM": "EC25",
    "+CGMR": "EC25EFAR06A06M4G",
    "+CSCS?": '+CSCS: "GSM"',
    "+CSCS=?": '+CSCS: ("IRA","GSM","UCS2")',
    "+CPMS=?": '+CPMS: ("ME","MT","SM"),("ME","MT","SM"),("ME","MT","SM")',
    "+CSCA?": '+CSCA: "+999000000001",145',
    "+COPS?": '+COPS: 0,2,"00101",7',
}
SETTINGS = re.compile(r"|E1|\+(CMEE|CSCS|CFUN|CMGF|CG?REG|COPS)=[^?]*|\+CHUP=\?")
NEEDS_SIM = ("+CP", "+CMG", "+CSCA", "D")


class SimulatedModem(AbstractContextManager["SimulatedModem"]):
    """Set `fault` at any moment. `sent` and `calls` hold what has reached other phones."""

    def __init__(self, port: Path, number: str = "+999555000100") -> None:
        self.port, self.number = str(port), number
        self.fault: Fault | None = None
        self.sent: list[tuple[str, str]] = []  # the number and the text, once all its parts have come
        self.parts = 0  # each is paid for
        self.calls: list[str] = []
        self.in_call = False
        self.memories: dict[str, dict[int, str]] = {"SM": {}, "ME": {}}
        self.receives_into = "SM"
        self.backlog: list[str] = []  # what the network holds while the memory is full
        self._memory = "SM"
        self._unfinished: dict[tuple[str, int], list[Part]] = {}
        self._lock = threading.RLock()
        self._thread: threading.Thread | None = None
        self.plug()

    def __exit__(self, *_: object) -> None:
        self.unplug()

    def plug(self) -> None:
        self._wire, self._terminal = os.openpty()
        tty.setraw(self._terminal)
        Path(self.port).symlink_to(os.ttyname(self._terminal))
        self._thread = threading.Thread(target=self._serve, name="simulated modem", daemon=True)
        self._thread.start()

    def unplug(self) -> None:
        if thread := self._thread:
            Path(self.port).unlink()
            self._thread = None
            thread.join()
            os.close(self._wire)
            os.close(self._terminal)

    def texts_to(self, number: str) -> list[str]:
        return [text for to, text in self.sent if to == number]

    def receive(self, sender: str, text: str) -> None:
        with self._lock:
            self.backlog.append(encode_deliver(sender, text))
            self._take_backlog()

    def _take_backlog(self) -> None:
        memory = self.memories[self.receives_into]
        while self.backlog and len(memory) < CAPACITY:
            memory[min(set(range(CAPACITY)) - memory.keys())] = self.backlog.pop(0)

    def _serve(self) -> None:
        heard, length = "", None  # the length of the SMS that is being typed
        while self._thread:
            # A real port drops its exclusive use when it is closed. This one is never closed, since we hold it.
            fcntl.ioctl(self._terminal, termios.TIOCNXCL)
            if not select.select([self._wire], [], [], 0.05)[0]:
                continue
            chunk = os.read(self._wire, 1024).decode("latin-1")
            if self.fault == "silent":
                continue
            self._write(chunk.replace(SEND, "").replace(ESCAPE, ""))
            for character in chunk:
                if character == ESCAPE:
                    heard, length = "", None
                elif character != ("\r" if length is None else SEND):
                    heard += character
                else:
                    with self._lock:
                        length = self._take(heard.strip(), length)
                    heard = ""

    def _take(self, line: str, length: int | None) -> int | None:
        if length is not None:
            self._finish(self._submit(line, length))
        elif line.startswith("AT+CMGS=") and self.fault not in ("no sim", "pin"):
            self._write("\r\n> ")
            return int(line.partition("=")[2])
        elif line.startswith("AT"):
            self._finish(self._answer(line[2:]))
        return None

    def _write(self, text: str) -> None:
        os.write(self._wire, text.encode("latin-1"))

    def _finish(self, answer: str) -> None:
        lines = [answer] if "ERROR" in answer else filter(None, [answer, "OK"])
        self._write("".join(f"\r\n{line}\r\n" for line in lines))

    def _answer(self, command: str) -> str:
        registered = self.fault not in ("no sim", "pin", "no network")
        if command == "+CPIN?" and self.fault != "no sim":
            return "+CPIN: SIM PIN" if self.fault == "pin" else "+CPIN: READY"
        if command.startswith(NEEDS_SIM) and self.fault in ("no sim", "pin"):
            return NO_SIM if self.fault == "no sim" else NEEDS_PIN
        if command in ("+CREG?", "+CGREG?"):
            return f"{command[:-1]}: " + ('2,1,"00A1","0B2C",7' if registered else "2,2")
        if command == "+CGATT?":
            return f"+CGATT: {registered:d}"
        if dialled := re.fullmatch(r"D(\+?\d+);", command):
            return self._dial(dialled[1])
        if command in ("+CHUP", "H"):
            self.in_call = False
            return ""
        if command in ANSWERS or SETTINGS.fullmatch(command):
            return ANSWERS.get(command, "")
        return self._use_memory(*command.partition("=")[::2])

    def _dial(self, number: str) -> str:
        if self.fault in ("no network", "no voice") or self.in_call:
            return NO_SERVICE if self.fault == "no network" else "ERROR"
        self.in_call = True
        if self.fault != "no credit":  # the network takes such a call, and plays an announcement
            self.calls.append(number)
        return ""

    def _use_memory(self, command: str, argument: str) -> str:
        if command == "+CPMS" and argument[1:3] in self.memories:
            self._memory = argument[1:3]
            return "+CPMS: " + ",".join([f"{len(self.memories[self._memory])},{CAPACITY}"] * 3)
        memory = self.memories[self._memory]
        if command == "+CMGL":
            return "\r\n".join(f"+CMGL: {at},0,,{len(pdu) // 2 - 1}\r\n{pdu}" for at, pdu in sorted(memory.items()))
        if command not in ("+CMGR", "+CMGD"):
            return "ERROR"
        if not (pdu := memory.get(int(argument))):
            return "+CMS ERROR: 321"
        if command == "+CMGR":
            return f"+CMGR: 0,,{len(pdu) // 2 - 1}\r\n{pdu}"
        del memory[int(argument)]
        self._take_backlog()
        return ""

    def _submit(self, pdu: str, length: int) -> str:
        if self.fault in ("no network", "no credit"):
            return "+CMS ERROR: 331" if self.fault == "no network" else "+CMS ERROR: 21"
        part = decode_submit(pdu, length)
        self.parts += 1
        parts = self._unfinished.setdefault((part.number, part.reference), [])
        parts.append(part)
        if len(parts) == part.total:
            del self._unfinished[part.number, part.reference]
            text = b"".join(each.utf16 for each in sorted(parts)).decode("utf-16-be")
            if self.fault != "loses sms" and part.number == self.number:
                self.receive(self.number, text)
            elif self.fault != "loses sms":
                self.sent.append((part.number, text))
        return f"+CMGS: {self.parts % 256}"
