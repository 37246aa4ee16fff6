"""`uast track` on bags."""

import json
import resource
import signal
import subprocess
import time
from itertools import groupby

import numpy as np
import pytest
from commands import UAST, box_of, rows_of, uast, write_video
from recordings import CAMERA, camera, header, image, messages_on, record, stamp, write_bag
from rosbags.highlevel import AnyReader
from scenes import walk

from uast_ros import LostReason
from uast_ros.comparison.runs import read_run
from uast_ros.media.bags.records import TYPES, to_time
from uast_ros.media.camera_messages import nanoseconds
from uast_ros.media.video import Video
from uast_ros.pipeline.messages import Messages, from_bbox

WALK = walk(16, (90, 100), size=(320, 200))
BOX, FRAMES = str(WALK[0][1]), camera(WALK)


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return write_bag(tmp_path_factory.mktemp("in") / "flight", FRAMES)


@pytest.fixture
def track(tmp_path):
    """Tracks a bag, or records, and gives the table's rows."""

    def run(source, *arguments, status=0):
        if isinstance(source, list):
            name = f"in{len(list(tmp_path.iterdir()))}"
            source = write_bag(tmp_path / name, sorted(source, key=lambda r: r.time))
        table = tmp_path / "out.csv"
        assert uast("track", source, "--output", table, "--overwrite", *arguments) == status
        return rows_of(table) if table.exists() else None

    return run


def event(number, box=None, name="cat", **fields):
    fields |= {"bbox": Messages(TYPES).bbox(box)} if box else {"kind": 1}
    message = TYPES.TargetEvent(header=header(stamp(number)), id=name, generation=1, **fields)
    message.published = to_time(stamp(number) + 2)
    return record("/tracker/events", stamp(number) + 2, message)


def answer(number, box):
    target = TYPES.Certainty(id="cat", generation=1, state=2, bbox=Messages(TYPES).bbox(box))
    message = TYPES.CertaintyArray(header=header(stamp(number)), targets=[target])
    message.published = to_time(stamp(number) + 1)
    return record("/tracker/certainty", stamp(number) + 1, message)


def numbers(rows, name=None):
    return [int(row["frame"]) for row in rows if name in (None, row["id"])]


def test_the_same_pictures_give_the_same_table_from_any_bag(bag, track, tmp_path):
    rows = track(bag, "--box", BOX)
    assert [int(row["stamp"]) for row in rows] == [stamp(n) for n in range(16)]
    assert all(box_of(row).overlap(box) > 0.6 for row, (_, box) in zip(rows, WALK, strict=True))
    ros1 = write_bag(tmp_path / "old.bag", camera(WALK, "png", f"{CAMERA}/compressed"), "ros1")
    assert track(ros1, "--box", BOX) == rows
    assert track(write_bag(tmp_path / "db", camera(WALK, "rgb8"), "sqlite3"), "--box", BOX) == rows


def test_every_run_writes_the_same_bytes_and_says_what_made_them(bag, tmp_path):
    formats = "--format", "csv", "--format", "mcap", "--format", "mp4", "--precision", "float32"
    for name in "ab":
        assert uast("track", bag, "--box", BOX, "--output-dir", tmp_path / name, *formats) == 0
    a, b = ({p.name: p.read_bytes() for p in (tmp_path / name).iterdir()} for name in "ab")
    assert a == b and len(a) == 6
    about = json.loads(a["flight.csv.json"])
    assert (about["model"], about["precision"], about["frames"]) == ("default", "float32", 16)
    assert about["engine"] and about["model_sha256"].encode() in a["flight.mcap"]
    video = Video(tmp_path / "a" / "flight.mp4")
    assert (video.length, video.fps) == (16, 20)


def test_boxes_start_and_restart_at_their_times(bag, track):
    late = f"cat={WALK[10][1]}@0.5"
    rows = track(bag, "--box", late, "--box", "250,20,40,40", "--box", f"cat={WALK[4][1]}@0.2s")
    assert numbers(rows, "target") == [*range(16)] and numbers(rows, "cat") == [*range(4, 16)]
    restart = next(row for row in rows if (row["id"], row["frame"]) == ("cat", "10"))
    assert box_of(restart) == pytest.approx(WALK[10][1], abs=0.01)
    assert len(track(bag, "--box", BOX, "--box", f"{BOX}@9", status=3)) == 16


