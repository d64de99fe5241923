"""The layout, the API page and the manual's tables are what they say."""

import ast
import re
from importlib.util import resolve_name
from pathlib import Path

import pytest

import sknbon
from benchmarks import __main__ as command
from benchmarks import pages, results
from benchmarks.markup import Sheet, contest
from benchmarks.measure import Row
from benchmarks.suite_tables import count_outcomes
from sknbon import datasets, distributed, export, inspection

ROOT = Path(__file__).parents[1]
LAYERS = [
    "_runtime",
    "_text",
    "_supervised",
    "_bag",
    "_frames",
    "_linear _embedding _cnn _encoder",
    "_blend",
    "_clustering",
    "datasets distributed export inspection",
    "_cli",
    "__init__ __main__",
]
HEIGHT = {name: height for height, layer in enumerate(LAYERS) for name in layer.split()}


def packages_imported(source, module):
    """Return the children of sknbon that a module imports, in any way of writing it."""
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parent = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            names += [f"{parent}.{alias.name}" for alias in node.names]
    paths = (f"{name}.__init__".split(".") for name in names)
    return {path[1] for path in paths if path[0] == "sknbon"}


def faults_of(source, module):
    package = module.split(".")[1]
    if package not in HEIGHT:
        return [f"{package} is not in the layout"]
    others = packages_imported(source, module) - {package}
    return [other for other in others if HEIGHT.get(other, len(LAYERS)) >= HEIGHT[package]]


def test_imports_run_down_the_layout():
    faults = {}
    for path in (ROOT / "sknbon").rglob("*.py"):
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        faults[module] = faults_of(path.read_text(encoding="utf-8"), module)
    assert {module.split(".")[1] for module in faults} == set(HEIGHT)
    assert {module: own for module, own in faults.items() if own} == {}


@pytest.mark.parametrize(
    ("source", "module"),
    [
        ("", "sknbon._new.solver"),
        ("import sknbon._cnn.estimators.base", "sknbon._embedding.base"),
        ("import sknbon", "sknbon._bag.table"),
        ("from sknbon import Corpus", "sknbon._bag.table"),
        ("def f():\n from .._bag import table", "sknbon._text.tokens"),
    ],
)
def test_the_layout_test_sees_each_kind_of_fault(source, module):
    assert faults_of(source, module)


def test_the_api_page_lists_what_is_public():
    public = set(sknbon.__all__)
    for module in (datasets, distributed, export, inspection):
        names = {name for name in vars(module) if not name.startswith("_")}
        assert names == set(module.__all__)
        public |= {f"{module.__name__.removeprefix('sknbon.')}.{name}" for name in names}
    page = (ROOT / "docs" / "api.rst").read_text(encoding="utf-8")
    assert set(re.findall(r"^   ([\w.]+)$", page, re.MULTILINE)) == public


def test_the_citation_names_this_version():
    citation = (ROOT / "CITATION.cff").read_text(encoding="utf-8")
    assert f"\nversion: {sknbon.__version__}\n" in citation


def test_the_pages_show_the_recorded_results():
    recorded = results.read()
    rows = {(suite, row.name) for suite, own in command.SUITES.items() for row in own}
    assert {(result["suite"], result["row"]) for result in recorded} == rows
    texts = [path.read_text(encoding="utf-8") for path in pages.PAGES]
    assert [pages.fill(text, recorded) for text in texts] == texts
    assert set(re.findall(r"^\.\. results: (\w+)", "".join(texts), re.M)) == set(pages.TABLES)


def test_recording_replaces_a_whole_suite_and_keeps_the_rest(monkeypatch, tmp_path):
    monkeypatch.setattr(results, "PATH", tmp_path / "results.jsonl")
    results.PATH.touch()
    for suite, rows in [("second", "ab"), ("first", "a"), ("second", "c")]:
        results.record([{"suite": suite, "row": row} for row in rows], ["first", "second"])
    found = [(own["suite"], own["row"]) for own in results.read()]
    assert found == [("first", "a"), ("second", "c")]


@pytest.mark.parametrize(("second", "n_kept"), [({"score": 1.0}, 2), ({"failed": True}, 0)])
def test_a_suite_is_recorded_only_if_all_its_rows_ran(monkeypatch, tmp_path, second, n_kept):
    found = {"a": {"score": 1.0}, "b": second}
    monkeypatch.setattr(command, "SUITES", {"s": [Row(name, dict) for name in found]})
    monkeypatch.setattr(command, "_run_apart", lambda suite, row: [found[row.name]])
    monkeypatch.setattr(command.os, "sched_setaffinity", lambda *_: None, raising=False)
    monkeypatch.setattr(pages, "write", lambda results: None)
    monkeypatch.setattr(results, "PATH", tmp_path / "results.jsonl")
    results.PATH.touch()
    monkeypatch.setattr("sys.argv", ["benchmarks", "s", "--record"])
    assert command.main() == (n_kept == 0)
    assert len(results.read()) == n_kept


def test_a_table_refuses_the_times_of_two_machines():
    sheet = Sheet([{"suite": own, "row": "r", "seconds": 1.0, "machine": own} for own in "ab"])
    sheet.get("a", "r")
    assert sheet.table(["Case"], is_timed=True).endswith("on a.")
    sheet.get("b", "r")
    with pytest.raises(ValueError, match="Record a b together"):
        sheet.table(["Case"], is_timed=True)


def test_the_winner_is_bold_whoever_it_is():
    columns = [[{"score": 90.0}, {"score": 80.0}], [{}, {"score": 70.0}]]
    expected = [("peer", "**90.0**", ""), ("ours", "80.0", "**70.0**")]
    assert contest(["peer", "ours"], columns) == expected


def test_a_difference_inside_the_noise_is_a_draw():
    baseline = {"score": 80.0, "texts": 400}  # its standard error is 2 points
    pairs = [({"score": score}, baseline) for score in (70, 77, 80, 83, 85, 99)]
    assert count_outcomes(pairs) == (2, 3, 1)


def test_imports_run_down_the_rooms_of_the_cnns():
    rooms = ["network", "backends", "region_embedding", "fitted", "training", "estimators"]
    for path in (ROOT / "sknbon" / "_cnn").glob("*/**/*.py"):
        own = rooms.index(path.relative_to(ROOT).parts[2])
        imported = re.findall(r"sknbon\._cnn\.(\w+)", path.read_text(encoding="utf-8"))
        assert set(imported) <= set(rooms[: own + 1]), path
