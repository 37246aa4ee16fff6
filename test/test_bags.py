"""Reading bags, whole and damaged."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import yaml
from recordings import CAMERA, camera, read_bag, record, stamp, write_bag
from rosbags.typesys import get_types_from_msg

from uast_ros import InputError
from uast_ros.media.bags.bag import Bag
from uast_ros.media.bags.records import STORE, TYPES
from uast_ros.media.bags.topics import CameraTopics, camera_topics

RNG = np.random.default_rng(0)
MANY = camera([[RNG.integers(0, 255, (RNG.integers(2, 60), 40, 3), np.uint8)] for _ in range(240)])
RECORDS = MANY[:60]
FORMS = [
    *(("mcap", mode) for mode in ("none", "storage", "file", "message")),
    *(("sqlite3", mode) for mode in ("none", "file", "message")),
    *(("ros1", mode) for mode in ("none", "lz4", "bz2")),
]


def bag_file(folder, storage, compression="none", records=RECORDS):
    path = write_bag(
        folder / ("b.bag" if storage == "ros1" else "b"), records, storage, compression
    )
    return path if path.is_file() else next(path.glob("b.*"))


@pytest.mark.parametrize(("storage", "compression"), FORMS)
def test_every_form_reads_the_same(tmp_path, storage, compression):
    file = bag_file(tmp_path, storage, compression)
    assert read_bag(file.parent) == read_bag(file) == (RECORDS, [])
    odd = file.rename(tmp_path / f"what? 100%20#{file.name.upper()}")
    assert read_bag(odd) == (RECORDS, [])


@pytest.mark.parametrize(("storage", "compression"), FORMS)
def test_a_bag_cut_anywhere_gives_its_beginning_and_says_so(tmp_path, storage, compression):
    file = bag_file(tmp_path, storage, compression, MANY)
    data = file.read_bytes()
    for share in np.random.default_rng(1).uniform(0.6, 0.99, 6):
        file.write_bytes(data[: int(share * len(data))])
        records, problems = read_bag(file)
        assert "cut short" in problems[0] and records == MANY[: len(records)]
        assert len(records) >= (share - 0.3) * len(MANY)


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
def test_of_an_uncompressed_bag_only_the_cut_message_is_lost(tmp_path, storage):
    file = bag_file(tmp_path, storage)
    data = file.read_bytes()
    for cut in np.random.default_rng(2).integers(len(data) // 4, len(data) * 0.9, 10):
        cut -= cut % 4096
        file.write_bytes(data[:cut])
        there = [r for r in RECORDS if r.data[-16:] in data[:cut] and r.data[60:76] in data[:cut]]
        assert read_bag(file)[0] == there


def test_random_damage_is_read_or_refused(tmp_path):
    rng = np.random.default_rng(3)
    for number, form in enumerate(FORMS):
        (folder := tmp_path / str(number)).mkdir()
        file = bag_file(folder, *form, RECORDS[:8])
        whole = np.fromfile(file, np.uint8)
        for _ in range(12):
            data = whole.copy()
            data[rng.integers(0, len(data), 100)] = rng.integers(0, 256, 100)
            data.tofile(file)
            try:
                with closing(Bag(file)) as bag:
                    assert len(list(bag.records(CAMERA))) <= 8
            except InputError as error:
                assert file.name in str(error)


def test_a_deep_database_is_read_without_its_tree(tmp_path):
    records = [RECORDS[0]._replace(time=stamp(i), data=bytes([0, 1]) * 1500) for i in range(800)]
    file = bag_file(tmp_path, "sqlite3", records=records)
    file.write_bytes(file.read_bytes()[: 300 * 4096])
    found = read_bag(file)[0]
    assert len(found) > 280 and found == records[: len(found)]


def test_the_write_ahead_log_of_an_unclosed_database_is_read_and_left_alone(tmp_path):
    file = bag_file(tmp_path, "sqlite3", records=RECORDS[:20])
    (file.parent / "metadata.yaml").unlink()
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA journal_mode=WAL")
        for r in RECORDS[20:]:
            database.execute("INSERT INTO messages VALUES (NULL, 1, ?, ?)", (r.time, r.data))
            database.commit()
        pulled = shutil.copytree(file.parent, tmp_path / "pulled")
    before = {path: path.read_bytes() for path in pulled.iterdir()}
    records, problems = read_bag(pulled)
    assert records == RECORDS and "not closed" in problems[0]
    assert {path: path.read_bytes() for path in pulled.iterdir()} == before


def test_an_unclosed_ros1_bag(tmp_path):
    data = bytearray(bag_file(tmp_path, "ros1").read_bytes())
    at = data.index(b"index_pos=") + 10
    index = int.from_bytes(data[at : at + 8], "little")
    data[at : at + 8] = bytes(8)
    (tmp_path / "b.bag.active").write_bytes(data[:index])
    records, problems = read_bag(tmp_path / "b.bag.active")
    assert records == RECORDS and problems


@pytest.mark.parametrize(
    "options", [{"use_chunking": False}, {"index_types": 0}, {"chunk_size": 9000}]
)
@pytest.mark.parametrize("compression", ["NONE", "LZ4", "ZSTD"])
def test_files_of_the_reference_mcap_library(tmp_path, compression, options):
    mcap = pytest.importorskip("mcap.writer")
    if "index_types" in options:
        options = {"index_types": mcap.IndexType.CHUNK}
    with (path := tmp_path / "b.mcap").open("wb") as file:
        writer = mcap.Writer(file, compression=mcap.CompressionType[compression], **options)
        writer.start("ros2")
        channel = writer.register_channel(
            CAMERA, "cdr", writer.register_schema(RECORDS[0].kind, "ros2msg", b"")
        )
        for r in RECORDS:
            writer.add_message(channel, r.time, r.data, r.time)
        writer.finish()
    assert read_bag(path) == (RECORDS, [])
    if "chunk_size" in options:  # One bad chunk costs only its own messages.
        data = bytearray(path.read_bytes())
        data[data.index(RECORDS[30].data[100:116])] ^= 1
        path.write_bytes(data)
        records, problems = read_bag(path)
        lost = [r for r in RECORDS if r not in records]
        assert problems and RECORDS[30] in lost and len(lost) + len(records) == 60 > 8 * len(lost)


def test_a_split_bag(tmp_path):
    (folder := tmp_path / "flight").mkdir()
    names = [f"flight_{n}.mcap" for n in range(12)]
    for n, name in enumerate(names):
        write_bag(tmp_path / str(n), RECORDS[5 * n : 5 * n + 5])
        (tmp_path / str(n) / f"{n}.mcap").rename(folder / name)
    (folder / "metadata.yaml").touch()
    assert read_bag(folder) == (RECORDS, ["it has no usable metadata.yaml, so it was not closed"])
    listing = {"rosbag2_bagfile_information": {"relative_file_paths": names}}
    (folder / "metadata.yaml").write_text(yaml.safe_dump(listing))
    assert read_bag(folder) == (RECORDS, [])
    (folder / names[1]).rename(folder / "another.mcap")
    assert read_bag(folder) == (RECORDS[:5] + RECORDS[10:], ["flight_1.mcap is missing"])
    (folder / "metadata.yaml").unlink()
    with pytest.raises(InputError, match="several recordings"):
        Bag(folder)


def test_topics_are_found_or_listed(tmp_path):
    def found(images, **given):
        records = [RECORDS[0]._replace(topic=topic) for topic in images]
        records.append(record("/depth_cam/color/camera_info", 0, TYPES.CameraInfo()))
        shutil.rmtree(tmp_path / "b", ignore_errors=True)
        with closing(Bag(write_bag(tmp_path / "b", records))) as bag:
            return camera_topics(bag, CameraTopics(**given))

    colour, depth = "/depth_cam/color/image", "/depth_cam/aligned_depth_to_color/image"
    assert found([colour, depth, "/tracker/debug_image"]) == (
        colour,
        "/depth_cam/color/camera_info",
        depth,
    )
    assert found([colour, "/rear/compressed"], image="rear") == ("/rear/compressed", "", "")
    for images, given, words in [
        ([colour, "/rear"], {}, r"(?s)several.*--image /depth_cam/color/image.*--image /rear"),
        ([colour], {"image": "/front"}, f"no image topic /front; it has: {colour}"),
        ([], {}, "no camera; it has: /depth_cam/color/camera_info"),
    ]:
        with pytest.raises(InputError, match=words):
            found(images, **given)


def test_the_shipped_definitions_are_those_of_the_message_files():
    root = Path(__file__).parent.parent
    folders = {name: root / "tools" / name for name in ("vision_msgs", "yolo_msgs")}
    for package, folder in ({"uast_ros": root} | folders).items():
        files = {f"{package}/msg/{path.stem}": path for path in folder.glob("msg/*.msg")}
        assert set(files) == {name for name in STORE.types if name.startswith(package)}
        for name, path in files.items():
            assert STORE.fielddefs[name] == get_types_from_msg(path.read_text(), name)[name]
