"""`uast compare`."""

import base64
import io
import json
import re
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
from commands import uast
from recordings import camera, header, record, write_bag
from scenes import scene, walk

from uast_ros import Box, InputError
from uast_ros.comparison import judging
from uast_ros.comparison.differences import Tolerances
from uast_ros.comparison.runs import read_run
from uast_ros.comparison.thumbnails import exhibits
from uast_ros.media.bags.records import TYPES
from uast_ros.pipeline.messages import Messages

HEADER = "frame,stamp,id,x,y,w,h,certainty,state\n"
ROWS = [f"{n},{1000 + n},cat,{n}.5,20,100,100,0.9,TRACKING\n" for n in range(10)]
RUN = HEADER + "".join(ROWS)
LABELS = "".join(f"{n},20,100,100\n" for n in range(10))
PLACE = {
    "range": 5,
    "bearing_x": 0,
    "bearing_y": 0,
    "bearing_z": 1,
    "predicted": 0,
    "world_x": 1,
    "world_y": 2,
    "world_z": 3,
    "world_vx": 1,
    "world_vy": 0,
    "world_vz": 0,
}


def placed(**changes):
    """The run with a range, a bearing and a world position, which change on frame 4."""
    rows = (
        f"{row.strip()},{','.join(map(str, (PLACE | changes if n == 4 else PLACE).values()))}\n"
        for n, row in enumerate(ROWS)
    )
    return f"{HEADER.strip()},{','.join(PLACE)}\n" + "".join(rows)


def altered(frames, lost=(), wrong=(), loose=()):
    """A run and its labels. The run is LOST, far off or loosely on the target on these frames."""
    x = dict.fromkeys(loose, 50) | dict.fromkeys([*lost, *wrong], 300)
    rows = (
        f"{n},{n},cat,{x.get(n, 0)},0,100,100,{'0,LOST' if n in lost else '0.9,TRACKING'}\n"
        for n in range(frames)
    )
    return HEADER + "".join(rows), "0,0,100,100\n" * frames


@pytest.fixture
def compare(tmp_path):
    """Compares two texts, and gives the status and the JSON."""

    def run(mine, theirs, *arguments):
        paths = tmp_path / "a.csv", tmp_path / "b.txt"
        for path, text in zip(paths, (mine, theirs), strict=True):
            path.write_bytes(text.encode())
        outputs = "--json", tmp_path / "c.json", "--junit", tmp_path / "c.xml", "--overwrite"
        status = uast("compare", *paths, *outputs, *arguments)
        suite = ElementTree.parse(tmp_path / "c.xml").find("testsuite")
        assert (suite.get("failures") != "0") == (status == 1)
        assert suite.get("errors") != "0" or status < 2
        return status, json.loads((tmp_path / "c.json").read_text())

    return run


@pytest.mark.parametrize(
    ("row", "words", "tolerance"),
    [
        ("4,1004,cat,14.5,20,100,100,0.9,TRACKING", "IoU 0.818", ["--min-iou", 0.8]),
        ("4,1004,cat,4.5,20,100,100,0.8,TRACKING", "0.8000", ["--max-certainty-change", 0.1]),
        ("4,1004,cat,4.5,20,100,100,0,LOST", "LOST, and was TRACKING", ["--max-differing", 0.1]),
        (ROWS[4] + "4,1004,dog,1,2,3,4,0.9,TRACKING", "was missing", ["--id", "cat"]),
    ],
)
def test_the_first_difference_is_named_unless_tolerated(compare, capsys, row, words, tolerance):
    changed = RUN.replace(ROWS[4], row + "\n")
    status, outcome = compare(changed, RUN)
    first = outcome["first_difference"]
    assert (status, outcome["differing"], first["frame"], first["stamp"]) == (1, 1, 4, 1004)
    assert words in first["text"] and first["text"] in capsys.readouterr().out
    assert compare(changed, RUN, *tolerance)[0] == 0


