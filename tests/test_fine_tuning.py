"""fine_tune=True, on a tiny encoder that is built here; and once on the real MiniLM."""

import copy
import gc
import itertools
import json
import pickle
import shutil
import weakref
from dataclasses import replace
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer

from sknbon import Corpus, TextClassifier, TextRegressor
from sknbon.__main__ import main
from sknbon._blend import fine_tuning, planning, recipes, teaching
from sknbon._cli.model_file import load_model
from sknbon._encoder import changes, named, precision, tuning
from sknbon._encoder.batches import draw_batches
from sknbon._encoder.changes import Changes
from sknbon._encoder.transformer import cut_middles
from sknbon._runtime.estimator import FORMAT_VERSION
from sknbon.export import to_onnx
from sknbon.inspection import explain
from tests.helpers import Thesaurus, synonyms
from tests.tiny_encoder import MINILM, build, library, require_minilm, torch

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # PyTorch's and the hub's


(TEXTS, Y), (TEST, Y_TEST), POOL = synonyms(120), synonyms(300, 1), synonyms(1500, 2)[0]


@pytest.fixture(scope="module", autouse=True)
def with_two_folds():
    """Take less time, as a fit on many rows would."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(planning, "ENOUGH_HELD_OUT_FOR_TUNING", 1)
        yield


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return str(build(tmp_path_factory.mktemp("encoder"), hides_topics=True))


@pytest.fixture
def model(folder):
    return TextClassifier(encoder=folder, fine_tune=True, n_jobs=1, random_state=0)


@pytest.fixture(scope="module")
def fitted(folder):
    return TextClassifier(encoder=folder, fine_tune=True, n_jobs=1, random_state=0).fit(TEXTS, Y)


@pytest.fixture
def tunings(monkeypatch):
    """List the examples of each tuning."""
    calls = []

    def tune(encoder, examples, *more):
        calls.append(examples)
        return tuning.tune(encoder, examples, *more)

    monkeypatch.setattr(fine_tuning, "tune", tune)
    return calls


def frozen(model):
    return clone(model).set_params(fine_tune=False)


def test_tuning_learns_what_the_frozen_encoder_does_not_tell(fitted):
    assert frozen(fitted).fit(TEXTS, Y).score(TEST, Y_TEST) < 0.7
    assert fitted.fine_tuned_
    assert fitted.score(TEST, Y_TEST) > 0.9
    assert fitted.validation_score_ == pytest.approx(fitted.score(TEST, Y_TEST), abs=0.1)
    parts = explain(fitted, TEST[0])
    assert parts.features[0] == "(encoder)"
    assert parts.contributions.sum() + parts.baseline == pytest.approx(parts.score, abs=1e-4)


def test_several_labels(model):
    def tags(y):
        return np.column_stack([y == 0, y <= 1]).astype(int)  # the third topic has none

    assert frozen(model).fit(TEXTS, tags(Y)).score(TEST, tags(Y_TEST)) < 0.7
    assert model.fit(TEXTS, tags(Y)).score(TEST, tags(Y_TEST)) > 0.9


def test_numbers(folder):
    model = TextRegressor(encoder=folder, fine_tune=True, n_jobs=1, random_state=0)
    assert frozen(model).fit(TEXTS, 1e6 * Y).score(TEST, 1e6 * Y_TEST) < 0.5
    assert model.fit(TEXTS, 1e6 * Y).score(TEST, 1e6 * Y_TEST) > 0.8


def test_weights_reach_the_tuning(model):
    texts = TEXTS + synonyms(240, 3)[0]
    y = np.append(Y, (np.arange(240) + 1) % 3)  # wrong, and twice as many
    model.fit(texts, y, sample_weight=np.repeat([1, 1e-4], [120, 240]))
    assert model.score(TEST, Y_TEST) > 0.85


def test_a_frames_groups_stay_on_one_side(model, tunings):
    def frame(texts):
        columns = {"a": [own[:2] for own in texts], "b": [own[2:] for own in texts]}
        return pd.DataFrame(columns | {"price": np.arange(len(texts)) % 2})

    groups = np.arange(120) // 6
    assert model.fit(frame(TEXTS), Y, groups=groups).score(frame(TEST), Y_TEST) > 0.9
    group_of = {f"{own[:2]}\n{own[2:]}": group for own, group in zip(TEXTS, groups, strict=True)}
    assert len(tunings) == 2
    for examples in tunings:
        assert set(np.bincount([group_of[text] for text in examples.texts])) <= {0, 6}


def test_a_long_text_is_tuned_on_its_start_and_its_end(folder):
    encoder = named.load(folder, None, "cpu", 1).model
    [short, long] = cut_middles(encoder, ["一 \ud83d", "丁" + " notice" * 500 + " 七"], 20)
    assert short == "一 ?"
    assert long.split() == ["丁", *["notice"] * 14, "七"]


@pytest.mark.parametrize("distill", [False, True])
def test_a_pool_is_guessed_by_the_tuned_encoder(model, tmp_path, distill):
    model.set_params(distill=distill).fit(TEXTS[:60], Y[:60], X_unlabeled=Corpus(POOL))
    assert model.fine_tuned_
    assert model.score(TEST, Y_TEST) > 0.85
    assert model.validation_score_ > 0.75
    assert (model._fingerprint_ is None) == distill
    if distill:
        assert b"attention" not in pickle.dumps(model)
        to_onnx(model, tmp_path / "student.onnx")


@pytest.mark.parametrize("distill", [None, False, True])
def test_an_encoder_that_learns_by_heart_does_not_flatter_the_estimate(model, monkeypatch, distill):
    class ByHeart:
        """It knows the labels of its texts, and of those that start like them."""

        def __init__(self, _, examples, *more):
            starts = (text[:4] for text in examples.texts)
            self.known = dict(zip(starts, examples.shares.toarray(), strict=True))

        def apply(self, encoder):
            return self

        def encode(self, texts, advance):
            found = [self.known.get(text[:4], [0, 0]) for text in texts]
            return np.pad(np.array(found, np.float32), [(0, 0), (0, 10)])

    monkeypatch.setattr(planning, "ENOUGH_HELD_OUT_FOR_TUNING", 120)
    monkeypatch.setattr(Changes, "average", lambda several: several[0])
    losses = iter([0, 1])
    monkeypatch.setattr(fine_tuning, "tune", ByHeart)
    monkeypatch.setattr(fine_tuning, "_loss", lambda *_: next(losses))
    pool = None if distill is None else Corpus([text[:4] for text in TEXTS] + POOL)
    y = np.random.default_rng(0).integers(2, size=120)
    model.set_params(distill=bool(distill)).fit(TEXTS, y, X_unlabeled=pool)
    assert model.fine_tuned_
    assert model.validation_score_ < 0.65
    assert model.confidence_threshold(0.95) == np.inf


def test_every_row_is_tuned_on_and_every_teacher_is_weighed(model, tunings, monkeypatch):
    n_folds, train = [], teaching.train_blend
    monkeypatch.setattr(
        teaching,
        "train_blend",
        lambda task, *more: n_folds.append(len(task.lessons)) or train(task, *more),
    )
    assert model.fit(TEXTS, Y, X_unlabeled=Corpus(POOL)).score(TEST, Y_TEST) > 0.9
    assert n_folds == [1, 1, 1]
    assert [len(own.texts) for own in tunings] == [96, 96]
    assert {text for own in tunings for text in own.texts} == set(TEXTS)


def test_tunings_are_averaged_weight_by_weight():
    one, other = {"a": np.float16([1, 2]), "b": np.float16([4])}, {"a": np.float16([3, 0])}
    mean = Changes.average([Changes(one), Changes(other)]).to_arrays()["weights"]
    assert {name: own.tolist() for name, own in mean.items()} == {"a": [2, 1], "b": [2]}


@pytest.mark.parametrize("pool", [None, Corpus(POOL[:100])])
def test_a_tuning_that_does_harm_leaves_the_frozen_model(model, monkeypatch, tmp_path, pool):
    model.set_params(encoder=build(tmp_path))
    monkeypatch.setattr(recipes, "TUNING", replace(recipes.TUNING, limits_of_steps=(2, 2)))
    monkeypatch.setattr(planning, "ENOUGH_HELD_OUT_FOR_TUNING", 60)
    monkeypatch.setattr(tuning.Schedule, "find_rate", lambda *_: 10.0)
    expected = frozen(model).fit(*synonyms(60), X_unlabeled=pool)
    model.fit(*synonyms(60), X_unlabeled=pool)
    assert not model.fine_tuned_
    assert model.validation_score_ == expected.validation_score_
    assert_array_equal(model.predict_proba(TEST), expected.predict_proba(TEST))


@pytest.mark.parametrize(
    ("tuned_loss", "frozen_loss", "is_kept"),
    [(63, 60, True), (23, 20, False), (1003, 1000, True), (1010, 1000, False)],
)
def test_a_tuning_may_lose_by_a_little(model, monkeypatch, tuned_loss, frozen_loss, is_kept):
    losses = iter([tuned_loss, frozen_loss])
    monkeypatch.setattr(recipes, "TUNING", replace(recipes.TUNING, limits_of_steps=(1, 1)))
    monkeypatch.setattr(fine_tuning, "_loss", lambda *_: next(losses))
    assert model.fit(TEXTS, Y).fine_tuned_ == is_kept


@pytest.mark.filterwarnings("ignore:validation_score_ is NaN")
@pytest.mark.parametrize(
    ("y", "groups"),
    [(Y[:3], None), (np.arange(20), None), (np.arange(1002) // 2, None), (Y, [0] * 120)],
    ids=["too few", "one text a class", "501 classes", "one group"],
)
def test_where_it_cannot_be_judged_nothing_is_tuned(model, tunings, y, groups):
    data = synonyms(len(y))[0], y.astype(str)
    expected = frozen(model).fit(*data, groups=groups).predict_proba(TEST)
    assert_array_equal(model.fit(*data, groups=groups).predict_proba(TEST), expected)
    assert not tunings
    assert not model.fine_tuned_


def test_the_seed_decides_the_model_and_torch_is_left_as_it_was(model, fitted):
    torch.manual_seed(1)
    state, n_threads = torch.get_rng_state(), torch.get_num_threads()
    with torch.inference_mode():  # a caller's, which would stop a gradient
        model.fit(TEXTS, Y)
    assert_array_equal(model.predict_proba(TEST), fitted.predict_proba(TEST))
    assert torch.equal(state, torch.get_rng_state())
    assert torch.get_num_threads() == n_threads


@pytest.mark.parametrize("is_object", [False, True])
def test_a_shared_encoder_is_never_changed(model, folder, is_object):
    shared = named.load(folder, None, "cpu", 1).model
    if is_object:
        shared = library.SentenceTransformer(folder).bfloat16().eval()
        model.set_params(encoder=shared)
    before = copy.deepcopy(shared.state_dict())
    other = frozen(model).fit(TEXTS, Y)
    expected = other.predict_proba(TEST)
    assert model.fit(TEXTS, Y).score(TEST, Y_TEST) > 0.9
    assert_array_equal(other.predict_proba(TEST), expected)
    assert all(torch.equal(before[name], own) for name, own in shared.state_dict().items())
    assert all(own.requires_grad and own.grad is None for own in shared.parameters())
    assert not any(own.training for own in shared.modules())
    assert shared.transformers_model.config._attn_implementation == "sdpa"
    assert pickle.loads(pickle.dumps(model)).score(TEST, Y_TEST) > 0.9


def test_the_changes_are_saved_as_arrays(fitted, tmp_path):
    expected = fitted.predict_proba(TEST)
    saved = pickle.dumps(fitted)
    assert b"torch" not in saved
    assert b"word_embeddings" not in saved
    joblib.dump(fitted, tmp_path / "model")
    named._loaded.clear()
    for own in (
        pickle.loads(saved),
        joblib.load(tmp_path / "model", mmap_mode="r"),
        skops.io.loads(skops.io.dumps(fitted), trusted=["sknbon.TextClassifier"]),
    ):
        assert_array_equal(own.predict_proba(TEST), expected)
    small = fitted.compress("int8")
    weights = small.__getstate__()["_packed_"]["_fingerprint_"]["changes"]["weights"]
    assert {own["stored_as"] for own in weights.values()} == {"|i1"}
    assert_array_equal(pickle.loads(pickle.dumps(small)).predict(TEST), small.predict(TEST))
    assert np.mean(small.predict(TEST) == fitted.predict(TEST)) > 0.98


@pytest.mark.parametrize("version", range(5, FORMAT_VERSION + 1))
def test_a_tuned_model_of_every_format_version_answers_as_it_did(monkeypatch, tmp_path, version):
    monkeypatch.setattr(precision, "_has_instructions", lambda: False)
    shutil.unpack_archive(Path(__file__).parent / f"saved/format-{version}-tuned.zip", tmp_path)
    texts, expected = json.loads((tmp_path / "answers.json").read_text())
    saved = load_model(tmp_path / "model", encoder=str(tmp_path / "encoder"))
    assert (saved.label, saved.model.fine_tuned_) == (["topic"], True)
    assert_allclose(saved.model.predict_proba(texts), expected, atol=1e-5)


def test_the_changes_go_only_onto_the_encoder_of_the_fit(fitted, tmp_path):
    model = copy.deepcopy(fitted)
    with pytest.raises(ValueError, match="not the one that this model was fitted with"):
        model.set_params(encoder=build(tmp_path, seed=1)).predict(TEST)
    state = copy.deepcopy(fitted.__getstate__())
    state["_fingerprint_"]["changes"]["weights"]["more"] = np.ones(3, np.float16)
    model.__setstate__(state)
    with pytest.raises(ValueError, match="damaged"):
        model.predict(TEST)


def test_no_copy_waits_for_the_garbage_collector(model, monkeypatch):
    copies, copy_model = weakref.WeakSet(), changes.copy_model

    def copy_and_watch(original):
        copies.add(copied := copy_model(original))
        return copied

    for module in changes, tuning:
        monkeypatch.setattr(module, "copy_model", copy_and_watch)
    gc.disable()
    try:
        assert model.fit(TEXTS, Y).fine_tuned_
        assert not copies
        model.predict(TEST)
        assert len(copies) == 1
    finally:
        gc.enable()


def test_the_tuned_copy_is_made_once_for_all_predictions(fitted, monkeypatch):
    expected = fitted.predict_proba(TEST[:5])
    monkeypatch.delattr(Changes, "apply")
    assert_allclose([fitted.predict_proba([own])[0] for own in TEST[:5]], expected, atol=0.03)


def test_ctrl_c_leaves_the_last_fit_and_torch_as_they_were(fitted, monkeypatch, capsys):
    def interrupt(*_):
        raise KeyboardInterrupt

    model = copy.deepcopy(fitted).set_params(verbose=1)
    state, n_threads = torch.get_rng_state(), torch.get_num_threads()
    monkeypatch.setattr(tuning, "_class_loss", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(TEXTS, Y[::-1])
    assert "Tuning" in capsys.readouterr().err
    assert torch.equal(state, torch.get_rng_state())
    assert torch.get_num_threads() == n_threads
    assert_array_equal(model.predict_proba(TEST), fitted.predict_proba(TEST))


@pytest.mark.parametrize(("is_fast", "dtype"), [(False, torch.float32), (True, torch.bfloat16)])
def test_bfloat16_is_used_only_where_the_processor_has_it(folder, monkeypatch, is_fast, dtype):
    monkeypatch.setattr(precision, "_has_instructions", lambda: is_fast)
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    with precision.mixed_precision(named.load(folder, None, "cpu", 1).model):
        assert (torch.ones(2, 2) @ torch.ones(2, 2)).dtype == dtype


@pytest.mark.gpu
@pytest.mark.skipif(not named.has_gpu(), reason="needs a GPU that PyTorch can use")
def test_on_a_gpu(model):
    state = torch.cuda.get_rng_state()
    assert model.set_params(device="cuda").fit(TEXTS, Y).score(TEST, Y_TEST) > 0.9
    assert torch.equal(state, torch.cuda.get_rng_state())
    assert_array_equal(clone(model).fit(TEXTS, Y).predict_proba(TEST), model.predict_proba(TEST))
    assert model.set_params(device="cpu").score(TEST, Y_TEST) > 0.9


@pytest.mark.parametrize("encoder", [None, Thesaurus(), TfidfVectorizer()])
def test_other_encoders_are_refused(encoder):
    with pytest.raises(ValueError, match="layers of a sentence-transformers model, but encoder is"):
        TextClassifier(encoder=encoder, fine_tune=True).fit(TEXTS, Y)


def test_a_table_of_word_vectors_is_refused(model, folder):
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding

    tokenizer = library.SentenceTransformer(folder).tokenizer
    static = library.SentenceTransformer(modules=[StaticEmbedding(tokenizer, embedding_dim=4)])
    with pytest.raises(ValueError, match="has none that PyTorch can train"):
        model.set_params(encoder=static).fit(TEXTS, Y)


def test_the_command_line(folder, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"text": TEXTS, "label": Y}).to_csv("few.csv")
    pd.DataFrame({"text": TEXTS[:6], "label": Y[:6]}).to_csv("fewer.csv")
    pd.DataFrame({"text": TEST}).to_csv("new.csv")
    options = ["--fine-tune", "--output", "model", "--encoder", folder]
    assert main(["train", "few.csv", *options[:3]]) == 1
    assert "--fine-tune needs --encoder" in capsys.readouterr().err
    assert main(["train", "fewer.csv", *options]) == 0
    assert "left as it is" in capsys.readouterr().err
    assert main(["train", "few.csv", *options]) == 0
    assert "left as it is" not in capsys.readouterr().err
    assert main(["predict", "model", "new.csv", "--output", "out.csv"]) == 0
    assert (pd.read_csv("out.csv")["prediction"] == Y_TEST).mean() > 0.9


def test_an_epoch_has_each_row_once_beside_one_of_its_class_and_length():
    rng = np.random.default_rng(0)
    strata = np.arange(1600) // 10  # sorted, and far more than a batch holds
    lengths = rng.integers(3, 60, 1600)
    batches = draw_batches(lengths, strata, 16, rng)
    first, second = (np.array([next(batches) for _ in range(100)]) for _ in range(2))
    assert_array_equal(np.sort(first.ravel()), np.arange(1600))
    assert not np.array_equal(first, second)
    assert_array_equal(strata[first[:, ::2]], strata[first[:, 1::2]])
    assert lengths[first].max(axis=1).mean() < 0.8 * lengths.max()


def test_minilm_learns_the_form_of_a_question_whatever_its_topic(monkeypatch):
    require_minilm()

    def ask(topics, *forms):
        pairs = zip(topics.split(), itertools.cycle(forms))
        texts = [form.format(topic) for topic, form in pairs]
        return texts, np.arange(len(texts)) % 2

    def measure_contrast(model):
        """Return by how much new questions of one form are more alike than those of two."""
        vectors = model._predictor().reader.read(test[0]).encoded
        return (vectors[:6:2] @ vectors[6::2].T).mean() - (vectors[::2] @ vectors[1::2].T).mean()

    known = "piano volcano tennis bakery satellite tiger museum election ferry opera vaccine castle"
    new = "violin glacier hockey brewery rocket wolf library trial tram ballet drug palace"
    data = ask(known, "who saw the {}", "when was the {}", "who made a {}", "when is a {}")
    test = ask(new, "which person owns the {}", "what year was the {}")
    monkeypatch.setattr(recipes, "TUNING", replace(recipes.TUNING, limits_of_steps=(15, 15)))
    model = TextClassifier(encoder=MINILM, fine_tune=True, random_state=0)
    before = measure_contrast(frozen(model).fit(*data))
    model = pickle.loads(pickle.dumps(model.fit(*data).compress("int8")))
    assert measure_contrast(model) > before + 0.2
    assert model.score(*test) == 1
    assert len(pickle.dumps(model)) < 12e6


def test_an_encoder_that_was_loaded_in_inference_mode_is_tuned(model):
    named._loaded.clear()
    with torch.inference_mode():
        model.fit(TEXTS, Y)
    named._loaded.clear()
    assert model.score(TEST, Y_TEST) > 0.9


def test_a_rare_class_among_sorted_rows_blanks_and_copies(model):
    rows = np.concatenate([np.flatnonzero(Y == 0), np.flatnonzero(Y == 1), [2, 5, 8, 11, 14]])
    texts = [TEXTS[row] for row in rows] + ["", "\ud83d", "notice " * 500] + [TEXTS[0]] * 30
    model.set_params(class_weight="balanced").fit(texts, np.append(Y[rows], [0] * 33))
    assert model.fine_tuned_
    assert model.score(TEST, Y_TEST) > 0.85
