"""Where PyTorch multiplies in bfloat16. Weights and sums stay in float32."""

import functools
from typing import Any

from llvmlite import binding


def mixed_precision(device: Any) -> Any:
    """Return a context in which products on a device use bfloat16, if that is faster."""
    import torch

    kind = torch.device(device).type
    if kind == "cuda":
        is_faster = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.autocast("cuda", torch.bfloat16, enabled=is_faster)
    is_faster = kind == "cpu" and torch.backends.mkldnn.is_available() and _has_instructions()
    return torch.autocast("cpu", torch.bfloat16, enabled=is_faster)


@functools.cache
def _has_instructions() -> bool:
    """Ask the processor. A timing could answer otherwise in the next run, and change the model."""
    return bool(binding.get_host_cpu_features().get("avx512bf16"))
