"""rosbag2's compression of whole files and of single messages."""

from __future__ import annotations

import sys
from contextlib import suppress
from pathlib import Path

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["decompress_file", "decompress_message", "zstd"]

MAGIC = b"\x28\xb5\x2f\xfd"


def decompress_file(path: Path, to: Path) -> None:
    """Keeps what it can of a file that is cut short, so that recovery can read that much."""
    with zstd.open(path) as packed, to.open("wb") as file, suppress(EOFError, zstd.ZstdError):
        while data := packed.read1(2**20):
            file.write(data)


def decompress_message(data: bytes) -> bytes:
    """Goes by the first bytes, which differ from CDR's, because metadata.yaml may be lost."""
    with suppress(zstd.ZstdError):
        return zstd.decompress(data) if data.startswith(MAGIC) else data
    return b""
