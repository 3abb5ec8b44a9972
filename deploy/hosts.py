"""Asking the same of several gateways."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec

from deploy.link import Link, Listener
from deploy.protocol import AGENT, Request
from gateway.core.errors import PondcastError

T = TypeVar("T")
AT_ONCE = 16


class HostResult(NamedTuple):
    link: Link
    result: Any = None
    error: PondcastError | None = None
    step: str | None = None  # the last that the agent began


def links_to(hosts: Sequence[str], ssh_config: Path | None) -> list[Link]:
    hosts = list(dict.fromkeys(hosts))
    return [Link(host, ssh_config, prompts=len(hosts) == 1) for host in hosts]


def call(link: Link, request: Request, payload: bytes = b"", listen: Listener | None = None) -> Any:
    return link.run([AGENT], [msgspec.json.encode(request), b"\n", payload], listen)


def ask(link: Link, request: Request, payload: bytes = b"") -> HostResult:
    steps: list[str | None] = [None]
    try:
        return HostResult(link, call(link, request, payload, lambda _, step: steps.append(step)))
    except PondcastError as error:
        return HostResult(link, error=error, step=steps[-1])


def ask_all(links: Sequence[Link], request: Request, payload: bytes = b"") -> Iterator[HostResult]:
    return on_each(links, lambda link: ask(link, request, payload))


def on_each(links: Sequence[Link], work: Callable[[Link], T]) -> Iterator[T]:
    """The results as they come."""
    pool = ThreadPoolExecutor(AT_ONCE)
    try:
        for done in as_completed([pool.submit(work, link) for link in links]):
            yield done.result()
    finally:
        pool.shutdown(cancel_futures=True)  # after Ctrl-C, no further gateway is begun
