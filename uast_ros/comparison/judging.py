"""Matches two runs by stamp and id, and judges each target."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import groupby, permutations
from typing import NamedTuple

from uast_ros.comparison import differences
from uast_ros.comparison.differences import FALSE_CONFIDENT, Difference, Tolerances
from uast_ros.comparison.runs import ABSENT, QUANTITIES, Moment, Row, Run
from uast_ros.errors import InputError


class Pair(NamedTuple):
    """One target on one frame, in the run and in the reference."""

    id: str
    moment: Moment  # The run's.
    row: Row
    reference: Row
    difference: Difference | None

    @property
    def kind(self) -> str:
        """The kind of its difference, or empty."""
        return self.difference.kind if self.difference else ""

    def __str__(self) -> str:
        text = self.difference.text if self.difference else "the same"
        return f"{self.id!r} at {self.moment}: {text}"


class Failure(NamedTuple):
    """A limit that a target is past."""

    text: str
    first: Pair


def spells(pairs: Sequence[Pair], key: Callable[[Pair], object]) -> list[range]:
    """The indices of each unbroken spell for which the key is true and stays the same."""
    groups = groupby(range(len(pairs)), lambda index: key(pairs[index]))
    return [range(own[0], own[-1] + 1) for own in (list(g) for value, g in groups if value)]


@dataclass
class Target:
    """One target's frames, in order."""

    pairs: list[Pair]
    tolerances: Tolerances

    @cached_property
    def differing(self) -> list[Pair]:
        return [pair for pair in self.pairs if pair.difference]

    @cached_property
    def wrong_spells(self) -> list[range]:
        return spells(self.pairs, lambda pair: pair.kind == FALSE_CONFIDENT)

    @cached_property
    def false_confident(self) -> float:
        """Against labels: the share of the frames off the target that are TRACKING."""
        lost = sum(differences.off_target(pair.row, pair.reference) for pair in self.pairs)
        return sum(map(len, self.wrong_spells)) / max(lost, 1)

    def frames_in(self, spell: range) -> int:
        """Counts the frames between sparse labels too."""
        first, last = (self.pairs[index].moment.number or 0 for index in (spell[0], spell[-1]))
        return max(last - first + 1, len(spell))

    @cached_property
    def failures(self) -> list[Failure]:
        limits, found = self.tolerances, []
        if len(self.differing) / len(self.pairs) > limits.max_differing:
            text = f"{len(self.differing)} of {len(self.pairs)} frames differ"
            found.append(Failure(text, self.differing[0]))
        if (share := limits.max_false_confident) is not None and self.false_confident > share:
            text = f"false confident is {self.false_confident:.3f}, over the limit of {share:g}"
            found.append(Failure(text, self.pairs[self.wrong_spells[0][0]]))
        if (most := limits.max_wrong_spell) is not None and (
            long := [spell for spell in self.wrong_spells if self.frames_in(spell) > most]
        ):
            longest = max(map(self.frames_in, long))
            text = f"a wrong spell lasts {longest} frames, over the limit of {most}"
            found.append(Failure(text, self.pairs[long[0][0]]))
        return found


@dataclass
class Comparison:
    run: Run
    reference: Run
    tolerances: Tolerances
    pairs: list[Pair]
    problems: list[str]  # Why the two are not whole.
    unjudged: list[str]  # The quantities that one has, and the other does not record.
    allow_partial: bool

    @cached_property
    def targets(self) -> dict[str, Target]:
        by_id = defaultdict(list)
        for pair in self.pairs:
            by_id[pair.id].append(pair)
        return {name: Target(pairs, self.tolerances) for name, pairs in by_id.items()}

    @cached_property
    def first_failure(self) -> Pair | None:
        firsts = {id(f.first) for target in self.targets.values() for f in target.failures}
        return next((pair for pair in self.pairs if id(pair) in firsts), None)

    @property
    def verdict(self) -> str:
        if self.first_failure:
            return "regression"
        return "partial" if self.problems and not self.allow_partial else "ok"


def compare(
    run: Run,
    reference: Run,
    tolerances: Tolerances,
    only: str | None = None,
    ignored: Collection[str] = (),
    allow_partial: bool = False,
) -> Comparison:
    """`only` is a target's id, and `ignored` names quantities."""
    if run.labels:
        raise InputError(f"{run.path} has no certainty and state: give the run first, then labels")
    wanted = [] if reference.labels else [name for name in QUANTITIES if name not in ignored]
    # A CSV file without a column is only old. A run's bag without a topic has left a planner
    # without it, so that is judged as an absence.
    judged = [n for n in wanted if n in reference.recorded and (n in run.recorded or run.answers)]
    if reference.labels:
        judge = partial(differences.from_label, tolerances=tolerances)
    elif (tolerances.max_false_confident, tolerances.max_wrong_spell) == (None, None):
        judge = partial(differences.from_run, tolerances=tolerances, quantities=judged)
    else:
        raise InputError(
            f"--max-false-confident and --max-wrong-spell need labels; {reference.path} is a run"
        )

    by_stamp = all(m.stamp is not None for m in (*run.moments[:1], *reference.moments[:1]))
    if not by_stamp and run.answers not in (None, len(reference.moments)):
        raise InputError(
            f"{run.path} answers {run.answers} frames and {reference.path} has "
            f"{len(reference.moments)}: give it a stamp column, or compare a CSV run"
        )
    ours, others = _keyed(run, by_stamp), _keyed(reference, by_stamp)
    unnamed, pairs = _label_id(run, reference, only), []
    for key, moment in ours.items():
        if key in others:
            rows = {name or unnamed: row for name, row in others[key].rows.items()}
            for name in rows if reference.labels else moment.rows | rows:
                if only in (None, name):
                    both = moment.rows.get(name, ABSENT), rows.get(name, ABSENT)
                    pairs.append(Pair(name, moment, *both, judge(*both)))
    if not pairs:
        target = f" for {only!r}" if only else ""
        raise InputError(
            f"nothing to compare: {run.path} and {reference.path} share no frame{target}"
        )

    problems = [f"{side.path}: {text}" for side in (run, reference) for text in side.problems]
    for (has, keyed), (lacks, there) in permutations([(reference, others), (run, ours)]):
        alone = [m for key, m in keyed.items() if key not in there and _has_target(m, only)]
        if alone and not lacks.sparse:
            problems.append(
                f"{lacks.path} lacks {len(alone)} of the frames in {has.path}, first {alone[0]}"
            )
    given = {
        name for pair in pairs for row in (pair.row, pair.reference) for name in row.quantities
    }
    unjudged = [name for name in wanted if name in given and name not in judged]
    return Comparison(run, reference, tolerances, pairs, problems, unjudged, allow_partial)


def _keyed(run: Run, by_stamp: bool) -> dict[tuple[int | None, int], Moment]:
    """Frames with one stamp are told apart by their order."""
    seen: Counter[int | None] = Counter()
    keyed = {}
    for moment in run.moments:
        key = moment.stamp if by_stamp else moment.number
        keyed[key, seen[key]] = moment
        seen[key] += 1
    return keyed


def _label_id(run: Run, reference: Run, only: str | None) -> str:
    """The target that labels without an id belong to."""
    names = sorted({name for moment in run.moments for name in moment.rows})
    if only is None and len(names) > 1 and any("" in m.rows for m in reference.moments):
        raise InputError(f"{reference.path} has no ids; choose with --id: {', '.join(names)}")
    return only or "".join(names[:1])


def _has_target(moment: Moment, only: str | None) -> bool:
    rows = moment.rows.items()
    return any(row is not ABSENT and (only is None or name in ("", only)) for name, row in rows)
