"""Long work on several cores. A Pi has four slow ones."""

import gc
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from gateway.core.errors import PondcastError

T = TypeVar("T")
R = TypeVar("R")
MOST_PROCESSES = 4
AHEAD = 32  # results that may wait for a slow reader

_work: list[Callable[[Any], Any]] = []  # a forked process finds it here, so it need not be pickled


def give_way() -> None:
    """Call it first in a process that reads a long history: the daemon comes before it."""
    if hasattr(os, "nice"):
        os.nice(10)
    gc.disable()  # a million rows pass through, and none is part of a cycle


def on_all_cores(work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """Like `map`. It forks, so the daemon with its threads must not call it."""
    if sys.platform != "linux" or (cores := min(len(os.sched_getaffinity(0)), MOST_PROCESSES, len(items))) <= 1:
        yield from map(work, items)
        return
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    _work[:] = [work]
    pool = ProcessPoolExecutor(cores, get_context("fork"), _end_with_parent)
    try:
        for start in range(0, len(items), AHEAD):
            yield from pool.map(_do, items[start : start + AHEAD])
    except BrokenProcessPool:
        raise PondcastError("The work could not be finished: check the disk and the free memory.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _do(item: Any) -> Any:
    return _work[0](item)


def _end_with_parent() -> None:
    """A pool's process would wait for ever after its parent was killed. Ctrl-C is the parent's to deal with."""
    import signal
    import threading
    from multiprocessing import parent_process

    def watch() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
