"""Writes bundles."""

import re
import tempfile
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from gateway.core.forecast import Site
from gateway.forecast.bundle.manifest import FORMAT, Manifest, ModelCard
from gateway.forecast.bundle.reader import MANIFEST, example_layout, load_bundle, member_names, read_members
from gateway.forecast.inputs.windows import Role
from gateway.system.files import write_whole
from trainer.training import Trained

LONGEST_STEM = 40


def write_bundle(path: Path, models: Sequence[Trained], keep_others: bool = False) -> Manifest:
    """`path` is replaced only by a bundle that loads. With `keep_others`, its models for other roles stay."""
    cards: dict[Role, ModelCard] = {}
    members: dict[str, bytes] = {}
    if keep_others:
        before, members = read_members(path)
        cards |= before.models
    for trained in models:
        cards[trained.role] = trained.card
        members |= dict(zip(member_names(trained.role), (trained.graph, _examples(trained)), strict=True))
    checksums = {name: zlib.crc32(content) for name, content in members.items()}
    stem = re.sub(r"[^A-Za-z0-9]+", "-", path.stem).strip("-")[:LONGEST_STEM] or "bundle"
    manifest = Manifest(FORMAT, f"{stem}-{zlib.crc32(msgspec.json.encode([cards, checksums])):08x}", cards, checksums)

    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder) / path.name
        with zipfile.ZipFile(draft, "w") as archive:
            for name, content in {MANIFEST: msgspec.json.format(msgspec.json.encode(manifest)), **members}.items():
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)  # undated, so reproducible
        load_bundle(draft)
        write_whole(path, draft.read_bytes())
    return manifest


def _examples(trained: Trained) -> bytes:
    model, batches = trained.model(), [windows for windows, _ in trained.examples.batches()]
    examples = np.zeros(len(trained.examples), example_layout(trained.card))
    examples["values"] = np.concatenate([windows.logged for windows in batches])
    examples["hour"] = trained.examples.hour
    for example in examples.reshape(-1, 1):
        example["quantiles"] = model.predict(model.windows(example["values"], example["hour"], Site())).quantiles
    return examples.tobytes()
