"""What tuning adds to a sentence-transformers model's weights. The model itself never changes."""

import copy
from typing import Any, NamedTuple, Self

import numpy as np

from sknbon._encoder.encoder import Encoder
from sknbon._encoder.precision import mixed_precision
from sknbon._encoder.torch_threads import limit_torch, one_at_a_time
from sknbon._encoder.transformer import embed
from sknbon._runtime.estimator import damaged


class Changes:
    """A float16 array for each weight that has moved, by its name."""

    def __init__(self, by_name: dict[str, np.ndarray]) -> None:
        self._by_name = by_name
        self._last: tuple[Any, Any] = None, None  # a model, and its changed copy

    @classmethod
    def between(cls, model: Any, tuned: Any) -> Self:
        """Return those that lead from a model to its tuned copy."""
        before = find_tunable(model)
        by_name = {
            name: (own.detach().cpu() - before[name].detach().cpu()).half().numpy()
            for name, own in find_tunable(tuned).items()
        }
        return cls({name: own for name, own in by_name.items() if own.any()})

    @classmethod
    def average(cls, several: list[Self]) -> Self:
        """Return the mean of some tunings. They had one start, so the mean is a good model too."""
        sums: dict[str, np.ndarray] = {}
        for changes in several:
            for name, own in changes._by_name.items():  # noqa: SLF001  # of this class
                sums[name] = sums.get(name, 0) + own.astype(np.float32)
        return cls({name: (own / len(several)).astype(np.float16) for name, own in sums.items()})

    def apply(self, encoder: Encoder) -> Encoder:
        """Return a copy of the encoder that was tuned, with these changes."""
        import torch

        model, window = encoder.transformer()
        changed = copy_model(model)
        weights = find_tunable(changed)
        with limit_torch(encoder.n_jobs), torch.no_grad():
            for name, change in self._by_name.items():
                if name not in weights or weights[name].shape != np.shape(change):
                    raise damaged(f"its tuned weight {name} does not fit the encoder")
                weights[name] += torch.from_numpy(change.astype(np.float32)).to(changed.device)
        return Encoder(_TunedEncoder(changed, window), encoder.n_jobs)

    def apply_once(self, encoder: Encoder) -> Encoder:
        """Return what `apply` does, and keep it for the next call."""
        model, _ = encoder.transformer()
        with one_at_a_time():
            if self._last[0] is not model:
                self._last = model, self.apply(encoder).source
            return Encoder(self._last[1], encoder.n_jobs)

    def to_arrays(self) -> dict[str, Any]:
        """Return the saved form."""
        return {"weights": self._by_name}

    @classmethod
    def from_arrays(cls, saved: dict[str, Any]) -> Self:
        """Open the saved form."""
        return cls(saved["weights"])


class _TunedEncoder(NamedTuple):
    model: Any
    window: int | None

    def encode(self, texts: list[str]) -> np.ndarray:
        with mixed_precision(self.model):
            return embed(self.model, texts, self.window, normalizes=True)


def find_tunable(model: Any) -> dict[str, Any]:
    """Return the weights by name, but for the tables of words and of positions.

    Those are the largest, and their changes would show which words the texts have.
    """
    import torch

    tables = (
        own
        for own in model.modules()
        if isinstance(own, torch.nn.Embedding | torch.nn.EmbeddingBag)
    )
    fixed = {id(own.weight) for own in tables}
    return {
        name: own
        for name, own in model.named_parameters()
        if id(own) not in fixed and own.is_floating_point()
    }


def copy_model(model: Any) -> Any:
    """Return a float32 copy with tunable weights of its own. It shares the tables and tokenizer."""
    import torch

    tunable = {id(own) for own in find_tunable(model).values()}
    # A caller's inference mode would make weights that cannot be trained.
    with one_at_a_time(), torch.inference_mode(False):
        stand_ins = {
            id(own): torch.nn.Parameter(own.detach(), requires_grad=False)
            for own in model.parameters()
            if id(own) not in tunable
        }
        stand_ins[id(model.tokenizer)] = model.tokenizer
        # It points back at its model, and a copy in such a cycle would long outlive its use.
        stand_ins[id(model.model_card_data)] = model.model_card_data
        copied = copy.deepcopy(model, stand_ins).float()
    if copied.device.type == "cpu" and copied.transformers_model is not None:
        # The fused attention is slower there on short texts, and its gradient several times so.
        copied.transformers_model.set_attn_implementation("eager")
    return copied
