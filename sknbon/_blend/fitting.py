"""A fit, from top to bottom: survey, plan, encode, tune, teach, and train."""

import itertools
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sknbon._bag.documents import Documents
from sknbon._blend.blend import Blend
from sknbon._blend.fine_tuning import Tuned, tune_encoder
from sknbon._blend.folds import (
    choose_folds,
    find_judged,
    has_estimate,
    make_blend_folds,
    warn_of_no_estimate,
)
from sknbon._blend.held_out import HeldOut
from sknbon._blend.lexicon import Lexicon, learn_lexicon
from sknbon._blend.members import Member, Task
from sknbon._blend.parameters import Parameters
from sknbon._blend.plan import Plan
from sknbon._blend.planning import make_plan
from sknbon._blend.pool import Pool, find_new_texts
from sknbon._blend.pretrained_member import reads_encoder
from sknbon._blend.survey import find_copies, find_sources, survey_rows
from sknbon._blend.teaching import add_guesses, guess_pool
from sknbon._blend.training import train_blend
from sknbon._encoder.encoder import Encoder
from sknbon._encoder.fingerprint import Fingerprint
from sknbon._encoder.tuning import require_tunable
from sknbon._frames.records import Records, join_strings
from sknbon._runtime.parameters import is_number
from sknbon._runtime.progress import Advance, fraction_bar, part_of
from sknbon._runtime.warn import warn
from sknbon._supervised.targets import Targets
from sknbon._text.analyzer import Analyzer

_EFFORT_OF_TEACHERS = 0.5  # their part of the progress bar


class Examples(NamedTuple):
    """The checked input of a fit. Every row has a weight above 0."""

    records: Records
    targets: Targets
    groups: np.ndarray | None
    unlabeled: Documents | None
    corpus: Any  # the strings of the unlabeled texts
    analyzer: Analyzer


class Fit(NamedTuple):
    """What a fit has made and found."""

    plan: Plan
    blend: Blend
    fingerprint: Fingerprint | None  # if the blend reads the encoder's vectors
    held_out: HeldOut
    is_judged: np.ndarray  # for each held-out row


