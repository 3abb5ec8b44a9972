"""PC-RELM (Shi, Kuang, Wang and Yuan 2023): kinds of weather, and a regularised extreme learning machine for each."""

from itertools import product

from gateway.forecast.papers.preparation import Preparation
from gateway.forecast.papers.weather import Ingredient, weather_index
from trainer.methods.parts.experts import Exercise, Panel, Rows
from trainer.methods.parts.machines import Machine
from trainer.methods.parts.material import Material
from trainer.methods.parts.screening import by_components
from trainer.methods.parts.weather_clusters import entropy_weights, typical_segments
from trainer.task import Fitted, Task

WEATHER = ("light", "wind", "air_temp", "humidity", "pressure", "rain")
NODES = (25, 76, 250)
PENALTIES = (1.0, 10.0, 100.0)
LEAST_ROWS = 100


def fit(task: Task) -> Fitted:
    material = Material.of(task)
    return solve(material, prepare(material)).fitted()


def prepare(material: Material, screen: bool = True, cluster: bool = True) -> Exercise:
    kept = by_components(material.present(material.companions)) if screen else material.companions
    # Without a weather station, the target's own curve stands for the weather.
    sources = [name for name in material.companions if name in WEATHER] or [material.target]
    weather = entropy_weights(material.present(sources)) or {material.target: Ingredient(0, 1, 1)}
    hours = material.train.hours
    segments = typical_segments(weather_index(hours.columns, weather), hours.clock, material.seed) if cluster else []
    columns = material.spreads([material.target, *kept])
    material.say(f"Reading {', '.join(columns)}; {len(segments)} kinds of day and night, by {', '.join(weather)}.")
    preparation = Preparation(material.target, columns, "similar day", weather=weather, segments=segments)
    return Exercise(material, preparation, "factors")


def solve(material: Material, exercise: Exercise, penalties: tuple[float, ...] = PENALTIES) -> Panel:
    def best(rows: Rows, validation: Rows) -> Machine:
        machines = (Machine.solved(rows, *setting, material.seed) for setting in product(NODES, penalties))
        return min(machines, key=validation.error)

    experts = []
    for group in exercise.groups:
        rows, validation = exercise.train.of_group(group), exercise.validation.of_group(group)
        # A kind of weather that was rare in either span borrows the whole of that span.
        rows = rows if len(rows.inputs) >= LEAST_ROWS else exercise.train
        experts.append(best(rows, validation if len(validation.inputs) >= LEAST_ROWS else exercise.validation))
    return Panel(exercise, experts)
