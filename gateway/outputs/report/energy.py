"""Aerator hours, and the energy and cost that follow from them."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import pairwise
from math import inf
from typing import NamedTuple

from msgspec import Struct

from gateway.config.schedule import minutes_of
from gateway.core.message import Message, say
from gateway.outputs.report import spans
from gateway.outputs.report.source import Source
from gateway.outputs.runs import aerator_runs
from gateway.store.ledger import Span

QUARTER = 900  # clocks change only on a quarter of an hour


class Amount(NamedTuple):
    """A sum of which a part may be unknown."""

    known: float = 0
    is_whole: bool = True


class Rate(Struct, frozen=True, eq=False):
    label: str | Message
    per_kwh: float | None


class Use(NamedTuple):
    """What one aerator ran on one day at one rate."""

    aerator: str
    day: int
    rate: Rate
    kw: float | None
    seconds: float


class Energy(NamedTuple):
    hours: float
    kwh: Amount
    cost: Amount


def energy_of(uses: Iterable[Use], is_priced: bool) -> Energy:
    hours = kwh = cost = 0.0
    all_rated, all_priced = True, is_priced
    for use in uses:
        hours += use.seconds / 3600
        kwh += (own := (use.kw or 0) * use.seconds / 3600)
        cost += own * (use.rate.per_kwh or 0)
        all_rated &= use.kw is not None
        all_priced &= use.rate.per_kwh is not None
    return Energy(hours, Amount(kwh, all_rated), Amount(cost, all_rated and all_priced))


class Meter:
    """Cuts the period into pieces that each lie in one day and at one rate."""

    def __init__(self, source: Source, days: Sequence[Span], power_cuts: Sequence[Span]) -> None:
        self._source, self._frame = source, (days[0][0], days[-1][1])
        tariff = source.farm.tariff
        bands = {(band.name, band.per_kwh): Rate(band.name, band.per_kwh) for band in tariff.bands}
        usual = Rate(say("Other hours") if bands else say("Mains power"), tariff.per_kwh)
        generator = Rate(say("During power cuts"), tariff.generator_per_kwh)
        self.rates = [*bands.values(), usual, generator]
        self.is_priced = any(rate.per_kwh is not None for rate in self.rates)
        self.outages: list[Span] = spans.common(spans.joined(source.ledger.outages(*self._frame)), source.covered)

        self._starts: list[float] = []
        self._pieces: list[tuple[int, Rate]] = []
        for index, day in enumerate(days):
            cut_edges = (edge for cut in spans.within(power_cuts, day) for edge in cut)
            for start in sorted({day[0], *self._band_edges(day), *cut_edges} - {day[1]}):
                band = tariff.band_at(datetime.fromtimestamp(start, source.zone))
                rate = bands[band.name, band.per_kwh] if band else usual
                piece = index, generator if spans.within(power_cuts, (start, start + 1e-3)) else rate
                if [piece] != self._pieces[-1:]:
                    self._starts.append(start)
                    self._pieces.append(piece)

    def read(self, pond: str) -> tuple[list[Use], dict[str, list[Span]]]:
        """What the pond's aerators ran, and when nothing is known of each."""
        ledger, seconds = self._source.ledger, defaultdict[tuple[str, int, Rate, float | None], float](float)
        covered, unseen = self._source.covered, {}
        for name, installed in self._aerators(pond).items():
            found = aerator_runs(ledger, pond, name, *self._frame)
            runs = spans.common([(run.start, run.end) for run in found], covered)
            for span, kw in installed:
                for run in spans.within(runs, span):
                    for (day, rate), length in self._cut(run):
                        seconds[name, day, rate, kw] += length
            changes = [*ledger.aerator_changes(pond, name, *self._frame), (inf, None)]
            seen = (
                (start, end) for (start, status), (end, _) in pairwise(changes) if status and status.runs is not None
            )
            seen_spans = spans.without(spans.common(spans.joined(seen), covered), self.outages)
            unseen[name] = spans.without(spans.joined(span for span, _ in installed), seen_spans)
        return [Use(*key, length) for key, length in seconds.items()], unseen

    def _aerators(self, pond: str) -> dict[str, list[tuple[Span, float | None]]]:
        """When each was installed, and with what power."""
        source, found = self._source, defaultdict(list)
        present = source.farm.ponds[pond].aerators if pond in source.farm.ponds else {}
        for span, setup, recorded in source.stretches(pond, self._frame):
            rated = setup.aerators if setup else {}
            # Before the first setup was recorded, one that has since been removed ends with its last change.
            ends = ({} if recorded else source.ledger.aerators(pond)) | dict.fromkeys(rated, inf)
            for name, end in ends.items():
                for part in spans.joined([(span[0], min(span[1], end))]):
                    found[name].append((part, rated.get(name) or present.get(name)))
        return found

    def _band_edges(self, day: Span) -> Iterator[float]:
        """It walks through real time, so an hour that the clocks repeat is priced twice, and a skipped one never."""
        bands = self._source.farm.tariff.bands
        minutes = {minute for band in bands for span in band.schedule for minute in minutes_of(span)}
        for start in range(int(day[0]), int(day[1]), QUARTER) if minutes else ():
            moment = datetime.fromtimestamp(start, self._source.zone)
            ahead = (minute - 60 * moment.hour - moment.minute for minute in minutes)
            edges = (start + 60 * minute for minute in (0, *ahead) if 0 <= 60 * minute < QUARTER)
            yield from (edge for edge in edges if edge < day[1])

    def _cut(self, run: Span) -> Iterator[tuple[tuple[int, Rate], float]]:
        (start, end), index = run, bisect_right(self._starts, run[0])
        while index < len(self._starts) and self._starts[index] < end:
            yield self._pieces[index - 1], self._starts[index] - start
            start, index = self._starts[index], index + 1
        yield self._pieces[index - 1], end - start
