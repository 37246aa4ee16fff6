"""Recovers the messages of a bag file that rosbags cannot read whole.

A recorder writes a file's index last, so a crash or a flat battery leaves a file without one.
These readers need no index. Whole files never come here.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from uast_ros.media.bags.records import Record
from uast_ros.media.bags.recovery.chunks import scan_mcap, scan_ros1
from uast_ros.media.bags.recovery.sqlite_pages import scan_sqlite, write_ahead_log

__all__ = ["recover", "write_ahead_log"]


def recover(path: Path, storage: str) -> Iterator[Record | None]:
    """Yields each message that is left, and None for each place where some may have been lost.

    `storage` is the suffix of the file's format.
    """
    return {".mcap": scan_mcap, ".db3": scan_sqlite, ".bag": scan_ros1}[storage](path)
