"""Sums with spans of time. A list of spans is in order, and none of them overlap."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from operator import itemgetter

from gateway.store.ledger import Span


def joined(spans: Iterable[Span]) -> list[Span]:
    """Any spans, made into such a list."""
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and start <= result[-1][1]:
            result[-1] = result[-1][0], max(end, result[-1][1])
        elif end > start:
            result.append((start, end))
    return result


def within(spans: Sequence[Span], frame: Span) -> list[Span]:
    first, last = bisect_right(spans, frame[0], key=itemgetter(1)), bisect_left(spans, frame[1], key=itemgetter(0))
    return [(max(start, frame[0]), min(end, frame[1])) for start, end in spans[first:last]]


def common(spans: Sequence[Span], frames: Iterable[Span]) -> list[Span]:
    return [span for frame in frames for span in within(spans, frame)]


def rest(spans: Sequence[Span], frame: Span) -> list[Span]:
    """The parts of the frame that are in none of the spans."""
    edges = [frame[0], *(edge for span in within(spans, frame) for edge in span), frame[1]]
    return [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if end > start]


def without(spans: Iterable[Span], holes: Sequence[Span]) -> list[Span]:
    return [part for span in spans for part in rest(holes, span)]


def seconds(spans: Iterable[Span]) -> float:
    return sum(end - start for start, end in spans)
