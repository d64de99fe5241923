"""The CUDA back end: whole fits, compilation, errors, and that the stand-in catches faults."""

import collections
import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from sknbon import BowCNNClassifier, SeqCNNClassifier
from sknbon._cnn.backends.cuda import module
from tests.cnn.conftest import ON_A_CARD
from tests.cnn.shim import CompileException
from tests.cnn.test_backends import Case
from tests.helpers import LABELS, TEXTS, run_python, topics

on_cuda = pytest.mark.parametrize("device", ["shim", ON_A_CARD], indirect=True)

SMALL = {"n_filters": 33, "n_epochs": 3, "batch_size": 16, "random_state": 0}
MODELS = {
    "seq": SeqCNNClassifier(**SMALL | {"n_filters": 70}),
    "seq, average": SeqCNNClassifier(
        region_size=(2, 5), stride=2, pooling="average", loss="squared_error", alpha=9, **SMALL
    ),
    "bow": BowCNNClassifier(n_pooling_units=3, class_weight="balanced", **SMALL),
    "bow, max": BowCNNClassifier(
        region_size=4, pooling="max", n_pooling_units=2, early_stopping=True, **SMALL
    ),
}


def corpus(n_classes):
    texts, y = topics(36, n_words=25, n_classes=n_classes)
    return ["", "w1", *texts], np.array([0, 1, *y])


@on_cuda
@pytest.mark.parametrize("kind", ["binary", "classes", "labels"])
@pytest.mark.parametrize("name", MODELS)
def test_a_fit_matches_the_cpu(device, name, kind):
    texts, y = corpus(2 if kind == "binary" else 3)
    y = np.column_stack([y > 0, y < 2]) if kind == "labels" else y
    weights = np.linspace(1, 2, len(y))
    on_cpu = clone(MODELS[name]).set_params(tune_thresholds=kind == "labels").fit(texts, y, weights)
    model = clone(on_cpu).set_params(device=device).fit(texts, y, weights)
    assert_allclose(model.loss_curve_, on_cpu.loss_curve_, 1e-4)
    assert model.validation_scores_ == on_cpu.validation_scores_
    for ours, expected in zip(model._network_.arrays, on_cpu._network_.arrays, strict=True):
        assert type(ours) is np.ndarray
        step = expected.dtype == np.int16  # rounding may fall either way
        assert_allclose(ours, expected, atol=step + 1e-4 * abs(expected).max())
    new = [*topics(6, seed=1)[0], "", "zebra"]
    assert_allclose(model.decision_function(new), on_cpu.decision_function(new), atol=1e-4)
    assert model.predict([]).shape == on_cpu.predict([]).shape


@on_cuda
@pytest.mark.parametrize("name", ["seq", "bow"])
def test_a_fit_repeats_bit_for_bit(device, name):
    model = clone(MODELS[name]).set_params(device=device)
    first = pickle.dumps(model.fit(*corpus(3))._network_.arrays)
    if hasattr(sys.modules["cupy"], "backwards"):
        sys.modules["cupy"].backwards = True
    assert pickle.dumps(model.fit(*corpus(3))._network_.arrays) == first
    alone = model.decision_function(["w1 w2 t0w3"])
    assert_array_equal(model.decision_function(["w5 " * 3000, "w1 w2 t0w3"])[1:], alone)


@pytest.mark.parametrize("device", [ON_A_CARD], indirect=True)
@pytest.mark.parametrize("kind", [SeqCNNClassifier, BowCNNClassifier])
def test_a_fit_that_fills_the_card_repeats_and_learns(device, kind):
    (texts, y), new = topics(3000, n_words=200, signal=0.05), topics(500, 200, signal=0.05, seed=1)
    first, second = (
        kind(n_epochs=3, device=device, random_state=0).fit(texts, y) for _ in range(2)
    )
    assert pickle.dumps(first._network_.arrays) == pickle.dumps(second._network_.arrays)
    assert first.score(*new) > 0.9


@on_cuda
def test_a_model_from_the_gpu_predicts_without_cupy(device, monkeypatch):
    model = clone(MODELS["seq"]).set_params(device=device).fit(TEXTS, LABELS)
    saved, expected = pickle.dumps(model), model.predict_proba(TEXTS)
    monkeypatch.setitem(sys.modules, "cupy", None)
    loaded = pickle.loads(saved)
    with pytest.raises(ImportError, match="device='cpu'"):
        loaded.predict(TEXTS)
    assert_allclose(loaded.set_params(device="cpu").predict_proba(TEXTS), expected, atol=1e-6)


