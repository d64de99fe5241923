"""The README's examples, and the quick start's commands, run as they are written."""

import re
import shlex
import textwrap
from pathlib import Path
from types import SimpleNamespace

import onnxruntime
import pandas as pd
import pytest

from sknbon.__main__ import main
from tests.helpers import Thesaurus, synonyms

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    found = re.findall(rf"code-block:: {language}\n\n((?: +.*\n|\n)+)", text)
    assert found
    return list(map(textwrap.dedent, found))


def accuracy_of(path):
    texts, y = synonyms(90, 1)
    return (
        onnxruntime.InferenceSession(path).run(["label"], {"text": texts})[0].astype(int) == y
    ).mean()


@pytest.fixture(autouse=True)
def _readers_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts, y = synonyms(1500, 3)
    for name in "tickets.csv", "labelled.csv":
        pd.DataFrame({"text": texts, "label": y}).to_csv(name, index=False)
    pd.DataFrame({"text": synonyms(300, 2)[0]}).to_csv("new.csv", index=False)


def test_the_readmes_python(monkeypatch):
    """A stand-in takes MiniLM's place; test_named_encoder.py has the real one."""
    stand_in = SimpleNamespace(
        encode=Thesaurus().encode,
        probes=Thesaurus().encode(["a"]),
        revision=None,
        window=None,
        is_stand_in=False,
    )
    monkeypatch.setattr("sknbon._encoder.named._load", lambda *_: stand_in)
    monkeypatch.setattr("sknbon._encoder.named._loaded", {})
    exec("".join(blocks("README.rst", "python")), {})
    assert accuracy_of("student.onnx") > 0.9


@pytest.mark.parametrize("page", ["README.rst", "docs/quickstart.rst"])
def test_the_commands(page):
    for line in "".join(blocks(page, "sh")).strip().splitlines():
        program, *arguments = shlex.split(line, comments=True)
        assert (program, main(arguments)) == ("sknbon", 0)
    assert len(pd.read_csv("to_label.csv")) == 50
    assert Path("report.html").stat().st_size
    assert accuracy_of("model.onnx") > 0.9
