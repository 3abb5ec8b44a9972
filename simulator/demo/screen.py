"""How the story looks in a terminal."""

from datetime import datetime
from math import inf

from rich import box
from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from gateway.core.status import FarmStatus, PondStatus
from simulator.demo.story import CHART_CELLS, PondStory, Story
from simulator.weather import HOUR

BARS = " ▁▂▃▄▅▆▇█"
CHART_ROWS = 2
FULL_SCALE = 12.0  # mg/L


def line(time: str, text: Text) -> Table:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim", width=9, no_wrap=True)
    grid.add_row(time, text)
    return grid


def oxygen_style(record: PondStory, do: float) -> str:
    limits = record.pond.limits
    return "red" if do <= limits.do_critical else "yellow" if do <= limits.do_warn else "green"


def chart(record: PondStory, first_cell: int) -> Text:
    """Each bar is the lowest DO of its span, with a line under it where aerators ran."""
    cells = [record.cells.get(first_cell + index) for index in range(CHART_CELLS)]
    steps, text = len(BARS) - 1, Text(no_wrap=True, overflow="crop")
    for row in reversed(range(CHART_ROWS)):
        for cell in cells:
            height = max(1, round(cell[0] / FULL_SCALE * steps * CHART_ROWS)) - steps * row if cell else 0
            text.append(BARS[min(steps, max(0, height))], oxygen_style(record, cell[0]) if cell else None)
        text.append("\n")
    return text.append("".join("━" if cell and cell[1] else " " for cell in cells), "blue")


def hour_marks(story: Story, first_cell: int) -> Text:
    marks = ""
    for index in range(CHART_CELLS - 4):
        start = datetime.fromtimestamp(story.script.start + (first_cell + index) * story.cell_seconds, story.zone)
        to_mark = -(start.hour * HOUR + start.minute * 60 + start.second) % (12 * HOUR)
        if to_mark < story.cell_seconds and index >= len(marks):
            marks = marks.ljust(index) + f"{datetime.fromtimestamp(start.timestamp() + to_mark, story.zone):%H:%M} "
    return Text(marks.rstrip(), "dim", no_wrap=True, overflow="crop")


def pond_card(record: PondStory, pond: PondStatus) -> Text:
    do = pond.values.get("do")
    running = sum(bool(aerator.confirmed) for aerator in pond.aerators)
    return Text.assemble(
        (pond.name, "bold"),
        ("  no reading", "yellow") if do is None else (f"  {do:.1f} mg/L", oxygen_style(record, do)),
        (f"\nlow ahead {pond.low.do:.1f}", "cyan") if pond.low else ("\nno forecast", "dim"),
        (f"\n{'●' * running} aerating", "blue") if running else ("\n○ resting", "dim"),
        no_wrap=True,
    )


def farm_panel(story: Story, status: FarmStatus, page: str) -> Panel:
    first_cell = max(0, story.cell(status.time - 1) - CHART_CELLS + 1)
    ponds = {pond.name: pond for pond in status.ponds}
    grid = Table.grid(padding=(0, 2))
    grid.add_column(width=22)
    grid.add_column(width=CHART_CELLS)
    for name, record in story.records.items():
        grid.add_row(pond_card(record, ponds[name]), chart(record, first_cell))
    grid.add_row("", hour_marks(story, first_cell))
    title = Text(f"{datetime.fromtimestamp(status.time, story.zone):%A %H:%M}", "bold")
    return Panel(grid, box.ROUNDED, title=title, subtitle=Text(page), border_style="dim", expand=False)


def summary(story: Story) -> RenderableType:
    has_twins = any(record.lowest_unaerated < inf for record in story.records.values())
    table = Table("Pond", box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in (
        "Warning limit",
        "Lowest DO",
        *["Without aeration"] * has_twins,
        "Warned ahead",
        *["kWh"] * has_twins,
    ):
        table.add_column(heading, justify="right")
    for name, record in story.records.items():
        lows = [record.lowest, *[record.lowest_unaerated] * has_twins]
        table.add_row(
            Text(name),
            f"{record.pond.limits.do_warn:.1f}",
            *(Text(f"{do:.1f}" if do < inf else "-", oxygen_style(record, do)) for do in lows),
            "-" if record.notice_seconds is None else f"{record.notice_seconds / HOUR:.1f} h",
            *[f"{record.kwh:.0f}"] * has_twins,
        )
    counts = f"{story.readings:,} readings, {story.forecasts:,} forecasts, {story.calls} calls that would wake someone."
    return Group(
        Text(
            f"\nSummary of {story.script.seconds / HOUR:.0f} {'simulated' if has_twins else 'recorded'} hours", "bold"
        ),
        table,
        Text("DO is in mg/L. A warning is timed from the forecast until DO fell to where aerators start.", "dim"),
        Text(counts, "dim"),
    )
