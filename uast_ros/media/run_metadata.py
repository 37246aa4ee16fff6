"""What made a run. It is kept as JSON beside each output, and inside a bag."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from uast_ros.errors import InputError

RunMetadata = dict[str, Any]


def metadata_file(output: Path) -> Path:
    return output.parent / f"{output.name}.json"


def write_metadata(output: Path, metadata: RunMetadata) -> None:
    metadata_file(output).write_text(json.dumps(metadata, indent=2) + "\n")


def read_metadata(output: Path) -> RunMetadata:
    """Empty if there is no such file, as beside a flight's bag or labels."""
    path = metadata_file(output)
    try:
        return dict(json.loads(path.read_bytes())) if output.is_file() and path.is_file() else {}
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is damaged: {error}") from None
