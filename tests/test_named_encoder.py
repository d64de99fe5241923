"""Encoders by name or folder: with a stand-in for sentence-transformers, and with the real one."""

import os
import pickle
import sys
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score

from sknbon import Corpus, TextClassifier
from sknbon.__main__ import main
from sknbon._encoder import named
from tests.helpers import Thesaurus, synonyms

TEXTS, Y = synonyms(30)
MINILM = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture
def loads(monkeypatch, tmp_path):
    """List the loads from a stand-in, whose hub has "a/model" and whose folders have a factor."""
    loads = []

    class SentenceTransformer:
        def __init__(self, name, **settings):
            if name != "a/model" and not Path(name).is_dir():
                raise OSError("no connection")
            loads.append(settings)
            self.factor = 1 if name == "a/model" else int(Path(name, "factor").read_text())

        def encode(self, texts, **settings):
            return self.factor * Thesaurus().encode(texts)

    modules = {
        "sentence_transformers": SimpleNamespace(SentenceTransformer=SentenceTransformer),
        "huggingface_hub": SimpleNamespace(try_to_load_from_cache=lambda _, file: f"abc/{file}"),
    }
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    monkeypatch.setattr(named, "_loaded", {})
    monkeypatch.chdir(tmp_path)
    return loads


def test_it_is_loaded_once_and_only_to_fit_or_predict(loads):
    model = TextClassifier(encoder="a/model")
    assert cross_val_score(model, TEXTS, Y, cv=3).mean() > 0.9
    saved = pickle.dumps(model.fit(TEXTS, Y))
    named._loaded.clear()
    model = pickle.loads(saved)
    assert len(loads) == 1
    assert model.score(*synonyms(90, 1)) > 0.9
    assert [(own["revision"], own["trust_remote_code"]) for own in loads] == [
        (None, False),
        ("abc", False),
    ]


def test_a_folder_may_move_but_not_change(loads, tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "old/factor").write_text("1")
    model = pickle.loads(pickle.dumps(TextClassifier(encoder=tmp_path / "old").fit(TEXTS, Y)))
    (tmp_path / "old").rename("new")
    with pytest.raises(OSError, match=r"no cached copy.*no network"):
        model.predict(TEXTS)
    assert model.set_params(encoder="new").score(TEXTS, Y) == 1
    (tmp_path / "new/factor").write_text("-1")
    os.utime(tmp_path / "new/factor", (0, 0))
    with pytest.raises(ValueError, match="not the one that this model was fitted with"):
        model.predict(TEXTS)


def test_the_command_line_distils(loads, monkeypatch, capsys):
    pd.DataFrame({"text": TEXTS, "label": Y}).to_csv("few.csv")
    Path("pool.txt").write_text("\n".join(synonyms(1500, 2)[0]), encoding="utf-8")
    pd.DataFrame({"text": synonyms(90, 1)[0]}).to_csv("new.csv")
    train = ["train", "few.csv", "--encoder", "a/model", "--distill", "--output", "model"]
    assert main(train) == 1
    assert "--distill needs --unlabeled" in capsys.readouterr().err
    assert main([*train, "--unlabeled", "pool.txt"]) == 0
    named._loaded.clear()
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    assert main(["predict", "model", "new.csv", "--output", "out.csv"]) == 0
    assert (pd.read_csv("out.csv")["prediction"] == synonyms(90, 1)[1]).mean() > 0.85
    assert main([*train, "--unlabeled", "pool.txt"]) == 1
    assert "[encoder]" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore")  # those of PyTorch and the hub's client
def test_minilm_teaches_words_that_no_labelled_text_has():
    pytest.importorskip("sentence_transformers", reason="needs the extra encoder")
    try:
        named.load(MINILM, None, "cpu")
    except OSError:
        pytest.skip("needs all-MiniLM-L6-v2, from the network or the cache")
    names = ["animal", "fruit"]
    pool = ["a dog", "the horse", "my cat", "a tiger", "a mango", "the apple", "my pear", "a plum"]
    model = pickle.loads(pickle.dumps(TextClassifier(encoder=MINILM).fit(names, names)))
    assert len(model._fingerprint_.revision) == 40
    assert len(pickle.dumps(model)) < 100_000
    named._loaded.clear()
    assert model.predict(["wolves", "bananas \ud83d"]).tolist() == names
    model.set_params(distill=True).fit(names, names, X_unlabeled=Corpus(pool))
    assert model.predict(["horses", "mangoes"]).tolist() == names
