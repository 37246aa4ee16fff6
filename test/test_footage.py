"""Labelled footage in each of its forms."""

import cv2
import numpy as np
import pytest
from recordings import camera, stamp, write_bag
from streams import numbered

from uast_ros import InputError
from uast_ros.media.datasets import LAYOUTS
from uast_ros.media.footage import find_sequences

PICTURES = numbered(6)
BOXES = np.array([[2.0 * n, 8, 12, 12] for n in range(6)])
LINES = [",".join(map(str, box)) for box in BOXES]
RECORDS = camera(zip(PICTURES))


def labelled(folder, lines=LINES):
    (folder / "groundtruth.txt").write_text("\n".join(lines))
    return folder


def stamped(numbers):
    return ["stamp,x,y,w,h", *(f"{stamp(n)},{LINES[n]}" for n in numbers)]


def assert_shows(folder, numbers):
    (sequence,) = find_sequences(folder)
    for _ in range(2):
        stamps, images, labels = zip(*sequence, strict=True)
        np.testing.assert_equal(images, [PICTURES[n] for n in numbers])
        np.testing.assert_equal(np.array(labels), BOXES[numbers])
        assert stamps == pytest.approx(0.05 * np.arange(len(numbers)))


@pytest.mark.parametrize("form", ["in the bag", "beside the bag", "beside a ROS 1 file"])
def test_a_bag_with_its_labels_is_footage(tmp_path, form):
    (flight := tmp_path / "flight").mkdir()
    if form == "in the bag":
        flight.rmdir()
        write_bag(flight, RECORDS, "sqlite3", "file")
    else:
        write_bag(flight / "a.bag", RECORDS, "ros1" if "ROS 1" in form else "mcap")
    labelled(flight)
    assert_shows(tmp_path, range(6))
    pictures = list(LAYOUTS["footage"](tmp_path, tmp_path))
    np.testing.assert_equal([label.box for _, (label,) in pictures], BOXES)


def test_labels_with_stamps_may_cover_a_stretch_of_the_flight(tmp_path):
    flight = write_bag(tmp_path / "flight", RECORDS)
    assert_shows(labelled(flight, stamped([3, 2, 4])), range(2, 5))
    for lines, cause in [
        (stamped([1, 3]), f"frame at {stamp(2)}, between two labels"),
        ([*stamped([5]), f"{stamp(6)},{LINES[0]}"], f"no frame with the labelled stamp {stamp(6)}"),
        (["stamp,id,x,y,w,h", "1,a,1,1,1,1", "1,b,1,1,1,1"], "exactly one target"),
        (LINES[:5], "6 frames but 5 labels"),
    ]:
        with pytest.raises(InputError, match=cause):
            list(find_sequences(labelled(flight, lines))[0])


def test_a_file_chooses_among_a_bags_cameras(tmp_path):
    rear = camera(zip(PICTURES[::-1]), topic="/rear/image")
    flight = labelled(write_bag(tmp_path / "flight", sorted(RECORDS + rear, key=lambda r: r.time)))
    with pytest.raises(InputError, match=r"write in .*image_topic.txt: /rear/image"):
        find_sequences(flight)
    (flight / "image_topic.txt").write_text("/camera/image_raw\r\n")
    assert_shows(flight, range(6))


def test_a_missing_frame_never_shifts_the_labels(tmp_path):
    with pytest.raises(InputError, match="no images, video or bag"):
        find_sequences(labelled(tmp_path))
    for number, picture in enumerate(PICTURES):
        cv2.imwrite(str(tmp_path / f"{number}.png"), picture)
    (tmp_path / "2.png").write_bytes(b"")
    with pytest.raises(InputError, match=r"lacks frame 2; .*2.png"):
        list(find_sequences(tmp_path)[0])
