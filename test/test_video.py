"""Video files and image folders, as cameras, phones and editors leave them."""

import struct
import subprocess
import sys

import av
import cv2
import numpy as np
import pytest
from commands import write_video
from streams import encode_file, number_of, numbered

from uast_ros import Frame, FrameError, InputError
from uast_ros.media.images import decode_image, image_files
from uast_ros.media.video import Video

PICTURES = numbered(40)
B_FRAMES = {"x264-params": "keyint=10:scenecut=0:bframes=2:b-adapt=0"}
STEP = 50_000_000


def read(path, **options):
    """Each frame's number, stamp and true number; and the video's problems."""
    video = Video(path, **options)
    found = [(n, stamp, number_of(pixels, PICTURES)) for n, stamp, pixels in video.pictures()]
    return found, video.problems


def whole(numbers):
    return [(n, n * STEP, n) for n in numbers]


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        *((f"a.{suffix}", "libx264", B_FRAMES) for suffix in ("mp4", "mkv", "ts", "h264")),
        ("http:what? 100%d.MOV", "libx265", {}),
        ("a.mp4", "libsvtav1", {}),
        ("a.avi", "mpeg4", {"qmax": "3"}),
    ],
)
def test_a_whole_file_gives_every_frame_at_its_time(tmp_path, name, codec, options):
    path = encode_file(tmp_path / name, PICTURES[:14], codec, **options)
    assert read(path) == (whole(range(14)), [])


def test_an_avi_with_reordered_frames_has_evenly_spaced_stamps(tmp_path):
    found, problems = read(encode_file(tmp_path / "a.avi", PICTURES[:14], **B_FRAMES))
    assert [(n, t - found[0][1], shown) for n, t, shown in found] == whole(range(14))
    assert not problems


def test_a_title_that_is_not_utf8_is_no_obstacle(tmp_path):
    path = encode_file(tmp_path / "a.avi", PICTURES[:2])
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"caf\xe9"))
    assert read(path) == (whole(range(2)), [])


def test_gaps_in_time_are_kept_and_are_no_damage(tmp_path):
    path = encode_file(tmp_path / "a.mkv", PICTURES[:4], times=[0, 1, 30, 31])
    assert read(path) == ([(n, t * STEP, n) for n, t in enumerate([0, 1, 30, 31])], [])
    assert read(path, fps=20) == (whole(range(4)), [])


def test_the_lead_in_that_an_edit_list_hides_is_no_loss(tmp_path):
    path = encode_file(tmp_path / "a.mp4", PICTURES[:14], times=range(-4, 10))
    assert read(path) == ([(n, n * STEP, n + 4) for n in range(10)], [])


@pytest.mark.parametrize(
    ("matrix", "shown"),
    [
        ((0, 1, -1, 0), lambda p: np.rot90(p, -1)),
        ((0, -1, 1, 0), np.rot90),
        ((-1, 0, 0, -1), lambda p: np.rot90(p, 2)),
        ((-1, 0, 0, 1), np.fliplr),
    ],
)
def test_a_picture_is_turned_as_a_player_shows_it(tmp_path, matrix, shown):
    path = encode_file(tmp_path / "a.mp4", PICTURES[:2])
    stored, data = list(Video(path)), bytearray(path.read_bytes())
    a, b, c, d = (value << 16 for value in matrix)
    struct.pack_into(">5i", data, data.rindex(b"tkhd") + 44, a, b, 0, c, d)
    path.write_bytes(data)
    np.testing.assert_equal(list(Video(path)), [(stamp, shown(p)) for stamp, p in stored])


def places(path):
    with av.open(str(path)) as container:
        return [packet.pos for packet in container.demux() if packet.size]


@pytest.mark.parametrize("suffix", ["mkv", "mp4", "ts"])
def test_a_hole_is_reported_and_the_frames_after_it_keep_their_numbers(tmp_path, suffix):
    muxer = {"cluster_time_limit": "200"} if suffix == "mkv" else None
    path = encode_file(tmp_path / f"a.{suffix}", PICTURES, muxer=muxer)
    data, at = bytearray(path.read_bytes()), places(path)
    data[at[13] - 2 : at[16]] = bytes(at[16] - at[13] + 2)
    path.write_bytes(data)
    for _ in range(2):  # FFmpeg would not log the same complaint twice running.
        found, problems = read(path)
        kept = [number for number, _, _ in found]
        assert found == whole(kept) and "damaged" in problems[0]
        assert {*range(11), *range(20, 40)} <= set(kept) and 14 not in kept


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_a_hole_inside_one_picture_is_reported_too(tmp_path, codec):
    path = encode_file(tmp_path / "a.mp4", PICTURES[:24], codec, crf="10")
    data, at = bytearray(path.read_bytes()), places(path)[11]
    data[at - 500 : at - 200] = bytes(300)
    path.write_bytes(data)
    found, problems = read(path)
    assert found == whole([*range(10), *range(20, 24)]) and "damaged" in problems[0]


@pytest.mark.parametrize("suffix", ["mkv", "mp4", "avi"])
def test_a_file_cut_anywhere_gives_its_beginning_and_says_so(tmp_path, suffix):
    path = write_video(tmp_path / f"a.{suffix}", PICTURES)
    data, at = path.read_bytes(), places(path)
    for cut in at[20] - 8, at[25], at[30] + 9, at[38]:
        path.write_bytes(data[:cut])
        found, problems = read(path)
        assert found[:14] == whole(range(14)) and len(found) < 40 and "cut short" in problems[0]


