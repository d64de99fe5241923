"""Fixtures that several test modules use."""

import pytest

from sknbon.__main__ import main
from tests.helpers import CSV


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Leave the user's cache folder alone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SKNBON_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in a folder that holds clean.csv; return its status, output and messages."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "clean.csv").write_bytes(CSV.encode())

    def run(command, *more):
        return main([*command.split(), *more]), *capsys.readouterr()

    return run


@pytest.fixture
def without_trials(monkeypatch):
    """Keep the accurate preset's further models, though a toy corpus has no use for them."""
    monkeypatch.setattr("sknbon._blend.training.chance_gain", lambda n_rows: -float("inf"))