def test_bad_requests_are_named(bag, track, capsys, tmp_path):
    (tmp_path / "text.mcap").write_text("not a bag")
    for source, arguments, cause in [
        (bag, [], "give --box"),
        (bag, ["--box", f"{BOX}@soon"], "seconds after the first frame"),
        (bag, ["--box", f"a={BOX}", "--box", f"a={BOX}"], "two boxes"),
        (bag, ["--box", BOX, "--box", "400,9,9,9@0.5"], "outside the 320x200 image"),
        (bag, ["--box", BOX, "--as-flown"], "certainty topic"),
        (bag, ["--box", BOX, "--fps", "10"], "leave out --fps"),
        (bag, ["--box", BOX, "--depth", "/d"], "no depth topic /d"),
        (tmp_path / "text.mcap", ["--box", BOX], "not a bag"),
    ]:
        assert track(source, *arguments, status=2) is None
        assert cause in capsys.readouterr().err


def test_recorded_events_start_and_remove_targets(track):
    drawn = {"stamp": to_time(stamp(2)), "image_width": 160, "image_height": 100}
    rows = track([*FRAMES, event(6, WALK[2][1].scaled(0.5, 0.5), **drawn), event(12)])
    assert numbers(rows) == [*range(6, 13)] and box_of(rows[-1]).overlap(WALK[12][1]) > 0.6


def test_a_target_from_before_the_recording_starts_at_its_recorded_box(track, capsys):
    old = event(-100, WALK[15][1])
    rows = track([*FRAMES, old, answer(3, WALK[3][1])])
    assert numbers(rows) == [*range(3, 16)] and box_of(rows[-1]).overlap(WALK[15][1]) > 0.6
    track([*FRAMES, old], status=2)
    assert "lacks the frame that 'cat' started on" in capsys.readouterr().err


def test_as_flown_keeps_to_the_answered_frames_and_reports_absent_ones(track, caplog):
    flown = [0, 1, 4, 5, 9, 15]
    said = [event(0, WALK[0][1]), *(answer(n, WALK[n][1]) for n in flown)]
    assert numbers(track(FRAMES + said, "--as-flown")) == flown
    rows = track(FRAMES[:5] + FRAMES[6:] + said, "--as-flown", status=3)
    assert numbers(rows) == [0, 1, 4, 8, 14]
    assert "lacks 1 of the frames" in caplog.text


def test_the_parameter_file_is_read_as_the_node_reads_it(bag, track, tmp_path, capsys):
    file = tmp_path / "params.yaml"
    file.write_text(
        f"drone:\n  tracker:\n    ros__parameters: {{certainty_threshold: 0.7, box: [{BOX}]}}\n"
        "/**:\n  ros__parameters: {certainty_threshold: 0.6, device: cuda, max_speed: 3}\n"
        "/other:\n  ros__parameters: {threads: 4}\n"
    )
    assert (
        len(track(bag, "--params-file", file, "--node", "drone/tracker", "--device", "cpu")) == 16
    )
    used = json.loads((tmp_path / "out.csv.json").read_text())["parameters"]
    assert (used["certainty_threshold"], used["device"], used["threads"]) == (0.6, "cpu", 1)
    for text, cause in [
        ("/**: {ros__parameters: {certainty_treshold: 1}}", "did you mean"),
        ("/front: {ros__parameters: {threads: 1}}", "give --node"),
        ("threads: 1", "no ros__parameters"),
        ("a: [", "not YAML"),
    ]:
        file.write_text(text)
        track(bag, "--params-file", file, "--box", BOX, status=2)
        assert cause in capsys.readouterr().err


def test_the_output_bag_has_the_nodes_topics_and_needs_nothing_else(track, tmp_path):
    k = np.array([300.0, 0, 160, 0, 300, 100, 0, 0, 1])
    records = list(FRAMES)
    for time_ in map(stamp, range(16)):
        info = TYPES.CameraInfo(header=header(time_), width=320, height=200, k=k)
        depth = image(np.full((100, 160), 2000, np.uint16), time_, "16UC1")
        records += [record("/camera/camera_info", time_, info), record("/depth", time_, depth)]
    rows = track(records, "--box", BOX, "--output", tmp_path / "out.mcap")
    assert [float(r["range"]) * float(r["bearing_z"]) for r in rows[1:]] == pytest.approx(
        [2] * 15, 0.01
    )
    with AnyReader([tmp_path / "out.mcap"]) as reader:  # By the embedded definitions alone.
        last = {c.topic: reader.deserialize(data, c.msgtype) for c, _, data in reader.messages()}
    names = "certainty", "detections", "detections_3d", "pose", "events", "parameters"
    assert set(last) == {f"/tracker/{name}" for name in names}
    assert last["/tracker/pose"].pose.position.z == pytest.approx(2)
    assert nanoseconds(last["/tracker/certainty"].header.stamp) == stamp(15)
    box = from_bbox(last["/tracker/detections"].detections[0].bbox)
    assert box == pytest.approx(box_of(rows[-1]), abs=0.01)


