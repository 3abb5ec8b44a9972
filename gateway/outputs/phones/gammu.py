"""The modem, through the program Gammu. Every method blocks, and raises `ModemError` if it fails."""

import os
import re
import subprocess
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from gateway.core.message import Message, say

# `dku2at` is Gammu's name for AT commands over USB: plain `at` waits 3 s at each start, for the sake of old cables.
# Gammu cannot name a message in place 0, where Quectel and SIMCom modems put the first, unless it counts from there.
SETTINGS = "[gammu]\ndevice = {port}\nconnection = dku2at\nfeatures = SMS_LOCATION_0\n"
ANSWER_SECONDS = 40
SEND_SECONDS = 90
MAX_CHARACTERS = 2000

# Gammu's exit statuses.
IN_USE, MISSING, FORBIDDEN, TIMEOUT, LOCKED, NO_SIM, NO_CENTRE, NETWORK_ERROR = 102, 104, 106, 114, 123, 149, 169, 173
SMS_NO_NETWORK = "331", "332"  # of 3GPP TS 27.005

NO_NETWORK = say("the modem has no mobile network, so check its antenna and that its SIM is still valid")
PROBLEMS = {
    IN_USE: say("the modem's port cannot be opened, perhaps because another program holds it"),
    MISSING: say("the modem is not plugged in, or its port has another name"),
    FORBIDDEN: say("this user may not open the modem's port, which needs the group dialout"),
    TIMEOUT: say("the modem does not answer on this port"),
    LOCKED: say("the modem's SIM asks for a PIN, so put it in a phone and switch the PIN off"),
    NO_SIM: say("the modem has no SIM"),
    NO_CENTRE: say("the modem's SIM is missing, is locked, or names no message centre"),
    NETWORK_ERROR: NO_NETWORK,
}


class ModemError(Exception):
    def __init__(self, problem: Message, status: int = 0) -> None:
        super().__init__(problem.render())
        self.problem, self.status = problem, status


class Received(NamedTuple):
    place: str
    sender: str  # empty for what nobody sent, such as a draft
    text: str


class Inbox(NamedTuple):
    problem: Message | None  # with the network
    messages: list[Received]


class Gammu:
    """It never opens one of `buses`. While the port is in use, each command is tried again for `patience` seconds."""

    def __init__(self, port: str, buses: Collection[str] = (), patience: float = 0) -> None:
        self._port, self._buses, self._patience = port, buses, patience

    def look(self, delete: Sequence[str] = ()) -> Inbox:
        """Delete the messages in these places, and see the network and the messages that are left."""
        commands = [*(f"deletesms 0 {place}" for place in delete), "networkinfo", "getallsms"]
        output = self._run("batch", commands="\n".join(commands) + "\n")
        network, _, listing = output.partition(": getallsms\n")
        is_registered = re.search(r"etwork state *: (home|roaming)", network)
        return Inbox(None if is_registered else NO_NETWORK, _messages(listing))

    def send(self, number: str, text: str) -> None:
        """Gammu picks the alphabet and cuts the text into parts, which the phone joins again."""
        text = text.replace("\0", " ")[:MAX_CHARACTERS]
        if not text.isascii():
            text = text.replace("~", "～")  # there Gammu would turn a tilde into Nokia's sign for blinking
        options = "-autolen", str(2 * MAX_CHARACTERS), "-textutf8", text.encode(errors="replace")
        self._run("sendsms", "TEXT", number, *options, seconds=SEND_SECONDS)

    def ring(self, number: str, seconds: float, hang_up: threading.Event) -> None:
        """The port stays open meanwhile, since some modems end a call when it closes."""

        def call(gammu: subprocess.Popen[bytes]) -> str:
            assert gammu.stdin
            with suppress(BrokenPipeError):
                os.write(gammu.stdin.fileno(), f"dialvoice {number}\n".encode())
            end = time.monotonic() + seconds
            while gammu.poll() is None and time.monotonic() < end and not hang_up.wait(0.1):
                pass
            return _finish(gammu, "cancelcall\n", ANSWER_SECONDS)

        try:
            self._converse(["batch"], call)
        except ModemError as error:
            with suppress(ModemError):
                self._run("cancelcall")  # a call that is left up would block the next
            if error.status in PROBLEMS:
                raise
            raise ModemError(say("the modem could not dial, so check that it and its SIM can make calls")) from None

    def _run(self, *arguments: str | bytes, commands: str = "", seconds: float | None = None) -> str:
        return self._converse(arguments, lambda gammu: _finish(gammu, commands, seconds or ANSWER_SECONDS))

    def _converse(self, arguments: Sequence[str | bytes], talk: Callable[[subprocess.Popen[bytes]], str]) -> str:
        end = time.monotonic() + self._patience
        while True:
            try:
                with self._started(*arguments) as gammu:
                    return talk(gammu)
            except ModemError as error:
                if error.status != IN_USE or time.monotonic() >= end:
                    raise
            time.sleep(0.3)

    @contextmanager
    def _started(self, *arguments: str | bytes) -> Iterator[subprocess.Popen[bytes]]:
        # Names such as ttyUSB0 go by the order of plugging in, and Gammu on a bus would silence the probes.
        if os.path.realpath(self._port) in map(os.path.realpath, self._buses):
            raise ModemError(say("the modem's port is that of probes or relays, so name each by /dev/serial/by-id/"))
        try:
            # Its settings are a file in memory, so that a full disk stops no call.
            with os.fdopen(os.memfd_create("gammurc"), "wb", buffering=0) as settings:
                settings.write(os.fsencode(SETTINGS.format(port=self._port)))
                gammu = subprocess.Popen(
                    ["gammu", "--config", f"/dev/fd/{settings.fileno()}", *arguments],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    pass_fds=[settings.fileno()],
                    env={"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C.UTF-8"},
                )
        except FileNotFoundError:
            raise ModemError(say("the program gammu is not installed"), MISSING) from None
        except OSError as error:
            raise ModemError(say("the program gammu could not be started ({detail})", detail=str(error))) from None
        with gammu:
            try:
                yield gammu
            finally:
                gammu.kill()


def _finish(gammu: subprocess.Popen[bytes], commands: str, seconds: float) -> str:
    try:
        output = gammu.communicate(commands.encode(), seconds)[0].decode(errors="replace")
    except subprocess.TimeoutExpired:
        raise ModemError(PROBLEMS[TIMEOUT], TIMEOUT) from None
    if not (status := gammu.returncode):
        return output
    if refused := re.search(r"network answer\.\.error (-?\d+)", output):
        problem = say("the network refused an SMS with error {code}, so the SIM may have no credit", code=refused[1])
        raise ModemError(NO_NETWORK if refused[1] in SMS_NO_NETWORK else problem, status)
    unknown = say("gammu failed with status {status}", status=str(status))
    raise ModemError(PROBLEMS.get(status, unknown), status)


def _messages(listing: str) -> list[Received]:
    """A text can imitate a heading, but not the count at the end. If the two differ, only the first message is sure."""
    listing, _, count = listing.rpartition(" SMS parts in ")
    entries = re.split(r"^Location (?=\d+, folder )", listing.rpartition("\n")[0], flags=re.MULTILINE)[1:]
    messages = []
    for entry in entries if count.startswith(f"{len(entries)} ") else entries[:1]:
        heading, _, text = entry.partition("\n\n")
        sender = re.search(r'Inbox folder\nSMS message\n(?:.*\n)*?Remote number *: "(.*)"', heading)
        messages.append(Received(heading.partition(",")[0], sender[1] if sender else "", text.strip()))
    return messages
