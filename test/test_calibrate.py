"""`uast calibrate`, from the command line, on labelled bags."""

import json

import numpy as np
from commands import uast
from recordings import camera, write_bag
from scenes import walk

from uast_ros.calibration import Calibration
from uast_ros.cli.evaluate import _is_worse
from uast_ros.evaluation import fitting
from uast_ros.evaluation.metrics import Run


def test_a_worse_fit_is_written_only_when_forced(tmp_path, monkeypatch, capsys):
    footage, frames = tmp_path, walk(14)
    for name in "ab":
        write_bag(footage / name, camera(frames, "jpg"))
        (footage / name / "groundtruth.txt").write_text("\n".join(str(box) for _, box in frames))
    monkeypatch.setattr(fitting, "fit", lambda *_: Calibration(["score"], [-1.0]))
    output, report = tmp_path / "mine.safetensors", tmp_path / "figures.json"
    command = "calibrate", footage, "--scenarios", "plain", "--output", output
    assert uast(*command, "--json", report, "--runs", 2) == 1 and not output.exists()
    before, after = capsys.readouterr().out.split("After")
    assert "kept                  1.000" in before and "kept                  0.000" in after
    runs = json.loads(report.read_text())["runs"]
    assert [(run["perturbation"], run["kept"]) for run in runs] == [(0, 0), (1, 0)] * 2
    assert uast(*command, "--force") == 0 and output.exists()


def test_a_gain_on_synthetic_scenes_does_not_excuse_a_loss_on_the_footage():
    def good_run(scenario, frames, certainty):
        boxes = np.ones((frames, 4))
        return Run("a", scenario, boxes, boxes, np.full(frames, certainty), np.ones(frames))

    before = [good_run("plain", 10, 0.9), good_run("cut", 1000, 0.6)]
    assert _is_worse(before, [good_run("plain", 10, 0.8), good_run("cut", 1000, 0.9)], 3)
    assert not _is_worse(before, [good_run("plain", 10, 0.9), good_run("cut", 1000, 0.9)], 3)
