"""`pondcast push` and `pondcast rollback`."""

import hashlib
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from deploy.commands.options import ssh_config_option
from deploy.hosts import HostResult, ask, ask_all, links_to
from deploy.link import Link, NoAnswerError
from deploy.protocol import Push, Rollback
from gateway.core.formatting import printable


@click.command()
@click.argument("bundle", type=click.Path(path_type=Path))
@click.argument("hosts", metavar="HOST...", nargs=-1, required=True)
@click.option("--force", is_flag=True, help="Switch even if the backtest finds it clearly worse.")
@ssh_config_option
def push(bundle: Path, hosts: tuple[str, ...], force: bool, ssh_config: Path | None) -> None:
    """Send BUNDLE to gateways. Each verifies it, backtests it on its own history, and switches without a gap.

    The first HOST that can be reached is the canary: only if it takes the bundle do the others follow, in parallel.
    """
    from gateway.forecast.bundle import read_members

    links = links_to(hosts, ssh_config)
    read_members(bundle)  # a damaged file is not worth a slow link's time
    content = bundle.read_bytes()
    request = Push(len(content), hashlib.sha256(content).hexdigest(), force)
    sys.exit(max(_show(answer) for answer in _canary_first(links, request, content)))


@click.command()
@click.argument("host")
@ssh_config_option
def rollback(host: str, ssh_config: Path | None) -> None:
    """Have HOST go back to the bundle that it ran before. A second rollback undoes the first."""
    sys.exit(_show(ask(Link(host, ssh_config), Rollback())))


def _canary_first(links: list[Link], request: Push, content: bytes) -> Iterator[HostResult]:
    while links:
        yield (canary := ask(links.pop(0), request, content))
        if canary.error is None:
            yield from ask_all(links, request, content)
            return
        # A gateway that never saw the bundle says nothing about it.
        if canary.step not in (None, "receiving"):
            for link in links:
                click.echo(f"{printable(link.name)}: SKIPPED: the canary, {printable(canary.link.name)}, failed.")
            return


def _show(answer: HostResult) -> int:
    name = printable(answer.link.name)
    if answer.error is None:
        click.echo(f"{name}: {printable(answer.result)}.")
        return 0
    in_doubt = isinstance(answer.error, NoAnswerError) and answer.step
    advice = " It runs the old bundle or the new: `pondcast status` shows which." if in_doubt else ""
    click.echo(f"{name}: FAILED: {answer.error}{advice}")
    return answer.error.exit_status
