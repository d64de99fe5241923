"""Fixtures that several test modules use."""

import pytest

from sknbon.__main__ import main
from tests.helpers import CSV


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in a folder that holds clean.csv; return its status, output and messages."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "clean.csv").write_bytes(CSV.encode())

    def run(command, *more):
        return main([*command.split(), *more]), *capsys.readouterr()

    return run
