"""Talking with the installer. Only a question is answered: keys pressed during a wait are thrown away."""

import shlex
import sys
import termios
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import click

from gateway.commissioning.access import Gateway
from gateway.control.aeration.policy import CLEANING_SECONDS


def tell(text: str | None) -> None:
    if text:
        click.echo(f"  {text}")


def heading(text: str) -> None:
    click.secho(f"\n{text}", bold=True)


def warn(text: str | None) -> None:
    if text:
        click.secho(f"  {text}", fg="yellow", bold=True)


def yes(question: str) -> bool:
    """There is no default, so a stray Enter starts no motor and proves nothing."""
    _forget_keys()
    return click.confirm(f"  {question}", default=None)


def ready(instruction: str) -> bool:
    """False if the installer would rather skip this."""
    while True:
        _forget_keys()
        answer = click.prompt(f"  {instruction} [Enter, or s to skip]", default="", show_default=False).strip().lower()
        if answer in ("", "y", "yes", "s", "skip", "n", "no"):
            return not answer.startswith(("s", "n"))


def pick(question: str, choices: Sequence[str]) -> str:
    _forget_keys()
    choice: str = click.prompt(f"  {question}", type=click.Choice(choices, case_sensitive=False), show_choices=False)
    return choice


def _forget_keys() -> None:
    if sys.stdin.isatty():
        termios.tcflush(sys.stdin, termios.TCIFLUSH)


class LiftedProbe:
    """A probe that may be out of the water. Only the installer's word puts it back."""

    def __init__(self, gateway: Gateway, pond: str, label: str) -> None:
        self._gateway, self.pond, self.label = gateway, pond, label
        self.is_out = False

    def hold(self) -> None:
        """Call it again whenever the installer has shown that they are still there."""
        warn(self._gateway.lift(self.pond, self.label))
        self.is_out = True

    def put_back(self) -> None:
        self._gateway.put_back(self.pond, self.label)
        self.is_out = False

    def explain(self) -> None:
        if self.is_out and self._gateway.is_running and self._gateway.pond(self.pond).mode != "empty":
            warn(
                f"The probe {self.label} of {self.pond} counts as out of the water. When it hangs in the pond, run "
                f"`pondcast set {shlex.quote(self.pond)} normal`. Without that, an alarm follows within "
                f"{CLEANING_SECONDS // 60} minutes, and the aerators run if nothing else measures the oxygen."
            )


@contextmanager
def lifted(gateway: Gateway, pond: str, label: str) -> Iterator[LiftedProbe]:
    probe = LiftedProbe(gateway, pond, label)
    probe.hold()
    try:
        yield probe
    finally:
        probe.explain()
