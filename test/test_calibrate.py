"""`uast calibrate`, from the command line."""

import json

from commands import uast, write_video
from scenes import walk

from uast_ros.calibration import Calibration
from uast_ros.evaluation import fitting


def test_a_worse_fit_is_written_only_when_forced(tmp_path, monkeypatch, capsys):
    footage, (pictures, boxes) = tmp_path, zip(*walk(14), strict=True)
    for name in "ab":
        write_video(footage / name / "video.avi", pictures)
        (footage / name / "groundtruth.txt").write_text("\n".join(map(str, boxes)))
    monkeypatch.setattr(fitting, "fit", lambda *_: Calibration(["score"], [-1.0]))
    output, report = tmp_path / "mine.safetensors", tmp_path / "figures.json"
    command = "calibrate", footage, "--scenarios", "plain", "--output", output
    assert uast(*command, "--json", report, "--runs", 2) == 1 and not output.exists()
    before, after = capsys.readouterr().out.split("After")
    assert "kept                  1.000" in before and "kept                  0.000" in after
    runs = json.loads(report.read_text())["runs"]
    assert [(run["perturbation"], run["kept"]) for run in runs] == [(0, 0), (1, 0)] * 2
    assert uast(*command, "--force") == 0 and output.exists()
