"""The columns that groups are inferred from, kept with each record so that it can be rescored."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from fairwatch.common.arrays import Array
from fairwatch.common.persist import stored
from fairwatch.common.records import Records, column
from fairwatch.config.attribute import Infer
from fairwatch.groups.vocabulary import Vocabulary
from fairwatch.ledger.fields import floats

_MAX_CATEGORIES = 1000
_LARGEST = float(np.finfo(np.float32).max)


@stored
@dataclass
class Proxies:
    attribute: str
    numeric: list[str]
    categorical: dict[str, Vocabulary]

    @classmethod
    def of(cls, attribute: str, infer: Infer | None) -> "Proxies":
        vocabularies = {name: Vocabulary(_MAX_CATEGORIES) for name in (infer.categorical if infer else [])}
        return cls(attribute, list(infer.numeric if infer else []), vocabularies)

    @property
    def fields(self) -> tuple[str, str]:
        return f"numbers/{self.attribute}", f"codes/{self.attribute}"

    def read(self, frame: pl.DataFrame) -> Records:
        numbers = np.empty((frame.height, len(self.numeric)), np.float32)
        for index, name in enumerate(self.numeric):
            numbers[:, index] = np.clip(floats(frame, name), -_LARGEST, _LARGEST)
        codes = np.empty((frame.height, len(self.categorical)), np.int16)
        for index, (name, vocabulary) in enumerate(self.categorical.items()):
            codes[:, index] = vocabulary.codes(frame, name)
        both: Records = {self.fields[0]: numbers, self.fields[1]: codes}
        return {name: values for name, values in both.items() if values.shape[1]}

    def raw(self, records: Records) -> tuple[Array, Array]:
        """Numbers and category codes, each `[rows, columns]`."""
        numbers, codes = self.fields
        return (
            column(records, numbers, np.float32, len(self.numeric)),
            column(records, codes, np.int16, len(self.categorical)),
        )

    def notices(self) -> list[str]:
        return [
            f"{name!r} has more than {_MAX_CATEGORIES:,} values; later ones do not help to infer {self.attribute!r}"
            for name, vocabulary in self.categorical.items()
            if vocabulary.overflow_rows
        ]