@pytest.mark.parametrize(
    ("change", "words", "tolerance"),
    [
        ({"range": 50}, "range is 50.000 m, and was 5.000 m", ["--ignore", "range"]),
        ({"range": 5.4}, "off by 8.0%", ["--max-range-change", 0.1]),
        ({"range": "nan"}, "range is absent", ["--ignore", "range"]),
        ({"bearing_x": 0.0349, "bearing_z": 0.99939}, "2.00 deg", ["--max-bearing-change", 2.1]),
        ({"bearing_x": ""}, "bearing is absent", ["--ignore", "bearing"]),
        ({"world_y": 2.5}, "off by 0.50 m", ["--max-position-change", 0.5]),
        ({"world_x": "nan", "predicted": ""}, "position is absent", ["--ignore", "world"]),
        ({"world_vx": -1}, "velocity is -1.000", ["--max-velocity-change", 2]),
        ({"predicted": "TRUE"}, "is predicted, and was measured", ["--ignore", "world"]),
    ],
)
def test_all_that_a_planner_reads_is_judged(compare, change, words, tolerance):
    status, outcome = compare(placed(**change), placed())
    assert (status, outcome["differing"]) == (1, 1) and words in outcome["first_failure"]["text"]
    assert compare(placed(), placed(**change))[0] == 1
    assert compare(placed(**change), placed(), *tolerance)[0] == 0


def test_column_names_may_be_written_as_words(compare):
    assert compare(placed(world_y=9).replace("world_", "World "), placed())[0] == 1


def test_a_file_without_the_columns_still_compares_and_says_what_is_not_judged(compare, capsys):
    for sides in (RUN, placed()), (placed(), RUN):
        assert compare(*sides)[0] == 0
        assert "records it: range, bearing, position, velocity" in capsys.readouterr().out


def test_a_bags_world_topic_is_judged_and_so_is_its_absence(tmp_path, capsys):
    def flight(name, y):
        records = []
        for n in range(10):
            target = TYPES.Certainty(
                id="cat",
                state=2,
                certainty=0.9,
                range=5.0,
                bbox=Messages(TYPES).bbox(Box(n + 0.5, 20, 100, 100)),
                bearing=TYPES.Vector3(z=1.0),
            )
            answer = TYPES.CertaintyArray(header=header(1000 + n), targets=[target])
            records.append(record("/tracker/certainty", n + 1, answer))
            if y:
                place = {"position": TYPES.Point(x=1, y=y, z=3), "velocity": TYPES.Vector3(x=1)}
                targets = [TYPES.WorldTarget(id="cat", **place)]
                world = TYPES.WorldTargetArray(header=answer.header, targets=targets)
                records.append(record("/tracker/world", n + 1, world))
        return write_bag(tmp_path / name, records)

    (table := tmp_path / "run.csv").write_text(placed())
    same, moved, without = flight("same", 2), flight("moved", 3), flight("without", None)
    assert uast("compare", same, table) == uast("compare", table, without) == 0
    assert uast("compare", moved, same) == uast("compare", without, same) == 1
    assert "position is absent" in capsys.readouterr().out


def test_a_safe_miss_is_told_from_a_confident_wrong_box(compare):
    limits = "--max-differing", 0.5, "--max-false-confident", 0.2, "--max-wrong-spell", 2
    status, outcome = compare(*altered(40, lost=range(5, 15), loose=[30]), *limits)
    assert (status, outcome["kinds"]) == (0, {"safe miss": 10, "loose box": 1})
    assert compare(*altered(40, lost=range(5, 13), wrong=[20, 21]), *limits)[0] == 0
    status, outcome = compare(*altered(40, lost=range(5, 12), wrong=[20, 22, 24]), *limits)
    assert (status, outcome["targets"]["cat"]["false_confident"]) == (1, 0.3)
    status, outcome = compare(
        *altered(40, lost=range(15), wrong=[17, 20, 21, 22]), *limits[:2], *limits[4:]
    )
    assert (status, outcome["first_failure"]["frame"], outcome["first_difference"]["frame"]) == (
        1,
        20,
        0,
    )
    assert compare(RUN, RUN, *limits)[0] == 2


def test_a_wrong_spell_spans_the_frames_between_sparse_labels(compare):
    run, _ = altered(40, wrong=range(8, 25))
    labels = "frame,x,y,w,h\n" + "".join(f"{n},0,0,100,100\n" for n in range(0, 40, 10))
    assert compare(run, labels)[1]["targets"]["cat"]["longest_wrong_spell"] == 11


