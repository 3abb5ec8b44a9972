"""The study's result, as a table and a few sentences."""

from itertools import compress
from statistics import median

from simulator.study.compare import FLAT_OUT, USUAL_TIMER, Comparison, total
from simulator.study.policies import Threshold, Timer

HEADINGS = ("kWh", "Motor starts", "Hours low", "Hours critical", "Notice, min", "Needless calls", "Needless warnings")
BUYING_HEADINGS = ("Hours low", "Hours critical", "kWh", "kW bought", "Ponds that bought", "Adequate ponds that bought")
PER_NIGHTS = 100
LEGEND = (
    f"Figures are per {PER_NIGHTS} pond-nights, by the true DO. Hours low are under the warning limit. "
    "Notice is the median time that an alarm had stood when a critical night began. "
    "A needless call woke someone between 22:00 and 06:00 although DO did not turn critical; "
    "a needless warning, at any hour, was not followed by low DO. "
    "An aerator arrives a day after it was decided on, and the kW bought are for all the ponds. "
    "An adequate pond is one that a plain threshold kept above its warning limit."
)


def table_rows(comparison: Comparison) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = []
    for label, policy in comparison.rows():
        score = comparison.total(policy)
        scale = PER_NIGHTS / score.nights
        work = (f"{scale * score.kwh:,.0f}", f"{scale * score.starts:,.0f}")
        harm = (f"{scale * score.warning_hours:.1f}", f"{scale * score.critical_hours:.1f}")
        notice = f"{median(score.notice_minutes):.0f}" if score.notice_minutes else "-"
        alarms = (notice, f"{scale * score.needless_calls:.1f}", f"{scale * score.needless_warnings:.1f}")
        rows.append((label, *work, *harm, *(("-",) * 3 if isinstance(policy, Timer) else alarms)))
    return rows


def buying_rows(comparison: Comparison) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = []
    adequate = comparison.adequate
    for label, policy in comparison.buying_rows():
        score, needless = comparison.total(policy), total(compress(comparison.scores[policy], adequate))
        scale = PER_NIGHTS / score.nights
        harm = (f"{scale * score.warning_hours:.1f}", f"{scale * score.critical_hours:.1f}")
        buyers = (f"{score.buyers} of {score.ponds}", f"{needless.buyers} of {needless.ponds}")
        rows.append((label, *harm, f"{scale * score.kwh:,.0f}", f"{score.bought_kw:,.1f}", *buyers))
    return rows


def buying_finding(comparison: Comparison) -> str:
    ours, theirs = comparison.total(comparison.advised), comparison.total(Threshold())
    return (
        f"With what pondcast advised, {ours.bought_kw:,.1f} kW beside the {ours.kw:,.1f} installed, against a plain "
        f"threshold: hours low {change(ours.warning_hours, theirs.warning_hours)}, "
        f"hours critical {change(ours.critical_hours, theirs.critical_hours)}."
    )


def change(ours: float, theirs: float) -> str:
    if not theirs:
        return "up from none" if ours else "none in either"
    return f"{ours / theirs - 1:+z.0%}"


def findings(comparison: Comparison) -> list[str]:
    ours, sentences = comparison.total(comparison.pondcast), []
    rivals = (
        ("the usual timer", USUAL_TIMER),
        ("the best timer", comparison.timer),
        ("the equal threshold", comparison.threshold),
    )
    for name, policy in rivals:
        theirs = comparison.total(policy)
        changes = (
            f"energy {change(ours.kwh, theirs.kwh)}",
            f"hours low {change(ours.warning_hours, theirs.warning_hours)}",
            f"hours critical {change(ours.critical_hours, theirs.critical_hours)}",
        )
        sentences.append(f"Against {name}: {', '.join(changes)}.")
    if ours.critical_hours:
        beyond_help = min(1.0, comparison.total(FLAT_OUT).critical_hours / ours.critical_hours)
        sentences.append(f"{beyond_help:.0%} of pondcast's critical hours would remain with the aerators always on.")
    return sentences


def pond_rows(comparison: Comparison) -> list[tuple[str, ...]]:
    """For a farm's own configuration: each pond under pondcast, and what no controller could avoid there."""
    rows: list[tuple[str, ...]] = []
    ponds = comparison.plan.config.ponds if comparison.plan.config else ()
    for index, pond in enumerate(ponds):
        ours, floor = (total(comparison.scores[each][index :: len(ponds)]) for each in (comparison.pondcast, FLAT_OUT))
        figures = (ours.kwh, ours.warning_hours, ours.critical_hours, floor.critical_hours)
        rows.append((pond.name, *(f"{PER_NIGHTS / ours.nights * figure:,.0f}" for figure in figures)))
    return rows
