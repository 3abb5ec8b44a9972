"""The page that `pondcast backtest --report` writes."""

import math
from pathlib import Path

import numpy as np
import pandas as pd

from gateway.core.forecast import HORIZON_HOURS
from gateway.forecast.bundle import Bundle
from gateway.forecast.clock import HOUR
from gateway.forecast.inputs.outputs import DAWN_LOW, FIRST, LATER, LOW
from trainer.logs import Log
from trainer.reports import plots, trust
from trainer.reports.accuracy import Outcomes, Outputs, Source, outcomes_of
from trainer.reports.falls import WarningScore, judge
from trainer.reports.page import Page
from trainer.reports.study import EARLY, GATEWAY, Study

MOST_PONDS_PLOTTED = 24
SOURCES: tuple[Source, ...] = ("forecast", "yesterday")
WARNING_HEADER = ["Falls warned of", "Warnings come true", "Followed by a fall", "Median lead"]


def _percent(share: float) -> str:
    return "–" if math.isnan(share) else f"{100 * share:.0f} %"


def _share(count: int, total: int) -> str:
    return f"{_percent(count / total)} ({count} of {total})" if total else "–"


def _mg(value: float) -> str:
    return "–" if math.isnan(value) else f"{value:.2f}"


def _cells(score: WarningScore, names_time: bool = True) -> list[str]:
    leads, judged = score.leads[score.leads > 0], len(score.misses)
    return [
        _share(score.caught, len(score.leads)),
        _share(score.true, judged) if names_time else "–",
        _percent(np.mean(abs(score.misses) <= HORIZON_HOURS * HOUR).item()) if judged else "–",
        f"{np.median(leads) / HOUR:.1f} h" if len(leads) else "–",
    ]


def warning_rows(study: Study) -> list[list[str]]:
    return [[rule, *_cells(score, rule != EARLY)] for rule, score in study.scores.items()]


def write_report(path: Path, bundle: Bundle, log: Log, start: pd.Timestamp, study: Study, flattered: bool) -> str:
    """Returns the gist, for the terminal."""
    outcomes = outcomes_of(log.table, (each for own in study.forecasts.values() for each in own), study.start)
    verdict = trust.verdict(outcomes, study.scores[GATEWAY], flattered)
    span = f"{max(start, log.table['time'].min()):%Y-%m-%d %H:%M} to {log.table['time'].max():%Y-%m-%d %H:%M}"
    page = Page("How the forecast would have done", f"Bundle {bundle.name}, {span}, limit {study.limit:g} mg/L")
    page.paragraph(verdict)
    _headlines(page, study, outcomes)
    _warnings(page, study)
    _accuracy(page, outcomes)
    _ponds(page, study, outcomes, log)
    page.heading("What was read")
    page.verbatim(log.summary())
    page.write(path)
    caught, true, *_ = _cells(study.scores[GATEWAY])
    return (
        f"{verdict}\nFalls under {study.limit:g} mg/L warned of an hour ahead: {caught}. Warnings come true: {true}.\n"
        f"Wrote {path}."
    )


def _headlines(page: Page, study: Study, outcomes: Outcomes | None) -> None:
    hourly, low = (outcomes.error(FIRST), outcomes.error(trust.night_low(outcomes))) if outcomes else (math.nan,) * 2
    score = study.scores[GATEWAY]
    caught, true = (cell.partition(" (")[0] for cell in _cells(score)[:2])
    page.headlines(
        [
            (caught, f"of {len(score.leads)} falls were warned of an hour ahead"),
            (true, f"of {len(score.misses)} warnings came true within two hours of the time named"),
            (_mg(hourly), "mg/L mean error, 1 to 12 hours ahead"),
            (_mg(low), f"mg/L mean error of {trust.low_name(outcomes)}"),
        ]
    )


