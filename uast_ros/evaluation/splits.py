"""Dividing footage by video, so that no figure is taken on what was used for tuning."""

from __future__ import annotations

import re
from collections.abc import Iterable

FOLDS = 6
TUNING, HELD_OUT = HALVES = "tuning", "held-out"


def videos(names: Iterable[str]) -> dict[str, int]:
    """A number for each sequence's video. Names that differ only in a last -N or _N share one."""
    video = {name: re.sub(r"[-_]\d+$", "", name) for name in names}
    if len(set(video.values())) < 2:  # Names such as clip_1 and clip_2 say nothing about videos.
        video = {name: name for name in video}
    number = {name: index for index, name in enumerate(sorted(set(video.values())))}
    return {name: number[video[name]] for name in video}


def folds(names: Iterable[str]) -> dict[str, int]:
    """Each sequence's fold for cross-validation."""
    return {name: video % FOLDS for name, video in videos(names).items()}


def halves(names: Iterable[str]) -> dict[str, str]:
    """The half of the synthetic scenes in which each sequence may appear."""
    return {name: HALVES[video % 2] for name, video in videos(names).items()}
