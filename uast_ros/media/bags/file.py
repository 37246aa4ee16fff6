"""One file of a bag, read through rosbags if it is whole, and recovered if it is not."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from rosbags import rosbag1, rosbag2

from uast_ros.errors import InputError
from uast_ros.media.bags.compression import decompress_file
from uast_ros.media.bags.records import Record
from uast_ros.media.bags.recovery import recover, write_ahead_log

FILE_NAME = re.compile(r"[^.].*?(?:_([0-9]+))?(\.mcap|\.db3|\.bag)(\.zstd|\.active)?", re.I)

Reader = rosbag1.Reader | rosbag2.Reader


class FileName(NamedTuple):
    """What the name of a bag's file tells."""

    part: int  # Its number in a split bag, or -1.
    storage: str  # The suffix of its format.
    compressed: bool

    @classmethod
    def of(cls, path: Path) -> FileName:
        match = FILE_NAME.fullmatch(path.name)
        assert match
        return cls(int(match[1] or -1), match[2].lower(), (match[3] or "").lower() == ".zstd")


def _absolute(topic: str) -> str:
    """`rosbag record` keeps a name as it was typed, with or without its leading slash."""
    return topic if topic.startswith("/") else f"/{topic}"


def _time_spans(reader: Reader) -> Iterator[tuple[int, int]]:
    """Splits an mcap file's time, as rosbags' memory grows with the chunks in a span."""
    parts = 16 if getattr(getattr(reader, "storage", None), "chunks", None) else 1
    length = reader.end_time - reader.start_time
    return pairwise(reader.start_time + length * part // parts for part in range(parts + 1))


class BagFile:
    """`scratch` is a free name in a temporary folder, which must outlive this object."""

    def __init__(self, path: Path, scratch: Path) -> None:
        name = FileName.of(path)
        path.open("rb").close()  # A file that may not be read is an error, not damage.
        # rosbags goes by the suffix and makes a URI of the path, so it is given a plain name.
        self._path = scratch.with_suffix(name.storage)
        if name.compressed:
            try:
                decompress_file(path, self._path)
            except OSError as error:
                raise InputError(f"cannot unpack {path} into TMPDIR: {error}") from None
        else:
            self._path.symlink_to(path.resolve())
        self.damaged = False
        self.types: dict[str, str] = {}  # The message type of each topic.
        self.counts: Counter[str] = Counter()
        self._indexed = not write_ahead_log(path) and self._read_index()
        if not self._indexed:
            for record in self._recovered():
                self.types[record.topic] = record.kind
                self.counts[record.topic] += 1

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        """Where rosbags fails or gives too few, recovery goes on from the same message."""
        if not any(self.counts[topic] for topic in topics):
            return
        given: Counter[str] = Counter()
        if self._indexed:
            with suppress(Exception):  # rosbags raises errors of many types on a damaged file.
                for record in self._indexed_records(topics):
                    given[record.topic] += 1
                    yield record
                if all(given[topic] >= self.counts[topic] for topic in topics):
                    return
        for record in self._recovered():
            given[record.topic] -= 1
            if record.topic in topics and given[record.topic] < 0:
                yield record

    def _reader(self) -> Reader:
        return (rosbag1.Reader if self._path.suffix == ".bag" else rosbag2.Reader)(self._path)

    def _read_index(self) -> bool:
        """Takes the topics from the file's index, and returns whether it has a usable one."""
        with suppress(Exception), self._reader() as reader:
            for connection in reader.connections:
                self.types[_absolute(connection.topic)] = connection.msgtype
                self.counts[_absolute(connection.topic)] += connection.msgcount
            return True
        return False

    def _indexed_records(self, topics: Collection[str]) -> Iterator[Record]:
        ros1 = self._path.suffix == ".bag"
        with self._reader() as reader:
            wanted = [c for c in reader.connections if _absolute(c.topic) in topics]
            for start, stop in _time_spans(reader):
                for connection, time, data in reader.messages(wanted, start, stop):
                    yield Record(_absolute(connection.topic), connection.msgtype, time, data, ros1)

    def _recovered(self) -> Iterator[Record]:
        for record in recover(self._path.resolve(), self._path.suffix):
            if record:
                yield record._replace(topic=_absolute(record.topic))
            else:
                self.damaged = True
