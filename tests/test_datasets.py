import dataclasses
import functools
import hashlib
import http.server
import io
import sys
import tarfile
import threading

import numpy as np
import pytest

from sknbon.datasets import (
    fetch_20news,
    fetch_imdb,
    fetch_mr,
    fetch_reuters,
    fetch_rt2k,
    fetch_trec,
    load_docstrings,
)
from sknbon.datasets._rows import read_rows, write_rows
from sknbon.datasets._sources import SOURCES


def archive(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


IMDB = archive(
    {
        "aclImdb/train/pos/0_9.txt": "Très<br />bien\u0085\u2028!".encode(),
        "aclImdb/train/neg/10_1.txt": b"tenth",
        "aclImdb/train/neg/2_3.txt": b"second",
        "aclImdb/train/unsup/0_0.txt": b"unrated",
        "aclImdb/train/urls_pos.txt": b"not a review",
        "aclImdb/test/neg/0_2.txt": b"test",
    }
)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SKNBON_DATA", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def publish(tmp_path, monkeypatch, cache):
    """Serve files on loopback in place of a set's own, and return their paths."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def publish(name, *contents):
        files = {}
        for i, content in enumerate(contents):
            (tmp_path / f"{name}{i}").write_bytes(content)
            url = f"http://127.0.0.1:{server.server_port}/{name}{i}"
            files[url] = hashlib.sha256(content).hexdigest()
        monkeypatch.setitem(SOURCES, name, dataclasses.replace(SOURCES[name], files=files))
        return sorted(tmp_path.glob(f"{name}?"))

    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield publish
        server.shutdown()


def test_imdb_is_downloaded_once(publish, cache):
    [served] = publish("imdb", IMDB)
    train = fetch_imdb()
    assert train.data == ["second", "tenth", "Très\nbien\u0085\u2028!"]
    assert train.target.tolist() == [0, 0, 1]
    assert train.target_names == ["neg", "pos"]
    served.unlink()
    assert fetch_imdb(subset="unsup", return_X_y=True) == (["unrated"], None)
    assert {path.name for path in (cache / "imdb").iterdir()} == {
        f"{subset}.jsonl.xz" for subset in ("train", "test", "unsup")
    }
    assert read_rows(cache / "imdb/test.jsonl.xz") == [{"text": "test", "label": "neg"}]


def test_a_wrong_checksum_leaves_nothing(publish, cache):
    [served] = publish("imdb", IMDB)
    served.write_bytes(IMDB[:-1])
    with pytest.raises(ValueError, match="SHA256"):
        fetch_imdb()
    assert list((cache / "imdb").iterdir()) == []


def test_a_failed_write_leaves_nothing(tmp_path):
    with pytest.raises(TypeError):
        write_rows(tmp_path / "train.jsonl.xz", [{"text": "a"}, {"text": object()}])
    assert list(tmp_path.iterdir()) == []


def test_errors_say_what_to_do(cache, monkeypatch):
    monkeypatch.setitem(sys.modules, "pooch", None)
    with pytest.raises(ImportError, match="'datasets' extra"):
        fetch_imdb()
    with pytest.raises(OSError, match="download_if_missing"):
        fetch_imdb(download_if_missing=False)
    with pytest.raises(ValueError, match="subset must"):
        fetch_imdb(subset="dev")
    (cache / "imdb").mkdir(parents=True)
    (cache / "imdb/train.jsonl.xz").write_bytes(b"cut short")
    with pytest.raises(OSError, match="Delete it"):
        fetch_imdb()


def test_docstrings():
    train, test, both = (load_docstrings(subset=name) for name in ("train", "test", "all"))
    assert sorted(train.data + test.data) == sorted(set(both.data))
    assert 1500 < len(both.data) < 3500
    assert np.bincount(both.target).min() >= 100
    assert train.target_names == test.target_names
    assert not set(train.groups) & set(test.groups)
    assert not any(">>>" in text for text in both.data)


def test_mr(publish):
    files = {"rt-polarity.pos": b"wait \x85 fine \n", "rt-polarity.neg": b"clich\xe9 \ndull \n"}
    publish("mr", archive({f"rt-polaritydata/{name}": text for name, text in files.items()}))
    texts, y = fetch_mr(return_X_y=True)
    assert (texts, y.tolist()) == (["cliché", "dull", "wait … fine"], [0, 0, 1])


def test_rt2k(publish):
    files = {"pos/cv099_1.txt": b"fine\n", "neg/cv900_2.txt": b"dull\n", "neg/cv100_3.txt": b"bad"}
    publish("rt2k", archive({f"txt_sentoken/{name}": text for name, text in files.items()}))
    reviews = fetch_rt2k()
    assert reviews.data == ["bad", "dull\n", "fine\n"]
    assert (reviews.target.tolist(), reviews.folds.tolist()) == ([0, 0, 1], [1, 9, 0])


def test_trec(publish):
    publish("trec", b"NUM:dist How far ?\nHUM:ind Who is Jos\xe9 ?\n", b"LOC:city Where ?\n")
    train = fetch_trec()
    assert train.data == ["How far ?", "Who is José ?"]
    assert [train.target_names[i] for i in train.target] == ["NUM", "HUM"]
    assert fetch_trec(subset="test").data == ["Where ?"]


def test_20news(publish):
    files = {"train/sci.med/10": b"\xe9", "train/sci.med/9": b"nine", "test/sci.med/1": b"test"}
    publish("20news", archive({f"20news-bydate-{name}": text for name, text in files.items()}))
    assert fetch_20news().data == ["nine", "é"]
    assert fetch_20news(subset="test").target_names == ["sci.med"]


def test_reuters(publish):
    def story(side, topics, text, has_topics="YES"):
        topics = "".join(f"<D>{topic}</D>" for topic in topics.split())
        return (
            f'<REUTERS TOPICS="{has_topics}" LEWISSPLIT="{side}" NEWID="1">\n<TOPICS>{topics}'
            f"</TOPICS><PLACES><D>usa</D></PLACES>\n<TEXT{text}</TEXT>\n</REUTERS>\n"
        )

    full = ">&#2;<TITLE>CROP</TITLE>\n<DATELINE>X - </DATELINE><BODY>&lt;A> up\n&#3;</BODY>"
    stories = [
        story("TRAIN", "wheat grain rare", full),
        story("TRAIN", "grain", ' TYPE="BRIEF">&#2;\n***<TITLE>SHORT\n</TITLE>Blah.\n&#3;'),
        story("TRAIN", "rare", full),
        story("TRAIN", "grain", full, has_topics="NO"),
        story("NOT-USED", "grain", full),
        story("TEST", "grain wheat", ' TYPE="UNPROC">&#2;\nRAW\n text&#3;'),
    ]
    publish("reuters", archive({"reut2-000.sgm": "".join(stories).encode()}))
    train = fetch_reuters()
    assert train.data == ["CROP\n<A> up", "SHORT"]
    assert (train.target_names, train.target.tolist()) == (["grain", "wheat"], [[1, 1], [1, 0]])
    assert fetch_reuters(subset="test").data == ["RAW\n text"]
