"""The re-identification network: its data, its training, and how the engines run it."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
import yaml
from commands import uast
from scenes import scene

from uast_ros import Frame, State, Tracker
from uast_ros.boxes import Box
from uast_ros.bundle import Bundle
from uast_ros.engines import graphed
from uast_ros.engines.agreement import check_agreement
from uast_ros.engines.base import blank_cells
from uast_ros.engines.cpu import CpuEngine
from uast_ros.engines.eager import TorchEngine
from uast_ros.engines.exposure import reid_patch
from uast_ros.engines.openvino_import import openvino
from uast_ros.media.datasets import LAYOUTS
from uast_ros.training import reid_objective
from uast_ros.training.identities import Identities
from uast_ros.training.recipe import load_recipe
from uast_ros.training.trainer import Trainer, continued_network


def without_reid(bundle):
    """A model as version 0.1.0 had them."""
    weights, exports = (
        {name: value for name, value in part.items() if not name.startswith("reid.")}
        for part in (bundle.weights, bundle.exports)
    )
    return Bundle(replace(bundle.architecture, patch_size=0), weights, exports=exports)


OLD = without_reid(Bundle.load("fast"))


def person(seed, background):
    """A crop as in Market-1501, of a figure whose two colours depend on the seed."""
    crop = np.full((128, 64, 3), background, np.uint8)
    crop[10:64, 14:50], crop[64:120, 18:46] = np.random.default_rng(seed).integers(0, 256, (2, 3))
    return crop


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root = tmp_path_factory.mktemp("people")
    (root / "market").mkdir()
    for number in range(24):
        for camera in 1, 2:
            name = f"{number:04}_c{camera}s1_000001_00.jpg"
            cv2.imwrite(str(root / "market" / name), person(number, 70 * camera))
    recipe = {
        "base": "reid",
        "data": [{"layout": "market1501", "images": "market", "labels": "market"}],
        "steps": 25,
        "batch_size": 2,
        "warmup_steps": 3,
    }
    (root / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    OLD.save(root / "old.safetensors")
    return root


@pytest.fixture(scope="module")
def trained(data):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reid_objective, "UNSEEN_GROUPS", range(2))
        options = "--init", data / "old.safetensors", "--data", data, "--output", data / "run"
        assert uast("train", data / "recipe.yaml", *options, "--device", "cpu") == 0
    return data / "run" / "model.safetensors"


def test_the_layouts_give_identities_and_leave_out_junk(data, tmp_path):
    labels = [label for _, [label] in LAYOUTS["market1501"](data / "market", data / "market")]
    assert [(label.track, label.category) for label in labels[:2]] == [
        ("0001", "c1"),
        ("0001", "c2"),
    ]
    assert len(labels) == 46
    (tmp_path / "maps").mkdir()
    mask = np.zeros((40, 40), np.uint8)
    mask[5:25, 10:20] = 255
    for name in "cow10-022-090.png", "maps/cow10-022-090-map.png":
        cv2.imwrite(str(tmp_path / name), mask)
    [(_, [label])] = LAYOUTS["eth80"](tmp_path, tmp_path)
    assert (label.box, label.category, label.track) == ((10, 5, 10, 20), "cow", "cow10")


def test_groups_depend_on_seed_and_index_alone(data):
    recipe = load_recipe(str(data / "recipe.yaml"))
    groups, again = Identities.load(recipe, data), Identities.load(recipe, data)
    np.testing.assert_equal([groups[i] for i in range(9)][::-1], [again[8 - i] for i in range(9)])
    assert all(len(set(groups[i].identities)) == recipe.reid.group_size for i in range(9))


def test_training_adds_a_network_that_tells_new_people_apart(trained):
    bundle = Bundle.load(trained)
    kept = without_reid(bundle)
    np.testing.assert_equal(kept.weights, OLD.weights)
    assert kept.exports["search.int8.bin"] == OLD.exports["search.int8.bin"]
    engine, size = CpuEngine(bundle, "float32", 1), bundle.architecture.patch_size
    first, second = (
        np.array(
            [engine.reidentify(cv2.resize(person(n, level), (size, size))) for n in range(50, 70)]
        )
        for level in (60, 160)
    )
    assert np.mean((first @ second.T).argmax(1) == range(20)) >= 0.7


def test_an_embedding_weighs_the_two_similarities(trained):
    bundle, frame = Bundle.load(trained), Frame.from_array(scene(("cat", 200, 200))[0])
    engine, pooled = CpuEngine(bundle, "float32", 1), np.eye(2, dtype=np.float32)
    one, other = (engine.embed(frame, Box(180, 180, 40, 40), vector) for vector in pooled)
    assert (one @ one, one @ other) == pytest.approx((1, bundle.architecture.reid_share), abs=1e-5)
    for box in Box(-90, -90, 20, 20), Box(5, 5, 0, 0):
        assert np.isfinite(engine.embed(frame, box, pooled[0])).all()
    assert CpuEngine(OLD, "float32", 1).embed(frame, box, pooled[0]).tolist() == [1, 0]


def test_a_patch_is_brightened_in_the_dark_but_a_dark_object_in_the_light_is_not():
    picture, box = np.full((200, 200, 3), 15, np.uint8), Box(80, 80, 40, 40)
    assert reid_patch(Frame.from_array(picture), box, 16).mean() == pytest.approx(60, abs=1)
    picture[:] = 150
    picture[70:130, 70:130] = 15
    assert reid_patch(Frame.from_array(picture), box, 16).mean() == 15


def test_models_with_and_without_it_track(data, trained):
    for model in trained, data / "old.safetensors":
        tracker = Tracker(model, device="cpu")
        tracker.add(*scene(("cat", 200, 200)))
        picture, box = scene(("cat", 210, 205))
        (estimate,) = tracker.update(picture)
        assert estimate.state is not State.LOST and estimate.box.overlap(box) > 0.7


def test_all_engines_and_onnx_agree_on_it(trained, tmp_path, monkeypatch):
    monkeypatch.setattr(graphed, "BATCHES", (1,))
    bundle = Bundle.load(trained)
    eager, size = TorchEngine(bundle, "cpu"), bundle.architecture.patch_size
    for engine in CpuEngine(bundle, "float32", 1), graphed.GraphedEngine(bundle, "cpu", "float32"):
        check_agreement(engine, eager, bundle.architecture, [1])
    assert uast("export", trained, "--output", tmp_path / "m.onnx") == 0
    core, patches = openvino.Core(), [cv2.resize(person(n, 99), (size, size)) for n in range(3)]
    graph = core.compile_model(tmp_path / "m.reid.onnx", "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    vectors = graph({"patch": np.array(patches, np.float32)})["embedding"]
    np.testing.assert_allclose(vectors, list(map(eager.reidentify, patches)), atol=1e-3)
    describe = core.read_model(tmp_path / "m.describe.onnx")
    assert [port.any_name for port in describe.inputs] == ["cells", "box"]
    pooled = eager.describe(*blank_cells(bundle.architecture)).embedding
    assert describe.output("look").partial_shape[1] == len(pooled)


def test_fine_tuning_keeps_it_unchanged(trained, tmp_path):
    start = Bundle.load(trained)
    recipe = load_recipe("fine-tune", start.architecture)
    learner = Trainer(continued_network(start, recipe), recipe, tmp_path / "checkpoint.pt", "cpu")
    learner.network.train()
    boxes = torch.tensor([[30.0, 30, 40, 40]] * 2)
    crops, search = torch.rand(2, 1, 128, 128, 3) * 255, torch.rand(2, 160, 160, 3) * 255
    learner.learn((crops, boxes[:, None], search, boxes, torch.ones(2), torch.zeros(2, 4)))
    after = learner.network.to_bundle().weights
    changed = {name.split(".")[0] for name in after if (after[name] != start.weights[name]).any()}
    assert "head" in changed and "reid" not in changed


def test_the_recipe_needs_a_model_and_leaves_its_crops_alone(tmp_path):
    (tmp_path / "wide.yaml").write_text("base: reid\narchitecture: {search_size: 192}")
    assert uast("train", "reid", "--output", tmp_path) == 2
    assert uast("train", tmp_path / "wide.yaml", "--init", "fast", "--output", tmp_path) == 2
