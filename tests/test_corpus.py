import bz2
import gzip
import lzma
import pickle

import pandas as pd
import pytest

from sknbon import Corpus

LINES = ["crème brûlée", "配送\u0085很快 👍", "last"]
CLEAN = "\n".join(LINES) + "\n"
FILES = {
    "clean": CLEAN.encode(),
    "no last line break": CLEAN.rstrip().encode(),
    "BOM": CLEAN.encode("utf-8-sig"),
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "CR": CLEAN.replace("\n", "\r").encode(),
    "blank lines": ("\n" + CLEAN.replace("\n", " \n\t\n\n")).encode(),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16, big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-le"),
    "UTF-32": CLEAN.encode("utf-32"),
    "gzip": gzip.compress(CLEAN.encode("utf-16")),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode("utf-8-sig")),
}


@pytest.mark.parametrize("form", FILES)
def test_files_give_the_texts_of_the_clean_one(tmp_path, form):
    (tmp_path / "texts").write_bytes(FILES[form])
    corpus = Corpus.from_lines(str(tmp_path / "texts"))
    assert list(corpus) == list(pickle.loads(pickle.dumps(corpus))) == LINES
    assert list(Corpus.from_lines([tmp_path / "texts"] * 2)) == LINES * 2


def test_undecodable_bytes_give_the_file_and_the_line(tmp_path):
    (tmp_path / "old.txt").write_bytes(b"fine\n\n" * 5000 + b"caf\xe9\n")
    with pytest.raises(ValueError, match=r"Line 10001 of .*old.txt.*encoding="):
        list(Corpus.from_lines(tmp_path / "old.txt"))
    assert list(Corpus.from_lines(tmp_path / "old.txt", encoding="cp1252"))[-1] == "café"


@pytest.mark.parametrize("name", ["texts.gz", "texts.txt"])
@pytest.mark.parametrize("form", ["clean", "xz"])
def test_the_contents_tell_the_compression_and_not_the_name(tmp_path, name, form):
    (tmp_path / name).write_bytes(FILES[form])
    assert list(Corpus.from_lines(tmp_path / name)) == LINES


def test_a_broken_utf_16_file_gives_the_line(tmp_path):
    (tmp_path / "cut").write_bytes(("a\r\n" * 9000 + "\ud83d b").encode("utf-16", "surrogatepass"))
    with pytest.raises(ValueError, match="Line 9001 of"):
        list(Corpus.from_lines(tmp_path / "cut"))


def test_other_bad_files_are_named(tmp_path):
    path = tmp_path / "texts"
    with pytest.raises(FileNotFoundError, match="texts"):
        Corpus.from_lines(path)
    with pytest.raises(ValueError, match="at least one file"):
        Corpus.from_lines(tmp_path.glob("*.txt"))
    for text in ("привет мир", "привет\nмир"):
        path.write_bytes(text.encode("utf-16-le"))
        with pytest.raises(ValueError, match="utf-16-le"):
            list(Corpus.from_lines(path))
    path.write_bytes(FILES["xz"][:-9])
    with pytest.raises(OSError, match="texts cannot be read"):
        list(Corpus.from_lines(path))


@pytest.mark.parametrize("wrap", [list, iter, pd.Series, pd.DataFrame, Corpus])
def test_a_corpus_can_be_read_twice_and_has_no_length(wrap):
    corpus = Corpus(wrap(LINES))
    assert list(corpus) == list(corpus) == LINES
    assert not any(hasattr(corpus, name) for name in ("__len__", "shape", "__array__"))


def test_a_bare_string_is_refused():
    with pytest.raises(ValueError, match="from_lines"):
        Corpus("texts.txt")


def test_blank_lines_can_keep_their_rows(tmp_path):
    (tmp_path / "texts").write_bytes(b"\xef\xbb\xbf\r\na\r\n \r\nb\r\n")
    assert list(Corpus.from_lines(tmp_path / "texts", keep_blank=True)) == ["", "a", "", "b"]
