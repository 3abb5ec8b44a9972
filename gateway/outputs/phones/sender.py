"""Sending notifications. Apprise weighs as much as the whole daemon, so a child process loads it, sends, and ends.

`send` needs no daemon and no configuration: any command can call a phone with it.
"""

import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Literal

import msgspec
from msgspec import Struct

from gateway.core.message import Message, say

WORKER = [sys.executable, "-P", "-m", "gateway.outputs.phones.apprise_worker"]
TIME_LIMIT_SECONDS = 90

Urgency = Literal["quiet", "normal", "wake"]


class Button(Struct, frozen=True):
    label: str
    answer: str  # what the phone posts when it is tapped


class Notification(Struct, frozen=True):
    contact: str
    url: str
    title: str = ""
    body: str = ""  # without one, the URL is checked and nothing is sent
    urgency: Urgency = "quiet"
    button: Button | None = None


class ReplyTopic(Struct, frozen=True):
    """Where the taps of a contact's buttons can be read."""

    url: str
    headers: dict[str, str] = {}


class Receipt(Struct, frozen=True):
    contact: str
    problem: Message | None = None  # never quotes the URL
    permanent: bool = False  # the URL itself is wrong, so trying again is useless
    over_quota: bool = False
    service: str = ""  # as Apprise names it
    flaw: Message | None = None  # why notifications may be lost although the service takes them
    unrung: Message | None = None  # the text has left, but the call or mention that goes with it has not
    reply_topic: ReplyTopic | None = None


def send(notifications: Sequence[Notification]) -> Iterator[Receipt]:
    """Send at most one notification per contact, side by side, and yield each receipt as it comes. Blocks."""
    if not notifications:
        return
    waiting = {notification.contact for notification in notifications}
    # Secrets travel on stdin, which `ps` does not show. Apprise's log may quote them, so stderr is dropped.
    with (
        suppress(OSError, RuntimeError, msgspec.DecodeError),
        subprocess.Popen(WORKER, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child,
    ):
        assert child.stdin and child.stdout
        limit = threading.Timer(TIME_LIMIT_SECONDS, child.kill)
        limit.daemon = True
        try:
            limit.start()
            child.stdin.write(msgspec.json.encode(notifications))
            child.stdin.close()
            for line in child.stdout:
                receipt = msgspec.json.decode(line, type=Receipt)
                waiting.discard(receipt.contact)
                yield receipt
        finally:
            limit.cancel()
            child.kill()
    for contact in waiting:
        yield Receipt(contact, say("sending did not finish"))
