"""Rebuilds the starter bundle: `make starter`."""

from pathlib import Path

import click
import numpy as np

from gateway.core.errors import InputError
from gateway.forecast.bundle import STARTER
from trainer.cases import all_cases
from trainer.default import corpus
from trainer.default.blend import BATCH, Tuner
from trainer.default.examples import INPUTS
from trainer.default.export import export
from trainer.packing import write_bundle
from trainer.task import Fitted
from trainer.training import NO_SPAN, finish

RATE = 2e-3
ELM_EXAMPLES = 150_000
UNSEEN_LOGS = 300
SEED = 0


@click.command()
@click.argument("open_data", type=click.Path(path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), default=STARTER)
@click.option("--logs", default=20_000, help="Logs to draw windows from.")
@click.option("--steps", default=12_000, help="Batches to train on.")
def starter(open_data: Path, out: Path, logs: int, steps: int) -> None:
    """Pretrain on the simulator and on the openly licensed logs in OPEN_DATA."""
    try:
        train = corpus.pretraining_examples(open_data, logs, SEED)
    except InputError as error:
        raise click.UsageError(str(error)) from error
    click.echo(f"Training on {len(train):,} windows.")
    tuner = Tuner(train, SEED)
    # Every farm has clusters of its own, so all that is learnt here must be in the common head.
    no_cluster = np.zeros((len(train), len(tuner.centroids)), np.float32)
    tuner.learning.train(train, no_cluster, steps, BATCH, RATE, lambda done: click.echo(f"{done:.0%}"))
    some = train.select(np.random.default_rng(SEED).permutation(len(train))[:ELM_EXAMPLES])
    unseen = all_cases(list(corpus.simulated_logs(UNSEEN_LOGS, SEED + 1)), "do", whole_day=True).at_most(30_000)
    graph = export(tuner.parts(some), unseen.inputs(INPUTS))
    trained = finish(Fitted(graph, credit=corpus.CREDIT), "blend", unseen, NO_SPAN)
    click.echo(f"Wrote {write_bundle(out, [trained]).name} to {out}; on new simulated ponds: {trained.card.validation}")


if __name__ == "__main__":
    starter()
