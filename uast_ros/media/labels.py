"""Boxes as text: typed on a command line, or one per frame in a label file."""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np

from uast_ros.boxes import Array, Box, checked_box
from uast_ros.errors import BoxError, InputError
from uast_ros.media.tables import COMMENT, Cells, box_columns, number_in, read_text, split_fields


def parse_box(text: str) -> Box:
    """X,Y,W,H as a user types it."""
    try:
        x, y, w, h = (float(field) for field in split_fields(text) if field)
    except ValueError:
        raise BoxError(f"a box is X,Y,W,H (left, top, width, height), not {text!r}") from None
    return checked_box((x, y, w, h))


def label_box(cells: Cells) -> Box | None:
    """The box in a row of a label table, or None where it says that the target is absent."""
    if not any(cells[name] for name in "xywh"):
        return None
    box = Box(*(number_in(cells, name) for name in "xywh"))
    return box if all(map(math.isfinite, box)) and min(box.w, box.h) > 0 else None


def read_labels(path: Path) -> Array:
    """One x, y, w, h row per frame; NaN where the target is absent (`nan`, or no size).

    Empty lines are passed over, and so are titles above the first box. With a header, the
    columns may be in any order, and among others.
    """
    boxes: list[list[float]] = []
    columns: list[int] | None = None
    for number, line in enumerate(read_text(path).splitlines(), 1):
        fields, comment = split_fields(line.lstrip("# ")), COMMENT.match(line)
        filled = [field for field in fields if field]
        if not boxes and sum(map(_is_number, filled)) <= len(filled) / 2:
            columns = box_columns(fields, path) or columns
        elif filled and not comment:
            if [field.lower() for field in filled] == ["nan"]:
                filled *= 4
            elif columns:
                filled = [fields[column] for column in columns if column < len(fields)]
            if len(filled) != 4 or not all(map(_is_number, filled)):
                shown = line.strip()[:80]
                raise InputError(f"{path}, line {number}: expected x,y,w,h, not {shown!r}")
            boxes.append([float(field) for field in filled])
    if not boxes:
        raise InputError(f"{path} holds no boxes")
    labels = np.array(boxes)
    labels[~(labels[:, 2:] > 0).all(1) | np.isnan(labels).any(1)] = np.nan
    return labels


def _is_number(text: str) -> bool:
    """NaN counts as a number, since it marks an absent target. Infinity does not."""
    try:
        return not math.isinf(float(text))
    except ValueError:
        return False
