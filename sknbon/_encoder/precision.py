"""Where PyTorch multiplies in bfloat16. Weights and sums stay in float32."""

import contextlib
import functools
from typing import Any

from llvmlite import binding


def mixed_precision(model: Any) -> Any:
    """Return a context in which a float32 model's products use bfloat16, if that is faster."""
    import torch

    if any(own.dtype != torch.float32 for own in model.parameters()):
        return contextlib.nullcontext()
    kind = model.device.type
    if kind == "cuda":
        is_faster = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.autocast("cuda", torch.bfloat16, enabled=is_faster)
    is_faster = kind == "cpu" and torch.backends.mkldnn.is_available() and _has_instructions()
    return torch.autocast("cpu", torch.bfloat16, enabled=is_faster)


@functools.cache
def _has_instructions() -> bool:
    """Ask the processor. A timing could answer otherwise in the next run, and change the model."""
    return bool(binding.get_host_cpu_features().get("avx512bf16"))
