"""Fixtures that several test modules use."""

import _thread
import threading

import pytest

from sknbon.__main__ import main
from sknbon._runtime.threads import Workers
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
def ctrl_c_in(monkeypatch):
    """Press Ctrl-C in the first call of a module's function; return a list that counts the calls.

    Other threads wait until the main one has answered, so the count does not depend on the load.
    """
    is_answered, leave = threading.Event(), Workers.__exit__

    def answer(workers, *error):
        if error[0] is KeyboardInterrupt:
            is_answered.set()
        leave(workers, *error)

    def ctrl_c_in(module, name):
        calls, function, is_pressed = [], getattr(module, name), threading.Lock()

        def interrupt(*arguments):
            calls.append(None)
            if is_pressed.acquire(blocking=False):
                _thread.interrupt_main()
            if threading.current_thread() is not threading.main_thread():
                is_answered.wait(timeout=10)
            return function(*arguments)

        monkeypatch.setattr(Workers, "__exit__", answer)
        monkeypatch.setattr(module, name, interrupt)
        return calls

    return ctrl_c_in


@pytest.fixture
def without_trials(monkeypatch):
    """Keep the accurate preset's further models, though a toy corpus has no use for them."""
    monkeypatch.setattr("sknbon._blend.training.chance_gain", lambda n_rows: -float("inf"))
