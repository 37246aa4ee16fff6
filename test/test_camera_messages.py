"""Cameras' compressed topics, read from bags: video streams, mosaics and depth."""

import struct

import cv2
import numpy as np
import pytest
from recordings import CAMERA, camera, header, record, stamp, write_bag
from scenes import encoded
from streams import number_of, numbered, packets

from uast_ros import FrameError
from uast_ros.media.bags.records import TYPES
from uast_ros.media.bags.topics import CameraTopics
from uast_ros.media.camera_messages import compressed_frame, depth_array
from uast_ros.media.source import open_source

PICTURES = numbered(30)
FORMS = {
    "compressed": lambda h, codec, data: TYPES.CompressedImage(header=h, format=codec, data=data),
    "ffmpeg": lambda h, codec, data: TYPES.FFMPEGPacket(header=h, encoding=codec, data=data),
    "foxglove": lambda h, codec, data: TYPES.CompressedVideo(
        timestamp=h.stamp, frame_id=h.frame_id, format=codec, data=data
    ),
}
H264, H265 = packets(PICTURES), packets(PICTURES, "libx265")


def message(data, form="compressed", codec="h264", number=0):
    return FORMS[form](header(stamp(number)), codec, np.frombuffer(data, np.uint8))


def read(folder, stream, form="compressed", codec="h264"):
    """The frames' numbers, the pictures that they show, and the problems."""
    records = [
        record(f"{CAMERA}/{form}", stamp(sent), message(data, form, codec, number))
        for sent, (number, data) in enumerate(stream)
    ]
    records.append(record("/camera/camera_info", stamp(len(stream)), TYPES.CameraInfo()))
    with open_source(write_bag(folder / "bag", records), CameraTopics()) as source:
        shots = list(source.shots())
        shown = [number_of(shot.frame.bgr(), PICTURES) for shot in shots]
        assert [shot.header for shot in shots] == [header(stamp(number)) for number in shown]
        assert source.topics.camera_info == "/camera/camera_info"
        return [shot.number for shot in shots], shown, source.problems


@pytest.mark.parametrize(
    ("form", "codec"),
    [
        ("compressed", "H.264"),
        ("compressed", "hevc"),
        ("ffmpeg", "libx264"),
        ("ffmpeg", "hevc;yuv420p;bgr8;bgr8"),
        ("foxglove", "h264"),
        ("foxglove", "h265"),
    ],
)
def test_a_video_topic_is_read_from_its_first_key_frame(tmp_path, form, codec):
    stream = H264 if "264" in codec else H265
    assert read(tmp_path, stream[3:], form, codec) == ([*range(20)], [*range(10, 30)], [])


def test_pictures_that_are_sent_out_of_order_keep_their_stamps(tmp_path):
    stream = packets(PICTURES, **{"x264-params": "keyint=10:bframes=2:b-adapt=0"})
    assert stream != sorted(stream)
    assert read(tmp_path, stream) == ([*range(30)], [*range(30)], [])


def test_parameters_in_a_message_of_their_own_are_no_frame(tmp_path):
    first = H264[0][1]
    split = first.index(b"\0\0\1\x65")
    stream = [(0, first[:split]), (0, first[split:]), *H264[1:]]
    assert read(tmp_path, stream) == ([*range(30)], [*range(30)], [])


@pytest.mark.parametrize(("codec", "stream"), [("h264", H264), ("h265", H265)], ids=["264", "265"])
@pytest.mark.parametrize("instead", [[], [(14, b"rubbish")]], ids=["lost", "corrupt"])
def test_no_garbled_picture_follows_a_lost_message(tmp_path, codec, stream, instead):
    numbers, shown, problems = read(tmp_path, [*stream[:14], *instead, *stream[15:]], codec=codec)
    assert shown == [*range(14), *range(20, 30)] and "skipped" in problems[0]
    assert numbers[-1] == 28 + len(instead)


def test_zeros_that_pad_a_message_are_no_damage(tmp_path):
    stream = [(number, bytes(300) + data + bytes(300)) for number, data in H264]
    assert read(tmp_path, stream) == ([*range(30)], [*range(30)], [])


def test_a_stream_without_key_frames_recovers_too(tmp_path):
    stream = packets(PICTURES, **{"x264-params": "keyint=6:bframes=0:intra-refresh=1:scenecut=0"})
    _, shown, problems = read(tmp_path, stream[:8] + stream[9:])
    assert shown[:8] == [*range(8)] and 9 not in shown and shown[-3:] == [27, 28, 29] and problems


def test_a_stream_that_cannot_be_decoded_names_the_cause(tmp_path):
    (tmp_path / "a").mkdir()
    assert "no key frame" in read(tmp_path / "a", H264[1:9])[2][0]
    assert "'vp9' is not supported" in read(tmp_path, H264, "foxglove", "vp9")[2][0]


