"""See why a model gave a score, and what a CNN has learnt."""

from sknbon.inspection._explain import explain
from sknbon.inspection._explanation import Explanation
from sknbon.inspection._filters import pooled_features, top_regions

__all__ = ["Explanation", "explain", "pooled_features", "top_regions"]
