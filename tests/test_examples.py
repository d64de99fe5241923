"""The README's examples run as they are written. The quick start's are doctests."""

import re
import shlex
import textwrap
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from sknbon.__main__ import main
from sknbon._blend import recipes
from tests.helpers import open_onnx, synonyms

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    found = re.findall(rf"code-block:: {language}\n\n((?: +.*\n|\n)+)", text)
    assert found
    return list(map(textwrap.dedent, found))


def accuracy_of(path):
    texts, y = synonyms(90, 1)
    [labels] = open_onnx(path).run(["label"], {"text": texts})
    return (labels.astype(str) == y.astype(str)).mean()


@pytest.fixture(autouse=True)
def _readers_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts, y = synonyms(1500, 3)
    pd.DataFrame({"text": texts, "label": y}).to_csv("tickets.csv", index=False)
    pd.DataFrame({"text": synonyms(300, 2)[0]}).to_csv("pile.csv", index=False)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # PyTorch's
def test_the_readmes_python(monkeypatch, tmp_path):
    """A tiny encoder takes MiniLM's place; test_fine_tuning.py has the real one."""
    from tests.tiny_encoder import MINILM, build  # which skips without the extra

    build(tmp_path / MINILM)  # a folder comes before the hub
    monkeypatch.setattr(recipes, "TUNING", replace(recipes.TUNING, n_epochs=0))
    names = {}
    exec("".join(blocks("README.rst", "python")), names)
    assert names["paper"].score(*synonyms(90, 1)) > 0.9
    assert accuracy_of("student.onnx") > 0.9


def test_the_readmes_commands():
    for line in "".join(blocks("README.rst", "sh")).strip().splitlines():
        program, *arguments = shlex.split(line, comments=True)
        assert (program, main(arguments)) == ("sknbon", 0)
    assert len(pd.read_csv("to_label.csv")) == 100
    assert Path("report.html").stat().st_size
    assert accuracy_of("model.onnx") > 0.9
