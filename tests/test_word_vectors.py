"""A student's word vectors, and what is kept so that nothing is encoded twice."""

import pickle
import shutil
import xml.etree.ElementTree as ET

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import FunctionTransformer

from sknbon import Corpus, TextClassifier
from sknbon._blend import recipes
from sknbon._encoder import named, precision, words
from sknbon._encoder.encoder import Encoder
from sknbon.export import to_onnx
from sknbon.inspection import explain, top_features
from tests.helpers import Thesaurus, apply, open_onnx, synonyms
from tests.test_encoder import TARGETS
from tests.tiny_encoder import MINILM, build, library, require_minilm, torch

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # PyTorch's and the hub's

(TEXTS, Y), (TEST, Y_TEST) = synonyms(60), synonyms(300, 1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return str(build(tmp_path_factory.mktemp("encoder")))


@pytest.fixture
def student(folder):
    return TextClassifier(encoder=folder, distill=True, random_state=0)


@pytest.fixture
def encoded(folder, monkeypatch):
    """List the texts that reach a model, from when it has been loaded afresh."""
    monkeypatch.setattr(named, "_loaded", {})
    named.load(folder, None, "cpu", 1)
    seen, encode = [], library.SentenceTransformer.encode

    def watch(model, texts, **settings):
        seen.extend(texts)
        return encode(model, texts, **settings)

    monkeypatch.setattr(library.SentenceTransformer, "encode", watch)
    return seen


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SKNBON_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def lexicon_of(model):
    return next(own for own in model._blend_.linear.featurizer.blocks if own.view == "lexicon")


def run_onnx(model, path, **inputs):
    to_onnx(model, path)
    return open_onnx(path).run(["probabilities"], inputs)[0]


@pytest.mark.parametrize("target", TARGETS)
def test_without_a_pool_it_knows_words_that_no_text_had(folder, target):
    kind, turn = TARGETS[target]
    assert kind().fit(TEXTS, turn(Y)).score(TEST, turn(Y_TEST)) < 0.8
    model = kind(encoder=folder, distill=True, random_state=0).fit(TEXTS, turn(Y))
    assert model.score(TEST, turn(Y_TEST)) > 0.9
    assert model.validation_score_ > 0.85
    assert [own.kind for own in model._blend_.scorers] == ["linear"]
    loaded = pickle.loads(pickle.dumps(model)).set_params(encoder=None)
    assert_array_equal(apply(loaded, TEST), apply(model, TEST))
    assert model.compress("int8").score(TEST, turn(Y_TEST)) > 0.9


def test_it_explains_by_word_and_exports(student, tmp_path):
    student.fit(TEXTS, Y)
    new = next(text for text in TEST if not set(text) & set("".join(TEXTS)))
    parts = explain(student, new)
    assert set(new) <= set(parts.features)
    assert parts.contributions.sum() + parts.baseline == pytest.approx(parts.score, abs=1e-4)
    texts = [*TEST, new * 3, "", "?", "zebra"]
    for model in student, student.compress("int8", max_features=1000):
        found = run_onnx(model, tmp_path / "m.onnx", text=texts)
        assert_allclose(found, model.predict_proba(texts), atol=1e-4)


def test_top_features_lists_no_word_of_one_text(student):
    listed = str(top_features(student.fit(TEXTS, Y)))
    assert all(str(TEXTS).count(own) > 1 for own in listed if own >= "一")


def test_compress_keeps_the_words_that_texts_have_before_those_that_none_has(student):
    common = [
        "丁",
        "丂",
        "七",
    ]  # their classes are not their topics
    y = np.arange(60) // 3 % 3
    student.fit([text + common[own] for text, own in zip(TEXTS, y, strict=True)], y)
    assert student.compress("int8", max_features=30).predict(common).tolist() == [0, 1, 2]
    block = lexicon_of(student)
    is_unseen = block.idf == block.idf.max()
    assert block.energy[is_unseen].sum() < block.energy[~is_unseen].sum()


def test_a_frame_has_the_words_in_each_field(student, tmp_path):
    def frame(texts):
        numbers = np.arange(len(texts)) % 2 + 0.5
        return pd.DataFrame(
            {"a": [t[:2] for t in texts], "n": numbers, "b": [t[2:] for t in texts]}
        )

    student.fit(frame(TEXTS), Y, np.arange(60) % 7, groups=np.arange(60) // 2)
    new = frame(TEST)
    assert student.score(new.assign(a=""), Y_TEST) > 0.8
    assert student.score(new.assign(b=""), Y_TEST) > 0.8
    found = run_onnx(student, tmp_path / "m.onnx", **{name: new[name].tolist() for name in new})
    assert_allclose(found, student.predict_proba(new), atol=1e-4)


def test_shuffled_labels_give_no_flattering_estimate(student):
    y = np.random.default_rng(0).permutation(np.arange(300) % 3)
    assert student.fit(TEST, y).validation_score_ < 0.42


def test_the_same_bits_on_any_threads(student):
    one, other = (clone(student).set_params(n_jobs=n).fit(TEXTS, Y) for n in (1, 3))
    assert_array_equal(one.predict_proba(TEST), other.predict_proba(TEST))


def test_many_classes_keep_each_words_largest_weights(student, monkeypatch):
    y = np.arange(60) % 6  # two classes for each topic
    whole = clone(student).fit(TEXTS, y)
    n_words = len(lexicon_of(whole).idf)
    monkeypatch.setattr(recipes, "MOST_WEIGHTS_OF_WORDS", 4 * n_words)
    table, full = (own._blend_.linear.table[-n_words:] for own in (student.fit(TEXTS, y), whole))
    assert (table.nnz, full.nnz) == (4 * n_words, 6 * n_words)
    largest = np.sort(abs(full.toarray()))[:, 2:]
    assert_array_equal(np.sort(abs(table.toarray()))[:, 2:], largest)


def test_it_tells_nothing_of_what_one_text_said(student):
    """Its copies count as that text. The encoder's own word must look like one that is unseen."""
    unseen, secret = [own for own in map(chr, range(0x5000, 0x5100)) if own not in str(TEXTS)][:2]
    texts = [*TEXTS, *[f"{secret} hunter 4111111111"] * 3, "zebra 一丁七", "七丈 zebra"]
    student.fit(texts, [*Y, 0, 0, 0, 1, 2])
    block = lexicon_of(student)
    assert "zebra" in block.vocabulary
    assert block.idf[block.vocabulary[secret]] == block.idf[block.vocabulary[unseen]]
    assert not any(own in pickle.dumps(student) for own in (b"hunter", b"4111111111"))


def test_only_the_scripts_of_the_texts_are_taken(student):
    assert "notice" not in lexicon_of(student.fit(TEXTS, Y)).vocabulary
    mixed = [f"{text} w{i}" for i, text in enumerate(TEXTS)]
    assert "notice" in lexicon_of(student.fit(mixed, Y)).vocabulary


@pytest.mark.parametrize(
    ("parameters", "write"),
    [
        ({"tokenizer": lambda text: [f"<{own}>" for own in text]}, str),
        ({"preprocessor": lambda text: ET.fromstring(text).text}, "<p>{}</p>".format),
        ({"tokenizer": lambda tokens: tokens}, list),
    ],
    ids=["other tokens", "only whole texts", "lists"],
)
def test_the_words_are_read_as_the_texts_are(student, parameters, write):
    student.set_params(**parameters).fit(list(map(write, TEXTS)), Y)
    assert student.score(list(map(write, TEST)), Y_TEST) > 0.9


def test_lists_of_tokens_are_never_exported(student, tmp_path):
    small = student.fit(list(map(list, TEXTS)), Y).compress("int8", max_features=1)
    with pytest.raises(ValueError, match="lists of tokens"):
        to_onnx(small, tmp_path / "m.onnx")


def test_the_encoder_reads_a_token_as_it_was_given():
    model = TextClassifier(encoder=Thesaurus(), distill=True)
    model.fit([[*text, "new york"] for text in TEXTS], Y)
    assert "new york" in model.encoder.seen


def test_a_word_that_two_texts_share_does_not_flatter_the_estimate():
    model = TextClassifier(encoder=Thesaurus(), distill=True, random_state=0).fit(*synonyms(300))
    assert model.validation_score_ < model.score(*synonyms(3000, 1))


def test_an_encoder_that_gives_no_words_is_named():
    texts = [f"a{i} b{i}" for i in range(60)]
    with pytest.warns(UserWarning, match="gave the student no words"):
        TextClassifier(encoder=Thesaurus(), distill=True).fit(texts, Y)
    with pytest.raises(ZeroDivisionError, match="vectors of single words"):
        TextClassifier(encoder=FunctionTransformer(lambda texts: 1 / 0), distill=True).fit(TEXTS, Y)


def test_another_kind_of_encoder_gives_the_words_that_texts_share():
    model = TextClassifier(encoder=Thesaurus(), distill=True, random_state=0).fit(*synonyms(600))
    assert set(model.encoder.seen) == set(lexicon_of(model).vocabulary)
    assert {len(own) for own in model.encoder.seen} == {1}


def test_an_encoder_that_has_only_whole_texts_still_teaches():
    pool = synonyms(1500, 2)[0]
    known = dict(zip(TEXTS + pool, Thesaurus().encode(TEXTS + pool), strict=True))
    encoder = FunctionTransformer(lambda texts: [known[text] for text in texts])
    model = TextClassifier(encoder=encoder, distill=True, random_state=0)
    assert model.fit(TEXTS, Y, X_unlabeled=Corpus(pool)).score(TEST, Y_TEST) > 0.8


def test_without_a_pool_no_text_is_encoded_and_nothing_is_tuned(student, encoded):
    student.set_params(fine_tune=True, preset="accurate").fit(TEXTS, Y, X_unlabeled=Corpus(TEXTS))
    assert not student.fine_tuned_
    assert not set(encoded) & set(TEXTS)
    assert student.score(TEST, Y_TEST) > 0.9


def test_the_encoders_words_are_kept_on_disk_and_the_users_are_not(student, cache, encoded):
    texts = [f"{text} hunter" if i < 3 else text for i, text in enumerate(TEXTS)]
    cold = student.fit(texts, Y).predict_proba(TEST)
    assert "hunter" in encoded
    [path] = cache.rglob("*.*")
    assert "hunter" not in np.load(path)["words"]
    encoded.clear()
    assert_array_equal(student.fit(texts, Y).predict_proba(TEST), cold)
    assert len(encoded) <= words._N_PROBES


@pytest.mark.parametrize("damage", ["empty", "cut", "flipped", "a folder", "no folder"])
def test_a_broken_cache_costs_only_time(student, cache, damage):
    expected = student.fit(TEXTS, Y).predict_proba(TEST)
    [path] = cache.rglob("*.*")
    saved = bytearray(path.read_bytes())
    if damage == "a folder":
        path.unlink()
        path.mkdir()
    elif damage == "no folder":
        shutil.rmtree(cache)
        cache.touch()
    else:
        saved[len(saved) // 2] ^= 64
        path.write_bytes(saved[: {"empty": 0, "cut": 999, "flipped": None}[damage]])
    assert_array_equal(student.fit(TEXTS, Y).predict_proba(TEST), expected)


def test_the_cache_tells_encoders_apart_by_what_they_are(folder, cache):
    def count_files(encoder):
        words.find_own_words(Encoder.for_fit(encoder, "cpu", 1), ["LATIN"], lambda share: None)
        return len(list(cache.rglob("*.npz")))

    model = library.SentenceTransformer(folder, device="cpu")
    assert count_files(folder) == count_files(model) == 1
    with torch.no_grad():
        next(model.parameters())[5, 0] += 1
    assert count_files(model) == 2
    model.prompts, model.default_prompt_name = {"query": "notice "}, "query"
    assert count_files(model) == 3


def test_the_cache_is_checked_where_the_digest_tells_nothing(folder, cache, tmp_path, monkeypatch):
    def vectors_of(name):
        encoder = Encoder.for_fit(name, "cpu", 1)
        return words.find_own_words(encoder, ["LATIN"], lambda share: None)[0].vectors

    monkeypatch.setattr(words, "_digest", lambda *_: "the same")
    assert not np.allclose(vectors_of(folder), vectors_of(build(tmp_path / "other", 1)), atol=0.1)


def test_a_user_without_a_home_needs_no_cache(student, monkeypatch):
    monkeypatch.setenv("SKNBON_CACHE", "~no-such-user/cache")
    assert student.fit(TEXTS, Y).score(TEST, Y_TEST) > 0.9


def test_an_encoder_in_float16_stays_in_it(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(precision, "_has_instructions", lambda: True)
    library.SentenceTransformer(folder, device="cpu").half().save(str(tmp_path))
    assert TextClassifier(encoder=tmp_path).fit(TEXTS, Y).score(TEST, Y_TEST) > 0.9


def test_a_search_encodes_each_text_once(folder, encoded):
    grid = {"lowercase": [True, False]}
    GridSearchCV(TextClassifier(encoder=folder), grid, cv=2, error_score="raise").fit(TEXTS, Y)
    assert sorted(encoded) == sorted(TEXTS)


def test_the_vectors_in_memory_are_bounded_and_cannot_be_changed(folder, monkeypatch):
    monkeypatch.setattr(named, "_loaded", {})
    monkeypatch.setattr(named, "_MOST_BYTES_OF_VECTORS", 10_000)
    encoder = named.load(folder, None, "cpu", 1)
    vectors = encoder.encode(TEXTS)
    assert 0 < len(encoder.recent) < 20
    expected, vectors[:] = vectors[-1].copy(), 0
    assert_array_equal(encoder.encode(TEXTS[-1:])[0], expected)


def test_bfloat16_only_rounds_a_named_encoders_vectors(folder, monkeypatch):
    found = []
    for is_fast in False, True:
        monkeypatch.setattr(named, "_loaded", {})
        monkeypatch.setattr(precision, "_has_instructions", lambda is_fast=is_fast: is_fast)
        monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
        found.append(named.load(folder, None, "cpu", 1).encode(TEXTS))
    assert 0 < abs(found[0] - found[1]).max() < 0.02


def test_minilm_gives_a_student_words_for_two_names():
    require_minilm()
    names = ["animal", "fruit"]
    model = TextClassifier(encoder=MINILM, distill=True).fit(names, names)
    assert model.predict(["Wolves", "a ripe banana"]).tolist() == names
    assert 20_000 < len(lexicon_of(model).idf) < 25_000
