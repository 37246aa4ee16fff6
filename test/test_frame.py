import cv2
import numpy as np
import pytest
from scenes import COLOUR, GREY, encoded, scene

from uast_ros import Box, Frame, FrameError
from uast_ros.frame import PADDING

PICTURE = cv2.GaussianBlur(scene(("cat", 300, 200, 1.5), ("cup", 100, 100))[0], (0, 0), 2)
PICTURE[:40, :40], PICTURE[-40:, -40:] = 0, 255


def difference(a, b):
    return np.abs(a.astype(int) - b).mean()


def test_a_crop_on_whole_pixels_is_a_slice():
    crop = Frame.from_array(PICTURE).crop(Box(30, 20, 64, 64), 64)
    assert (crop == PICTURE[20:84, 30:94]).all()


def test_a_window_on_whole_pixels_gives_the_same_crop_as_one_just_off_them():
    frame = Frame.from_array(PICTURE)
    for window in Box(200, 100, 90, 70), Box(100, 20, 400, 370):
        assert difference(frame.crop(window, 224), frame.crop(window.moved(1e-4), 224)) < 0.3


def test_a_crop_puts_a_mark_where_geometry_says():
    rng = np.random.default_rng(0)
    picture = np.zeros((300, 400), np.uint8)
    picture[140:160, 190:210] = 255
    for _ in range(50):
        w, h = rng.uniform(60, 200, 2)
        window = Box.around(*rng.uniform((185, 135), (215, 165)), w, h)
        moments = cv2.moments(Frame.from_array(picture).crop(window, 224)[..., 0])
        x, y = (moments[name] / moments["m00"] + 0.5 for name in ("m10", "m01"))
        found = window.x + x * w / 224, window.y + y * h / 224
        assert found == pytest.approx((200, 150), abs=0.1)


@pytest.mark.parametrize("encoding", COLOUR + GREY)
def test_every_encoding_gives_the_same_crops(encoding):
    rows = np.pad(encoded(PICTURE, encoding), [(0, 0), (0, 6)], constant_values=77)
    if encoding == "nv24":  # A row of colour is twice as long, and so is its padding.
        rows[400:] = np.pad(rows[400:, :640].reshape(400, -1), [(0, 0), (0, 12)]).reshape(800, -1)
    frame = Frame(rows.tobytes(), 640, 400, encoding, step=rows.shape[1])
    plain = cv2.cvtColor(PICTURE, cv2.COLOR_BGR2GRAY) if encoding in GREY else PICTURE
    reference, rng = Frame.from_array(plain), np.random.default_rng(1)
    assert difference(frame.bgr(), reference.bgr()) < 1.5
    for _ in range(25):
        window = Box.around(*rng.uniform(-30, 660, 2), *[rng.uniform(20, 300)] * 2)
        assert difference(frame.crop(window, 112), reference.crop(window, 112)) < 2
    whole = Box(0, 0, 640, 400)
    assert difference(frame.crop(whole, 64), reference.crop(whole, 64)) < 6  # Blocks are skipped.
    assert (frame.crop(Box(900, 900, 50, 50), 8) == PADDING).all()


def test_an_odd_step_is_the_same_as_tight_rows():
    picture = cv2.resize(PICTURE, (642, 400))
    rows = np.pad(picture.reshape(400, -1), [(0, 0), (0, 2)])
    frame, window = Frame(rows.tobytes(), 642, 400, "bgr8", step=1928), Box(500, 300, 170, 170)
    assert (frame.crop(window, 112) == Frame.from_array(picture).crop(window, 112)).all()


@pytest.mark.parametrize(("encoding", "step"), [("nv12", 960), ("nv24", 1920)])
def test_a_step_that_counts_both_planes(encoding, step):
    data = encoded(PICTURE, encoding).tobytes()
    assert difference(Frame(data, 640, 400, encoding, step).bgr(), PICTURE) < 1.5


def test_big_endian_is_the_same_as_little():
    pixels = PICTURE[..., 1].astype(np.uint16) * 4 + 7000
    big = Frame(pixels.astype(">u2").tobytes(), 640, 400, "mono16", big_endian=True)
    assert (big.bgr() == Frame.from_array(pixels).bgr()).all()


def test_a_narrow_band_is_stretched_and_holds_steady():
    pixels = PICTURE[..., 1].astype(np.uint16) * 4 + 7000
    before = Frame.from_array(pixels.copy())
    assert np.ptp(before.bgr()) > 150
    pixels[:100, :100] = 9000  # Something hot comes into view.
    after = Frame.from_array(pixels)
    after.steady_levels(before.levels)
    assert difference(after.bgr()[100:], before.bgr()[100:]) < 5


def test_a_hot_or_cold_corner_leaves_the_contrast_of_the_rest():
    rng = np.random.default_rng(3)
    pixels = (PICTURE[..., 1] * (400 / 255) + 7000).astype(np.uint16)
    plain = Frame.from_array(pixels).bgr()[200:]
    for value in 10_000, 65_000, 100:
        for side in 30, 80, 160:
            heated = pixels.copy()
            heated[40 : 40 + side, :side] = value + rng.integers(0, 10, (side, side))
            picture = Frame.from_array(heated).bgr()
            assert picture[200:].std() == pytest.approx(plain.std(), rel=0.1)
            assert difference(picture[200:], plain) < 10
            assert abs(int(picture[50, 10, 0]) - 128) > 80


def test_a_warm_target_against_a_flat_sky_keeps_its_texture():
    pixels = np.random.default_rng(4).integers(7000, 7030, (400, 640)).astype(np.uint16)
    face = PICTURE[160:240, 260:340, 1]
    pixels[160:240, 260:340] = face.astype(np.uint16) * 3 + 8000
    shown = Frame.from_array(pixels).bgr()[160:240, 260:340, 1]
    assert shown.std() > 20 and np.corrcoef(shown.ravel(), face.ravel())[0, 1] > 0.9


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((bytes(100), 10, 10, "bgr8"), "too few"),
        ((bytes(300), 10, 10, "bgr8", 20), "step 20"),
        ((bytes(300), 10, 10, "32FC1"), "'32FC1' is not supported"),
        ((b"", 0, 0, "bgr8"), "empty"),
        ((bytes(100), 10, 10, "nv12"), "too few"),
        ((b"", 20000, 10, "mono8"), "over the limit"),
    ],
)
def test_a_bad_buffer_is_refused_with_its_cause(arguments, cause):
    with pytest.raises(FrameError, match=cause):
        Frame(*arguments)


@pytest.mark.parametrize("image", [None, np.zeros((4, 4, 3)), np.zeros((3, 8, 8), np.uint8)])
def test_a_bad_array_is_refused(image):
    with pytest.raises(FrameError, match="a frame"):
        Frame.from_array(image)


def test_random_buffers_are_read_or_refused():
    rng, read = np.random.default_rng(2), 0
    for _ in range(1500):
        width, height = (int(n) for n in rng.integers(0, 12, 2))
        data, encoding = rng.bytes(int(rng.integers(1200))), str(rng.choice(COLOUR + GREY))
        try:
            frame = Frame(data, width, height, encoding, int(rng.integers(100)))
        except FrameError:
            continue
        window = Box(*rng.uniform(-9, 12, 2), *rng.uniform(1, 60, 2))
        assert frame.crop(window, 16).shape == (16, 16, 3)
        assert frame.bgr().shape == (height, width, 3)
        read += 1
    assert read > 300
