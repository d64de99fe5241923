"""Bring the saved state of a TextClassifier or a TextRegressor up to date."""

from typing import Any

import numpy as np
from scipy.special import logit

from sknbon._runtime.packing import pack


def split_blend(state: dict[str, Any]) -> None:
    """Before format version 5, ``_blend_`` held all the parts, and the labels' cuts were in it."""
    blend = state["_blend_"] = dict(state["_blend_"])
    state["_schema_"] = blend.pop("schema")
    state["_fingerprint_"] = blend.pop("encoder", None)
    least = blend.pop("doubt", 0.0)
    doubt = {"least": least} if least else None
    state["_link_"] = None
    if "classes_" in state:
        state["_link_"] = {"is_multilabel": "thresholds_" in state, "doubt": doubt}
    if "thresholds_" in state:
        blend["intercept"] = blend["intercept"] + logit(state["thresholds_"])
    if "_packed_" in state:  # which is what a compressed model saves again
        packed = {key: state["_packed_"]["_blend_"][key] for key in blend}
        packed["intercept"] = pack(blend["intercept"], np.float32)
        state["_packed_"] = {"_blend_": packed}
