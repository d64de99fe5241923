"""The preprocessors "html" and "mail", and the note on rows that a model is unsure of."""

import pickle

import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

from sknbon import Corpus, NgramExtractor, TextClassifier
from sknbon._text import cleaners
from sknbon.export import to_onnx
from tests.helpers import LABELS, TEXT_READERS, TEXTS, Thesaurus, apply, name_of, synonyms, topics


def words(text, preprocessor):
    extractor = NgramExtractor(ngram_range=(1, 1), preprocessor=preprocessor)
    return " ".join(pickle.loads(pickle.dumps(extractor.build_analyzer()))(text))


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<title>T</title><style>p {}</style><p>A <b>wo</b>rd<o:p>&nbsp;</o:p></p>", "a word"),
        ("<td>a</td><td>b</td><table><td>c<td>d</table>e<br>f<li>g", "ab c d e f g"),
        ("&#1087;&#x440;&eacute; &amp; 1 < 2", "прé & 1 < 2"),
        ("<!--[if mso]>x<![endif]-->a<script>b</script><p hidden>c<i hidden>d</i></p>", "a"),
        ('<div style="DISPLAY: none">a</div>b', "b"),
        ('<meta charset="koi8-r">привет', "привет"),
        ("<div>" * 3000 + "deep", "deep"),
        ("half \ud83d a pair", "half a pair"),
        ("<p>a\ud800b", "a b"),
        ("<html hidden><p>a", "a"),
        ("price<limit, my <style> is <a@b>", "price < limit , my < style > is < a @ b >"),
        ("", ""),
    ],
    ids=range(12),
)
def test_html_gives_the_visible_text(html, expected):
    assert words(html, "html") == words(html, "mail") == expected


@pytest.mark.parametrize(
    "mail",
    [
        "New\r\n\r\nOn Mon, 3 Jun 2024, Support <help@example.com> wrote:\r\n> old\r\n> older",
        "New\n-----Original Message-----\nFrom: Support\nSent: Monday\n\nold",
        "New\n\nAm 03.06.2024 um 10:00 schrieb Support:\n> alt",
        "On Monday, Support wrote:\n> old\n\nNew",
        "<p>On Monday, Support wrote:</p><blockquote>old<blockquote>x</blockquote></blockquote>New",
        "<p>New</p><blockquote type=cite>an older request</blockquote>",
        "<div>New</div><p>On Mon, S &lt;<a>h@example.com</a>&gt; wrote:<br></p><blockquote>old",
        "<p>New</p><p><b>From:</b> Support<br>\n<b>Sent:</b> Monday<br>\n<b>Subject:</b> Re</p>old",
    ],
)
def test_mail_drops_what_is_quoted(mail):
    assert words(mail, "mail") == "new"
    assert len(words(mail, "html")) > 10


def test_a_mail_that_only_forwards_keeps_its_text():
    assert words("-----Original Message-----\nmy card", "mail").endswith("my card")


@pytest.mark.parametrize("estimator", TEXT_READERS, ids=name_of)
def test_every_estimator_takes_the_names(estimator):
    model, pages = clone(estimator), [f"<p class=x>{text.upper()}</p>" for text in TEXTS]
    getattr(model, "vectorizer", model).set_params(preprocessor="html")
    loaded = pickle.loads(pickle.dumps(model.fit(pages, LABELS)))
    assert_array_equal(apply(loaded, pages), apply(clone(estimator).fit(TEXTS, LABELS), TEXTS))


def test_an_encoder_reads_the_cleaned_texts():
    texts, y = synonyms(60)
    pages = [f"<p>{text}</p>" for text in texts]
    model = TextClassifier(encoder=Thesaurus(), preprocessor="html")
    model.fit(pages[:30], y[:30], X_unlabeled=Corpus(pages[30:50])).predict(pages[50:])
    assert set(texts) <= set(model.encoder.seen)
    assert not set(pages) & set(model.encoder.seen)


def test_refusals(tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="Clean the texts first"):
        to_onnx(TextClassifier(preprocessor="mail").fit(TEXTS, LABELS), tmp_path / "model.onnx")
    with pytest.raises(ValueError, match="'html', 'mail', a callable or None"):
        TextClassifier(preprocessor="HTML").fit(TEXTS, LABELS)
    cleaners.find_cleaner.cache_clear()
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(ImportError, match=r"extra, \[html\]"):
        TextClassifier(preprocessor="html").fit(TEXTS, LABELS)


def test_the_commands_say_when_rows_are_unlike_the_training_ones(run):
    for name, seed in ("train.csv", 0), ("new.csv", 1):
        texts, y = topics(300, 8, 3, signal=0.5, seed=seed)
        pd.DataFrame({"text": texts, "label": y}).to_csv(name, index=False)
    escaped = ["".join(f"&#{ord(c)};" for c in text) for text in texts]
    pd.DataFrame({"text": escaped, "label": y}).to_csv("escaped.csv", index=False)
    run("train train.csv --output plain")
    run("train train.csv --preprocessor html --output cleaning")
    for command in "predict", "evaluate":
        assert run(f"{command} plain new.csv")[2] == run(f"{command} cleaning escaped.csv")[2] == ""
        assert "far less sure" in run(f"{command} plain escaped.csv")[2]
    mixed = [f"{text} {texts[i - 100]}" for i, text in enumerate(texts)]
    pd.DataFrame({"text": mixed}).to_csv("mixed.csv")
    assert "far less sure" in run("predict plain mixed.csv")[2]
    assert "t0w" in run("cluster escaped.csv --preprocessor html")[1]
