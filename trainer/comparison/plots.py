"""The pictures on the comparison page."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gateway.forecast.clock import DAY
from gateway.forecast.inputs.series import Array
from gateway.forecast.inputs.slots import SLOTS_PER_DAY
from trainer.comparison.contest import Contest, Entrant
from trainer.methods.parts.metrics import mae
from trainer.reports.page import COLOURS, GREY, new_plot

SHOWN_DAYS = 5
CORRELATIONS = np.array([-0.9, -0.6, -0.3, 0, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99])
LEGEND: dict[str, Any] = {"loc": "outside right upper", "frameon": False}


def styles(entrants: Sequence[Entrant]) -> dict[str, dict[str, Any]]:
    """One look for each entrant throughout the page: methods in colour, rules of thumb dashed and grey."""
    colours, dashes = iter(COLOURS * 2), iter(["--", ":"])
    return {
        each.name: {"label": each.name}
        | ({"color": GREY, "linestyle": next(dashes)} if each.seconds is None else {"color": next(colours)})
        for each in entrants
    }


def error_by_horizon(contest: Contest, entrants: Sequence[Entrant]) -> Figure:
    figure, axes = new_plot("Hours ahead", "Mean absolute error, mg/L", height=3.6)
    hours, looks, highest = np.arange(1, contest.truth.shape[1] + 1), styles(entrants), []
    for entrant in entrants:
        errors = [mae(truth, answers) for truth, answers in zip(contest.truth.T, entrant.answers.T, strict=True)]
        axes.plot(hours, errors, **looks[entrant.name])
        highest.append(np.nanmax(errors))
    # The worst of all, as a rule persistence, would squeeze the others into a line.
    axes.set(xticks=hours, ylim=(0, 1.15 * sorted(highest)[-2] or None))
    figure.legend(**LEGEND)
    return figure


def forecasts(contest: Contest, entrants: Sequence[Entrant], shown: Sequence[str], pond: int, column: int) -> Figure:
    """One pond's first days in the test span: the readings, and what was said of each of them beforehand."""
    figure, axes = new_plot("Days into the test span", "mg/L")
    days = (contest.cases.time - contest.cases.time.min()) / DAY
    own = contest.cases.origins["log"] == pond
    rows = np.flatnonzero(own & (days < days[own].min() + SHOWN_DAYS))
    breaks = np.flatnonzero(np.diff(days[rows]) > 3 / 24) + 1
    ahead = 0 if contest.role == "estimate" else (column + 1) / 24

    def draw(values: Array, **look: Any) -> None:
        axes.plot(*(np.insert(each, breaks, np.nan) for each in (days[rows] + ahead, values[rows, column])), **look)

    draw(contest.truth, color="black", linewidth=2, label="measured")
    looks = styles(entrants)
    for entrant in entrants:
        if entrant.name in shown:
            draw(entrant.answers, linewidth=1.2, **looks[entrant.name])
    figure.legend(**LEGEND)
    return figure


def typical_days(contest: Contest, clusters: Array) -> Figure:
    figure, _ = new_plot("Hour of the day", "mg/L", height=2.6, columns=2)
    curves, shares = figure.axes
    for number, day in contest.typical_days(clusters).items():
        member = pd.Series(100 * (clusters == number))
        curves.plot(np.arange(SLOTS_PER_DAY) / 2, day, label=f"cluster {number} ({member.mean():.0f} %)")
        shares.plot(member.groupby(contest.cases.hour // 1).mean())
    shares.set_ylabel("% of origins")
    for axes in figure.axes:
        axes.set(xticks=range(0, 25, 6), xlim=(0, 24))
    figure.legend(**LEGEND)
    return figure


def taylor_point(truth: Array, answers: Array) -> tuple[float, float]:
    """The correlation with the truth, and the standard deviation as a share of the truth's."""
    pairs = pd.DataFrame({"truth": truth.ravel(), "answers": answers.ravel()}).dropna()
    spread = pairs.std()
    if not spread.min() > 0:
        return 0.0, 0.0
    return float(np.clip(pairs["truth"].corr(pairs["answers"]), -1, 1)), float(spread["answers"] / spread["truth"])


def taylor_diagram(contest: Contest, entrants: Sequence[Entrant]) -> Figure:
    points = {entrant.name: taylor_point(contest.truth, entrant.answers) for entrant in entrants}
    widest = np.pi if min(correlation for correlation, _ in points.values()) < 0 else np.pi / 2
    reach = max(1.25, *(1.1 * spread for _, spread in points.values()))
    figure = Figure(figsize=(9, 5.2))
    axes = figure.add_subplot(projection="polar")
    ticks = CORRELATIONS[np.arccos(CORRELATIONS) <= widest]
    axes.set_xticks(np.arccos(ticks), [f"{tick:g}" for tick in ticks])
    axes.grid(color="#e6e9ed")
    for distance in (0.25, 0.5, 0.75, 1.0):
        ring = 1 + distance * np.exp(1j * np.linspace(0, np.pi, 90))
        axes.plot(np.angle(ring), np.abs(ring), color="#b8c0ca", linewidth=0.8, linestyle="--")
    axes.plot(0, 1, "k*", markersize=13, clip_on=False, label="measured")
    for (name, look), marker in zip(styles(entrants).items(), "os^Dv<>pPX", strict=False):
        correlation, spread = points[name]
        axes.plot(np.arccos(correlation), spread, marker, fillstyle="none", color=look["color"], label=name)
    axes.set(xlim=(0, widest), ylim=(0, reach))
    figure.legend(loc="upper right", frameon=False)
    return figure