def test_random_damage_is_read_or_refused(tmp_path):
    rng = np.random.default_rng(0)
    for suffix in "mp4", "mkv", "avi":
        path = write_video(tmp_path / f"a.{suffix}", PICTURES[:6])
        sound = np.fromfile(path, np.uint8)
        for _ in range(25):
            data = sound.copy()
            data[rng.integers(0, len(data), 12)] = rng.integers(0, 256, 12)
            data.tofile(path)
            try:
                stamps = [stamp for stamp, _ in Video(path)]
                assert stamps == sorted(set(stamps))
            except InputError as error:
                assert path.name in str(error)


def test_seeking_finds_the_frame_at_a_time(tmp_path):
    video = Video(encode_file(tmp_path / "a.mp4", PICTURES, **B_FRAMES))
    assert [number_of(video.picture_at(n / 20), PICTURES) for n in (27, 0, 10)] == [27, 0, 10]
    assert video.picture_at(5) is None


def test_a_written_video_is_what_browsers_play_and_always_the_same(tmp_path):
    odd = [picture[:63, :95] for picture in PICTURES[:5]]
    path = write_video(tmp_path / "a.mp4", [*odd, PICTURES[5][::2, ::2]])
    with av.open(str(path)) as container:
        decoder = container.streams.video[0].codec_context
        assert (decoder.name, decoder.pix_fmt, decoder.width) == ("h264", "yuv420p", 96)
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")
    assert read(path)[0][:5] == whole(range(5))
    twins = [write_video(tmp_path / name, odd).read_bytes() for name in ("a.mkv", "b.mkv")]
    assert twins[0] == twins[1]


@pytest.mark.parametrize("form", ["png", "tiff", "mkv"])
def test_thermal_frames_keep_their_16_bits(tmp_path, form):
    counts = [picture[..., 1].astype(np.uint16) + 7400 for picture in PICTURES[:3]]
    if form == "mkv":
        video = Video(encode_file(tmp_path / "a.mkv", counts, "ffv1", form="gray16le"))
    else:
        for number, picture in enumerate(counts):
            cv2.imwrite(str(tmp_path / f"{number}.{form}"), picture)
        video = Video(tmp_path)
    np.testing.assert_equal([picture.pixels for picture in video.stored_pictures()], counts)
    np.testing.assert_equal(next(iter(video))[1], Frame.from_array(counts[0]).bgr())


@pytest.mark.parametrize(
    "names",
    [
        "9.95 12 12.05 12.1 12.15 12.2 13.0",
        "12.050 12.100 12.150 100.000",
        "clip1.2 clip1.9 clip1.10 clip1.11 clip2.1",
        "12.5000000 12.33333333 12.100000000 13.7",  # Seconds, and nanoseconds with no padding.
        "frame2 Frame10 frame10_b",
    ],
)
def test_images_come_in_the_order_of_time(tmp_path, names):
    for name in names.split():
        (tmp_path / f"{name}.png").touch()
    assert [path.stem for path in image_files(tmp_path)] == names.split()


def test_unreadable_images_are_skipped_and_named(tmp_path):
    jpegs = [cv2.imencode(".jpg", picture)[1].tobytes() for picture in PICTURES[:6]]
    jpegs[1:4] = jpegs[1][:-400], b"", jpegs[3][:1000] + jpegs[3][1500:]
    for number, data in enumerate(jpegs):
        (tmp_path / f"{number}.jpg").write_bytes(data)
    found, (problem,) = read(tmp_path, fps=20)
    assert found == whole([0, 4, 5]) and "skipped 3" in problem and "1.jpg" in problem
    for number in 0, 4, 5:
        (tmp_path / f"{number}.jpg").unlink()
    with pytest.raises(InputError, match=r"no frame that can be read.*1.jpg"):
        read(tmp_path)


def test_a_jpeg_with_a_hole_is_nearly_always_refused():
    """JPEG has no checksum, so a hole can leave a stream that is valid."""
    rng, refused = np.random.default_rng(0), 0
    jpeg = cv2.imencode(".jpg", numbered(1, (320, 240))[0])[1].tobytes()
    for at in rng.integers(700, len(jpeg) - 2000, 20):
        for filler in b"", bytes(1024), rng.bytes(1024):
            try:
                decode_image(jpeg[:at] + filler + jpeg[at + 1024 :])
            except FrameError:
                refused += 1
    assert refused >= 54


def test_a_cameras_quirks_in_a_jpeg_are_no_damage():
    jpeg = cv2.imencode(".jpg", PICTURES[0])[1].tobytes()
    plain = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    body, end = jpeg[:-2], jpeg[-2:]
    for data in jpeg, jpeg + bytes(500), body + bytes(range(20)) + end, body + bytes(500) + end:
        assert np.abs(decode_image(data).astype(int) - plain).max() <= 1
    turned = b"Exif\0\0II*\0" + struct.pack("<IHHHIII", 8, 1, 0x112, 3, 1, 6, 0)
    data = jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(turned) + 2) + turned + jpeg[2:]
    np.testing.assert_equal(decode_image(data, upright=True), np.rot90(plain, -1))


def test_only_a_video_needs_pyav(tmp_path):
    (images := tmp_path / "images").mkdir()
    cv2.imwrite(str(images / "0.png"), PICTURES[0])
    video = write_video(tmp_path / "a.mp4", PICTURES[:2])
    program = f"""
import sys
sys.modules["av"] = sys.modules["simplejpeg"] = None
from uast_ros.cli.main import main
for source in {str(images)!r}, {str(video)!r}:
    print(int(main(["track", source, "--box", "0,8,12,12", "--output", source + "0.csv"])))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.split() == ["0", "2"] and "pip install --user 'av" in done.stderr
