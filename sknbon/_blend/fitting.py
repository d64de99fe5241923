"""From checked rows and targets to a blend: encode, teach, and train."""

import dataclasses
import functools
import itertools
from typing import Any

import numpy as np

from sknbon._bag.selection import Lengths
from sknbon._blend.blend import Blend
from sknbon._blend.choices import choose_members, choose_students
from sknbon._blend.folds import choose_folds
from sknbon._blend.held_out import HeldOut
from sknbon._blend.members import Task
from sknbon._blend.pool import Pool, choose_pool
from sknbon._blend.pretrained_member import PretrainedModel
from sknbon._blend.teaching import teach
from sknbon._blend.training import train_blend
from sknbon._encoder.encoder import Fingerprint
from sknbon._frames.records import join_strings
from sknbon._frames.schema import Schema
from sknbon._runtime.progress import fraction_bar, part_of

_MANY_ROWS = 20_000


def fit_blend(
    estimator: Any, task: Task, schema: Schema, lengths: Lengths, corpus: Any, n_scores: int
) -> tuple[Blend, HeldOut]:
    """Fit as the estimator's parameters say. `corpus` has the strings of the unlabeled texts."""
    task, pool, fingerprint = _prepare(estimator, task, corpus)
    choose = functools.partial(
        choose_members, lengths=lengths, preset=estimator.preset, device=estimator.device
    )
    # The linear solver runs two folds in one pass. Many rows need no more, nor their memory.
    n_free = 1 if estimator.preset == "accurate" else 4 if len(task.records) < _MANY_ROWS else 2
    folds = choose_folds(task.folds, task.targets, n_free, n_scores)
    with fraction_bar(type(estimator).__name__, estimator.verbose) as advance:
        if pool is None:
            members = choose(task)
        else:
            advance = part_of(advance, 0.5)
            teacher = choose if estimator.distill else functools.partial(choose, preset="fast")
            taught = teach(task, pool, folds, teacher, advance)
            members = choose_students(taught, lengths, estimator.distill)
            members += [] if estimator.distill else choose(task)
        scorers, intercept, held_out = train_blend(task, members, folds, advance)
    is_used = any(isinstance(own, PretrainedModel) and own.column is None for own in scorers)
    blend = Blend(schema, scorers, intercept, encoder=fingerprint if is_used else None)
    return blend.with_blanks(task.records, task.targets.base_scores()), held_out


def _prepare(
    estimator: Any, task: Task, corpus: Any
) -> tuple[Task, Pool | None, Fingerprint | None]:
    """Choose the pool, if there is to be a teacher, and encode it with the labelled texts."""
    records, rows, fingerprint, encoded = task.records, np.zeros(0, int), None, None
    if task.unlabeled is not None and (estimator.distill or estimator.encoder is not None):
        rows = choose_pool(task.documents.tokens, task.unlabeled.tokens, task.generator)
    if estimator.distill and not len(rows):
        raise ValueError(
            "distill=True needs texts for the teacher to label, but every text in X_unlabeled is "
            "empty or is in X too."
        )
    if estimator.encoder is not None:
        texts = records.read_strings()
        if len(rows):
            is_chosen = np.bincount(rows).tolist()
            texts += join_strings([list(itertools.compress(corpus, is_chosen))])
        with fraction_bar("Encoding", estimator.verbose) as advance:
            fingerprint, vectors = Fingerprint.fit(
                estimator.encoder, texts, estimator.device, advance
            )
        own, encoded = np.split(vectors, [len(records)])
        task = task._replace(records=dataclasses.replace(records, encoded=own))
    pool = Pool(records.like(task.unlabeled.select(rows), encoded)) if len(rows) else None
    return task, pool, fingerprint
