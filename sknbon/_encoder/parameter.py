"""The parameter ``encoder``, and its check."""

import os
from collections.abc import Iterator
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils import get_tags

from sknbon._encoder.transformer import is_transformer
from sknbon._runtime.estimator import Estimator
from sknbon._runtime.parameters import require

NOT_SAVED = "<an object that was not saved>"  # takes its place in a saved, distilled model


def is_named(encoder: Any) -> bool:
    """Tell a name or a folder from an object."""
    return isinstance(encoder, str | os.PathLike)


def check_encoder(encoder: Any) -> None:
    """Check the parameter, and load nothing."""
    if isinstance(encoder, str) and encoder == NOT_SAVED:
        raise ValueError(
            "A distilled model is saved without its encoder. To fit it again, pass one to "
            "set_params(encoder=...), or None."
        )
    has_method = hasattr(encoder, "encode") or hasattr(encoder, "transform")
    holds = bool(str(encoder).strip()) if is_named(encoder) else encoder is None or has_method
    expected = "a model's name or folder, a transformer, an object with encode, or None"
    require(holds and not isinstance(encoder, type | bytes), "encoder", encoder, expected)
    for part in _find_ours(encoder):
        if get_tags(part).target_tags.required:
            raise ValueError(
                f"The encoder holds a {type(part).__name__} that has learnt from labels. Its "
                "vectors give away those of its training texts, so the blend would trust it "
                "blindly. Use one that needs no labels, such as TGNRVectorizer(); or make it a "
                "step before LogisticRegression in a Pipeline, where it is cross-fitted."
            )


def check_tunable(encoder: Any) -> None:
    """Require an encoder that ``fine_tune`` can train."""
    if not is_named(encoder) and not is_transformer(encoder):
        given = "None" if encoder is None else f"a {type(encoder).__name__}"
        raise ValueError(
            f"fine_tune=True trains the layers of a sentence-transformers model, but encoder is "
            f"{given}. Pass such a model, its folder or its name, as in "
            "encoder='sentence-transformers/all-MiniLM-L6-v2'."
        )


def _find_ours(value: Any) -> Iterator[Estimator]:
    """Yield our estimators in a Pipeline, a union or any other composite."""
    value = getattr(value, "__self__", value)  # the owner of a FunctionTransformer's method
    if isinstance(value, Estimator):
        yield value
    elif isinstance(value, BaseEstimator):
        is_search = hasattr(value, "best_estimator_")
        for own in [value.best_estimator_] if is_search else value.get_params(deep=False).values():
            yield from _find_ours(own)
    elif isinstance(value, list | tuple):
        for own in value:
            yield from _find_ours(own)
