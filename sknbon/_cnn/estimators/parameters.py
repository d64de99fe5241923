"""The parameters of the CNN classifiers: their checks, and the recipe that they come to."""

from abc import ABCMeta, abstractmethod
from typing import Any, ClassVar

from sknbon._bag.selection import check_range
from sknbon._cnn.backends.devices import check_device
from sknbon._cnn.network.layout import Architecture
from sknbon._cnn.training.loop import Schedule
from sknbon._cnn.training.trainer import Recipe, count_epochs
from sknbon._runtime.parameters import (
    check_choice,
    check_count,
    check_flag,
    check_share,
    is_integer,
    is_number,
    require,
)
from sknbon._supervised.class_weights import check_class_weight


class CNNParameters(metaclass=ABCMeta):
    """All that a CNN classifier knows before it has seen a text."""

    _is_bow: ClassVar[bool]

    region_size: int | tuple[int, ...]
    n_filters: int
    pooling: str
    n_pooling_units: int
    max_features: int | None
    char_ngram_range: tuple[int, int] | None
    n_region_components: int | str
    pretrained: Any
    loss: str
    alpha: float
    dropout: float
    word_dropout: float
    learning_rate: float
    n_epochs: int | str
    batch_size: int
    class_weight: Any
    tune_thresholds: bool
    early_stopping: bool
    validation_fraction: float
    n_iter_no_change: int
    device: str
    n_jobs: int | None
    random_state: Any
    verbose: int

    @abstractmethod
    def _stride_for(self, region_size: int) -> Any:
        """Return the stride of a branch, unchecked."""

    def _region_sizes(self) -> tuple[int, ...]:
        given: Any = self.region_size
        sizes = given if isinstance(given, tuple | list) else [given]
        holds = len(sizes) and all(is_integer(size) and 1 <= size <= 2**16 for size in sizes)
        require(holds, "region_size", given, "an integer from 1 to 65536, or a tuple of them")
        return tuple(map(int, sizes))

    def _check_parameters(self) -> None:
        for size in self._region_sizes():
            stride = self._stride_for(size)
            holds = is_integer(stride) and 1 <= stride <= size
            require(holds, "stride", stride, f"an integer between 1 and region_size ({size})")
        for name in ("n_filters", "n_pooling_units", "batch_size", "n_iter_no_change"):
            check_count(name, getattr(self, name))
        check_choice("pooling", self.pooling, "max", "average")
        check_count("max_features", self.max_features, None)
        if self.char_ngram_range is not None:
            check_range("char_ngram_range", self.char_ngram_range, None)
        check_count("n_region_components", self.n_region_components, "auto")
        check_choice("loss", self.loss, "log_loss", "squared_error")
        require(
            is_number(self.alpha) and self.alpha >= 0, "alpha", self.alpha, "a number from 0 up"
        )
        check_share("dropout", self.dropout)
        check_share("word_dropout", self.word_dropout)
        holds = is_number(self.learning_rate) and 0 < self.learning_rate <= 10
        require(holds, "learning_rate", self.learning_rate, "above 0 and at most 10")
        check_count("n_epochs", self.n_epochs, "auto")
        check_class_weight(self.class_weight)
        check_device(self.device)
        check_flag("tune_thresholds", self.tune_thresholds)
        check_flag("early_stopping", self.early_stopping)
        holds = is_number(self.validation_fraction) and 0 < self.validation_fraction < 1
        require(holds, "validation_fraction", self.validation_fraction, "between 0 and 1")

    def _recipe(self, n_texts: int, n_outputs: int, has_regions: bool) -> Recipe:
        sizes = self._region_sizes()
        strides = tuple(int(self._stride_for(size)) for size in sizes)
        architecture = Architecture(
            is_bow=self._is_bow,
            region_sizes=sizes,
            strides=strides,
            variable_stride=bool(getattr(self, "variable_stride", False)),
            n_filters=int(self.n_filters),
            is_max=self.pooling == "max",
            n_units=int(self.n_pooling_units),
            n_words=0,
            n_outputs=n_outputs,
        )
        automatic = count_epochs(n_texts, self.batch_size, 10 if has_regions else 20)
        schedule = Schedule(
            n_epochs=automatic if self.n_epochs == "auto" else int(self.n_epochs),
            batch_size=int(self.batch_size),
            learning_rate=float(self.learning_rate),
            alpha=float(self.alpha),
            dropout=float(self.dropout),
            word_dropout=float(self.word_dropout),
        )
        lengths = self.char_ngram_range and check_range("char_ngram_range", self.char_ngram_range)
        return Recipe(architecture, self.max_features, lengths, schedule, self.device, self.n_jobs)
