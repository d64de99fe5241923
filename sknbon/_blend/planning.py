"""What "auto" and each preset come to: a pure function from a survey and parameters to a plan.

Every switch is one of the numbers below.
"""

from dataclasses import replace

import numpy as np

from sknbon._bag.selection import Lengths
from sknbon._blend import recipes
from sknbon._blend.cnn_member import CNNRecipe, NetworkSettings, RegionSettings
from sknbon._blend.dense import Heads
from sknbon._blend.folds import N_FOLDS
from sknbon._blend.lexicon_member import LexiconRecipe
from sknbon._blend.linear_member import FeatureRecipe, LinearRecipe, ShortlistRecipe
from sknbon._blend.members import Recipe
from sknbon._blend.parameters import Parameters
from sknbon._blend.plan import Plan, Teaching, Tuning, Validation
from sknbon._blend.pretrained_member import PretrainedRecipe
from sknbon._blend.survey import NO_TEXT, Size, Survey
from sknbon._blend.tuned_member import TunedRecipe
from sknbon._blend.vector_member import TGNRSettings, VectorRecipe
from sknbon._cnn.region_embedding.training import count_components
from sknbon._linear.blocks import BlockRecipe
from sknbon._linear.jobs import Kind
from sknbon._linear.solver import MOST_EPOCHS
from sknbon._supervised.candidates import N_BEST

# Outputs.
MANY_OUTPUTS = 10  # which get a wider CNN; and if they are classes, a doubt
CLASSES_OF_SHORT_TEXTS_FOR_SHORTLISTS = 50  # few texts tell such classes apart
OUTPUTS_FOR_SHORTLISTS = 200
MOST_DENSE_OUTPUTS = 500  # beyond which no array has rows times outputs

# Tokens in a text. Between the two, shortlists or subwords of one length would cost accuracy.
SHORT_TEXT = 50
LONG_TEXT = 100

# Texts.
FEWEST_TO_TUNE = 12
ENOUGH_TEXTS = 100  # to tell a rare feature, or a useless column, by
RARE_SHARE = 0.02  # of the labels given, from which classes of one or two texts matter
ROWS_FOR_A_HIDDEN_LAYER = 5000
MANY_ROWS = 20_000  # which need no spare folds, nor their memory
LARGEST_POOL = 50_000  # the search for neighbours is exact, so its time grows with the square

# Tokens in all.
TOKENS_FOR_MIN_DF_2 = 1_000_000
TOKENS_FOR_MIN_DF_3 = 10_000_000
TOKENS_OF_A_LARGE_FIT = 2_000_000  # which, with many rows, gets few epochs
TOKENS_OF_A_RICH_CLASS = 1_000_000
MUCH_WORK = 50_000_000  # tokens times outputs
LARGE_CORPUS = Size(n_texts=1000, n_tokens=5_000_000)
MOST_TOKENS_FOR_OWN_REGIONS = 20_000_000  # each takes 128 bytes
NEW_WORDS = 0.5  # the share of the tokens that are a word's first, from which few words recur
WORDS_OF_A_LANGUAGE = 1000  # distinct ones; texts with fewer are made of codes

# Held-out rows. One with several labels counts for as many.
ENOUGH_HELD_OUT = 3000
FEWEST_HELD_OUT = 200
ROWS_IN_A_SMALL_PART = ENOUGH_HELD_OUT + 100  # so that one fold is enough, however it is dealt
ENOUGH_HELD_OUT_FOR_TUNING = 500  # each fold takes a tuning, and an encoding of the pool
QUICK_SCORES = 500_000  # rows times outputs, by which a fold's time grows
MOST_HELD_OUT_SCORES = 2**23