def fit_blend(
    examples: Examples,
    parameters: Parameters,
    given_encoder: Any,
    generator: np.random.Generator,
    title: str,
    verbose: int,
) -> Fit:
    """Fit a blend. `title` is that of the progress bar."""
    records, targets, groups, unlabeled, *_ = examples

    new_texts = find_new_texts(records, unlabeled)
    survey = survey_rows(records, targets, unlabeled, new_texts)
    plan = make_plan(survey, parameters)
    if is_number(verbose) and verbose >= 2:
        print(plan.describe())

    copies = find_copies(records)
    folds = make_blend_folds(copies.sources, targets.labels, groups, generator, plan.n_parts)
    pool_rows = new_texts[:0]
    if plan.teaching:
        pool_rows = np.sort(generator.permutation(new_texts)[: plan.teaching.pool_size])

    encoder = None
    if given_encoder is not None:
        encoder = Encoder.for_fit(given_encoder, parameters.device, records.joined.n_jobs)
        if plan.tuning:
            require_tunable(encoder)
    if encoder and plan.encodes_texts:
        with fraction_bar("Encoding", verbose) as advance:
            records = replace(records, encoded=encoder.encode(records.read_strings(), advance))

    sources = find_sources(records, copies, unlabeled)
    task = Task(records, targets, copies.digests, sources, folds, [], unlabeled, generator, memo={})
    tuned = None
    if encoder and plan.tuning:
        with fraction_bar("Tuning", verbose) as advance:
            tuned = tune_encoder(task, encoder, plan.tuning, plan.validation, advance)
        if tuned:
            task = task._replace(records=replace(records, encoded=tuned.vectors), tuned=tuned.folds)
        else:
            parameters = replace(parameters, fine_tune=False)
    if encoder and parameters.has_lexicon:
        with fraction_bar("Encoding words", verbose) as advance:
            task = task._replace(lexicon=_make_lexicon(task, encoder, examples.analyzer, advance))
        parameters = replace(parameters, has_lexicon=task.lexicon is not None)
    plan = make_plan(survey, parameters)  # without what has come to nothing
    task = task.running(choose_folds(folds, plan.validation))

    pool = _make_pool(examples, task, pool_rows, encoder, tuned, verbose) if plan.teaching else None
    with fraction_bar(title, verbose) as advance:
        members: list[Member] = []
        if plan.teaching and pool:
            guesses = guess_pool(task, pool, plan.teaching, part_of(advance, _EFFORT_OF_TEACHERS))
            taught = add_guesses(task, pool, guesses)
            members += [recipe.start(taught) for recipe in plan.teaching.students]
            advance = part_of(advance, 1 - _EFFORT_OF_TEACHERS)
        members += [recipe.start(task) for recipe in plan.members]
        blend, held_out = train_blend(task, members, plan.validation, advance)
    if parameters.distill:
        blend = blend.folded()

    fingerprint = None
    if encoder and records.encoded is not None and reads_encoder(blend.scorers):
        width = records.encoded.shape[1]
        vocabularies = blend.linear.featurizer.vocabularies.values()
        words = {word for own in vocabularies for word in own.word_ids}
        fingerprint = Fingerprint.take(given_encoder, encoder, width, words)
        fingerprint = fingerprint._replace(changes=tuned.final if tuned else None)
    if not has_estimate(held_out.is_fair):
        warn_of_no_estimate(copies.digests, targets.labels, groups)
    classes = None if survey.target == "numbers" else targets.labels
    return Fit(
        plan=plan,
        blend=blend.with_blanks(records, targets.base_scores()),
        fingerprint=fingerprint,
        held_out=held_out,
        is_judged=find_judged([lesson.fold for lesson in task.lessons], classes),
    )


def _make_lexicon(
    task: Task, encoder: Encoder, analyzer: Analyzer, advance: Advance
) -> Lexicon | None:
    """With a pool, the student can do without: an object may have vectors for whole texts alone."""
    texts = task.documents if task.unlabeled is None else task.documents.followed_by(task.unlabeled)
    try:
        lexicon = learn_lexicon(texts, task.find_shared, encoder, analyzer, advance)
    except Exception as error:  # the user's object may raise any
        if task.unlabeled is not None and not encoder.is_transformer:
            return None
        error.add_note("With distill=True, the encoder is asked for the vectors of single words.")
        raise
    if lexicon is None and task.unlabeled is None:
        warn(
            "The encoder gave the student no words, so it is a plain model. Pass X_unlabeled, or "
            "a sentence-transformers model of the texts' language."
        )
    return lexicon


def _make_pool(
    examples: Examples,
    task: Task,
    rows: np.ndarray,
    encoder: Encoder | None,
    tuned: Tuned | None,
    verbose: int,
) -> Pool:
    """Return some of the unlabeled texts, with their vectors by each encoder that a teacher has."""
    assert examples.unlabeled is not None
    assert task.sources is not None
    vectors = None
    by_fold: list[np.ndarray] = []
    if encoder:
        assert task.records.encoded is not None
        is_chosen = np.bincount(rows).tolist()
        texts = join_strings(
            [list(itertools.compress(examples.corpus, is_chosen))], examples.analyzer.cleaner
        )
        with fraction_bar("Encoding the pool", verbose) as advance:
            if tuned:
                step = part_of(advance, 1 / (1 + len(tuned.by_fold)))
                vectors = tuned.final.apply(encoder).encode(texts, step)
                by_fold = [own.apply(encoder).encode(texts, step) for own in tuned.by_fold]
            else:
                vectors = encoder.encode(texts, advance, task.records.encoded.shape[1])
    records = task.records.like(examples.unlabeled.select(rows), vectors)
    return Pool(records, task.sources.unlabeled[rows], by_fold)
