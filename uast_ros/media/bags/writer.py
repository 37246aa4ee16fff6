"""Writes one mcap file, with each message's definition inside."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rosbags.interfaces import Connection
from rosbags.rosbag2 import StoragePlugin, Writer

from uast_ros.media.bags.records import STORE, serialized


class BagWriter:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._connections: dict[str, Connection] = {}
        self.note = writer.set_custom_data

    def write(self, topic: str, time: int, message: Any) -> None:
        if topic not in self._connections:
            kind = message.__msgtype__
            self._connections[topic] = self._writer.add_connection(topic, kind, typestore=STORE)
        self._writer.write(self._connections[topic], time, serialized(message))


@contextmanager
def writing_bag(path: Path) -> Iterator[BagWriter]:
    """The file appears when the block ends, and only if it could be finished."""
    with TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as folder:
        # rosbags writes a folder, of which one file is kept. Humble reads up to version 8.
        writer = Writer(Path(folder, "bag"), version=8, storage_plugin=StoragePlugin.MCAP)
        writer.open()
        try:
            yield BagWriter(writer)
        finally:
            writer.close()
            Path(folder, "bag", "bag.mcap").replace(path)