def make_plan(survey: Survey, parameters: Parameters) -> Plan:
    """Make every choice of a fit."""
    has_pool = survey.new_texts.n_texts > 0
    if parameters.distill and not has_pool and not parameters.has_encoder:
        raise ValueError(
            "distill=True needs texts for the teacher to label, but every text in X_unlabeled is "
            "empty or is in X too."
        )
    can_tune = survey.n_rows >= FEWEST_TO_TUNE and not _is_wide(survey)
    if not can_tune or (parameters.distill and not has_pool):  # a tuned encoder would teach nothing
        parameters = replace(parameters, fine_tune=False)
    lengths = _plan_lengths(survey, parameters)
    if not parameters.distill:
        members = _plan_members(survey, parameters, lengths)
    elif has_pool:
        members = ()
    else:
        parameters = replace(parameters, preset="fast")
        linear = _plan_linear(survey, lengths, _plan_kinds(survey))
        heads = _plan_heads(survey, recipes.WORD_HEADS_FOR_CLASSES, recipes.WORD_HEADS)
        members = linear, *_plan_lexicon(survey, parameters, heads)
    return Plan(
        lengths=lengths,
        n_parts=_count_parts(survey, parameters),
        validation=_plan_validation(survey, parameters),
        tuning=_plan_tuning(survey, parameters, lengths),
        teaching=_plan_teaching(survey, parameters, lengths),
        members=members,
        encodes_texts=has_pool or not parameters.distill,
    )


def _is_wide(survey: Survey) -> bool:
    return survey.n_outputs > MOST_DENSE_OUTPUTS


def _has_long_texts(survey: Survey) -> bool:
    """Tell whether the texts are paragraphs and more, and not sentences."""
    return survey.median_tokens >= LONG_TEXT


def _has_rich_classes(survey: Survey) -> bool:
    return survey.n_tokens >= TOKENS_OF_A_RICH_CLASS * survey.n_classes


def _is_much_work(survey: Survey) -> bool:
    """Tell whether the solver would take long, with its pass for every few outputs."""
    return survey.n_outputs > 1 and survey.n_tokens * survey.n_outputs >= MUCH_WORK


def _plan_lengths(survey: Survey, parameters: Parameters) -> Lengths:
    """Where a class has much long text, trigrams pay and subwords do not.

    Many classes of long texts need only the subwords that are about as long as the words.
    """
    if _has_rich_classes(survey) and _has_long_texts(survey):
        auto = Lengths(recipes.TRIGRAMS, None)
    elif _is_much_work(survey) and survey.n_tokens >= LONG_TEXT * survey.n_rows:
        length = int(np.clip(survey.mean_word_length, *recipes.LIMITS_OF_ONE_SUBWORD_LENGTH))
        auto = Lengths(recipes.BIGRAMS, (length, length))
    else:
        auto = Lengths(recipes.BIGRAMS, recipes.SUBWORDS)
    words = parameters.ngram_range
    characters = parameters.char_ngram_range
    return Lengths(
        words=auto.words if words == "auto" else words,
        characters=auto.characters if characters == "auto" else characters,
    )


