"""Saying no to a command."""

from gateway.core.message import Message


class RefusalError(Exception):
    def __init__(self, reason: Message) -> None:
        self.reason = reason