def test_an_epoch_is_six_launches_a_batch_and_waits_only_at_its_end(shim):
    clone(MODELS["seq"]).set_params(device="cuda").fit(*corpus(2))
    batch = ["pool", "score", "compare", "gather_gradients", "step_filters", "step_top"]
    epoch = ["put", "drop_words", *batch * 3, "get"]  # the order goes up, the losses come down
    first = shim.events.index("drop_words") - 1
    assert shim.events[first:] == epoch * 3 + ["get"] * 3 + ["free"]
    assert set(shim.events[:first]) == {"put"}


def test_cupy_is_imported_only_when_asked_for():
    code = "import sys, sknbon; sknbon.SeqCNNClassifier(n_filters=1).fit(['a', 'b'], [0, 1]); "
    assert run_python(code + "print('cupy' in sys.modules)") == "False"


def test_no_cupy(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(ImportError, match="'cuda12' or 'cuda13'"):
        SeqCNNClassifier(device="cuda").fit(TEXTS, LABELS)


def test_no_driver_under_the_real_cupy():
    pytest.importorskip("cupy", reason="needs the extra test-cuda")
    code = """
import sknbon
try:
    sknbon.SeqCNNClassifier(device="cuda").fit(["a", "b"], [0, 1])
except RuntimeError as error:
    print(error)
"""
    message = run_python(code, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
    assert re.search(r"no NVIDIA GPU .*\(cudaError\w+.*nvidia-smi", message)


@pytest.mark.parametrize("kind", [RuntimeError, OSError, CompileException])
def test_no_compiler(shim, monkeypatch, kind):
    def fail(source):
        raise kind("Failed to find CUDA headers.")

    monkeypatch.setattr("tests.cnn.shim.build", fail)
    with pytest.raises(RuntimeError, match=r"Failed to find.*'cuda13'"):
        SeqCNNClassifier(device="cuda").fit(TEXTS, LABELS)


@pytest.mark.parametrize("free_bytes", [0, 40_000])
def test_too_little_gpu_memory(shim, free_bytes):
    model = clone(MODELS["seq"]).fit(TEXTS, LABELS).set_params(device="cuda")
    before, shim.free_bytes = pickle.dumps(model), free_bytes
    with pytest.raises(MemoryError, match=r"GPU has too little .* bytes.*n_filters"):
        model.fit(TEXTS, LABELS)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
def test_nvrtc_compiles_every_kernel_without_spills(architecture):
    nvrtc = pytest.importorskip("cuda.bindings.nvrtc", reason="needs the extra test-cuda")
    source = module.read_source()
    _, program = nvrtc.nvrtcCreateProgram(source.encode(), b"kernels.cu", 0, [], [])
    # The first two are the options that CuPy adds.
    options = f"--std=c++17 -ftz=true -arch={architecture} --ptxas-options=-v".encode().split()
    [status] = nvrtc.nvrtcCompileProgram(program, len(options), options)
    log = b" " * nvrtc.nvrtcGetProgramLogSize(program)[1]
    nvrtc.nvrtcGetProgramLog(program, log)
    assert status == 0, log.decode()
    assert b"warning" not in log
    frames = re.findall(
        rb"(\d+) bytes stack frame, (\d+) bytes spill stores, (\d+) bytes spill", log
    )
    assert collections.Counter(frames) == {(b"0", b"0", b"0"): source.count("__global__")}


def plant(old, new):
    source = module.read_source()
    assert old in source
    return source.replace(old, new, 1)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("after[token] >= high - token", "after[token] > high - token"),
        ("__syncthreads();\n    Pooling", "Pooling"),
        ("float scale, int is_max", "double scale, int is_max"),
    ],
    ids=["off by one", "no barrier", "other signature"],
)
def test_the_stand_in_catches_a_planted_fault(shim, monkeypatch, old, new):
    source = plant(old, new)
    monkeypatch.setattr(module, "read_source", lambda: source)
    with pytest.raises(AssertionError):
        Case("bow", "average", 1, lengths=[100]).check("cuda")


def test_under_address_sanitizer(shim):
    """The planted read, one flag past the end, changes no result by itself."""
    library = subprocess.check_output(["g++", "-print-file-name=libasan.so"], text=True).strip()
    if not Path(library).is_file():
        pytest.skip("needs g++'s libasan")
    code = """
import sys
from tests.cnn.shim import FakeCupy
from tests.cnn.test_cuda import Case, module, plant
for source in module.read_source(), plant("threadIdx.x < n_rows", "threadIdx.x <= n_rows"):
    sys.modules["cupy"], module.read_source = FakeCupy(), lambda: source
    for regions in ("seq-strided-branches", "bow-variable-branches"):
        for pooling in ("max", "average"):
            Case(regions, pooling, 2, "classes", lengths=[300]).step("cuda", 1, 0.1)
    print("clean", flush=True)
"""
    child = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | {"LD_PRELOAD": library, "ASAN_OPTIONS": "detect_leaks=0"},
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert child.stdout == "clean\n", child.stderr
    assert "heap-buffer-overflow" in child.stderr
