"""A bundle is untrusted input."""

import json
import random
import zipfile
import zlib

import onnx
import pytest
from onnx import TensorProto, helper

from gateway.core.errors import InputError
from gateway.forecast.bundle.graph_check import check_graph
from gateway.forecast.bundle.reader import LARGEST_BYTES, MANIFEST, STARTER, load_bundle


def rebuilt(path, change=lambda members, manifest: None, seal=True):
    with zipfile.ZipFile(STARTER) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members.pop(MANIFEST))
    change(members, manifest)
    if seal:
        manifest["checksums"] = {name: zlib.crc32(content) for name, content in members.items()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in {MANIFEST: json.dumps(manifest), **members}.items():
            archive.writestr(name, content)
    return path


def other_weights(members, manifest):
    model = onnx.load_from_string(members["do.onnx"])
    bias = next(tensor for tensor in model.graph.initializer if tensor.name == "common/1")
    bias.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(bias) + 1, bias.name))
    members["do.onnx"] = model.SerializeToString()


def test_the_starter_is_small_and_credits_its_data(starter):
    card = starter.models["do"].card
    assert STARTER.stat().st_size < 2e6
    assert any("NOAA" in line for line in card.credit)
    assert card.trained_on.ponds == ()


def test_repacking_alone_does_no_harm(tmp_path, starter):
    assert load_bundle(rebuilt(tmp_path / "b")).name == starter.name


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (other_weights, "does not reproduce its own examples"),
        (lambda members, manifest: manifest.update(format=99), "has bundle format 99"),
        (lambda members, manifest: manifest.update(name="../../etc"), "name"),
        (lambda members, manifest: manifest.update(models={}), "not those that its manifest lists"),
        (lambda members, manifest: members.update({"../escape": b"x"}), "not those that its manifest lists"),
        (lambda members, manifest: members.update({"do.examples": b""}), "1 to 16 examples"),
        (lambda members, manifest: members.update({"do.onnx": bytes(LARGEST_BYTES)}), "unpacks to more than"),
        (lambda members, manifest: members.update({"do.onnx": members["do.onnx"][:5000]}), "cut short"),
        (lambda members, manifest: manifest["models"]["do"].update(inputs=["moon"]), "lacks, moon"),
        (lambda members, manifest: manifest["models"]["do"].update(offsets=[[9, 9, 9]] * 26), "does not reproduce"),
    ],
)
def test_a_bundle_with_good_checksums_is_still_checked(tmp_path, change, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        load_bundle(rebuilt(tmp_path / "b", change))
    assert "\n" not in str(refusal.value)
    assert [path.name for path in tmp_path.iterdir()] == ["b"]


def test_a_changed_graph_fails_its_checksum(tmp_path):
    with pytest.raises(InputError, match="checksum is wrong"):
        load_bundle(rebuilt(tmp_path / "b", other_weights, seal=False))


def test_cut_and_corrupted_files_are_refused(tmp_path):
    whole, path, chance = STARTER.read_bytes(), tmp_path / "b", random.Random(0)
    cuts = [whole[:length] for length in (0, 4, 1000, len(whole) - 30)]
    flips = [whole[:at] + bytes([whole[at] ^ 16]) + whole[at + 1 :] for at in chance.sample(range(5000, 400_000), 5)]
    for content in (*cuts, *flips, b"time,pond,do\n"):
        path.write_bytes(content)
        with pytest.raises(InputError, match=r"damaged or not a bundle .*: copy it again"):
            load_bundle(path)


def test_a_missing_bundle_names_the_fix(tmp_path):
    with pytest.raises(InputError, match="pondcast train"):
        load_bundle(tmp_path / "absent.bundle")


def outside_tensor():
    tensor = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[1], data_location=TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value="farm.toml")
    return tensor


def graph_of(*nodes, initializer=()):
    return helper.make_graph(list(nodes), "g", [], [], list(initializer))


def branching(graph):
    return helper.make_node("If", ["c"], ["y"], then_branch=graph_of(), else_branch=graph)


@pytest.mark.parametrize(
    ("graph", "cause"),
    [
        (graph_of(initializer=[outside_tensor()]), "another file"),
        (graph_of(helper.make_node("Constant", [], ["y"], value=outside_tensor())), "another file"),
        (graph_of(branching(graph_of(branching(graph_of(initializer=[outside_tensor()]))))), "another file"),
        (graph_of(branching(graph_of(helper.make_node("Loop", [], ["y"], body=graph_of())))), "a loop"),
        (graph_of(helper.make_node("EPContext", [], ["y"], domain="com.microsoft")), "outside the ONNX standard"),
    ],
)
def test_a_graph_cannot_read_files_or_loop(graph, cause):
    with pytest.raises(ValueError, match=cause):
        check_graph(helper.make_model(graph).SerializeToString())