def test_unreadable_frames_and_a_cut_bag_give_a_partial_run(track, tmp_path, caplog):
    broken = FRAMES[3]._replace(data=FRAMES[3].data[:999])
    file = write_bag(tmp_path / "cut", [*FRAMES[:3], broken, *FRAMES[4:]]) / "cut.mcap"
    data = file.read_bytes()
    file.write_bytes(data[: data.index(FRAMES[9].data) + 99])
    assert numbers(track(file, "--box", BOX, status=3)) == [0, 1, 2, 4, 5, 6, 7, 8]
    assert "cut short" in caplog.text and "skipped 1" in caplog.text
    assert uast("compare", tmp_path / "out.csv", tmp_path / "out.csv") == 3


def test_no_file_of_the_input_is_ever_overwritten(bag, tmp_path, capsys):
    file, link = bag / "flight.mcap", tmp_path / "link.mcap"
    link.hardlink_to(file)
    before = file.read_bytes()
    for source, output in (bag, file), (file, file), (bag, link):
        assert uast("track", source, "--box", BOX, "--output", output, "--overwrite") == 2
        assert "is the input" in capsys.readouterr().err
    assert file.read_bytes() == before


def test_many_inputs_go_into_one_folder_and_one_failure_spares_the_rest(
    bag, track, tmp_path, capfd
):
    video = write_video(tmp_path / "clip.avi", [picture for picture, _ in WALK])
    inputs = bag, tmp_path / "missing.mcap", video
    command = [*UAST, "track", *inputs, "--box", BOX, "--output-dir", tmp_path / "all", "--jobs=2"]
    assert subprocess.run(command).returncode == 2
    assert "missing.mcap does not exist" in capfd.readouterr().err
    assert rows_of(tmp_path / "all" / "flight.csv") == track(bag, "--box", BOX)
    assert len(rows_of(tmp_path / "all" / "clip.csv")) == 16
    assert uast("track", bag, bag / "flight.mcap", "--output-dir", tmp_path / "twice") == 2
    assert "would both be written" in capfd.readouterr().err


def test_ctrl_c_leaves_valid_files(tmp_path):
    frames = camera(WALK[:2], "jpg")
    records = [frames[n % 2]._replace(time=stamp(n)) for n in range(3000)]
    long = write_bag(tmp_path / "long", records)
    formats = [f"--format={name}" for name in ("csv", "mcap", "mp4")]
    command = [*UAST, "track", long, "--box", BOX, "--output-dir", tmp_path, *formats]
    table = tmp_path / "long.csv"
    with subprocess.Popen(command) as process:
        while process.poll() is None and not any(
            p.stat().st_size for p in tmp_path.glob(".*/*.csv")
        ):
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
    count = len(rows_of(table))
    assert process.returncode == 130 and 0 < count < 3000
    assert len(messages_on(tmp_path / "long.mcap", "/tracker/certainty")) == count
    assert len(list(Video(tmp_path / "long.mp4"))) == count
    assert uast("compare", table, tmp_path / "long.mcap") == 3


