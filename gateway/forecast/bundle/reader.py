"""Reads a bundle: a zip file with a manifest and, for each role, an ONNX graph and worked examples.

A bundle is untrusted. Nothing in it is unpacked to disk or unpickled, and none is used before its examples have
been recomputed here, from readings to quantiles.
"""

import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from gateway.core.errors import InputError
from gateway.core.forecast import Site
from gateway.forecast.bundle.manifest import FORMAT, Manifest, ModelCard, Version
from gateway.forecast.bundle.model import Model
from gateway.forecast.inputs.outputs import HALF, QUANTILES
from gateway.forecast.inputs.slots import COLUMNS, HISTORY_SLOTS
from gateway.forecast.inputs.versions import INPUTS
from gateway.forecast.inputs.windows import OUTPUTS, Role

STARTER = Path(__file__).with_name("starter.bundle")
MANIFEST = "manifest.json"
LARGEST_BYTES = 16 * 2**20  # packed, and also unpacked
LARGEST_MANIFEST_BYTES = 2**20
MOST_HIDDEN_UNITS = 128
TOLERANCE = 2e-3


@dataclass(frozen=True)
class Bundle:
    name: str
    models: Mapping[Role, Model]


def example_layout(card: ModelCard) -> np.dtype[np.void]:
    window, quantiles = (HISTORY_SLOTS, len(card.columns)), (len(card.offsets), len(QUANTILES))
    return np.dtype([("values", "<f4", window), ("hour", "<f4"), ("quantiles", "<f4", quantiles)])


def member_names(role: Role) -> tuple[str, str]:
    return f"{role}.onnx", f"{role}.examples"


def load_bundle(path: Path) -> Bundle:
    manifest, members = read_members(path)
    with _refusing(path):
        return Bundle(manifest.name, {role: _verified(role, card, members) for role, card in manifest.models.items()})


def read_members(path: Path) -> tuple[Manifest, dict[str, bytes]]:
    if not path.is_file():
        raise InputError(f"There is no bundle at {path}: check the name, or make one with `pondcast train`.")
    with path.open("rb") as file, _refusing(path):
        if path.stat().st_size > LARGEST_BYTES:
            raise ValueError(f"it is larger than {LARGEST_BYTES >> 20} MiB")
        archive = zipfile.ZipFile(file)
        if sum(member.file_size for member in archive.infolist()) > LARGEST_BYTES:
            raise ValueError(f"it unpacks to more than {LARGEST_BYTES >> 20} MiB")
        text = _read(archive, MANIFEST, LARGEST_MANIFEST_BYTES)
        if not 1 <= (found := msgspec.json.decode(text, type=Version).format) <= FORMAT:
            raise InputError(
                f"{path} has bundle format {found} and this pondcast reads up to format {FORMAT}: "
                "train it with the version of pondcast that is to run it."
            )
        manifest = msgspec.json.decode(text, type=Manifest)
        names = [name for role in manifest.models for name in member_names(role)]
        if not names or sorted(archive.namelist()) != sorted([MANIFEST, *names]):
            raise ValueError("its files are not those that its manifest lists")
        members = {name: _read(archive, name, LARGEST_BYTES) for name in names}
        if {name: zlib.crc32(content) for name, content in members.items()} != manifest.checksums:
            raise ValueError("a checksum is wrong")
        return manifest, members


def _read(archive: zipfile.ZipFile, name: str, limit: int) -> bytes:
    """Reading the declared size bounds what is inflated even if it lies; zipfile keeps that bound for deflate only."""
    member = archive.getinfo(name)
    if member.file_size > limit or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"its {name} is too large or oddly packed")
    with archive.open(member) as file:
        return file.read(member.file_size)


@contextmanager
def _refusing(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # zipfile, zlib and onnxruntime share no narrower base
        said = str(error.args[0] if error.args else "").partition("\n")[0][:120].rstrip(". ")
        cause = "".join(filter(str.isprintable, said)) or type(error).__name__
        raise InputError(f"{path} is damaged or not a bundle ({cause}): copy it again, or train a new one.") from error


def _verified(role: Role, card: ModelCard, members: Mapping[str, bytes]) -> Model:
    graph, worked = (members[name] for name in member_names(role))
    if unknown := set(card.inputs) - set(INPUTS):
        raise ValueError(f"it needs an input that this pondcast lacks, {min(unknown)}; a newer one may have it")
    if len(card.offsets) not in (OUTPUTS[role], HALF if role == "do" else None):
        raise ValueError(f"its {role} model has the wrong number of outputs")
    model, examples = Model(role, card, graph), np.frombuffer(worked, example_layout(card))
    if not 0 < len(examples) <= 16:
        raise ValueError("it must hold 1 to 16 examples")
    for example in examples.reshape(-1, 1):
        named = dict(zip(card.columns, example["values"].T, strict=True))
        values = np.stack([named.get(name, np.full((HISTORY_SLOTS, 1), np.nan, "f4")).T for name in COLUMNS], axis=-1)
        answer = model.predict(model.windows(values, example["hour"], Site()))
        found, expected = answer.quantiles, example["quantiles"]
        if found.shape != expected.shape or not (np.abs(found - expected) <= TOLERANCE).all():
            raise ValueError(f"its {role} model does not reproduce its own examples")
        if answer.hidden is not None and not answer.hidden.size == model.hidden_units <= MOST_HIDDEN_UNITS:
            raise ValueError("its hidden layer has the wrong size")
    return model
