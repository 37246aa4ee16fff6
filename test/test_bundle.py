"""Model files: their checksum, limits and calibration, and those that version 0.1.0 stored.

The files in stored/ were written by 0.1.0's own code. Their weights repeat a short pattern, so
that they compress to a few kilobytes.
"""

import json
import lzma
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from commands import uast
from recordings import camera, write_bag
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from scenes import walk

from uast_ros import ModelError, Tracker, bundle
from uast_ros.architecture import LIMITS, Architecture
from uast_ros.bundle import Bundle
from uast_ros.calibration import Calibration
from uast_ros.media.run_metadata import read_metadata
from uast_ros.settings import from_mapping

FIT = Calibration(["score"], [2.0], bias=0.5)
SMALL = Bundle(
    Architecture(),
    {"a": np.arange(1, 601, dtype=np.float32).reshape(20, 30), "b": np.array(7)},
    exports={"graph.xml": b"<net/>"},
).with_calibration(FIT)


def stored(name, folder):
    (folder / name).write_bytes(
        lzma.decompress((Path(__file__).parent / "stored" / f"{name}.xz").read_bytes())
    )
    return folder / name


def is_the_pattern(weights):
    matrices = [array for array in weights.values() if array.ndim > 1]
    return len(matrices) > 20 and all(
        np.array_equal(array.ravel(), (np.arange(array.size) % 7 - 3) / 64) for array in matrices
    )


def assert_same(one, other):
    assert replace(one, weights={}) == replace(other, weights={})
    np.testing.assert_equal(one.weights, other.weights)


def as_version_1(path, **changes):
    """Version 1 has no checksum, so its metadata can be edited."""
    with safe_open(path, "numpy") as file:
        metadata = json.loads(file.metadata()["uast_ros"])
    del metadata["sha256"], metadata["calibration"]["fitted_to"]
    metadata["format_version"] = 1
    metadata["architecture"] |= changes
    save_file(load_file(path), path, {"uast_ros": json.dumps(metadata)})
    return path


@pytest.fixture
def path(tmp_path):
    SMALL.save(tmp_path / "small.safetensors")
    return tmp_path / "small.safetensors"


def test_no_changed_byte_changes_the_model_that_loads(path):
    assert_same(Bundle.load(path), SMALL)
    whole, rng, refused = path.read_bytes(), np.random.default_rng(0), 0
    for place in rng.integers(0, len(whole), 200):
        data = bytearray(whole)
        data[place] ^= 1 << rng.integers(8)
        path.write_bytes(data)
        try:
            assert_same(Bundle.load(path), SMALL)
        except ModelError as error:
            refused += path.name in str(error)
    assert refused > 190


def test_a_zeroed_block_fails_the_checksum(path):
    data = bytearray(path.read_bytes())
    data[-1500:-500] = bytes(1000)
    path.write_bytes(data)
    with pytest.raises(ModelError, match="does not match its checksum"):
        Tracker(path)


@pytest.mark.parametrize("name", LIMITS)
def test_absurd_sizes_are_refused(path, name):
    for value in -1, 10**9, 10**400:
        SMALL.save(path)
        with pytest.raises(ModelError, match=f"{name} must be"):
            Tracker(as_version_1(path, **{name: value}))


def test_too_much_of_a_file_is_refused_unread(path):
    for metadata, cause in ("[" * 10**5, "damaged metadata"), (" " * 2 * 10**6, "characters"):
        save_file({}, path, {"uast_ros": metadata})
        with pytest.raises(ModelError, match=cause):
            Bundle.load(path)
    with path.open("wb") as file:
        file.truncate(bundle.MAX_FILE_BYTES + 1)
    with pytest.raises(ModelError, match="over the limit"):
        Bundle.load(path)


def test_a_file_knows_whether_its_calibration_belongs_to_its_weights(path):
    def warning(model):
        model.save(path)
        return Bundle.load(path).calibration_warning

    assert warning(SMALL) == warning(replace(SMALL, exports={})) == ""
    trained_on = replace(SMALL, weights=SMALL.weights | {"b": np.array(8)})
    assert "fitted to other weights" in warning(trained_on)
    assert warning(trained_on.with_calibration(FIT)) == ""
    assert "never fitted" in warning(replace(SMALL, calibration=Calibration()))
    assert "never fitted" in Bundle.load(as_version_1(path)).calibration_warning


def test_a_command_says_when_certainty_is_no_probability(tmp_path, caplog):
    replace(Bundle.load("fast"), calibration=Calibration()).save(model := tmp_path / "raw")
    ((_, box),) = frames = walk(1)
    bag, table = write_bag(tmp_path / "flight", camera(frames)), tmp_path / "run.csv"
    for name, calibrated in ("fast", True), (model, False):
        assert (
            uast("track", bag, "--box", box, "--model", name, "--output", table, "--overwrite") == 0
        )
        assert read_metadata(table)["calibrated"] is calibrated
        assert ("not a probability" in caplog.text) is not calibrated


def test_a_model_of_version_1_opens_tracks_and_saves_whole(tmp_path):
    path = stored("model-v1.safetensors", tmp_path)
    model = Bundle.load(path)
    assert (model.architecture.search_size, model.architecture.bin_size) == (160, 6)
    assert is_the_pattern(model.weights) and len(model.exports) == 4
    assert len(model.calibration.weights) == 18 and not model.calibration_warning
    model.save(tmp_path / "copy.safetensors")
    assert_same(Bundle.load(tmp_path / "copy.safetensors"), model)
    tracker = Tracker(path, "cpu", precision="float32")
    (first, box), (second, _) = walk(2)
    tracker.add(first, box)
    (estimate,) = tracker.update(second)
    assert np.isfinite([*estimate.box, estimate.certainty]).all()


def test_training_goes_on_from_a_model_or_checkpoint_of_version_1(tmp_path):
    torch = pytest.importorskip("torch")
    from uast_ros.model.network import Network
    from uast_ros.training.recipe import Recipe
    from uast_ros.training.trainer import Trainer

    model = Bundle.load(stored("model-v1.safetensors", tmp_path))
    assert is_the_pattern(Network.from_bundle(model).to_bundle().weights)
    path = stored("checkpoint-v1.pt", tmp_path)
    recipe = from_mapping(Recipe, torch.load(path, weights_only=True)["recipe"], "recipe")
    trainer = Trainer(Network(recipe.architecture), recipe, path, "cpu")
    assert trainer.step == 1 and is_the_pattern(trainer.network.to_bundle().weights)
    moments = [state["exp_avg"].mean().item() for state in trainer.optimiser.state.values()]
    assert moments == pytest.approx([0.025] * len(list(trainer.network.parameters())))