def test_the_report_shows_the_first_failure_and_each_distinct_one_once(tmp_path):
    texts = altered(300, lost=range(10, 100), wrong=[150, 152, 154, 250], loose=range(200, 210))
    for name, text in zip("ab", texts, strict=True):
        (tmp_path / name).write_text(text)
    tolerances = Tolerances(0.5, 0, 0, 0, 0, 0, 0, None, None)
    comparison = judging.compare(read_run(tmp_path / "a"), read_run(tmp_path / "b"), tolerances)
    shown = [(pair.moment.number, frames) for pair, frames in exhibits(comparison)]
    assert shown == [(10, 90), (150, 1), (200, 10), (250, 1)]


def test_two_folders_give_one_junit_file_and_one_report(tmp_path, capsys):
    runs, expected = tmp_path / "runs", tmp_path / "expected"
    (expected / "labelled").mkdir(parents=True)
    runs.mkdir()
    outputs = {name: tmp_path / f"out.{name}" for name in ("json", "junit", "report")}
    options = [f"--{name}={path}" for name, path in outputs.items()]

    def status(files, *more):
        for path, text in files.items():
            (tmp_path / path).write_text(text)
        return uast("compare", runs, expected, *options, "--overwrite", *more)

    assert status({"runs/a.csv": RUN}) == 2 and "nothing to compare" in capsys.readouterr().err
    labelled = {"runs/labelled.csv": RUN, "expected/labelled/groundtruth.txt": LABELS}
    assert status({"expected/a.csv": RUN, **labelled}) == 0
    assert status({"expected/<b>.csv": placed()}) == 3 and status({}, "--allow-partial") == 0
    assert status({"runs/<b>.csv": placed(range=50)}) == 1
    assert status({"runs/a.csv": HEADER + "?\n"}) == 2
    verdicts = {k: v["verdict"] for k, v in json.loads(outputs["json"].read_text())["runs"].items()}
    assert verdicts == {"<b>": "regression", "a": "error", "labelled": "ok"}
    root = ElementTree.parse(outputs["junit"]).getroot()
    assert [suite.get("name") for suite in root] == list(verdicts)
    assert root.attrib == {"tests": "5", "failures": "1", "errors": "1"}
    assert "&lt;b&gt;: regression" in outputs["report"].read_text()
    assert uast("compare", runs, expected, "--json", runs / "a.csv", "--overwrite") == 2
    assert "is the input" in capsys.readouterr().err


