"""Writes bundles."""

import os
import re
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from gateway.forecast.bundle import MANIFEST, example_layout, load_bundle, member_names, read_members
from gateway.forecast.manifest import FORMAT, Manifest, ModelCard
from gateway.forecast.messages import Site
from gateway.forecast.windows import Role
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

    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with zipfile.ZipFile(draft, "w") as archive:
            for name, content in {MANIFEST: msgspec.json.format(msgspec.json.encode(manifest)), **members}.items():
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)  # undated, so reproducible
        load_bundle(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return manifest


def _examples(trained: Trained) -> bytes:
    model, batches = trained.model(), [windows for windows, _ in trained.examples.batches()]
    examples = np.zeros(len(trained.examples), example_layout(trained.role))
    examples["values"] = np.concatenate([windows.logged for windows in batches])
    examples["hour"] = trained.examples.hour
    for example in examples.reshape(-1, 1):
        example["quantiles"] = model.predict(model.windows(example["values"], example["hour"], Site())).quantiles
    return examples.tobytes()
