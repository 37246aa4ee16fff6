"""The path of docs/fine-tuning.md, from labelled clips to the node."""

import pytest
from commands import uast
from rig import WALK, assert_on

from uast_ros.bundle import Bundle


def test_a_model_is_tuned_calibrated_exported_and_run_by_the_node(
    footage, tmp_path, monkeypatch, rigs
):
    monkeypatch.setattr(
        pytest.importorskip("uast_ros.training.export", exc_type=ImportError), "SAMPLES", 20
    )
    monkeypatch.chdir(tmp_path)
    (tmp_path / "short.yaml").write_text("base: fine-tune\nsteps: 5\nbatch_size: 8\n")
    trained = "run/model.safetensors"
    for command in (
        f"train short.yaml --init fast --data {footage.parent} --output run",
        f"calibrate {footage} --scenarios plain --model {trained} --output site.safetensors",
        "export site.safetensors --output site.onnx",
    ):
        assert uast(*command.split()) == 0
    site, start = Bundle.load("site.safetensors"), Bundle.load("fast")
    assert site.architecture == start.architecture and site.calibration != start.calibration
    assert site.exports.keys() == start.exports.keys() and site.exports != start.exports
    assert len(list(tmp_path.glob("site.*.onnx"))) == 3
    rig = rigs(model=tmp_path / "site.safetensors").ready()
    rig.start()
    assert_on(rig.play(WALK[:10]), WALK[9][1])
