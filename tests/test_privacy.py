"""A saved model spells nothing that only one text has, and keeps no long number of one text."""

import io
import json
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal

from sknbon import Corpus, TextClassifier, TextRegressor
from sknbon._bag.sharing import SCOPE_SHIFT, Census
from sknbon._bag.vocabulary import NgramVocabulary
from sknbon._linear.keys import extend, hash_symbols, seed_of
from sknbon._runtime.packing import unpack
from sknbon.export import to_onnx
from sknbon.inspection import explain, top_features
from tests.helpers import Thesaurus, apply, open_onnx, topics

CARD, PHONE = "4539578763621486", "07700900461"
LABELLED = ["zebulonq", "quixwell", "пароль", "hunterjx", "kwazimbo", "vorpalyx", CARD]
IN_POOL = ["jabberwock", "grevillea", "mimsyborogove", PHONE]


def planted(n_texts):
    """Return texts, labels and a pool, with secrets in single texts, copies and near-copies."""
    texts, y = topics(n_texts, 10, 3, signal=0.5)
    pool = topics(n_texts, 10, 3, signal=0.5, seed=1)[0]
    texts[0] += f" my card is {CARD} please"
    texts[1] += " write to zebulonq@quixwell.org"
    texts[2] += " пароль"
    texts[3] = texts[4] = f"{texts[3]} hunterjx"
    texts[5], texts[6] = f"{texts[5]} kwazimbo today", f"{texts[5]} kwazimbo"
    texts[7] += " vorpalyx"
    pool[0] += f" jabberwock call {PHONE}"
    pool[1] = pool[2] = f"{pool[1]} grevillea"
    pool[3], pool[4] = f"{pool[3]} mimsyborogove again", f"{pool[3]} mimsyborogove"
    return texts, y, Corpus([*pool, *texts, f"{texts[7]} thanks"])


def leaves(value):
    """Yield the strings and the arrays in a saved state."""
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    elif isinstance(value, str | np.ndarray):
        yield value.encode() if isinstance(value, str) else value.tobytes()


def spellings(value):
    """Yield the name of every feature in every vocabulary of a saved state."""
    if isinstance(value, dict) and "last_word" in value:
        yield from NgramVocabulary.from_arrays(value, may_be_empty=True).names()
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from spellings(item)


def assert_tells_nothing(model, tmp_path):
    loaded = pickle.loads(pickle.dumps(model))
    state = loaded.__getstate__()
    state |= unpack(state.pop("_packed_", {}))
    with zipfile.ZipFile(io.BytesIO(skops.io.dumps(model))) as archive:
        contents = [archive.read(name) for name in archive.namelist()]
    contents += [pickle.dumps(model), *leaves(state)]
    if all(own.kind == "linear" for own in loaded._blend_.scorers):
        to_onnx(model, tmp_path / "model.onnx")
        contents.append((tmp_path / "model.onnx").read_bytes())
    names = " ".join(spellings(state))
    assert "t0w1" in names
    assert "card is" not in names
    for secret in LABELLED + IN_POOL:
        assert not any(secret.encode() in own for own in contents), secret
        assert not any(secret[i : i + 4] in names for i in range(len(secret) - 3)), secret


@pytest.mark.usefixtures("without_trials")
@pytest.mark.parametrize("n_texts", [30, 150])
@pytest.mark.parametrize("preset", ["fast", "accurate"])
@pytest.mark.parametrize("mode", ["alone", "pool", "student"])
def test_planted_secrets_are_in_no_file(tmp_path, mode, preset, n_texts):
    texts, y, pool = planted(n_texts)
    model = TextClassifier(preset=preset, distill=mode == "student", random_state=0)
    model.fit(texts, y, X_unlabeled=None if mode == "alone" else pool)
    kinds = {own.kind for own in model._blend_.scorers}
    assert ("cnn" in kinds) == (preset == "accurate" and mode != "student")
    assert ("vectors" in kinds) == (mode == "pool")
    for own in model, model.compress("int8", 3000):
        assert_tells_nothing(own, tmp_path)
    assert model.score(*topics(300, 10, 3, signal=0.5, seed=2)) > 0.8


def test_a_regressor_frames_and_many_classes_tell_nothing_either(tmp_path):
    texts, y, pool = planted(150)
    frame = pd.DataFrame({"subject": texts, "body": texts, "who": pd.Categorical(texts)})[:60]
    with pytest.warns(UserWarning, match="free text"):
        of_frames = TextRegressor().fit(frame.drop(index=4), np.delete(y[:60], 4))
    student = TextClassifier(encoder=Thesaurus(), distill=True).fit(texts, y, X_unlabeled=pool)
    many = TextClassifier().fit(texts, np.arange(150) % 50)
    for model in of_frames, pickle.loads(pickle.dumps(student)), many:
        assert_tells_nothing(model, tmp_path)


def test_a_hidden_word_still_counts_and_is_explained(tmp_path):
    texts, y, _ = planted(150)
    model = TextClassifier(char_ngram_range=None, random_state=0).fit(texts, y)
    model = pickle.loads(pickle.dumps(model))
    parts = explain(model, "Dear ZEBULONQ, write to me", target=0)
    assert {"zebulonq", "write", "to", "write to"} == set(parts.features)
    assert parts.spans[parts.features.index("zebulonq")] == [(5, 13)]
    assert parts.contributions.sum() + parts.baseline == pytest.approx(parts.score, abs=1e-5)
    to_onnx(model, tmp_path / "model.onnx")
    new = ["пароль", "never seen", "zebulonq"]
    found = open_onnx(tmp_path / "model.onnx").run(None, {"text": new})[1]
    assert_allclose(found, model.predict_proba(new), atol=1e-5)
    assert found[0, 0] != found[1, 0] != found[2, 0]


