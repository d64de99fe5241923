import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sknbon._runtime.arrays import drop_padding, offsets_of, padded_zeros, split_rows
from sknbon._runtime.files import draft_of
from sknbon._runtime.memory import available_memory
from sknbon._runtime.threads import Workers, count_threads, thread_map
from tests.helpers import run_python

COUNT_COMPILATIONS = """
import zlib
from numba.core import event
with event.install_recorder("numba:compile") as on_import:
    import sknbon, sknbon.datasets
with event.install_recorder("numba:compile") as on_fit:
    rows = sknbon.TGNRVectorizer(random_state=0).fit_transform(["a fine film", "a dull film"])
print(len(on_import.buffer), len(on_fit.buffer), zlib.crc32(rows))
"""


def test_only_the_first_process_compiles_and_all_give_the_same_bits(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first = run_python(COUNT_COMPILATIONS, env=environment | {"PYTHONHASHSEED": "1"}).split()
    second = run_python(COUNT_COMPILATIONS, env=environment | {"PYTHONHASHSEED": "2"}).split()
    assert first[0] == "0"
    assert int(first[1]) > 0
    assert second == ["0", "0", first[2]]


def test_it_runs_where_no_cache_can_be_written():
    code = """
import tempfile
def refuse(*args, **kwargs):
    raise PermissionError
tempfile.TemporaryFile = refuse  # how numba tries each folder
import sknbon
print(sknbon.NgramExtractor().build_analyzer()("a b"))
"""
    assert run_python(code) == "['a', 'b', 'a b']"


def test_threads_stay_within_a_workers_share(monkeypatch):
    assert count_threads(None) == 1
    assert count_threads(3) == 3
    assert count_threads(-1) == min(4, joblib.cpu_count())
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 1)  # as joblib sets it
    assert count_threads(3) == count_threads(-1) == 1


def test_ctrl_c_while_the_threads_start_leaves_the_tasks_undone(monkeypatch):
    workers, done, submit = Workers(2), [], ThreadPoolExecutor.submit

    def interrupt(*arguments):
        submit(*arguments)
        raise KeyboardInterrupt

    def task(item):
        while not workers.is_stopping:
            time.sleep(0.001)
        done.append(item)

    monkeypatch.setattr(ThreadPoolExecutor, "submit", interrupt)
    with pytest.raises(KeyboardInterrupt), workers:
        workers.map(task, range(100))
    assert done in ([], [0])


@pytest.mark.parametrize(
    ("lengths", "runs"),
    [([], [(0, 0)]), ([1, 2], [(0, 2)]), ([2, 2, 50, 0, 1, 0], [(0, 2), (2, 3), (3, 6)])],
)
def test_split_rows(lengths, runs):
    assert split_rows(offsets_of(lengths), 4) == runs


@pytest.mark.parametrize("width", [1, 16, 500])
def test_padding_is_dropped_in_place(width):
    table = padded_zeros(1000, width)
    assert table.ctypes.data % 64 == table.strides[0] % 64 == 0
    table[:] = np.arange(table.size).reshape(table.shape)
    expected = table[:, :width].copy()
    packed = drop_padding(table, width)
    assert_array_equal(packed, expected)
    assert packed.flags.c_contiguous
    assert np.shares_memory(packed, table)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 2048),
        (
            {
                "proc/self/cgroup": "0::/pod/app",
                "sys/fs/cgroup/pod/app/memory.max": "max",
                "sys/fs/cgroup/pod/memory.max": "1000",
                "sys/fs/cgroup/pod/memory.current": "700",
                "sys/fs/cgroup/pod/memory.stat": "anon 500\ninactive_file 100\nactive_file 50",
            },
            450,
        ),
        (
            {
                "proc/self/cgroup": "3:cpu:/\n2:memory:/hidden",
                "sys/fs/cgroup/memory/memory.limit_in_bytes": "900",
                "sys/fs/cgroup/memory/memory.usage_in_bytes": "300",
                "sys/fs/cgroup/memory/memory.stat": "total_active_file 7\nactive_file 1",
            },
            607,
        ),
    ],
)
def test_container_limits_count(monkeypatch, tmp_path, files, expected):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=2048))
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    assert available_memory(tmp_path) == expected


def test_tasks_run_at_once_on_the_caller_and_our_threads():
    meeting = threading.Barrier(3, timeout=30)

    def meet(item):
        meeting.wait()
        return item, threading.current_thread().name

    items, names = zip(*thread_map(meet, range(3), 3), strict=True)
    assert items == (0, 1, 2)
    assert threading.current_thread().name in names
    assert sum(name.startswith("sknbon") for name in names) == 2


def test_an_edit_to_a_helper_or_a_constant_is_compiled_in(tmp_path):
    (package := tmp_path / "toy").mkdir()
    start = "from sknbon._runtime.jit import helper, kernel\n"
    (package / "top.py").write_text(
        f"{start}from toy.middle import add\n@kernel()\ndef run(x):\n    return add(x)\n"
    )
    answers = []
    for sign, step in ("+", 1), ("+", 20), ("- 0 -", 20):
        (package / "bottom.py").write_text(f"STEP = {step}\n")
        (package / "middle.py").write_text(
            f"{start}from toy.bottom import STEP\n@helper\ndef add(x):\n    return x {sign} STEP\n"
        )
        code = (
            f"import sys; sys.path.append({str(tmp_path)!r}); import toy.top as t; print(t.run(0))"
        )
        answers.append(run_python(code, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}))
    assert answers == ["1", "20", "-20"]
    assert list(tmp_path.rglob("*.nbc"))


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_terminal_is_told_of_compiling_once(tmp_path, is_terminal):
    code = f"""
import sys, numpy as np
from sknbon._linear.solver_kernels import add_squares
sys.stderr, sys.stdout.isatty = sys.stdout, lambda: {is_terminal}
for dtype in np.int32, np.int64:
    add_squares(np.zeros(1, dtype), np.zeros(1, np.uint16), np.zeros(1, np.float32))
"""
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert run_python(code, env=env).count("is compiling") == is_terminal
    if is_terminal:
        assert not run_python(code, env=env)


def test_a_thread_that_outlives_the_main_one_can_transform():
    code = """
import threading, sknbon
model = sknbon.NgramExtractor(n_jobs=2).fit(["a b"])
def late():
    threading.main_thread().join()
    print(model.transform(["a b " * 100] * 5000).sum())
threading.Thread(target=late).start()
"""
    assert run_python(code) == str(5000 * 300)


def test_a_draft_lies_beside_its_target_and_is_gone_after_an_error(tmp_path):
    with draft_of(tmp_path / "a.gz") as draft:
        draft.write_text("whole")
        assert (draft.parent, draft.suffix) == (tmp_path, ".gz")
    with pytest.raises(ZeroDivisionError), draft_of(tmp_path / "a.gz") as draft:
        draft.write_text("half") / 0
    assert [path.read_text() for path in tmp_path.iterdir()] == ["whole"]
