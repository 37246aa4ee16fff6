"""A bag: a folder or a bare file, of ROS 2 or ROS 1, whole or damaged."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from uast_ros.errors import FrameError, InputError
from uast_ros.media.bags.compression import decompress_message
from uast_ros.media.bags.file import FILE_NAME, BagFile, FileName
from uast_ros.media.bags.records import Record


def is_bag(path: Path) -> bool:
    return bool(_bag_files(path) if path.is_dir() else FILE_NAME.fullmatch(path.name))


def _bag_files(folder: Path) -> list[Path]:
    """A ROS 2 bag is a folder that may be named like a file, and that is no part of this one."""
    return [p for p in folder.iterdir() if FILE_NAME.fullmatch(p.name) and not p.is_dir()]


class Bag:
    """Close it afterwards: compressed files are unpacked into a temporary folder."""

    def __init__(self, path: Path) -> None:
        if not path.exists() or not is_bag(path):
            raise InputError(f"{path} {'is not a bag' if path.exists() else 'does not exist'}")
        self.path = path
        self._problems: list[str] = []
        self._scratch = TemporaryDirectory(prefix="uast-")
        try:
            self._files = {
                file.name: BagFile(file, Path(self._scratch.name, str(number)))
                for number, file in enumerate(self._file_paths() if path.is_dir() else [path])
            }
            files = self._files.values()
            self.counts = sum((file.counts for file in files), Counter[str]())
            self._types = {topic: kind for file in files for topic, kind in file.types.items()}
            if not self.counts:
                raise InputError(f"{path} is not a bag, or holds no message that can be read")
        except BaseException:
            self.close()
            raise

    def _file_paths(self) -> list[Path]:
        """The folder's files in order: as metadata.yaml lists them, or else by their numbers."""
        found = {file.name: file for file in _bag_files(self.path)}
        with suppress(OSError, yaml.YAMLError, UnicodeDecodeError, KeyError, TypeError):
            metadata = yaml.safe_load((self.path / "metadata.yaml").read_bytes())
            listed = metadata["rosbag2_bagfile_information"]["relative_file_paths"]
            names = [Path(name).name for name in listed]
            if found.keys() & names:
                self._problems += [f"{name} is missing" for name in names if name not in found]
                return [found[name] for name in names if name in found]
        # A file that was still being compressed is there in both forms.
        files = [file for file in found.values() if file.stem not in found]
        numbers = {FileName.of(file).part for file in files}
        if len(files) > 1 and (-1 in numbers or len(numbers) < len(files)):
            raise InputError(f"{self.path} holds several recordings: name them, as {self.path}/*")
        if any(FileName.of(file).storage != ".bag" for file in files):
            self._problems.append("it has no usable metadata.yaml, so it was not closed")
        return sorted(files, key=FileName.of)

    @property
    def problems(self) -> list[str]:
        """Why messages may be missing. Reading can add to them."""
        damaged = [name for name, file in self._files.items() if file.damaged]
        cut = (f"{name} is cut short, damaged or unclosed" for name in damaged)
        return [*dict.fromkeys(self._problems), *cut]

    def topics(self, *kinds: str) -> list[str]:
        """The topics that have one of these message types, and at least one message."""
        return sorted(topic for topic in self.counts if self._types[topic] in kinds)

    def records(self, *topics: str) -> Iterator[Record]:
        for file in self._files.values():
            for record in file.records(topics):
                data = record.data if record.ros1 else decompress_message(record.data)
                yield record._replace(data=data)

    def messages(self, topic: str) -> Iterator[tuple[int, Any]]:
        """Yields each with the time when it was recorded. A corrupt one is noted in `problems`."""
        for record in self.records(topic):
            try:
                yield record.time, record.message()
            except FrameError:
                self._problems.append(f"messages on {topic} are corrupt")

    def close(self) -> None:
        self._scratch.cleanup()