@pytest.mark.parametrize("lengths", [{}, {"ngram_range": (2, 3), "char_ngram_range": None}])
def test_hiding_changes_no_answer(monkeypatch, lengths):
    texts = [f"{text} {chr(0x4E00 + i)}x{chr(97 + i % 26)}" for i, text in enumerate(["a b"] * 80)]
    new, y = [*texts, *(text[3:] for text in texts), "", "b a"], np.arange(80) % 3
    hidden = TextClassifier(random_state=0, **lengths).fit(texts, y)
    monkeypatch.setattr("sknbon._blend.linear_member.hide_rare_features", lambda model, *_: model)
    plain = TextClassifier(random_state=0, **lengths).fit(texts, y)
    assert texts[9][4].encode() in pickle.dumps(plain)
    assert texts[9][4].encode() not in pickle.dumps(hidden)
    assert_array_equal(hidden.predict_proba(new), plain.predict_proba(new))


@pytest.mark.parametrize("n_texts", [30, 150])
@pytest.mark.parametrize("number", [CARD, "4539 5787", "ab453957"])
def test_no_guess_at_a_long_number_is_answered(number, n_texts):
    texts, y = topics(n_texts, 10, 3)
    texts[0] = texts[1] = f"{texts[0]} card {number} please"
    model = TextClassifier(random_state=0).fit(texts, y)
    keys = np.concatenate([own.find_keys() for own in model._blend_.linear.featurizer.blocks])

    def is_learnt(part, symbols):
        key = np.array([seed_of(part)])
        for symbol in symbols:
            key = extend(key, symbol)
        return key[0] in keys

    assert is_learnt("words", hash_symbols(["card"]))
    assert is_learnt("subwords", np.array(list(map(ord, "plea")), np.uint64))
    assert not is_learnt("words", hash_symbols(number.split()))
    assert not is_learnt("stems", hash_symbols([own[:4] for own in number.split()]))
    if " " not in number:  # a short number is a word like any other
        assert not is_learnt("subwords", np.array(list(map(ord, "4539")), np.uint64))


def test_long_numbers_that_texts_share_are_learnt_and_so_are_their_common_parts():
    texts, y = topics(200, 6, signal=0)
    shared = [f"{text} {123456 + label}" for text, label in zip(texts, y, strict=True)]
    assert TextClassifier().fit(shared, y).predict(["123456", "123457"]).tolist() == [0, 1]
    phones = [f"{texts[i]} 0{77 + 13 * y[i]}{1000 + 37 * i}" for i in range(200)]
    assert TextClassifier().fit(phones, y).predict(["0779876", "0909876"]).tolist() == [0, 1]


def test_texts_of_nothing_but_secrets_are_refused():
    with pytest.raises(ValueError, match="nothing but long numbers"):
        TextClassifier().fit(["1111111", "2222222"], [0, 1])


@pytest.mark.usefixtures("without_trials")
@pytest.mark.parametrize("texts", [["one", "two", "six"], ["a once", "a twice", "a thrice"]])
def test_a_model_whose_texts_share_next_to_nothing_is_whole(texts):
    model = TextClassifier(preset="accurate", char_ngram_range=(5, 5)).fit(texts, [0, 1, 2])
    loaded = pickle.loads(pickle.dumps(model.compress("float32", 100)))
    assert loaded.predict(texts).tolist() == [0, 1, 2]
    assert np.isfinite(apply(model.fit(texts, [0, 1, 2], X_unlabeled=Corpus(["b"])), texts)).all()


def test_top_features_says_what_it_left_out():
    texts = ["lost my card", "the card is gone", "refund the payment", "my refund is late"]
    found = top_features(TextClassifier().fit(texts, ["card", "card", "refund", "refund"]), 3)
    assert [own[0][0] for own in found.values()] == ["card", "refund"]
    assert found.n_left_out == 4
    assert "Left out: 4 of the strongest" in str(found)
    assert type(pickle.loads(pickle.dumps(found))) is dict
    assert list(json.loads(json.dumps(found))) == ["card", "refund"]
    common = top_features(TextClassifier().fit(*topics(300, 8, signal=0.6)), 3)
    assert (common.n_left_out, str(common)) == (0, str(dict(common)))


def test_only_two_sources_of_one_scope_share_a_feature():
    census, other = Census(4), 1 << SCOPE_SHIFT
    indices = np.array([0, 1, 2, 1, 0, 0, 2, 3], np.int32)
    census.add_rows(np.array([0, 3, 4, 5, 8]), indices, np.array([0, 0, 1, other | 2]))
    assert census.is_shared.tolist() == [True, False, False, False]


def test_the_keys_of_saved_models_never_change():
    assert hash_symbols(["card", "", "é😀"]).tolist() == [
        13709840549685078423,
        0,
        7767427334110560901,
    ]
    assert extend(np.array([seed_of("words")]), hash_symbols(["card"])).tolist() == [
        7538109794105810996
    ]
