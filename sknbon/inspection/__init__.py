"""See why a model gave a score, and what it has learnt."""

from sknbon.inspection._explain import explain, explain_each
from sknbon.inspection._explanation import Explanation
from sknbon.inspection._filters import pooled_features, top_regions
from sknbon.inspection._top_features import top_features

__all__ = [
    "Explanation",
    "explain",
    "explain_each",
    "pooled_features",
    "top_features",
    "top_regions",
]
