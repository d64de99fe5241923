"""Encoders by name or folder: tiny ones that are built here, with no hub; and the real MiniLM."""

import os
import pickle
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import cross_val_score

from sknbon import Corpus, TextClassifier
from sknbon.__main__ import main
from sknbon._encoder import hub, named, precision
from sknbon._encoder.encoder import Encoder
from tests.helpers import run_python, synonyms
from tests.tiny_encoder import MINILM, build, edit, library, require_minilm, torch, transformers

pytestmark = pytest.mark.filterwarnings("ignore")  # those of PyTorch and the hub's client

(TEXTS, Y), (TEST, Y_TEST) = synonyms(30), synonyms(90, 1)
COMMIT, OTHER_COMMIT = "a" * 40, "b" * 40


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return build(tmp_path_factory.mktemp("original"))


@pytest.fixture
def folder(original, tmp_path, monkeypatch):
    monkeypatch.setattr(named, "_loaded", {})
    monkeypatch.chdir(tmp_path)
    return Path(shutil.copytree(original, "models/mini"))


@pytest.fixture
def snapshot(folder, tmp_path, monkeypatch):
    """Return the folder of "a/model" in a cache at SENTENCE_TRANSFORMERS_HOME. There is no hub."""
    monkeypatch.setenv("SENTENCE_TRANSFORMERS_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    repository = tmp_path / "cache" / "models--a--model"
    (repository / "refs").mkdir(parents=True)
    (repository / "refs" / "main").write_text(COMMIT)
    return Path(shutil.copytree(folder, repository / "snapshots" / COMMIT))


@pytest.fixture
def opened(monkeypatch):
    """List the settings of each opening of a model."""
    calls, open_ = [], hub._open
    monkeypatch.setattr(hub, "_open", lambda name, **own: calls.append(own) or open_(name, **own))
    return calls


def reopen(model):
    named._loaded.clear()
    return pickle.loads(pickle.dumps(model))


def test_it_is_loaded_once_and_only_to_fit_or_predict(snapshot, opened):
    model = TextClassifier(encoder="a/model")
    assert cross_val_score(model, TEXTS, Y, cv=3).mean() > 0.9
    state = torch.get_rng_state()
    model = reopen(model.fit(TEXTS, Y))
    assert len(opened) == 1
    assert model.score(TEST, Y_TEST) > 0.9
    assert [own["revision"] for own in opened] == [None, COMMIT]
    assert torch.equal(state, torch.get_rng_state())


def test_offline_the_probes_judge_a_copy_at_another_commit(snapshot, opened):
    model = TextClassifier(encoder="a/model").fit(TEXTS, Y)
    expected, moved = model.predict_proba(TEST), snapshot.rename(snapshot.with_name(OTHER_COMMIT))
    (snapshot.parents[1] / "refs" / "main").write_text(OTHER_COMMIT)
    model = reopen(model)
    assert_allclose(model.predict_proba(TEST), expected)
    opened.clear()
    model.predict(TEST)
    assert not opened
    build(moved, seed=1)
    with pytest.raises(ValueError, match="not the one that this model was fitted with"):
        reopen(model).predict(TEST)


PARTS = [
    "tokenizer*",
    "tokenizer.json",
    "modules.json",
    "sentence_bert_config.json",
    "1_Pooling/config.json",
    "model.safetensors",
]


@pytest.mark.parametrize("lost", PARTS)
def test_a_part_of_a_cached_model_is_never_used(snapshot, lost):
    fitted = TextClassifier(encoder="a/model").fit(TEXTS, Y)
    for path in snapshot.glob(lost):
        path.unlink()
    with pytest.raises((OSError, ValueError), match=r"no whole cached copy|not the one"):
        reopen(fitted).predict(TEST)
    with pytest.raises(OSError, match="no whole cached copy"):
        TextClassifier(encoder="a/model").fit(TEXTS, Y)


@pytest.mark.parametrize("lost", PARTS)
def test_what_the_cache_lacks_is_downloaded(snapshot, folder, monkeypatch, lost):
    open_ = hub._open

    def download(name, **settings):
        if not settings.get("local_files_only"):
            shutil.copytree(folder, snapshot, dirs_exist_ok=True)
        return open_(name, **settings)

    for path in snapshot.glob(lost):
        path.unlink()
    monkeypatch.setattr("huggingface_hub.model_info", lambda *_, **__: None)
    monkeypatch.setattr(hub, "_open", download)
    model = TextClassifier(encoder="a/model").fit(TEXTS, Y)
    assert (model._fingerprint_.window, model._fingerprint_.revision) == (38, COMMIT)
    assert model.score(TEST, Y_TEST) > 0.9


def test_a_folder_without_its_tokenizer_is_refused(folder):
    (folder / "tokenizer.json").unlink()
    with pytest.raises(OSError, match="holds no whole encoder"):
        TextClassifier(encoder=folder).fit(TEXTS, Y)


@pytest.mark.parametrize(
    ("changes", "fault"),
    [({"num_hidden_layers": 2}, "left random"), ({"model_type": "novel"}, "needs the code")],
)
def test_a_model_that_needs_its_own_code_is_refused(folder, changes, fault):
    (folder / "own.py").write_text("open('ran', 'w')")
    classes = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    edit(folder / "config.json", auto_map=classes, **changes)
    with pytest.raises(ValueError, match=f"{fault}.*pass the object") as caught:
        TextClassifier(encoder=folder).fit(TEXTS, Y)
    assert "trust_remote_code" not in str(caught.value)
    assert not Path("ran").exists()


def test_weights_that_are_never_used_may_be_missing(folder):
    transformers.BertModel.from_pretrained(folder, add_pooling_layer=False).save_pretrained(folder)
    assert TextClassifier(encoder=folder).fit(TEXTS, Y).score(TEST, Y_TEST) > 0.9


def test_a_folder_may_move_but_not_change(folder):
    model = reopen(TextClassifier(encoder=folder).fit(TEXTS, Y))
    folder.rename("new")
    with pytest.raises(OSError, match="no whole cached copy"):
        model.set_params(encoder=folder.absolute()).predict(TEXTS)
    assert model.set_params(encoder="new").score(TEXTS, Y) == 1
    build(Path("new"), seed=1)
    with pytest.raises(ValueError, match="not the one that this model was fitted with"):
        model.predict(TEXTS)


def test_the_commands_find_a_folder_from_anywhere(folder, tmp_path, monkeypatch, capsys):
    pd.DataFrame({"text": TEXTS, "label": Y}).to_csv("few.csv")
    assert main(["train", "few.csv", "--encoder", "models/mini", "--output", "model"]) == 0
    monkeypatch.chdir("models")
    assert main(["predict", "../model", "../few.csv"]) == 0
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    Path("mini").rename("moved")
    for command, *more in ["predict"], ["suggest", "--label", "new"], ["evaluate"]:
        assert main([command, "../model", "../few.csv", *more]) == 1
        assert "--encoder" in capsys.readouterr().err
        assert main([command, "../model", "../few.csv", *more, "--encoder", "moved"]) == 0


def test_the_commands_cluster_with_an_encoder(folder):
    texts, y = synonyms(150)
    pd.DataFrame({"text": texts, "topic": y}).to_csv("pile.csv")
    options = ["pile.csv", "--encoder", "models/mini", "--n", "3", "--output", "out.csv"]
    assert main(["cluster", *options]) == 0
    assert pd.read_csv("out.csv").groupby("cluster")["topic"].nunique().tolist() == [1, 1, 1]
    assert main(["suggest", *options]) == 0
    assert sorted(pd.read_csv("out.csv")["topic"]) == [0, 1, 2]


@pytest.mark.parametrize("more", [[], ["--unlabeled", "pool.txt"]])
def test_the_command_line_distils(folder, monkeypatch, capsys, more):
    pd.DataFrame({"text": TEXTS, "label": Y}).to_csv("few.csv")
    Path("pool.txt").write_text("\n".join(synonyms(1500, 2)[0]), encoding="utf-8")
    pd.DataFrame({"text": TEST}).to_csv("new.csv")
    train = ["train", "few.csv", "--encoder", "models/mini", "--distill", "--output", "model"]
    assert main(["train", "few.csv", "--distill", "--output", "model"]) == 1
    assert "--distill needs --unlabeled" in capsys.readouterr().err
    assert main([*train, *more]) == 0
    named._loaded.clear()
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    assert main(["predict", "model", "new.csv", "--output", "out.csv"]) == 0
    assert (pd.read_csv("out.csv")["prediction"] == Y_TEST).mean() > 0.85
    assert main([*train, *more]) == 1
    assert "[encoder]" in capsys.readouterr().err


@pytest.mark.parametrize("n_words", [38, 50, 500])
@pytest.mark.parametrize("load", [str, lambda own: library.SentenceTransformer(str(own))])
def test_the_end_of_a_long_text_is_read(folder, load, n_words):
    def after_notice(texts):
        return ["notice " * n_words + text for text in texts]

    model = TextClassifier(encoder=load(folder)).fit(after_notice(TEXTS), Y)
    assert model.score(after_notice(TEST), Y_TEST) > 0.9


def test_a_released_model_still_cuts_long_texts(folder):
    model = TextClassifier(encoder=folder).fit(TEXTS, Y)
    state = model.__getstate__()
    keys = "width", "name", "revision", "probes"
    model.__setstate__(state | {"_fingerprint_": {k: state["_fingerprint_"][k] for k in keys}})
    vectors = model._predictor().reader.read([TEST[0] * 8 + own for own in TEST[:2]]).encoded
    assert_allclose(*vectors, atol=1e-6)


def test_a_prefix_is_added_as_the_manual_says(folder):
    prompts = {"prompts": {"query": "notice "}, "default_prompt_name": "query"}
    library.SentenceTransformer(str(folder), **prompts).save("prefixed", create_model_card=False)
    plain, prefixed = (Encoder.for_fit(own, "cpu", 1) for own in (folder, "prefixed"))
    assert_allclose(prefixed.encode(TEXTS), plain.encode([f"notice {own}" for own in TEXTS]), 1e-5)
    assert prefixed.source.window == plain.source.window - 1


def test_a_path_stays_a_text_for_a_model_that_sees_pictures(folder, monkeypatch):
    monkeypatch.setattr(precision, "_has_instructions", lambda: False)  # to compare in float32
    image = pytest.importorskip("PIL.Image", reason="needs Pillow")
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
    sizes["num_attention_heads"] = 1
    letters = ["<|startoftext|>", *"abcdefghijklmnopqrstuvwxyz.", "<|endoftext|>"]
    ids = {"bos_token_id": 0, "eos_token_id": 28, "vocab_size": 29}
    config = transformers.CLIPConfig(
        text_config=sizes | ids, vision_config=sizes | {"image_size": 32}, projection_dim=8
    )
    transformers.CLIPModel(config).save_pretrained("clip")
    tokenizer = transformers.CLIPTokenizer({own: i for i, own in enumerate(letters)}, [])
    pictures = transformers.CLIPImageProcessor(size=32, crop_size=32)
    transformers.CLIPProcessor(pictures, tokenizer).save_pretrained("clip")
    model = library.SentenceTransformer("clip")
    as_text = model.encode(["cat.png"], normalize_embeddings=True)
    image.new("RGB", (32, 32)).save("cat.png")
    assert not np.allclose(model.encode(["cat.png"], normalize_embeddings=True), as_text, atol=0.01)
    assert_allclose(Encoder.for_fit("clip", "cpu", 1).encode(["cat.png"]), as_text, atol=1e-5)


def test_n_jobs_bounds_torch_during_our_calls(folder, monkeypatch):
    seen, before = set(), torch.get_num_threads()
    forward = library.SentenceTransformer.forward
    monkeypatch.setattr(
        library.SentenceTransformer,
        "forward",
        lambda *given, **more: seen.add(torch.get_num_threads()) or forward(*given, **more),
    )
    torch.set_num_threads(3)
    try:
        TextClassifier(encoder=folder, n_jobs=1).fit(TEXTS, Y).predict(TEST)
        assert (seen, torch.get_num_threads()) == ({1}, 3)
    finally:
        torch.set_num_threads(before)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_process_may_fork_after_predicting(original):
    code = f"""
import os, signal, torch, sknbon
from tests.helpers import synonyms
torch.set_num_threads(2)
model = sknbon.TextClassifier(encoder={str(original)!r}, n_jobs=2).fit(*synonyms(30))
texts = [text * 7 for text in synonyms(200, 1)[0]]
expected = model.predict(texts)
sknbon._encoder.named.load(model.encoder, None, "cpu", 2).recent.clear()
if not os.fork():
    signal.alarm(60)
    os._exit(int((model.predict(texts) != expected).any()))
print(os.wait()[1])
"""
    assert run_python(code) == "0"


def test_minilm_teaches_words_that_no_labelled_text_has():
    require_minilm()
    names = ["animal", "fruit"]
    pool = ["a dog", "the horse", "my cat", "a tiger", "a mango", "the apple", "my pear", "a plum"]
    model = pickle.loads(pickle.dumps(TextClassifier(encoder=MINILM).fit(names, names)))
    assert len(model._fingerprint_.revision) == 40
    assert len(pickle.dumps(model)) < 100_000
    named._loaded.clear()
    assert model.predict(["wolves", "bananas \ud83d"]).tolist() == names
    model.set_params(distill=True).fit(names, names, X_unlabeled=Corpus(pool))
    assert model.predict(["horses", "mangoes"]).tolist() == names
