import json

import cv2
import pytest
from commands import box_of, rows_of, uast, write_video
from scenes import walk

from uast_ros import InputError
from uast_ros.bundle import Bundle
from uast_ros.media.video import Video

WALK = walk(12)
BOX = str(WALK[0][1])


@pytest.fixture
def video(tmp_path):
    return write_video(tmp_path / "in.mp4", [picture for picture, _ in WALK])


def test_track_writes_a_table_and_a_video(video, tmp_path):
    table, annotated = tmp_path / "new" / "out.CSV", tmp_path / "out.mp4"
    assert uast("track", video, "--box", BOX, "--output", table, "--output", annotated) == 0
    rows = rows_of(table)
    assert ",".join(rows[0]).startswith("frame,stamp,id,x,y,w,h,certainty,state")
    assert [(int(r["frame"]), int(r["stamp"])) for r in rows] == [
        (i, i * 50_000_000) for i in range(12)
    ]
    for row, (_, box) in zip(rows, WALK, strict=True):
        assert row["state"] == "TRACKING" and box_of(row).overlap(box) > 0.7
    pictures = [picture for _, picture in Video(annotated)]
    x, y, w, _ = (round(value) for value in box_of(rows[-1]))
    blue, green, _ = pictures[-1][y - 1 : y + 2, x : x + w].mean((0, 1))
    assert len(pictures) == 12 and green > blue + 20


def test_track_reads_a_folder_in_natural_order_and_keeps_ids_as_text(tmp_path):
    for index, (picture, _) in enumerate(WALK):
        cv2.imwrite(str(tmp_path / f"frame{index}.{'PNG' if index % 2 else 'jpg'}"), picture)
    (tmp_path / "._frame0.jpg").write_bytes(b"a Mac's litter")
    boxes = ["--box", f"=1+1={BOX}", "--box", "300 100 40 200"]
    assert uast("track", tmp_path, *boxes, "--output", tmp_path / "out.csv") == 0
    rows = rows_of(tmp_path / "out.csv")
    assert [row["id"] for row in rows[:2]] == ["'=1+1", "target"]
    lefts = [box_of(row).x for row in rows[::2]]
    assert len(lefts) == 12 and lefts == sorted(lefts)


def test_a_box_may_begin_left_of_the_image(video, tmp_path):
    assert uast("track", video, "--box", "-5,100,45,60", "--output", tmp_path / "out.csv") == 0
    assert box_of(rows_of(tmp_path / "out.csv")[0]) == (0, 100, 40, 60)


def test_track_names_the_cause_and_writes_nothing(video, tmp_path, capsys):
    (tmp_path / "text.mp4").write_text("not a video")
    (tmp_path / "empty").mkdir()
    for source, box, output, cause in [
        (tmp_path / "missing.mp4", BOX, "out.csv", "does not exist"),
        (tmp_path / "text.mp4", BOX, "out.csv", "not a video"),
        (tmp_path / "empty", BOX, "out.csv", "no images"),
        (video, "1,2,3", "out.csv", "X,Y,W,H"),
        (video, "900,900,10,10", "out.csv", "outside the 640x400 image"),
        (video, BOX, "out.xyz", "ends in one of .csv"),
    ]:
        assert uast("track", source, "--box", box, "--output", tmp_path / output) == 2
        assert cause in capsys.readouterr().err
        assert not (tmp_path / output).exists()


def test_track_overwrites_only_when_asked_and_never_its_input(video, tmp_path):
    table, before = tmp_path / "out.csv", video.read_bytes()
    table.write_text("precious")
    assert uast("track", video, "--box", BOX, "--output", table) == 2
    assert table.read_text() == "precious"
    assert uast("track", video, "--box", BOX, "--output", video, "--overwrite") == 2
    assert video.read_bytes() == before
    assert uast("track", video, "--box", BOX, "--output", table, "--overwrite") == 0
    assert len(rows_of(table)) == 12


@pytest.mark.parametrize("name", ["full.csv", "full.mp4"])
def test_a_full_disk_is_an_error(video, tmp_path, name):
    (tmp_path / name).symlink_to("/dev/full")
    assert uast("track", video, "--box", BOX, "--output", tmp_path / name, "--overwrite") == 2


def test_an_output_that_is_a_link_is_written_through(video, tmp_path):
    link, table = tmp_path / "link.csv", tmp_path / "table.csv"
    link.symlink_to(table)
    assert uast("track", video, "--box", BOX, "--output", link) == 0
    assert link.is_symlink() and len(rows_of(table)) == 12


def test_a_video_that_is_cut_short_gives_a_partial_run(tmp_path, caplog):
    video = write_video(tmp_path / "in.avi", [picture for picture, _ in WALK])
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    assert uast("track", video, "--box", BOX, "--output", tmp_path / "out.csv") == 3
    assert 4 <= len(rows_of(tmp_path / "out.csv")) <= 7 and "cut short" in caplog.text


def test_a_frame_rate_must_be_positive(video):
    with pytest.raises(InputError, match="frame rate"):
        Video(video, fps=0)


def test_eval_reports_figures_and_plots(footage, tmp_path, capsys):
    report, plot = tmp_path / "report.json", tmp_path / "plot.png"
    assert uast("eval", footage, "--json", report, "--plot", plot) == 0
    figures = json.loads(report.read_text())
    assert 0.55 < figures["figures"]["overall"]["success"] < 0.8
    assert figures["figures"]["pan-away"]["recovered"] == 1
    assert len(figures["runs"]) == 4
    assert "Lowest success" in capsys.readouterr().out
    assert cv2.imread(str(plot)).std() > 10


def test_calibrate_stores_a_fit_with_the_same_weights(footage, tmp_path):
    output = tmp_path / "mine.safetensors"
    assert uast("calibrate", footage, "--scenarios", "plain", "--output", output) == 0
    mine, default = Bundle.load(output), Bundle.load("default")
    assert mine.calibration != default.calibration and mine.exports == default.exports


def test_eval_without_labels_is_an_error(tmp_path, capsys):
    assert uast("eval", tmp_path) == 2
    assert "groundtruth.txt" in capsys.readouterr().err
