"""Text tables as people and spreadsheets save them: labels, and the CSV files of runs."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import TypeVar

from uast_ros.errors import InputError

T = TypeVar("T")

MAX_BYTES = 100_000_000  # The labels of about a day of video.
TITLE_LINES = 20  # How far down a header is looked for.
COMMENT = re.compile(r"\s*#(?!N/A|[A-Z/0]+[!?])")  # A spreadsheet's #N/A or #DIV/0! is no comment.
BOX_COLUMNS = {"x": 0, "left": 0, "y": 1, "top": 1, "w": 2, "width": 2, "h": 3, "height": 3}
# These columns mean that boxes are given by their corners or their centres.
OTHER_BOX_COLUMNS = {"x2", "xmax", "x_max", "right", "cx", "xc", "center_x", "centre_x"}

Cells = dict[str, str]  # One row, by the lower-case names of its columns.
FrameKey = tuple[int | None, int | None]  # A frame's number and stamp, where the table has them.


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB for labels")
    try:
        return path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as that") from None


def split_fields(line: str) -> list[str]:
    """Splits at commas, semicolons, tabs or spaces."""
    line = line.strip(" ").strip("()[]").replace('"', "")
    if ";" in line or ("\t" in line and ",\t" not in line):  # A comma is then a decimal mark.
        fields = re.split(r"[;\t]", line.replace(",", "."))
    else:
        fields = line.split("," if "," in line else None)
    return [field.strip() for field in fields]


def number_rows(path: Path) -> list[list[float]]:
    """Reads a data set's file of numbers, which has no header."""
    lines = path.read_text(encoding="utf-8-sig").replace(",", " ").splitlines()
    return [[float(value) for value in line.split()] for line in lines if line.strip()]


def number_in(cells: Cells, column: str) -> float:
    return float(cells[column].replace(",", "."))


def frame_number(text: str) -> int | None:
    """Reads 7, 7.0 and NumPy's 7.000e+00. Returns None for anything that is not a count."""
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return None
    return int(number) if number.is_integer() and number >= 0 else None


def box_columns(header: list[str], path: Path) -> list[int] | None:
    """Returns where x, y, w and h are, if this line names them."""
    names = [name.lower() for name in header]
    if OTHER_BOX_COLUMNS.intersection(names):
        raise InputError(f"{path}: columns must be left, top, width, height, not {header}")
    roles = [BOX_COLUMNS.get(name) for name in names]
    if all(roles.count(role) == 1 for role in range(4)):
        return [roles.index(role) for role in range(4)]
    misplaced = [role for place, role in enumerate(roles) if role not in (None, place)]
    if len(roles) == 4 and len(misplaced) > 1:  # Its rows of four numbers would pass for boxes.
        raise InputError(f"{path}: a column of x, y, w and h is missing from {header}")
    return None


class Table:
    """A file whose header names a box's columns, and `frame` or `stamp`."""

    def __init__(
        self, path: Path, body: io.StringIO, columns: list[str], separator: str, header_line: int
    ) -> None:
        self.path = path
        self.columns = columns  # In lower case. Those of the box are called x, y, w and h.
        self.cut_short = False  # Whether the last line is unfinished. `by_frame` finds that out.
        self._body, self._separator, self._header_line = body, separator, header_line

    @classmethod
    def open(cls, path: Path) -> Table | None:
        """Returns None if the file has no such header."""
        lines = io.StringIO(read_text(path), newline="")
        for line_number, line in enumerate(islice(lines, TITLE_LINES), 1):
            line = line.lstrip("# ")
            separator = max("\t;,", key=line.count) if set(line) & set("\t;,") else " "
            fields = line.replace('"', "").split(separator.strip(" ") or None)
            names = [re.sub("[ -]", "_", text.strip().lower()) for text in fields]
            if {"frame", "stamp"} & set(names) and (places := box_columns(names, path)):
                for place, name in zip(places, "xywh", strict=True):
                    names[place] = name
                return cls(path, lines, names, separator, line_number)
        return None

    def by_frame(self, parse: Callable[[Cells], T]) -> dict[FrameKey, dict[str, T]]:
        """Reads the rows, once, and returns them by frame, in order, and then by target id.

        A ValueError or KeyError from `parse` becomes an InputError that names the line.
        """
        frames: dict[FrameKey, dict[str, T]] = {}
        text = self._body.getvalue()
        unfinished_end = None if text.endswith(("\n", "\r")) else len(text)
        reader = csv.reader(self._body, delimiter=self._separator, skipinitialspace=True)
        try:
            for fields in reader:
                if not "".join(fields).strip() or COMMENT.match(fields[0]):
                    continue
                if len(fields) < len(self.columns) and self._body.tell() == unfinished_end:
                    self.cut_short = True
                    break
                cells = dict(zip(self.columns, map(str.strip, fields), strict=False))
                key = self._whole_number(cells, "frame"), self._whole_number(cells, "stamp")
                rows = frames.setdefault(key, {})
                target = cells.get("id", "")
                if target.startswith("'"):  # It marks text that is to be taken as it stands.
                    target = fields[self.columns.index("id")].lstrip()[1:]
                if target in rows:
                    raise ValueError(f"{target or 'the target'!r} is in this frame twice")
                rows[target] = parse(cells)
        except (KeyError, ValueError, csv.Error) as error:
            cause = f"there is no {error}" if isinstance(error, KeyError) else error
            line = self._header_line + reader.line_num
            raise InputError(f"{self.path}, line {line}: {cause}") from None
        return {key: frames[key] for key in sorted(frames)}

    def _whole_number(self, cells: Cells, column: str) -> int | None:
        if column not in self.columns:
            return None
        text = cells[column]
        if column == "frame" and (number := frame_number(text)) is not None:
            return number
        if not text.isdecimal():  # A spreadsheet rounds a stamp to 1.7E+18.
            unit = "whole nanoseconds" if column == "stamp" else "a count from 0"
            raise ValueError(f"{column} must be {unit}, not {text!r}")
        return int(text)