@pytest.mark.parametrize(("suffix", "depth"), [("jpg", 8), ("png", 16)])
def test_a_compressed_16_bit_mosaic(suffix, depth):
    picture = cv2.GaussianBlur(PICTURES[0], (0, 0), 2) * np.array([0.5, 0.8, 1])
    mosaic = encoded(picture.astype(np.uint8), f"bayer_rggb{depth}").view(f"u{depth // 8}")
    data = cv2.imencode(f".{suffix}", mosaic)[1].tobytes()
    frame = compressed_frame(message(data, codec=f"bayer_rggb16; {suffix} compressed mono{depth}"))
    assert np.abs(frame.bgr() - picture).mean() < 4


def rvl(depth):
    """A plain encoder, after the paper: one pixel at a time."""
    numbers, pixels, previous = [], depth.ravel().tolist(), 0
    while pixels:
        zeros = next((n for n, value in enumerate(pixels) if value), len(pixels))
        others = [*pixels[zeros:], 0].index(0)
        numbers += zeros, others
        for value in pixels[zeros : zeros + others]:
            change, previous = value - previous, value
            numbers.append(2 * change if change >= 0 else -2 * change - 1)
        pixels = pixels[zeros + others :]
    text = ""
    for number in numbers:
        while number > 7:
            text, number = text + f"{number & 7 | 8:x}", number >> 3
        text += f"{number:x}"
    words = [int(text[at : at + 8].ljust(8, "0"), 16) for at in range(0, len(text), 8)]
    return struct.pack(f"<{2 + len(words)}I", *depth.shape[::-1], *words)


def depth_message(depth, encoding="16UC1", packing="png", scale=0, offset=0):
    body = rvl(depth) if packing == "rvl" else cv2.imencode(".png", depth)[1].tobytes()
    data = struct.pack("<iff", 0, scale, offset) + body
    return message(data, codec=f"{encoding}; compressedDepth {packing}".strip())


@pytest.mark.parametrize("packing", ["png", "", "rvl"])
def test_compressed_depth_reads_back(packing):
    rng = np.random.default_rng(0)
    for _ in range(20):
        shape = rng.integers(1, 14, 2)
        depth = rng.integers(0, 2 ** rng.integers(1, 17), shape) * (
            rng.random(shape) < rng.random()
        )
        depth = depth.astype(np.uint16)
        np.testing.assert_equal(depth_array(depth_message(depth, packing=packing)), depth)
    inverse = np.array([[0, 1000, 4000]], np.uint16)
    metres = depth_array(depth_message(inverse, "32FC1", packing, 10100, -1010))
    np.testing.assert_allclose(metres, [[np.nan, 10100 / 2010, 10100 / 5010]], 1e-6)


def test_damaged_depth_is_read_or_refused():
    rng, refused = np.random.default_rng(1), 0
    depth = (rng.integers(1, 999, (9, 12)) * (rng.random((9, 12)) < 0.7)).astype(np.uint16)
    for _ in range(300):
        damaged = depth_message(depth, packing="rvl")
        damaged.data = damaged.data[: rng.integers(1, 2 * len(damaged.data))].copy()
        damaged.data[rng.integers(len(damaged.data))] = rng.integers(256)
        try:
            assert depth_array(damaged).dtype == np.uint16
        except FrameError:
            refused += 1
    assert refused > 150


def test_a_bags_compressed_depth_is_found_and_is_not_its_camera(tmp_path):
    topic = "/camera/aligned_depth_to_color/image_raw/compressedDepth"
    depth = record(topic, stamp(0), depth_message(np.ones((4, 4), np.uint16)))
    bag = write_bag(tmp_path / "bag", [depth, *camera([PICTURES[:1]])])
    with open_source(bag, CameraTopics()) as source:
        assert source.topics == (CAMERA, "", topic)


def test_a_corrupt_jpeg_in_a_bag_is_skipped_and_counted(tmp_path):
    jpegs = [cv2.imencode(".jpg", picture)[1].tobytes() for picture in PICTURES[:3]]
    jpegs[1] = jpegs[1][:1000] + jpegs[1][1500:]
    numbers, shown, (problem,) = read(tmp_path, list(enumerate(jpegs)), codec="jpeg")
    assert numbers == shown == [0, 2] and "corrupt" in problem


@pytest.mark.parametrize(
    ("image", "info", "extra"),
    [
        ("camera/image_raw", "/camera/camera_info", b""),
        ("/camera/image_raw", "camera/camera_info", b""),
        (
            *(f"/device_0/sensor_1/Color_0/{e}" for e in ("image/data", "info/camera_info")),
            bytes(4),
        ),
    ],
    ids=["no slash", "no slash on the info", "RealSense SDK"],
)
def test_ros1_bags_as_their_recorders_write_them(tmp_path, image, info, extra):
    records = [record(info, stamp(0), TYPES.CameraInfo()), *camera(zip(PICTURES[:3]), topic=image)]
    if extra:
        records += [records[-1]._replace(topic="/device_0/sensor_0/Depth_0/image/data")]
    bag = write_bag(tmp_path / "a.bag", records, "ros1", after_images=extra)
    with open_source(bag, CameraTopics()) as source:
        assert source.topics == (f"/{image.lstrip('/')}", f"/{info.lstrip('/')}", "")
        np.testing.assert_equal([shot.frame.bgr() for shot in source.shots()], PICTURES[:3])
        assert not source.problems
