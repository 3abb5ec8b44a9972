"""The comparison as words and tables."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from gateway.forecast.inputs.series import Array
from gateway.forecast.scoring import LOW_DO
from trainer.comparison import plots
from trainer.comparison.contest import LOST_HOURS, Contest, Entrant
from trainer.methods.parts.metrics import LEAST_DIVISOR, efficiency, mae, mape, rmse
from trainer.reports.page import Page

TITLES = {
    "do": "Oxygen forecasts",
    "ammonia": "Ammonia forecasts",
    "estimate": f"Oxygen, {LOST_HOURS} hours after its probe is lost",
}
SHOWN_HORIZON = 6
SHOWN_PONDS = 2
SHOWN_METHODS = 3


class Standings:
    def __init__(self, contest: Contest, methods: Sequence[Entrant]) -> None:
        self.contest, self.methods = contest, sorted(methods, key=contest.error)
        self.entrants = [*self.methods, *contest.rules_of_thumb]
        digits = ".4f" if contest.target == "ammonia" else ".2f"
        self.measures: dict[str, tuple[Callable[[Array, Array], float], str]] = {
            "MAE, mg/L": (mae, digits),
            "RMSE, mg/L": (rmse, digits),
            "MAPE, %": (partial(mape, target=contest.target), ".1f"),
            "NSE": (efficiency, ".2f"),
        }

    def verdict(self) -> str:
        contest, (best, *others) = self.contest, self.methods
        rule = min(contest.rules_of_thumb, key=contest.error)
        ours, theirs = (self._cell("MAE, mg/L", contest.truth, each.answers) for each in (best, rule))
        if not contest.error(best) < contest.error(rule):
            return f"No method beats {rule.name} here: its mean error is {theirs} mg/L, and that of {best.name} {ours}."
        verdict = f"{best.name} does best, with a mean error of {ours} mg/L against {theirs} for {rule.name}."
        if close := [each.name for each in (*others, rule) if not contest.is_clearly_worse(each, best)]:
            verdict += f" The test span is too short to tell it from {', '.join(close)}."
        return verdict

    def overview(self) -> tuple[list[str], list[list[str]]]:
        truth = self.contest.truth
        if self.contest.target == "do":
            label, dangerous = f"MAE under {LOW_DO:g} mg/L", truth < LOW_DO
        else:
            label, dangerous = "MAE in the highest tenth", truth >= np.nanquantile(truth, 0.9)
        rows = [
            [
                entrant.name,
                *(self._cell(measure, truth, entrant.answers) for measure in self.measures),
                self._cell("MAE, mg/L", np.where(dangerous, truth, np.nan), entrant.answers),
                "" if entrant.seconds is None else f"{entrant.seconds:.1f}",
            ]
            for entrant in self.entrants
        ]
        return ["Method", *self.measures, label, "Training (s)"], rows

    def add_to(self, page: Page) -> None:
        contest = self.contest
        page.heading(TITLES[contest.role])
        page.paragraph(self.verdict())
        page.table(*self.overview(), highlight={self.entrants.index(min(self.entrants, key=contest.error))})
        page.paragraph(
            f"From {len(contest.cases):,} origins. MAPE divides by at least {LEAST_DIVISOR[contest.target]:g} mg/L. "
            "NSE is 1 for a perfect answer, and 0 for one no better than the mean."
        )
        self._add_forecasts(page)
        if contest.role != "estimate":
            self._add_horizons(page)
            self._add_shapes(page)

    def _add_forecasts(self, page: Page) -> None:
        contest, shown = self.contest, [method.name for method in self.methods[:SHOWN_METHODS]]
        column = 0 if contest.role == "estimate" else SHOWN_HORIZON - 1
        said = "the estimate" if contest.role == "estimate" else f"what was forecast {SHOWN_HORIZON} hours before"
        counts = np.bincount(contest.cases.origins["log"])
        for pond in np.argsort(-counts, kind="stable")[: min(SHOWN_PONDS, np.count_nonzero(counts))]:
            figure = plots.forecasts(contest, self.entrants, shown, int(pond), column)
            page.plot(figure, f"Pond {contest.cases.logs[pond].pond}: the readings, and {said}.")

    def _add_horizons(self, page: Page) -> None:
        page.heading("By horizon")
        page.plot(plots.error_by_horizon(self.contest, self.entrants), "Mean absolute error by hours ahead.")
        hours = [f"{hour} h" for hour in range(1, self.contest.truth.shape[1] + 1)]
        for measure in self.measures:
            rows = [
                [entrant.name, *map(partial(self._cell, measure), self.contest.truth.T, entrant.answers.T)]
                for entrant in self.entrants
            ]
            page.table([measure, *hours], rows)

    def _add_shapes(self, page: Page) -> None:
        page.heading("Taylor diagram")
        page.plot(
            plots.taylor_diagram(self.contest, self.entrants),
            "Nearer the star is better. The angle gives the correlation with the readings, the radius the forecasts' "
            "standard deviation as a share of theirs, and each dashed ring a quarter of it in centred RMS error.",
        )
        clustered = {method.name: method.clusters for method in self.methods if method.clusters is not None}
        if clustered:
            page.heading("Each cluster's typical day")
        for name, clusters in clustered.items():
            caption = f"{name}: each cluster's mean day, and the hours at which it is in force."
            page.plot(plots.typical_days(self.contest, clusters), caption)

    def _cell(self, measure: str, truth: Array, answers: Array) -> str:
        function, digits = self.measures[measure]
        return format(value, digits) if np.isfinite(value := function(truth, answers)) else "-"
