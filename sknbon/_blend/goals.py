"""From what the user asks of each class, such as a recall of 0.9, to its threshold."""

import itertools
import reprlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from sknbon._blend.rules import ClassThresholds, LabelThresholds, Rule
from sknbon._runtime.parameters import is_number, require
from sknbon._supervised.track_record import TrackRecord

_ROWS_FOR_OWN_CURVE = 50  # of a class; smaller ones with one target share a curve
_FEWEST_ROWS = 30  # for any curve
_FEWEST_ANSWERS = 20  # that can show a precision
_MOST_ROUNDS = 12
_N_NAMED = 5


class Goals(NamedTuple):
    """Each has a number for each class, or NaN."""

    thresholds: np.ndarray
    precision: np.ndarray
    recall: np.ndarray

    @classmethod
    def of(cls, classes: list[Any], given: dict[str, Any], unsure: Any) -> Self:
        """Check the arguments. A lone number skips `unsure`, and the classes that a dict names."""
        places = {name: i for i, name in enumerate(classes)}
        found = {kind: np.full(len(classes), np.nan) for kind in given}
        is_named = np.array([name == unsure for name in classes])
        for kind, value in given.items():
            if isinstance(value, Mapping):
                if unknown := [name for name in value if name not in places]:
                    raise ValueError(
                        f"{kind} names {unknown}, but the classes are {reprlib.repr(classes)}."
                    )
                for name, own in value.items():
                    found[kind][places[name]] = _check_share(kind, own)
                    is_named[places[name]] = True
        for kind, value in given.items():
            if value is not None and not isinstance(value, Mapping):
                found[kind][~is_named] = _check_share(kind, value)
        goals = cls(**found)
        if (clashes := goals.has_target & ~np.isnan(goals.thresholds)).any():
            raise ValueError(
                f"{classes[clashes.argmax()]!r} has both a threshold and a precision or recall, "
                "which would choose one. Give it one or the other."
            )
        is_asked = goals.has_target | ~np.isnan(goals.thresholds)
        if unsure is not None and not is_asked.any():
            raise ValueError(
                "unsure needs a threshold, a precision or a recall, to say what is sure."
            )
        if unsure in places and is_asked[places[unsure]]:
            raise ValueError(
                f"{unsure!r} is the unsure answer, so it gets all the doubtful texts, and can have "
                "no target or threshold of its own. Leave that out, or choose another answer."
            )
        return goals

    def updated(self, later: Self) -> Self:
        """Return these goals, with the later ones for any class that has some."""
        is_kept = np.isnan(later).all(axis=0)
        return type(self)(*np.where(is_kept, self, later))

    @property
    def has_target(self) -> np.ndarray:
        """Whether each class has a precision or a recall to reach."""
        return ~(np.isnan(self.precision) & np.isnan(self.recall))


def check_unsure(unsure: Any, is_multilabel: bool) -> Any:
    """Return it as a plain value."""
    if unsure is not None and is_multilabel:
        raise ValueError(
            "unsure is for one class a text. With several labels, a text may simply get none."
        )
    unsure = unsure.item() if isinstance(unsure, np.generic) else unsure
    holds = isinstance(unsure, str | bool | None) or is_number(unsure)
    require(holds, "unsure", unsure, "a string, a number or None")
    return unsure


def _check_share(kind: str, value: Any) -> float:
    holds = is_number(value) and 0 <= value <= 1 and (value > 0 or kind == "thresholds")
    expected = "a number from 0 to 1" if kind == "thresholds" else "above 0 and at most 1"
    require(holds, kind, value, f"{expected}, or a dict of such by class")
    return float(value)


class Curve(NamedTuple):
    """What the held-out rows got from each threshold, which are falling."""

    thresholds: np.ndarray
    precision: np.ndarray  # 0 where too few rows show it
    recall: np.ndarray

    @classmethod
    def of(
        cls, values: np.ndarray, hits: np.ndarray, weights: np.ndarray, total: float, floor: float
    ) -> Self:
        """Take the falling probabilities of the answers that could be given.

        `total` is the weight of all the true ones. Of many thresholds, some reach a precision by
        luck, so that is taken at its lower bound. A recall gets half a miss.
        """
        last = np.flatnonzero(np.diff(values, append=-1.0))  # of equal ones
        thresholds = (values[last] + np.append(values[1:], 0)[last]) / 2
        n_right = np.cumsum(weights * hits)[last]
        n_given = np.cumsum(weights)[last]
        precision = _lower_bound(n_right / n_given, n_given**2 / np.cumsum(weights**2)[last])
        is_shown = (last + 1 >= _FEWEST_ANSWERS) & (values[last] >= floor)
        thresholds = np.where(values[last] >= floor, np.maximum(thresholds, floor), thresholds)
        return cls(thresholds, precision * is_shown, n_right / (total + 0.5))

    def choose(self, precision: float, recall: float) -> float:
        """Return the lowest threshold with a precision, or else the highest with a recall."""
        fits = np.flatnonzero(~(self.precision < precision) & ~(self.recall < recall))
        if not len(fits):
            return np.nan
        return float(self.thresholds[fits[0] if np.isnan(precision) else fits[-1]])

    def describe(self, precision: float, recall: float) -> str:
        """Say how near it comes to a target that it misses."""
        most_recall = self.recall.max(initial=0)
        if most_recall < recall:
            return f"a recall of at most {_round_down(most_recall)}"
        best = self.precision[~(self.recall < recall)].max(initial=0)
        at = "" if np.isnan(recall) else f" at a recall of {recall:g}"
        return f"a precision of at most {_round_down(best)}{at}"


