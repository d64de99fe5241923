"""Parameters: what the user has chosen, checked."""

from dataclasses import dataclass
from typing import Any, Literal, Self

from sknbon._bag.selection import check_lengths
from sknbon._cnn.backends.devices import check_device
from sknbon._encoder.parameter import check_encoder, check_tunable
from sknbon._runtime.parameters import check_choice, check_flag

# How many rows a fit holds out: enough for the blend, as many as is quick, or every one.
HoldsOut = Literal["enough", "many", "all"]


@dataclass(frozen=True, kw_only=True)
class Parameters:
    """Those that bear on the plan."""

    preset: str = "fast"
    has_encoder: bool = False
    fine_tune: bool = False
    distill: bool = False
    has_lexicon: bool = False  # whether a student gets the encoder's vectors of single words
    ngram_range: tuple[int, int] | Literal["auto"] = "auto"
    char_ngram_range: tuple[int, int] | Literal["auto"] | None = "auto"
    device: str = "cpu"
    holds_out: HoldsOut = "enough"

    @classmethod
    def of(cls, estimator: Any, holds_out: HoldsOut) -> Self:
        """Check and gather an estimator's."""
        check_choice("preset", estimator.preset, "fast", "accurate")
        words = check_lengths("ngram_range", estimator.ngram_range, "auto")
        characters = check_lengths("char_ngram_range", estimator.char_ngram_range, "auto", None)
        check_encoder(estimator.encoder)
        check_flag("fine_tune", estimator.fine_tune)
        if estimator.fine_tune:
            check_tunable(estimator.encoder)
        check_flag("distill", estimator.distill)
        if estimator.encoder is None or estimator.preset == "accurate":
            check_device(estimator.device)
        else:  # only the encoder would use a GPU, and it needs no CuPy
            check_choice("device", estimator.device, "cpu", "cuda")
        return cls(
            preset=estimator.preset,
            has_encoder=estimator.encoder is not None,
            fine_tune=bool(estimator.fine_tune),
            distill=bool(estimator.distill),
            has_lexicon=bool(estimator.distill) and estimator.encoder is not None,
            ngram_range=words,
            char_ngram_range=characters,
            device=estimator.device,
            holds_out=holds_out,
        )