def test_an_id_is_printed_in_any_locale(compare, monkeypatch):
    monkeypatch.setattr("sys.stdout", out := io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert compare(RUN.replace("cat", "Zoë"), RUN)[0] == 1
    out.seek(0)
    assert r"'Zo\xeb' fails" in out.read()


def test_frames_are_matched_by_stamp(compare):
    renumbered = HEADER + "".join(f"7{row}" for row in reversed(ROWS))
    assert compare(renumbered, RUN)[0] == 0
    unstamped = re.sub(r",10\d\d,", ",0,", RUN)
    assert compare(unstamped, unstamped)[1]["compared"] == 10


def test_partial_input_has_a_status_of_its_own(compare):
    short = HEADER + "".join(ROWS[:7])
    for sides in (short, RUN), (RUN, short), (RUN[:-15], RUN), (RUN, LABELS[:-13]), (short, LABELS):
        assert compare(*sides)[0] == 3
        assert compare(*sides, "--allow-partial")[0] == 0
    assert compare(short.replace("0.9", "0.6"), RUN)[0] == 1


@pytest.mark.parametrize(
    ("mine", "theirs", "cause"),
    [
        (HEADER, HEADER, "nothing to compare"),
        (RUN, RUN.replace(",10", ",20").replace(",200,200", ",100,100"), "nothing to compare"),
        (RUN, "", "no boxes"),
        (LABELS, RUN, "give the run first"),
        (RUN, RUN.replace("1003", "1.003E+03"), "line 5: stamp must be whole nanoseconds"),
        (RUN, RUN + ROWS[0], "twice"),
        (RUN, RUN.replace("3.5", "nan"), "line 5"),
        (RUN + ROWS[0].replace("cat", "dog"), LABELS, "choose with --id: cat, dog"),
    ],
)
def test_errors_are_named_in_every_output(compare, capsys, mine, theirs, cause):
    status, outcome = compare(mine, theirs, "--allow-partial")
    assert (status, outcome["verdict"]) == (2, "error")
    assert cause in outcome["problems"][0] and cause in capsys.readouterr().err


def test_against_labels(compare):
    assert compare(RUN, LABELS)[0] == 0
    for label, words in ("nan", "labelled absent"), ("80,20,100,100", "IoU"):
        status, outcome = compare(RUN, LABELS.replace("6,20,100,100", label))
        assert status == 1 and words in outcome["first_difference"]["text"]
        assert outcome["first_difference"]["frame"] == 6
    for sparse in "frame x y w h\n8.0 8 20 100 100", "stamp,id,x,y,w,h\n1008,cat,8,20,100,100":
        status, outcome = compare(RUN, sparse)
        assert (status, outcome["compared"]) == (0, 1)


@pytest.mark.parametrize(
    "text",
    [
        *(RUN.replace(",", separator) for separator in ("\t", " ", "  ", ", ", ";")),
        RUN.replace(",", ";").replace(".", ","),
        "\ufeffFlight 3\r\n\r\n" + RUN.replace("\n", "\r\n\r\n") + ",,,,\r\n",
        HEADER.upper().replace("W,H", "Width,Height") + "".join(ROWS).lower().strip(),
        re.sub(r"[^,\n]+", r'"\g<0>"', RUN),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(compare, text):
    status, outcome = compare(text, RUN, "--min-iou", 1, "--max-certainty-change", 0)
    assert (status, outcome["compared"]) == (0, 10)


def test_random_edits_are_read_or_refused(tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "run.csv"
    for _ in range(300):
        text = list(RUN)
        for place in rng.integers(0, len(text), 3):
            text[place] = rng.choice([*',;\t\n"#-. e²', "", "nan"])
        path.write_text("".join(text))
        try:
            assert len(read_run(path).moments) <= 11
        except InputError as error:
            assert "run.csv" in str(error)


def test_no_output_replaces_a_part_of_a_bag_or_the_footage(tmp_path, capsys):
    bag = write_bag(tmp_path / "flight", camera(walk(1), "jpg"), "sqlite3")
    (run := tmp_path / "run.csv").write_text(RUN)
    (tmp_path / "run.csv.json").write_text(json.dumps({"input": str(bag)}))
    (other := tmp_path / "other.csv").write_text(RUN)
    before = {path: path.read_bytes() for path in bag.iterdir()}
    for path in before:
        for sides in (other, bag), (run, other):
            assert uast("compare", *sides, "--json", path, "--overwrite") == 2
            assert "is the input" in capsys.readouterr().err
    assert len(before) == 2 and {path: path.read_bytes() for path in before} == before


def test_the_report_stands_alone_and_keeps_ids_as_text(tmp_path):
    frames = walk(10, (90, 100), size=(320, 200))
    covered = frames[:5] + [scene(size=(320, 200))] * 25
    name = '=<script>\'a, "b"</script>'
    for label, pictures in {"old": frames + frames[-1:] * 20, "new": covered}.items():
        bag = write_bag(tmp_path / label, camera(pictures, "jpg"))
        outputs = "--output-dir", tmp_path, "--format", "csv", "--format", "mcap"
        assert uast("track", bag, "--box", f"{name}={frames[0][1]}", *outputs) == 0
    assert uast("compare", tmp_path / "new.csv", tmp_path / "new.mcap") == 0
    for folder in "left", "right":  # Folders of .mcap runs are not taken for one bag each.
        (tmp_path / folder).mkdir()
        for run in "old", "new":
            (tmp_path / folder / f"{run}.mcap").symlink_to(tmp_path / f"{run}.mcap")
    assert uast("compare", tmp_path / "left", tmp_path / "right") == 0
    report = tmp_path / "report.html"
    assert uast("compare", tmp_path / "new.mcap", tmp_path / "old.csv", "--report", report) == 1
    page = report.read_text()
    assert "<script" not in page and "=&lt;script&gt;" in page and "http" not in page
    assert "Lost from" in page and page.count("<path") == 2
    jpegs = [
        base64.b64decode(text) for text in re.findall('src="data:image/jpeg;base64,(.*?)"', page)
    ]
    assert 1 <= len(jpegs) == page.count("src=") <= 3 and "First failure" in page
    picture = cv2.imdecode(np.frombuffer(jpegs[0], np.uint8), cv2.IMREAD_COLOR)
    assert picture.shape == (220, 352 + 6 + 220, 3)  # The frame, and one close-up.
    assert uast("compare", tmp_path / "new.csv", report, "--json", report, "--overwrite") == 2
    assert report.read_text() == page
