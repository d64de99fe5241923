"""The PyTorch peer is our network, and the command for a GPU runs."""

import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks import gpu
from benchmarks.cnn import make_reader
from sknbon import SeqCNNClassifier
from tests.helpers import topics

torch = pytest.importorskip("torch", reason="needs the extra test-cuda")


def test_the_peer_gives_our_scores_from_our_weights():
    from benchmarks.torch_cnn import SeqCNN, bucket, predict

    texts, y = topics(50)
    model = SeqCNNClassifier(n_filters=64, random_state=0).fit(texts, y)
    network, (n_words, read) = model._network_, make_reader(texts)
    [filters] = torch.tensor(network.filters[0] * network.scale)
    peer = SeqCNN(n_words, 64)
    top = {
        "top.weight": torch.tensor(network.top[0, 0]),
        "top.bias": torch.tensor(network.intercept),
    }
    peer.load_state_dict({"filters.weight": filters[:-1], "bias": filters[-1]} | top)
    new = [f"zebra {text[: 5 * i]}" for i, text in enumerate(topics(20, seed=1)[0])]
    scores = predict(peer, bucket(*read(new), 8, "cpu"))
    assert_allclose(scores, model.decision_function(new), atol=1e-5)


def test_the_gpu_command_at_a_tiny_size(shim, monkeypatch, capfd):
    run = subprocess.run

    def collect_only(command, **options):
        return run([*command, "--collect-only"] if "pytest" in command else command, **options)

    monkeypatch.setattr(subprocess, "run", collect_only)
    shim.cuda.runtime.getDevice = lambda: 0
    shim.cuda.runtime.getDeviceProperties = lambda device: {"name": b"A stand-in"}
    assert gpu.main(["--texts", "12", "--filters", "8", "--torch-device", "cpu"]) == 0
    lines = capfd.readouterr().out.splitlines()
    assert lines[0] == "A stand-in"
    assert any("test_a_fit_matches_the_cpu[" in line for line in lines)
    assert [line[:16].strip() for line in lines[-5:]] == [
        "sknbon, cuda",
        "sknbon, cpu",
        "cuda, subwords",
        "cuda, regions",
        "PyTorch, cpu",
    ]
    assert np.isfinite([float(cell) for line in lines[-5:] for cell in line[16:].split()]).all()
    assert "gather_gradients" in shim.events
