"""Reads mcap and ROS 1 files front to back, for when their index is missing or wrong.

rosbags, like ROS's own tools, needs the index, which a recorder writes last.
"""

from __future__ import annotations

import bz2
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import lz4.frame
from rosbags.typesys.msg import normalize_msgtype

from uast_ros.media.bags.compression import zstd
from uast_ros.media.bags.records import Record

MAX_RECORD = 2**31  # Bytes. A greater length is damage.
DECOMPRESSORS: dict[bytes, Callable[[], Any]] = {
    b"zstd": zstd.ZstdDecompressor,
    b"lz4": lz4.frame.LZ4FrameDecompressor,
    b"bz2": bz2.BZ2Decompressor,
}
MCAP_FOOTER, MCAP_SCHEMA, MCAP_CHANNEL, MCAP_MESSAGE, MCAP_CHUNK = 2, 3, 4, 5, 6
ROS1_MESSAGE, ROS1_CHUNK, ROS1_CONNECTION = b"\x02", b"\x05", b"\x07"


def _read_integer(file: BinaryIO, kind: str) -> int:
    return int(struct.unpack("<" + kind, file.read(struct.calcsize(kind)))[0])


def _read_prefixed(file: BinaryIO, kind: str = "I") -> tuple[bytes, bool]:
    """Reads a length and the bytes that follow it, and returns them and whether all were there."""
    size = _read_integer(file, kind)
    data = file.read(size) if size < MAX_RECORD else b""
    return data, len(data) == size


def _decompressed(data: bytes, compression: bytes) -> bytes:
    """Returns as much as there is of a chunk that is cut short, and nothing of a corrupt one."""
    if compression in (b"", b"none"):
        return data
    with suppress(zstd.ZstdError, RuntimeError, OSError, KeyError):
        return bytes(DECOMPRESSORS[compression]().decompress(data))
    return b""


def scan_mcap(path: Path) -> Iterator[Record | None]:
    """Yields each message, and None for each place where some may have been lost."""
    schemas: dict[int, str] = {}
    channels: dict[int, tuple[str, str, bool]] = {}

    def records(file: BinaryIO, outermost: bool) -> Iterator[Record | None]:
        with suppress(struct.error, UnicodeDecodeError):
            while (code := file.read(1)) and code[0]:
                data, whole = _read_prefixed(file, "Q")
                body = BytesIO(data)
                if code[0] == MCAP_CHUNK and outermost:
                    size, checksum = struct.unpack("<16xQI", body.read(28))
                    compression = _read_prefixed(body)[0]
                    inner = _decompressed(_read_prefixed(body, "Q")[0], compression)
                    if whole and (len(inner) != size or checksum not in (0, zlib.crc32(inner))):
                        yield None
                    else:
                        yield from records(BytesIO(inner), outermost=False)
                elif not whole:
                    break
                elif code[0] == MCAP_SCHEMA:
                    number = _read_integer(body, "H")
                    schemas[number] = normalize_msgtype(_read_prefixed(body)[0].decode())
                elif code[0] == MCAP_CHANNEL:
                    number, kind = (
                        _read_integer(body, "H"),
                        schemas.get(_read_integer(body, "H"), ""),
                    )
                    channels[number] = (
                        _read_prefixed(body)[0].decode(),
                        kind,
                        _read_prefixed(body)[0] == b"ros1",
                    )
                elif code[0] == MCAP_MESSAGE:
                    number, time = struct.unpack_from("<H4xQ", data)
                    topic, kind, ros1 = channels.get(number, ("", "", False))
                    yield Record(topic, kind, time, data[22:], ros1) if topic else None
                elif code[0] == MCAP_FOOTER:
                    return
            if not outermost and not code:
                return
        yield None

    with path.open("rb") as file:
        file.seek(8)
        yield from records(file, outermost=True)


def _fields(data: bytes) -> dict[bytes, bytes]:
    file, fields = BytesIO(data), {}
    while file.tell() < len(data):
        name, _, value = _read_prefixed(file)[0].partition(b"=")
        fields[name] = value
    return fields


def scan_ros1(path: Path) -> Iterator[Record | None]:
    """Yields each message, and then None: the format has no end mark to rule out a loss."""
    connections: dict[bytes, tuple[str, str]] = {}

    def records(file: BinaryIO, outermost: bool) -> Iterator[Record]:
        with suppress(struct.error, UnicodeDecodeError, KeyError):
            while True:
                header, (data, whole) = _fields(_read_prefixed(file)[0]), _read_prefixed(file)
                if header[b"op"] == ROS1_CHUNK and outermost:
                    # The chunk that was being written has no length yet, and runs to the end.
                    inner = _decompressed(data or file.read(), header[b"compression"])
                    yield from records(BytesIO(inner), outermost=False)
                elif not whole:
                    return
                elif header[b"op"] == ROS1_CONNECTION:
                    kind = normalize_msgtype(_fields(data)[b"type"].decode())
                    connections[header[b"conn"]] = header[b"topic"].decode(), kind
                elif header[b"op"] == ROS1_MESSAGE and header[b"conn"] in connections:
                    seconds, rest = struct.unpack("<II", header[b"time"])
                    yield Record(*connections[header[b"conn"]], seconds * 10**9 + rest, data, True)

    with path.open("rb") as file:
        file.readline(32)
        yield from records(file, outermost=True)
    yield None
