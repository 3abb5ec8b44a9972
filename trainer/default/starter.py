"""Rebuilds the starter bundle: `make starter`."""

from dataclasses import replace
from itertools import islice
from pathlib import Path

import click
import numpy as np

from gateway.forecast.bundle import STARTER
from gateway.forecast.manifest import Span
from trainer.cases import Cases, all_cases
from trainer.default import corpus
from trainer.default.blend import Tuner
from trainer.default.examples import Examples, examples_of, joined, with_probes_dropped
from trainer.default.export import export
from trainer.packing import write_bundle
from trainer.task import Fitted
from trainer.training import finish

WINDOWS_PER_POND = 100
PONDS_AT_ONCE = 100
OPEN_SHARE = 0.2
BATCH = 256
RATE = 2e-3
SEED = 0


@click.command()
@click.argument("open_data", type=click.Path(path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), default=STARTER)
@click.option("--ponds", default=8000, help="Simulated ponds.")
@click.option("--steps", default=30_000, help="Batches to train on.")
def starter(open_data: Path, out: Path, ponds: int, steps: int) -> None:
    """Pretrain on the simulator and on the openly licensed logs in OPEN_DATA."""
    rng = np.random.default_rng(SEED)

    def examples(cases: Cases, count: float) -> Examples:
        return examples_of(with_probes_dropped(cases.at_most(int(count), SEED), rng))

    real = corpus.open_records(open_data)
    parts = [examples(all_cases([one], "do"), OPEN_SHARE * ponds * WINDOWS_PER_POND / len(real)) for one in real]
    click.echo(f"Simulating {ponds:,} ponds.")
    simulated = corpus.simulated_records(ponds, SEED)
    while records := list(islice(simulated, PONDS_AT_ONCE)):
        parts.append(examples(all_cases(records, "do"), len(records) * WINDOWS_PER_POND))
    train = joined(parts)
    train = replace(train, weight=np.sqrt(train.weight))

    tuner = Tuner(train, {}, SEED)
    tuner.coach.train(train, tuner.membership(train), steps, BATCH, RATE, lambda done: click.echo(f"{done:.0%}"))
    graph = export(tuner.parts(train.select(rng.permutation(len(train))[:100_000])), train.sequence.shape[1:])
    unseen = all_cases(list(corpus.simulated_records(max(ponds // 40, 5), SEED + 1)), "do").at_most(20_000)
    trained = finish(Fitted(graph, credit=corpus.CREDIT), "blend", unseen, Span((), 0, 0))
    click.echo(f"Wrote {write_bundle(out, [trained]).name} to {out}; on new simulated ponds: {trained.card.validation}")


if __name__ == "__main__":
    starter()