def _count_parts(survey: Survey, parameters: Parameters) -> int:
    """Rare classes suffer most from what is held out, so very many classes get small folds."""
    if _is_wide(survey) and parameters.holds_out != "all":
        return max(N_FOLDS, survey.n_rows // ROWS_IN_A_SMALL_PART)
    return N_FOLDS


def _plan_validation(survey: Survey, parameters: Parameters) -> Validation:
    """Hold out enough rows, or as many as the caller wants and memory allows."""
    is_fast = parameters.preset == "fast"
    if parameters.holds_out == "all":
        wanted = most = survey.n_rows
    else:
        wanted = max(int(ENOUGH_HELD_OUT / max(1, survey.labels_per_row)), FEWEST_HELD_OUT)
        if parameters.fine_tune:
            wanted = ENOUGH_HELD_OUT_FOR_TUNING
        elif parameters.holds_out == "many" and is_fast:
            wanted = max(wanted, QUICK_SCORES // survey.n_outputs)
        most = MOST_HELD_OUT_SCORES // (N_BEST if _is_wide(survey) else survey.n_outputs)
    fewest_folds = 1
    if parameters.fine_tune:  # so that every row is tuned on
        fewest_folds = 2
    elif is_fast and survey.n_outputs == 1 and survey.n_rows < MANY_ROWS:
        fewest_folds = 4  # the solver runs two in one pass
    return Validation(
        n_rows=min(wanted, most),
        fewest_folds=fewest_folds,
        most_rows_in_a_fold=most,
        keeps_all_scores=not _is_wide(survey),
        fits_doubt=survey.target == "classes" and survey.n_outputs >= MANY_OUTPUTS,
    )


def _plan_tuning(survey: Survey, parameters: Parameters, lengths: Lengths) -> Tuning | None:
    """Judge the two encoders beside the quick members alone."""
    if not parameters.fine_tune:
        return None
    parameters = replace(parameters, preset="fast")
    return Tuning(
        schedule=recipes.TUNING,
        tuned_blend=_plan_members(survey, parameters, lengths),
        frozen_blend=_plan_members(survey, replace(parameters, fine_tune=False), lengths),
    )


def _plan_teaching(survey: Survey, parameters: Parameters, lengths: Lengths) -> Teaching | None:
    """To distil, the whole preset teaches. Otherwise the encoder does, with the linear models."""
    if not survey.new_texts.n_texts or not (parameters.distill or parameters.has_encoder):
        return None
    survey = replace(survey, n_vector_columns=0)  # the pool has none
    pool_size = min(survey.new_texts.n_texts, LARGEST_POOL)
    pool_tokens = survey.new_texts.n_tokens * pool_size // survey.new_texts.n_texts
    with_pool = replace(
        survey,
        n_rows=survey.n_rows + pool_size,
        rare_share=survey.rare_share * survey.n_rows / (survey.n_rows + pool_size),
        tokens_by_field=tuple(own + pool_tokens for own in survey.tokens_by_field),
    )
    students = [_plan_linear(with_pool, lengths, recipes.KINDS_FOR_GUESSES)]
    if parameters.distill:
        heads = _plan_heads(survey, recipes.WORD_HEADS_FOR_GUESSES, recipes.WORD_HEADS_FOR_GUESSES)
        students += _plan_lexicon(survey, parameters, heads)
    else:
        heads = _plan_heads(survey, recipes.HEADS_FOR_GUESSED_CLASSES, recipes.HEADS_FOR_GUESSES)
        students.append(_plan_encoder(parameters, heads))
        parameters = replace(parameters, preset="fast")
    validation = _plan_validation(survey, replace(parameters, holds_out="enough"))
    return Teaching(
        pool_size=pool_size,
        teacher=_plan_members(survey, parameters, lengths),
        validation=replace(validation, fewest_folds=1, fits_doubt=False),
        students=tuple(students),
    )


def _plan_members(survey: Survey, parameters: Parameters, lengths: Lengths) -> tuple[Recipe, ...]:
    """Return those that learn from the real labels."""
    members = [_plan_linear(survey, lengths, _plan_kinds(survey))]
    heads = _plan_heads(survey, recipes.PRETRAINED_HEADS_FOR_CLASSES, recipes.PRETRAINED_HEADS)
    if parameters.fine_tune:
        tuned_heads = _plan_heads(survey, recipes.TUNED_HEADS_FOR_CLASSES, recipes.TUNED_HEADS)
        members.append(_plan_encoder(parameters, tuned_heads))
    elif parameters.has_encoder:
        members.append(_plan_encoder(parameters, heads))
    members += [PretrainedRecipe(column=i, heads=heads) for i in range(survey.n_vector_columns)]
    if parameters.preset == "accurate" and not _is_wide(survey):  # a CNN's top layer is dense
        if survey.unlabeled is not None or _has_long_texts(survey):
            tgnr = _plan_tgnr(survey, lengths, recipes.LARGE_TGNR)
            if survey.n_rows >= ROWS_FOR_A_HIDDEN_LAYER:
                tgnr = replace(tgnr, hidden=recipes.TGNR_HIDDEN_HEAD)
            members.append(tgnr)
        members.append(_plan_cnn(survey, lengths, parameters.device))
    elif survey.unlabeled is not None and not parameters.has_encoder:  # which knows more words
        quick = recipes.QUICK_TGNR
        if survey.n_words < WORDS_OF_A_LANGUAGE:  # all their n-grams are common
            quick = replace(quick, max_df=1.0)
        members.append(_plan_tgnr(survey, lengths, quick))
    return tuple(members)


def _plan_encoder(parameters: Parameters, heads: Heads) -> Recipe:
    frozen = PretrainedRecipe(column=None, heads=heads)
    return TunedRecipe(for_one_encoder=frozen) if parameters.fine_tune else frozen


def _plan_lexicon(survey: Survey, parameters: Parameters, heads: Heads) -> list[Recipe]:
    if not parameters.has_lexicon:
        return []
    recipe = LexiconRecipe(
        heads=heads,
        most_weights=recipes.MOST_WEIGHTS_OF_WORDS,
        mutes_columns=survey.n_rows >= ENOUGH_TEXTS,
    )
    return [recipe]


def _plan_kinds(survey: Survey) -> tuple[Kind, ...]:
    if survey.target == "numbers":
        return recipes.KINDS_FOR_NUMBERS
    return recipes.KINDS_FOR_MUCH_WORK if _is_much_work(survey) else recipes.KINDS_FOR_CLASSES


def _plan_linear(survey: Survey, lengths: Lengths, kinds: tuple[Kind, ...]) -> Recipe:
    features = FeatureRecipe(
        fields=tuple(
            plan_blocks(Size(survey.n_rows, own), lengths, _rests_on_single_texts(survey))
            for own in survey.tokens_by_field
        ),
        mutes_columns=survey.n_rows >= ENOUGH_TEXTS,
    )
    fewest = OUTPUTS_FOR_SHORTLISTS
    if survey.target == "classes" and survey.n_tokens < SHORT_TEXT * survey.n_rows:
        fewest = CLASSES_OF_SHORT_TEXTS_FOR_SHORTLISTS
    if survey.n_outputs >= fewest:
        return ShortlistRecipe(features=features)
    return LinearRecipe(features=features, kinds=kinds, most_epochs=_count_epochs(survey))


def _count_epochs(survey: Survey) -> int:
    if survey.n_rows >= MANY_ROWS and survey.n_tokens >= TOKENS_OF_A_LARGE_FIT:
        return recipes.EPOCHS_FOR_MANY_ROWS
    return recipes.EPOCHS_FOR_MUCH_WORK if _is_much_work(survey) else MOST_EPOCHS


def _rests_on_single_texts(survey: Survey) -> bool:
    """Tell whether classes, or words, are so rare that much is said by one text alone."""
    return survey.rare_share >= RARE_SHARE or survey.n_words >= NEW_WORDS * survey.n_tokens


def plan_blocks(field: Size, lengths: Lengths, keeps_rare: bool = False) -> tuple[BlockRecipe, ...]:
    """Return the blocks of one text field. Stems and ends come with ranges of several lengths.

    Parts of words that only one text has are seldom worth their time. Where they are, the folds
    would not show their loss, as the held-out text counts as the second: so the caller must say.
    """
    min_df = _plan_min_df(field)
    keeps_rare = keeps_rare and min_df == 1
    min_df_of_parts = min_df
    if field.n_texts >= ENOUGH_TEXTS and not keeps_rare:
        min_df_of_parts = max(min_df, 2)
    characters = lengths.characters
    words = BlockRecipe(
        view="words",
        lengths=lengths,
        min_df=min_df,
        min_subword_df=min_df_of_parts,
        # Without subwords a new word counts for nothing, and so it must in a row's length too.
        counts_unseen_ngrams=characters is not None and min_df == 1,
        counts_unseen_subwords=characters is not None and keeps_rare,
    )
    if characters is None or characters[0] == characters[1] or lengths.words[1] == 1:
        return (words,)
    others = (
        replace(own, min_df=min_df_of_parts, counts_unseen_ngrams=keeps_rare)
        for own in (recipes.STEMS, recipes.ENDS)
    )
    return words, *others


def _plan_min_df(field: Size) -> int:
    if field.n_texts < ENOUGH_TEXTS or field.n_tokens < TOKENS_FOR_MIN_DF_2:
        return 1
    return 2 if field.n_tokens < TOKENS_FOR_MIN_DF_3 else 3


def _plan_heads(survey: Survey, for_classes: Heads, for_others: Heads) -> Heads:
    heads = for_classes if survey.target == "classes" else for_others
    if _is_wide(survey):  # the linear heads' tables would be dense
        return Heads(share_of_means=sum(heads.shares) + heads.share_of_means)
    if survey.target == "numbers":
        costs = tuple(cost * recipes.COST_FACTOR_FOR_NUMBERS for cost in heads.costs)
        return replace(heads, costs=costs)
    return heads


def _plan_tgnr(survey: Survey, lengths: Lengths, for_large_corpus: TGNRSettings) -> VectorRecipe:
    unlabeled = survey.unlabeled or NO_TEXT
    n_texts = survey.n_rows + unlabeled.n_texts
    n_tokens = survey.n_tokens + unlabeled.n_tokens
    if n_texts < ENOUGH_TEXTS:
        settings = recipes.TGNR_FOR_FEW_TEXTS
    elif n_texts < LARGE_CORPUS.n_texts or n_tokens < LARGE_CORPUS.n_tokens:
        settings = recipes.SMALL_TGNR
    else:
        settings = for_large_corpus
    return VectorRecipe(
        lengths=Lengths(recipes.TRIGRAMS, None) if _has_long_texts(survey) else lengths,
        settings=settings,
        weighting="tfidf" if _is_wide(survey) else "nb",
        heads=_plan_heads(survey, recipes.TGNR_HEADS_FOR_CLASSES, recipes.TGNR_HEADS),
        hidden=None,
        is_on_trial=survey.unlabeled is None,
    )


def _plan_cnn(survey: Survey, lengths: Lengths, device: str) -> CNNRecipe:
    """On long texts, subwords add little to a CNN, and with few texts they ruin it."""
    regions = _plan_regions(survey)
    if regions or _has_rich_classes(survey):
        network = _plan_large_network(survey, regions)
    else:
        network = _plan_small_network(survey)
    return CNNRecipe(
        network=network,
        subword_lengths=None if _has_long_texts(survey) else lengths.characters,
        regions=regions,
        device=device,
        is_on_trial=survey.unlabeled is None,
    )


def _plan_regions(survey: Survey) -> RegionSettings | None:
    if survey.unlabeled is not None:
        n_components = count_components(survey.n_tokens)
        return RegionSettings(n_components=n_components, most_epochs=recipes.REGION_EPOCHS)
    has_much_text = _has_rich_classes(survey) and _has_long_texts(survey)
    if has_much_text and survey.n_tokens <= MOST_TOKENS_FOR_OWN_REGIONS:
        return RegionSettings(
            n_components=recipes.REGION_COMPONENTS,
            most_epochs=recipes.REGION_EPOCHS_WITHOUT_UNLABELED,
        )
    return None


def _plan_large_network(survey: Survey, regions: RegionSettings | None) -> NetworkSettings:
    if regions and regions.n_components > recipes.REGION_COMPONENTS:
        unit = recipes.REGION_UNIT_FOR_RICH_CLASSES if _has_rich_classes(survey) else None
        return replace(recipes.CNN_ON_LONG_REGIONS, region_unit=unit)
    network = recipes.CNN_ON_REGIONS if regions else recipes.LARGE_CNN
    if _has_long_texts(survey):
        return replace(network, n_filters=recipes.FILTERS_FOR_LONG_TEXTS)
    return network


def _plan_small_network(survey: Survey) -> NetworkSettings:
    if survey.n_outputs < MANY_OUTPUTS:
        network = recipes.SMALL_CNN
    elif survey.target == "classes":
        network = recipes.SMALL_CNN_FOR_MANY_CLASSES
    else:
        network = recipes.SMALL_CNN_FOR_MANY_LABELS
    batch_size = survey.n_rows // recipes.BATCHES_OF_A_SMALL_CNN
    return replace(network, batch_size=int(np.clip(batch_size, *recipes.LIMITS_OF_A_SMALL_BATCH)))
