"""The backtest report's pictures."""

from datetime import tzinfo

import numpy as np
import pandas as pd
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from gateway.core.forecast import HORIZON_HOURS, Forecast
from gateway.core.time import DUSK_HOUR
from gateway.forecast.clock import HOUR
from gateway.forecast.inputs.outputs import path_of
from gateway.forecast.inputs.series import Array
from trainer.reports.accuracy import Outcomes
from trainer.reports.falls import LONGEST_STEP, TOLERANCE, USEFUL_LEAD, Course, Warned, WarningScore
from trainer.reports.page import BLUE, GREY, ORANGE, RED, new_plot

DAYS_SHOWN = 7


def error_by_hour(outcomes: Outcomes) -> Figure:
    figure, axes = new_plot("Hours ahead", "Mean error, mg/L", height=2.6)
    outputs = path_of(np.arange(outcomes.truth.shape[1])[None])[0].tolist()
    hours = np.arange(1, len(outputs) + 1)
    axes.plot(hours, [outcomes.error(at) for at in outputs], "o-", color=BLUE, label="Forecast")
    axes.plot(
        hours, [outcomes.error(at, "yesterday") for at in outputs], "s--", color=GREY, label="Repeating yesterday"
    )
    axes.set(xticks=hours, ylim=(0, None))
    axes.legend(frameon=False)
    return figure


def timing(score: WarningScore) -> Figure:
    figure, left = new_plot("Hours of warning before a fall", "Falls", height=2.6, columns=2)
    right = figure.axes[1]
    right.set(xlabel="Hours from the time named to the fall", ylabel="Warnings")
    leads, misses = score.leads.clip(max=13 * HOUR), score.misses[abs(score.misses) <= HORIZON_HOURS * HOUR]
    for axes, values, good, bins in (
        (left, leads, leads >= USEFUL_LEAD, np.arange(15)),
        (right, misses, abs(misses) <= TOLERANCE, np.arange(-HORIZON_HOURS, HORIZON_HOURS + 1)),
    ):
        hours = [values[good] / HOUR, values[~good] / HOUR]
        axes.hist(hours, bins.tolist(), stacked=True, color=[BLUE, RED], edgecolor="white")
        axes.locator_params(integer=True)
    return figure


def last_days(course: Course, forecasts: list[Forecast], warnings: list[Warned], zone: tzinfo | None) -> Figure:
    def clock(times: Array | list[float]) -> Array:
        return pd.to_datetime(np.array(times), unit="s", utc=True).tz_convert(zone).tz_localize(None).to_numpy()

    last = float(course.time[-1])
    first = max(course.start, last - DAYS_SHOWN * 24 * HOUR)
    figure, axes = new_plot("", "DO, mg/L", height=2.5)
    shown = course.time >= first - LONGEST_STEP
    time, do = course.time[shown], course.do[shown]
    gaps = np.flatnonzero(np.diff(time) > LONGEST_STEP) + 1
    axes.plot(clock(np.insert(time, gaps, time[gaps])), np.insert(do, gaps, np.nan), "k", lw=1, label="Measured")
    axes.axhline(course.limit, color=RED, lw=1, ls=":", label="Limit")

    recent = [forecast for forecast in forecasts if forecast.origin >= first]
    origins = pd.DatetimeIndex(clock([forecast.origin for forecast in recent]))
    for at in np.flatnonzero((origins.hour == DUSK_HOUR) & (origins.minute == 0)):
        if outlook := recent[at].off:
            curves = [outlook, outlook.later] if outlook.later else [outlook]
            q10, q50, q90 = np.hstack([(curve.q10, curve.q50, curve.q90) for curve in curves])
            hours = clock(recent[at].origin + HOUR * np.arange(1, len(q50) + 1))
            axes.fill_between(hours, q10, q90, color=BLUE, alpha=0.2, lw=0)
            axes.plot(hours, q50, color=BLUE, lw=1.5, label=f"Forecast at {DUSK_HOUR}:00")
    top = axes.get_ylim()[1]
    for warning in (warning for warning in warnings if warning.named >= first and warning.raised <= last):
        span = clock([warning.raised, warning.named])
        axes.plot(span, [-0.04 * top] * 2, "|-", color=ORANGE, lw=2.5, label="From warning to time named")
    falls = course.falls[course.falls >= first]
    axes.plot(clock(falls), [course.limit] * len(falls), "v", color=RED, label="Fall")

    locator = AutoDateLocator()  # type: ignore[no-untyped-call]
    axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    axes.set(xlim=clock([first, max(last, first + HOUR)]), ylim=(-0.08 * top, top))
    handles, labels = axes.get_legend_handles_labels()
    legend = dict(zip(labels, handles, strict=True))
    figure.legend(legend.values(), legend, loc="outside upper center", ncols=5, frameon=False, fontsize="small")
    return figure
