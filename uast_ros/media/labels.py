"""Boxes as text: typed on a command line, or one per frame in a label file."""

from __future__ import annotations

import math
import re
from pathlib import Path

import numpy as np

from uast_ros.boxes import Array, Box, checked_box
from uast_ros.errors import BoxError, InputError
from uast_ros.media.tables import (
    COMMENT,
    Cells,
    box_columns,
    frame_number,
    number_in,
    read_text,
    split_fields,
)

# What tools call a column of frame numbers. pandas leaves the name of its index empty.
FRAME_COLUMN = re.compile(
    r"(frame|image|img)[ _.-]?(id|no\.?|nr|num|number|idx|index|#)?|index|idx"
)
EMPTY_CELLS = re.compile(r'[ "]*([,;\t][ "]*){3,}')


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
    columns may be in any order, and among others. A column of frame numbers then gives the order.
    """
    boxes: list[list[float]] = []
    frames: list[str] = []
    columns: list[int] | None = None
    frame_column: int | None = None
    titled = False
    empty_row = 0  # The line of the first row of empty cells that may stand for a frame.
    for number, line in enumerate(read_text(path).splitlines(), 1):
        fields = split_fields(line.lstrip("# "))
        filled = [field for field in fields if field]
        if not filled:
            if EMPTY_CELLS.fullmatch(line) and (boxes or columns or not titled):
                empty_row = empty_row or number
        elif not boxes and not _is_row(fields, columns):
            titled, empty_row = True, 0
            if named := box_columns(fields, path):
                columns, frame_column = named, _frame_column(fields)
        elif not COMMENT.match(line):
            if (box := _box_in(fields, columns)) is None:
                shown = line.strip()[:80]
                raise InputError(f"{path}, line {number}: expected x,y,w,h, not {shown!r}")
            boxes.append(box)
            last_row = number
            if frame_column is not None:
                frames += fields[frame_column : frame_column + 1]
    if not boxes:
        raise InputError(f"{path} holds no boxes")
    labels = np.array(boxes)
    labels[~(labels[:, 2:] > 0).all(1) | np.isnan(labels).any(1)] = np.nan
    # A column that holds names, as a ROS frame_id does, says nothing about the order.
    if numbers := [n for n in map(frame_number, frames) if n is not None]:
        if len(numbers) < len(labels):
            raise InputError(
                f"{path}: {len(labels) - len(numbers)} of its rows have no frame number"
            )
        return labels[_frame_order(numbers, path)]
    if 0 < empty_row < last_row:  # With no numbers to go by, the rows are the frames.
        raise InputError(
            f"{path}, line {empty_row}: a row of empty cells may or may not be a frame; "
            "write nan,nan,nan,nan if the target is absent there, or else delete the row"
        )
    return labels


def _is_row(fields: list[str], columns: list[int] | None) -> bool:
    """Whether a line above the first box is data, and not a title or a header."""
    filled = [field for field in fields if field]
    if columns and max(columns) < len(fields) and _box_in(fields, columns):
        return True
    return sum(map(_is_number, filled)) > len(filled) / 2


def _box_in(fields: list[str], columns: list[int] | None) -> list[float] | None:
    cells = [field for field in fields if field]
    if [cell.lower() for cell in cells] == ["nan"]:
        return [math.nan] * 4
    if columns:
        cells = [fields[column] for column in columns if column < len(fields)]
    if cells == [""] * 4:
        return [math.nan] * 4
    return list(map(float, cells)) if len(cells) == 4 and all(map(_is_number, cells)) else None


def _frame_column(header: list[str]) -> int | None:
    named = (place for place, name in enumerate(header) if FRAME_COLUMN.fullmatch(name.lower()))
    return next(named, None if header[0] else 0)


def _frame_order(numbers: list[int], path: Path) -> Array:
    """Frames may be counted from 0 or from 1, and none may be left out."""
    first = min(min(numbers), 1)
    for expected, number in enumerate(sorted(numbers), first):
        if number != expected:
            fault = f"no row for frame {expected}" if number > expected else f"frame {number} twice"
            raise InputError(
                f"{path} has {fault}: give each frame one row, "
                "with nan,nan,nan,nan where the target is absent"
            )
    return np.argsort(numbers)


def _is_number(text: str) -> bool:
    """NaN counts as a number, since it marks an absent target. Infinity does not."""
    try:
        return not math.isinf(float(text))
    except ValueError:
        return False
