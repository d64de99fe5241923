"""Reader: from the user's input to the rows that a fitted blend scores."""

from dataclasses import replace
from typing import Any, NamedTuple

from sknbon._encoder.fingerprint import Fingerprint
from sknbon._frames.records import Records
from sknbon._frames.schema import Schema
from sknbon._text.analyzer import Analyzer
from sknbon._text.validation import is_stream


class Reader(NamedTuple):
    """What the fit has read, and the parameters that act whenever a text is read."""

    schema: Schema
    analyzer: Analyzer
    fingerprint: Fingerprint | None  # None if the blend needs no encoder
    encoder: Any
    device: str

    def read(self, X: Any) -> Records:
        """Check, tokenize and encode `X`."""
        if self.fingerprint is None:
            return self.schema.read(X, self.analyzer)
        records = self.schema.read(list(X) if is_stream(X) else X, self.analyzer)
        texts = records.read_strings()
        encoded = self.fingerprint.encode(self.encoder, texts, self.device, self.analyzer.n_jobs)
        return replace(records, encoded=encoded)
