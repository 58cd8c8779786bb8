"""Rows on their way in. Submissions that wait together are read, stored and counted as one batch."""

import io
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from fairwatch.common.arrays import Array
from fairwatch.config.sources import Kind
from fairwatch.decode.batch import LINE, Batch, Fault
from fairwatch.decode.columns import Wanted
from fairwatch.decode.jsonl import JsonLines
from fairwatch.decode.limits import check_body
from fairwatch.decode.lines import Lines
from fairwatch.decode.streams import read_stream

_SMALL_BODY = 1 << 16
_SHOWN_PROBLEMS = 10
_BYTES_PER_VALUE = 8
Receipt = dict[str, Any]


@dataclass
class Submission:
    model: str
    kind: Kind
    content: bytes | Batch  # a request's body, or rows that a source has read
    origin: str = "request"
    # Documents to store in the same commit, by (kind, key): how a source never loses or repeats a row.
    documents: dict[tuple[str, str], Any] = field(default_factory=dict)
    receipt: Future[Receipt] = field(default_factory=Future)

    def __post_init__(self) -> None:
        self.size = len(self.content) if isinstance(self.content, bytes) else int(self.content.frame.estimated_size())

    @property
    def is_small_json(self) -> bool:
        body = self.content
        return (
            isinstance(body, bytes)
            and len(body) < _SMALL_BODY
            and body.startswith(b'{"')
            and body.partition(b"\n")[0].rstrip().endswith(b"}")
        )


@dataclass
class Gathered:
    """Several submissions' rows. Lines are renumbered to run on, and `offsets` says where each submission's begin."""

    submissions: Sequence[Submission]
    raw: Batch
    offsets: Array

    @classmethod
    def of(cls, submissions: Sequence[Submission], wanted: Wanted) -> "Gathered":
        if all(item.is_small_json for item in submissions):
            bodies = [item.content for item in submissions if isinstance(item.content, bytes)]
            offsets = np.cumsum([0, *(body.count(b"\n") + 1 for body in bodies)])
            return cls(submissions, JsonLines(wanted).read(Lines(b"\n".join(bodies)), 1), offsets)
        offsets = np.arange(len(submissions) + 1) << 40
        parts: list[Batch] = []
        size = 0
        for item, offset in zip(submissions, offsets, strict=False):
            # Bodies that are too large only together are offered again one by one.
            check_body(size)
            own = [_shifted(batch, int(offset)) for batch in _read(item, wanted)]
            parts, size = parts + own, size + sum(map(_bytes_in_memory, own))
        return cls(submissions, Batch.joined(parts or [Batch.of_objects([], [])]), offsets)

    def faults_by_submission(self, faults: list[Fault]) -> list[list[Fault]]:
        """With each submission's own line numbers again."""
        split: list[list[Fault]] = [[] for _ in self.submissions]
        for fault in faults:
            owners = self._owners(fault.lines)
            for owner in np.unique(owners):
                example = fault.example if owner == owners[0] else None
                split[owner].append(
                    replace(fault, lines=fault.lines[owners == owner] - self.offsets[owner], example=example)
                )
        return split

    def counts(self, lines: Array) -> Array:
        """How many of these lines each submission has."""
        return np.bincount(self._owners(lines), minlength=len(self.submissions))

    def _owners(self, lines: Array) -> Array:
        return np.searchsorted(self.offsets, lines) - 1


def receipt(accepted: int, duplicate: int, faults: list[Fault]) -> Receipt:
    problems = [
        {"reason": fault.reason, "rows": len(fault.lines), "first_line": int(fault.lines[0]), "message": fault.message}
        for fault in faults[:_SHOWN_PROBLEMS]
    ]
    rejected = sum(len(fault.lines) for fault in faults if fault.rejects)
    return {"accepted": accepted, "rejected": rejected, "duplicate": duplicate, "problems": problems}


def _read(submission: Submission, wanted: Wanted) -> Iterator[Batch]:
    if isinstance(submission.content, Batch):
        yield submission.content
        return
    size = 0
    for batch, _ in read_stream(io.BytesIO(submission.content), wanted):
        check_body(size := size + _bytes_in_memory(batch))
        yield batch


def _bytes_in_memory(batch: Batch) -> int:
    """A short or empty value takes far more room in a frame than in a body."""
    return max(int(batch.frame.estimated_size()), _BYTES_PER_VALUE * batch.frame.height * batch.frame.width)


def _shifted(batch: Batch, offset: int) -> Batch:
    if not offset:
        return batch
    faults = [replace(fault, lines=fault.lines + offset) for fault in batch.faults]
    return Batch(batch.frame.with_columns(pl.col(LINE) + offset), faults)