def _warnings(page: Page, study: Study) -> None:
    page.heading("Warnings")
    score = study.scores[GATEWAY]
    page.paragraph(
        f"A fall is DO under {study.limit:g} mg/L for 30 minutes or more. It was warned of if a warning had stood for "
        "an hour when it began. A warning came true if a fall began within two hours either side of the time that it "
        "first named, and was followed by a fall if one began within twelve."
    )
    if not len(score.leads):
        page.paragraph("This span has no such fall. --limit sets another limit.")
    rows = warning_rows(study)
    page.table(["Rule", *WARNING_HEADER], rows if len(score.leads) else rows[:2], {0})
    if len(score.leads):
        page.paragraph(
            "The gateway speaks twice: more quietly as soon as it sees a fall, which can be from noon on, and again, "
            "with the time, about three hours ahead. The figures at the top are for the second. The two plain rules "
            "were given, with hindsight, the settings that suit this span best."
        )
    if score.unjudged:
        page.paragraph(
            f"Of the gateway's warnings, {score.unjudged} more cannot be judged: "
            "readings are missing around the time named, or aerators ran and may have prevented the fall."
        )
    if len(score.leads):
        page.plot(plots.timing(score), "The gateway's warnings: blue where they met the mark, red where not.")


def _accuracy(page: Page, outcomes: Outcomes | None) -> None:
    page.heading("Accuracy")
    if not outcomes:
        page.paragraph("No forecast is followed by enough readings to be scored: set an earlier --from.")
        return
    columns: dict[str, Outputs] = {"1 to 12 h": FIRST, "1 h": 0, "6 h": 5, "12 h": 11, "Night's low": LOW}
    if outcomes.sees_day:
        columns |= {"13 to 24 h": LATER, "Low by morning": DAWN_LOW}
    page.paragraph(
        f"These figures come from {len(outcomes.truth):,} forecasts, one at every whole hour that has a reading and "
        "twelve hours of readings in the day before it. The night's low is the lowest of the next twelve hours, as "
        "seen from 19:00 to 22:00. "
        + ("The low by morning is the lowest until 10:00, as seen from 12:00 to 22:00. " if outcomes.sees_day else "")
        + "Where aerators ran, their share is taken out of the readings first."
    )
    rows = {
        "Mean error of the forecast, mg/L": lambda at: _mg(outcomes.error(at)),
        "Mean error of repeating yesterday": lambda at: _mg(outcomes.error(at, "yesterday")),
        "Mean error of expecting no change": lambda at: _mg(outcomes.error(at, "no change")),
        "DO below the band (aim: 10 %)": lambda at: _percent(outcomes.share_outside(at, "below")),
        "DO above the band (aim: 10 %)": lambda at: _percent(outcomes.share_outside(at, "above")),
    }
    page.table(["", *columns], ([name, *map(cell, columns.values())] for name, cell in rows.items()), {0})
    page.plot(plots.error_by_hour(outcomes), "Mean absolute error by hours ahead.")


def _ponds(page: Page, study: Study, outcomes: Outcomes | None, log: Log) -> None:
    page.heading("Pond by pond")
    rows, losing = [], set()
    for number, (pond, course) in enumerate(study.courses.items()):
        errors, lost = [math.nan] * 4, []
        if outcomes and len((own := outcomes.of(pond)).truth):
            errors = [own.error(at, source) for at in (FIRST, trust.night_low(own)) for source in SOURCES]
            losing |= {number} if (lost := trust.losses(own)) else set()
        warned = _cells(judge({pond: course}, study.warnings))[:2]
        rows.append([pond, *warned, *map(_mg, errors), f"Loses {' and '.join(lost)}" if lost else ""])
    page.paragraph("The forecast loses in a pond if repeating yesterday, or expecting no change, has the lower error.")
    low_header = f"Error of {trust.low_name(outcomes)}"
    errors_header = ["Error by the hour, mg/L", "Repeating yesterday", low_header, "Repeating last night"]
    page.table(["Pond", *WARNING_HEADER[:2], *errors_header, ""], rows, losing)
    for pond, course in list(study.courses.items())[:MOST_PONDS_PLOTTED]:
        figure = plots.last_days(course, study.forecasts[pond], study.warnings[pond], log.table["time"].dt.tz)
        page.plot(figure, f"{pond}: the last days of the span. The band should hold DO eight times in ten.")
    if len(study.courses) > MOST_PONDS_PLOTTED:
        page.paragraph(f"Only the first {MOST_PONDS_PLOTTED} ponds are drawn: --pond picks another.")
