"""Plan: every choice of a fit, as one frozen value. `planning` makes it."""

from dataclasses import dataclass

from sknbon._bag.selection import Lengths
from sknbon._blend.members import Recipe
from sknbon._encoder.tuning import Schedule


@dataclass(frozen=True, kw_only=True)
class Validation:
    """Which of the folds are run, and what is kept of their scores."""

    n_rows: int  # held-out ones, after which no further fold is run
    fewest_folds: int
    most_rows_in_a_fold: int
    keeps_all_scores: bool  # or else only those of each row's best outputs
    fits_doubt: bool


@dataclass(frozen=True, kw_only=True)
class Teaching:
    """A blend, the *teacher*, guesses the labels of the *pool*, and *students* learn from them."""

    pool_size: int
    teacher: tuple[Recipe, ...]
    validation: Validation  # of the teacher
    students: tuple[Recipe, ...]


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """The encoder is tuned for each fold. It is then compared with the frozen one, in a blend."""

    schedule: Schedule
    tuned_blend: tuple[Recipe, ...]
    frozen_blend: tuple[Recipe, ...]


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The blend has any students and then the `members`, and starts with a linear model."""

    lengths: Lengths
    n_parts: int  # into which the rows are dealt; each of the first few is a fold
    validation: Validation
    tuning: Tuning | None
    teaching: Teaching | None
    members: tuple[Recipe, ...]  # that learn from the real labels alone
    encodes_texts: bool  # or else an encoder gives only the vectors of single words

    def describe(self) -> str:
        """Say in plain words what the fit will do."""
        lines = [
            f"The rows are dealt into {self.n_parts} parts, which are held out in turn until "
            f"{self.validation.n_rows:,} rows have been scored, or the folds run out."
        ]
        if not self.validation.keeps_all_scores:
            lines.append("The classes are many, so each held-out row keeps only its best scores.")
        if self.tuning:
            lines.append(
                "The encoder is tuned for each fold, and the tunings are averaged. If held-out "
                "rows do better without them, it stays frozen, and the fit is planned anew."
            )
        if self.teaching:
            lines.append(
                f"A teacher labels {self.teaching.pool_size:,} unlabeled texts. It blends:"
            )
            lines += _listed(self.teaching.teacher)
            lines.append("From its guesses and the real labels, the blend learns:")
            lines += _listed(self.teaching.students)
        if self.members:
            lines.append("From the real labels alone, the blend learns:")
            lines += _listed(self.members)
        return "\n".join(lines)


def _listed(recipes: tuple[Recipe, ...]) -> list[str]:
    return [f"  - {recipe.describe()}" for recipe in recipes]
