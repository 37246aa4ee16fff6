"""Reads an sqlite3 bag page by page, for when it is cut short or was not closed.

SQLite reaches rows through a tree, and one lost branch can hide them all. rosbags also passes over
the write-ahead log, which holds the last seconds. sqlite.org/fileformat2.html gives the layout.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

from uast_ros.media.bags.records import Record

TABLE_LEAF = b"\x0d"
FIXED_SIZES = (0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0)  # Of a column, by its serial type.
CONSTANTS = {0: None, 8: 0, 9: 1}


def write_ahead_log(path: Path) -> Path | None:
    """The log beside a database that was not closed, if it holds anything."""
    log = path.with_name(path.name + "-wal")
    return log if log.is_file() and log.stat().st_size else None


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """Returns the variable-length integer at this offset, and the offset after it."""
    value = 0
    for end in range(at, at + 8):
        value = value << 7 | data[end] & 127
        if data[end] < 128:
            return value, end + 1
    return value << 8 | data[at + 8], at + 9


def _columns(row: bytes) -> list[int | bytes | None]:
    start, at = _varint(row, 0)
    header = row[:start]
    columns: list[int | bytes | None] = []
    while at < len(header):
        kind, at = _varint(header, at)
        size = FIXED_SIZES[kind] if kind < 12 else (kind - 12) // 2
        data, start = row[start : start + size], start + size
        number = CONSTANTS.get(kind, int.from_bytes(data[:8], "big", signed=True))
        columns.append(data if kind >= 12 else number)
    return columns


class _Pages:
    """The pages of a database, each in its newest version: the log's, if that has one."""

    def __init__(self, file: BinaryIO, log: BinaryIO | None) -> None:
        self._file = file
        stated = int.from_bytes(file.read(18)[16:], "big")
        self.size = 65536 if stated == 1 else max(stated, 512)
        self._newer: dict[int, tuple[BinaryIO, int]] = {}
        if log:
            salt = log.read(32)[16:24]
            for at in range(32, log.seek(0, 2) - self.size - 23, 24 + self.size):
                log.seek(at)
                number, own_salt = struct.unpack(">I4x8s", log.read(16))
                if own_salt == salt:
                    self._newer[number] = log, at + 24
        self.numbers = sorted({*range(2, file.seek(0, 2) // self.size + 1), *self._newer})

    def read(self, number: int) -> bytes:
        file, at = self._newer.get(number, (self._file, (number - 1) * self.size))
        if number >= 1 and file.seek(at) and len(page := file.read(self.size)) == self.size:
            return page
        raise IndexError(number)

    def row(self, page: bytes, cell: int, whole: bool) -> tuple[int, list[int | bytes | None]]:
        """Returns a cell's row id and columns. Only with `whole` are its overflow pages read."""
        size, at = _varint(page, struct.unpack_from(">H", page, 8 + 2 * cell)[0])
        rowid, at = _varint(page, at)
        most, least = self.size - 35, (self.size - 12) * 32 // 255 - 23
        local = size if size <= most else least + (size - least) % (self.size - 4)
        local = local if local <= most else least
        parts, following = [page[at : at + local]], page[at + local : at + local + 4]
        if size > len(self.numbers) * self.size:
            raise IndexError(size)
        for _ in range(local, size if whole else 0, self.size - 4):
            overflow = self.read(int.from_bytes(following, "big"))
            parts.append(overflow[4:])
            following = overflow[:4]
        return rowid, _columns(b"".join(parts))


def scan_sqlite(path: Path) -> Iterator[Record | None]:
    """Yields the messages in order of time, and then None, as a loss can never be ruled out."""
    with ExitStack() as stack:
        log = write_ahead_log(path)
        pages = _Pages(
            stack.enter_context(path.open("rb")),
            stack.enter_context(log.open("rb")) if log else None,
        )
        topics: dict[int, tuple[str, str]] = {}
        places: dict[int, tuple[int, int, int, int]] = {}
        # Pages do not say which table they belong to, so rows are told apart by their shape.
        for number in pages.numbers:
            page = pages.read(number)
            for cell in range(int.from_bytes(page[3:5], "big") if page[:1] == TABLE_LEAF else 0):
                with suppress(IndexError, struct.error, UnicodeDecodeError):
                    match pages.row(page, cell, whole=False):
                        case rowid, [None, bytes(name), bytes(kind), b"cdr", *_]:
                            topics[rowid] = name.decode(), kind.decode()
                        case rowid, [None, int(), int(time), bytes()]:
                            places[rowid] = time, rowid, number, cell
        for time, _, number, cell in sorted(places.values()):
            with suppress(IndexError):
                match pages.row(pages.read(number), cell, whole=True)[1]:
                    case [_, int(topic), _, bytes(data)] if topic in topics:
                        yield Record(*topics[topic], time, data)
    yield None
