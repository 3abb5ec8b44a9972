"""Rebuilds the starter bundle: `make starter`."""

from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from gateway.core.errors import InputError
from gateway.forecast.bundle import STARTER
from gateway.forecast.bundle.manifest import TrainingSpan
from trainer.cases import all_cases
from trainer.default import corpus
from trainer.default.blend import BATCH, Tuner
from trainer.default.export import export
from trainer.default.network import weights_of
from trainer.packing import write_bundle
from trainer.task import Fitted
from trainer.training import finish

RATE = 2e-3
ELM_EXAMPLES = 100_000
ELM_SHARE = 0.1
UNSEEN_PONDS = 150
SEED = 0


@click.command()
@click.argument("open_data", type=click.Path(path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), default=STARTER)
@click.option("--ponds", default=4000, help="Simulated ponds.")
@click.option("--steps", default=12_000, help="Batches to train on.")
def starter(open_data: Path, out: Path, ponds: int, steps: int) -> None:
    """Pretrain on the simulator and on the openly licensed logs in OPEN_DATA."""
    try:
        train = corpus.pretraining_examples(open_data, ponds, SEED)
    except InputError as error:
        raise click.UsageError(str(error)) from error
    click.echo(f"Training on {len(train):,} windows.")
    tuner = Tuner(train, {}, SEED)
    # Every farm has clusters of its own, so all that is learnt here must be in the common head.
    no_cluster = np.zeros((len(train), len(tuner.centroids)), np.float32)
    tuner.learning.train(train, no_cluster, steps, BATCH, RATE, lambda done: click.echo(f"{done:.0%}"))
    some = train.select(np.random.default_rng(SEED).permutation(len(train))[:ELM_EXAMPLES])
    parts = tuner.parts(some, weights_of(tuner.learning.model))
    graph = export(replace(parts, elm_share=ELM_SHARE), train.sequence.shape[1:])

    unseen = all_cases(list(corpus.simulated_logs(UNSEEN_PONDS, SEED + 1)), "do").at_most(30_000)
    trained = finish(Fitted(graph, credit=corpus.CREDIT), "blend", unseen, TrainingSpan((), 0, 0))
    click.echo(f"Wrote {write_bundle(out, [trained]).name} to {out}; on new simulated ponds: {trained.card.validation}")


if __name__ == "__main__":
    starter()
