"""The member that reads a tuned encoder's vectors, which differ from fold to fold."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sknbon._blend.members import FoldScores, Member, Scorer, Task
from sknbon._blend.pretrained_member import PretrainedMember, PretrainedRecipe
from sknbon._runtime.progress import Advance, part_of


@dataclass(frozen=True, kw_only=True)
class TunedRecipe:
    """Heads on the vectors of each fold's encoder, and of the final one."""

    for_one_encoder: PretrainedRecipe

    def start(self, task: Task) -> Member:
        """Return the member."""
        return TunedMember(task, self.for_one_encoder)

    def describe(self) -> str:
        """Say what will be trained."""
        return f"the tuned encoder's vectors, under {self.for_one_encoder.heads.describe()}"


class TunedMember(Member):
    """It starts a member for each encoder."""

    def __init__(self, task: Task, recipe: PretrainedRecipe) -> None:
        self._task = task
        self._recipe = recipe
        self._final = PretrainedMember(task, recipe)
        self.shares = self._final.shares
        self.effort = self._final.effort

    def hold_out(self, advance: Advance) -> Iterator[FoldScores]:
        step = part_of(advance, 1 / len(self._task.lessons))
        for lesson in self._task.lessons:
            own = self._task.as_seen_in(lesson.fold)._replace(lessons=[lesson])
            yield from PretrainedMember(own, self._recipe).hold_out(step)

    def finish(self, weights: np.ndarray, advance: Advance) -> tuple[Scorer | None, np.ndarray]:
        self._final.prepare(advance)
        return self._final.finish(weights, advance)
