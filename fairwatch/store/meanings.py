"""What stored rows meant when they were decoded. Rows of another meaning stay on disk, but no reader is given them."""

from bisect import bisect_right
from dataclasses import asdict, dataclass

import polars as pl

from fairwatch.config.model import Model
from fairwatch.config.sources import Kind
from fairwatch.decode.batch import LABEL
from fairwatch.decode.values import outcome_key
from fairwatch.store.documents import Documents


@dataclass(frozen=True)
class Meaning:
    """A negative value is no part of it: naming one only decides which rows are refused from then on."""

    outputs: str
    labels: str

    @classmethod
    def of(cls, model: Model, decisions_name_labels: bool) -> "Meaning":
        names, label = model.columns, model.positive_label
        decision = model.positive_decision or (label if decisions_name_labels or model.task == "multiclass" else "1")
        return cls(
            f"{model.task} {names.score} {names.decision} {outcome_key(decision)}",
            f"{model.task} {names.label} {outcome_key(label)}",
        )


class Eras:
    """The journal, cut where the meaning changed. Changing the config back makes the earlier rows usable again."""

    def __init__(self, documents: Documents) -> None:
        self._documents = documents
        self._eras = sorted(((int(seq), Meaning(**body)) for seq, body in documents.all().items()), key=lambda x: x[0])

    def begin(self, seq: int, before: Meaning, after: Meaning) -> None:
        if not self._eras:
            self._documents.put("0", asdict(before))
        self._documents.put(str(seq), asdict(after))

    def index(self, seq: int) -> int:
        return bisect_right(self._eras, seq, key=lambda era: era[0]) - 1

    def usable(self, seq: int, kind: Kind, frame: pl.DataFrame) -> pl.DataFrame | None:
        """What of the frame still holds under the present meaning."""
        if not self._eras:
            return frame
        then, present = self._eras[self.index(seq)][1], self._eras[-1][1]
        if kind == "predictions" and then.outputs != present.outputs:
            return None
        return frame if then.labels == present.labels else frame.drop(LABEL, strict=False)
