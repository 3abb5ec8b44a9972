"""PC-RELM (Shi, Kuang, Wang and Yuan 2023): kinds of weather, and a regularised extreme learning machine for each."""

from itertools import product

from gateway.forecast.published.preparation import Preparation
from gateway.forecast.published.weather import Ingredient, weather_index
from trainer.methods.parts.elm_experts import Elm
from trainer.methods.parts.experts import ClusterExperts, Dataset, Rows
from trainer.methods.parts.screening import by_components
from trainer.methods.parts.training_data import TrainingData
from trainer.methods.parts.weather_clusters import entropy_weights, typical_segments
from trainer.task import Fitted, Task

WEATHER = ("light", "wind", "air_temp", "humidity", "pressure", "rain")
NODES = (25, 76, 250)
PENALTIES = (1.0, 10.0, 100.0)
LEAST_ROWS = 100


def fit(task: Task) -> Fitted:
    data = TrainingData.of(task)
    return solve(data, prepare(data)).fitted()


def prepare(data: TrainingData, screen: bool = True, cluster: bool = True) -> Dataset:
    kept = by_components(data.present(data.companions)) if screen else data.companions
    # Without a weather station, the target's own curve stands for the weather.
    sources = [name for name in data.companions if name in WEATHER] or [data.target]
    weather = entropy_weights(data.present(sources)) or {data.target: Ingredient(0, 1, 1)}
    hours = data.train.hours
    segments = typical_segments(weather_index(hours.columns, weather), hours.clock, data.seed) if cluster else []
    columns = data.spreads([data.target, *kept])
    data.say(f"Reading {', '.join(columns)}; {len(segments)} kinds of day and night, by {', '.join(weather)}.")
    preparation = Preparation(data.target, columns, "similar day", weather=weather, segments=segments)
    return Dataset(data, preparation, "factors")


def solve(data: TrainingData, dataset: Dataset, penalties: tuple[float, ...] = PENALTIES) -> ClusterExperts:
    def best(rows: Rows, validation: Rows) -> Elm:
        machines = (Elm.solved(rows, *setting, data.seed) for setting in product(NODES, penalties))
        return min(machines, key=validation.error)

    experts = []
    for group in dataset.groups:
        rows, validation = dataset.train.of_group(group), dataset.validation.of_group(group)
        # A kind of weather that was rare in either span borrows the whole of that span.
        rows = rows if len(rows.inputs) >= LEAST_ROWS else dataset.train
        experts.append(best(rows, validation if len(validation.inputs) >= LEAST_ROWS else dataset.validation))
    return ClusterExperts(dataset, experts)
