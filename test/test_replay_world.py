"""`uast track` on a rendered flight, with transforms and depth as a bag has them."""

import json
from itertools import islice

import numpy as np
import pytest
from commands import rows_of, uast
from pipelines import Bench
from recordings import CAMERA, image, messages_on, record, write_bag

from uast_ros.media.bags.records import TYPES
from uast_ros.media.camera_messages import compressed_frame, nanoseconds
from uast_ros.simulation.drone import EPOCH
from uast_ros.simulation.flights import Flight

MS = 10**6


@pytest.fixture(scope="module")
def flight():
    """Its moments, and the records of its camera and of its transforms."""
    flight = Flight("follow", 0, TYPES)
    moments = list(islice(flight, 24))
    camera = [record("/camera/camera_info", EPOCH, flight.drone.camera_info())]
    transforms = [record("/tf_static", EPOCH, flight.drone.mounting())]
    for moment in moments:
        picture = moment.picture()[..., 1] if moment.time < 1.4 else np.zeros((360, 640), np.uint8)
        message = image(picture, 0, "png")
        message.header = moment.header
        camera.append(record(CAMERA, nanoseconds(moment.header.stamp), message))
        for poses in moment.transforms:  # Each comes 30 ms late, so that frames have to wait.
            transforms.append(
                record("/tf", nanoseconds(poses.transforms[0].header.stamp) + 30 * MS, poses)
            )
    return moments, camera, transforms


def track(folder, moments, records, parameters, *arguments):
    bag = write_bag(folder / "in", sorted(records, key=lambda r: r.time))
    (folder / "p.yaml").write_text(f"/**: {{ros__parameters: {{{parameters}}}}}")
    options = "--box", moments[0].box(), "--params-file", folder / "p.yaml"
    assert uast("track", bag, *options, "--output", folder / "out.csv", *arguments) == 0
    return rows_of(folder / "out.csv")


def test_the_table_and_the_bag_have_the_targets_place_and_velocity(flight, tmp_path):
    (moments, camera, transforms), out = flight, tmp_path / "out.mcap"
    parameters = "world_frame: odom, ground_height: 0"
    rows = track(tmp_path, moments, camera + transforms, parameters, "--output", out)
    assert [row["predicted"] for row in rows] == ["0"] * 21 + ["1"] * 3
    exact = [f"--max-{name}-change=0" for name in ("range", "bearing", "position", "velocity")]
    assert uast("compare", out, tmp_path / "out.csv", *exact, "--json", tmp_path / "c.json") == 0
    assert json.loads((tmp_path / "c.json").read_text())["unjudged"] == []
    worlds = messages_on(out, "/tracker/world")
    for moment, row, world in list(zip(moments, rows, worlds, strict=True))[15:]:
        place = [float(row[f"world_{axis}"]) for axis in "xyz"]
        assert place == pytest.approx(moment.person.centre, abs=0.5)
        velocity = float(row["world_vx"]), float(row["world_vy"])
        assert velocity == pytest.approx(moment.person.velocity, abs=0.5)
        (target,) = world.targets
        assert (world.header.stamp, world.header.frame_id) == (moment.header.stamp, "odom")
        assert target.position.x == pytest.approx(place[0], abs=1e-3)
    # Odometry and TF cannot say "predicted", and the first frame has no measured box.
    odometry, frames = messages_on(out, "/tracker/odometry"), messages_on(out, "/tf")
    assert len(odometry) == len(frames) == 20
    assert odometry[-1].twist.twist.linear == worlds[20].targets[0].velocity
    assert (
        odometry[-1].child_frame_id == frames[-1].transforms[0].child_frame_id == "tracker/target"
    )
    names = {marker.ns for marker in messages_on(out, "/tracker/markers")[-1].markers}
    assert names == {"", "ray", "trail", "covariance", "label"}


def test_a_bag_without_transforms_gives_no_position_and_names_the_frames(flight, tmp_path, caplog):
    moments, camera, _ = flight
    rows = track(tmp_path, moments, camera[:5], "world_frame: odom, ground_height: .nan")
    assert {row["world_x"] for row in rows} == {"nan"}
    assert "no transform from 'odom' to the camera's 'camera_optical'" in caplog.text
    json.loads((tmp_path / "out.csv.json").read_text(), parse_constant=pytest.fail)


def test_depth_that_comes_just_after_its_image_is_that_frames(flight, tmp_path):
    moments, camera, _ = flight
    depths = []
    for number, moment in enumerate(moments[:6]):
        depth = image(np.full((36, 64), 5000 + 100 * number, np.uint16), 0, "16UC1")
        depth.header = moment.header
        depths.append(record("/depth", nanoseconds(moment.header.stamp) + 3 * MS, depth))
    rows = track(tmp_path, moments, camera[:7] + depths, "")
    found = [float(row["range"]) * float(row["bearing_z"]) for row in rows[1:]]
    assert found == pytest.approx([5.1, 5.2, 5.3, 5.4, 5.5], abs=0.01)


def test_as_flown_agrees_with_a_node_that_was_deactivated_and_reconfigured(flight, tmp_path):
    (moments, camera, transforms), bench = flight, Bench(world_frame="odom", ground_height=0)
    node, records = bench.pipeline, [*camera[1:19], transforms[0]]
    node.on_transforms(transforms[0].message(), static=True)
    for number, (moment, shot) in enumerate(zip(moments, camera[1:19], strict=False)):
        bench.now = shot.time - 2 * MS
        if number in (8, 14):
            node.deactivate()
            if number == 14:
                node.cleanup()
                node.configure()
            node.activate()
        if number in (0, 14):  # It waits for the frame, and is to have a bearing on it.
            bench.start(moment.box(), nanoseconds(moment.header.stamp))
        records.append(camera[0]._replace(time=shot.time - MS))
        node.on_camera_info(camera[0].message())
        for poses in moment.transforms:
            records.append(record("/tf", shot.time - MS, poses))
            node.on_transforms(poses)
        bench.now = shot.time + 50 * MS
        node.on_frame(compressed_frame(shot.message()), moment.header)
        assert not node.waiting
    for output in bench.outputs:
        for name, message in node.messages.outgoing(output):
            if name in ("certainty", "world", "events", "parameters"):
                records.append(record(f"/tracker/{name}", nanoseconds(message.published), message))
    bag, out = write_bag(tmp_path / "in", sorted(records, key=lambda r: r.time)), tmp_path / "o.csv"
    assert uast("track", bag, "--as-flown", "--output", out) == 0
    exact = [f"--max-{name}-change=0" for name in ("range", "bearing", "position", "velocity")]
    assert uast("compare", out, bag, *exact) == 0
