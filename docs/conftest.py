"""The manual's examples run in an empty folder."""

import pytest

collect_ignore = ["conf.py", "gallery", "generated", "_build"]


@pytest.fixture(autouse=True)
def _reader_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
