"""See how good a model is, why it gave a score, what it has learnt, and what to label next."""

from sknbon.inspection._evaluate import cross_evaluate, evaluate
from sknbon.inspection._expected import expected_score
from sknbon.inspection._explain import explain, explain_each
from sknbon.inspection._explanation import Explanation
from sknbon.inspection._filters import pooled_features, top_regions
from sknbon.inspection._report import Report
from sknbon.inspection._suggest import suggest
from sknbon.inspection._top_features import top_features

__all__ = [
    "Explanation",
    "Report",
    "cross_evaluate",
    "evaluate",
    "expected_score",
    "explain",
    "explain_each",
    "pooled_features",
    "suggest",
    "top_features",
    "top_regions",
]
