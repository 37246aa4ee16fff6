import numpy as np
import pytest

from uast_ros import BoxError, InputError
from uast_ros.media.labels import parse_box, read_labels

LABELS = np.array([[1, 2.5, 30, 40], [np.nan] * 4, [5, 6, 70, 80]])
CLEAN = "1,2.5,30,40\nnan,nan,nan,nan\n5,6,70,80\n"


def read(tmp_path, text):
    (tmp_path / "labels.txt").write_bytes(text.encode() if isinstance(text, str) else text)
    return read_labels(tmp_path / "labels.txt")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        *(CLEAN.replace(",", separator) for separator in ("\t", " ", "   ", ", ", ";", ",\t")),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n", ",\n") + ",,,,\n",
        CLEAN.upper().strip(),
        "\ufeff" + CLEAN,
        "xmin,ymin,width,height\n" + CLEAN,
        "Flight 3, take two\n\nX,Y,W,H\n" + CLEAN,
        "# from the first flight\n" + CLEAN + "# end\n",
        '"1","2.5","30","40"\nNaN\n[5, 6, 70, 80]\n',
        "1,2.5,30,40\n0,0,0,0\n5,6,70,80\n",
        "frame,note,x,y,w,h\n0,,1,2.5,30,40\n1,gone,nan,nan,nan,nan\n2,,5,6,70,80\n",
        "Width,Height,Left,Top\n30,40,1,2.5\nnan\n70,80,5,6\n",
        "frame,note,x,y,w,h\n0,,1,2.5,30,40\n,,,,,\n1,gone,,,,\n2,,5,6,70,80\n",
        "frame_id,x,y,w,h\n3,5,6,70,80\n1,1,2.5,30,40\n2,,,,\n",
        "frame_id,x,y,w,h\n" + "".join(f"camera,{line}" for line in CLEAN.splitlines(True)),
        "Flight 3,,,\n,,,\n" + CLEAN,
    ],
)
def test_labels_read_the_same_however_they_were_saved(tmp_path, text):
    np.testing.assert_equal(read(tmp_path, text), LABELS)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2,3,4\n1,2,3\n", "line 2"),
        ("1,2,3,4\n1,2,x,4\n", "line 2"),
        ("1,2,x,4\n1,2,3,4\n", "line 1"),
        ("1,5,2,5,30,5,40,5\n", "line 1"),
        ("#DIV/0!,2,3,4\n1,2,3,4\n", "line 1"),
        ("1,2,inf,4\n", "line 1"),
        ("x1,y1,x2,y2\n1,2,3,4\n", "must be left, top, width, height"),
        ("frame,x,y,w\n0,2,3,4\n", "is missing"),
        ("1,2,3,4\n,,,\n1,2,3,4\n", "line 2: a row of empty cells"),
        ("\t\t\t\n1\t2\t3\t4\n", "line 1: a row of empty cells"),
        ('x;y;w;h\n"";"";"";""\n1;2;3;4\n', "line 2: a row of empty cells"),
        ("frame_id,x,y,w,h\n0,1,2,3,4\n2,1,2,3,4\n", "no row for frame 1"),
        (",x,y,w,h\n0,1,2,3,4\n2,1,2,3,4\n", "no row for frame 1"),
        ("Frame No.,x,y,w,h\n5,1,2,3,4\n6,1,2,3,4\n", "no row for frame 1"),
        ("frame,x,y,w,h\n0,1,2,3,4\n0,1,2,3,4\n", "frame 0 twice"),
        ("frame,x,y,w,h\n0,1,2,3,4\nn/a,1,2,3,4\n", "1 of its rows have no frame number"),
        ("# frame x y w h\n0.0e+00 1 2 3 4\n2.0e+00 1 2 3 4\n", "no row for frame 1"),
        ("title\n", "no boxes"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_unclear_labels_are_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


def test_random_labels_read_back(tmp_path):
    rng = np.random.default_rng(0)
    for _ in range(100):
        boxes = rng.uniform((-99, -99, 1, 1), 3000, (rng.integers(1, 9), 4))
        separator, end = rng.choice([",", "\t", " ", ";", ", "]), rng.choice(["\n", "\r\n", "\r"])
        text = end.join(separator.join(map(repr, box)) for box in boxes.tolist())
        np.testing.assert_equal(read(tmp_path, text), boxes)


def test_random_text_is_read_or_refused(tmp_path):
    rng, pieces = np.random.default_rng(1), [*'12,,;\t \n\n.-#"xe', "nan", "1,2,3,4\n"]
    for _ in range(500):
        try:
            assert read(tmp_path, "".join(rng.choice(pieces, 8))).shape[1] == 4
        except InputError as error:
            assert "labels.txt" in str(error)


@pytest.mark.parametrize("text", ["1,2,3,4", " 1, 2, 3, 4 ", "1 2 3 4", "(1,2,3,4)", "1;2;3,0;4"])
def test_a_typed_box(text):
    assert parse_box(text) == (1, 2, 3, 4)


@pytest.mark.parametrize("text", ["", "1,2,3", "a,b,c,d", "1,2,0,4", "1,2,3,4,5"])
def test_a_mistyped_box(text):
    with pytest.raises(BoxError):
        parse_box(text)