def _lower_bound(share: np.ndarray, n_rows: np.ndarray) -> np.ndarray:
    """Return Wilson's bound, one standard error below."""
    variance = np.maximum(share * (1 - share), 0) / n_rows + 1 / (2 * n_rows) ** 2
    return (share + 1 / (2 * n_rows) - np.sqrt(variance)) / (1 + 1 / n_rows)


def _round_down(share: float) -> str:
    return f"{np.floor(1000 * share) / 1000:g}"


class Group(NamedTuple):
    """Classes that have one target and get one threshold: a large class, or some small ones."""

    classes: list[int]
    precision: float
    recall: float


def choose_thresholds(
    goals: Goals, record: TrackRecord, classes: list[Any], is_multilabel: bool, has_unsure: bool
) -> np.ndarray:
    """Return the thresholds under which the held-out rows reach the goals, or raise an error.

    With one class a row, a likelier class that reaches its threshold takes the row. So the
    thresholds depend on each other, and are chosen again until they stay.
    """
    columns, probabilities, is_true = record.ranking()
    weights = np.broadcast_to(record.weights[:, np.newaxis], columns.shape)
    groups = _make_groups(goals, np.bincount(columns[is_true], minlength=len(classes)), classes)
    group_of = np.full(len(classes), len(groups))
    for i, group in enumerate(groups):
        group_of[group.classes] = i
    owners = group_of[columns]
    totals = np.bincount(owners[is_true], weights[is_true], len(groups))
    floors = np.full(len(groups), record.floor)
    if has_unsure:  # a precision with room to spare must not turn doubt into a runner-up's answer
        for i in [i for i, group in enumerate(groups) if np.isnan(group.recall)]:
            floors[i] = max(floors[i], probabilities[owners[:, 0] == i, 0].min(initial=0.5))

    def find_curves(thresholds: np.ndarray) -> Iterator[Curve]:
        is_open = probabilities > 0
        if not is_multilabel:
            reaches = probabilities >= thresholds[columns]
            is_open &= reaches.cumsum(axis=1) == reaches
        arrays = probabilities[is_open], is_true[is_open], weights[is_open]
        order = np.lexsort([-arrays[0], owners[is_open]])
        starts = np.searchsorted(owners[is_open][order], np.arange(len(groups) + 1))
        for i, (start, stop) in enumerate(itertools.pairwise(starts)):
            values, hits, own = (array[order[start:stop]] for array in arrays)
            yield Curve.of(values, hits, own, totals[i], floors[i])

    thresholds = goals.thresholds
    for _ in range(_MOST_ROUNDS):
        before, thresholds = thresholds, goals.thresholds.copy()
        missed = []
        for group, curve in zip(groups, find_curves(before), strict=True):
            thresholds[group.classes] = chosen = curve.choose(group.precision, group.recall)
            if np.isnan(chosen):
                missed.append((group, curve))
        # A recall that is missed now only falls as the others' thresholds do.
        if np.array_equal(before, thresholds, True) or any(own.recall > 0 for own, _ in missed):
            break
    if missed:
        found = [
            f"{curve.describe(group.precision, group.recall)} for {_name(group, classes)}"
            for group, curve in missed[:_N_NAMED]
        ]
        more = f"; and less for {len(missed) - _N_NAMED:,} more" if len(missed) > _N_NAMED else ""
        raise ValueError(
            f"Beside the rest of the rule, the held-out rows support {'; '.join(found)}{more}. "
            "Name those classes with a lower target, or label more texts."
        )
    return thresholds


def _make_groups(goals: Goals, n_rows: np.ndarray, classes: list[Any]) -> list[Group]:
    """Require of each group enough held-out rows."""
    groups: dict[object, Group] = {}
    for i in np.flatnonzero(goals.has_target).tolist():
        target = goals.precision[i], goals.recall[i]
        key = i if n_rows[i] >= _ROWS_FOR_OWN_CURVE else repr(target)  # NaN equals no other
        groups.setdefault(key, Group([], *target)).classes.append(i)
    for group in groups.values():
        if (n_held_out := n_rows[group.classes].sum()) < _FEWEST_ROWS:
            raise ValueError(
                f"A precision or a recall takes {_FEWEST_ROWS} held-out rows to measure, and "
                f"{_name(group, classes)} had {n_held_out}. Label more texts, or name only the "
                "other classes."
            )
    return list(groups.values())


def _name(group: Group, classes: list[Any]) -> str:
    names = [classes[i] for i in group.classes]
    if len(names) == 1:
        return f"the class {names[0]!r}"
    return f"the {len(names):,} small classes {reprlib.repr(names)} together"


def score_under(rule: Rule, record: TrackRecord | None) -> float:
    """Return the share of the held-out rows that a rule gets right, or NaN if it is unknown."""
    assert isinstance(rule, ClassThresholds | LabelThresholds)
    if record is None or (rule.thresholds < record.floor).any():
        return float("nan")
    columns, probabilities, is_true = record.ranking()
    probabilities[probabilities < record.floor] = -1  # only a true class is there, which would tell
    if isinstance(rule, LabelThresholds):
        is_right = ((probabilities > rule.thresholds[columns]) == is_true).all(axis=1)
    else:
        is_right = rule.choose(probabilities, columns) == columns[is_true]
    return record.share * float(np.average(is_right, weights=record.weights))