@pytest.mark.parametrize("name", ["out.csv", "out.mcap"])
def test_a_full_disk_names_the_file_and_keeps_the_old_one(bag, tmp_path, name):
    (output := tmp_path / name).write_text("precious")
    done = subprocess.run(
        [*UAST, "track", bag, "--box", BOX, "--output", output, "--overwrite"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2 and f"cannot write {output}: File too large" in done.stderr
    assert output.read_text() == "precious" and list(tmp_path.iterdir()) == [output]


def test_a_run_that_fails_keeps_every_earlier_output(bag, tmp_path):
    formats = [f"--format={name}" for name in ("csv", "mcap", "mp4")]
    command = "track", bag, "--output-dir", tmp_path, *formats, "--overwrite"
    assert uast(*command, "--box", BOX) == 0
    earlier = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert uast(*command, "--box", f"{BOX}@9") == 2  # It ends before any target starts.
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == earlier


def test_any_id_reads_back_from_the_table(track, tmp_path):
    names = ["a", "a\r", "a\rb", "a\nb", "a\r\nb", " a", "a ", "=a", "'a", 'a"b', "a,b", "#a"]
    track([*FRAMES[:2], *(event(0, WALK[0][1], name) for name in names)])
    assert [list(moment.rows) for moment in read_run(tmp_path / "out.csv").moments] == [names] * 2


def test_an_ill_typed_record_is_a_clear_error(bag, track, tmp_path, capsys):
    track(bag, "--box", BOX)
    table = tmp_path / "out.csv"
    wrong = {"problems": 3}, {"problems": [3]}, {"input": 3}, {"parameters": [1]}, {"topics": "a"}
    for content in *wrong, {"topics": {"image": 1}}, [], None:
        (tmp_path / "out.csv.json").write_text(json.dumps(content))
        assert uast("compare", table, table) == 2
        error = capsys.readouterr().err
        assert "out.csv.json is damaged" in error and "Traceback" not in error


def with_gap(seconds, after=8):
    """The walk, with the camera silent for a while."""
    times = [stamp(n) + round(seconds * 1e9) * (n >= after) for n in range(16)]
    return [record(CAMERA, t, image(p, t)) for t, (p, _) in zip(times, WALK, strict=True)]


@pytest.mark.parametrize(("gap", "state"), [(0.3, "TRACKING"), (60, "LOST"), (3e8, "LOST")])
def test_a_gap_in_a_bag_is_an_outage_as_in_the_node(track, tmp_path, gap, state):
    rows = track(with_gap(gap), "--box", BOX, "--output", tmp_path / "out.mcap")
    assert len(rows) == 16 and {row["state"] for row in rows[8:]} == {state}
    targets = [m.targets[0] for m in messages_on(tmp_path / "out.mcap", "/tracker/certainty")]
    reasons = [reason for reason, _ in groupby(target.lost_reason for target in targets)]
    expected = [LostReason.NONE, LostReason.NO_FRAMES, LostReason.EXPIRED]
    assert reasons == (expected if state == "LOST" else expected[:1]) and len(targets) < 700
    assert targets[-1].time_since_seen == pytest.approx(gap * (state == "LOST"), rel=0.02)


def test_a_slow_video_has_no_outages(track, tmp_path):
    video = write_video(tmp_path / "clip.avi", [picture for picture, _ in WALK])
    assert {row["state"] for row in track(video, "--box", BOX, "--fps", 0.6)} == {"TRACKING"}


def test_a_frame_that_repeats_with_its_stamp_is_tracked_once(track, tmp_path, caplog):
    frozen = FRAMES[:4] + [FRAMES[3]._replace(time=stamp(n)) for n in range(4, 24)]
    assert numbers(track(frozen, "--box", BOX, "--output", tmp_path / "out.mcap")) == [0, 1, 2, 3]
    (last,) = messages_on(tmp_path / "out.mcap", "/tracker/certainty")[-1].targets
    assert last.lost_reason == LostReason.NO_FRAMES and "repeats one frame" in caplog.text


def parameter_change(number, **values):
    place = {"header": header(stamp(number)), "frames_processed": number + 1}
    message = TYPES.ParameterChange(parameters=json.dumps(values), **place)
    message.published = to_time(stamp(number) + 3)
    return record("/tracker/parameters", stamp(number) + 3, message)


def test_as_flown_has_the_flights_parameters_unless_others_are_given(track, tmp_path, caplog):
    def used():
        changes = messages_on(tmp_path / "out.mcap", "/tracker/parameters")
        values = [json.loads(change.parameters) for change in changes]
        return [(v["certainty_threshold"], v["reacquire_timeout"]) for v in values]

    options = "--as-flown", "--output", tmp_path / "out.mcap"
    flight = [*FRAMES, event(0, WALK[0][1]), *(answer(n, WALK[n][1]) for n in range(16))]
    track(flight, *options)
    assert used() == [(0.5, 10)] and "/tracker/parameters was not recorded" in caplog.text
    same = {"reacquire_timeout": 3, "device": "cuda:7", "of_a_later_version": 1}
    flight += [parameter_change(n, certainty_threshold=t, **same) for n, t in ((-1, 0.6), (5, 0.7))]
    track(flight, *options)
    assert used() == [(0.6, 3), (0.7, 3)]
    (tmp_path / "p.yaml").write_text("/**: {ros__parameters: {reacquire_timeout: 4}}")
    track(flight, *options, "--params-file", tmp_path / "p.yaml")
    assert used() == [(0.6, 4), (0.7, 4)]
