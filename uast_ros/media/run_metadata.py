"""What made a run. It is kept as JSON beside each output, and inside a bag."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from uast_ros.errors import InputError

RunMetadata = dict[str, Any]
# The types of the entries that are read back.
ENTRIES: dict[str, type] = {
    **dict.fromkeys(("model_sha256", "engine", "precision", "input"), str),
    "topics": dict,
    "parameters": dict,
    "problems": list,
}


def metadata_file(output: Path) -> Path:
    return output.parent / f"{output.name}.json"


def write_metadata(output: Path, metadata: RunMetadata) -> None:
    metadata_file(output).write_text(json.dumps(metadata, indent=2) + "\n")


def read_metadata(output: Path) -> RunMetadata:
    """Empty if there is no such file, as beside a flight's bag or labels."""
    path = metadata_file(output)
    if not (output.is_file() and path.is_file()):
        return {}
    try:
        return _checked(json.loads(path.read_bytes()))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error}") from None


def _checked(metadata: object) -> RunMetadata:
    if not isinstance(metadata, dict):
        raise ValueError("it is not a JSON object")
    for name, kind in ENTRIES.items():
        if not isinstance(metadata.get(name, kind()), kind):
            raise ValueError(f"{name} must be of type {kind.__name__}, not {metadata[name]!r}")
    for text in (*metadata.get("problems", []), *metadata.get("topics", {}).values()):
        if not isinstance(text, str):
            raise ValueError(f"problems and topics must be text, not {text!r}")
    return metadata
