"""Small real bundles whose skill is known: each forecasts yesterday's DO, plus a bias."""

import zipfile
import zlib

import msgspec
import numpy as np
from onnx import TensorProto, helper, numpy_helper

from gateway.core.forecast import Site
from gateway.forecast.bundle.manifest import FORMAT, Manifest, ModelCard, TrainingSpan
from gateway.forecast.bundle.model import Model
from gateway.forecast.bundle.reader import MANIFEST, example_layout, member_names


def graph(bias, column):
    constants = {
        "yesterday": np.array([[47 + 2 * hour] * 3 for hour in [*range(1, 13), 12]]),
        "band": np.array([bias - 0.3, bias, bias + 0.3], np.float32),
    }
    nodes = [
        helper.make_node("Gather", [column, "yesterday"], ["then"], axis=1),
        helper.make_node("Add", ["then", "band"], ["quantiles"]),
    ]
    body = helper.make_graph(
        nodes,
        "yesterday",
        [helper.make_tensor_value_info(column, TensorProto.FLOAT, ["n", 96])],
        [helper.make_tensor_value_info("quantiles", TensorProto.FLOAT, ["n", 13, 3])],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    return helper.make_model(body, opset_imports=[helper.make_opsetid("", 17)], ir_version=8).SerializeToString()


def write(folder, name, bias=0.0, examples_bias=None, bundle_format=FORMAT, padding=0, column="do"):
    """With `examples_bias`, the graph was exchanged after the examples were made, and the checksums still fit."""
    card = ModelCard("yesterday", (column,), ((0.0, 0.0, 0.0),) * 13, TrainingSpan(("north",), 0, 1), {})
    model = Model("do", card, graph(bias if examples_bias is None else examples_bias, column))
    examples = np.zeros(1, example_layout(card))
    examples["values"][..., 0] = 6 + np.sin(np.arange(examples["values"].shape[1]) * np.pi / 24)
    examples["quantiles"] = model.predict(model.windows(examples["values"], examples["hour"], Site())).quantiles
    members = dict(zip(member_names("do"), (graph(bias, column), examples.tobytes()), strict=True))
    checksums = {member: zlib.crc32(content) for member, content in members.items()}
    card = msgspec.structs.replace(card, credit=(np.random.default_rng(0).bytes(padding).hex(),))
    path = folder / f'the farm\'s "{name}" $HOME.bundle'
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(MANIFEST, msgspec.json.encode(Manifest(bundle_format, name, {"do": card}, checksums)))
        for member, content in members.items():
            archive.writestr(member, content)
    return path
